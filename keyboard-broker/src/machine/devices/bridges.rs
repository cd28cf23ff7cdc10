//! The broker's side of each bridge's connection.

use std::time::Duration;

use protocol::device::bridge::{Command, FromBridge, ToBridge};
use protocol::device::{Description, MAX_DEVICES, Reason, Report, Values, Vitals};
use protocol::{Answer, Outcome, ServerMessage, text};

use super::device::{Device, Link, State};
use super::{Handler, registration};
use crate::machine::{ClientId, Effect, Time};

/// Longer than a bridge waits for the broker, so one that is dropped has halted its devices already.
pub(super) const SILENCE: Duration = Duration::from_secs(2);
const MAX_STATE: usize = 16 * 1024;
const MAX_PROBLEM: usize = 512;

impl Handler<'_> {
    pub fn hear_bridge(&mut self, bridge: ClientId, message: FromBridge) {
        self.gate.bridges.insert(bridge, self.now);
        let owns = |id: &str| self.gate.registry.get(id).and_then(Device::bridge) == Some(bridge);
        match message {
            FromBridge::Heartbeat => self.tell(bridge, ServerMessage::Bridge(ToBridge::Heartbeat)),
            FromBridge::Register { description, problem } => {
                let device = text::line(&description.id, 100);
                if let Err(mistake) = self.register(bridge, *description, problem) {
                    let message = format!("the broker cannot take {device}: {mistake}");
                    self.tell(bridge, ServerMessage::Bridge(ToBridge::Refused { device, message }));
                }
            }
            FromBridge::Remove { device } if owns(&device) => {
                let open_stop = self.gate.registry.get(&device).and_then(Device::open_stop);
                self.abandon(&device, "its bridge has ended");
                if open_stop.is_none() {
                    self.gate.registry.remove(&device);
                }
            }
            FromBridge::State { device, state } if owns(&device) => self.note_state(&device, state),
            FromBridge::Vitals { device, vitals } if owns(&device) => {
                self.note_vitals(&device, *vitals)
            }
            FromBridge::Stopped { device, stop, problem } if owns(&device) => {
                let problem = problem.map(|problem| text::line(&problem, MAX_PROBLEM));
                self.settle_stop(&device, stop, problem.as_deref());
            }
            FromBridge::Idle { device, stop } if owns(&device) => self.settle_idle(&device, stop),
            FromBridge::Report { job, report } => self.hear_report(bridge, job, report),
            _ => {}
        }
    }

    fn register(
        &mut self,
        bridge: ClientId,
        description: Description,
        problem: Option<String>,
    ) -> Result<(), String> {
        let description = registration::vetted(description)?;
        let id = description.id.clone();
        match self.gate.registry.get(&id) {
            Some(device) if device.bridge().is_some_and(|owner| owner != bridge) => {
                return Err("another bridge has that id; give this one a `--name`".into());
            }
            _ if !self.gate.registry.has_room_for(&id) => {
                return Err(format!("it has {MAX_DEVICES} devices already; remove some"));
            }
            _ => {}
        }
        let problem = problem.map(|problem| text::line(&problem, MAX_PROBLEM));
        self.end_all_for(&id, problem.as_deref().unwrap_or("it has restarted or reconnected"));
        let link = problem.map_or(Link::Online(bridge), |problem| Link::Offline(bridge, problem));
        let standing = self.gate.standing_of(&description);
        let is_original = standing.is_adopted == Some(true) && standing.former_id.is_none();
        if description.is_acknowledged() {
            self.tell(bridge, ServerMessage::Bridge(ToBridge::Registered { device: id.clone() }));
        }
        self.gate.registry.insert(description, link, standing);
        self.catch_up_with_stop(&id);
        // What passed for this device under a new name was only a copy of it.
        if is_original && self.gate.registry.heir_of(&id).is_some() {
            self.review();
        }
        self.tell_followers(&id);
        Ok(())
    }

    fn note_state(&mut self, id: &str, values: Values) {
        let Some(device) = self.gate.registry.get_mut(id) else { return };
        let (values, bytes) = registration::displayable(values, MAX_STATE);
        let is_new = device.state.as_ref().is_none_or(|state| state.values != values);
        let was_off = device.says_off();
        device.state = Some(State { values, bytes, heard: self.now });
        device.was_switched_off &= !was_off || device.says_off();
        if is_new {
            self.tell_followers(id);
        }
    }

    fn note_vitals(&mut self, id: &str, vitals: Vitals) {
        let Some(device) = self.gate.registry.get_mut(id) else { return };
        let vitals = Some(registration::displayable_vitals(vitals));
        if device.vitals != vitals {
            device.vitals = vitals;
            self.tell_followers(id);
        }
    }

    pub(super) fn drop_silent_bridges(&mut self) {
        let is_silent = |heard: Time| heard + SILENCE <= self.now;
        let silent = self.gate.bridges.iter().filter(|(_, heard)| is_silent(**heard));
        for bridge in Vec::from_iter(silent.map(|(bridge, _)| *bridge)) {
            self.cx.effects.push(Effect::Dismiss(bridge));
            self.lose_bridge(bridge, "its bridge has stopped answering; start it again");
        }
    }

    pub(super) fn lose_bridge(&mut self, bridge: ClientId, problem: &'static str) {
        if self.gate.bridges.remove(&bridge).is_some() {
            for id in self.gate.registry.all_ids(|device| device.bridge() == Some(bridge)) {
                self.abandon(&id, problem);
            }
        }
    }

    fn abandon(&mut self, id: &str, problem: &'static str) {
        if let Some(device) = self.gate.registry.get_mut(id) {
            device.link = Link::Abandoned(self.now, problem);
        }
        self.gate.registry.note_deadline_of(id);
        self.end_all_for(id, problem);
        self.tell_followers(id);
    }

    /// Ends all that concerns a device which has changed or gone, since its checks no longer hold.
    fn end_all_for(&mut self, id: &str, cause: &str) {
        let note = format!("{id} changed while the question waited: {cause}");
        self.end_orders(
            |order| order.concerns(id),
            Answer::from(Outcome::Withdrawn).with_note(note),
        );
        self.give_up_jobs(|job| job.device == id, |_| cause);
        let report = Report::error(Reason::Offline, format!("{id} was lost: {cause}."));
        self.end_grants(|grant| grant.device == id, &report);
        self.cut_sequences(|device| device == id, &report);
        self.end_leases(|held| held.lease.device == id, &report);
        self.fail_pending_stop(id, cause);
    }

    /// Sends a command, unless the bridge has gone. A device that cannot answer may still hear.
    pub(super) fn command(&mut self, id: &str, command: Command) {
        if let Some(bridge) = self.gate.registry.get(id).and_then(Device::bridge) {
            let message = ToBridge::Command { device: id.to_owned(), command };
            self.tell(bridge, ServerMessage::Bridge(message));
        }
    }
}
