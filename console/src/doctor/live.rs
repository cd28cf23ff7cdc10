//! `doctor --live`: the person's own agent runs one `echo`, for them to approve.

use std::process::Command;
use std::time::Duration;

use agents::doctor::{Child, Transcript};
use agents::install::on_path;
use anyhow::{Context, Result, anyhow, bail, ensure};
use protocol::{Outcome, Request};

use crate::broker::Console;
use crate::output::say;

const WORD: &str = "midi-console-doctor";
/// What the model may take, on top of the time that the person has.
const THINKING: Duration = Duration::from_secs(90);

pub fn check(console: &Console) -> Result<String> {
    let (agent, probe) = super::sample_agent()?;
    let (name, title, smoke_test) = (agent.name(), agent.title(), probe.smoke_test());
    let program =
        on_path(name).with_context(|| format!("`{name}` is not on PATH; add its folder"))?;
    // An empty folder has no project settings, and its name marks the request as this one.
    let project = tempfile::Builder::new().prefix(WORD).tempdir()?;
    let mark = project.path().file_name().unwrap_or_default().to_string_lossy();
    let mut command = Command::new(program);
    command.current_dir(project.path()).args(probe.echo_arguments(WORD));

    say!("\nStarting {title}. When it asks to run `echo {WORD}`, tap a yes key.");
    let lines = Child::start(&mut command, Request::DEFAULT_TIMEOUT + THINKING)
        .and_then(|child| child.finish(|| ()))
        .map_err(|error| anyhow!("{title} failed: {error}; see that `{smoke_test}` works"))?;
    let Transcript { has_echoed, last_words } = probe.read_transcript(&lines, WORD);

    let recent = console.status()?.recent;
    let decision = recent.iter().find(|decision| decision.origin.project.ends_with(&*mark));
    match decision.map(|decision| decision.answer.outcome) {
        Some(Outcome::Yes) => {
            let fix = "look for another hook or a rule that denies it";
            ensure!(has_echoed, "you approved the command, but it did not run; {fix}");
            Ok(format!("{title} asked, you approved, and the command ran"))
        }
        _ if has_echoed => bail!(
            "the command ran without a yes from the keys; look for another hook that approves it"
        ),
        Some(outcome) => bail!("the answer was \"{outcome}\"; run this again and tap a yes key"),
        None => bail!(
            "no request came, and {title} said \"{last_words}\"; see that `{smoke_test}` works, and \
             that no managed setting turns hooks off"
        ),
    }
}
