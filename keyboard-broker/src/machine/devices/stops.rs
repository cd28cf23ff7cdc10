//! Halts and the emergency stop, and what each device says to them.
//!
//! A *halt* ends motion and latches nothing. The emergency stop also latches a device until it is
//! reset. Each is sent with a number, and **a device counts as stopped only when it has answered
//! that number**: silence is reported as unconfirmed.

use protocol::device::bridge::{Command, RESPONSE};
use protocol::device::{Halted, MAX_DEVICES, Reason, Report, StopAction, Values};
use protocol::status::Confirmation;
use protocol::{Answer, Outcome, ServerMessage};
use support::bridges::SIMULATOR;

use super::device::{Device, SentStop};
use super::jobs::{Cut, STOP_UNCONFIRMED};
use super::view::not_found;
use super::{CheckedOrder, Handler};
use crate::machine::queue::DeviceOrder;
use crate::machine::{ClientId, Time};

pub(super) const NO_ANSWER: &str = "it has not answered in 2 s";

/// A client that waits to hear whether its stop worked.
#[derive(Debug)]
pub(super) struct StopWaiter {
    pub client: ClientId,
    pub due: Time,
    reply: Reply,
    /// Each device that has yet to answer, and the number of its stop.
    awaited: Vec<(String, u64)>,
    answers: Vec<Halted>,
}

/// The message that a client expects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::machine) enum Reply {
    Halted,
    Report,
}

impl Handler<'_> {
    /// The emergency stop's first work, since nothing else that it does is as urgent.
    /// Says how many were told.
    pub fn stop_hardware(&mut self) -> usize {
        self.stop_where(|device| device.description.kind != SIMULATOR)
    }

    /// These can do no harm, so they wait for the second half of the stop.
    pub fn stop_simulators_and_grants(&mut self) {
        self.stop_where(|device| device.description.kind == SIMULATOR);
        self.end_grants(
            |_| true,
            &Report::interrupted(Reason::Estop, "The emergency stop ended it."),
        );
    }

    fn stop_where(&mut self, is_meant: impl Fn(&Device) -> bool) -> usize {
        let must_stop =
            |device: &Device| device.takes_emergency_stop() || self.is_moving(device.id());
        let mut ids =
            self.gate.registry.notable_ids(|device| is_meant(device) && must_stop(device));
        // What is moving now goes first, and then what can.
        ids.sort_by_cached_key(|id| {
            let can_move =
                self.gate.registry.get(id).is_some_and(|device| device.description.moves());
            (!(self.is_moving(id) || self.is_under_keys(id)), !can_move)
        });
        ids.iter().for_each(|id| self.send_stop(id, Reason::Estop));
        ids.len()
    }

    pub fn reset_devices(&mut self) {
        for id in self.gate.registry.notable_ids(|_| true) {
            let Some(device) = self.gate.registry.get_mut(&id) else { continue };
            // One that is cut off and halts by itself is no longer worth a warning.
            let is_at_rest = device.problem().is_some() && device.description.halts_by_itself;
            let is_off =
                device.stop.is_some() && device.standing.stop_action == Some(StopAction::Off);
            device.was_switched_off |= is_off;
            // An appliance is told nothing more, so only one that may still move is worth a warning.
            let is_settled = device.is_appliance()
                && (device.problem().is_none() || !device.description.moves());
            device.stop = device.open_stop().filter(|_| !is_at_rest && !is_settled);
            self.send_owed_reset(&id);
        }
    }

    /// Gives a device that has just registered the stop, the reset or the halt that it has missed.
    pub(super) fn catch_up_with_stop(&mut self, id: &str) {
        let Some(device) = self.gate.registry.get(id) else { return };
        let owes_answer = device.problem().is_none() && device.open_stop().is_some();
        let must_halt = owes_answer && device.takes_halt();
        match self.conditions.is_stopped {
            true if device.takes_emergency_stop() => self.send_stop(id, Reason::Estop),
            true => {}
            false if must_halt => self.send_stop(id, Reason::Stop),
            // An appliance is never switched off after the stop is over.
            false if owes_answer => self.forget_stop(id),
            false => {}
        }
        if !self.conditions.is_stopped {
            self.send_owed_reset(id);
        }
    }

    /// After a motion, an earlier stop says nothing of the device any more.
    pub(super) fn forget_stop(&mut self, id: &str) {
        if let Some(device) = self.gate.registry.get_mut(id) {
            device.stop = None;
        }
    }

    /// A device that is offline may not hear the reset, so it is owed one until it is back.
    fn send_owed_reset(&mut self, id: &str) {
        if self.gate.latched.contains(id) {
            self.command(id, Command::Reset);
            if self.gate.registry.get(id).is_some_and(|device| device.problem().is_none()) {
                self.gate.latched.remove(id);
            }
        }
    }

    /// Nothing may move unless a slap would be heard. Call this whenever the keys may have gone.
    pub fn halt_if_stop_button_lost(&mut self) {
        let has_one = self.gestures.has_stop_button();
        if !std::mem::replace(&mut self.gate.has_stop_button, has_one) || has_one {
            return;
        }
        // An appliance may be moving on someone else's command, as a window blind does. Leave it.
        let is_ours = |device: &Device| !device.is_appliance() || self.is_moving(device.id());
        let can_move = |device: &Device| device.description.moves() && device.problem().is_none();
        for id in self.gate.registry.notable_ids(|device| can_move(device) && is_ours(device)) {
            self.send_stop(&id, Reason::NoInput);
        }
        self.end_orders(CheckedOrder::needs_keys, Outcome::NoInput.into());
        let report =
            Report::interrupted(Reason::NoInput, "It has ended: the keys are gone or paused.");
        self.end_grants(|_| true, &report);
        self.cut_sequences(|_| true, &report);
    }

    pub fn halt(&mut self, client: ClientId, reply: Reply, name: Option<&str>) {
        let id = match name.map(|_| self.gate.registry.find(name)).transpose() {
            Ok(device) => device.map(|device| device.id().to_owned()),
            Err(message) => return self.tell(client, ServerMessage::Error(not_found(message))),
        };
        let is_meant = |device: &str| id.as_ref().is_none_or(|id| id == device);
        self.cut_sequences(is_meant, &Report::interrupted(Reason::Stop, "It was halted."));
        let ids =
            self.gate.registry.notable_ids(|device| is_meant(device.id()) && device.takes_halt());
        for id in &ids {
            self.send_stop(id, Reason::Stop);
        }
        let calls = self
            .gate
            .jobs
            .iter()
            .filter(|job| job.action.cancelled_by_halt && is_meant(&job.device));
        for (job, device) in Vec::from_iter(calls.map(|job| (job.id, job.device.clone()))) {
            self.command(&device, Command::Cancel { job });
        }
        self.await_stops(client, reply, &ids);

        self.end_grants(
            |grant| is_meant(&grant.device),
            &Report::interrupted(
                Reason::Stop,
                "It has ended, and its device has been told to halt.",
            ),
        );
        let report = Report::interrupted(Reason::Stop, "Somebody else has halted the device.");
        self.end_leases(|held| held.client != client && is_meant(&held.lease.device), &report);
        // A yes that has yet to take effect would set the device going again.
        let is_ended = |order: &CheckedOrder| {
            order.parts().iter().any(|part| is_meant(&part.device)) && order.plan.is_ended_by_halt()
        };
        let approved = self.queue.approved().filter(|asked| asked.has_order(is_ended));
        let approved = Vec::from_iter(approved.map(|asked| asked.id));
        let answer =
            Answer::from(Outcome::No).with_note("the device was halted before it was sent");
        self.queue.end_where(self.cx, |asked| approved.contains(&asked.id), answer);
    }

    /// Tells a device to end its motion. Its running motions end once it has answered.
    pub(super) fn send_stop(&mut self, id: &str, reason: Reason) {
        self.cut_sequences(|device| device == id, &Cut { stop: 0, reason }.report());
        let Some(device) = self.gate.registry.get_mut(id) else { return };
        let emergency = reason == Reason::Estop;
        // The bridge repeats a stop until it is acknowledged, so a second one would add nothing.
        if device.pending_stop().is_some_and(|sent| sent.emergency || !emergency) {
            return;
        }
        self.gate.last_stop += 1;
        let (stop, due) = (self.gate.last_stop, self.now + RESPONSE);
        let is_heard = device.bridge().is_some();
        let confirmation = if is_heard { Confirmation::Pending } else { Confirmation::Unconfirmed };
        device.stop = Some(SentStop { number: stop, emergency, due, confirmation });
        device.stop_problem = None;
        let action = device.stop_action(emergency);
        self.gate.registry.note_deadline_of(id);
        self.command(id, Command::Stop { stop, emergency, action });
        if is_heard && emergency && action.is_none() {
            if self.gate.latched.len() == MAX_DEVICES {
                self.gate.latched.pop_first();
            }
            self.gate.latched.insert(id.to_owned());
        }
        for job in self.gate.jobs.iter_mut().filter(|job| job.device == id && job.action.moves) {
            job.due = if job.cut.is_some() { job.due } else { due };
            job.cut = Some(Cut { stop: job.cut.map_or(stop, |cut| cut.stop), reason });
        }
    }

    pub(super) fn await_stops(&mut self, client: ClientId, reply: Reply, ids: &[String]) {
        let (due, awaited, answers) = (self.now + RESPONSE, Vec::new(), Vec::new());
        let mut waiter = StopWaiter { client, due, reply, awaited, answers };
        for device in ids.iter().filter_map(|id| self.gate.registry.get(id)) {
            match device.pending_stop() {
                Some(stop) => waiter.awaited.push((device.id().to_owned(), stop.number)),
                None => {
                    waiter.answers.push(answer(device.id(), device.problem().or(Some(NO_ANSWER))))
                }
            }
        }
        self.gate.stop_waiters.push(waiter);
        self.reply_to_stop_waiters();
    }

    /// Takes a device's answer to the stop with this number, and to all before it.
    pub(super) fn settle_stop(&mut self, id: &str, number: u64, problem: Option<&str>) {
        if let Some(device) = self.gate.registry.get_mut(id)
            && let Some(sent) = device.stop.as_mut().filter(|sent| sent.number <= number)
        {
            device.stop_problem = problem.map(String::from);
            sent.confirmation =
                problem.map_or(Confirmation::Confirmed, |_| Confirmation::Unconfirmed);
        }
        self.end_jobs(|job| {
            let cut = job.cut.filter(|cut| job.device == id && cut.stop <= number)?;
            Some(problem.map_or_else(|| cut.report(), |_| Report::unknown(STOP_UNCONFIRMED)))
        });
        for waiter in &mut self.gate.stop_waiters {
            let settled =
                waiter.awaited.extract_if(.., |(device, stop)| device == id && *stop <= number);
            waiter.answers.extend(settled.map(|_| answer(id, problem)));
        }
        self.reply_to_stop_waiters();
    }

    /// An appliance that was not moving has nothing to confirm, and nothing to warn of.
    pub(super) fn settle_idle(&mut self, id: &str, number: u64) {
        for waiter in &mut self.gate.stop_waiters {
            waiter.awaited.retain(|(device, stop)| device != id || *stop > number);
        }
        self.settle_stop(id, number, None);
        if let Some(device) = self.gate.registry.get_mut(id) {
            device.stop.take_if(|sent| sent.number <= number);
        }
    }

    pub(super) fn fail_pending_stop(&mut self, id: &str, problem: &str) {
        if let Some(stop) = self.gate.registry.get(id).and_then(Device::pending_stop) {
            self.settle_stop(id, stop.number, Some(problem));
        }
    }

    pub(super) fn reply_to_stop_waiters(&mut self) {
        let is_over = |waiter: &mut StopWaiter| waiter.awaited.is_empty() || waiter.due <= self.now;
        for waiter in Vec::from_iter(self.gate.stop_waiters.extract_if(.., is_over)) {
            let mut devices = waiter.answers;
            devices.extend(waiter.awaited.iter().map(|(id, _)| answer(id, Some(NO_ANSWER))));
            devices.sort_by(|a, b| a.device.cmp(&b.device));
            match waiter.reply {
                Reply::Halted => self.tell(waiter.client, ServerMessage::Halted { devices }),
                Reply::Report => self.report(waiter.client, as_report(&devices)),
            }
        }
    }
}

fn answer(id: &str, problem: Option<&str>) -> Halted {
    let note = problem.unwrap_or_default();
    Halted::default().with_device(id).with_confirmed(problem.is_none()).with_note(note)
}

fn as_report(devices: &[Halted]) -> Report {
    let report = match devices.iter().find(|halted| !halted.confirmed) {
        Some(Halted { device, note, .. }) => Report::error(
            Reason::Unknown,
            format!("{device} has NOT confirmed the stop: {note}. Tell the person."),
        ),
        None => Report::done(),
    };
    let only = if let [one] = devices { one.device.as_str() } else { "" };
    let devices = serde_json::to_value(devices).unwrap_or_default();
    report.with_device(only).with_data(Values::from_iter([("devices".to_owned(), devices)]))
}
