//! `audit` verifies the log's hash chain, and `audit list` prints its latest entries.

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use keyboard_broker::audit::{self, Entry, Event, Gesture, Source};
use protocol::Home;
use protocol::events::note_name;
use support::home::HomeFiles;

use crate::broker::Console;
use crate::output::{self, plain, say};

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

pub fn list(console: &Console, count: usize) -> Result<()> {
    let home = local_home(console)?;
    let file = output::path(&home.audit_file());
    let entries = audit::recent(home, count).with_context(|| format!("cannot read {file}"))?;
    if entries.is_empty() {
        say!("No entries in {file}.");
    }
    let zone = TimeZone::system();
    entries.iter().for_each(|entry| say!("{}", plain(&row(entry, &zone))));
    Ok(())
}

fn local_home(console: &Console) -> Result<&Home> {
    ensure!(
        console.forwarded().is_none(),
        "the audit log is on the broker's machine; run this there"
    );
    Ok(&console.home)
}

fn row(entry: &Entry, zone: &TimeZone) -> String {
    let (outcome, source, what) = match &entry.event {
        Event::Request(it) => {
            let picked = it.choice.map(|number| format!("option {number}"));
            let picked =
                picked.or(it.value.map(|value| value.to_string())).or(it.note.map(note_name));
            let outcome = picked.unwrap_or_else(|| it.outcome.to_string());
            let grant = it.granted.as_ref().map(|rule| format!(" [grant {}: {rule}]", it.id));
            let what = format!("{}: {}{}", it.origin.agent, it.summary, grant.unwrap_or_default());
            (outcome, cause(&it.source), what)
        }
        Event::Stop(source) => ("STOP".into(), cause(source), "emergency stop".into()),
        Event::Reset(source) => ("reset".into(), cause(source), "the stop was cleared".into()),
        Event::Torn { .. } => ("torn".into(), String::new(), "a crash tore the line before".into()),
        Event::HeadLost => ("head lost".into(), String::new(), "run `midi-console audit`".into()),
        Event::Gap { entries } => ("gap".into(), String::new(), lost(*entries)),
        Event::Unknown => ("unknown".into(), String::new(), "written by a newer release".into()),
    };
    let time = zone.to_datetime(entry.time).strftime("%F %T");
    format!("{:>5}  {time}  {outcome:<12}  {source:<18}  {what}", entry.seq)
}

fn lost(entries: Option<usize>) -> String {
    match entries {
        Some(1) => "1 entry could not be logged".into(),
        Some(count) => format!("up to {count} entries could not be logged"),
        None => "some entries could not be logged".into(),
    }
}

fn cause(source: &Source) -> String {
    let Some(gesture) = source.gesture else {
        let earlier = source.settled_by.map(|id| format!("as request {id}"));
        let earlier = earlier.or(source.grant.map(|id| format!("grant {id}")));
        let policy = source.rule.map(|tier| format!("policy: {tier}"));
        let budget = source.budget.map(|left| format!("budget: {left} left"));
        return earlier.or(policy).or(budget).or_else(|| source.client.clone()).unwrap_or_default();
    };
    let name = match gesture {
        Gesture::Tap => "tap",
        Gesture::Pedal => "pedal",
        Gesture::Hold => "hold",
        Gesture::NoKey => "no key",
        Gesture::Slam => "slam",
        Gesture::Strip => "strip",
        Gesture::Chord => "slap",
        Gesture::ButtonA | Gesture::ButtonB => "Buddy",
        Gesture::ButtonATwice => "Buddy twice",
        Gesture::Unknown => "keys",
    };
    let is_verified = source.input.as_ref().is_some_and(|input| input.verified);
    format!("{name}{}", if is_verified { "" } else { ", unverified" })
}
