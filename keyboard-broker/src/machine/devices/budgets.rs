//! One hold allows a few calls of an action, and only another hold allows more.

use protocol::device::{Action, Description, Values};

use super::Handler;
use crate::machine::Effect;
use crate::store::budgets::{Account, Budgets};

impl Handler<'_> {
    pub fn set_budgets(&mut self, budgets: Budgets) {
        self.gate.budgets = budgets;
        self.review();
    }

    /// None if the action has no budget.
    pub(super) fn calls_left(&self, device: &Description, action: &Action) -> Option<u32> {
        calls_left(&self.gate.budgets, device, action)
    }

    /// Counts a call that is about to be sent. None if there is nothing left for it.
    pub(super) fn spend(&mut self, id: &str, action: &Action, renews: bool) -> Option<Account> {
        let device = &self.gate.registry.get(id)?.description;
        let left = if renews { action.budget?.calls } else { self.calls_left(device, action)? };
        let account = Account::of(device, action);
        self.set_left(id, account.clone(), left.checked_sub(1)?);
        Some(account)
    }

    /// For a call of which nothing ran.
    pub(super) fn refund(&mut self, id: &str, account: Account) {
        let left = self.gate.budgets.left(&account).saturating_add(1);
        self.set_left(id, account, left);
    }

    fn set_left(&mut self, id: &str, account: Account, left: u32) {
        self.gate.budgets.set(account, left);
        self.cx.effects.push(Effect::StoreBudgets(self.gate.budgets.clone()));
        if let Some(device) = self.gate.registry.get_mut(id) {
            device.standing.budgets = shown(&self.gate.budgets, &device.description);
        }
        self.tell_followers(id);
    }
}

/// The fields that a device's budgets add to its state.
pub(super) fn shown(budgets: &Budgets, device: &Description) -> Values {
    let field = |action: &Action| {
        Some((format!("{}_budget", action.name), calls_left(budgets, device, action)?.into()))
    };
    device.actions.iter().filter_map(field).collect()
}

fn calls_left(budgets: &Budgets, device: &Description, action: &Action) -> Option<u32> {
    Some(action.budget?.calls.min(budgets.left(&Account::of(device, action))))
}
