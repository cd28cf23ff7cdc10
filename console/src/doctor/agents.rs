//! Each agent's files, and the programs that they name.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use protocol::RELEASE;

use super::child::Child;
use super::report::{Finding, Report};
use super::{codex, plugin};
use crate::broker::Console;
use crate::setup::inspect::{self, Found, Part, State};
use crate::setup::programs::{BRIDGE, BROKER, Commands, MCP_SERVER, Programs, RELAY};

const PATIENCE: Duration = Duration::from_secs(20);

/// The programs that up-to-date hooks name, and the broker and bridge that those would start.
pub fn programs(console: &Console, programs: &Programs) -> Vec<Finding> {
    let broker = console.forwarded().is_none().then_some(BROKER);
    // A server with no devices of its own can do without.
    let bridge = (broker.is_some() || programs.has(BRIDGE)).then_some(BRIDGE);
    let names = [RELAY, MCP_SERVER].into_iter().chain(broker).chain(bridge);
    names.map(|name| programs.path_of(name).and_then(|path| program(&path)).into()).collect()
}

pub fn program(path: &str) -> Result<String> {
    let fix = "install this release's programs together, then run `midi-console setup`";
    let lines = Child::start(Command::new(path).arg("--version").stderr(Stdio::null()), PATIENCE)
        .and_then(|child| child.finish(|| ()))
        .map_err(|error| anyhow!("{path} does not run: {error}; {fix}"))?;
    let release = lines.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("unknown");
    ensure!(release == RELEASE, "{path} is release {release}, and this is {RELEASE}; {fix}");
    Ok(format!("{path}, release {release}"))
}

pub fn check(console: &Console, commands: &Commands, report: &mut Report) {
    match inspect::agents(commands) {
        Err(error) => report.add("Agents", Finding::failed(error)),
        Ok(found) if found.is_empty() => report.add(
            "Agents",
            Finding::warning("none was found; install one, then run `midi-console setup`"),
        ),
        Ok(found) => {
            found.iter().for_each(|agent| report.add_all(agent.title, findings(console, agent)))
        }
    }
}

fn findings(console: &Console, agent: &Found) -> Vec<Finding> {
    let all_are =
        |is: fn(&State) -> bool| agent.parts.iter().all(|it| it.state.as_ref().is_ok_and(is));
    let is_installed = all_are(|state| matches!(state, State::Current { .. }));
    let has_only_plugin = agent.has_plugin && all_are(|it| matches!(it, State::Absent { .. }));

    let parts = agent.parts.iter().flat_map(|it| part(agent.name, it, has_only_plugin));
    let mut findings = Vec::from_iter(parts);
    for (file, warning) in &agent.off_switches {
        findings.push(Finding::failed(format!("{}: {warning}", file.display())));
    }
    if agent.has_plugin {
        findings.extend(plugin::findings(console, agent, has_only_plugin));
    }
    if agent.name == codex::NAME && (is_installed || has_only_plugin) {
        findings.push(codex::trust(&agent.folder));
    }
    findings
}

fn part(agent: &str, part: &Part, has_only_plugin: bool) -> Vec<Finding> {
    let place = format!("{} in {}", part.subject, part.path.display());
    let failures = |warnings: &[String]| {
        warnings.iter().map(|it| Finding::failed(format!("{place}: {it}"))).collect()
    };
    let fix = match &part.state {
        Ok(State::Outdated { .. }) => "setup".to_owned(),
        _ => format!("hooks install {agent}"),
    };
    let cause = match &part.state {
        Ok(State::Current { warnings }) if warnings.is_empty() => {
            return vec![Finding::good(place)];
        }
        Ok(State::Current { warnings }) => return failures(warnings),
        Ok(State::Absent { warnings }) if has_only_plugin => return failures(warnings),
        Ok(State::Absent { .. }) => "not installed".to_owned(),
        Ok(State::Outdated { missing_program: Some(program) }) => {
            format!("{program} does not exist")
        }
        Ok(State::Outdated { .. }) => "out of date, or for another --home or --socket".to_owned(),
        Err(error) => format!("{error:#}; correct the file"),
    };
    vec![Finding::failed(format!("{place}: {cause}; run `midi-console {fix}`"))]
}
