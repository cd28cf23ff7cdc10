//! A two-wheeled car with no inertia and no slip.

use std::f64::consts::{PI, TAU};

/// Metres a second for each unit of PWM.
pub const SPEED_PER_PWM: f64 = 0.3 / 180.0;
/// Metres between the wheels.
pub const TRACK: f64 = 0.12;

/// Where the car is. It starts at the origin, facing along +x.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pose {
    /// In metres.
    pub x: f64,
    /// In metres.
    pub y: f64,
    /// In radians counter-clockwise from +x, between -π and π.
    pub heading: f64,
}

impl Pose {
    /// Follows the arc that steady motors make.
    pub(crate) fn drive(&mut self, (left_pwm, right_pwm): (i16, i16), seconds: f64) {
        let [left, right] = [left_pwm, right_pwm].map(|p| f64::from(p) * SPEED_PER_PWM * seconds);
        let arc = (left + right) / 2.0;
        let half_turn = (right - left) / TRACK / 2.0;
        let chord = if left_pwm == right_pwm { arc } else { arc * half_turn.sin() / half_turn };

        self.x += chord * (self.heading + half_turn).cos();
        self.y += chord * (self.heading + half_turn).sin();
        self.heading += 2.0 * half_turn;
        if self.heading.abs() > PI {
            self.heading -= TAU * (self.heading / TAU).round();
        }
    }
}
