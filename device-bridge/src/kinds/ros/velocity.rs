//! Motion on a plane.

use profiles::Robot;

/// The wheel value that means the robot's top speed. It is the small car's limit.
pub const FULL_POWER: i32 = 180;

/// Odometry is noisy, so anything up to this is rest.
const NOISE: Velocity = Velocity { speed: 0.01, turn_rate: 0.05 };

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Velocity {
    /// Forwards, in m/s.
    pub speed: f64,
    /// Counter-clockwise, in rad/s.
    pub turn_rate: f64,
}

impl Velocity {
    pub const ZERO: Self = Self { speed: 0.0, turn_rate: 0.0 };

    /// A turn that is too fast for the robot is taken more slowly, along the same arc.
    pub fn of_wheels(robot: &Robot, left: f64, right: f64) -> Self {
        let [left, right] =
            [left, right].map(|power| power / f64::from(FULL_POWER) * robot.max_speed);
        let (speed, turn_rate) = ((left + right) / 2.0, (right - left) / robot.wheel_separation);
        let excess = (turn_rate.abs() / robot.max_turn_rate).max(1.0);
        let turn_rate = turn_rate.clamp(-robot.max_turn_rate, robot.max_turn_rate);
        Self { speed: speed / excess, turn_rate }
    }

    pub fn is_rest(self) -> bool {
        self.speed.abs() <= NOISE.speed && self.turn_rate.abs() <= NOISE.turn_rate
    }

    /// Whether this is motion in a direction that was `asked` for.
    pub fn follows(self, asked: Self) -> bool {
        let agrees = |seen: f64, asked: f64, noise: f64| seen * asked > 0.0 && seen.abs() > noise;
        agrees(self.speed, asked.speed, NOISE.speed)
            || agrees(self.turn_rate, asked.turn_rate, NOISE.turn_rate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_past_the_limit_keeps_its_arc() {
        let robot = Robot::load("diff-drive", &[]).unwrap();
        let free =
            Velocity::of_wheels(&Robot { max_turn_rate: 20.0, ..robot.clone() }, 180.0, -90.0);
        let limited = Velocity::of_wheels(&robot, 180.0, -90.0);
        assert_eq!((free.turn_rate, limited.turn_rate), (-1.25, -1.0));
        assert!((limited.speed / limited.turn_rate - free.speed / free.turn_rate).abs() < 1e-9);
    }
}
