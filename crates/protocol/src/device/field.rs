//! The values that a device's state and its sources hold.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Values;

/// One value in a device's state.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Field {
    /// Its key in the state.
    pub name: String,
    /// Its unit.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unit: String,
    /// What it means.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The only texts that it can hold, if they are known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// The least and the greatest number that it can hold, if they are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<(f64, f64)>,
    /// The call that sets it, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_by: Option<Shortcut>,
}

/// The call that sets a [`Field`]. The new value, or each item of a list, fills the parameters
/// that `args` leaves open, in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shortcut {
    /// The action.
    pub action: String,
    /// The arguments that are always the same, such as a servo's index.
    #[serde(default)]
    pub args: Values,
}

impl Shortcut {
    /// A call of `action` that always has `args`.
    pub fn new(action: impl Into<String>, args: Values) -> Self {
        Self { action: action.into(), args }
    }
}
