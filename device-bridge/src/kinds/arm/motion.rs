//! One move, as the goals to send in each round.

use std::time::Duration;

use protocol::device::{Reason, Report};

use super::bus::Servo;
use super::calibration::STEPS_PER_DEGREE;
use super::{GRIPPER, JOINTS};
use crate::os::Time;

pub const DEGREES_A_SECOND: f64 = 45.0;
/// A goal is never further than this from its joint, which also limits how hard the joint pushes.
const LEAD: f64 = 8.0 * STEPS_PER_DEGREE;
/// A servo settles short of its goal under the arm's weight.
const NEAR: f64 = 2.0 * STEPS_PER_DEGREE;
/// Time that was lost is not made up for with a leap.
const LONGEST_STEP: Duration = Duration::from_millis(50);
const STALL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Motion {
    goals: [f64; 6],
    targets: [f64; 6],
    /// In steps a second, such that all joints arrive together.
    speeds: [f64; 6],
    stepped: Time,
    /// When a goal last got further.
    gained: Time,
    furthest: f64,
}

impl Motion {
    /// One that holds each joint where it is, until it is given somewhere to go.
    pub fn new(now: Time, servos: &[Servo; 6]) -> Self {
        // A goal that is being held is kept, or the arm would sag a little more with each move.
        let goals = servos.map(|servo| {
            let is_held =
                servo.has_torque && f64::from((servo.goal - servo.position).abs()) <= LEAD;
            f64::from(if is_held { servo.goal } else { servo.position })
        });
        Self { goals, targets: goals, speeds: [0.0; 6], stepped: now, gained: now, furthest: 0.0 }
    }

    /// Joints that are not among `targets` keep theirs.
    pub fn aim(&mut self, now: Time, targets: Vec<(usize, f64)>) {
        targets.into_iter().for_each(|(joint, target)| self.targets[joint] = target);
        let distances = self.distances();
        let longest = distances.into_iter().fold(1.0, f64::max);
        self.speeds =
            distances.map(|distance| DEGREES_A_SECOND * STEPS_PER_DEGREE * distance / longest);
        (self.gained, self.furthest) = (now, f64::INFINITY);
    }

    pub fn moves(&self, joint: usize) -> bool {
        self.speeds[joint] > 0.0
    }

    /// The next goals, given a fresh reading.
    pub fn step(
        &mut self,
        now: Time,
        servos: &[Servo; 6],
    ) -> impl Iterator<Item = (usize, i32)> + use<> {
        let seconds = (now - self.stepped).min(LONGEST_STEP).as_secs_f64();
        for (joint, servo) in
            servos.iter().enumerate().filter(|(joint, _)| self.speeds[*joint] > 0.0)
        {
            let (goal, most, position) =
                (self.goals[joint], self.speeds[joint] * seconds, f64::from(servo.position));
            let next = self.targets[joint].clamp(goal - most, goal + most);
            self.goals[joint] = next.clamp(position - LEAD, position + LEAD);
        }
        let left = self.distances().into_iter().sum::<f64>();
        if left < self.furthest - 1.0 {
            (self.gained, self.furthest) = (now, left);
        }
        self.stepped = now;
        self.goals.map(|goal| goal.round() as i32).into_iter().enumerate()
    }

    /// How it has ended, if it has.
    pub fn ending(&self, now: Time, servos: &[Servo; 6]) -> Option<Report> {
        let gap = |joint: usize| (self.targets[joint] - f64::from(servos[joint].position)).abs();
        let short = Vec::from_iter((0..6).filter(|&joint| self.moves(joint) && gap(joint) > NEAR));
        let is_sent = self.distances() == [0.0; 6]
            && (0..6).all(|joint| f64::from(servos[joint].goal) == self.goals[joint].round());
        if is_sent && short.is_empty() && !servos.iter().any(|servo| servo.is_turning) {
            return Some(Report::done());
        }
        let note = |&joint: &usize| {
            format!("{} stopped {:.0} degrees short", JOINTS[joint], gap(joint) / STEPS_PER_DEGREE)
        };
        // A gripper that cannot close any further has hold of something.
        let blocked = short.iter().find(|&&joint| joint != GRIPPER && gap(joint) > LEAD);
        (now >= self.gained + STALL).then(|| match blocked {
            Some(joint) => {
                Report::error(Reason::Failed, format!("{}; something is in its way", note(joint)))
            }
            None => Report::done().with_notes(Vec::from_iter(short.iter().map(note))),
        })
    }

    fn distances(&self) -> [f64; 6] {
        std::array::from_fn(|joint| (self.targets[joint] - self.goals[joint]).abs())
    }
}
