//! What a call publishes, and whether the device's state has shown it since.

use std::collections::HashSet;

use protocol::device::Values;
use protocol::text;
use serde_json::Value;

use super::availability::Availability;
use super::entity::Entity;
use super::feeds::{Feeds, Moment};
use super::motion::{Effect, Motor, RESTING};
use super::point::{BRIGHTNESS, COLOUR, Control, Input, POSITION, Reading, STATE, WHITE};

/// Messages to publish, in order and never retained.
#[derive(Debug, Clone)]
pub struct Write {
    /// Each topic and payload.
    pub publishes: Vec<(String, String)>,
    /// The state that would confirm it may be no more than an echo of the command.
    pub only_echoes: bool,
    /// Why a part of a stop was not sent.
    pub shortfall: Option<&'static str>,
    /// A stop leaves a cover alone that does not say it is at rest, but shows no sign of motion.
    pub presumes_rest: bool,
    pub(super) effects: Vec<(Motor, Effect)>,
    expected: Vec<Expectation>,
    /// Some of it can never be confirmed.
    is_blind: bool,
    made_at: Moment,
}

#[derive(Debug, Clone)]
struct Expectation {
    reading: Reading,
    value: Value,
    takes_any_rest: bool,
    availability: Availability,
}

/// What the messages since a [`Write`] say of it, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// They show all that was asked for.
    Confirmed,
    /// None has come yet.
    NoWord,
    /// They show something else.
    Differs,
    /// None ever can: there is no state topic, or its template is not supported.
    CannotTell,
}

impl Write {
    pub(super) fn new(made_at: Moment) -> Self {
        let (publishes, shortfall, effects, expected) = Default::default();
        Self {
            publishes,
            only_echoes: false,
            shortfall,
            presumes_rest: false,
            effects,
            expected,
            is_blind: false,
            made_at,
        }
    }

    /// Adds what sets `args` on `entity`, or says what is wrong with them.
    pub(super) fn add(
        &mut self,
        entity: &Entity,
        args: &Values,
        feeds: &Feeds,
    ) -> Result<(), String> {
        let control = |name: &str| entity.point(name)?.control.as_ref();
        if let Some(name) = args.keys().find(|name| control(name).is_none()) {
            return Err(format!("there is no `{}` to set", text::line(name, 100)));
        }
        if let Some(mistake) = mistake(args) {
            return Err(mistake.into());
        }
        let lights_up = args.contains_key(BRIGHTNESS)
            && control(BRIGHTNESS).is_some_and(|control| {
                matches!(control.input, Input::Brightness { turns_on: true, .. })
            });
        for point in &entity.points {
            let (Some(value), Some(Control { topic, .. }), Some(input)) =
                (args.get(point.name), &point.control, point.input(feeds))
            else {
                continue;
            };
            let payload = input.payload(value).ok_or_else(|| {
                format!("{} cannot be {}", point.name, text::line(&value.to_string(), 100))
            })?;
            if !(lights_up && point.name == STATE) {
                self.publishes.push((topic.clone(), payload));
                self.expect(entity, point.name, value);
            }
        }
        if lights_up {
            self.expect(entity, STATE, &"ON".into());
        }
        self.effects
            .extend(Motor::of(entity).map(|motor| (motor, Effect::of(entity, args, feeds))));
        Ok(())
    }

    /// Notes that a part of what was wanted cannot be done.
    pub(super) fn fall_short(&mut self, cause: &'static str) {
        (self.is_blind, self.shortfall) = (true, Some(cause));
    }

    /// Entities may share a command, and a second press of one button undoes the first.
    pub(super) fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        self.publishes.retain(|publish| seen.insert(publish.clone()));
    }

    pub(super) fn verdict(&self, feeds: &Feeds) -> Verdict {
        // The server hands our own commands back to us, and they confirm nothing.
        let mut heard_on = self.expected.iter().flat_map(|expected| &expected.reading.feeds);
        let hears_itself =
            heard_on.any(|feed| self.publishes.iter().any(|(topic, _)| *topic == feed.topic));
        if self.is_blind || hears_itself {
            return Verdict::CannotTell;
        }
        // A stop expects nothing of what is at rest already.
        let verdicts = self.expected.iter().map(|expected| expected.verdict(feeds, self.made_at));
        verdicts.max().unwrap_or(Verdict::Confirmed)
    }

    /// Makes the confirmation wait for the point `name` to show `value`.
    pub(super) fn expect(&mut self, entity: &Entity, name: &str, value: &Value) {
        self.only_echoes |= entity.only_echoes;
        // Some covers never say `stopped`, only `open` or `closed`. An echo's OPEN may be an old one.
        let takes_any_rest = name == STATE && value == "STOP" && !entity.only_echoes;
        let shown_by = |name, value: Value| {
            let reading = entity.point(name)?.reading.clone()?;
            let availability = entity.availability.clone();
            let can_show = reading.meaning.can_show(&value);
            can_show.then_some(Expectation { reading, value, takes_any_rest, availability })
        };
        let by_position = || match value.as_str()? {
            "OPEN" => shown_by(POSITION, 100.into()),
            "CLOSE" => shown_by(POSITION, 0.into()),
            _ => None,
        };
        match shown_by(name, value.clone()).or_else(by_position) {
            Some(expectation) => self.expected.push(expectation),
            None => self.is_blind = true,
        }
    }
}

impl Expectation {
    fn verdict(&self, feeds: &Feeds, since: Moment) -> Verdict {
        // A hub may repeat what it last knew of a device that it cannot reach.
        let heard = self.reading.latest(feeds).filter(|_| self.availability.is_online(feeds));
        let fresh =
            heard.filter(|heard| heard.at > since && !heard.is_retained && !heard.text.is_empty());
        let Some(fresh) = fresh else { return Verdict::NoWord };
        let shown = self.reading.meaning.of(&fresh.text).unwrap_or_default();
        let is_same = match shown.as_f64().zip(self.value.as_f64()) {
            // Firmware that holds 21.3 in 32 bits may print 21.299999.
            Some((shown, wanted)) => {
                (shown - wanted).abs() <= wanted.abs() * f64::from(f32::EPSILON)
            }
            None if self.takes_any_rest => RESTING.iter().any(|word| shown == *word),
            None => shown == self.value,
        };
        if is_same { Verdict::Confirmed } else { Verdict::Differs }
    }
}

/// Why arguments that are each allowed make no sense together.
fn mistake(args: &Values) -> Option<&'static str> {
    match args.get(STATE) {
        _ if args.contains_key(COLOUR) && args.contains_key(WHITE) => {
            Some("give a color or a color_temp, not both")
        }
        None if args.is_empty() => Some("give at least one value"),
        Some(_) if args.contains_key(POSITION) => Some("give a state or a position, not both"),
        Some(state)
            if state != "ON"
                && [BRIGHTNESS, COLOUR, WHITE].iter().any(|name| args.contains_key(*name)) =>
        {
            Some("a brightness or a colour goes only with the state ON")
        }
        _ => None,
    }
}
