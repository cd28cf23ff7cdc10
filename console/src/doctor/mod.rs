//! `doctor`: is it really working?
//!
//! The checks go from the console outwards, so that the first failure is the likeliest cause:
//! `basics` and `boards`, the `programs`, what is `installed` in each agent, and last a sample call,
//! as a `round_trip` through the relay or `live` through a real agent. What is particular to one
//! agent is in the `agents` crate.

mod basics;
mod boards;
mod installed;
mod live;
mod plugin;
mod programs;
mod report;
mod round_trip;

use agents::Agent;
use agents::doctor::{Finding, Probe};
use anyhow::{Context, Result};

use self::report::Report;
use crate::broker::Console;
use crate::setup::programs::Programs;

pub fn run(console: &Console, live: bool) -> Result<()> {
    let mut report = Report::default();
    let (settings, finding) = basics::settings(console);
    report.add("Settings", finding);

    report.add_all("Keyboard", basics::which_keyboard(console));
    let (status, finding) = basics::broker(console);
    report.add("Broker", finding);
    if let Some(status) = &status {
        report.add_all("Keyboard", basics::keyboard(status));
        // A device that may not be opened, or is busy, is among these.
        report.add_all("Broker", status.problems.iter().map(Finding::failed));
    }
    report.add("Stop", basics::stop(console, status.as_ref()));
    let off_until = status.as_ref().and_then(|status| status.off_until);
    let off_until = support::off::until(&console.home).or(off_until);
    report.add_all("Off", off_until.map(|until| Finding::warning(crate::words::off(until))));
    report.add("Undo", basics::undo(&console.home));
    if console.forwarded().is_none() {
        report.add("Sound", basics::sound(&settings, status.as_ref()));
        report.add_all("Notices", basics::notifications(&settings));
        report.add("Audit log", basics::audit_log(&console.home));
        boards::check(&console.home, &mut report);
    }

    match Programs::locate(&console.home)
        .and_then(|programs| Ok((programs.commands(console)?, programs)))
    {
        Err(error) => report.add("Programs", Finding::failed(error)),
        Ok((commands, programs)) => {
            report.add_all("Programs", programs::check(console, &programs));
            installed::check(console, &commands, &mut report);
            // While it is off, no sample would reach the broker.
            if status.is_some() && off_until.is_none() {
                report.add("Round trip", round_trip::check(console, &commands).into());
            }
        }
    }
    if live {
        let finding = if report.failures() == 0 {
            live::check(console).into()
        } else {
            Finding::warning("not tried; fix the failures above first")
        };
        report.add("Live", finding);
    }
    report.conclude()
}

/// The agent whose calls stand for all in the sample checks.
fn sample_agent() -> Result<(&'static dyn Agent, &'static dyn Probe)> {
    let found = agents::ALL.iter().find_map(|&agent| Some((agent, agent.probe()?)));
    found.context("no agent has a sample call")
}
