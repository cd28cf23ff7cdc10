//! Goes to the tmux pane in which a session runs.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// `pane` is as in a session's status. Any client can claim one, so it must be in this screen's own
/// server, and be only a number.
pub fn go_to(pane: &str) -> Result<()> {
    let own = env::var("TMUX").ok().context("this screen is not in tmux")?;
    let (socket, id) = pane.rsplit_once(",%").context("that session has no known tmux pane")?;
    ensure!(own.starts_with(&format!("{socket},")), "that session is in another tmux server");
    let target = format!("%{}", id.parse::<u32>().context("that session's pane has no number")?);
    let run = |command: &str| {
        let mut tmux = Command::new("tmux");
        tmux.args([command, "-t", &target]).stdin(Stdio::null()).output().context("cannot run tmux")
    };
    ensure!(run("select-window")?.status.success(), "that session's pane has closed");
    run("select-pane")?;
    // Only needed, and only possible, when a terminal shows another of the server's sessions.
    run("switch-client").map(drop)
}
