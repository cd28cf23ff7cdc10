//! `runs`: the brain's runs, or the steps of one, from its journal.

use anyhow::Result;
use brain::journal::{self, Journal, Run, Step};
use brain::{PLAN, StepState};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use support::mask;

use crate::broker::Console;
use crate::output::{self, plain, say};

pub fn run(console: &Console, id: Option<&str>, as_json: bool) -> Result<()> {
    let journal = Journal::open_existing(&console.home)?;
    match id {
        Some(id) => show(&journal.ok_or_else(|| journal::no_such_run(id))?, id, as_json),
        None => {
            list(&journal.map(|journal| journal.runs()).transpose()?.unwrap_or_default(), as_json);
            Ok(())
        }
    }
}

fn list(runs: &[Run], as_json: bool) {
    if as_json {
        output::json(&runs.iter().map(as_object).collect());
    } else if runs.is_empty() {
        say!("No runs yet. `midi-console brain` starts one.");
    } else {
        runs.iter().for_each(|run| say!("{}", plain(&headline(run))));
    }
}

fn show(journal: &Journal, id: &str, as_json: bool) -> Result<()> {
    let run = journal.run(id)?;
    let steps = journal.steps(&run)?;
    if as_json {
        let mut whole = as_object(&run);
        whole["steps"] = json!(steps);
        output::json(&whole);
        return Ok(());
    }
    say!("{}", plain(&headline(&run)));
    // Each resume has a trace of its own.
    for attempt in steps.chunk_by(|a, b| a.trace_id == b.trace_id) {
        say!("trace {}", plain(&attempt[0].trace_id));
        attempt.iter().flat_map(step_lines).for_each(|line| say!("{}", plain(&line)));
    }
    if !run.message.is_empty() {
        say!("{}", plain(&run.message));
    }
    Ok(())
}

/// Release 0.1.0 stored an address with its secret.
fn as_object(run: &Run) -> Value {
    let mut object = json!(run);
    if !run.address.contains(mask::MASK) {
        object["address"] = mask::secrets(&run.address).into();
    }
    object
}

fn headline(Run { id, status, resumable, started, device, task, .. }: &Run) -> String {
    let status = format!("{status}{}", if *resumable { ", resumable" } else { "" });
    let local =
        |time: Timestamp| TimeZone::system().to_datetime(time).strftime("%F %T").to_string();
    let started = started.parse().map_or_else(|_| started.clone(), local);
    format!("{id}  {started}  {status:<22}  {device}: {task}")
}

fn step_lines(step: &Step) -> Vec<String> {
    let state = match step.state {
        StepState::Unknown => "outcome unknown".to_owned(),
        state => state.to_string(),
    };
    let plan = step.args[PLAN].as_str().filter(|_| step.tool == PLAN);
    let args = step.args.as_object().filter(|_| plan.is_none()).map(brain::pairs);
    let head =
        format!("{:>3}  {state:<15}  {} {}", step.number, step.tool, args.unwrap_or_default());
    let plan = plan.into_iter().flat_map(str::lines).map(|line| format!("| {line}"));
    let audit = step.audit.as_ref().map(|hash| format!("audit {hash}"));
    let below =
        plan.chain(step.message.clone()).chain(audit).map(|line| format!("{:22}{line}", ""));
    [head.trim_end().to_owned()].into_iter().chain(below).collect()
}
