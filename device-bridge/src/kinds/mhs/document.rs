//! The register document, in which a device says what it is. Unknown keys are skipped.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

pub const PROTOCOL: &str = "mhs/v1";

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Document {
    pub protocol: String,
    pub device: Identity,
    #[serde(default)]
    pub profile: Profile,
    #[serde(default)]
    pub localization: Localization,
    pub placement: Option<Placement>,
    #[serde(default)]
    pub maps: Vec<Map>,
    #[serde(default)]
    pub resources: BTreeMap<String, Contention>,
    #[serde(default)]
    pub state: BTreeMap<String, Field>,
    #[serde(default)]
    pub tools: Vec<Tool>,
    #[serde(default)]
    pub sources: Vec<Source>,
    pub manual: Option<Manual>,
}

impl Document {
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    pub fn source(&self, id: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.id == id)
    }

    pub fn needs_nerve(&self) -> bool {
        let takes_clip = |tool: &Tool| tool.input_schema["properties"].get("clip").is_some();
        !self.sources.is_empty() || self.manual.is_some() || self.tools.iter().any(takes_clip)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Identity {
    pub id: String,
    pub kind: String,
    pub name: Option<String>,
    pub model: Option<String>,
    pub vendor: Option<String>,
    pub firmware: Option<String>,
    #[serde(default)]
    pub mobile: bool,
    pub radius: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct Profile {
    /// In metres a second.
    pub max_speed: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Localization {
    #[default]
    None,
    Fixed,
    #[serde(rename = "self")]
    Itself,
    External,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Placement {
    pub map: String,
    pub x: f64,
    pub y: f64,
    pub yaw: f64,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Map {
    pub id: String,
    pub name: Option<String>,
    pub bounds: Option<[f64; 4]>,
    pub anchor: Option<Value>,
    #[serde(default)]
    pub places: Vec<Place>,
}

/// A landmark has `at`, and a zone has `points`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub id: String,
    pub name: String,
    pub at: Option<[f64; 2]>,
    pub yaw: Option<f64>,
    pub points: Option<Vec<[f64; 2]>>,
    pub description: Option<String>,
}

/// What happens to a call whose resource is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Contention {
    Reject,
    Queue,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Field {
    #[serde(rename = "type")]
    pub kind: FieldType,
    #[serde(rename = "enum")]
    pub choices: Option<Vec<String>>,
    pub unit: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub alert: Option<Alert>,
    pub role: Option<String>,
    pub of: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub writable: bool,
}

impl Field {
    /// Whether `value` is of its type, and among its choices.
    pub fn admits(&self, value: &Value) -> bool {
        match self.kind {
            FieldType::Number => value.is_number(),
            FieldType::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            FieldType::Boolean => value.is_boolean(),
            FieldType::String => value.as_str().is_some_and(|text| {
                self.choices.as_ref().is_none_or(|choices| choices.contains(&text.into()))
            }),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldType {
    Number,
    Integer,
    Boolean,
    String,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Alert {
    pub warn: Option<f64>,
    pub bad: Option<f64>,
    #[serde(default)]
    pub below: bool,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    /// Seconds from acceptance to result.
    pub timeout: f64,
    #[serde(default)]
    pub uses: Vec<String>,
    #[serde(default)]
    pub motion: bool,
    #[serde(default)]
    pub read_only: bool,
    #[serde(default)]
    pub pausable: bool,
}

impl Tool {
    /// A motion that calls itself read-only is not believed.
    pub fn only_reads(&self) -> bool {
        self.read_only && !self.motion
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Source {
    pub id: String,
    /// An unknown one counts as custom.
    pub kind: String,
    pub description: String,
    /// The top rate.
    pub hz: Option<f64>,
    #[serde(default)]
    pub switchable: bool,
    #[serde(default)]
    pub fields: BTreeMap<String, Field>,
    /// The source that it is derived from.
    pub of: Option<String>,
    pub max_error_m: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Manual {
    pub axes: Vec<Axis>,
    pub rate_hz: f64,
    pub deadman_s: f64,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Axis {
    pub id: String,
    pub role: String,
    pub unit: String,
    pub min: f64,
    pub max: f64,
}
