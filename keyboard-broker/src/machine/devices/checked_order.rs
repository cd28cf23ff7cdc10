//! An order that has passed the gate's checks, as it waits in the queue for its answer.

use protocol::device::{Action, Reason, Report, Source, Tier};
use protocol::{Answer, Outcome, RequestId};

use super::arguments::Checked;
use super::device::Device;
use super::grants::Terms;
use crate::machine::queue::DeviceOrder;
use crate::store::adoptions::Names;

pub(super) const STOPPED: &str = "The emergency stop is latched. Stop work and tell the person; only their \
    hold on the keyboard clears it.";
pub(super) const NO_KEYS: &str = "This needs keys to answer and to stop with. The person has to plug in a \
    keyboard or run `midi-console`, or run `midi-console resume` if it is paused.";

#[derive(Debug)]
pub(in crate::machine) struct CheckedOrder {
    pub(super) device: String,
    pub(super) plan: Plan,
    pub(super) tier: Tier,
    pub(super) is_leased: bool,
    /// What was left of its budget, if it has one. At 0, its yes grants a new one.
    pub(super) calls_left: Option<u32>,
    /// The paused call that it resumes, instead of starting one.
    pub(super) resumes: Option<RequestId>,
}

impl CheckedOrder {
    /// Its steps, or itself if it has none.
    pub(super) fn parts(&self) -> &[Self] {
        if let Plan::Steps(steps) = &self.plan { steps } else { std::slice::from_ref(self) }
    }

    pub(super) fn concerns(&self, device: &str) -> bool {
        self.parts().iter().any(|part| part.device == device)
    }
}

/// What a checked order does, which is all that a yes allows.
#[derive(Debug)]
pub(super) enum Plan {
    Call(Action, Checked),
    Grant(Terms),
    /// With the fingerprint and the names of what the question shows.
    Adopt(String, Names),
    Steps(Vec<CheckedOrder>),
}

impl Plan {
    pub fn moves(&self) -> bool {
        match self {
            Self::Call(action, _) => action.moves,
            Self::Grant(terms) => terms.moves(),
            Self::Adopt(..) => false,
            Self::Steps(steps) => steps.iter().any(|step| step.plan.moves()),
        }
    }

    pub fn is_ended_by_halt(&self) -> bool {
        self.moves()
            || matches!(self, Self::Steps(_))
            || matches!(self, Self::Call(action, _) if action.cancelled_by_halt)
    }

    /// Whether it does more than the person's adoption of `device`, if any, allows.
    pub fn needs_adoption_of(&self, device: &Device) -> bool {
        let is_beyond = |action: &Action, is_used: &dyn Fn(&str) -> bool| {
            let mut new = action.parameters.iter().filter(|parameter| parameter.is_new);
            device.standing.is_adopted_in_part && new.any(|parameter| is_used(&parameter.name))
        };
        match self {
            Self::Call(action, _) if action.tier == Tier::Read && !action.moves => false,
            Self::Adopt(..) | Self::Steps(_) => false,
            _ if device.awaits_adoption() => true,
            // The first wiring named no cameras.
            Self::Call(action, _) if action.name == Source::READ => {
                device.standing.is_adopted_in_part
            }
            Self::Call(action, checked) => {
                is_beyond(action, &|name| checked.args().contains_key(name))
            }
            Self::Grant(Terms::Binding(binding)) => is_beyond(&binding.action, &|name| {
                binding
                    .action
                    .parameters
                    .iter()
                    .any(|known| known.name == name && binding.span_of(known).is_some())
            }),
            Self::Grant(_) => false,
        }
    }
}

impl DeviceOrder for CheckedOrder {
    fn device(&self) -> &str {
        &self.device
    }

    /// A Buddy's display also has no room for a list of steps.
    fn needs_keys(&self) -> bool {
        self.plan.moves() || matches!(self.plan, Plan::Grant(_) | Plan::Steps(_))
    }

    fn takes_keys(&self) -> bool {
        matches!(&self.plan, Plan::Grant(terms) if terms.takes_keys())
    }

    fn is_leased(&self) -> bool {
        self.is_leased
    }

    fn refusal(&self, answer: &Answer) -> Report {
        let mut report = refusal(answer);
        // Only when nobody could be asked. After a no, the agent is shown no other way.
        if let Plan::Call(action, _) = &self.plan
            && report.reason == Some(Reason::NoInput)
            && !action.by_hand.is_empty()
        {
            report.message += &format!(" Or the person, and not you, can run: {}", action.by_hand);
        }
        report
    }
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
