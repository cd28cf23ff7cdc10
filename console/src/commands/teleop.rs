//! `teleop`: the person drives a device with the keys, for as long as this runs.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use protocol::Origin;
use protocol::client::{Client, Error};
use protocol::device::{DeviceRequest, Halted, JobStatus, Order, Reason, Report};
use support::halting;

use crate::broker::Console;
use crate::output::{plain, say};
use crate::screen::Progress;
use crate::with_device::OnDevice;
use crate::{with_device, words};

const POLL: Duration = Duration::from_millis(50);
const UNCONFIRMED: &str = "teleop has ended, and no stop is confirmed";

pub fn run(console: &Console, on: &OnDevice) -> Result<()> {
    let ending =
        with_device::run(console, "teleop", on, |id, progress| drive(console, id, progress))?;
    say!("Driving is over. {}", plain(&ending.why));
    ending.halt.iter().for_each(|answer| say!("{}", words::halted(answer)));
    Ok(())
}

/// How driving ended.
struct Ending {
    why: String,
    /// The device's answer to the halt.
    halt: Option<Halted>,
}

fn drive(console: &Console, device: Option<String>, progress: &dyn Progress) -> Result<Ending> {
    let origin = Origin::default().with_agent("midi-console");
    let request = DeviceRequest::new(Order::Teleop).with_device(device).with_origin(origin);
    let mut client = console.connect()?;
    client.send(&request.into())?;
    progress.tell("Hold a yes key to start driving.");

    let Some(first) = next_report(&mut client, progress)? else {
        bail!("teleop did not start: you ended it");
    };
    let Report { status: JobStatus::Running, job: Some(grant), device, .. } = first else {
        bail!("teleop did not start: {}", for_the_person(first));
    };
    progress.tell(&format!("You are driving {device}, until you close this program."));
    let last = next_report(&mut client, progress)?;
    let why = last.map_or_else(|| "You ended it.".to_owned(), for_the_person);

    // Hanging up ends the grant. The answer is fetched now, as a screen's broker ends with it.
    drop(client);
    let halt = console.connect().and_then(|client| halting::after_grant(client, grant, &device));
    Ok(Ending { why, halt: halt.context(UNCONFIRMED)? })
}

/// What the broker says of a stop is meant for a model.
fn for_the_person(report: Report) -> String {
    match report.reason {
        Some(Reason::Estop) => "The emergency stop is latched; a hold clears it.".into(),
        _ => report.message,
    }
}

/// None if the person leaves first.
fn next_report(client: &mut Client, progress: &dyn Progress) -> Result<Option<Report>> {
    while !progress.is_called_off() {
        match client.receive(POLL) {
            Err(Error::TimedOut) => {}
            Err(Error::Refused(refusal)) => bail!("teleop did not start: {refusal}"),
            Err(lost) => return Err(lost).context(UNCONFIRMED),
            Ok(reply) => return Ok(Some(reply.into_report()?)),
        }
    }
    Ok(None)
}
