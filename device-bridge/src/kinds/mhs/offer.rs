//! A register document as the broker sees it.

use std::collections::BTreeMap;
use std::time::Duration;

use protocol::device::{
    self, Action, Description, Kind, Parameter, Source, Tier, Values, name_mistake,
};
use protocol::{Request, text};
use serde_json::{Value, json};

use super::document::{Document, Field, FieldType, Manual, Tool};
use super::schema::{is_required, properties};
use super::{KIND, MANUAL, SET, wiring};
use crate::pictures::PictureCache;

pub const MOST_SOURCES_READ: usize = 24;
/// How long after a tool's own timeout the hub gives up.
const GRACE: Duration = Duration::from_secs(5);
const MOST_SOURCES: usize = 64;
// The broker's limits.
const MOST_PARAMETERS: usize = 16;
const LONGEST_DESCRIPTION: usize = 120 * 1024;
const LONGEST_UNIT: usize = 12;

/// `document` as a device called `id`, or why the console cannot take it.
pub fn describe(document: &Document, id: &str, address: &str) -> Result<Description, String> {
    if document.sources.len() > MOST_SOURCES {
        return Err(format!("sources: this hub takes up to {MOST_SOURCES}"));
    }
    if document.manual.as_ref().is_some_and(|manual| manual.axes.len() > MOST_PARAMETERS) {
        return Err(format!("manual.axes: this hub takes up to {MOST_PARAMETERS}"));
    }
    let mut actions = Vec::from_iter(document.tools.iter().map(tool));
    actions.extend(set(document));
    actions.extend(document.manual.as_ref().map(manual));
    let only_reads = actions.iter().all(|action| action.tier == Tier::Read);
    let wiring = wiring::of(document, &actions)?;
    actions.extend(reads(document));

    let device = &document.device;
    let category = Some(device.kind.replace(' ', "_")).filter(|kind| name_mistake(kind).is_none());
    let model = [&device.vendor, &device.model, &device.firmware].into_iter().flatten();
    let mut description = Description::default()
        .with_id(id)
        .with_kind(KIND)
        .with_address(address)
        .with_category(category.unwrap_or_default())
        .with_label(device.name.clone().unwrap_or_default())
        .with_model(Vec::from_iter(model.map(String::as_str)).join(" "))
        .with_actions(actions)
        .with_fields(fields(&document.state))
        .with_on_estop("its motion is stopped and its other calls are cancelled; settings stay")
        // A device may take 14 s to notice a silent link and halt.
        .with_halts_by_itself(only_reads)
        .with_cancels_calls(true)
        .with_sources(Vec::from_iter(document.sources.iter().map(|source| {
            (Source::default().with_id(&source.id).with_kind(kind_name(&source.kind)))
                .with_description(&source.description)
                .with_fields(fields(&source.fields))
                .with_has_alerts(source.fields.values().any(|field| field.alert.is_some()))
        })))
        .with_places(places(document));
    let cameras = wiring::cameras(&description.sources);
    description.wiring = Some(format!("{wiring}{cameras}"));
    description.first_wiring = (!cameras.is_empty()).then_some(wiring);
    match serde_json::to_vec(&description) {
        Ok(bytes) if bytes.len() <= LONGEST_DESCRIPTION => Ok(description),
        _ => Err("the document is too large for this hub; shorten its descriptions".into()),
    }
}

/// Keeps a tool apart from the hub's own actions and from the console's stops. No tool has a dot in
/// its name.
pub fn action_name(tool: &Tool) -> String {
    match tool.name.as_str() {
        name @ (SET | MANUAL | "stop" | "estop") => format!("{name}.tool"),
        name => name.into(),
    }
}

/// How long the hub waits for the result of an accepted call.
pub fn allowance(tool: &Tool) -> Duration {
    let own = Duration::try_from_secs_f64(tool.timeout).unwrap_or(Duration::MAX);
    own.saturating_add(GRACE).min(Request::LONGEST_TIMEOUT)
}

pub fn kind_name(kind: &str) -> &str {
    if name_mistake(kind).is_none() { kind } else { "custom" }
}

fn tool(tool: &Tool) -> Action {
    let tier = match tool {
        Tool { motion: true, .. } => Tier::Hold,
        Tool { read_only: true, .. } => Tier::Read,
        _ => Tier::Tap,
    };
    let schema = without_hints(&tool.input_schema);
    let flat: Option<Vec<_>> = properties(&schema)
        .map(|(name, property)| {
            Some(parameter(name, property)?.with_optional(!is_required(&schema, name)))
        })
        .collect();
    (Action::default().with_name(action_name(tool)).with_description(&tool.description))
        .with_parameters(flat.filter(|flat| flat.len() <= MOST_PARAMETERS).unwrap_or_default())
        .with_schema(schema)
        .with_tier(tier)
        .with_moves(tool.motion)
        .with_pausable(tool.pausable)
        .with_timeout_ms(allowance(tool).as_millis() as u64)
}

/// A parameter may itself be called `ui`.
fn without_hints(schema: &Value) -> Value {
    let keywords = schema.as_object().into_iter().flatten().filter(|(key, _)| *key != "ui");
    let plain = keywords.map(|(key, value)| match (key.as_str(), value) {
        ("items", _) => (key, without_hints(value)),
        ("properties", Value::Object(all)) => {
            (key, all.iter().map(|(name, property)| (name, without_hints(property))).collect())
        }
        _ => (key, value.clone()),
    });
    plain.collect()
}

/// None unless a [`Parameter`] can hold all of the schema's limits.
fn parameter(name: &str, schema: &Value) -> Option<Parameter> {
    let plain = Parameter::default().with_name(name_mistake(name).is_none().then_some(name)?);
    let bounds = schema["minimum"].as_f64().zip(schema["maximum"].as_f64());
    let typed = match (schema["type"].as_str()?, schema["enum"].as_array(), bounds) {
        ("number", None, Some((min, max))) => Parameter::number(name, min, max),
        ("integer", None, Some((min, max))) => {
            Parameter::number(name, min, max).with_kind(Kind::Integer)
        }
        ("boolean", None, _) => plain.with_kind(Kind::Boolean),
        ("string", Some(choices), _) => {
            let is_plain = |choice: &&str| text::line(choice, Parameter::MAX_TEXT) == *choice;
            let choices =
                choices.iter().map(|choice| choice.as_str().filter(is_plain).map(String::from));
            plain.with_kind(Kind::String).with_choices(choices.collect::<Option<Vec<_>>>()?)
        }
        ("string", None, _) => {
            let longest = schema["maxLength"].as_u64().unwrap_or(u64::MAX);
            (longest >= Parameter::MAX_TEXT as u64).then(|| plain.with_kind(Kind::String))?
        }
        _ => return None,
    };
    Some(typed.with_description(schema["description"].as_str().unwrap_or_default()))
}

fn set(document: &Document) -> Option<Action> {
    let (mut properties, mut parameters) = (Values::new(), Vec::new());
    for (name, field) in document.state.iter().filter(|(_, field)| field.writable) {
        let schema = field_schema(field);
        let unit = short_unit(field.unit.as_deref().unwrap_or_default());
        parameters.extend(
            parameter(name, &schema).map(|parameter| parameter.with_optional(true).with_unit(unit)),
        );
        properties.insert(name.clone(), schema);
    }
    parameters.truncate(MOST_PARAMETERS);
    (!properties.is_empty()).then(|| {
        (Action::default().with_name(SET).with_tier(Tier::Tap).with_timeout_ms(2000_u64))
            .with_description("Changes any of its settings. It moves nothing.")
            .with_parameters(parameters)
            .with_schema(json!({"type": "object", "properties": properties}))
    })
}

fn field_schema(field: &Field) -> Value {
    let kind = match field.kind {
        FieldType::Number => "number",
        FieldType::Integer => "integer",
        FieldType::Boolean => "boolean",
        FieldType::String => "string",
    };
    let is_whole = |number: f64| number.fract() == 0.0 && number.abs() < 1e15;
    let bound = |number| if is_whole(number) { json!(number as i64) } else { json!(number) };
    let keywords = [
        ("type", Some(kind.into())),
        ("minimum", field.min.map(bound)),
        ("maximum", field.max.map(bound)),
        ("enum", field.choices.clone().map(Value::from)),
        ("description", field.description.clone().map(Value::from)),
    ];
    keywords.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn manual(manual: &Manual) -> Action {
    let axes = manual.axes.iter().map(|axis| {
        Parameter::number(&axis.id, axis.min.min(0.0), axis.max.max(0.0))
            .with_optional(true)
            .with_unit(short_unit(&axis.unit))
            .with_role(kind_name(&axis.role))
    });
    (Action::default().with_name(MANUAL).with_tier(Tier::Hold).with_moves(true))
        .with_description("Its axes, which only the person can drive, by teleop or a binding.")
        .with_parameters(Vec::from_iter(axes))
        .with_rate_hz(manual.rate_hz)
}

/// A unit goes into questions, so anything but one short word is left out.
fn short_unit(unit: &str) -> &str {
    let is_short = text::line(unit, LONGEST_UNIT) == unit && !unit.contains([' ', ',', '=']);
    if is_short { unit } else { "" }
}

fn reads(document: &Document) -> Vec<Action> {
    let ids = Vec::from_iter(document.sources.iter().map(|source| &source.id));
    if ids.is_empty() {
        return Vec::new();
    }
    let id = json!({"type": "string", "enum": ids});
    let properties = json!({
        "sources": {"type": "array", "items": id, "minItems": 1, "maxItems": MOST_SOURCES_READ},
        "fresh": {"type": "boolean"},
    });
    let read = (Action::default().with_name(Source::READ).with_tier(Tier::Read))
        .with_description("Gives the newest data of some sources.")
        .with_timeout_ms(3000_u64)
        .with_schema(json!({"type": "object", "properties": properties, "required": ["sources"]}));
    vec![read, PictureCache::action()]
}

fn fields(declared: &BTreeMap<String, Field>) -> Vec<device::Field> {
    let field = |(name, field): (&String, &Field)| {
        (device::Field::default().with_name(name))
            .with_unit(field.unit.clone().unwrap_or_default())
            .with_description(field.description.clone().unwrap_or_default())
            .with_choices(field.choices.clone().unwrap_or_default())
    };
    declared.iter().map(field).collect()
}

fn places(document: &Document) -> Vec<device::Place> {
    let all = document.maps.iter().flat_map(|map| map.places.iter().map(move |place| (map, place)));
    let placed = all.map(|(map, place)| {
        let points = place.points.as_deref().unwrap_or(place.at.as_slice());
        let mean =
            |axis: usize| points.iter().map(|point| point[axis] / points.len() as f64).sum::<f64>();
        (device::Place::default().with_map(&map.id).with_id(&place.id).with_name(&place.name))
            .with_x(mean(0))
            .with_y(mean(1))
    });
    placed.collect()
}
