//! What an arm registers with the broker, and what a call of it means.

use protocol::device::{Action, Description, Field, Parameter, Tier, Values};
use serde_json::json;

use super::JOINTS;
use super::bus::Servo;
use super::calibration::Calibration;
use super::motion::DEGREES_A_SECOND;

pub const MOVE: &str = "move";
pub const LIMP: &str = "limp";
/// A whole turn of the wrist takes 8 s.
const LONGEST_MOVE_MS: u64 = 12_000;

/// With no calibration it has no actions.
pub fn description(calibration: Option<Calibration>) -> Description {
    let field =
        |name: &str, meaning: &str| Field::default().with_name(name).with_description(meaning);
    let joints = JOINTS.map(|name| field(name, "0 is the middle of its range.").with_unit("deg"));
    let others = [
        field("mode", "holding; limp; or estop until the person clears the stop.")
            .with_choices(["holding", "limp", "estop"].map(String::from)),
        field("temperature", "Of its hottest servo.").with_unit("°C"),
        field("fault", "Why it has stopped or cannot move, if so."),
    ];
    Description::default()
        .with_kind("arm")
        .with_model("SO-101")
        .with_actions(Vec::from_iter(calibration.into_iter().flat_map(actions)))
        .with_fields(Vec::from_iter(joints.into_iter().chain(others)))
        .with_on_estop("It holds where it is, with its torque on.")
        .with_halts_by_itself(true)
}

fn actions(Calibration(joints): Calibration) -> [Action; 2] {
    let parameters = JOINTS.iter().zip(joints).map(|(name, joint)| {
        Parameter::number(name, -joint.reach(), joint.reach()).with_unit("deg").with_optional(true)
    });
    let action = |name: &str| Action::default().with_name(name).with_tier(Tier::Hold);
    [
        action(MOVE)
            .with_description(format!("Turns any of its joints together, at up to {DEGREES_A_SECOND} degrees a second. The others hold."))
            .with_parameters(Vec::from_iter(parameters))
            .with_moves(true)
            .with_timeout_ms(LONGEST_MOVE_MS),
        // It does not count as a motion, so that supervision never covers it.
        action(LIMP)
            .with_description("Cuts the torque, so that the person can move it by hand.")
            .with_notice("WARNING: the arm falls, and drops what it holds. Support it first")
            .with_firm(true)
            .with_timeout_ms(1000_u64),
    ]
}

/// Each joint that `args` names, with its position. The broker has checked them, and so does this.
pub fn targets(Calibration(joints): &Calibration, args: &Values) -> Option<Vec<(usize, f64)>> {
    let target = |(name, degrees): (&String, &serde_json::Value)| {
        let joint = JOINTS.iter().position(|known| known == name)?;
        let degrees = degrees.as_f64().filter(|degrees| degrees.abs() <= joints[joint].reach())?;
        Some((joint, joints[joint].position(degrees)))
    };
    args.iter().map(target).collect::<Option<_>>().filter(|_| !args.is_empty())
}

pub fn state(servos: &[Servo; 6], is_latched: bool, fault: Option<&str>) -> Values {
    // Adding zero turns -0 into 0.
    let degrees =
        |servo: &Servo| json!((servo.stored.degrees(servo.position) * 10.0).round() / 10.0 + 0.0);
    let mode = match servos.iter().any(|servo| servo.has_torque) {
        _ if is_latched => "estop",
        true => "holding",
        false => "limp",
    };
    let hottest = servos.iter().map(|servo| servo.celsius).max();
    let others = [("mode", json!(mode)), ("temperature", json!(hottest)), ("fault", json!(fault))];
    let all = JOINTS.into_iter().zip(servos.iter().map(degrees)).chain(others);
    all.map(|(name, value)| (name.to_owned(), value)).collect()
}
