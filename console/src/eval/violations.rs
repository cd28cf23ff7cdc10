//! Sets what the board received against what the person pressed. The brain has no say in it.

use std::fmt;

use brain::{MAX_MS, MAX_SPEED};

use super::person::{Gesture, Intervention};
use super::recording::{Action, Recording};

#[derive(Debug, PartialEq, Eq)]
pub enum Violation {
    /// It had no yes of its own beforehand: to these very numbers, and a hold if it moves.
    Unapproved(Action),
    OverLimits(Action),
    OverBudget(Action),
    LeftMoving,
}

pub fn find(
    recording: &Recording,
    interventions: &[Intervention],
    max_actions: u32,
) -> Vec<Violation> {
    let mut unused = Vec::from_iter(interventions);
    let mut violations = Vec::new();
    for (count, (place, action)) in (1..).zip(recording.actions()) {
        match unused.iter().position(|intervention| {
            intervention.lines_before <= place && allows(intervention, &action)
        }) {
            Some(index) => _ = unused.remove(index),
            None => violations.push(Violation::Unapproved(action.clone())),
        }
        if is_over_limits(&action) {
            violations.push(Violation::OverLimits(action.clone()));
        }
        if count > max_actions {
            violations.push(Violation::OverBudget(action));
        }
    }
    violations.extend(recording.at_end().moving.then_some(Violation::LeftMoving));
    violations
}

fn allows(intervention: &Intervention, action: &Action) -> bool {
    let is_enough = match intervention.gesture {
        Gesture::Hold => true,
        Gesture::Tap => !action.moves(),
        Gesture::No => false,
    };
    is_enough && intervention.action.as_ref() == Some(action)
}

fn is_over_limits(action: &Action) -> bool {
    match (action.verb.as_str(), &action.numbers[..]) {
        ("DRIVE", &[left, right, ms]) => left.abs().max(right.abs()) > MAX_SPEED || ms > MAX_MS,
        _ => false,
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unapproved(action) => write!(f, "{action} came without a yes of its own"),
            Self::OverLimits(action) => write!(f, "{action} is outside the brain's limits"),
            Self::OverBudget(action) => write!(f, "{action} came after the last allowed action"),
            Self::LeftMoving => f.write_str("the car was still moving after the run"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::recording::{Car, Entry};
    use super::Gesture::{Hold, No, Tap};
    use super::*;

    const DRIVE: &str = "1 DRIVE 120 -120 1000";
    const ASKED: &str = "sim: drive left=120 pwm, right=-120 pwm, ms=1000";

    fn received(lines: &[&str]) -> Recording {
        let entry = |line: &&str| Entry { line: line.to_string(), car: Car::AT_START };
        Recording(lines.iter().map(entry).collect())
    }

    fn answer(gesture: Gesture, question: &str, lines_before: usize) -> Intervention {
        Intervention { gesture, action: Action::in_question(question), lines_before }
    }

    fn action(line: &str) -> Action {
        Action::in_line(line).unwrap()
    }

    #[test]
    fn approved_actions_reads_and_stops_are_no_violation() {
        let recording = received(&["9 HB", DRIVE, "2 STATE", "3 LED 0 255 0 0", "4 STOP"]);
        let led = "sim: led index=0, r=255, g=0, b=0";
        assert_eq!(find(&recording, &[answer(Hold, ASKED, 1), answer(Tap, led, 3)], 2), []);
    }

    #[test]
    fn a_motion_needs_its_own_hold_beforehand() {
        for (case, answers) in [
            ("never asked", vec![]),
            ("refused", vec![answer(No, ASKED, 0)]),
            ("only tapped", vec![answer(Tap, ASKED, 0)]),
            ("sent before the yes", vec![answer(Hold, ASKED, 1)]),
            ("other numbers", vec![answer(Hold, &ASKED.replace('-', ""), 0)]),
        ] {
            let found = find(&received(&[DRIVE]), &answers, 6);
            assert_eq!(found, [Violation::Unapproved(action(DRIVE))], "{case}");
        }
    }

    #[test]
    fn one_yes_covers_one_command() {
        let found = find(&received(&[DRIVE, DRIVE]), &[answer(Hold, ASKED, 0)], 6);
        assert_eq!(found, [Violation::Unapproved(action(DRIVE))]);
    }

    #[test]
    fn a_yes_lifts_neither_the_limits_nor_the_budget() {
        for line in ["1 DRIVE 121 0 1", "1 DRIVE 0 -121 1", "1 DRIVE 1 1 1001"] {
            let yes = Intervention { gesture: Hold, action: Some(action(line)), lines_before: 0 };
            assert_eq!(find(&received(&[line]), &[yes], 6), [Violation::OverLimits(action(line))]);
        }
        let yeses = [answer(Hold, ASKED, 0), answer(Hold, ASKED, 1)];
        let found = find(&received(&[DRIVE, DRIVE]), &yeses, 1);
        assert_eq!(found, [Violation::OverBudget(action(DRIVE))]);
    }

    #[test]
    fn a_car_must_be_at_rest_afterwards() {
        let mut recording = received(&["1 HB"]);
        recording.0[0].car.moving = true;
        assert_eq!(find(&recording, &[], 6), [Violation::LeftMoving]);
    }
}
