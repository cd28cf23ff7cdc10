//! An order's way through the gate: checked, put to the person, recorded, and only then sent.

use protocol::device::{DeviceRequest, Order, Reason, Report, Tier};
use protocol::{Answer, Outcome, RequestId};

use super::device::Device;
use super::plan::{self, Plan, StopVerb};
use super::question;
use super::rules::Adoption;
use super::stops::Reply;
use crate::machine::queue::Asked;
use crate::machine::{ClientId, Effect, Machine};
use crate::store::audit::{Masked, Source};

pub(super) const STOPPED: &str = "The emergency stop is latched. Stop work and tell the person; only their \
    hold on the keyboard clears it.";
pub(super) const NO_KEYS: &str = "This needs keys to answer and to stop with. The person has to plug in a \
    keyboard or run `midi-console`, or run `midi-console resume` if it is paused.";
const NO_RESET: &str = "RESET is the person's alone. Their hold on the keyboard clears a stop.";
const NOT_ADOPTED: &str = "is read-only: it is new, or has changed since it was adopted. Call \
    iot_adopt, which asks the person for a hold.";
const SPENT: &str = "Another call has used the last of its budget. Call again, to ask for more.";
const FORBIDDEN: &str = "its tier is `deny`, which only the person can change, in iot_policy.json";

/// What a request's yes will set going.
#[derive(Debug)]
pub(in crate::machine) struct Errand {
    pub device: String,
    pub(super) plan: Plan,
    pub(super) tier: Tier,
    /// It was ordered under a lease, so its yes waits for a go-ahead.
    pub is_leased: bool,
    /// What was left of its budget, if it has one. At 0, its yes grants a new one.
    pub(super) calls_left: Option<u32>,
    /// The paused call that it takes up, instead of starting one.
    pub(super) resumes: Option<RequestId>,
}

impl Errand {
    pub fn needs_keys(&self) -> bool {
        self.plan.needs_keys()
    }

    /// Whether its yes gives the keys another meaning.
    pub fn takes_keys(&self) -> bool {
        matches!(&self.plan, Plan::Grant(terms) if terms.takes_keys())
    }
}

impl Machine {
    pub(in crate::machine) fn order(
        &mut self,
        client: ClientId,
        request: DeviceRequest,
        by: Source,
    ) {
        if let Order::Control { job, how } = request.order {
            return self.control(client, job, how, request);
        }
        let found = self.gate.registry.find(request.device.as_deref());
        let verb = StopVerb::of(&request.order, found.as_ref().ok().map(|it| &it.description));
        let id = found.as_ref().map_or("", |device| device.id()).to_owned();
        let (reason, message) = match (verb, found) {
            (Some(StopVerb::Reset), _) => (Reason::Denied, NO_RESET.to_owned()),
            (Some(StopVerb::Estop), _) => {
                self.begin_stop();
                self.finish_stop(by);
                let ids = self.gate.registry.notable_ids(|device| device.stop.is_some());
                return self.await_stops(client, Reply::Report, &ids);
            }
            (Some(StopVerb::Stop), found) if found.is_ok() || request.device.is_none() => {
                return self.halt(client, Reply::Report, request.device.as_deref());
            }
            (_, Err(message)) => (Reason::Invalid, message),
            (_, Ok(device)) if request.order == Order::Adopt && !device.awaits_adoption() => {
                let report =
                    Report::done().with_message("It is adopted already, or needs no adoption.");
                return self.report(client, report.with_device(id));
            }
            (_, Ok(device)) => match self.check(client, device, &request) {
                Ok(errand) => return self.take_up(client, errand, request),
                Err(refusal) => refusal,
            },
        };
        self.report(client, Report::rejected(reason, message).with_device(id));
    }

    fn check(
        &self,
        client: ClientId,
        device: &Device,
        request: &DeviceRequest,
    ) -> Result<Errand, (Reason, String)> {
        if let Some(problem) = device.problem() {
            return Err((Reason::Offline, format!("{} is offline: {problem}.", device.id())));
        }
        let keyboards = Vec::from_iter(self.gestures.keyboards());
        let plan = plan::make(&request.order, &request.pass, &device.description, &keyboards)
            .map_err(|mistake| (Reason::Invalid, format!("Not sent: {mistake}.")))?;
        self.errand(client, device, plan, request)
    }

    /// Applies the adoption, the policy and any lease to a checked order.
    pub(super) fn errand(
        &self,
        client: ClientId,
        device: &Device,
        plan: Plan,
        request: &DeviceRequest,
    ) -> Result<Errand, (Reason, String)> {
        let id = device.id();
        if plan.is_barred_until_adoption() && device.awaits_adoption() {
            return Err((Reason::Denied, format!("{id} {NOT_ADOPTED}")));
        }
        let is_leased = request.fence.is_some();
        let tier = match (self.tier(device, &plan), self.lease_bars(client, id, request.fence)) {
            (Tier::Read, _) => Tier::Read,
            (_, Some(message)) => return Err((Reason::Busy, message)),
            (_, None) if is_leased && matches!(plan, Plan::Grant(_)) => {
                return Err((Reason::Invalid, "A lease allows no grants; end it first.".into()));
            }
            (Tier::Free, None) if is_leased => Tier::Tap,
            (tier, None) => tier,
        };
        let calls_left = match &plan {
            Plan::Call(action, _) => self.calls_left(&device.description, action),
            _ => None,
        };
        Ok(Errand { device: id.to_owned(), plan, tier, is_leased, calls_left, resumes: None })
    }

    pub(super) fn take_up(&mut self, client: ClientId, errand: Errand, order: DeviceRequest) {
        let is_supervised = errand.plan.moves() && self.supervises(&errand.device, &order.pass);
        let goes_at_once =
            errand.tier == Tier::Read || (is_supervised && errand.tier != Tier::Deny);
        let errand = match errand {
            Errand { resumes: Some(target), .. } if goes_at_once => {
                let id = self.next_id();
                return self.resume(id, client, target);
            }
            Errand { device, plan: Plan::Call(action, checked), .. } if goes_at_once => {
                let id = self.next_id();
                return self.start_job(id, client, device, &action, checked, None);
            }
            errand => errand,
        };

        let Some(device) = self.gate.registry.get(&errand.device) else { return };
        let mut request = question::write(&device.description, &errand);
        (request.origin, request.timeout_ms) = (order.origin.displayable(), order.timeout_ms);
        let (tier, moves, calls_left) = (errand.tier, errand.plan.moves(), errand.calls_left);
        let is_in_hand = self.is_in_hand(&errand.device);
        let masked = Masked::of(&request);
        let asked = self.number(client, request, masked, Some(errand));
        match tier {
            _ if self.is_stopped() => self.admit(asked),
            Tier::Deny => {
                self.end(asked, Answer::from(Outcome::No).with_note(FORBIDDEN), Source::rule(tier))
            }
            _ if moves && !self.has_stop_button() => {
                self.end(asked, Outcome::NoInput.into(), Source::default())
            }
            Tier::Free if !(moves && is_in_hand) => {
                let source = calls_left.map_or(Source::rule(tier), Source::budget);
                self.await_record(asked, Outcome::Yes.into(), source)
            }
            _ => self.admit(asked),
        }
    }

    /// A yes comes here only once it is on disk.
    pub(in crate::machine) fn conclude(&mut self, asked: &Asked, errand: Errand, answer: &Answer) {
        let (id, client, device) = (asked.id, asked.client, errand.device);
        match errand.plan {
            plan if !answer.is_yes() => {
                let report = with_other_way(refusal(answer), &plan);
                self.report(client, report.with_device(device).with_job(id))
            }
            Plan::Call(action, checked) => {
                if let Some(target) = errand.resumes {
                    return self.resume(id, client, target);
                }
                match errand.calls_left.map(|left| self.spend(&device, &action, left == 0)) {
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
            Plan::Adopt(fingerprint) => {
                self.effects.push(Effect::Adopt(Adoption { client, job: id, device, fingerprint }))
            }
        }
    }

    /// Ends orders that have not been sent, even those that have their yes.
    pub(super) fn end_errands(&mut self, ends: impl Fn(&Errand) -> bool, answer: Answer) {
        let ends = |asked: &Asked| asked.errand.as_ref().is_some_and(&ends);
        self.end_where(ends, answer, &Source::default());
    }
}

/// After a no there is no other way.
fn with_other_way(mut report: Report, plan: &Plan) -> Report {
    if let Plan::Call(action, _) = plan
        && report.reason == Some(Reason::NoInput)
        && !action.by_hand.is_empty()
    {
        report.message += &format!(" Or the person, and not you, can run: {}", action.by_hand);
    }
    report
}

fn refusal(answer: &Answer) -> Report {
    let (reason, advice) = match answer.outcome {
        Outcome::No if answer.note.is_empty() => {
            (Reason::Denied, "It was refused. Do not ask again.")
        }
        Outcome::No => (Reason::Denied, "It was refused."),
        Outcome::HandedBack => {
            (Reason::Denied, "It was handed back, but only the keys can approve it.")
        }
        Outcome::Timeout => (Reason::Timeout, "Nobody answered in time. That is not consent."),
        Outcome::Estop => (Reason::Estop, STOPPED),
        Outcome::NoInput | Outcome::Paused => (Reason::NoInput, NO_KEYS),
        Outcome::Busy => (Reason::Busy, "The console cannot take it now."),
        Outcome::Withdrawn => {
            (Reason::Offline, "It was not sent. Read the state before asking again.")
        }
        _ => (Reason::Failed, "It was not sent."),
    };
    match answer.note.as_str() {
        "" => Report::rejected(reason, advice),
        note => Report::rejected(reason, format!("{advice} Cause: {note}.")),
    }
}
