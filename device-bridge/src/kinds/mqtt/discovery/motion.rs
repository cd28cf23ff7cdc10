//! Follows whether each cover, valve and lock is moving, so that a stop starts none of them.
//!
//! Discovery does not tell what a command does at rest. On a one-relay garage opener `STOP` is a
//! press of its only button, and a radio blind takes it as "go to the favourite position". So a
//! motion is believed only on recent evidence, and any doubt makes it [`Phase::Unknown`].

use std::collections::HashMap;
use std::time::Duration;

use protocol::device::Values;
use serde_json::Value;

use super::entity::{Category, Entity};
use super::feeds::{Feeds, Moment};
use super::point::{POSITION, STATE};
use crate::os::Time;

/// How long our own command counts as motion. It is short, since a garage door that reports
/// nothing may have arrived soon after.
const AFTER_COMMAND: Duration = Duration::from_secs(10);
/// How long a report of motion counts, in case the report of its end is lost.
const AFTER_REPORT: Duration = Duration::from_secs(120);
/// How soon a source that echoes commands has done so.
const ECHO: Duration = Duration::from_secs(1);

const MOVING: &[&str] = &["OPENING", "CLOSING", "LOCKING", "UNLOCKING"];
pub const RESTING: &[&str] = &["OPEN", "CLOSE", "STOP", "LOCK", "UNLOCK"];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Phase {
    #[default]
    Unknown,
    /// It says so itself.
    Resting,
    /// We have set it going, and it has not reported that.
    Commanded { goal: Option<i64> },
    /// It says so itself. The direction is None if we have commanded it since.
    Moving { direction: Option<&'static str> },
    /// This motion has had its one `STOP`. Reports of the same direction are still that motion.
    Stopping { direction: Option<&'static str> },
}

/// Names an entity in a way that outlasts a new announcement of it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Motor {
    key: String,
    command_topic: String,
}

impl Motor {
    /// None for an entity that does not travel.
    pub fn of(entity: &Entity) -> Option<Self> {
        let travels = matches!(entity.category, Category::Cover | Category::Valve | Category::Lock);
        let topic = entity.command_topics().next().filter(|_| travels)?;
        Some(Self { key: entity.key.clone(), command_topic: topic.into() })
    }
}

/// What a command does to a motor.
#[derive(Debug, Clone, Copy)]
pub enum Effect {
    /// It sets off, for this position if it has positions.
    Start(Option<i64>),
    /// It is told to go where it last said that it is, and so may not move at all.
    Repeat,
    Stop,
}

impl Effect {
    pub fn of(entity: &Entity, args: &Values, feeds: &Feeds) -> Self {
        let word = args.get(STATE).and_then(Value::as_str);
        let goal = match word {
            Some("STOP") => return Self::Stop,
            Some("OPEN") => Some(100),
            Some("CLOSE") => Some(0),
            _ => args.get(POSITION).and_then(Value::as_f64).map(|percent| percent as i64),
        };
        let is_there = match entity.value(POSITION, feeds).as_i64() {
            Some(position) => goal == Some(position),
            None => word.is_some_and(|word| entity.value(STATE, feeds) == word),
        };
        if is_there { Self::Repeat } else { Self::Start(goal) }
    }
}

#[derive(Debug, Default)]
pub struct Motions {
    motions: HashMap<Motor, Motion>,
    now: Time,
}

#[derive(Debug, Default)]
struct Motion {
    phase: Phase,
    /// When the last evidence for the phase came.
    since: Time,
    /// When it was last commanded, reported a motion or a new position, or could not be heard.
    last_sign: Option<Time>,
    position: Value,
    /// The messages up to here have been taken into account.
    seen: Moment,
}

impl Motions {
    pub fn set_time(&mut self, now: Time) {
        self.now = now;
    }

    pub fn phase(&self, entity: &Entity) -> Phase {
        let motion = Motor::of(entity).and_then(|motor| self.motions.get(&motor));
        motion.map(|motion| motion.phase_at(self.now)).unwrap_or_default()
    }

    /// Whether `entity` does not say that it is at rest, but nothing has lately suggested otherwise.
    pub fn seems_still(&self, entity: &Entity) -> bool {
        let motion = Motor::of(entity).and_then(|motor| self.motions.get(&motor));
        motion.is_some_and(|motion| {
            motion.phase_at(self.now) != Phase::Resting
                && motion.last_sign.is_none_or(|sign| self.now >= sign + AFTER_REPORT)
        })
    }

    /// Takes in what has been heard of `entity` since the last call.
    pub fn observe(&mut self, entity: &Entity, feeds: &Feeds) {
        if let Some(motor) = Motor::of(entity) {
            let is_new = !self.motions.contains_key(&motor);
            let motion = self.motions.entry(motor).or_default();
            motion.observe(entity, feeds, self.now);
            // What its topic said before it was announced may be of any age.
            if is_new && matches!(motion.phase, Phase::Moving { .. }) {
                motion.doubt(self.now);
            }
        }
    }

    pub fn note_sent(&mut self, motor: &Motor, effect: Effect) {
        let Some(motion) = self.motions.get_mut(motor) else { return };
        let phase = match (effect, motion.phase_at(self.now)) {
            (Effect::Stop, Phase::Commanded { .. }) => Phase::Stopping { direction: None },
            (Effect::Stop, Phase::Moving { direction } | Phase::Stopping { direction }) => {
                Phase::Stopping { direction }
            }
            (Effect::Start(_) | Effect::Repeat, Phase::Moving { .. }) => {
                Phase::Moving { direction: None }
            }
            (Effect::Start(goal), _) => Phase::Commanded { goal },
            (Effect::Repeat, Phase::Commanded { .. } | Phase::Stopping { .. }) => return,
            (Effect::Repeat | Effect::Stop, _) => Phase::Unknown,
        };
        (motion.phase, motion.since, motion.last_sign) = (phase, self.now, Some(self.now));
    }

    /// A command that the server has refused has set nothing going.
    pub fn note_refused(&mut self, motor: &Motor) {
        if let Some(motion) = self.motions.get_mut(motor)
            && matches!(motion.phase, Phase::Commanded { .. })
        {
            motion.phase = Phase::Unknown;
        }
    }

    /// For a lost link, during which anything may have started or ended.
    pub fn doubt_all(&mut self) {
        self.motions.values_mut().for_each(|motion| motion.doubt(self.now));
    }

    pub fn forget(&mut self, motor: &Motor) {
        self.motions.remove(motor);
    }
}

impl Motion {
    fn phase_at(&self, now: Time) -> Phase {
        match self.phase {
            Phase::Commanded { .. } if now >= self.since + AFTER_COMMAND => Phase::Unknown,
            Phase::Moving { .. } if now >= self.since + AFTER_REPORT => Phase::Unknown,
            phase => phase,
        }
    }

    /// A `STOP` that was sent is remembered through any doubt, so that it is never sent twice.
    fn doubt(&mut self, now: Time) {
        self.last_sign = Some(now);
        if !matches!(self.phase, Phase::Stopping { .. }) {
            self.phase = Phase::Unknown;
        }
    }

    fn observe(&mut self, entity: &Entity, feeds: &Feeds, now: Time) {
        let seen = std::mem::replace(&mut self.seen, feeds.now());
        if entity.availability.says_offline(feeds) {
            return self.doubt(now);
        }
        let before = std::mem::replace(&mut self.position, entity.value(POSITION, feeds));
        if !before.is_null() && before != self.position {
            self.last_sign = Some(now);
        }
        let news = |name| {
            let reading = entity.point(name)?.reading.as_ref()?;
            let heard = reading.latest(feeds).filter(|heard| heard.at > seen)?;
            (!heard.text.is_empty()).then(|| (reading.value(feeds), heard.is_retained))
        };
        let state = news(STATE);
        if let Some((word, is_retained)) = &state
            && let Some(direction) = MOVING.iter().find(|moving| word == **moving)
        {
            return self.hear_motion(direction, *is_retained, now);
        }
        if let Phase::Commanded { goal } = self.phase_at(now) {
            if entity.only_echoes && now < self.since + ECHO {
                return;
            }
            let live = |news: Option<(Value, bool)>| news.filter(|(_, is_retained)| !is_retained);
            let has_arrived = live(news(POSITION)).is_some_and(|(at, _)| at.as_i64() == goal);
            // Zigbee2MQTT repeats its echo of OPEN or CLOSE with each position on the way.
            let repeats_echo = entity.only_echoes && !entity.value(POSITION, feeds).is_null();
            let has_ended =
                live(state.clone()).is_some_and(|(word, _)| word == "STOP" || !repeats_echo);
            if !has_arrived && !has_ended {
                return;
            }
            self.phase = Phase::Unknown;
        }
        if let Some((word, _)) = state {
            let rests = !entity.only_echoes && RESTING.iter().any(|resting| word == *resting);
            self.phase = if rests { Phase::Resting } else { Phase::Unknown };
        }
    }

    fn hear_motion(&mut self, heard: &'static str, is_retained: bool, now: Time) {
        let is_recent = now < self.since + AFTER_REPORT;
        self.phase = match self.phase {
            // The server may have kept it for months, so it is only a reason for doubt.
            Phase::Unknown | Phase::Resting if is_retained => return self.doubt(now),
            _ if is_retained => return,
            Phase::Stopping { direction } if is_recent && direction.unwrap_or(heard) == heard => {
                Phase::Stopping { direction: Some(heard) }
            }
            _ => Phase::Moving { direction: Some(heard) },
        };
        (self.since, self.last_sign) = (now, Some(now));
    }
}
