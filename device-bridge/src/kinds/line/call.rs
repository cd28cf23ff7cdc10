//! A request to a board that is within its limits.

use std::time::Duration;

use protocol::device::{Action, Parameter, Values};
use protocol::text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// The request, without its id.
    pub line: String,
    pub effect: Effect,
    /// How long it may run.
    pub timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Drive,
    Servo { index: usize, degrees: i32 },
    Led,
    Read,
}

impl Call {
    /// Checks `args` against one of the `actions`, although the broker has done so too.
    pub fn check(actions: &[Action], name: &str, args: &Values) -> Result<Self, String> {
        let Some(action) = actions.iter().find(|action| action.name == name) else {
            return Err(format!("The board has no action \"{}\".", text::line(name, 100)));
        };
        let numbers = action.parameters.iter().map(|parameter| number(parameter, args));
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        let effect = match (name, &numbers[..]) {
            ("drive", _) => Effect::Drive,
            ("servo", &[index, degrees]) => Effect::Servo { index: index as usize, degrees },
            ("led", _) => Effect::Led,
            _ => Effect::Read,
        };
        let line =
            numbers.iter().fold(name.to_uppercase(), |line, number| format!("{line} {number}"));
        Ok(Self { line, effect, timeout: Duration::from_millis(action.timeout_ms) })
    }
}

impl Effect {
    pub fn moves(self) -> bool {
        matches!(self, Self::Drive | Self::Servo { .. })
    }

    /// Whether both move the same part.
    pub fn collides_with(self, other: Self) -> bool {
        match (self, other) {
            (Self::Servo { index, .. }, Self::Servo { index: other, .. }) => index == other,
            _ => (self, other) == (Self::Drive, Self::Drive),
        }
    }
}

fn number(parameter: &Parameter, args: &Values) -> Result<i32, String> {
    // A narrowing is matched by value, and 1.0 is not 1.
    let whole = |value: &serde_json::Value| value.as_f64().filter(|number| number.fract() == 0.0);
    let as_integer =
        |(name, value): (&String, _)| Some((name.clone(), (whole(value)? as i64).into()));
    let (min, max) =
        parameter.range(&args.iter().filter_map(as_integer).collect()).unwrap_or_default();
    match args.get(&parameter.name).and_then(whole) {
        Some(number) if (min..=max).contains(&number) => Ok(number as i32),
        _ => Err(format!("`{}` must be a whole number from {min} to {max}.", parameter.name)),
    }
}
