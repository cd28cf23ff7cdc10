//! Makes points from the pairs of topic and template that every platform has.

use super::config::Config;
use crate::kinds::mqtt::discovery::feeds::Feed;
use crate::kinds::mqtt::discovery::point::{
    Control, Input, Meaning, Point, Reading, STATE, Vocabulary,
};
use crate::kinds::mqtt::discovery::template::{Frame, Selector};

/// The keys of a topic and of its template.
pub type Keys = (&'static str, &'static str);

pub const REPORT: Keys = ("state_topic", "value_template");
pub const COMMAND: Keys = ("command_topic", "command_template");
pub const ON_OFF: &[(&str, &str, &str)] =
    &[("ON", "payload_on", "ON"), ("OFF", "payload_off", "OFF")];

/// A point in the making.
pub struct Draft<'a> {
    config: &'a Config,
    point: Point,
}

impl<'a> Draft<'a> {
    pub fn new(config: &'a Config, name: &'static str) -> Self {
        Self { config, point: Point::new(name, None, None) }
    }

    pub fn read(mut self, (topic, template): Keys, meaning: Meaning) -> Self {
        let feed = feed(self.config, topic, template);
        self.point.is_unsupported |= feed.is_none() && self.config.topic(topic).is_some();
        self.point.reading = feed.map(|feed| Reading { feeds: vec![feed], meaning });
        self
    }

    /// Reads `key` from a state that is JSON.
    pub fn read_json(mut self, key: &str, meaning: Meaning) -> Self {
        let feed = self.config.topic("state_topic").map(|topic| Feed::new(&topic, &[key]));
        self.point.reading = feed.map(|feed| Reading { feeds: vec![feed], meaning });
        self
    }

    pub fn set(self, keys: Keys, input: impl FnOnce(Frame) -> Option<Input>) -> Self {
        let template = self.config.text(keys.1);
        match template.map_or(Some(Frame::default()), |text| Frame::parse(&text, "value")) {
            Some(frame) => self.send(keys.0, input(frame)),
            None => self.unsupported(keys.0),
        }
    }

    pub fn set_words(self, keys: Keys, words: Vocabulary) -> Self {
        self.set(keys, |frame| {
            Input::words(words.into_iter().map(|(word, payload)| (word, frame.around(payload))))
        })
    }

    /// Sends `input` as it is, with no template.
    pub fn send(mut self, topic: &str, input: Option<Input>) -> Self {
        let control = self.config.topic(topic).zip(input);
        self.point.control = control.map(|(topic, input)| Control { topic, input });
        self
    }

    /// Marks the point, if it has the `topic` that cannot be used.
    pub fn unsupported(mut self, topic: &str) -> Self {
        self.point.is_unsupported |= self.config.topic(topic).is_some();
        self
    }

    pub fn done(self) -> Point {
        self.point
    }
}

/// None if there is no such topic, or its template is not supported.
pub fn feed(config: &Config, topic: &str, template: &str) -> Option<Feed> {
    let selector =
        config.text(template).map_or(Some(Selector::default()), |text| Selector::parse(&text));
    Some(Feed { topic: config.topic(topic)?, selector: selector? })
}

/// From rows of our word, the key of its payload, and the payload's default.
pub fn vocabulary(config: &Config, rows: &[(&str, &str, &str)]) -> Vocabulary {
    let pair =
        |&(word, key, default): &(&str, _, _)| Some((word.into(), config.text_or(key, default)?));
    rows.iter().filter_map(pair).collect()
}

/// The switch of a light or a fan.
pub fn power(config: &Config) -> Point {
    let words = vocabulary(config, ON_OFF);
    let own = "state_value_template";
    let report = if config.has(own) { ("state_topic", own) } else { REPORT };
    let state = Draft::new(config, STATE).read(report, Meaning::Words(words.clone()));
    state.set_words(COMMAND, words).done()
}
