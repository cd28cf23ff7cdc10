//! Manual axes. A device has one stream of them, whatever grants feed it, since each message
//! zeroes the axes that it leaves out. Its own deadman halts it if that stream breaks.

use std::collections::BTreeSet;
use std::time::Duration;

use profiles::Control;
use protocol::device::bridge::Command;
use protocol::device::{Action, Parameter, Values};

use super::{Grant, Terms, next_beat};
use crate::machine::Time;
use crate::machine::devices::{Gate, Handler, arguments};

/// A pitch strip that has not moved for this long may have lost its return to the middle.
const LONGEST_BEND: Duration = Duration::from_secs(15);
/// Other strips and knobs never say that they were let go, so they count only while they move.
const LONGEST_STILLNESS: Duration = Duration::from_millis(500);
/// As a share of a control's travel. No finger finds an exact zero.
const DEAD_ZONE: f64 = 0.03;

/// What a strip asks of an axis, for as long as a finger is known to be on it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Deflection {
    value: f64,
    expires: Time,
}

impl Deflection {
    /// `travel` is how far the value runs from one end of the control to the other.
    pub fn new(now: Time, control: Control, value: f64, travel: f64) -> Self {
        let lasts = if control == Control::PitchBend { LONGEST_BEND } else { LONGEST_STILLNESS };
        let value = if value.abs() <= DEAD_ZONE * travel.abs() { 0.0 } else { value };
        Self { value, expires: now + lasts }
    }

    pub fn at(self, now: Time) -> f64 {
        if now < self.expires { self.value } else { 0.0 }
    }
}

impl Grant {
    fn manual_action(&self) -> Option<&Action> {
        let action = match &self.terms {
            Terms::Binding(binding) => &*binding.action,
            Terms::Teleop(teleop) => &teleop.drive,
            Terms::Supervision(_) => return None,
        };
        action.rate_hz.map(|_| action)
    }

    fn push_on(&self, now: Time, axis: &Parameter) -> f64 {
        match &self.terms {
            Terms::Binding(binding) => binding.push_on(now, axis),
            Terms::Teleop(teleop) => teleop.push_on(now, axis),
            Terms::Supervision(_) => 0.0,
        }
    }
}

impl Gate {
    /// For when an input is lost or cancels its keys: a strip's release may never come.
    pub fn forget_deflections(&mut self) {
        for grant in &mut self.grants {
            match &mut grant.terms {
                Terms::Binding(binding) => {
                    binding.deflection = binding.deflection.map(|_| Deflection::default())
                }
                Terms::Teleop(teleop) => teleop.strip = Deflection::default(),
                Terms::Supervision(_) => {}
            }
        }
    }
}

impl Handler<'_> {
    pub(super) fn stream_manual_axes(&mut self) {
        let feeding = self.gate.grants.iter().filter(|grant| grant.manual_action().is_some());
        let devices = BTreeSet::from_iter(feeding.map(|grant| grant.device.clone()));
        // A grant's end has halted its device.
        self.gate.manual_beats.retain(|device, _| devices.contains(device));
        for device in devices {
            if let Some((moves, command)) = self.next_manual_command(&device) {
                self.send_action(&device, moves, command);
            }
        }
    }

    fn next_manual_command(&mut self, device: &str) -> Option<(bool, Command)> {
        let (now, beats) = (self.now, &mut self.gate.manual_beats);
        let grants = self
            .gate
            .grants
            .iter()
            .filter(|grant| grant.device == device && grant.manual_action().is_some());
        let first = grants.clone().next()?;
        let action = first.manual_action()?;
        let axes = Values::from_iter(action.parameters.iter().map(|axis| {
            let push: f64 = grants.clone().map(|grant| grant.push_on(now, axis)).sum();
            let push = push.max(axis.min.unwrap_or(0.0)).min(axis.max.unwrap_or(0.0));
            (axis.name.clone(), push.into())
        }));
        let moves = axes.values().any(|push| *push != 0.0);
        if !moves {
            beats.remove(device)?;
        } else {
            let due = beats.get(device).copied().unwrap_or(now);
            if now < due {
                return None;
            }
            let beat = Duration::from_secs_f64(action.rate_hz?.recip());
            beats.insert(device.to_owned(), next_beat(due, now, beat));
        }
        let (action, args) = arguments::check(action, &axes).ok()?.into_parts();
        Some((moves, Command::Stream { grant: first.id, action, args }))
    }
}
