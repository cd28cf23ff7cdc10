//! The points of each platform, with Home Assistant's defaults.

use super::config::Config;
use super::points::{Draft, Keys, vocabulary};
use crate::kinds::mqtt::discovery::entity::Category;
use crate::kinds::mqtt::discovery::point::{
    BRIGHTNESS, CURRENT_TEMPERATURE, Input, MODE, Meaning, POSITION, Point, STATE, TEMPERATURE,
    Travel, VALUE, Vocabulary, verbatim,
};
use crate::kinds::mqtt::discovery::template::{Frame, is_fixed};

const REPORT: Keys = ("state_topic", "value_template");
const COMMAND: Keys = ("command_topic", "command_template");
const ON_OFF: &[(&str, &str, &str)] = &[("ON", "payload_on", "ON"), ("OFF", "payload_off", "OFF")];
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
        "light" => (Category::Light, light(config)),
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
    vec![mode.done(), target.done().with_unit(unit), current.done().with_unit(unit), power.done()]
}

/// The state of a fan or of a basic light.
fn power(config: &Config) -> Point {
    let words = vocabulary(config, ON_OFF);
    let own = "state_value_template";
    let report = if config.has(own) { ("state_topic", own) } else { REPORT };
    let state = Draft::new(config, STATE).read(report, Meaning::Words(words.clone()));
    state.set_words(COMMAND, words).done()
}

fn light(config: &Config) -> Vec<Point> {
    let max = config.number_or("brightness_scale", 255.0);
    match config.text("schema").as_deref() {
        Some("json") => json_light(config, max),
        Some("template") => vec![template_light(config)],
        _ => {
            let turns_on = config.text("on_command_type").is_some_and(|kind| kind == "brightness");
            let brightness = Draft::new(config, BRIGHTNESS)
                .read(("brightness_state_topic", "brightness_value_template"), Meaning::Plain)
                .set(("brightness_command_topic", "brightness_command_template"), |frame| {
                    Input::brightness(max, frame, turns_on)
                });
            vec![power(config), brightness.done()]
        }
    }
}

fn json_light(config: &Config, max: f64) -> Vec<Point> {
    let words = verbatim(["ON".to_owned(), "OFF".to_owned()]);
    let commands = words.iter().map(|(word, _)| (word.clone(), format!(r#"{{"state":"{word}"}}"#)));
    let state = Draft::new(config, STATE)
        .send("command_topic", Input::words(commands))
        .read_json("state", Meaning::Words(words));
    let mut points = vec![state.done()];
    if config.is_set("brightness")
        || config.texts("supported_color_modes").any(|mode| mode != "onoff")
    {
        let frame = Frame { before: r#"{"state":"ON","brightness":"#.into(), after: "}".into() };
        let brightness = Draft::new(config, BRIGHTNESS)
            .read_json("brightness", Meaning::Plain)
            .send("command_topic", Input::brightness(max, frame, true));
        points.push(brightness.done());
    }
    points
}

fn template_light(config: &Config) -> Point {
    let states = vec![("ON".into(), "on".into()), ("OFF".into(), "off".into())];
    let state =
        Draft::new(config, STATE).read(("state_topic", "state_template"), Meaning::Words(states));
    let command = |word: &str, key| {
        let payload = config
            .text(key)
            .filter(|payload| is_fixed(payload) && payload.len() <= super::MAX_PAYLOAD)?;
        Some((word.to_owned(), payload.trim().to_owned()))
    };
    match command("ON", "command_on_template").zip(command("OFF", "command_off_template")) {
        Some((on, off)) => state.send("command_topic", Input::words([on, off])).done(),
        None => state.unsupported("command_topic").done(),
    }
}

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

fn value(config: &Config) -> Draft<'_> {
    Draft::new(config, VALUE).read(REPORT, Meaning::Plain)
}

fn measured(config: &Config, draft: Draft) -> Point {
    draft.done().with_unit(&config.text("unit_of_measurement").unwrap_or_default())
}
