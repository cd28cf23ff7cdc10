//! One value of an entity: how it is read, and how it is set.

use std::borrow::Cow;

use protocol::device::{Kind, Parameter};
use protocol::text;
use serde_json::{Number, Value};

use super::feeds::{Feed, Feeds, Heard};
use super::template::{Frame, number};

pub const STATE: &str = "state";
pub const BRIGHTNESS: &str = "brightness";
pub const COLOUR: &str = "color";
pub const WHITE: &str = "color_temp";
pub const POSITION: &str = "position";
pub const MODE: &str = "mode";
pub const TEMPERATURE: &str = "temperature";
pub const CURRENT_TEMPERATURE: &str = "current_temperature";
pub const VALUE: &str = "value";

pub const MAX_CHOICES: usize = 64;
const MAX_CHOICE: usize = 64;
const MAX_UNIT: usize = 12;

/// Pairs of our word, such as `LOCK`, and the device's payload for it.
pub type Vocabulary = Vec<(String, String)>;

/// The vocabulary of a device that names its own choices, such as its modes.
pub fn verbatim(choices: impl IntoIterator<Item = String>) -> Vocabulary {
    let choices = choices.into_iter().filter(|choice| is_plain(choice, MAX_CHOICE));
    choices.take(MAX_CHOICES).map(|choice| (choice.clone(), choice)).collect()
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Point {
    pub name: &'static str,
    pub unit: String,
    /// What its values mean, where the name leaves a doubt.
    pub note: &'static str,
    pub reading: Option<Reading>,
    pub control: Option<Control>,
    /// A template that is not supported has cost it its reading or its control.
    pub is_unsupported: bool,
    /// Release 0.1 could not set it, so it is no part of what was adopted then.
    pub is_new: bool,
    /// Its range in Fahrenheit, if the device has named neither a unit nor a range.
    pub fahrenheit: Option<(f64, f64)>,
}

impl Point {
    pub fn new(name: &'static str, reading: Option<Reading>, control: Option<Control>) -> Self {
        Self { name, reading, control, ..Self::default() }
    }

    /// Leaves out a unit that could pass for more in a question.
    pub fn with_unit(mut self, unit: &str) -> Self {
        if is_plain(unit, MAX_UNIT) && !unit.contains(' ') {
            self.unit = unit.into();
        }
        self
    }

    pub fn in_percent_open(self) -> Self {
        Self { note: "0 is closed and 100 is open", ..self.with_unit("%") }
    }

    /// Makes it a press or the like, whose value is shown once and then is null again.
    pub fn momentary(mut self) -> Self {
        let feeds = self.reading.iter_mut().flat_map(|reading| &mut reading.feeds);
        feeds.for_each(|feed| feed.selector.is_momentary = true);
        Self { note: "null except at the moment of a press; watch it", ..self }
    }

    pub fn marked_new(self) -> Self {
        Self { is_new: true, ..self }
    }

    /// What it can be set to now. A goal that only makes sense in Fahrenheit selects that range.
    pub fn input(&self, feeds: &Feeds) -> Option<Cow<'_, Input>> {
        let input = &self.control.as_ref()?.input;
        let goal = || self.reading.as_ref()?.value(feeds).as_f64();
        Some(match (input, self.fahrenheit) {
            (Input::Number { frame, .. }, Some((min, max)))
                if goal().is_some_and(|goal| goal >= min) =>
            {
                Cow::Owned(Input::Number { min, max, frame: frame.clone() })
            }
            _ => Cow::Borrowed(input),
        })
    }

    pub fn is_void(&self) -> bool {
        self.reading.is_none() && self.control.is_none() && !self.is_unsupported
    }

    pub fn feeds(&self) -> impl Iterator<Item = &Feed> {
        self.reading.iter().flat_map(|reading| &reading.feeds)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    /// The one that spoke last counts.
    pub feeds: Vec<Feed>,
    pub meaning: Meaning,
}

impl Reading {
    pub fn latest<'a>(&self, feeds: &'a Feeds) -> Option<&'a Heard> {
        self.feeds.iter().filter_map(|feed| feeds.heard(feed)).max_by_key(|heard| heard.at)
    }

    /// Whether release 0.1 could not read it.
    pub fn is_new(&self) -> bool {
        self.feeds.iter().any(|feed| feed.selector.is_new)
    }

    pub fn value(&self, feeds: &Feeds) -> Value {
        self.latest(feeds).and_then(|heard| self.meaning.of(&heard.text)).unwrap_or_default()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Meaning {
    /// A number or a truth value if it looks like one, and else text.
    Plain,
    Words(Vocabulary),
    Percent(Travel),
}

impl Meaning {
    /// None if `text` says nothing certain.
    pub fn of(&self, text: &str) -> Option<Value> {
        match (self, text) {
            (_, "") | (Self::Plain, "None") => None,
            (Self::Plain, "True" | "False") => Some((text == "True").into()),
            (Self::Plain, _) => Some(text.parse::<Number>().map_or(text.into(), Value::Number)),
            (Self::Words(words), _) => sole_word(words, text).map(Value::from),
            (Self::Percent(travel), _) => travel.percent(number(text)?).map(Value::from),
        }
    }

    /// Whether any message could show `value`.
    pub fn can_show(&self, value: &Value) -> bool {
        match self {
            Self::Words(words) => {
                words.iter().any(|(word, text)| value == word && sole_word(words, text).is_some())
            }
            Self::Plain | Self::Percent(_) => true,
        }
    }
}

/// The word for `payload`, unless it has none or several.
pub fn sole_word<'a>(words: &'a Vocabulary, payload: &str) -> Option<&'a str> {
    let mut matches = words.iter().filter(|(_, known)| known == payload);
    matches.next().filter(|_| matches.next().is_none()).map(|(word, _)| word.as_str())
}

/// A device's own numbers for the two ends of a position.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Travel {
    pub closed: f64,
    pub open: f64,
}

impl Travel {
    pub const PERCENT: Self = Self { closed: 0.0, open: 100.0 };

    pub fn at(self, percent: f64) -> i64 {
        (self.closed + (self.open - self.closed) * percent / 100.0).round() as i64
    }

    fn percent(self, position: f64) -> Option<i64> {
        let percent = ((position - self.closed) / (self.open - self.closed) * 100.0).round();
        (0.0..=100.0).contains(&percent).then_some(percent as i64)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Control {
    pub topic: String,
    pub input: Input,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Words(Vocabulary),
    Number { min: f64, max: f64, frame: Frame },
    Brightness { max: i32, frame: Frame, turns_on: bool },
    Percent { travel: Travel, frame: Frame },
    Whole { min: i32, max: i32, frame: Frame },
    Colour { notation: Notation, frame: Frame },
}

/// How a device wants a colour written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Notation {
    Hex,
    Commas,
    Json,
}

impl Notation {
    pub fn of(self, [red, green, blue]: [u8; 3]) -> String {
        match self {
            Self::Hex => format!("#{red:02X}{green:02X}{blue:02X}"),
            Self::Commas => format!("{red},{green},{blue}"),
            Self::Json => format!(r#"{{"r":{red},"g":{green},"b":{blue}}}"#),
        }
    }
}

impl Input {
    /// Leaves out any word that could pass for more in a question. None if none is left.
    pub fn words(words: impl IntoIterator<Item = (String, String)>) -> Option<Self> {
        let mut kept = Vocabulary::new();
        for (word, payload) in words.into_iter().take(MAX_CHOICES) {
            if is_plain(&word, MAX_CHOICE) && kept.iter().all(|(known, _)| *known != word) {
                kept.push((word, payload));
            }
        }
        (!kept.is_empty()).then_some(Self::Words(kept))
    }

    pub fn number(min: f64, max: f64, frame: Frame) -> Option<Self> {
        (min <= max).then_some(Self::Number { min, max, frame })
    }

    pub fn whole(min: f64, max: f64, frame: Frame) -> Option<Self> {
        (min <= max).then_some(Self::Whole { min: min as i32, max: max as i32, frame })
    }

    pub fn brightness(max: f64, frame: Frame, turns_on: bool) -> Option<Self> {
        (max >= 1.0).then_some(Self::Brightness { max: max as i32, frame, turns_on })
    }

    pub fn parameter(&self, name: &str) -> Parameter {
        match self {
            Self::Words(words) => Parameter::default()
                .with_name(name)
                .with_kind(Kind::String)
                .with_choices(Vec::from_iter(words.iter().map(|(word, _)| word.clone()))),
            Self::Number { min, max, .. } => Parameter::number(name, *min, *max),
            // Lights disagree on whether zero is off.
            Self::Brightness { max, .. } => Parameter::integer(name, 1, *max),
            Self::Percent { .. } => Parameter::integer(name, 0, 100),
            Self::Whole { min, max, .. } => Parameter::integer(name, *min, *max),
            Self::Colour { .. } => Parameter::default().with_name(name).with_kind(Kind::Colour),
        }
    }

    /// The payload that sets `value`, if that is allowed.
    pub fn payload(&self, value: &Value) -> Option<String> {
        let within = |min, max| value.as_f64().filter(|number| (min..=max).contains(number));
        let whole = |min, max| within(min, max).filter(|number| number.fract() == 0.0);
        Some(match self {
            Self::Words(words) => words.iter().find(|(word, _)| value == word)?.1.clone(),
            Self::Number { min, max, frame } => frame.around(within(*min, *max)?),
            Self::Brightness { max, frame, .. } => frame.around(whole(1.0, (*max).into())?),
            Self::Percent { travel, frame } => frame.around(travel.at(whole(0.0, 100.0)?)),
            Self::Whole { min, max, frame } => frame.around(whole((*min).into(), (*max).into())?),
            Self::Colour { notation, frame } => {
                frame.around(notation.of(Parameter::colour(value)?))
            }
        })
    }
}

fn is_plain(word: &str, max_bytes: usize) -> bool {
    !word.is_empty() && !word.contains([',', '=']) && text::line(word, max_bytes) == word
}
