//! Accidents and needless holds from public reports, each written again as one call.

use midi_console_danger::{Action, judge};
use serde_json::Value;

use super::Project;
use crate::assert_none;

#[test]
fn each_situation_is_held_or_quiet() {
    assert_none(include_str!("../../cases/situations.jsonl").lines().filter_map(|line| {
        let row: Value = serde_json::from_str(line).unwrap();
        let project = Project::with(&[]);
        for (name, text) in row["files"].as_object().into_iter().flatten() {
            project.write(name, text.as_str().unwrap());
        }
        let text = |name| row["input"][name].as_str().unwrap();
        let action = match row["tool"].as_str().unwrap() {
            "Bash" => Action::Shell(text("command")),
            "PowerShell" => Action::PowerShell(text("command")),
            _ => Action::Write(text("file_path"), &row["input"]),
        };
        let is_held = judge(action, &project.place()).is_some();
        let wrong = if is_held { "quiet" } else { "hold" };
        (row["expect"] == wrong).then(|| row["situation"].to_string())
    }));
}
