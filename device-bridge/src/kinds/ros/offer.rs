//! What a robot registers with the broker, and what a call of it means.

use std::time::Duration;

use profiles::Robot;
use protocol::device::{Action, Description, Field, Parameter, Tier, Values};

use super::velocity::{FULL_POWER, Velocity};

const LONGEST_MS: i32 = 5000;
/// Allows for the robot to come to rest, and for a slow link.
const SLACK_MS: u64 = 4000;

pub fn description(robot: &Robot, runs_on_the_robot: bool) -> Description {
    let fields = [
        ("mode", "", "run, or estop until the person clears the stop."),
        ("x", "m", "Position in the odometry's frame."),
        ("y", "m", "Position in the odometry's frame."),
        ("heading", "deg", "Counter-clockwise from +x."),
        ("speed", "m/s", "Measured, forwards."),
        ("turn_rate", "rad/s", "Measured, counter-clockwise."),
        ("pose_age_ms", "ms", "The age of the odometry when this state was reported."),
    ];
    let fields = fields.map(|(name, unit, meaning)| {
        Field::default().with_name(name).with_unit(unit).with_description(meaning)
    });
    let times_out = robot.command_timeout_ms.is_some_and(|ms| ms <= 1000);
    Description::default()
        .with_kind("ros")
        .with_model(&robot.name)
        .with_actions(actions(robot))
        .with_fields(fields)
        .with_on_estop("Zero velocity, and no motion from here until the person clears the stop.")
        .with_halts_by_itself(times_out || runs_on_the_robot)
}

fn actions(robot: &Robot) -> [Action; 2] {
    let motion = |name: &str, meaning: &str, [first, second]: [Parameter; 2]| {
        let time = Parameter::integer("ms", 1, LONGEST_MS).with_unit("ms");
        Action::default()
            .with_name(name)
            .with_description(meaning)
            .with_parameters([first, second, time])
            .with_tier(Tier::Hold)
            .with_moves(true)
            .with_timeout_ms(LONGEST_MS as u64 + SLACK_MS)
    };
    let wheels = ["left", "right"].map(|side| {
        let top = robot.max_speed;
        let meaning =
            format!("The {side} wheel: {FULL_POWER} is {top} m/s. Negative is backwards.");
        Parameter::integer(side, -FULL_POWER, FULL_POWER).with_description(meaning)
    });
    let rates = [
        ("speed", robot.max_speed, "m/s", "Negative is backwards."),
        ("turn_rate", robot.max_turn_rate, "rad/s", "Positive turns left."),
    ];
    let rates = rates.map(|(name, most, unit, meaning)| {
        Parameter::number(name, -most, most).with_unit(unit).with_description(meaning)
    });
    [
        motion("drive", "Runs the wheels for a time, then stops them.", wheels),
        motion("move", "Moves at a speed and a turn rate for a time, then stops.", rates),
    ]
}

/// What a call asks for, and for how long. The broker has checked it, and so does this.
pub fn motion(robot: &Robot, name: &str, args: &Values) -> Option<(Velocity, Duration)> {
    let action = actions(robot).into_iter().find(|action| action.name == name)?;
    let checked = |parameter: &Parameter| {
        let (min, max) = parameter.range(args)?;
        args.get(&parameter.name)?.as_f64().filter(|value| (min..=max).contains(value))
    };
    let values: Vec<f64> = action.parameters.iter().map(checked).collect::<Option<_>>()?;
    let (velocity, ms) = match (name, values.as_slice()) {
        ("drive", &[left, right, ms]) => (Velocity::of_wheels(robot, left, right), ms),
        ("move", &[speed, turn_rate, ms]) => (Velocity { speed, turn_rate }, ms),
        _ => return None,
    };
    Some((velocity, Duration::from_millis(ms as u64)))
}
