//! What is known of one device.

use std::time::Duration;

use protocol::device::{Description, Detail, StopAction, Values, Vitals};
use protocol::status::{self, Confirmation};

use crate::machine::{ClientId, Time};
use crate::store::adoptions::{Adoptions, Names, fingerprint, first_fingerprint};
use crate::store::budgets::Budgets;
use crate::store::policy::{Policy, Subject};

/// A device whose bridge vanished may still be moving, so it stays in sight for a while.
const ABANDONED_FOR: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(super) struct Device {
    pub description: Description,
    pub link: Link,
    pub state: Option<State>,
    pub vitals: Option<Vitals>,
    /// The last stop that it was sent, until it is reset or moved again.
    pub stop: Option<SentStop>,
    /// Why that stop is not confirmed.
    pub stop_problem: Option<String>,
    /// An emergency stop that has been cleared was to switch it off, and it has not been on since.
    pub was_switched_off: bool,
    pub standing: Standing,
}

/// What the person's policy, adoptions and budgets say of a device, worked out when they change.
#[derive(Debug, Default)]
pub(super) struct Standing {
    /// None if it needs no adoption.
    pub is_adopted: Option<bool>,
    /// The id that it was adopted under, if it has been renamed since.
    pub former_id: Option<String>,
    /// Its adoption is of its first wiring, and so leaves out the parameters that are new.
    pub is_adopted_in_part: bool,
    pub names: Names,
    /// The names are those that the person saw at its adoption.
    pub has_kept_names: bool,
    /// None if it has a stop of its own.
    pub stop_action: Option<StopAction>,
    pub policy_mistake: Option<String>,
    /// What is left of each, as fields of its state.
    pub budgets: Values,
}

impl Standing {
    pub fn of(
        device: &Description,
        former_id: Option<&str>,
        policy: &Policy,
        adoptions: &Adoptions,
        budgets: &Budgets,
    ) -> Self {
        let id = former_id.unwrap_or(&device.id);
        let covers = |hash: String| adoptions.covers(id, &hash);
        let is_adopted_in_part = first_fingerprint(device).is_some_and(covers);
        let is_adopted = fingerprint(device).map(|hash| covers(hash) || is_adopted_in_part);
        let kept = adoptions.names(id).filter(|_| is_adopted == Some(true));
        Self {
            is_adopted,
            former_id: former_id.map(String::from),
            is_adopted_in_part,
            names: kept.cloned().unwrap_or_else(|| Names::of(device)),
            has_kept_names: kept.is_some(),
            stop_action: policy.stop_action(device, former_id),
            policy_mistake: policy.mistake_about(device),
            budgets: super::budgets::shown(budgets, device),
        }
    }
}

#[derive(Debug)]
pub(super) enum Link {
    Online(ClientId),
    /// Its bridge cannot reach it.
    Offline(ClientId, String),
    /// Its bridge has gone, since this time.
    Abandoned(Time, &'static str),
}

#[derive(Debug)]
pub(super) struct State {
    pub values: Values,
    pub bytes: usize,
    pub heard: Time,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct SentStop {
    pub number: u64,
    pub emergency: bool,
    pub due: Time,
    pub confirmation: Confirmation,
}

impl Device {
    pub fn id(&self) -> &str {
        &self.description.id
    }

    pub fn bridge(&self) -> Option<ClientId> {
        match self.link {
            Link::Online(bridge) | Link::Offline(bridge, _) => Some(bridge),
            Link::Abandoned(..) => None,
        }
    }

    /// Why it is offline.
    pub fn problem(&self) -> Option<&str> {
        match &self.link {
            Link::Online(_) => None,
            Link::Offline(_, problem) => Some(problem),
            Link::Abandoned(_, problem) => Some(problem),
        }
    }

    pub fn awaits_adoption(&self) -> bool {
        self.standing.is_adopted == Some(false)
    }

    /// Whether an adoption would change nothing.
    pub fn is_wholly_adopted(&self) -> bool {
        let Standing { is_adopted, is_adopted_in_part, has_kept_names, .. } = self.standing;
        is_adopted.is_none_or(|is_adopted| {
            is_adopted
                && !is_adopted_in_part
                && (has_kept_names || self.description.room.is_empty())
        })
    }

    pub fn subject(&self) -> Subject<'_> {
        let adopted_room = self.standing.has_kept_names.then_some(&*self.standing.names.room);
        let former_id = self.standing.former_id.as_deref();
        Subject { device: &self.description, adopted_room, former_id }
    }

    /// Its id, after its name if that says more.
    pub fn title(&self) -> String {
        let (id, name) = (self.id(), &self.standing.names.name);
        let says_more = !name.is_empty() && !name.replace([' ', '-'], "_").eq_ignore_ascii_case(id);
        if says_more && self.standing.is_adopted.is_some() {
            format!("\"{name}\" {id}")
        } else {
            id.to_owned()
        }
    }

    /// Whether its state says that it, or a part of it, is off.
    pub fn says_off(&self) -> bool {
        let mut values = self.state.iter().flat_map(|state| state.values.values());
        values.any(|value| value.as_str().is_some_and(|word| word.eq_ignore_ascii_case("off")))
    }

    pub fn is_appliance(&self) -> bool {
        self.standing.stop_action.is_some()
    }

    /// An appliance gets no command until the person has adopted it, not even this one.
    pub fn takes_emergency_stop(&self) -> bool {
        // A port with no board on it yet has nothing to stop, and would only raise a false alarm.
        let is_there = self.problem().is_none() || !self.description.actions.is_empty();
        if self.is_appliance() {
            self.has_stop_action() && !self.awaits_adoption()
        } else {
            is_there
        }
    }

    pub fn has_stop_action(&self) -> bool {
        self.standing.stop_action.is_some_and(|action| action != StopAction::Keep)
    }

    pub fn takes_halt(&self) -> bool {
        self.description.moves() && !(self.is_appliance() && self.awaits_adoption())
    }

    /// What a stop asks of it, if it is an appliance.
    pub fn stop_action(&self, emergency: bool) -> Option<StopAction> {
        let own = self.standing.stop_action?;
        Some(if emergency && self.takes_emergency_stop() { own } else { StopAction::Stop })
    }

    /// A stop that it has not confirmed.
    pub fn open_stop(&self) -> Option<SentStop> {
        self.stop.filter(|stop| stop.confirmation != Confirmation::Confirmed)
    }

    pub fn pending_stop(&self) -> Option<SentStop> {
        self.stop.filter(|stop| stop.confirmation == Confirmation::Pending)
    }

    /// When its stop counts as unanswered, or it is forgotten.
    pub fn deadline(&self) -> Time {
        let stop = self.pending_stop().map_or(Time::MAX, |stop| stop.due);
        stop.min(self.forgotten_at())
    }

    pub fn forgotten_at(&self) -> Time {
        if let Link::Abandoned(since, _) = self.link { since + ABANDONED_FOR } else { Time::MAX }
    }

    pub fn values(&self) -> Values {
        let mut values = self.state.as_ref().map(|state| state.values.clone()).unwrap_or_default();
        values.extend(self.standing.budgets.clone());
        values
    }

    pub fn status(&self) -> status::Device {
        self.status_without_state().with_state(self.values())
    }

    pub fn status_without_state(&self) -> status::Device {
        status::Device::default()
            .with_id(self.id())
            .with_online(self.problem().is_none())
            .with_kind(&self.description.kind)
            .with_address(&self.description.address)
            .with_category(&self.description.category)
            .with_label(if self.standing.has_kept_names {
                &self.standing.names.name
            } else {
                &self.description.label
            })
            .with_room(&self.standing.names.room)
            .with_left_off(self.was_switched_off && self.says_off())
            .with_adopted(self.standing.is_adopted)
            .with_moves(self.description.moves())
            .with_problem(self.problem().map(String::from))
            .with_vitals(self.vitals.clone().filter(|_| self.problem().is_none()))
            .with_stop(self.stop.map(|stop| stop.confirmation))
            .with_stop_problem(self.open_stop().and_then(|_| self.stop_problem.clone()))
    }

    pub fn detail(&self, now: Time, policy: &Policy) -> Detail {
        let mut description = self.description.clone();
        for action in &mut description.actions {
            action.tier = policy.tier(self.subject(), action);
        }
        if description.stop_action != self.standing.stop_action {
            description.stop_action = self.standing.stop_action;
            description.on_estop = match description.stop_action {
                Some(StopAction::Off) => "by the policy, it is switched off as far as it can be",
                Some(StopAction::Stop) => "by the policy, only its moving covers stop",
                _ => "by the policy, it stays as it is",
            }
            .into();
        }
        let age =
            self.state.as_ref().map(|state| now.saturating_sub(state.heard).as_millis() as u64);
        Detail::default().with_status(self.status()).with_description(description).with_age_ms(age)
    }
}
