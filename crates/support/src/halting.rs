//! Learns which devices have really stopped. Silence is never taken for a confirmation.

use protocol::client::{Client, Error};
use protocol::device::Halted;
use protocol::status::{Confirmation, Device};
use protocol::{ClientMessage, RequestId, Status};

use crate::wait::{self, PATIENCE};

/// Halts one device, or every one that moves, and waits for their answers.
pub fn halt(mut client: Client, device: Option<String>) -> Result<Vec<Halted>, Error> {
    client.send(&ClientMessage::Halt { device })?;
    client.receive(PATIENCE)?.into_halted()
}

/// Waits for the devices' answers to an emergency stop that the broker has taken.
pub fn after_stop(client: Client) -> Result<Vec<Halted>, Error> {
    let status = wait::for_status(client, |status| !status.devices.iter().any(is_pending))?;
    // An appliance that the stop sent nothing to has no answer to give.
    let is_concerned =
        |device: &&Device| device.stop.is_some() || (device.moves && device.adopted.is_none());
    let concerned = status.devices.iter().filter(is_concerned);
    Ok(concerned.map(answer_of).collect())
}

/// Names the heating, and whatever else, that a stop switched off and nobody has switched on again.
pub fn left_off(status: &Status) -> Option<String> {
    let off = status.devices.iter().filter(|device| device.left_off);
    let names = Vec::from_iter(
        off.map(|device| if device.label.is_empty() { &*device.id } else { &device.label }),
    );
    (!names.is_empty())
        .then(|| format!("Still off since the emergency stop: {}.", names.join(", ")))
}

/// Waits until an emergency stop has frozen what it found.
pub fn after_freezing(client: Client) -> Result<Status, Error> {
    wait::for_status(client, |status| !status.freezing)
}

/// Waits until a grant whose client has hung up is gone. Gives its device's answer to the halt,
/// unless there was nothing to halt.
pub fn after_grant(client: Client, grant: RequestId, id: &str) -> Result<Option<Halted>, Error> {
    let is_gone = |status: &Status| status.grants.iter().all(|other| other.id != grant);
    let status = wait::for_status(client, |status| {
        is_gone(status)
            && !status.devices.iter().any(|device| device.id == id && is_pending(device))
    })?;
    if !is_gone(&status) {
        return Err(Error::TimedOut);
    }
    Ok(status.devices.iter().find(|device| device.id == id && device.stop.is_some()).map(answer_of))
}

fn is_pending(device: &Device) -> bool {
    device.stop == Some(Confirmation::Pending)
}

fn answer_of(device: &Device) -> Halted {
    let answer = Halted::default().with_device(&device.id);
    match device.stop {
        Some(Confirmation::Confirmed) => answer.with_confirmed(true),
        _ => {
            let cause = device.problem.as_deref().or(device.stop_problem.as_deref());
            answer.with_note(cause.unwrap_or("it did not answer"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_devices_own_word_confirms() {
        use Confirmation::{Confirmed, Pending, Unconfirmed};
        let stops = [Some(Confirmed), Some(Pending), Some(Unconfirmed), None];
        let confirmed = stops.map(|stop| answer_of(&Device::default().with_stop(stop)).confirmed);
        assert_eq!(confirmed, [true, false, false, false]);
    }
}
