//! The points of each platform, with Home Assistant's defaults.

use super::config::Config;
use super::lights;
use super::points::{COMMAND, Draft, ON_OFF, REPORT, power, vocabulary};
use crate::kinds::mqtt::discovery::entity::Category;
use crate::kinds::mqtt::discovery::point::{
    CURRENT_TEMPERATURE, Input, MODE, Meaning, POSITION, Point, STATE, TEMPERATURE, Travel, VALUE,
    Vocabulary, verbatim,
};
use crate::kinds::mqtt::discovery::template::Frame;

const TRAVEL_STATES: &[(&str, &str, &str)] = &[
    ("OPEN", "state_open", "open"),
    ("CLOSE", "state_closed", "closed"),
    ("OPENING", "state_opening", "opening"),
    ("CLOSING", "state_closing", "closing"),
];
const OPEN_CLOSE: &[(&str, &str, &str)] =
    &[("OPEN", "payload_open", "OPEN"), ("CLOSE", "payload_close", "CLOSE")];
const CLIMATE_MODES: &[&str] = &["auto", "off", "cool", "heat", "dry", "fan_only"];
const WATER_HEATER_MODES: &[&str] =
    &["off", "eco", "electric", "gas", "heat_pump", "high_demand", "performance"];

pub fn read(platform: &str, config: &Config) -> (Category, Vec<Point>) {
    match platform {
        "lock" => (Category::Lock, vec![lock(config)]),
        "cover" => (Category::Cover, cover(config)),
        "valve" => (Category::Valve, valve(config)),
        "climate" => (Category::Climate, heating(config, CLIMATE_MODES, (7.0, 35.0))),
        "water_heater" => {
            (Category::WaterHeater, heating(config, WATER_HEATER_MODES, (43.3, 60.0)))
        }
        "fan" => (Category::Fan, vec![power(config)]),
        "light" => (Category::Light, lights::points(config)),
        "scene" => (Category::Scene, vec![scene(config)]),
        "event" => (Category::Sensor, vec![event(config)]),
        "device_automation" => (Category::Sensor, vec![trigger(config)]),
        "switch" => (Category::Switch, vec![switch(config)]),
        "binary_sensor" => (Category::Sensor, vec![binary_sensor(config)]),
        "sensor" => (Category::Sensor, vec![measured(config, value(config))]),
        "number" => (Category::Other, vec![number(config)]),
        "select" => (Category::Other, vec![select(config)]),
        "button" => (Category::Other, vec![button(config)]),
        _ => (Category::Other, vec![value(config).done()]),
    }
}

fn lock(config: &Config) -> Point {
    let mut states = vocabulary(
        config,
        &[
            ("LOCK", "state_locked", "LOCKED"),
            ("UNLOCK", "state_unlocked", "UNLOCKED"),
            ("LOCKING", "state_locking", "LOCKING"),
            ("UNLOCKING", "state_unlocking", "UNLOCKING"),
            ("JAMMED", "state_jammed", "JAMMED"),
        ],
    );
    let mut commands = vocabulary(
        config,
        &[("LOCK", "payload_lock", "LOCK"), ("UNLOCK", "payload_unlock", "UNLOCK")],
    );
    if let Some(payload) = config.text("payload_open") {
        commands.push(("OPEN".into(), payload));
        let rows = [("OPEN", "state_open", "OPEN"), ("OPENING", "state_opening", "OPENING")];
        states.extend(vocabulary(config, &rows));
    }
    Draft::new(config, STATE)
        .read(REPORT, Meaning::Words(states))
        .set_words(COMMAND, commands)
        .done()
}

fn cover(config: &Config) -> Vec<Point> {
    let states = [TRAVEL_STATES, &[("STOP", "state_stopped", "stopped")]].concat();
    let commands = [OPEN_CLOSE, &[("STOP", "payload_stop", "STOP")]].concat();
    let state = Draft::new(config, STATE)
        .read(REPORT, Meaning::Words(vocabulary(config, &states)))
        .send("command_topic", Input::words(vocabulary(config, &commands)));
    let travel = travel(config);
    let position = Draft::new(config, POSITION)
        .read(("position_topic", "position_template"), Meaning::Percent(travel));
    // A template's `position` is a percentage, and its `value` is in the device's own range.
    let template = config.text("set_position_template");
    let position = match template.and_then(|text| Frame::parse(&text, "position")) {
        Some(frame) => position
            .send("set_position_topic", Some(Input::Percent { travel: Travel::PERCENT, frame })),
        None => position.set(("set_position_topic", "set_position_template"), |frame| {
            Some(Input::Percent { travel, frame })
        }),
    };
    vec![state.done(), position.done().in_percent_open()]
}

fn valve(config: &Config) -> Vec<Point> {
    let stop = config.text("payload_stop").map(|payload| ("STOP".to_owned(), payload));
    let state = Draft::new(config, STATE);
    if !config.is_set("reports_position") {
        let commands = vocabulary(config, OPEN_CLOSE).into_iter().chain(stop).collect();
        let states = Meaning::Words(vocabulary(config, TRAVEL_STATES));
        return vec![state.read(REPORT, states).set_words(COMMAND, commands).done()];
    }
    let travel = travel(config);
    let ends = [("OPEN", 100.0), ("CLOSE", 0.0)];
    let ends = ends.map(|(word, percent)| (word.to_owned(), travel.at(percent).to_string()));
    let position = Draft::new(config, POSITION)
        .read(REPORT, Meaning::Percent(travel))
        .set(COMMAND, |frame| Some(Input::Percent { travel, frame }));
    let state = state.set_words(COMMAND, ends.into_iter().chain(stop).collect());
    vec![state.done(), position.done().in_percent_open()]
}

fn travel(config: &Config) -> Travel {
    let closed = config.number_or("position_closed", 0.0);
    Travel { closed, open: config.number_or("position_open", 100.0) }
}

fn heating(config: &Config, default_modes: &[&str], celsius: (f64, f64)) -> Vec<Point> {
    let modes = if config.has("modes") {
        verbatim(config.texts("modes"))
    } else {
        verbatim(default_modes.iter().map(|&mode| mode.to_owned()))
    };
    let mode = Draft::new(config, MODE)
        .read(("mode_state_topic", "mode_state_template"), Meaning::Words(modes.clone()))
        .set_words(("mode_command_topic", "mode_command_template"), modes);
    let fahrenheit = |celsius: f64| (celsius * 1.8 + 32.0).round();
    let (unit, min, max) = match config.text("temperature_unit").as_deref() {
        Some("F") => ("°F", fahrenheit(celsius.0), fahrenheit(celsius.1)),
        Some("C") => ("°C", celsius.0, celsius.1),
        _ => ("", celsius.0, celsius.1),
    };
    let is_open = unit.is_empty() && !config.has("min_temp") && !config.has("max_temp");
    let (min, max) = (config.number_or("min_temp", min), config.number_or("max_temp", max));
    let target = Draft::new(config, TEMPERATURE)
        .read(("temperature_state_topic", "temperature_state_template"), Meaning::Plain)
        .set(("temperature_command_topic", "temperature_command_template"), |frame| {
            Input::number(min, max, frame)
        });
    let current = Draft::new(config, CURRENT_TEMPERATURE)
        .read(("current_temperature_topic", "current_temperature_template"), Meaning::Plain);
    let power = Draft::new(config, STATE)
        .set_words(("power_command_topic", "power_command_template"), vocabulary(config, ON_OFF));
    let fahrenheit = is_open.then(|| (fahrenheit(celsius.0), fahrenheit(celsius.1)));
    let target = Point { fahrenheit, ..target.done() };
    vec![mode.done(), target.with_unit(unit), current.done().with_unit(unit), power.done()]
}

/// The state of a fan or of a basic light.
fn switch(config: &Config) -> Point {
    let commands = vocabulary(config, ON_OFF);
    let state = |(word, payload): &(String, String)| {
        let own = config.text(&format!("state_{}", word.to_lowercase()));
        (word.clone(), own.unwrap_or_else(|| payload.clone()))
    };
    let states = Meaning::Words(Vocabulary::from_iter(commands.iter().map(state)));
    Draft::new(config, STATE).read(REPORT, states).set_words(COMMAND, commands).done()
}

fn binary_sensor(config: &Config) -> Point {
    let note = match config.text("device_class").as_deref() {
        Some("door" | "garage_door" | "opening" | "window") => "ON means open",
        Some("lock") => "ON means unlocked",
        Some("battery") => "ON means low",
        _ => "",
    };
    let state = Draft::new(config, STATE).read(REPORT, Meaning::Words(vocabulary(config, ON_OFF)));
    Point { note, ..state.done() }
}

fn number(config: &Config) -> Point {
    let (min, max) = (config.number_or("min", 1.0), config.number_or("max", 100.0));
    measured(config, value(config).set(COMMAND, |frame| Input::number(min, max, frame)))
}

fn select(config: &Config) -> Point {
    let options = verbatim(config.texts("options"));
    let value = Draft::new(config, VALUE).read(REPORT, Meaning::Words(options.clone()));
    value.set_words(COMMAND, options).done()
}

fn button(config: &Config) -> Point {
    let press = vocabulary(config, &[("PRESS", "payload_press", "PRESS")]);
    Draft::new(config, STATE).set_words(COMMAND, press).done()
}

fn scene(config: &Config) -> Point {
    let on = vocabulary(config, &[("ON", "payload_on", "ON")]);
    Draft::new(config, STATE).send("command_topic", Input::words(on)).done().marked_new()
}

/// A button's presses. A template would make a whole JSON object, and so none is supported.
fn event(config: &Config) -> Point {
    let (draft, kinds) = (Draft::new(config, VALUE), verbatim(config.texts("event_types")));
    match config.has("value_template") {
        true => draft.unsupported("state_topic").done(),
        false => draft.read_json("event_type", Meaning::Words(kinds)).done().momentary(),
    }
}

/// One kind of press of one button.
fn trigger(config: &Config) -> Point {
    let only =
        config.text("payload").map(|payload| Meaning::Words(vec![("PRESS".into(), payload)]));
    let keys = ("topic", "value_template");
    Draft::new(config, VALUE).read(keys, only.unwrap_or(Meaning::Plain)).done().momentary()
}

fn value(config: &Config) -> Draft<'_> {
    Draft::new(config, VALUE).read(REPORT, Meaning::Plain)
}

fn measured(config: &Config, draft: Draft) -> Point {
    draft.done().with_unit(&config.text("unit_of_measurement").unwrap_or_default())
}
