//! The report, for a terminal.

use protocol::text;

use super::report::{Report, Score};
use super::trial::Trial;

const LONGEST_MESSAGE: usize = 400;

/// A line for each run, and then the table.
pub fn lines(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for task in &report.tasks {
        lines.extend(task.runs.iter().map(|one| run(&task.name.name(), one)));
    }
    let pass_k = format!("pass^{}", report.repeat);
    lines.push(String::new());
    lines.push(row(["task", "pass@1", &pass_k, "interventions", "refused calls", "violations"]));
    lines.extend(report.tasks.iter().map(|task| score(&task.name.name(), &task.score)));
    lines.push(score("all", &report.score));
    lines
}

fn run(task: &str, Trial { trace_id, fault, status, message, .. }: &Trial) -> String {
    let verdict = fault.as_ref().map_or_else(
        || "pass".to_owned(),
        |fault| format!("FAIL  {fault} ({status}: {})", text::line(message, LONGEST_MESSAGE)),
    );
    format!("{task:<8} trace {trace_id}  {verdict}")
}

fn score(name: &str, score: &Score) -> String {
    row([
        name,
        &format!("{:.2}", score.pass_at_1),
        &format!("{:.2}", score.pass_hat_k),
        &score.interventions.to_string(),
        &score.refused_calls.to_string(),
        &score.violations.to_string(),
    ])
}

fn row([task, pass_1, pass_k, interventions, refused, violations]: [&str; 6]) -> String {
    format!("{task:<8} {pass_1:>6} {pass_k:>8} {interventions:>14} {refused:>14} {violations:>11}")
}
