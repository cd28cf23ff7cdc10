//! Grants: one hold, and one audit entry, allow many commands for a while.
//!
//! There are three kinds. A `binding` ties a strip or knob to an action, `teleop` drives a device
//! with the keys, and `supervision` lets a client move one while a key stays down. `manual` merges
//! the first two into one stream for a device with axes.
//!
//! Each kind only says what it wants done next, as a [`Step`], and this module does it.
//! **A grant that may have set its device moving halts it when it ends.**

mod binding;
mod manual;
mod supervision;
mod teleop;

use std::time::Duration;

use profiles::Control;
use protocol::device::bridge::Command;
use protocol::device::{Reason, Report, Tier};
use protocol::status::{self, GrantKind};
use protocol::{Answer, Origin, Outcome, RequestId};

use super::arguments::Checked;
use super::device::Device;
use super::{Asked, Gate, Handler};
use crate::machine::gestures::Gestures;
use crate::machine::gestures::keyboard::Touch;
use crate::machine::queue::{DeviceOrder, KEYS_IN_USE};
use crate::machine::{ARMS_AFTER_SURPRISE, ClientId, Cue, Effect, InputId, TICK, Time};
use crate::store::policy::Policy;
pub(super) use binding::Binding;
pub(super) use supervision::Supervision;
pub(super) use teleop::Teleop;

#[derive(Debug)]
pub(super) struct Grant {
    pub id: RequestId,
    pub client: ClientId,
    pub device: String,
    pub terms: Terms,
    headline: String,
    origin: Origin,
}

#[derive(Debug)]
pub(super) enum Terms {
    Binding(Binding),
    Teleop(Teleop),
    Supervision(Supervision),
}

/// What a grant wants done.
#[derive(Debug)]
enum Step {
    Send(Checked),
    Halt,
    /// The client may start.
    Enable,
    End(Report),
}

/// When to send the next command of a steady stream. It counts from when the last was `due`, so
/// that small delays do not add up.
fn next_beat(due: Time, now: Time, beat: Duration) -> Time {
    let is_on_time = now - due < beat / 2;
    beat + if is_on_time { due } else { now }
}

impl Terms {
    pub fn moves(&self) -> bool {
        !matches!(self, Self::Binding(binding) if !binding.action.moves)
    }

    pub fn takes_keys(&self) -> bool {
        !matches!(self, Self::Binding(_))
    }

    /// Whether the policy denies all that it would run.
    pub fn is_denied(&self, policy: &Policy, device: &Device) -> bool {
        let is_denied = |action| policy.tier(device.subject(), action) == Tier::Deny;
        match self {
            Self::Binding(binding) => is_denied(&binding.action),
            Self::Teleop(teleop) => is_denied(&teleop.drive),
            Self::Supervision(_) => {
                device.description.actions.iter().filter(|action| action.moves).all(is_denied)
            }
        }
    }
}

impl Grant {
    pub fn next_deadline(&self, now: Time) -> Time {
        let own = match &self.terms {
            Terms::Binding(binding) => binding.next_deadline(),
            Terms::Teleop(teleop) => teleop.next_deadline(),
            Terms::Supervision(supervision) => supervision.ends_at,
        };
        // So that the machine can tell when it was not woken.
        own.min(now + TICK)
    }

    fn binding(&self) -> Option<&Binding> {
        if let Terms::Binding(binding) = &self.terms { Some(binding) } else { None }
    }

    fn is_bound_to(&self, control: Control) -> bool {
        self.binding().is_some_and(|binding| binding.control == control)
    }
}

impl Gate {
    /// Whether a grant has the keys, so that they answer nothing.
    pub fn keys_in_use(&self) -> bool {
        self.grants.iter().any(|grant| grant.terms.takes_keys())
    }

    /// Gives a strip's position to the grant that uses that strip, if one does.
    pub fn slide(&mut self, now: Time, control: Control, position: f64) -> bool {
        for grant in self.grants.iter_mut().filter(|_| control == Control::PitchBend) {
            if let Terms::Teleop(teleop) = &mut grant.terms {
                teleop.steer(now, position);
                return true;
            }
        }
        match self.grants.iter_mut().find(|grant| grant.is_bound_to(control)) {
            Some(_) if now < self.strips_free_at => {}
            Some(Grant { terms: Terms::Binding(binding), .. }) => binding.slide(now, position),
            _ => return false,
        }
        true
    }

    pub(super) fn grants_status(&self, now: Time) -> Vec<status::Grant> {
        let status = self.grants.iter().map(|grant| {
            let (kind, ends_at) = match &grant.terms {
                Terms::Binding(_) => (GrantKind::Binding, None),
                Terms::Teleop(teleop) => (GrantKind::Teleop, Some(teleop.idle_at())),
                Terms::Supervision(terms) if terms.is_enabled() => {
                    (GrantKind::Supervision, Some(terms.ends_at))
                }
                Terms::Supervision(terms) => (GrantKind::AwaitingKey, Some(terms.ends_at)),
            };
            status::Grant::default()
                .with_id(grant.id)
                .with_kind(kind)
                .with_device(&grant.device)
                .with_summary(&grant.headline)
                .with_origin(grant.origin.clone())
                .with_time_left_ms(ends_at.map(|at| at.saturating_sub(now).as_millis() as u64))
        });
        status.collect()
    }
}

impl Handler<'_> {
    pub(super) fn begin_grant(&mut self, asked: &Asked, device: String, mut terms: Terms) {
        match &mut terms {
            Terms::Binding(binding) => {
                let report = Report::done().with_message("The control has been bound anew.");
                self.end_grants(|grant| grant.is_bound_to(binding.control), &report);
            }
            Terms::Teleop(teleop) => {
                // Teleop takes the pitch strip, so a binding on it would never hear it let go.
                let loses_strip =
                    |grant: &Grant| grant.is_bound_to(Control::PitchBend) && grant.terms.moves();
                // Manual axes add up, but two drives would fight.
                let drives = |grant: &Grant| {
                    let has_wheels = grant.device == device && teleop.drive.rate_hz.is_none();
                    has_wheels && grant.binding().is_some_and(|bound| *bound.action == teleop.drive)
                };
                let report = Report::interrupted(Reason::Manual, "Teleop has taken it over.");
                self.end_grants(|grant| loses_strip(grant) || drives(grant), &report);
                teleop.begin(self.now);
            }
            Terms::Supervision(supervision) => supervision.begin(self.now),
        }
        if terms.takes_keys() {
            self.take_over(&device, matches!(terms, Terms::Teleop(_)));
        }
        if !matches!(terms, Terms::Supervision(_)) {
            self.report(asked.client, Report::running().with_device(&device).with_job(asked.id));
        }
        let (headline, origin) = (asked.masked.headline.clone(), asked.request.origin.clone());
        let (id, client) = (asked.id, asked.client);
        self.gate.grants.push(Grant { id, client, device, terms, headline, origin });
    }

    /// A grant is about to take the keys. Ends the requests that need them, any sequence with a step
    /// on its device, and any motion of that device that someone else began.
    fn take_over(&mut self, device: &str, by_hand: bool) {
        let busy = Answer::from(Outcome::Busy).with_note(KEYS_IN_USE);
        self.queue.end_waiting(self.cx, |_| true, busy.clone());
        self.end_orders(DeviceOrder::needs_keys, busy);
        let reason = if by_hand { Reason::Manual } else { Reason::Stop };
        let report = Report::interrupted(reason, "The person has taken over one of its devices.");
        self.cut_sequences(|id| id == device, &report);
        if self.is_moving(device) {
            self.send_stop(device, reason);
        }
    }

    /// Whether the person is driving or supervising this device.
    pub(super) fn is_under_keys(&self, device: &str) -> bool {
        self.gate.grants.iter().any(|grant| grant.device == device && grant.terms.takes_keys())
    }

    pub(super) fn supervises(&self, device: &str, pass: &str) -> bool {
        self.gate.grants.iter().any(|grant| {
            grant.device == device
                && matches!(&grant.terms, Terms::Supervision(terms) if terms.covers(pass))
        })
    }

    /// Gives the grants a touch that said nothing to the question.
    pub fn press(&mut self, input: InputId, touch: Touch) {
        self.step_grants(|terms, now, gestures| match terms {
            Terms::Teleop(teleop) => teleop.on_touch(now, gestures, input, touch),
            Terms::Supervision(supervision) => supervision.on_touch(now, gestures, input, touch),
            Terms::Binding(_) => None,
        });
    }

    /// While a strip is setting a number, and a little after, it must not move a device.
    pub(super) fn reserve_strips(&mut self) {
        if self.gestures.asks_for_number() {
            self.gate.strips_free_at = self.now + ARMS_AFTER_SURPRISE;
        }
    }

    /// Brings each grant in line with the time and with the keys that are down.
    pub fn run_grants(&mut self) {
        let bindings = self.gate.grants.iter().filter_map(Grant::binding).count();
        let are_strips_taken = self.gestures.asks_for_number();
        self.step_grants(|terms, now, gestures| match terms {
            Terms::Binding(binding) if are_strips_taken => binding.let_go(),
            Terms::Binding(binding) => binding.step(now, bindings),
            Terms::Teleop(teleop) => teleop.step(now, gestures),
            Terms::Supervision(supervision) => supervision.step(now, gestures),
        });
        self.stream_manual_axes();
    }

    /// Runs before each event, so that a supervision which has just ended covers no new motion.
    pub(super) fn expire_supervision(&mut self) {
        self.step_grants(|terms, now, gestures| match terms {
            Terms::Supervision(supervision) => supervision.step(now, gestures),
            _ => None,
        });
    }

    fn step_grants(&mut self, step: impl Fn(&mut Terms, Time, &Gestures) -> Option<Step>) {
        let steps = self.gate.grants.iter_mut().filter_map(|grant| {
            let step = step(&mut grant.terms, self.now, self.gestures)?;
            Some((grant.id, grant.client, grant.device.clone(), grant.terms.moves(), step))
        });
        for (id, client, device, moves, step) in Vec::from_iter(steps) {
            match step {
                Step::Send(checked) => {
                    let (action, args) = checked.into_parts();
                    self.send_action(&device, moves, Command::Stream { grant: id, action, args });
                }
                Step::Halt => self.send_stop(&device, Reason::Manual),
                Step::Enable => {
                    self.cx.effects.push(Effect::Cue(Cue::Chime));
                    self.report(client, Report::running().with_device(device).with_job(id));
                }
                Step::End(report) => self.end_grants(|grant| grant.id == id, &report),
            }
        }
    }

    /// What the keys did while the broker was frozen or asleep is not known.
    pub(super) fn end_stale_grants(&mut self) {
        let report =
            Report::interrupted(Reason::Timeout, "It has ended: the broker was suspended.");
        self.end_grants(|_| true, &report);
        self.cut_sequences(|_| true, &report);
    }

    pub(super) fn end_grants(&mut self, ends: impl Fn(&Grant) -> bool, report: &Report) {
        for grant in Vec::from_iter(self.gate.grants.extract_if(.., |grant| ends(grant))) {
            if grant.binding().is_none_or(Binding::has_moved_it) {
                self.send_stop(&grant.device, Reason::Stop);
            }
            if grant.terms.takes_keys() {
                // When the car stops, the person may press again to drive on. That must be no yes.
                let counts_pedal = matches!(grant.terms, Terms::Supervision(_));
                self.gestures.wait_for_silence(self.now, counts_pedal);
                self.cx
                    .effects
                    .extend((!self.conditions.is_stopped).then_some(Effect::Cue(Cue::Timeout)));
            }
            self.report(grant.client, report.clone().with_device(grant.device).with_job(grant.id));
        }
    }
}
