//! Whether the programs that agents will run are there, and of this release.

use std::process::{Command, Stdio};
use std::time::Duration;

use agents::doctor::{Child, Finding};
use agents::{MCP_SERVER, RELAY};
use anyhow::{Result, anyhow, ensure};
use protocol::RELEASE;

use crate::broker::Console;
use crate::setup::programs::{BRIDGE, BROKER, Programs};

const PATIENCE: Duration = Duration::from_secs(20);

/// The programs that up-to-date hooks name, and the broker and bridge that those would start.
pub fn check(console: &Console, programs: &Programs) -> Vec<Finding> {
    let broker = console.forwarded().is_none().then_some(BROKER);
    // A server with no devices of its own can do without.
    let bridge = (broker.is_some() || programs.has(BRIDGE)).then_some(BRIDGE);
    let names = [RELAY, MCP_SERVER].into_iter().chain(broker).chain(bridge);
    names.map(|name| programs.path_of(name).and_then(|path| check_release(&path)).into()).collect()
}

pub fn check_release(path: &str) -> Result<String> {
    let fix = "install this release's programs together, then run `midi-console setup`";
    let lines = Child::start(Command::new(path).arg("--version").stderr(Stdio::null()), PATIENCE)
        .and_then(|child| child.finish(|| ()))
        .map_err(|error| anyhow!("{path} does not run: {error}; {fix}"))?;
    let release = lines.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("unknown");
    ensure!(release == RELEASE, "{path} is release {release}, and this is {RELEASE}; {fix}");
    Ok(format!("{path}, release {release}"))
}
