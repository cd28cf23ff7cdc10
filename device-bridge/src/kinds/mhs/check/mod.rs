//! Tests one MHS device against the standard's core, motion and manual requirements.
//!
//! The [`probe`] plays the hub, and the steps use it in turn: [`connection`], [`calls`],
//! [`settings`] and [`manual`]. Meanwhile the [`observer`] judges every message, whichever step
//! caused it. Both write to the [`report`], under the requirements' [`ids`].

mod body;
mod calls;
mod connection;
mod ids;
mod manual;
mod observer;
mod probe;
mod report;
mod samples;
mod settings;
mod wire;

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{bail, ensure};
use protocol::text;

use self::ids::Id;
use self::probe::Probe;
use self::report::Status;
use super::document::Document;
use super::listener::Listener;
use crate::kinds::check_limits::CheckLimits;
use crate::os;

/// How late a device may seem, through its link and a busy computer.
const LATENESS: Duration = Duration::from_millis(700);
const REPLY_WITHIN: Duration = Duration::from_secs(2).saturating_add(LATENESS);
/// How long a device has to come to rest.
const SETTLE: Duration = Duration::from_millis(1500);

#[derive(Debug, Default, PartialEq, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Options for an MHS device")]
pub struct Options {
    /// Check the device with this id, and turn others away [default: the first to dial]
    #[arg(long, value_name = "ID")]
    device: Option<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// How long to wait for the device to dial [default: 120]
    #[arg(long, value_name = "SECS")]
    wait: Option<u32>,
}

/// Why a step ended early.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Miss {
    Fail(Id, String),
    /// Only a person can tell.
    Manual(String),
    Skip(String),
}

type Outcome<T = ()> = Result<T, Miss>;

/// Prints a verdict for each requirement, and fails if any does.
pub async fn run(socket: &Path, limits: CheckLimits, options: &Options) -> anyhow::Result<()> {
    ensure!(
        !limits.may_move || options.device.is_some(),
        "several devices may dial one socket; with --move, name the one that may move: --device ID"
    );
    let told_to_end = os::told_to_end()?;
    let may_move = limits.may_move;
    let mut probe = Probe::new(Listener::bind(socket)?, limits, options.device.clone());
    let who = options.device.as_deref().map_or("a device".into(), |id| text::line(id, 100));
    let wait = options.wait.unwrap_or(120);
    let _ = writeln!(io::stderr(), "waiting for {who} to dial {}", socket.display());

    let ending = tokio::select! {
        ending = examine(&mut probe, Duration::from_secs(wait.into())) => ending,
        () = told_to_end => Err("interrupted".to_owned()),
    };
    let is_stopped = probe.wind_down().await;
    connection::sum_up(&mut probe);
    let report = probe.into_report();
    if report.device.is_none() && !report.has_failure() {
        ending.map_err(anyhow::Error::msg)?;
        bail!("{who} did not dial in {wait} s; start it with this socket as its hub's address");
    }
    let unfinished = ending.err();
    let printed =
        if options.json { report.json(may_move, unfinished.as_deref()) } else { report.text() };
    let _ = io::stdout().write_all(printed.as_bytes());

    let failures = report.count(Status::Fail);
    let stop = if is_stopped { "" } else { "; it did not confirm the last stop, so go and look" };
    ensure!(
        failures == 0,
        "the device failed {failures} of the requirements; do not trust it until that is fixed{stop}"
    );
    if let Some(why) = unfinished {
        bail!("{why}, so the check is incomplete{stop}");
    }
    ensure!(is_stopped, "the check is over{stop}");
    Ok(())
}

/// Runs every step, or says why not.
async fn examine(probe: &mut Probe, wait: Duration) -> Result<(), String> {
    let Some(device) = connection::register(probe, wait).await else {
        return if probe.report().has_failure() {
            Err("it could not be registered".into())
        } else {
            Ok(())
        };
    };
    let _ = writeln!(io::stderr(), "checking {}", device.device.id);
    for step in Step::ALL {
        if !probe.is_registered() {
            return Err("the link to the device ended".into());
        }
        let outcome = step.run(probe, &device).await;
        probe.conclude(step.ids(), outcome);
        probe.settle().await;
    }
    Ok(())
}

#[derive(Debug, Clone, Copy)]
enum Step {
    Idle,
    Set,
    Arguments,
    Busy,
    Cancel,
    Stop,
    Complete,
    Override,
    MissingAxis,
    AxisLimit,
    Deadman,
    NerveLoss,
    CommandLoss,
    Silence,
    Replacement,
}

impl Step {
    /// A stop is tried at rest before anything moves.
    const ALL: [Self; 15] = [
        Self::Idle,
        Self::Set,
        Self::Arguments,
        Self::Busy,
        Self::Cancel,
        Self::Stop,
        Self::Complete,
        Self::Override,
        Self::MissingAxis,
        Self::AxisLimit,
        Self::Deadman,
        Self::NerveLoss,
        Self::CommandLoss,
        Self::Silence,
        Self::Replacement,
    ];

    /// What is left open when the step ends early.
    fn ids(self) -> &'static [Id] {
        match self {
            Self::Idle => &["MSG-6", "SAFE-7"],
            Self::Set => &["STATE-2", "STATE-3", "STATE-4"],
            Self::Arguments => &["TOOL-2"],
            Self::Busy => &["CALL-3"],
            Self::Cancel => &["CTL-1"],
            Self::Stop => &["CTL-3", "SAFE-1"],
            Self::Complete => &["CALL-5", "TO-1", "7.3"],
            Self::Override => &["MAN-3"],
            Self::MissingAxis => &["MAN-1"],
            Self::AxisLimit => &["MAN-2"],
            Self::Deadman => &["MAN-4"],
            Self::NerveLoss => &["SAFE-3"],
            Self::CommandLoss => &["SAFE-2"],
            Self::Silence => &["CONN-5", "CONN-9"],
            Self::Replacement => &["CONN-8"],
        }
    }

    async fn run(self, probe: &mut Probe, device: &Document) -> Outcome {
        match self {
            Self::Idle => connection::idle(probe, device).await,
            Self::Set => settings::set(probe, device).await,
            Self::Arguments => calls::arguments(probe, device).await,
            Self::Busy => calls::busy(probe, device).await,
            Self::Cancel => calls::cancel(probe, device).await,
            Self::Stop => calls::stop(probe, device).await,
            Self::Complete => calls::complete(probe, device).await,
            Self::Override => manual::interrupts(probe, device).await,
            Self::MissingAxis => manual::missing_axis(probe, device).await,
            Self::AxisLimit => manual::limit(probe, device).await,
            Self::Deadman => manual::deadman(probe, device).await,
            Self::NerveLoss => manual::nerve_loss(probe, device).await,
            Self::CommandLoss => connection::command_loss(probe, device).await,
            Self::Silence => connection::silence(probe, device).await,
            Self::Replacement => connection::replacement(probe).await,
        }
    }
}

fn require(is_so: bool, id: Id, fault: impl Into<String>) -> Outcome {
    if is_so { Ok(()) } else { Err(Miss::Fail(id, fault.into())) }
}

fn skip(why: impl Into<String>) -> Miss {
    Miss::Skip(why.into())
}

fn can_move(device: &Document) -> bool {
    device.manual.is_some() || device.tools.iter().any(|tool| tool.motion)
}
