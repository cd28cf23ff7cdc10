//! Zigbee2MQTT's own list of devices, `bridge/devices`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{MAX_MESSAGE, ieee_alias, malformed, text_of};
use crate::kinds::mqtt::discovery::availability::{Availability, Rule, Signal};
use crate::kinds::mqtt::discovery::entity::{Announcement, Category, Entity};
use crate::kinds::mqtt::discovery::feeds::Feed;
use crate::kinds::mqtt::discovery::point::{
    BRIGHTNESS, COLOUR, CURRENT_TEMPERATURE, Control, Input, MAX_CHOICES, MODE, Meaning, Notation,
    POSITION, Point, Reading, STATE, TEMPERATURE, Travel, VALUE, Vocabulary, WHITE,
};
use crate::kinds::mqtt::discovery::sources::MAX_ENTITIES;
use crate::kinds::mqtt::discovery::template::{Frame, printed};
use crate::kinds::mqtt::discovery::topics;

/// The bits of a feature's `access`.
const PUBLISHED: u8 = 1;
const SETTABLE: u8 = 2;
const MAX_WORD: usize = 128;
/// Zigbee2MQTT files these under diagnosis, but people ask about them.
const EVERYDAY: [&str; 3] = ["battery", "battery_low", "action"];

#[derive(Deserialize)]
struct Entry {
    ieee_address: String,
    friendly_name: String,
    disabled: Option<bool>,
    definition: Option<Definition>,
    #[serde(default)]
    endpoints: BTreeMap<String, Endpoint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Endpoint {
    scenes: Vec<Scene>,
}

#[derive(Deserialize)]
struct Scene {
    id: u8,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Definition {
    vendor: String,
    model: String,
    exposes: Vec<Feature>,
}

/// One value, or a group of them such as a light.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Feature {
    #[serde(rename = "type")]
    kind: String,
    name: String,
    label: String,
    property: String,
    access: u8,
    endpoint: Option<String>,
    category: Option<String>,
    unit: Option<String>,
    value_on: Value,
    value_off: Value,
    value_min: Option<f64>,
    value_max: Option<f64>,
    values: Vec<Value>,
    features: Vec<Feature>,
}

/// The entries, unread, so that only one is in memory at a time.
pub fn entries(payload: &str) -> Result<Vec<&RawValue>, String> {
    if payload.is_empty() {
        return Ok(Vec::new());
    }
    // Counting them takes no memory.
    if serde_json::from_str::<Vec<IgnoredAny>>(payload).map_err(malformed)?.len() > MAX_ENTITIES {
        return Err(format!("it lists over {MAX_ENTITIES} devices"));
    }
    serde_json::from_str(payload).map_err(malformed)
}

/// An entry's address, and what it announces.
pub fn read(entry: &RawValue, base: &str) -> Result<(String, Announcement), String> {
    let entry = text_of(entry.get().as_bytes(), MAX_MESSAGE)?;
    let entry: Entry = serde_json::from_str(entry).map_err(malformed)?;
    let address = ieee_alias(&entry.ieee_address).ok_or("it has no IEEE address")?;
    let definition = entry.definition.filter(|_| entry.disabled != Some(true)).unwrap_or_default();
    let device = Topic(format!("{base}/{}", entry.friendly_name));
    if let Some(mistake) = topics::mistake(&device.0) {
        return Err(format!("its name makes a topic that {mistake}"));
    }
    let availability = availability(base, &device.0);
    let entities = definition.exposes.iter().flat_map(|feature| device.entities(feature));
    // A recall goes to the device's first endpoint.
    let scenes = entry.endpoints.values().take(1).flat_map(|endpoint| &endpoint.scenes);
    let scenes = scenes.filter(|_| !definition.exposes.is_empty()).map(|scene| device.scene(scene));
    let entities = entities.chain(scenes).map(|entity| Entity {
        availability: availability.clone(),
        original_id: format!("z2m:{}", entry.friendly_name),
        // It publishes a command's values once the radio has sent them, except for a lock.
        only_echoes: entity.category != Category::Lock,
        ..entity
    });
    let announcement = Announcement {
        aliases: vec![address.clone()],
        // Zigbee2MQTT has no rooms, so people name their devices as in `Kitchen/Lamp`.
        room: entry.friendly_name.rsplit('/').nth(1).unwrap_or_default().into(),
        name: entry.friendly_name.clone(),
        model: format!("{} {}", definition.vendor, definition.model),
        entities: entities.collect(),
        territory: Some(device.0),
    };
    Ok((address, announcement))
}

fn availability(base: &str, device: &str) -> Availability {
    let topics = [format!("{base}/bridge/state"), format!("{device}/availability")];
    // Before version 2 the word could come bare.
    let feeds =
        topics.iter().flat_map(|topic| [Feed::new(topic, &["state"]), Feed::new(topic, &[])]);
    let signal = |feed| Signal { feed, online: "online".into(), offline: "offline".into() };
    Availability {
        signals: feeds.map(signal).collect(),
        rule: Rule::AllThatSpoke,
        has_unreadable: false,
    }
}

/// Where a device's state is published.
struct Topic(String);

impl Topic {
    fn entities(&self, exposed: &Feature) -> Vec<Entity> {
        let category = match &*exposed.kind {
            "lock" => Category::Lock,
            "cover" => Category::Cover,
            "climate" => Category::Climate,
            "fan" => Category::Fan,
            "light" => Category::Light,
            "switch" => Category::Switch,
            _ => return Vec::from_iter(self.single(exposed)),
        };
        let (mut points, mut entities) = (Vec::<Point>::new(), Vec::new());
        for feature in exposed.features.iter().filter(|feature| feature.is_usable()) {
            match self.member(category, feature) {
                Some(point) if points.iter().all(|other| other.name != point.name) => {
                    points.push(point)
                }
                // What else can be set, such as a calibration, is a setting.
                _ => entities.extend(self.single(feature).map(|mut entity| {
                    entity.is_auxiliary |= entity.is_controllable();
                    entity
                })),
            }
        }
        points.sort_by_key(|point| ![STATE, MODE].contains(&point.name));
        // A child lock or a window detection may be exposed as a lock or a switch.
        let is_setting = matches!(category, Category::Lock | Category::Switch)
            && !exposed.features.iter().any(|feature| feature.property.starts_with("state"));
        let key = exposed.endpoint.as_ref().unwrap_or(&exposed.kind);
        let is_auxiliary = is_setting || exposed.category.is_some();
        entities.push(Entity { is_auxiliary, ..Entity::new(category, key, points) });
        entities
    }

    /// The point that `feature` is in its group, if it is one that has a common name.
    fn member(&self, category: Category, feature: &Feature) -> Option<Point> {
        let frame = Frame::json(&feature.property);
        Some(match (category, &*feature.name) {
            (Category::Lock, "state") => {
                self.words(STATE, feature, feature.binary("LOCK", "UNLOCK"))
            }
            (Category::Cover, "state") => self.words(STATE, feature, feature.choices()),
            (Category::Fan | Category::Light | Category::Switch, "state") => {
                self.words(STATE, feature, feature.binary("ON", "OFF"))
            }
            (Category::Light, "brightness") => {
                let state = Value::from(feature.property.replacen("brightness", "state", 1));
                let before = format!(r#"{{{state}:"ON",{}:"#, Value::from(&*feature.property));
                let max = feature.value_max.unwrap_or(254.0);
                let input = Input::brightness(max, Frame { before, ..frame }, true);
                self.point(BRIGHTNESS, feature, Meaning::Plain, input)
            }
            (Category::Light, "color_temp") => {
                let (min, max) =
                    (feature.value_min.unwrap_or(153.0), feature.value_max.unwrap_or(500.0));
                self.point(WHITE, feature, Meaning::Plain, Input::whole(min, max, frame))
                    .marked_new()
            }
            (Category::Light, "color_xy" | "color_hs") => {
                let input = Some(Input::Colour { notation: Notation::Json, frame });
                // It reports its colour in other terms, which cannot confirm ours.
                Point { reading: None, ..self.point(COLOUR, feature, Meaning::Plain, input) }
                    .marked_new()
            }
            (Category::Cover, "position") => {
                let travel = Travel::PERCENT;
                let input = Some(Input::Percent { travel, frame });
                self.point(POSITION, feature, Meaning::Percent(travel), input).in_percent_open()
            }
            (Category::Climate, "system_mode") | (Category::Fan, "mode") => {
                self.words(MODE, feature, feature.choices())
            }
            (Category::Climate, "occupied_heating_setpoint" | "current_heating_setpoint") => {
                self.number(TEMPERATURE, feature)
            }
            (Category::Climate, "local_temperature") => {
                self.point(CURRENT_TEMPERATURE, feature, Meaning::Plain, None)
            }
            _ => return None,
        })
    }

    fn single(&self, feature: &Feature) -> Option<Entity> {
        let point = match &*feature.kind {
            _ if !feature.is_usable() => return None,
            "binary" if feature.is_contact() => {
                // A contact is true while it is shut, whichever value its model calls `value_on`.
                let words =
                    vec![("ON".into(), &Value::Bool(false)), ("OFF".into(), &Value::Bool(true))];
                Point { note: "ON means open", ..self.words(STATE, feature, words) }
            }
            "binary" => self.words(STATE, feature, feature.binary("ON", "OFF")),
            "enum" if feature.access & SETTABLE != 0 => {
                self.words(VALUE, feature, feature.choices())
            }
            "enum" if feature.name == "action" => {
                self.point(VALUE, feature, Meaning::Plain, None).momentary()
            }
            "numeric" => self.number(VALUE, feature),
            "enum" | "text" => self.point(VALUE, feature, Meaning::Plain, None),
            _ => return None,
        };
        let category = if point.control.is_some() { Category::Other } else { Category::Sensor };
        Some(Entity {
            label: feature.label.clone(),
            is_auxiliary: feature.category.is_some()
                && !(category == Category::Sensor && EVERYDAY.contains(&&*feature.name)),
            ..Entity::new(category, &feature.property, [point])
        })
    }

    fn scene(&self, Scene { id, name }: &Scene) -> Entity {
        let input = Input::Words(vec![("ON".into(), Frame::json("scene_recall").around(id))]);
        let point =
            Point::new(STATE, None, Some(Control { topic: format!("{}/set", self.0), input }));
        let entity = Entity::new(Category::Scene, &format!("scene_{name}"), [point.marked_new()]);
        Entity { label: name.clone(), ..entity }
    }

    fn words(&self, name: &'static str, feature: &Feature, words: Vec<(String, &Value)>) -> Point {
        let frame = Frame::json(&feature.property);
        let short = |value| printed(value).filter(|text| text.len() <= MAX_WORD);
        let words =
            words.into_iter().filter_map(|(word, value)| Some((word, short(value)?, value)));
        let (states, commands): (Vocabulary, Vocabulary) = words
            .map(|(word, text, value)| ((word.clone(), text), (word, frame.around(value))))
            .unzip();
        self.point(name, feature, Meaning::Words(states), Input::words(commands))
    }

    fn number(&self, name: &'static str, feature: &Feature) -> Point {
        let range = feature.value_min.zip(feature.value_max);
        let input =
            range.and_then(|(min, max)| Input::number(min, max, Frame::json(&feature.property)));
        self.point(name, feature, Meaning::Plain, input)
    }

    fn point(
        &self,
        name: &'static str,
        of: &Feature,
        meaning: Meaning,
        input: Option<Input>,
    ) -> Point {
        let reading = Reading { feeds: vec![Feed::new(&self.0, &[&of.property])], meaning };
        let control = input.map(|input| Control { topic: format!("{}/set", self.0), input });
        let reading = Some(reading).filter(|_| of.access & PUBLISHED != 0);
        let control = control.filter(|_| of.access & SETTABLE != 0);
        Point::new(name, reading, control).with_unit(of.unit.as_deref().unwrap_or_default())
    }
}

impl Feature {
    fn is_usable(&self) -> bool {
        (1..=MAX_WORD).contains(&self.property.len())
    }

    fn is_contact(&self) -> bool {
        ["contact", "garage_door_contact"].contains(&&*self.name) && self.value_on.is_boolean()
    }

    fn binary(&self, on: &str, off: &str) -> Vec<(String, &Value)> {
        vec![(on.into(), &self.value_on), (off.into(), &self.value_off)]
    }

    fn choices(&self) -> Vec<(String, &Value)> {
        let values = self.values.iter().take(MAX_CHOICES);
        values.filter_map(|value| Some((printed(value)?, value))).collect()
    }
}
