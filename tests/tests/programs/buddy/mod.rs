//! A scripted Buddy as the broker's input.

#[cfg(feature = "rigs")]
mod bluetooth;
#[cfg(feature = "rigs")]
mod hermes;
mod serial;

use std::path::PathBuf;

use end_to_end::buddy::Buddy;
use end_to_end::{Console, Program, Running, Watch};
use protocol::Status;

const NAME: &str = "Claude-1A2B";

fn port(console: &Console) -> PathBuf {
    console.root().join("ttyUSB0")
}

fn plugged_in(console: &Console) -> Buddy {
    let buddy = Buddy::new(NAME, false);
    buddy.plug(&port(console));
    buddy
}

/// A broker with no keys.
fn broker_for_buddy(console: &Console) -> Running {
    let broker =
        Running::start(console.command(Program::Broker).arg("--buddy").arg(port(console)), "");
    wait_for_buddy(console);
    broker
}

#[track_caller]
fn wait_for_buddy(broker: &impl Watch) -> protocol::status::Buddy {
    let is_ready = |it: &Status| it.buddy.is_some() && !it.problems.join("").contains("Buddy");
    broker.wait_for("the Buddy", is_ready).buddy.unwrap()
}

#[track_caller]
fn wait_for_problem(broker: &impl Watch, words: &str) -> Status {
    broker.wait_for(words, |status| status.problems.iter().any(|it| it.contains(words)))
}
