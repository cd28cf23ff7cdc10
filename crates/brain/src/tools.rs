//! The tools that the model has, and the check of each call.

use protocol::device::{Description, Values};
use serde_json::{Value, json};

pub const MAX_SPEED: i64 = 120;
pub const MAX_MS: i64 = 1000;

/// What a call that has passed the check asks for.
#[derive(Debug, Clone, PartialEq)]
pub enum Intent {
    /// The device's action of the tool's name, with these arguments.
    Act(Values),
    Stop,
    GetState,
    Look,
    Finish(String),
}

/// A whole number that a tool requires.
struct Number {
    name: &'static str,
    min: i64,
    max: i64,
}

pub struct Tool {
    pub name: &'static str,
    meaning: &'static str,
    /// Empty unless it is an action.
    numbers: &'static [Number],
}

const fn number(name: &'static str, min: i64, max: i64) -> Number {
    Number { name, min, max }
}

const INDEX: Number = number("index", 0, 255);
const LOOK: &str = "look";
const SUMMARY: &str = "summary";

const TOOLS: [Tool; 7] = [
    Tool {
        name: "drive",
        meaning: "Run the left and right wheels at these speeds for ms milliseconds, then stop. \
                  Negative is backwards. Opposite speeds turn on the spot.",
        numbers: &[
            number("left", -MAX_SPEED, MAX_SPEED),
            number("right", -MAX_SPEED, MAX_SPEED),
            number("ms", 1, MAX_MS),
        ],
    },
    Tool {
        name: "servo",
        meaning: "Turn a servo to an angle. Servo 0 is the arm.",
        numbers: &[INDEX, number("degrees", 0, 180)],
    },
    Tool {
        name: "led",
        meaning: "Set an LED's colour.",
        numbers: &[INDEX, number("r", 0, 255), number("g", 0, 255), number("b", 0, 255)],
    },
    Tool { name: "stop", meaning: "Halt all motion.", numbers: &[] },
    Tool { name: "get_state", meaning: "Read the device's state.", numbers: &[] },
    Tool { name: LOOK, meaning: "Take a picture, and hear what is in it.", numbers: &[] },
    Tool { name: "finish", meaning: "End the task, and say what was achieved.", numbers: &[] },
];

pub fn offered(has_camera: bool) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(move |tool| has_camera || tool.name != LOOK)
}

/// Whether any of the actions can be run on `device`.
pub fn suit(device: &Description) -> bool {
    TOOLS.iter().filter(|tool| !tool.numbers.is_empty()).any(|tool| {
        let taken = device.action(tool.name).map_or(&[][..], |action| &action.parameters);
        tool.numbers
            .iter()
            .all(|number| taken.iter().any(|parameter| parameter.name == number.name))
    })
}

/// The request's `tools`. Each range is narrowed to what `device` takes.
pub fn schemas(device: &Description, has_camera: bool) -> Value {
    offered(has_camera).map(|tool| tool.schema(device)).collect()
}

impl Tool {
    fn schema(&self, device: &Description) -> Value {
        let taken = device.action(self.name).map_or(&[][..], |action| &action.parameters);
        let mut properties = Values::from_iter(self.numbers.iter().map(|number| {
            let own = taken.iter().find(|parameter| parameter.name == number.name);
            let (min, max) =
                own.and_then(|own| own.min.zip(own.max)).unwrap_or((f64::MIN, f64::MAX));
            let (min, max) = (number.min.max(min.ceil() as i64), number.max.min(max as i64));
            (number.name.into(), json!({ "type": "integer", "minimum": min, "maximum": max }))
        }));
        if self.name == "finish" {
            properties.insert(SUMMARY.into(), json!({ "type": "string" }));
        }
        let required = Vec::from_iter(self.numbers.iter().map(|number| number.name));
        let parameters = json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        });
        let function =
            json!({ "name": self.name, "description": self.meaning, "parameters": parameters });
        json!({ "type": "function", "function": function })
    }

    /// Nothing is clamped or guessed: the error tells the model what to change.
    pub fn check(&self, args: &Values) -> Result<Intent, String> {
        match self.name {
            "stop" => Ok(Intent::Stop),
            "get_state" => Ok(Intent::GetState),
            LOOK => Ok(Intent::Look),
            "finish" => {
                Ok(Intent::Finish(args.get(SUMMARY).and_then(Value::as_str).unwrap_or("").into()))
            }
            _ if args.keys().any(|key| self.numbers.iter().all(|number| number.name != key)) => {
                let names = Vec::from_iter(self.numbers.iter().map(|number| number.name));
                Err(format!("{} takes only {}", self.name, names.join(", ")))
            }
            _ => self
                .numbers
                .iter()
                .map(|number| number.read(args))
                .collect::<Result<_, _>>()
                .map(Intent::Act),
        }
    }
}

impl Number {
    /// Small models often write `"100"` or `100.0`.
    fn read(&self, args: &Values) -> Result<(String, Value), String> {
        let Self { name, min, max } = *self;
        let given = args
            .get(name)
            .and_then(|value| value.as_f64().or_else(|| value.as_str()?.parse().ok()));
        match given {
            Some(it) if it.fract() == 0.0 && (min as f64..=max as f64).contains(&it) => {
                Ok((name.into(), (it as i64).into()))
            }
            _ => Err(format!("{name} must be a whole number from {min} to {max}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use protocol::device::{Action, Parameter};

    use super::*;

    fn check(tool: &str, args: Value) -> Result<Intent, String> {
        offered(false).find(|known| known.name == tool).unwrap().check(args.as_object().unwrap())
    }

    #[test]
    fn a_number_counts_however_it_is_written() {
        let plain = json!({ "left": -120, "right": 120, "ms": 1000 });
        assert_eq!(
            check("drive", json!({ "ms": "1000", "left": -120.0, "right": 1.2e2 })),
            Ok(Intent::Act(plain.as_object().unwrap().clone()))
        );
    }

    #[test]
    fn nothing_outside_the_limits_passes() {
        let wrong = [json!(121), json!(-121), json!(0.5), json!("NaN"), json!("inf"), json!(1e300)];
        for left in wrong.into_iter().chain([json!(null), json!(true), json!([1]), json!("")]) {
            let refusal = check("drive", json!({ "left": left, "right": 1, "ms": 1 }));
            assert_eq!(refusal.unwrap_err(), "left must be a whole number from -120 to 120");
        }
        for ms in [0, 1001] {
            let refusal = check("drive", json!({ "left": 1, "right": 1, "ms": ms }));
            assert_eq!(refusal.unwrap_err(), "ms must be a whole number from 1 to 1000");
        }
        let refusal = check("servo", json!({ "index": 0, "degrees": 90, "speed": 1 }));
        assert_eq!(refusal.unwrap_err(), "servo takes only index, degrees");
    }

    #[test]
    fn the_model_is_shown_the_tighter_of_two_limits() {
        let parameters = [Parameter::integer("left", -255, 100)];
        let drive = Action::default().with_name("drive").with_parameters(parameters);
        let device = Description::default().with_actions([drive]);
        let left = &schemas(&device, false)[0]["function"]["parameters"]["properties"]["left"];
        assert_eq!([&left["minimum"], &left["maximum"]], [-120, 100]);
        assert!(!suit(&device), "its drive has other parameters");
    }
}
