//! What a board registers with the broker.

use std::time::Duration;

use protocol::device::{Action, Description, Field, Narrowing, Parameter, Shortcut, Tier, Values};

use super::capabilities::{Capabilities, Drive, Servo};

/// Allows for the reply, for the state that follows it, and for a slow link.
const SLACK: Duration = Duration::from_secs(4);

/// Adds what the `board` can do to what was `known` of it.
pub fn description(known: Description, board: &Capabilities) -> Description {
    let fields = fields(board).into_iter().chain(known.fields.clone());
    let mut actions = actions(board);
    for action in &mut actions {
        if let Some(more) = known.action(&action.name) {
            action.description = format!("{} {}", action.description, more.description);
        }
    }
    known
        .with_model(&board.fw)
        .with_actions(actions)
        .with_fields(Vec::from_iter(fields))
        .with_on_estop("Motors off and servos released, until the person clears the stop.")
        .with_halts_by_itself(board.watchdog() <= Duration::from_secs(1))
}

pub fn actions(board: &Capabilities) -> Vec<Action> {
    let reads = [
        ("state", "Reads the board's state afresh."),
        ("ping", "Checks that the board answers."),
        ("hello", "Reads the board's protocol version and the name of its firmware."),
        ("describe", "Reads the board's parts and their limits."),
    ];
    let reads = reads.map(|(name, meaning)| action(name, meaning, Tier::Read, Duration::ZERO));
    let all = [board.drive.map(drive), servo(&board.servos), led(board)].into_iter().flatten();
    let is_reserved = |action: &Action| board.user_only.contains(&action.name.to_uppercase());
    all.chain(reads).filter(|action| !is_reserved(action)).collect()
}

fn action(name: &str, meaning: &str, tier: Tier, longest: Duration) -> Action {
    let timeout_ms = (longest * 2 + SLACK).as_millis() as u64;
    Action::default()
        .with_name(name)
        .with_description(meaning)
        .with_tier(tier)
        .with_timeout_ms(timeout_ms)
}

fn drive(drive: Drive) -> Action {
    let wheel = |side| {
        let meaning = format!("Power of the {side} wheel. Negative is backwards.");
        Parameter::integer(side, drive.min, drive.max).with_unit("pwm").with_description(meaning)
    };
    let time = Parameter::integer("ms", 1, drive.max_ms).with_unit("ms");
    let longest = Duration::from_millis(drive.max_ms.unsigned_abs().into());
    action("drive", "Runs the wheels for a time, then stops them.", Tier::Hold, longest)
        .with_parameters([wheel("left"), wheel("right"), time])
        .with_moves(true)
}

fn servo(servos: &[Servo]) -> Option<Action> {
    let ranges = Vec::from_iter(servos.iter().map(|servo| (servo.min, servo.max)));
    let parameters = [index(&ranges), by_index("degrees", &ranges)?.with_unit("deg")];
    let longest = servos.iter().map(Servo::full_sweep).max()?;
    let servo = action("servo", "Turns a servo to an angle.", Tier::Hold, longest);
    Some(servo.with_parameters(parameters).with_moves(true))
}

fn led(board: &Capabilities) -> Option<Action> {
    let ranges = Vec::from_iter(board.leds.iter().map(|led| (led.min, led.max)));
    let [r, g, b] = ["r", "g", "b"].map(|name| by_index(name, &ranges));
    let led = action("led", "Sets an LED's colour.", Tier::Tap, Duration::ZERO);
    Some(led.with_parameters([index(&ranges), r?, g?, b?]))
}

fn index(ranges: &[(i32, i32)]) -> Parameter {
    Parameter::integer("index", 0, ranges.len() as i32 - 1)
}

/// A number whose range depends on the argument `index`.
fn by_index(name: &str, ranges: &[(i32, i32)]) -> Option<Parameter> {
    let (min, max) = ranges.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let narrowed = ranges
        .iter()
        .enumerate()
        .map(|(index, &(min, max))| Narrowing::new("index", index, min.into(), max.into()));
    Some(Parameter::integer(name, min, max).with_narrowed(Vec::from_iter(narrowed)))
}

fn fields(board: &Capabilities) -> Vec<Field> {
    let actions = actions(board);
    let field = |name: &str, unit: &str, meaning: &str| {
        Field::default().with_name(name).with_unit(unit).with_description(meaning)
    };
    let set_by = |action: &str, index: usize| {
        let args = Values::from_iter([("index".into(), index.into())]);
        let is_offered = actions.iter().any(|offered| offered.name == action);
        is_offered.then(|| Shortcut::new(action, args))
    };

    let modes = "run; safe, after power-up or a lost link, until the next motion; or estop.";
    let mut fields =
        vec![field("mode", "", modes).with_choices(["run", "safe", "estop"].map(String::from))];
    if board.drive.is_some() {
        fields.push(field("left", "pwm", "Power of the left wheel."));
        fields.push(field("right", "pwm", "Power of the right wheel."));
        fields.push(field("ms_left", "ms", "Time until the wheels stop."));
    }
    for i in 0..board.servos.len() {
        fields
            .push(field(&format!("servo{i}"), "deg", "Its angle.").with_set_by(set_by("servo", i)));
        fields.push(field(&format!("servo{i}_target"), "deg", "The angle that it is turning to."));
    }
    for i in 0..board.leds.len() {
        fields.push(field(&format!("led{i}"), "", "[r, g, b]").with_set_by(set_by("led", i)));
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::line::capabilities::tests::EXAMPLE;
    use crate::kinds::line::state::State;

    fn offered(describe: &str) -> Description {
        description(Description::default(), &Capabilities::parse(describe).unwrap())
    }

    #[test]
    fn a_board_offers_only_the_parts_that_it_has_and_allows() {
        for (from, to, expected) in [
            ("", "", "drive servo led state ping hello describe"),
            (r#""drive":{"#, r#""drive":null,"other":{"#, "servo led state ping hello describe"),
            (r#""leds""#, r#""other""#, "drive servo state ping hello describe"),
            (r#""RESET""#, r#""RESET","SERVO""#, "drive led state ping hello describe"),
        ] {
            let actions = offered(&EXAMPLE.replace(from, to)).actions;
            assert_eq!(
                Vec::from_iter(actions.into_iter().map(|action| action.name)).join(" "),
                expected
            );
        }
    }

    #[test]
    fn a_slow_watchdog_is_declared() {
        assert!(offered(EXAMPLE).halts_by_itself);
        assert!(!offered(&EXAMPLE.replace(":1000", ":1001")).halts_by_itself);
    }

    #[test]
    fn the_state_has_the_fields_that_are_listed() {
        let board = Capabilities::parse(EXAMPLE).unwrap();
        let line = "STATE st=RUN s0=90>120 s1=90>90 led0=1,2,3 drv=-5,6,70 new=1";
        let values = State::parse(line, &board).unwrap().values(&board);
        assert!(values.keys().eq(fields(&board).iter().map(|field| &field.name)));
        assert_eq!(
            serde_json::to_string(&Vec::from_iter(values.values())).unwrap(),
            r#"["run",-5,6,70,90,120,90,90,[1,2,3]]"#
        );
        assert_eq!(State::parse(&line.replace(" s1=90>90", ""), &board), None);
    }
}
