//! A rule in a policy that the Python midi-agent-console wrote.

use protocol::device::{Action, Description, StopAction, Tier};
use serde::Deserialize;

/// Its `adopted` is not read, since an adoption takes a hold here.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub(super) struct Entity {
    tier: Option<String>,
    estop: Option<String>,
}

impl Entity {
    /// A device says itself which entity it is, so this makes only lights, fans and plugs easier.
    pub fn tier(&self, device: &Description, action: &Action) -> Option<Tier> {
        let may_ease = Description::SIMPLE_CATEGORIES.contains(&device.category_of(action));
        Some(match self.tier.as_deref()? {
            "control" if may_ease && !action.moves => Tier::Tap,
            "control" | "dangerous" => action.tier.max(Tier::Hold),
            _ => Tier::Deny,
        })
    }

    pub fn stop_action(&self) -> Option<StopAction> {
        match self.estop.as_deref()? {
            "off" => Some(StopAction::Off),
            "stop" => Some(StopAction::Stop),
            "hold" => Some(StopAction::Keep),
            _ => None,
        }
    }
}
