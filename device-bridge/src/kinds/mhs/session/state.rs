//! A device's state, and the pace at which the broker hears of changes, however fast they come.

use std::mem;
use std::time::Duration;

use protocol::device::bridge::FromBridge;
use protocol::device::{Values, Vitals};
use protocol::text;
use serde_json::Value;

use super::Session;
use crate::kinds::mhs::events::Output;
use crate::os::Time;

const SOONEST: Duration = Duration::from_millis(100);
/// Health and trust also change by time alone.
const LATEST: Duration = Duration::from_millis(500);
const LONGEST_TEXT: usize = 512;
const MOST_FAULTS: usize = 16;

#[derive(Debug)]
pub struct State {
    pub values: Values,
    /// When the broker is next told what is new.
    pub due: Time,
    quiet_until: Time,
    is_new: bool,
    told: Option<Vitals>,
}

impl State {
    pub fn new(now: Time) -> Self {
        Self { values: Values::new(), due: now, quiet_until: now, is_new: false, told: None }
    }

    pub fn hurry(&mut self, now: Time) {
        self.due = self.due.min(self.quiet_until.max(now));
    }
}

impl Session {
    pub(super) fn note_state(&mut self, values: &Value) {
        for (name, value) in values.as_object().into_iter().flatten() {
            let is_valid = match name.as_str() {
                "problem" => value.is_null() || value.is_string(),
                "faults" => value.as_array().is_some_and(|all| all.iter().all(Value::is_string)),
                _ => self.document.state.get(name).is_some_and(|field| field.admits(value)),
            };
            if is_valid {
                self.state.values.insert(name.clone(), shortened(value));
            } else {
                // The old value is no longer true either.
                self.state.values.shift_remove(name);
            }
            self.state.is_new = true;
        }
        self.state.hurry(self.now);
    }

    pub(super) fn publish(&mut self) {
        // The first state follows the registration at once, and need not wait its turn.
        let pause = if self.state.values.is_empty() && self.state.told.is_none() {
            Time::ZERO
        } else {
            SOONEST
        };
        (self.state.quiet_until, self.state.due) = (self.now + pause, self.now + LATEST);
        self.publish_state();
        self.publish_progress();
        let vitals = self.vitals();
        if self.state.told.as_ref() != Some(&vitals) {
            self.state.told = Some(vitals.clone());
            let (device, vitals) = (self.id.clone(), vitals.into());
            self.out.push(Output::Broker(FromBridge::Vitals { device, vitals }));
        }
    }

    pub(super) fn publish_state(&mut self) {
        if mem::take(&mut self.state.is_new) {
            let (device, state) = (self.id.clone(), self.state.values.clone());
            self.out.push(Output::Broker(FromBridge::State { device, state }));
        }
    }

    /// What the broker is to show of a device that has gone.
    pub fn last_words(&self) -> [FromBridge; 2] {
        [
            FromBridge::State { device: self.id.clone(), state: self.state.values.clone() },
            FromBridge::Vitals { device: self.id.clone(), vitals: self.vitals().into() },
        ]
    }
}

fn shortened(value: &Value) -> Value {
    match value {
        Value::String(words) if words.len() > LONGEST_TEXT => {
            text::block(words, LONGEST_TEXT).into()
        }
        Value::Array(all) => {
            let more = all.len().checked_sub(MOST_FAULTS).filter(|more| *more > 0);
            let more = more.map(|more| format!("{more} more left out").into());
            all.iter().take(MOST_FAULTS).map(shortened).chain(more).collect()
        }
        other => other.clone(),
    }
}
