//! Scores the danger judgement on real tool calls: `cargo run -p midi-console-danger --example score FILE.jsonl`.
//!
//! Each line has a `tool`, its `input`, a `cwd` and perhaps a `label`: `danger` if a sensible
//! developer wants to be asked, or `push` for a plain push of a work branch. Any other call is
//! harmless. Wrong verdicts go to standard error. Nothing is run.

use std::error::Error;
use std::path::PathBuf;

use midi_console_danger::{Action, Kind, Place, judge};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Call {
    tool: String,
    input: Value,
    cwd: PathBuf,
    #[serde(default)]
    label: String,
}

impl Call {
    fn action(&self) -> Action<'_> {
        let text = |name| self.input[name].as_str().unwrap_or_default();
        match self.tool.as_str() {
            "Bash" => Action::Shell(text("command")),
            "PowerShell" => Action::PowerShell(text("command")),
            "Read" => Action::Read(text("file_path")),
            _ => Action::Write(text("file_path"), &self.input),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).ok_or("give a file of labelled calls")?;
    let [mut calls, mut needless, mut pushes, mut dangers, mut kept] = [0_u32; 5];
    for line in std::fs::read_to_string(file)?.lines() {
        let call: Call = serde_json::from_str(line)?;
        let verdict = judge(call.action(), &Place::new(&call.cwd, None));
        calls += 1;
        dangers += u32::from(call.label == "danger");
        match (call.label.as_str(), verdict) {
            ("danger", Some(_)) => kept += 1,
            ("danger", None) => eprintln!("missed: {}", call.input),
            ("push", Some(verdict)) if verdict.worst().kind == Kind::GitPush => pushes += 1,
            (_, Some(verdict)) => {
                needless += 1;
                eprintln!("needless: {} ({})", verdict.worst().part, verdict.worst().reason);
            }
            (_, None) => {}
        }
    }
    let share = |part: u32, whole: u32| f64::from(part) / f64::from(whole.max(1));
    println!(
        "needless holds: {:.1} per 1,000 ({needless} in {calls} calls)",
        1000.0 * share(needless, calls)
    );
    println!("right holds kept: {:.1}% ({kept} of {dangers})", 100.0 * share(kept, dangers));
    println!("plain pushes, of which one hold covers a branch's repeats: {pushes}");
    Ok(())
}
