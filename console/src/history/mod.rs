//! What happened, from the audit log: `audit`, `audit list` and `report`.
//!
//! The log has an entry for each request, and one call can raise several. `calls` joins them, so
//! that `list` and `report` see each call once.

mod calls;
pub mod list;
pub mod report;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use keyboard_broker::audit::{self, Entry};
use protocol::Home;
use support::home::HomeFiles;

use crate::broker::Console;
use crate::output::{self, say};

pub fn verify(console: &Console) -> Result<()> {
    let home = local_home(console)?;
    let file = output::path(&home.audit_file());
    let report = audit::verify(home).with_context(|| format!("{file} does not verify"))?;
    for line in &report.torn_lines {
        say!("Line {line} was torn by a crash; nothing was approved by it.");
    }
    for (seq, entries) in &report.gaps {
        say!("Entry {seq} marks a gap: {}.", lost(*entries));
    }
    if report.ends_in_gap {
        say!("The log ends in a gap: {}. See `midi-console status`.", lost(None));
    }
    match report.entries {
        _ if report.ends_in_gap || !report.gaps.is_empty() => {
            say!("{file} is unchanged, but incomplete. No yes took effect without its entry.");
        }
        0 => say!("Nothing has been logged in {file} yet."),
        1 => say!("{file} is intact: 1 entry."),
        entries => say!("{file} is intact: {entries} entries."),
    }
    Ok(())
}

/// The last `count` entries of the last `period` that `is_wanted` takes, oldest first.
fn read(
    console: &Console,
    count: usize,
    period: Option<Duration>,
    is_wanted: impl Fn(&Entry) -> bool,
) -> Result<Vec<Entry>> {
    let home = local_home(console)?;
    let since = period.and_then(|period| Timestamp::now().checked_sub(period).ok());
    audit::recent(home, count, since.unwrap_or(Timestamp::MIN), is_wanted)
        .with_context(|| format!("cannot read {}", output::path(&home.audit_file())))
}

fn local_home(console: &Console) -> Result<&Home> {
    ensure!(
        console.forwarded().is_none(),
        "the audit log is on the broker's machine; run this there"
    );
    Ok(&console.home)
}

fn lost(entries: Option<usize>) -> String {
    match entries {
        Some(1) => "1 entry could not be logged".into(),
        Some(count) => format!("up to {count} entries could not be logged"),
        None => "some entries could not be logged".into(),
    }
}
