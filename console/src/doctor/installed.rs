//! Whether each agent on this machine has our hooks and MCP server, and nothing switches them off.

use agents::doctor::Finding;
use agents::install::Commands;

use super::plugin;
use super::report::Report;
use crate::broker::Console;
use crate::setup::inspect::{self, Found, Part, State};

pub fn check(console: &Console, commands: &Commands, report: &mut Report) {
    match inspect::agents(commands) {
        Err(error) => report.add("Agents", Finding::failed(error)),
        Ok(found) if found.is_empty() => report.add(
            "Agents",
            Finding::warning("none was found; install one, then run `midi-console setup`"),
        ),
        Ok(found) => found
            .iter()
            .for_each(|found| report.add_all(found.agent.title(), findings(console, found))),
    }
}

fn findings(console: &Console, found: &Found) -> Vec<Finding> {
    let all_are =
        |is: fn(&State) -> bool| found.parts.iter().all(|part| part.state.as_ref().is_ok_and(is));
    let is_installed = all_are(|state| matches!(state, State::Current { .. }));
    let has_only_plugin =
        found.has_plugin && all_are(|state| matches!(state, State::Absent { .. }));

    let parts =
        found.parts.iter().flat_map(|part| of_part(found.agent.name(), part, has_only_plugin));
    let mut findings = Vec::from_iter(parts);
    for (file, warning) in &found.off_switches {
        findings.push(Finding::failed(format!("{}: {warning}", file.display())));
    }
    if found.has_plugin {
        findings.extend(plugin::findings(console, found, has_only_plugin));
    }
    if is_installed || has_only_plugin {
        findings.extend(found.agent.checks());
    }
    findings
}

fn of_part(agent: &str, part: &Part, has_only_plugin: bool) -> Vec<Finding> {
    let place = format!("{} in {}", part.subject, part.path.display());
    let failures = |warnings: &[String]| {
        warnings.iter().map(|warning| Finding::failed(format!("{place}: {warning}"))).collect()
    };
    let fix = match &part.state {
        Ok(State::Outdated { .. }) => "setup".to_owned(),
        _ => format!("hooks install {agent}"),
    };
    let cause = match &part.state {
        Ok(State::Current { warnings }) if warnings.is_empty() => {
            return vec![Finding::good(place)];
        }
        Ok(State::Current { warnings }) => return failures(warnings),
        Ok(State::Absent { warnings }) if has_only_plugin => return failures(warnings),
        Ok(State::Absent { .. }) => "not installed".to_owned(),
        Ok(State::Outdated { missing_program: Some(program) }) => {
            format!("{program} does not exist")
        }
        Ok(State::Outdated { .. }) => "out of date, or for another --home or --socket".to_owned(),
        Err(error) => format!("{error:#}; correct the file"),
    };
    vec![Finding::failed(format!("{place}: {cause}; run `midi-console {fix}`"))]
}
