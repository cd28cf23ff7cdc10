//! `report`: how often the person was asked, and which rules would ask them less.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use danger::{Action, NarrowRule, Place};
use keyboard_broker::audit::RequestRecord;
use protocol::{Home, Outcome, text};
use serde_json::{Value, json};
use support::mask::MASK;
use support::settings::Settings;

use super::calls::{self, Call, Row};
use crate::broker::Console;
use crate::output::{self, plain, say};
use crate::words;

/// Fewer approvals in a row may be chance.
const HABIT: usize = 3;
const ROWS_SHOWN: usize = 10;
const MAX_NAME: usize = 200;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// How far back to look, such as 8h or 30d
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = words::duration)]
    since: Duration,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(console: &Console, options: &Options) -> Result<()> {
    let rows = calls::join(super::read(console, usize::MAX, Some(options.since), |_| true)?);
    let calls = rows.iter().filter_map(|row| match row {
        Row::Call(call) if !call.is_sample() => Some(&**call),
        _ => None,
    });
    let (asked, unasked): (Vec<_>, Vec<_>) = calls.partition(|call| call.was_asked());
    let tallies = |name: fn(&RequestRecord) -> String| {
        let groups = grouped(&asked, |call| name(&call.record));
        Value::from_iter(groups.iter().map(|(name, calls)| tally(name, calls)))
    };
    let mut report = tally("all", &asked);
    report["not_asked"] = unasked.len().into();
    report["by_project"] = tallies(|record| record.origin.project.clone());
    report["by_kind"] = tallies(|record| record.danger.clone().unwrap_or("normal".into()));
    report["by_command"] = tallies(command);
    report["suggestions"] = suggestions(&asked, &console.home).into();
    if options.json {
        output::json(&report);
    } else {
        print(&report);
    }
    Ok(())
}

/// The largest group first.
fn grouped<'a, K: Ord>(calls: &[&'a Call], key: impl Fn(&Call) -> K) -> Vec<(K, Vec<&'a Call>)> {
    let mut groups = BTreeMap::<K, Vec<&Call>>::new();
    calls.iter().for_each(|call| groups.entry(key(call)).or_default().push(call));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, calls)| std::cmp::Reverse(calls.len()));
    groups
}

fn tally(name: &str, calls: &[&Call]) -> Value {
    let count = |fits: fn(&Call) -> bool| calls.iter().filter(|call| fits(call)).count();
    let yes = count(|call| matches!(call.record.outcome, Outcome::Yes | Outcome::Chosen));
    let no = count(|call| matches!(call.record.outcome, Outcome::No | Outcome::Estop));
    let mut waits = Vec::from_iter(calls.iter().filter_map(|call| call.record.waited_ms));
    waits.sort_unstable();
    json!({
        "name": name,
        "asked": calls.len(),
        "yes": yes,
        "no": no,
        "left_to_agent": calls.len() - yes - no,
        "approved_in_terminal": count(|call| call.ending == Some(Some(true))),
        "waited_ms": waits.iter().sum::<u64>(),
        "median_wait_ms": waits.get(waits.len() / 2),
    })
}

/// The shell tools that have rules of their own.
fn is_shell(record: &RequestRecord) -> bool {
    record.tool == "Bash" && record.device.is_none()
}

/// Calls that one rule would cover have one name.
fn command(record: &RequestRecord) -> String {
    match NarrowRule::of_command(&record.summary).filter(|_| is_shell(record)) {
        Some(rule) if record.danger.is_none() => rule.to_string().replace('`', ""),
        _ if record.tool.starts_with("mcp__") && record.danger.is_none() => record.tool.clone(),
        _ => record.summary.clone(),
    }
}

fn suggestions(asked: &[&Call], home: &Home) -> Vec<Value> {
    let key = |Call { record, .. }: &Call| {
        (command(record), record.origin.agent.clone(), record.origin.project.clone())
    };
    let habits = grouped(asked, key).into_iter().filter(|((command, ..), calls)| {
        let is_whole = !command.contains(MASK) && !command.contains("bytes left out");
        is_whole && calls.len() >= HABIT && calls.iter().all(|call| call.is_approved())
    });
    let suggested = habits.filter_map(|((command, agent, project), calls)| {
        let record = &calls[0].record;
        let rule = if record.danger.is_some() { our_rule(record, home) } else { agents_rule(record) };
        let approved = calls.len();
        Some(json!({"command": command, "agent": agent, "project": project, "approved": approved, "rule": rule?}))
    });
    suggested.collect()
}

fn agents_rule(record: &RequestRecord) -> Option<String> {
    let agent = agents::ALL.iter().find(|agent| agent.name() == record.origin.agent)?;
    if !is_shell(record) {
        return agent.allow_rule(&record.tool, None);
    }
    let NarrowRule::Command { words, is_open_ended } = NarrowRule::of_command(&record.summary)?
    else {
        return None;
    };
    agent.allow_rule(&record.tool, Some((&words, is_open_ended)))
}

/// Only a rule that is tried and found to work, for a danger that is not grave.
fn our_rule(record: &RequestRecord, home: &Home) -> Option<String> {
    let (line, mut settings) = (&record.summary, Settings::load(home).ok()?);
    let judge = |settings: &Settings| {
        let place = Place::new(Path::new(&record.origin.project), Some(home));
        danger::judge(Action::Shell(line), &place.with_rules(Some(home), Ok(settings)))
    };
    let is_mild = is_shell(record) && !line.contains('*') && !judge(&settings)?.worst().is_grave();
    settings.danger.normal_commands.push(line.clone());
    (is_mild && judge(&settings).is_none())
        .then(|| format!("{} in normal_commands, under [danger] in config.toml", json!(line)))
}

fn print(report: &Value) {
    if report["asked"] == 0 {
        return say!("You were asked nothing in that time.");
    }
    let list = |name: &str| report[name].as_array().into_iter().flatten();
    let text = |value: &Value| text::line(value.as_str().unwrap_or_default(), MAX_NAME);
    let row = |tally: &Value| {
        let [asked, yes, no, left] = ["asked", "yes", "no", "left_to_agent"]
            .map(|name| tally[name].as_u64().unwrap_or_default());
        let [total, median] = ["waited_ms", "median_wait_ms"]
            .map(|name| tally[name].as_f64().unwrap_or_default() / 1e3);
        say!(
            "{asked:>6} {yes:>5} {no:>5} {left:>9} {total:>8.0} s {median:>6.1} s  {}",
            text(&tally["name"])
        );
    };
    say!(" asked   yes    no  to agent     waited   median");
    row(report);
    for (title, name) in [("project", "by_project"), ("kind", "by_kind"), ("command", "by_command")]
    {
        say!("\nBy {title}");
        list(name).take(ROWS_SHOWN).for_each(row);
        if let more @ 1.. = list(name).skip(ROWS_SHOWN).count() {
            say!("   and {more} more; --json lists them all");
        }
    }
    if report["not_asked"] != 0 {
        say!("\nAnswered by a grant or a policy, with no question: {}", report["not_asked"]);
    }
    for suggestion in list("suggestions") {
        let [command, agent, project] =
            ["command", "agent", "project"].map(|name| text(&suggestion[name]));
        say!(
            "\nYou approved `{command}` all {} times that {agent} asked in {project}.",
            suggestion["approved"]
        );
        say!("To be asked no more, add {}", plain(suggestion["rule"].as_str().unwrap_or_default()));
    }
}
