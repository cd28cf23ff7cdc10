//! `deny`, `revoke`, `off` and `on`: what the person can say without the keys. None is a yes.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use protocol::device::{DeviceRequest, JobControl, Order};
use protocol::{ClientMessage, RequestId, Status};
use support::{halting, off, wait};

use crate::broker::{Console, in_time};
use crate::output::say;
use crate::words;

const LONGEST_OFF: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub fn deny(console: &Console, id: u64, reason: Option<String>, end_turn: bool) -> Result<()> {
    let (id, reason) = (RequestId(id), reason.unwrap_or_default());
    console.tell(&ClientMessage::Refuse { id, reason, end_turn })?;
    say!("Request {id} is denied.");
    Ok(())
}

/// Ends the grant with this id, or all. A device's grant ends when the device is halted.
pub fn revoke(console: &Console, id: Option<u64>) -> Result<()> {
    let (id, Status { grants: mut of_devices, watches, .. }) =
        (id.map(RequestId), console.status()?);
    if let Some(job) = id.filter(|id| watches.iter().any(|watch| watch.id == *id)) {
        let cancel = Order::Control { job, how: JobControl::Cancel };
        wait::for_result(console.connect()?, DeviceRequest::new(cancel))?;
        say!("Watch {job} has ended.");
        return Ok(());
    }
    of_devices.retain(|grant| id.is_none_or(|id| grant.id == id));
    if id.is_none() || of_devices.is_empty() {
        console.tell(&ClientMessage::Revoke { id })?;
    }
    for grant in of_devices {
        for halted in halting::halt(console.connect()?, Some(grant.device))? {
            say!("{}", words::halted(&halted));
        }
    }
    match id {
        Some(id) => say!("Grant {id} has ended."),
        None => say!("No grant is left."),
    }
    Ok(())
}

pub fn off(console: &Console, length: Duration) -> Result<()> {
    ensure!(length <= LONGEST_OFF, "it can be off for at most 30d; `hooks uninstall` lasts longer");
    let until = off::begin(&console.home, length).context("cannot write to the home folder")?;
    wait_for_broker(console, Some(until));
    say!("{}", words::off(until));
    say!("The emergency stop, undo and the gate on devices still apply.");
    Ok(())
}

pub fn on(console: &Console) -> Result<()> {
    off::end(&console.home).context("cannot change the home folder")?;
    wait_for_broker(console, None);
    say!("The console is on.");
    Ok(())
}

/// The broker of this home reads the file once a second.
fn wait_for_broker(console: &Console, until: Option<u64>) {
    if console.forwarded().is_none() {
        in_time(|| !console.status().is_ok_and(|status| status.off_until != until));
    }
}
