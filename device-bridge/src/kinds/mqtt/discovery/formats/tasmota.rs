//! Tasmota's own discovery, `tasmota/discovery/MAC/config` and `tasmota/discovery/MAC/sensors`.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{identifier_alias, mac_alias, malformed, text_of};
use crate::kinds::mqtt::discovery::availability::{Availability, Signal};
use crate::kinds::mqtt::discovery::entity::{Announcement, Category, Entity};
use crate::kinds::mqtt::discovery::feeds::Feed;
use crate::kinds::mqtt::discovery::point::{
    BRIGHTNESS, COLOUR, Control, Input, Meaning, Notation, POSITION, Point, Reading, STATE, Travel,
    VALUE, WHITE, verbatim,
};
use crate::kinds::mqtt::discovery::template::Frame;

/// The kinds of output.
const RELAY: i8 = 1;
const LIGHT: i8 = 2;
const SHUTTER: i8 = 3;
const MAX_OUTPUTS: usize = 32;
const MAX_WORD: usize = 128;
const MAX_MESSAGE: usize = 8 * 1024;
const MAX_BOARDS: usize = 5000;

/// The last two messages of each board. They come in either order, and are read together.
#[derive(Debug, Default)]
pub struct Boards(HashMap<String, Halves>);

#[derive(Debug, Clone, Default)]
struct Halves {
    config: String,
    sensors: String,
}

impl Boards {
    /// Takes in one message, unless `announce` refuses what the board then comes to.
    pub fn read(
        &mut self,
        board: &str,
        is_sensors: bool,
        payload: &[u8],
        announce: impl FnOnce(Option<Announcement>) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut halves = match self.0.get(board) {
            None if self.0.len() == MAX_BOARDS => {
                return Err(format!("there would be over {MAX_BOARDS} Tasmota devices"));
            }
            known => known.cloned().unwrap_or_default(),
        };
        let half = if is_sensors { &mut halves.sensors } else { &mut halves.config };
        *half = text_of(payload, MAX_MESSAGE)?.into();
        let sensors = match &*halves.sensors {
            "" => Sensors::default(),
            sensors => serde_json::from_str(sensors).map_err(malformed)?,
        };
        let has_config = !halves.config.is_empty();
        announce(has_config.then(|| announcement(&halves.config, &sensors)).transpose()?)?;
        if has_config || !halves.sensors.is_empty() {
            self.0.insert(board.into(), halves);
        } else {
            self.0.remove(board);
        }
        Ok(())
    }
}

#[derive(Default, Deserialize)]
struct Sensors {
    /// A sample of the board's `SENSOR` message.
    #[serde(rename = "sn")]
    sample: Map<String, Value>,
}

#[derive(Deserialize)]
struct Config {
    mac: String,
    #[serde(rename = "dn", default)]
    name: String,
    #[serde(rename = "fn", default)]
    labels: Vec<Option<String>>,
    #[serde(rename = "md", default)]
    model: String,
    #[serde(rename = "hn", default)]
    hostname: String,
    #[serde(rename = "t")]
    topic: String,
    #[serde(rename = "ft")]
    full_topic: String,
    /// For commands, results and telemetry.
    #[serde(rename = "tp")]
    prefixes: [String; 3],
    #[serde(rename = "onln")]
    online: String,
    #[serde(rename = "ofln")]
    offline: String,
    /// Its words for off and on, and then others.
    state: Vec<String>,
    #[serde(rename = "rl")]
    outputs: Vec<i8>,
    /// Zero for a light that cannot be dimmed.
    #[serde(rename = "lt_st", default)]
    light_type: u8,
    /// Not zero for a fan controller, whose further relays are the motor's windings.
    #[serde(rename = "if", default)]
    fan: u8,
    #[serde(rename = "sho", default)]
    shutter_options: Vec<u8>,
}

fn announcement(payload: &str, sensors: &Sensors) -> Result<Announcement, String> {
    let config: Config = serde_json::from_str(payload).map_err(malformed)?;
    let mac = mac_alias(&config.mac).ok_or("it has no MAC address")?;
    let words =
        [&config.topic, &config.full_topic, &config.hostname, &config.online, &config.offline];
    let mut words = words.into_iter().chain(&config.prefixes).chain(&config.state);
    if words.any(|word| word.len() > MAX_WORD) || config.outputs.len() > MAX_OUTPUTS {
        return Err("its topics, payloads or outputs are more than Tasmota has".into());
    }
    if config.state.len() < 2 {
        return Err("it has no payloads for off and on".into());
    }
    let short_id = mac[mac.len() - 6..].to_ascii_uppercase();
    let [command, result, telemetry] = config.prefixes.each_ref().map(|prefix| {
        let topic = config.full_topic.replace("%prefix%", prefix).replace("%topic%", &config.topic);
        let topic = topic.replace("%hostname%", &config.hostname).replace("%id%", &short_id);
        topic.trim_end_matches('/').to_owned()
    });
    let board = Board { config: &config, command, result, telemetry };
    Ok(Announcement {
        // Its older discovery, in Home Assistant's format, knows it by the end of its address.
        aliases: vec![mac, identifier_alias(&short_id)],
        entities: [board.outputs(), board.sensors(sensors)].concat(),
        territory: Some(board.command),
        name: config.name,
        model: config.model,
        room: String::new(),
    })
}

/// A configuration, and the three topics that all others are below.
struct Board<'a> {
    config: &'a Config,
    command: String,
    result: String,
    telemetry: String,
}

impl Board<'_> {
    fn outputs(&self) -> Vec<Entity> {
        let Config { outputs, labels, light_type, fan, .. } = self.config;
        let usable = if *fan == 0 { MAX_OUTPUTS } else { 1 };
        let count = |kind, below| outputs[..below].iter().filter(|&&output| output == kind).count();
        let entity = |(index, &kind): (usize, &i8)| {
            let entity = match kind {
                RELAY => self.output(Category::Switch, index, Vec::new()),
                LIGHT => {
                    // `Dimmer` is for all lights at once.
                    let dims = *light_type > 0 && count(LIGHT, outputs.len()) == 1;
                    self.output(
                        Category::Light,
                        index,
                        if dims { self.light() } else { Vec::new() },
                    )
                }
                // A shutter takes two relays.
                SHUTTER if count(SHUTTER, index) % 2 == 0 => {
                    self.shutter(count(SHUTTER, index) / 2)
                }
                _ => return None,
            };
            let label = labels.get(index).cloned().flatten().unwrap_or_default();
            Some(Entity { label, availability: self.availability(), ..entity })
        };
        outputs.iter().enumerate().take(usable).filter_map(entity).collect()
    }

    /// Each number of each sensor, such as `ENERGY.Power`.
    fn sensors(&self, Sensors { sample }: &Sensors) -> Vec<Entity> {
        let topic = format!("{}/SENSOR", self.telemetry);
        let mut entities = Vec::new();
        for (sensor, values) in sample.iter().filter(|(name, _)| !name.starts_with("Shutter")) {
            let values = values.as_object().into_iter().flatten();
            for (name, _) in values.filter(|(_, value)| value.is_number()) {
                let feeds = vec![Feed::new(&topic, &[sensor, name])];
                let point =
                    Point::new(VALUE, Some(Reading { feeds, meaning: Meaning::Plain }), None);
                let entity = Entity::new(Category::Sensor, &format!("{sensor}_{name}"), [point]);
                entities.push(Entity { availability: self.availability(), ..entity });
            }
        }
        entities
    }

    fn output(&self, category: Category, index: usize, more: Vec<Point>) -> Entity {
        let numbered = format!("POWER{}", index + 1);
        let is_alone = self.config.outputs.iter().skip(1).all(|&kind| kind == 0);
        // An only output goes by `POWER`, unless a setting says otherwise.
        let keys: &[&str] = if is_alone { &["POWER", &numbered] } else { &[&numbered] };
        let bare = |key| Feed::new(&format!("{}/{key}", self.result), &[]);
        let feeds =
            keys.iter().flat_map(|key| self.feeds(&[key], "STATE").into_iter().chain([bare(key)]));
        let state = &self.config.state;
        let words = vec![("ON".into(), state[1].clone()), ("OFF".into(), state[0].clone())];
        let reading = Reading { feeds: feeds.collect(), meaning: Meaning::Words(words.clone()) };
        let power = Point::new(STATE, Some(reading), self.control(keys[0], Input::words(words)));
        Entity::new(category, &numbered, [power].into_iter().chain(more))
    }

    /// What a light has beside its power. Its type is the number of its channels.
    fn light(&self) -> Vec<Point> {
        let point = |name, command, input| {
            let reading =
                Reading { feeds: self.feeds(&[command], "STATE"), meaning: Meaning::Plain };
            Point::new(name, Some(reading), self.control(command, input))
        };
        let mut points =
            vec![point(BRIGHTNESS, "Dimmer", Input::brightness(100.0, Frame::default(), false))];
        if [2, 5].contains(&self.config.light_type) {
            let white = point(WHITE, "CT", Input::whole(153.0, 500.0, Frame::default()));
            points.push(white.with_unit("mired").marked_new());
        }
        if self.config.light_type >= 3 {
            let input = Input::Colour { notation: Notation::Hex, frame: Frame::default() };
            points.push(Point::new(COLOUR, None, self.control("Color", Some(input))).marked_new());
        }
        points
    }

    fn shutter(&self, index: usize) -> Entity {
        let key = format!("Shutter{}", index + 1);
        let control = |input| self.control(&format!("ShutterPosition{}", index + 1), input);
        let read =
            |part, meaning| Some(Reading { feeds: self.feeds(&[&key, part], "SENSOR"), meaning });
        // Inversion turns the direction round with the position, but not OPEN and CLOSE.
        let is_inverted = self.config.shutter_options.get(index).is_some_and(|bits| bits & 1 != 0);
        let (opening, closing) = if is_inverted { ("-1", "1") } else { ("1", "-1") };
        let directions = [("STOP", "0"), ("OPENING", opening), ("CLOSING", closing)];
        let directions = directions.map(|(word, payload)| (word.into(), payload.into())).into();
        let commands = Input::words(verbatim(["OPEN", "CLOSE", "STOP"].map(String::from)));
        let state =
            Point::new(STATE, read("Direction", Meaning::Words(directions)), control(commands));
        let travel =
            if is_inverted { Travel { closed: 100.0, open: 0.0 } } else { Travel::PERCENT };
        let input = Some(Input::Percent { travel, frame: Frame::default() });
        let position =
            Point::new(POSITION, read("Position", Meaning::Percent(travel)), control(input));
        Entity::new(Category::Cover, &key, [state, position.in_percent_open()])
    }

    /// A value comes in the answer to a command, and in the periodic `report`.
    fn feeds(&self, path: &[&str], report: &str) -> Vec<Feed> {
        let topics = [format!("{}/RESULT", self.result), format!("{}/{report}", self.telemetry)];
        topics.iter().map(|topic| Feed::new(topic, path)).collect()
    }

    fn control(&self, command: &str, input: Option<Input>) -> Option<Control> {
        input.map(|input| Control { topic: format!("{}/{command}", self.command), input })
    }

    fn availability(&self) -> Availability {
        let feed = Feed::new(&format!("{}/LWT", self.telemetry), &[]);
        let (online, offline) = (self.config.online.clone(), self.config.offline.clone());
        Availability { signals: vec![Signal { feed, online, offline }], ..Availability::default() }
    }
}
