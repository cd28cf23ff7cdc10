//! A sample prompt, sent through the relay that the hooks name. It needs no key, and nothing runs.

use std::io;
use std::process::{self, Command};
use std::time::Duration;

use agents::Agent;
use agents::doctor::Child;
use agents::install::Commands;
use anyhow::{Context, Result, anyhow, ensure};
use protocol::{ClientMessage, Outcome};
use serde_json::Value;

use crate::broker::Console;

/// Dangerous, so that a tap meant for another request does not answer it.
const SAMPLE: &str = "git push --force nowhere # a sample from midi-console doctor; nothing runs";
const PATIENCE: Duration = Duration::from_secs(20);
const FIX: &str = "run `midi-console setup`, then `midi-console restart`";

pub fn check(console: &Console, commands: &Commands) -> Result<String> {
    let session = format!("doctor-{}-{}", process::id(), jiff::Timestamp::now().as_millisecond());
    let (agent, probe) = super::sample_agent()?;
    let sample = probe.sample(&session, SAMPLE);
    let deny_sample = || {
        let queue = console.status().map(|status| status.queue).unwrap_or_default();
        if let Some(sample) = queue.iter().find(|waiting| waiting.origin.session == session) {
            let _ = console.tell(&ClientMessage::Deny { id: sample.id });
        }
    };
    let reply = relay(agent, commands, &sample.prompt, deny_sample)
        .map_err(|error| anyhow!("{} gave no reply: {error}; {FIX}", commands.relay))?;
    // This takes the sample's session off the screen.
    let _ = relay(agent, commands, &sample.session_end, || ());

    let decision =
        console.status()?.recent.into_iter().find(|decision| decision.origin.session == session);
    let decision = decision.with_context(|| format!("a sample did not reach the broker; {FIX}"))?;
    let outcome = decision.answer.outcome;
    let (expected, how) = match outcome {
        Outcome::No | Outcome::Estop => (Some("deny"), "denied"),
        Outcome::Yes => (Some("allow"), "approved"),
        _ => (None, "as unanswered"),
    };
    let said = probe.decision(&reply);
    ensure!(
        said == expected,
        "the broker said \"{outcome}\", but the relay said {}; {FIX}",
        said.unwrap_or("nothing")
    );
    Ok(format!("a sample went through the relay to the broker, and came back {how}"))
}

/// The relay's reply, or null if it has none.
fn relay(
    agent: &dyn Agent,
    commands: &Commands,
    payload: &Value,
    meanwhile: impl FnMut(),
) -> io::Result<Value> {
    let mut command = Command::new(&commands.relay);
    let mut relay = Child::start(command.args(commands.relay_arguments(agent.name())), PATIENCE)?;
    relay.send(payload)?;
    Ok(serde_json::from_str(&relay.finish(meanwhile)?.concat()).unwrap_or_default())
}
