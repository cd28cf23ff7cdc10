//! Applies the person's policy and adoptions, also to what is under way when they change.

use protocol::device::{Description, Reason, Report, Tier};
use protocol::{Answer, Outcome, RequestId};

use super::checked_order::Plan;
use super::device::{Device, Standing};
use super::{CheckedOrder, Gate, Handler};
use crate::machine::{Adoption, ClientId, Effect};
use crate::store::adoptions::{Adoptions, Names};
use crate::store::policy::Policy;

impl Gate {
    pub(super) fn standing_of(&self, device: &Description) -> Standing {
        let former_id = self.former_id(device).map(String::as_str);
        Standing::of(device, former_id, &self.policy, &self.adoptions, &self.budgets)
    }

    /// The id under which a renamed device was adopted. One adoption serves one device: a door that
    /// is announced twice must not get two presses of its button from one stop.
    fn former_id(&self, device: &Description) -> Option<&String> {
        let id = self.adoptions.ids_of(device).next().filter(|id| **id != device.id)?;
        let is_original = |other: &Device| {
            other.bridge().is_some() && self.adoptions.ids_of(&other.description).next() == Some(id)
        };
        let is_taken = self.registry.get(id).is_some_and(is_original)
            || self.registry.heir_of(id).is_some_and(|heir| heir.id() != device.id);
        (!is_taken).then_some(id)
    }
}

impl Handler<'_> {
    /// A grant or an adoption takes a hold, unless the policy denies all that it would allow.
    pub(super) fn tier(&self, device: &Device, plan: &Plan) -> Tier {
        let (policy, subject) = (&self.gate.policy, device.subject());
        let is_denied = match plan {
            _ if plan.needs_adoption_of(device) => true,
            Plan::Call(action, _) => {
                let is_covered = self.calls_left(&device.description, action) > Some(0);
                return match action.budget.filter(|_| is_covered) {
                    Some(budget) => policy.tier_at_least(budget.each, subject, action),
                    None => policy.tier(subject, action),
                };
            }
            Plan::Grant(terms) => terms.is_denied(policy, device),
            Plan::Steps(_) => unreachable!("each step has its own device"),
            Plan::Adopt(..) => {
                let mut tiers =
                    device.description.actions.iter().map(|action| policy.tier(subject, action));
                !device.has_stop_action()
                    && tiers.all(|tier| matches!(tier, Tier::Read | Tier::Deny))
            }
        };
        if is_denied { Tier::Deny } else { Tier::Hold }
    }

    /// Whether `order`, which has no steps, would take more than it did when it was checked.
    pub(super) fn is_stricter_now(&self, order: &CheckedOrder) -> bool {
        let device = self.gate.registry.get(&order.device);
        device.is_none_or(|device| self.tier(device, &order.plan) > order.tier)
    }

    pub fn set_policy(&mut self, policy: Policy) {
        self.gate.policy = policy;
        self.review();
    }

    pub fn set_adoptions(&mut self, adoptions: Adoptions) {
        self.gate.adoptions = adoptions;
        self.review();
    }

    /// A renamed device's adoption stays under its former id, to which its rules are tied.
    pub(super) fn adopt(
        &mut self,
        job: RequestId,
        client: ClientId,
        id: String,
        fingerprint: String,
        names: Names,
    ) {
        let former_id =
            self.gate.registry.get(&id).and_then(|known| known.standing.former_id.clone());
        let device = former_id.unwrap_or(id);
        self.cx.effects.push(Effect::Adopt(Adoption { client, job, device, fingerprint, names }));
    }

    pub fn report_adoption(&mut self, adoption: Adoption, stored: Result<(), String>) {
        let report = match stored {
            Ok(()) => {
                Report::done().with_message("Adopted. Each change still needs its own approval.")
            }
            Err(cause) => Report::rejected(Reason::Failed, format!("It was not adopted: {cause}.")),
        };
        self.report(adoption.client, report.with_device(adoption.device).with_job(adoption.job));
    }

    /// Applies changed rules. Orders and grants that passed under easier ones are ended.
    pub(super) fn review(&mut self) {
        for id in self.gate.registry.all_ids(|_| true) {
            let Some(device) = self.gate.registry.get(&id) else { continue };
            let standing = self.gate.standing_of(&device.description);
            self.gate.registry.set_standing(&id, standing);
        }

        let device = |id: &str| self.gate.registry.get(id);
        let is_stricter =
            |order: &CheckedOrder| order.parts().iter().any(|part| self.is_stricter_now(part));
        let asked = self.queue.unanswered().filter(|asked| asked.has_order(is_stricter));
        let grants = self.gate.grants.iter().filter(|grant| {
            device(&grant.device).is_none_or(|device| {
                device.awaits_adoption() || grant.terms.is_denied(&self.gate.policy, device)
            })
        });
        let ids = Vec::from_iter(asked.map(|asked| asked.id).chain(grants.map(|grant| grant.id)));

        let note = "the person's rules for this device have changed";
        let answer = Answer::from(Outcome::No).with_note(note);
        self.queue.end_where(self.cx, |asked| ids.contains(&asked.id), answer);
        let report = Report::interrupted(Reason::Denied, format!("It has ended: {note}."));
        self.end_grants(|grant| ids.contains(&grant.id), &report);

        self.halt_what_is_not_adopted();
        if self.conditions.is_stopped {
            for id in self.gate.registry.notable_ids(|device| device.stop.is_none()) {
                self.catch_up_with_stop(&id);
            }
        }
    }

    /// No stop reaches an appliance that is not adopted, so our motions on one must not run on.
    fn halt_what_is_not_adopted(&mut self) {
        let motions = self.gate.jobs.iter().filter(|job| job.action.moves && job.cut.is_none());
        let moving = motions.filter_map(|job| self.gate.registry.get(&job.device));
        let ids =
            moving.filter(|device| device.awaits_adoption()).map(|device| device.id().to_owned());
        for id in Vec::from_iter(ids) {
            self.send_stop(&id, Reason::Stop);
        }
    }
}
