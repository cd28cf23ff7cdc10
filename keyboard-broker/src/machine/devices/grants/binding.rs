//! A strip or knob that is tied to an action.

use std::time::Duration;

use profiles::{Control, Profile};
use protocol::device::{Action, Description, Kind, Parameter, Tier, Values};
use protocol::text;

use super::Step;
use super::manual::Deflection;
use crate::machine::Time;
use crate::machine::devices::arguments::{self, Checked, listed, plain_number};
use crate::machine::devices::line::{self, Line};
use crate::machine::gestures::keyboard::{Keyboard, is_slider};

const HOLE: &str = "{v}";
/// All bindings together send 25 commands a second, which leaves most of a board's 100 free.
const PACE: Duration = Duration::from_millis(40);

#[derive(Debug)]
pub(in crate::machine::devices) struct Binding {
    pub control: Control,
    pub control_name: String,
    pub action: Box<Action>,
    fixed: Values,
    /// The parameters that get the value.
    holes: Vec<Parameter>,
    /// The values at the control's two ends.
    ends: (f64, f64),
    /// Only the newest value waits.
    unsent: Option<Checked>,
    next_turn: Option<Time>,
    /// In place of `unsent`, if it is tied to manual axes.
    pub(super) deflection: Option<Deflection>,
}

impl Binding {
    pub fn new(
        device: &Description,
        keyboards: &[&Keyboard],
        control_name: &str,
        template: &str,
        (out_min, out_max): (Option<f64>, Option<f64>),
    ) -> Result<Self, String> {
        let control = find_control(keyboards, control_name)?;
        let line = Line::parse(template)?;
        let action = line.action(device)?;
        if action.schema.is_some()
            && action.rate_hz.is_none()
            && device.set_action() != Some(action)
        {
            return Err("only its axes and settings can be bound, as in `SET glow={v}`".to_owned());
        }
        let (holes, fixed): (Vec<_>, Vec<_>) =
            line.pairs(action)?.partition(|(_, word)| *word == HOLE);
        let fixed = fixed.into_iter().map(|(parameter, word)| line::argument(parameter, word));
        let fixed = fixed.collect::<Result<Values, _>>()?;
        let holes = Vec::from_iter(holes.into_iter().map(|(parameter, _)| parameter.clone()));

        let ranges: Option<Vec<_>> = holes.iter().map(|hole| hole.range(&fixed)).collect();
        let shared = |a: (f64, f64), b: (f64, f64)| (a.0.max(b.0), a.1.min(b.1));
        let range = ranges.and_then(|ranges| ranges.into_iter().reduce(shared));
        let Some((min, max)) = range.filter(|_| action.tier != Tier::Read) else {
            return Err("put {v} where a number goes, as in `SERVO 0 {v}`".to_owned());
        };
        if action.rate_hz.is_some() && !fixed.is_empty() {
            return Err("give each axis as in `MANUAL turn={v}`, and none a fixed value".to_owned());
        }
        let ends = (out_min.unwrap_or(min), out_max.unwrap_or(max));
        let is_speed = action.moves && action.rate_hz.is_none() && min < 0.0 && max > 0.0;
        if is_speed && control == Control::PitchBend && ends.0 + ends.1 != 0.0 {
            let fix = "give an out_min and an out_max that are equal and opposite";
            return Err(format!("the pitch strip springs to its middle, which must be 0; {fix}"));
        }
        let binding = Self {
            control,
            control_name: text::line(control_name, 64),
            action: action.clone().into(),
            fixed,
            holes,
            ends,
            unsent: None,
            next_turn: None,
            deflection: None,
        };
        // As they were given, so that rounding cannot make a wrong end pass.
        binding.call_with(|_| binding.ends.0).and(binding.call_with(|_| binding.ends.1))?;
        Ok(binding)
    }

    /// What this parameter will be, for the question.
    pub fn span_of(&self, parameter: &Parameter) -> Option<String> {
        if self.holes.contains(parameter) {
            return Some(format!("{} to {}", self.ends.0, self.ends.1));
        }
        self.fixed.get(&parameter.name).map(ToString::to_string)
    }

    pub fn has_moved_it(&self) -> bool {
        self.action.moves && (self.next_turn.is_some() || self.deflection.is_some())
    }

    pub fn next_deadline(&self) -> Time {
        self.next_turn.filter(|_| self.unsent.is_some()).unwrap_or(Time::MAX)
    }

    pub fn slide(&mut self, now: Time, position: f64) {
        let (from, to) = self.ends;
        let value = (from + (to - from) * position).clamp(from.min(to), from.max(to));
        if self.action.rate_hz.is_some() {
            // A pitch strip in the middle has been let go, whatever the ends are.
            let is_let_go = self.control == Control::PitchBend && position == 0.5;
            let value = if is_let_go { 0.0 } else { value };
            self.deflection = Some(Deflection::new(now, self.control, value, to - from));
            return;
        }
        let rounded =
            |hole: &Parameter| if hole.kind == Kind::Integer { value.round() } else { value };
        self.unsent = self.call_with(rounded).ok();
    }

    pub(super) fn push_on(&self, now: Time, axis: &Parameter) -> f64 {
        self.deflection.filter(|_| self.holes.contains(axis)).map_or(0.0, |strip| strip.at(now))
    }

    /// The strip is wanted for something else, and so cannot undo what it has set going.
    pub(super) fn let_go(&mut self) -> Option<Step> {
        let halt = self.has_moved_it().then_some(Step::Halt);
        (self.unsent, self.next_turn, self.deflection) = (None, None, None);
        halt
    }

    pub(super) fn step(&mut self, now: Time, bindings: usize) -> Option<Step> {
        let checked = self.unsent.take_if(|_| self.next_turn.is_none_or(|turn| turn <= now))?;
        self.next_turn = Some(now + PACE * bindings as u32);
        Some(Step::Send(checked))
    }

    fn call_with(&self, value: impl Fn(&Parameter) -> f64) -> Result<Checked, String> {
        let filled = self.holes.iter().map(|hole| (hole.name.clone(), plain_number(value(hole))));
        arguments::check(&self.action, &self.fixed.clone().into_iter().chain(filled).collect())
    }
}

/// A name from a connected keyboard's profile, or another keyboard's name for one of its controls:
/// one maker's `mod_strip` is another's `mod_wheel`.
fn find_control(keyboards: &[&Keyboard], name: &str) -> Result<Control, String> {
    let profiles = || keyboards.iter().map(|keyboard| &keyboard.info.profile);
    let sliders = || {
        profiles().flat_map(|profile| {
            profile.controls.iter().filter(|(_, control)| is_slider(profile, **control))
        })
    };
    let own = sliders().find(|(own, _)| *own == name).map(|(_, control)| *control);
    let alias = || {
        let mut meant =
            Profile::built_in().filter_map(|profile| profile.controls.get(name).copied());
        // With no keys at all, the gate has a better answer than this.
        meant.find(|meant| keyboards.is_empty() || sliders().any(|(_, control)| control == meant))
    };
    own.or_else(alias).ok_or_else(|| {
        let names = listed(sliders().map(|(name, _)| name));
        format!("the keyboard has no strip or knob `{}`; it has {names}", text::line(name, 100))
    })
}
