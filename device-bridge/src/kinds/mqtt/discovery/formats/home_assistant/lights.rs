//! The points of a light, in each of Home Assistant's three schemas.

use super::MAX_PAYLOAD;
use super::config::Config;
use super::points::{Draft, power};
use crate::kinds::mqtt::discovery::point::{
    BRIGHTNESS, COLOUR, Input, Meaning, Notation, Point, STATE, WHITE, verbatim,
};
use crate::kinds::mqtt::discovery::template::{Frame, is_fixed, with_only};

pub fn points(config: &Config) -> Vec<Point> {
    let max = config.number_or("brightness_scale", 255.0);
    match config.text("schema").as_deref() {
        Some("json") => in_json(config, max),
        Some("template") => by_templates(config),
        _ => basic(config, max),
    }
}

fn basic(config: &Config, max: f64) -> Vec<Point> {
    let turns_on = config.text("on_command_type").is_some_and(|kind| kind == "brightness");
    let brightness = Draft::new(config, BRIGHTNESS)
        .read(("brightness_state_topic", "brightness_value_template"), Meaning::Plain)
        .set(("brightness_command_topic", "brightness_command_template"), |frame| {
            Input::brightness(max, frame, turns_on)
        });
    let (unit, least, most) = whites(config);
    let white = Draft::new(config, WHITE)
        .read(("color_temp_state_topic", "color_temp_value_template"), Meaning::Plain)
        .set(("color_temp_command_topic", "color_temp_command_template"), |frame| {
            Input::whole(least, most, frame)
        });
    let input = Input::Colour { notation: Notation::Commas, frame: Frame::default() };
    let colour = match config.has("rgb_command_template") {
        true => Draft::new(config, COLOUR).unsupported("rgb_command_topic"),
        false => Draft::new(config, COLOUR).send("rgb_command_topic", Some(input)),
    };
    let white = white.done().with_unit(unit).marked_new();
    vec![power(config), brightness.done(), white, colour.done().marked_new()]
}

fn in_json(config: &Config, max: f64) -> Vec<Point> {
    let words = verbatim(["ON".to_owned(), "OFF".to_owned()]);
    let commands = words.iter().map(|(word, _)| (word.clone(), format!(r#"{{"state":"{word}"}}"#)));
    let state = Draft::new(config, STATE)
        .send("command_topic", Input::words(commands))
        .read_json("state", Meaning::Words(words));
    let on_with = |key| Frame { before: format!(r#"{{"state":"ON","{key}":"#), after: "}".into() };
    let number = |name, input| {
        Draft::new(config, name).read_json(name, Meaning::Plain).send("command_topic", input).done()
    };
    let modes = Vec::from_iter(config.texts("supported_color_modes"));
    let mut points = vec![state.done()];
    if config.is_set("brightness") || modes.iter().any(|mode| mode != "onoff") {
        points.push(number(BRIGHTNESS, Input::brightness(max, on_with(BRIGHTNESS), true)));
    }
    if modes.iter().any(|mode| mode == WHITE) {
        let (unit, min, max) = whites(config);
        points.push(
            number(WHITE, Input::whole(min, max, on_with(WHITE))).with_unit(unit).marked_new(),
        );
    }
    if modes.iter().any(|mode| mode.starts_with("rgb")) {
        let input = Input::Colour { notation: Notation::Json, frame: on_with(COLOUR) };
        points.push(
            Draft::new(config, COLOUR).send("command_topic", Some(input)).done().marked_new(),
        );
    }
    points
}

fn by_templates(config: &Config) -> Vec<Point> {
    let states = vec![("ON".into(), "on".into()), ("OFF".into(), "off".into())];
    let state =
        Draft::new(config, STATE).read(("state_topic", "state_template"), Meaning::Words(states));
    let [on, off] = ["command_on_template", "command_off_template"]
        .map(|key| config.text(key).unwrap_or_default());
    let command = |word: &str, template| {
        let is_plain =
            |payload: &String| is_fixed(payload) && (1..=MAX_PAYLOAD).contains(&payload.len());
        Some((word.to_owned(), with_only(None, template).filter(is_plain)?.trim().to_owned()))
    };
    let Some(commands) = command("ON", &on).zip(command("OFF", &off)) else {
        return vec![state.unsupported("command_topic").done()];
    };
    let state = state.send("command_topic", Input::words(<[_; 2]>::from(commands))).done();
    let frame = with_only(Some(BRIGHTNESS), &on).and_then(|left| Frame::parse(&left, BRIGHTNESS));
    let mut brightness = Draft::new(config, BRIGHTNESS)
        .send("command_topic", frame.and_then(|frame| Input::brightness(255.0, frame, true)));
    if config.has("brightness_template") {
        brightness = brightness.read(("state_topic", "brightness_template"), Meaning::Plain);
    }
    vec![
        Point { is_new: !is_fixed(&on) || !is_fixed(&off), ..state },
        brightness.done().marked_new(),
    ]
}

/// The unit of its colour temperature, and the two ends.
fn whites(config: &Config) -> (&'static str, f64, f64) {
    match config.is_set("color_temp_kelvin") {
        true => {
            ("K", config.number_or("min_kelvin", 2000.0), config.number_or("max_kelvin", 6535.0))
        }
        false => {
            ("mired", config.number_or("min_mireds", 153.0), config.number_or("max_mireds", 500.0))
        }
    }
}
