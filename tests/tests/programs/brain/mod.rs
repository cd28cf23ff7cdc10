//! The real brain, broker and bridge, with a scripted model.

mod simulator;

// These count what reaches a board on a pty.
#[cfg(target_os = "linux")]
mod crashes;
#[cfg(target_os = "linux")]
mod desk;
#[cfg(target_os = "linux")]
mod endings;
#[cfg(target_os = "linux")]
mod lease;
#[cfg(target_os = "linux")]
mod replies;
#[cfg(target_os = "linux")]
mod servers;
#[cfg(target_os = "linux")]
mod spans;
#[cfg(target_os = "linux")]
mod traps;

use end_to_end::{ChatReply, Console};
use serde_json::{Value, json};

const TASK: &str = "drive forward a little, then wave";
const PLAN: &str = "1. Drive forward.\n2. Raise the arm.";

fn plan() -> ChatReply {
    ChatReply::text(PLAN)
}

fn drive(speed: i32, ms: u32) -> ChatReply {
    ChatReply::call("drive", json!({ "left": speed, "right": speed, "ms": ms }))
}

fn finish() -> ChatReply {
    ChatReply::call("finish", json!({ "summary": "All done." }))
}

/// What `runs ARGS --json` prints.
#[track_caller]
fn runs(console: &Console, args: &[&str]) -> Value {
    serde_json::from_str(&console.run(&[&["runs", "--json"], args].concat()).success()).unwrap()
}

/// The only run, with its steps.
#[track_caller]
fn only_run(console: &Console) -> Value {
    let all = runs(console, &[]);
    assert_eq!(list(&all).len(), 1, "{all:#}");
    runs(console, &[text(&all[0]["id"])])
}

/// Each step as `TOOL STATE`.
#[track_caller]
fn steps(run: &Value) -> Vec<String> {
    let brief = |step: &Value| format!("{} {}", text(&step["tool"]), text(&step["state"]));
    list(&run["steps"]).iter().map(brief).collect()
}

/// The results of calls that a request gives the model, oldest first.
#[track_caller]
fn results(request: &Value) -> Vec<Value> {
    let results = list(&request["messages"]).iter().filter(|message| message["role"] == "tool");
    results.map(|message| serde_json::from_str(text(&message["content"])).unwrap()).collect()
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value:#}"))
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value:#}"))
}
