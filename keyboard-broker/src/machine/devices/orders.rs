//! An order's way through the gate: checked, put to the person, recorded, and only then sent.

use protocol::device::{DeviceRequest, Order, Reason, Report, Step, StopVerb, Tier};
use protocol::{Answer, Outcome};

use super::checked_order::Plan;
use super::device::Device;
use super::stops::Reply;
use super::{Asked, CheckedOrder, Gate, Handler, plan, question};
use crate::machine::ClientId;
use crate::store::audit::{Masked, Source};

const NO_RESET: &str = "RESET is the person's alone. Their hold on the keyboard clears a stop.";
const NOT_ADOPTED: &str = "is read-only: it is new, or has changed since it was adopted. Call \
    iot_adopt, which asks the person for a hold.";
pub(super) const ADOPTED_ALREADY: &str = "It is adopted already, or needs no adoption.";
const ADOPTED_IN_PART: &str = "can do more than when it was adopted, and this call needs that. Call iot_adopt, \
    which asks the person for a hold.";
const ID_TAKEN: &str = "Adopting this device would take that one out of the emergency stop. The \
    person can rename this one, or run `midi-console devices forget` and `adopt` on that one.";
const SPENT: &str = "Another call has used the last of its budget. Call again, to ask for more.";
const FORBIDDEN: &str = "its tier is `deny`, which only the person can change, in iot_policy.json";

impl Gate {
    /// Whether this order is the emergency stop, which concerns more than the gate.
    pub fn is_estop(&self, request: &DeviceRequest) -> bool {
        self.stop_verb(request) == Some(StopVerb::Estop)
    }

    fn stop_verb(&self, request: &DeviceRequest) -> Option<StopVerb> {
        let device = self.registry.find(request.device.as_deref()).ok();
        plan::stop_verb(&request.order, device.map(|device| &device.description))
    }
}

impl Handler<'_> {
    pub fn order(&mut self, client: ClientId, request: DeviceRequest) {
        let found = self.gate.registry.find(request.device.as_deref());
        let steps = match (&request.order, &found) {
            (&Order::Control { job, how }, _) => return self.control(client, job, how, request),
            (Order::Watch { until, seconds }, _) => {
                return self.watch(client, until, *seconds, &request);
            }
            (Order::Steps { steps }, _) => Some(steps.clone()),
            (Order::Set { values }, Ok(device)) => plan::split(&device.description, values)
                .map(|orders| orders.into_iter().map(|order| Step::new(None, order)).collect()),
            _ => None,
        };
        if let Some(steps) = steps {
            return self.order_steps(client, steps, request);
        }
        let id = found.as_ref().map_or("", |device| device.id()).to_owned();
        let (reason, message) = match (self.gate.stop_verb(&request), found) {
            (Some(StopVerb::Reset), _) => (Reason::Denied, NO_RESET.to_owned()),
            (Some(StopVerb::Estop), _) => {
                // The machine has latched the stop already; see `Gate::is_estop`.
                let ids = self.gate.registry.notable_ids(|device| device.stop.is_some());
                return self.await_stops(client, Reply::Report, &ids);
            }
            (Some(StopVerb::Stop), found) if found.is_ok() || request.device.is_none() => {
                return self.halt(client, Reply::Report, request.device.as_deref());
            }
            (_, Err(message)) => (Reason::Invalid, message),
            (_, Ok(device)) if request.order == Order::Adopt && device.is_wholly_adopted() => {
                return self
                    .report(client, Report::done().with_message(ADOPTED_ALREADY).with_device(id));
            }
            (_, Ok(device)) => match self.check(client, device, &request) {
                Ok(order) => return self.submit(client, order, request),
                Err(refusal) => refusal,
            },
        };
        self.report(client, Report::rejected(reason, message).with_device(id));
    }

    pub(super) fn check(
        &self,
        client: ClientId,
        device: &Device,
        request: &DeviceRequest,
    ) -> Result<CheckedOrder, (Reason, String)> {
        if let Some(problem) = device.problem() {
            return Err((Reason::Offline, format!("{} is offline: {problem}.", device.id())));
        }
        let keyboards = Vec::from_iter(self.gestures.keyboards());
        let plan = plan::make(&request.order, &request.pass, &device.description, &keyboards)
            .map_err(|mistake| (Reason::Invalid, format!("Not sent: {mistake}.")))?;
        self.apply_rules(client, device, plan, request)
    }

    /// Applies the adoption, the policy and any lease to a checked order.
    pub(super) fn apply_rules(
        &self,
        client: ClientId,
        device: &Device,
        plan: Plan,
        request: &DeviceRequest,
    ) -> Result<CheckedOrder, (Reason, String)> {
        let id = device.id();
        if plan.needs_adoption_of(device) {
            let why = if device.awaits_adoption() { NOT_ADOPTED } else { ADOPTED_IN_PART };
            return Err((Reason::Denied, format!("{id} {why}")));
        }
        if let (Plan::Adopt(..), Some(heir)) = (&plan, self.gate.registry.heir_of(id)) {
            return Err((Reason::Denied, format!("{} was adopted as {id}. {ID_TAKEN}", heir.id())));
        }
        let is_leased = request.fence.is_some();
        let tier = match (self.tier(device, &plan), self.lease_bars(client, id, request.fence)) {
            (Tier::Read, _) => Tier::Read,
            (_, Some(message)) => return Err((Reason::Busy, message)),
            (_, None) if is_leased && matches!(plan, Plan::Grant(_)) => {
                return Err((Reason::Invalid, "A lease allows no grants; end it first.".into()));
            }
            // Each change under a lease is asked about, however easy the policy is.
            (Tier::Free, None) if is_leased => Tier::Tap,
            (tier, None) => tier,
        };
        let calls_left = match &plan {
            Plan::Call(action, _) => self.calls_left(&device.description, action),
            _ => None,
        };
        Ok(CheckedOrder { device: id.to_owned(), plan, tier, is_leased, calls_left, resumes: None })
    }

    /// Sends a read or a supervised motion at once. Any other order goes through the queue.
    pub(super) fn submit(&mut self, client: ClientId, order: CheckedOrder, request: DeviceRequest) {
        let goes_at_once =
            order.parts().iter().all(|part| self.needs_no_question(part, &request.pass));
        let order = match order {
            CheckedOrder { resumes: Some(target), .. } if goes_at_once => {
                let id = self.queue.next_id();
                return self.resume(id, client, target);
            }
            CheckedOrder { device, plan: Plan::Call(action, checked), .. } if goes_at_once => {
                let id = self.queue.next_id();
                return self.start_job(id, client, device, &action, checked, None);
            }
            CheckedOrder { plan: Plan::Steps(steps), .. } if goes_at_once => {
                let id = self.queue.next_id();
                return self.begin_sequence(id, client, steps);
            }
            order => order,
        };

        let Some(mut question) = question::write(&self.gate.registry, &order) else { return };
        (question.origin, question.timeout_ms) = (request.origin.displayable(), request.timeout_ms);
        let (tier, moves, calls_left) = (order.tier, order.plan.moves(), order.calls_left);
        let is_under_keys = order.parts().iter().any(|part| self.is_under_keys(&part.device));
        let masked = Masked::of(&question);
        self.sessions.hear(self.now, &question.origin);
        let asked = self.queue.number(self.now, client, question, masked, Some(order));
        match tier {
            // The queue refuses it, with the same answer as any request gets during a stop.
            _ if self.conditions.is_stopped => {
                self.queue.admit(self.cx, asked, self.conditions, self.sessions)
            }
            Tier::Deny => {
                let answer = Answer::from(Outcome::No).with_note(FORBIDDEN);
                self.queue.end(self.cx, asked, answer, Source::rule(tier))
            }
            _ if moves && !self.gestures.has_stop_button() => {
                self.queue.end(self.cx, asked, Outcome::NoInput.into(), Source::default())
            }
            // The policy says yes, unless the person has this device under their own keys.
            Tier::Free if !(moves && is_under_keys) => {
                let source = calls_left.map_or(Source::rule(tier), Source::budget);
                self.queue.await_record(self.cx, asked, Outcome::Yes.into(), source)
            }
            _ => self.queue.admit(self.cx, asked, self.conditions, self.sessions),
        }
    }

    /// Whether it is a read, or a call that the client's supervision covers: a motion, or what takes
    /// only a tap.
    fn needs_no_question(&self, order: &CheckedOrder, pass: &str) -> bool {
        let is_covered = match order.tier {
            // A read that may start something, as opening a board's port does, must respect the stop.
            Tier::Read => return !(self.conditions.is_stopped && order.plan.is_ended_by_halt()),
            Tier::Deny => false,
            tier => order.plan.moves() || (tier == Tier::Tap && order.calls_left.is_none()),
        };
        is_covered && self.supervises(&order.device, pass)
    }

    /// A yes comes here only once it is on disk.
    pub fn carry_out(&mut self, asked: &Asked, order: CheckedOrder) {
        let (id, client, device) = (asked.id, asked.client, order.device);
        match order.plan {
            Plan::Call(action, checked) => {
                if let Some(target) = order.resumes {
                    return self.resume(id, client, target);
                }
                match order.calls_left.map(|left| self.spend(&device, &action, left == 0)) {
                    Some(None) => {
                        let report = Report::rejected(Reason::Busy, SPENT);
                        self.report(client, report.with_device(device).with_job(id))
                    }
                    account => {
                        self.start_job(id, client, device, &action, checked, account.flatten())
                    }
                }
            }
            Plan::Grant(terms) => self.begin_grant(asked, device, terms),
            Plan::Steps(steps) => self.begin_sequence(id, client, steps),
            Plan::Adopt(fingerprint, names) => self.adopt(id, client, device, fingerprint, names),
        }
    }

    /// Ends orders that have not been sent, even those that have their yes.
    pub(super) fn end_orders(&mut self, ends: impl Fn(&CheckedOrder) -> bool, answer: Answer) {
        self.queue.end_where(self.cx, |asked| asked.has_order(&ends), answer);
    }
}
