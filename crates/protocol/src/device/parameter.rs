//! The type and the bounds of one argument.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Values;

/// One argument of an [`Action`](super::Action).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Parameter {
    /// Its key in the arguments.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The least number allowed. A number must have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// The greatest number allowed. A number must have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// Tighter bounds that depend on an earlier argument, such as each servo's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub narrowed: Vec<Narrowing>,
    /// The texts allowed, or none for any text of up to [`Parameter::MAX_TEXT`] bytes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// It may be left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    /// It is not in its device's [first wiring](super::Description::first_wiring).
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_new: bool,
    /// Its unit, such as `deg`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unit: String,
    /// What it means, for a model. It is never part of a question.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// What an axis of manual control does, such as `forward` or `turn`. Positive is to the left.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub role: String,
}

/// The type of a [`Parameter`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A whole number.
    Integer,
    /// Any number.
    Number,
    /// True or false.
    Boolean,
    /// Text.
    String,
    /// A colour, as the text `#RRGGBB`.
    Colour,
    /// A type from a newer bridge. The broker cannot check it, and so refuses the device.
    #[default]
    #[serde(other)]
    Unknown,
}

/// The bounds of a number while another argument has one value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Narrowing {
    /// The other parameter, which comes earlier.
    pub when: String,
    /// Its value.
    pub is: Value,
    /// The least number allowed then.
    pub min: f64,
    /// The greatest number allowed then.
    pub max: f64,
}

impl Narrowing {
    /// From `min` to `max`, while the parameter called `when` has the value `is`.
    pub fn new(when: impl Into<String>, is: impl Into<Value>, min: f64, max: f64) -> Self {
        Self { when: when.into(), is: is.into(), min, max }
    }
}

impl Parameter {
    /// The most bytes in a text argument.
    pub const MAX_TEXT: usize = 256;

    /// A whole number from `min` to `max`.
    pub fn integer(name: &str, min: i32, max: i32) -> Self {
        Self::number(name, min.into(), max.into()).with_kind(Kind::Integer)
    }

    /// A number from `min` to `max`.
    pub fn number(name: &str, min: f64, max: f64) -> Self {
        Self::default().with_name(name).with_kind(Kind::Number).with_min(min).with_max(max)
    }

    /// The red, green and blue in a value of [`Kind::Colour`].
    pub fn colour(value: &Value) -> Option<[u8; 3]> {
        let digits = value.as_str()?.strip_prefix('#')?;
        let is_hex = digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let [_, rgb @ ..] = u32::from_str_radix(digits, 16).ok().filter(|_| is_hex)?.to_be_bytes();
        Some(rgb)
    }

    /// Its least and greatest value beside the `others`, if it is a number.
    pub fn range(&self, others: &Values) -> Option<(f64, f64)> {
        let applying = self
            .narrowed
            .iter()
            .filter(|narrowing| others.get(&narrowing.when) == Some(&narrowing.is));
        let widest = self.min.zip(self.max)?;
        Some(applying.fold(widest, |(min, max), it| (min.max(it.min), max.min(it.max))))
    }
}
