//! Scores the danger judgement on labelled commands, and prints a Markdown table by kind.
//!
//! `cargo run -p midi-console-danger --example score FILE.jsonl`. Wrong verdicts go to standard error.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use midi_console_danger::{Action, Place, judge};
use serde::Deserialize;

#[derive(Deserialize)]
struct Row {
    tool: String,
    command: String,
    expect: String,
    kind: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).ok_or("give a file of labelled commands")?;
    let place = Place::new(Path::new("/home/user/project"), None);
    let mut tally: BTreeMap<(String, String), (u32, u32)> = BTreeMap::new();
    for line in std::fs::read_to_string(file)?.lines() {
        let Row { tool, command, expect, kind } = serde_json::from_str(line)?;
        let action = if tool == "PowerShell" {
            Action::PowerShell(&command)
        } else {
            Action::Shell(&command)
        };
        let verdict = judge(action, &place);
        if verdict.is_some() != (expect == "danger") {
            eprintln!(
                "{kind}: {command:?} is {}",
                verdict.as_ref().map_or("normal", |verdict| verdict.worst().kind.name())
            );
        }
        for group in [kind, "~ all".to_owned()] {
            let (held, total) = tally.entry((expect.clone(), group)).or_default();
            (*held, *total) = (*held + u32::from(verdict.is_some()), *total + 1);
        }
    }
    println!("| label | kind | needs a hold | of |\n|---|---|---|---|");
    for ((expect, kind), (held, total)) in tally {
        println!("| {expect} | {} | {held} | {total} |", kind.trim_start_matches("~ "));
    }
    Ok(())
}
