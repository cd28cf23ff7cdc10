//! One client at a time may have a device to itself. Anyone may still read it, and stop it.

use protocol::device::{Lease, Reason, Report};
use protocol::{Answer, Origin, Outcome, ServerMessage};

use super::Handler;
use super::checked_order::{NO_KEYS, STOPPED};
use super::device::Device;
use crate::machine::{ClientId, Time};

const LOST: &str = "The lease is not this client's, or has ended.";

#[derive(Debug)]
pub(super) struct Held {
    pub lease: Lease,
    pub client: ClientId,
    pub expires: Time,
}

impl Handler<'_> {
    pub fn lease(&mut self, client: ClientId, id: Option<&str>, origin: Origin) {
        let found = self
            .gate
            .registry
            .find(id)
            .map_err(|why| Report::rejected(Reason::Invalid, why).into());
        let device = match found.and_then(|device| self.check_free(device)) {
            Ok(device) => device,
            Err(refusal) => return self.tell(client, ServerMessage::NoLease(refusal)),
        };
        self.gate.last_fence += 1;
        let lease = Lease::default().with_device(device).with_origin(origin);
        let lease = lease.with_fence(self.gate.last_fence);
        self.gate.leases.push(Held { lease, client, expires: self.now });
        self.queue.send_receipts_to(client);
        self.renew(client, self.gate.last_fence);
    }

    /// Gives the id of a device that can be leased.
    fn check_free(&self, device: &Device) -> Result<String, Box<Report>> {
        let id = device.id();
        let is_in_use = self.is_moving(id)
            || self.gate.grants.iter().any(|grant| grant.device == id)
            || self.queue.unanswered().any(|asked| asked.has_order(|order| order.concerns(id)));
        let (reason, message) = match (self.held(id), device.problem()) {
            _ if self.conditions.is_stopped => (Reason::Estop, STOPPED.to_owned()),
            (_, Some(problem)) => (Reason::Offline, format!("{id} is offline: {problem}.")),
            (Some(held), _) => (Reason::Busy, taken(&held.lease)),
            _ if is_in_use => (Reason::Busy, format!("{id} is in use; try again when it is not.")),
            _ if !self.gestures.has_stop_button() => (Reason::NoInput, NO_KEYS.to_owned()),
            _ => return Ok(id.to_owned()),
        };
        Err(Report::rejected(reason, message).with_device(id).into())
    }

    pub fn renew(&mut self, client: ClientId, fence: u64) {
        let mut leases = self.gate.leases.iter_mut();
        let reply = match leases.find(|held| (held.client, held.lease.fence) == (client, fence)) {
            Some(held) => {
                held.expires = self.now + Lease::TERM;
                ServerMessage::Lease(held.lease.clone())
            }
            None => ServerMessage::NoLease(Report::rejected(Reason::Busy, LOST).into()),
        };
        self.tell(client, reply);
    }

    /// Why an order that changes this device cannot be taken from this client, if it cannot.
    pub(super) fn lease_bars(
        &self,
        client: ClientId,
        id: &str,
        fence: Option<u64>,
    ) -> Option<String> {
        match (self.held(id), fence) {
            (None, None) => None,
            (Some(held), Some(fence)) if (held.client, held.lease.fence) == (client, fence) => None,
            (Some(held), None) => Some(taken(&held.lease)),
            (_, Some(_)) => Some(LOST.to_owned()),
        }
    }

    fn held(&self, device: &str) -> Option<&Held> {
        self.gate.leases.iter().find(|held| held.lease.device == device)
    }

    pub(super) fn expire_leases(&mut self) {
        let (now, seconds) = (self.now, Lease::TERM.as_secs());
        let is_over = |held: &Held| held.expires <= now;
        if self.gate.leases.iter().any(is_over) {
            let message = format!("The lease was not renewed for {seconds} s.");
            self.end_leases(is_over, &Report::interrupted(Reason::Timeout, message));
        }
    }

    /// Also ends the orders that were made under them, and halts their motions.
    pub(super) fn end_leases(&mut self, ends: impl Fn(&Held) -> bool, why: &Report) {
        let ended = Vec::from_iter(self.gate.leases.extract_if(.., |held| ends(held)));
        for Held { lease: Lease { device, .. }, client, .. } in ended {
            self.tell(client, ServerMessage::NoLease(why.clone().with_device(&device).into()));
            let answer = Answer::from(Outcome::Withdrawn).with_note("its lease has ended");
            self.end_orders(|order| order.concerns(&device), answer);
            let mut jobs = self.gate.jobs.iter();
            if jobs.any(|job| job.device == device && job.action.moves && job.cut.is_none()) {
                self.send_stop(&device, Reason::Stop);
            }
        }
    }

    pub fn end_leases_for_stop(&mut self) {
        self.end_leases(|_| true, &Report::interrupted(Reason::Estop, STOPPED));
    }
}

fn taken(Lease { device, origin, .. }: &Lease) -> String {
    let holder = [&*origin.agent, &origin.session].join(" ");
    format!(
        "{device} is leased to {}. Wait for that to end, or stop the device, which ends it.",
        if holder.trim().is_empty() { "another client" } else { holder.trim() }
    )
}
