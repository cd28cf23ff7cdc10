//! The rules of a register document that its types do not express.
//!
//! An unknown kind, unit or role is no problem: the standard has a hub take it as text.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use protocol::text;
use serde_json::Value;

use super::document::{Document, Field, Localization, Manual, Map, PROTOCOL, Source};

const MOST_PROBLEMS: usize = 20;
const LONGEST_TEXT: usize = 40;
const TYPES: [&str; 6] = ["object", "number", "integer", "string", "boolean", "array"];

/// Reads the `params` of `mhs/register`, or lists what is wrong with them, each with its place.
pub fn parse(params: &Value) -> Result<Document, Vec<String>> {
    let document = serde_path_to_error::deserialize(params)
        .map_err(|error| vec![text::line(&error.to_string(), 300)])?;
    let problems = problems(&document, params);
    if problems.is_empty() { Ok(document) } else { Err(problems) }
}

/// What is wrong with `document`, which was read from `raw`.
fn problems(document: &Document, raw: &Value) -> Vec<String> {
    let mut found = Problems::default();
    found.unless(document.protocol == PROTOCOL, "protocol", format!("must be {PROTOCOL}"));
    found.identity(document, &raw["profile"]);
    found.unique("maps", document.maps.iter().map(|map| &map.id));
    document.maps.iter().for_each(|map| found.map(map));
    document.resources.keys().for_each(|name| found.name("resources", name, 32));
    found.fields("state", &document.state);
    found.unique("tools", document.tools.iter().map(|tool| &tool.name));
    for tool in &document.tools {
        let at = format!("tools.{}", tool.name);
        found.name("tools", &tool.name, 64);
        found.unless(tool.timeout > 0.0, &at, "needs a timeout above 0");
        for resource in tool.uses.iter().filter(|used| !document.resources.contains_key(*used)) {
            found.add(&at, format!("uses {resource}, which is not among the resources"));
        }
        found.input_schema(&format!("{at}.inputSchema"), &tool.input_schema);
    }
    found.unique("sources", document.sources.iter().map(|source| &source.id));
    for (index, source) in document.sources.iter().enumerate() {
        found.source(source, &raw["sources"][index], document);
    }
    let primary = raw["ui"]["primary"].as_str();
    found.unless(primary.is_none_or(|id| document.source(id).is_some()), "ui.primary", NO_SOURCE);
    document.manual.iter().for_each(|manual| found.manual(manual));
    found.0
}

const NO_SOURCE: &str = "must name one of the sources";

/// Whether `id` fits the pattern of a device, a map or a place.
pub fn is_id(id: &str, longest: usize) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=longest).contains(&id.len()) && id.bytes().all(is_plain) && !id.starts_with('-')
}

#[derive(Default)]
struct Problems(Vec<String>);

impl Problems {
    fn add(&mut self, at: &str, what: impl Display) {
        if self.0.len() < MOST_PROBLEMS {
            self.0.push(text::line(&format!("{at}: {what}"), 300));
        }
    }

    fn unless(&mut self, is_right: bool, at: &str, what: impl Display) {
        if !is_right {
            self.add(at, what);
        }
    }

    fn id(&mut self, at: &str, id: &str, longest: usize) {
        let rule = format!("\"{id}\" must be 1 to {longest} of a-z, 0-9 and -, not - first");
        self.unless(is_id(id, longest), at, rule);
    }

    fn name(&mut self, at: &str, name: &str, longest: usize) {
        let is_plain =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        let starts_well = name.starts_with(|letter: char| letter.is_ascii_lowercase());
        let rule = format!("\"{name}\" must be 1 to {longest} of a-z, 0-9 and _, a letter first");
        self.unless(starts_well && name.len() <= longest && name.bytes().all(is_plain), at, rule);
    }

    fn unique<'a>(&mut self, at: &str, names: impl Iterator<Item = &'a String>) {
        let mut seen = HashSet::new();
        for name in names.filter(|name| !seen.insert(*name)) {
            self.add(at, format!("{name} is declared twice"));
        }
    }

    fn identity(&mut self, document: &Document, profile: &Value) {
        let device = &document.device;
        self.id("device.id", &device.id, 32);
        for (key, words) in [
            ("kind", Some(&device.kind)),
            ("name", device.name.as_ref()),
            ("model", device.model.as_ref()),
            ("vendor", device.vendor.as_ref()),
            ("firmware", device.firmware.as_ref()),
        ] {
            let is_short = words.is_none_or(|words| words.chars().count() <= LONGEST_TEXT);
            self.unless(is_short, &format!("device.{key}"), "must be 40 characters or fewer");
        }
        self.unless(device.radius.unwrap_or(0.0) >= 0.0, "device.radius", "is negative");
        for key in ["weight_kg", "max_speed", "reach_m", "payload_kg", "runtime_min"] {
            let is_size =
                profile.get(key).is_none_or(|size| size.as_f64().is_some_and(|size| size >= 0.0));
            self.unless(is_size, &format!("profile.{key}"), "must be a number, 0 or more");
        }
        match &document.placement {
            Some(placement) => self.id("placement.map", &placement.map, 64),
            None if document.localization == Localization::Fixed => {
                self.add("placement", "is needed when localization is fixed");
            }
            None => {}
        }
    }

    fn map(&mut self, map: &Map) {
        let at = format!("maps.{}", map.id);
        self.id("maps", &map.id, 64);
        if let Some(anchor) = &map.anchor {
            let has = |keys: [&str; 3]| keys.iter().all(|key| anchor[key].is_number());
            let on_map = anchor["map"].is_string() && has(["x", "y", "yaw"]);
            let rule = "its anchor must be {map, x, y, yaw} or {lat, lon, heading}";
            self.unless(on_map != has(["lat", "lon", "heading"]), &at, rule);
        }
        self.unique(&at, map.places.iter().map(|place| &place.id));
        for place in &map.places {
            self.id(&at, &place.id, 64);
            let is_one_shape = match (&place.at, &place.points) {
                (Some(_), None) => true,
                (None, Some(points)) => points.len() >= 3 && place.yaw.is_none(),
                _ => false,
            };
            let rule = "must be a landmark, with at, or a zone, with 3 or more points";
            self.unless(is_one_shape, &format!("{at}.{}", place.id), rule);
        }
    }

    fn fields(&mut self, at: &str, fields: &BTreeMap<String, Field>) {
        for (name, field) in fields {
            self.name(at, name, 32);
            let is_ordered = field.min.zip(field.max).is_none_or(|(min, max)| min <= max);
            self.unless(is_ordered, &format!("{at}.{name}"), "its min is above its max");
        }
    }

    fn source(&mut self, source: &Source, raw: &Value, document: &Document) {
        let at = format!("sources.{}", source.id);
        self.name("sources", &source.id, 32);
        self.unless(source.kind != "world", &at, "only a hub has the kind world");
        self.unless(source.hz.is_none_or(|hz| hz > 0.0), &at, "its hz must be above 0");
        let has_input = source.of.as_ref().is_none_or(|id| document.source(id).is_some());
        self.unless(has_input, &format!("{at}.of"), NO_SOURCE);
        self.fields(&format!("{at}.fields"), &source.fields);
        let needed: &[&str] = match source.kind.as_str() {
            "video" => &["codec", "gop_s"],
            "audio" => &["rate", "channels"],
            "values" | "switch" => &["fields"],
            "detections" | "transcript" => &["of", "model"],
            "pose" | "grid" => &["model"],
            _ => &[],
        };
        for key in needed.iter().filter(|key| raw.get(key).is_none()) {
            self.add(&at, format!("a source of the kind {} needs {key}", source.kind));
        }
    }

    fn manual(&mut self, manual: &Manual) {
        self.unless(!manual.axes.is_empty(), "manual.axes", "needs at least one axis");
        self.unless(manual.rate_hz > 0.0, "manual.rate_hz", "must be above 0");
        self.unless(manual.deadman_s > 0.0, "manual.deadman_s", "must be above 0");
        self.unique("manual.axes", manual.axes.iter().map(|axis| &axis.id));
        for axis in &manual.axes {
            self.name("manual.axes", &axis.id, 32);
            let at = format!("manual.axes.{}", axis.id);
            self.unless(axis.min <= axis.max, &at, "its min is above its max");
        }
    }

    fn input_schema(&mut self, at: &str, schema: &Value) {
        self.unless(schema["type"] == "object", at, "its type must be object");
        for (key, value) in schema.as_object().into_iter().flatten() {
            match key.as_str() {
                "type" => {}
                "properties" | "required" | "description" => self.keyword(at, key, value),
                _ => self.add(at, format!("the keyword {key} is not allowed; remove it")),
            }
        }
    }

    fn parameter(&mut self, at: &str, schema: &Value) {
        let is_typed = schema["type"].as_str().is_some_and(|kind| TYPES.contains(&kind));
        self.unless(is_typed, at, format!("its type must be one of {}", TYPES.join(", ")));
        let bounds = schema["minimum"].as_f64().zip(schema["maximum"].as_f64());
        self.unless(bounds.is_none_or(|(min, max)| min <= max), at, "minimum is above maximum");
        for (key, value) in schema.as_object().into_iter().flatten() {
            self.keyword(at, key, value);
        }
    }

    fn keyword(&mut self, at: &str, key: &str, value: &Value) {
        let (is_right, shape) = match key {
            "type" | "default" => return,
            "items" => return self.parameter(&format!("{at}[]"), value),
            "properties" => {
                for (name, schema) in value.as_object().into_iter().flatten() {
                    self.parameter(&format!("{at}.{name}"), schema);
                }
                (value.is_object(), "an object")
            }
            "required" => (
                value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
                "a list of names",
            ),
            "minimum" | "maximum" => (value.is_number(), "a number"),
            "maxLength" | "minItems" | "maxItems" => (value.is_u64(), "a whole number, 0 or more"),
            "enum" => (value.as_array().is_some_and(|list| !list.is_empty()), "a list of values"),
            "description" => (value.is_string(), "a string"),
            "ui" => (value.is_object(), "an object"),
            _ => return self.add(at, format!("the keyword {key} is not allowed; remove it")),
        };
        self.unless(is_right, at, format!("{key} must be {shape}"));
    }
}
