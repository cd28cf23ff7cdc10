//! The numbers that a strip or knob can pick from.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

/// A range of numbers, in steps.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct Scale {
    /// The number at one end of the control.
    pub min: f64,
    /// The highest number that may be picked.
    pub max: f64,
    /// The distance between numbers, counted from `min`.
    pub step: f64,
    /// Shown after the number.
    #[serde(default)]
    pub unit: String,
}

impl Scale {
    /// The numbers from `min` to `max`, `step` apart.
    pub fn new(min: f64, max: f64, step: f64) -> Self {
        Self { min, max, step, unit: String::new() }
    }

    /// What is wrong with it, if anything.
    pub fn mistake(&self) -> Option<&'static str> {
        let span = self.max - self.min;
        if !(span.is_finite() && span > 0.0) {
            Some("min must be less than max")
        } else if !(self.step > 0.0 && self.steps().is_finite() && self.steps() >= 1.0) {
            Some("step must be more than 0, and at most max - min")
        } else {
            None
        }
    }

    /// The number at `position` along the control, from 0 to 1.
    pub fn at(&self, position: f64) -> f64 {
        let value = self.min + (position * self.steps()).round() * self.step;
        // As many decimals as were asked for, so that three steps of 0.1 are 0.3.
        let decimals =
            |number: f64| number.to_string().split_once('.').map_or(0, |(_, it)| it.len());
        let rounded = format!("{value:.*}", decimals(self.min).max(decimals(self.step)));
        // Adding zero turns -0 into 0.
        (rounded.parse().unwrap_or(value) + 0.0_f64).max(self.min).min(self.max)
    }

    /// The number on the scale that is closest to `value`, unless that is out of range.
    pub fn nearest(&self, value: f64) -> Option<f64> {
        let position = (value - self.min) / self.step / self.steps();
        (self.min..=self.max).contains(&value).then(|| self.at(position.min(1.0)))
    }

    fn steps(&self) -> f64 {
        ((self.max - self.min) / self.step + 1e-9).floor()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_gives_a_tidy_number_on_a_step_within_the_range() {
        assert_eq!(
            [0.0, 0.3, 1.0].map(|along| Scale::new(0.0, 1.0, 0.1).at(along)),
            [0.0, 0.3, 1.0]
        );
        assert_eq!(Scale::new(0.0, 0.3, 0.1).at(1.0), 0.3);
        assert_eq!(Scale::new(0.0, 10.0, 4.0).at(1.0), 8.0);
        assert_eq!(Scale::new(-0.9, 0.9, 0.3).at(0.5).to_string(), "0");
    }

    #[test]
    fn an_empty_or_endless_scale_is_a_mistake() {
        for (min, max, step) in [
            (1.0, 1.0, 1.0),
            (2.0, 1.0, 1.0),
            (0.0, 1.0, 0.0),
            (0.0, 1.0, 2.0),
            (f64::MIN, f64::MAX, 1.0),
            (0.0, 1.0, f64::NAN),
        ] {
            assert!(Scale::new(min, max, step).mistake().is_some(), "{min} {max} {step}");
        }
    }
}
