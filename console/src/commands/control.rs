//! `stop`, `pause`, `resume`, `quit` and `restart`.

use anyhow::{Result, ensure};
use protocol::ClientMessage;
use protocol::client::Error;
use support::run_record::RunRecord;
use support::{frozen, halting, latch, launch};

use crate::broker::{self, Console, Stopped};
use crate::output::{plain, say, warn};
use crate::words;

pub fn stop(console: &Console) -> Result<()> {
    let stopped = console.stop()?;
    let answers = match stopped {
        Stopped::ByBroker | Stopped::NotSaved => {
            say!("Stopped.");
            console.connect().and_then(halting::after_stop).ok()
        }
        Stopped::OnDisk => {
            say!("No broker answered, so the stop was latched on disk, and nothing is frozen yet.");
            None
        }
    };
    match answers {
        Some(answers) => answers.iter().for_each(|answer| say!("{}", words::halted(answer))),
        None => say!("No device has confirmed it. If one is moving, switch it off."),
    }
    if stopped != Stopped::OnDisk
        && let Ok(status) = console.connect().and_then(halting::after_freezing)
    {
        frozen::by_session(&status).iter().for_each(|line| say!("Frozen: {}", plain(line)));
        frozen::left_running(&status).iter().for_each(|line| say!("Not frozen: {}", plain(line)));
    }
    ensure!(stopped != Stopped::NotSaved, latch::NOT_SAVED);
    say!("Every call is denied until you hold a yes key. With no keyboard, run `midi-console`.");
    Ok(())
}

pub fn pause(console: &Console) -> Result<()> {
    console.tell(&ClientMessage::Pause)?;
    say!("Paused. The keyboard is free for other programs until `midi-console resume`.");
    Ok(())
}

pub fn resume(console: &Console) -> Result<()> {
    console.tell(&ClientMessage::Resume)?;
    say!("Resumed. After a pause, a MIDI keyboard takes no yes until you tap any C on it.");
    Ok(())
}

pub fn quit(console: &Console) -> Result<()> {
    say!(
        "{}",
        if console.end_broker()? { "The broker has quit." } else { "No broker is running." }
    );
    mention_latch(console);
    Ok(())
}

/// Starts the broker again with `options`, or with its own if none are given.
pub fn restart(console: &Console, options: Vec<String>) -> Result<()> {
    let options = if options.is_empty() { present_options(console) } else { options };
    let was_running = console.make_way_for(&options)?;
    launch::ensure_broker(&console.home, &broker::background_options(&options))?;
    say!("The broker has {}.", if was_running { "restarted" } else { "started" });
    mention_latch(console);
    Ok(())
}

fn present_options(console: &Console) -> Vec<String> {
    match (console.status(), RunRecord::read(&console.home)) {
        (Ok(status), _) => status.broker.options,
        (_, Some(record)) => record.options,
        (Err(Error::NoBroker(_)), None) => Vec::new(),
        (Err(_), None) => {
            warn("the broker did not tell its options; the new one has those of config.toml");
            Vec::new()
        }
    }
}

fn mention_latch(console: &Console) {
    if console.is_latched_on_disk() {
        say!("The emergency stop is still latched.");
    }
    console.frozen_in_words().inspect(|frozen| say!("{frozen}"));
}
