//! `audit list`: the latest calls, stops and other events.

use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::tz::TimeZone;
use keyboard_broker::audit::{Entry, Event, Gesture, Source};
use protocol::Origin;
use serde_json::{Value, json};

use super::calls::{self, Row};
use crate::broker::Console;
use crate::output::{self, plain, say};
use crate::words;

const USUAL_COUNT: usize = 20;
/// A call seldom has more entries than this.
const ENTRIES_PER_ROW: usize = 4;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// How many to show [default: 20, or all with --since]
    #[arg(short = 'n', long)]
    count: Option<usize>,
    /// Only calls made in this folder, or below it
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Only calls of the session whose id starts with this
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only what happened in this time, such as 30m, 8h or 7d
    #[arg(long, value_name = "DURATION", value_parser = words::duration)]
    since: Option<Duration>,
    /// Print one JSON list
    #[arg(long)]
    json: bool,
}

pub fn run(console: &Console, options: &Options) -> Result<()> {
    let given = options.project.as_deref().map(path::absolute).transpose()?;
    // Agents report a folder with its links followed, or as it was typed.
    let real = given.as_deref().and_then(|folder| folder.canonicalize().ok());
    let is_chosen = |origin: &Origin| {
        let is_below = |folder| Path::new(&origin.project).starts_with(folder);
        (given.is_none() || given.iter().chain(&real).any(is_below))
            && options.session.as_ref().is_none_or(|start| origin.session.starts_with(start))
    };
    let is_wanted = |entry: &Entry| match &entry.event {
        Event::Request(record) => is_chosen(&record.origin),
        Event::Ended { origin, .. } => is_chosen(origin),
        _ => given.is_none() && options.session.is_none(),
    };
    let count = options.count.unwrap_or(options.since.map_or(USUAL_COUNT, |_| usize::MAX));
    let most_entries = count.saturating_add(USUAL_COUNT).saturating_mul(ENTRIES_PER_ROW);
    let rows = calls::join(super::read(console, most_entries, options.since, is_wanted)?);
    let rows = &rows[rows.len().saturating_sub(count)..];
    if options.json {
        output::json(&rows.iter().map(object).collect());
        return Ok(());
    }
    if rows.is_empty() {
        say!("No entries.");
    }
    let zone = TimeZone::system();
    rows.iter().for_each(|row| say!("{}", plain(&line(row, &zone))));
    Ok(())
}

fn object(row: &Row) -> Value {
    let call = match row {
        Row::Call(call) => call,
        Row::Other(entry) => return json!(entry),
    };
    let mut object = json!(call.record);
    for (name, value) in [
        ("event", json!("request")),
        ("seq", json!(call.seq)),
        ("time", json!(call.time)),
        ("sample", json!(call.is_sample())),
        ("ran", json!(call.ending.flatten())),
        ("ending", json!(call.ending_in_words())),
    ] {
        object[name] = value;
    }
    object
}

fn line(row: &Row, zone: &TimeZone) -> String {
    let (seq, time, (outcome, by, what)) = match row {
        Row::Other(entry) => (entry.seq, entry.time, event(&entry.event, zone)),
        Row::Call(call) => {
            let (record, origin) = (&call.record, &call.record.origin);
            let session = String::from_iter(origin.session.chars().take(8));
            let mut what = match origin.project.is_empty() {
                _ if call.is_sample() => "sample, which ran nothing".to_owned(),
                true => origin.agent.clone(),
                false => format!("{} in {} {session}", origin.agent, origin.place()),
            };
            what = format!("{}: {}", what.trim_end(), record.summary);
            let grant = record.granted.as_ref().map(|rule| format!("grant {}: {rule}", record.id));
            let reason = record.source.reason.as_ref().map(|reason| format!("reason: {reason}"));
            let ending = call.ending_in_words().filter(|_| !call.is_sample()).map(String::from);
            what.extend(
                [grant, reason, ending].into_iter().flatten().map(|note| format!(" [{note}]")),
            );
            (call.seq, call.time, (call.answer(), cause(&record.source), what))
        }
    };
    let time = zone.to_datetime(time).strftime("%F %T");
    format!("{seq:>5}  {time}  {outcome:<12}  {by:<18}  {what}")
}

/// Its name, its cause and what it means.
fn event(event: &Event, zone: &TimeZone) -> (String, String, String) {
    let (name, source, what) = match event {
        Event::Stop(source) => ("STOP", Some(source), "emergency stop".into()),
        Event::Reset(source) => ("reset", Some(source), "the stop was cleared".into()),
        Event::EndFrozen { processes, by } => (
            "ended",
            Some(by),
            format!("{} that the stop had frozen", support::frozen::count(*processes)),
        ),
        Event::Revoke(source) => {
            let what = if source.grant.is_some() { "that grant" } else { "every grant" };
            ("revoked", Some(source), format!("{what} was ended"))
        }
        Event::Off { until } => {
            let until = zone.to_datetime(*until).strftime("%F %R");
            ("off", None, format!("agents are left to their own prompts until {until}"))
        }
        Event::On => ("on", None, "the console is on again".into()),
        Event::Torn { .. } => ("torn", None, "a crash tore the line before".into()),
        Event::HeadLost => ("head lost", None, "run `midi-console audit`".into()),
        Event::Gap { entries } => ("gap", None, super::lost(*entries)),
        _ => ("unknown", None, "written by a newer release".into()),
    };
    (name.to_owned(), source.map(cause).unwrap_or_default(), what)
}

fn cause(source: &Source) -> String {
    let Some(gesture) = source.gesture else {
        let grant = source.grant.map(|id| format!("grant {id}"));
        let policy = source.rule.map(|tier| format!("policy: {tier}"));
        let budget = source.budget.map(|left| format!("budget: {left} left"));
        return grant.or(policy).or(budget).or_else(|| source.client.clone()).unwrap_or_default();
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
