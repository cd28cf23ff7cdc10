//! Checks arguments against an action's parameters. Nothing is clamped, dropped or guessed,
//! unless the action has a schema that asks for that.

mod schema;

use protocol::device::{Action, Description, Kind, Parameter, Values};
use protocol::text;
use serde_json::Value;

/// Whole numbers beyond this lose digits on their way through JSON.
const EXACT: f64 = 9e15;

/// A command to a device takes `Checked` arguments, and only [`check`] and [`admit`] can build them.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Checked {
    action: String,
    args: Values,
    /// How they differ from those that were given.
    pub notes: Vec<String>,
}

impl Checked {
    pub fn args(&self) -> &Values {
        &self.args
    }

    pub fn into_parts(self) -> (String, Values) {
        (self.action, self.args)
    }
}

/// The action called `name`, or what to say instead.
pub(super) fn action<'a>(device: &'a Description, name: &str) -> Result<&'a Action, String> {
    device.action(name).ok_or_else(|| {
        let names = listed(device.actions.iter().map(|action| &action.name));
        format!("{} has no action `{}`; it has {names}", device.id, text::line(name, 100))
    })
}

/// The arguments of a call, fitted or checked as its action wants.
pub(super) fn admit(action: &Action, given: &Values) -> Result<Checked, String> {
    if action.rate_hz.is_some() {
        let fix = "use teleop_start, or bind_control";
        return Err(format!("{} is for the person's own hands; {fix}", action.name));
    }
    let Some(schema) = &action.schema else { return check(action, given) };
    let (args, notes) = schema::fit(schema, given)?;
    Ok(Checked { action: action.name.clone(), args, notes })
}

/// Puts the arguments in the order of their parameters, each in one spelling.
pub(super) fn check(action: &Action, given: &Values) -> Result<Checked, String> {
    let is_known = |name: &&String| action.parameters.iter().any(|known| known.name == **name);
    if let Some(name) = given.keys().find(|name| !is_known(name)) {
        let name = text::line(name, 100);
        return Err(format!(
            "{} has no argument `{name}`; it takes {}",
            action.name,
            usage(action)
        ));
    }
    let mut args = Values::new();
    for parameter in &action.parameters {
        let found = match given.get(&parameter.name) {
            None if parameter.optional => continue,
            None => "but it is missing".to_owned(),
            Some(value) => match valid_value(parameter, value, &args) {
                Some(value) => {
                    args.insert(parameter.name.clone(), value);
                    continue;
                }
                None => format!("not {}", text::line(&value.to_string(), 100)),
            },
        };
        return Err(format!("{} must be {}, {found}", parameter.name, wanted(parameter, &args)));
    }
    Ok(Checked { action: action.name.clone(), args, notes: Vec::new() })
}

fn valid_value(parameter: &Parameter, value: &Value, earlier: &Values) -> Option<Value> {
    let number = || {
        let (min, max) = parameter.range(earlier)?;
        value.as_f64().filter(|number| (min..=max).contains(number))
    };
    match parameter.kind {
        Kind::Integer => number().map(plain_number).filter(Value::is_i64),
        Kind::Number => number().map(plain_number),
        Kind::Boolean => value.as_bool().map(Value::from),
        Kind::Colour => Parameter::colour(value).map(|_| value.clone()),
        Kind::String => {
            let is_allowed = |words: &&str| match &parameter.choices[..] {
                [] => words.len() <= Parameter::MAX_TEXT,
                choices => choices.iter().any(|choice| choice == words),
            };
            value.as_str().filter(is_allowed).map(Value::from)
        }
        _ => None,
    }
}

/// `number` as JSON, with no `.0` if it is whole.
pub(super) fn plain_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < EXACT {
        (number as i64).into()
    } else {
        number.into()
    }
}

fn wanted(parameter: &Parameter, earlier: &Values) -> String {
    match (parameter.kind, parameter.range(earlier)) {
        (Kind::Integer, Some((min, max))) => format!("a whole number from {min} to {max}"),
        (Kind::Number, Some((min, max))) => format!("a number from {min} to {max}"),
        (Kind::Boolean, _) => "true or false".to_owned(),
        (Kind::Colour, _) => "a colour such as #ff8800".to_owned(),
        _ if parameter.choices.is_empty() => format!("text of up to {} bytes", Parameter::MAX_TEXT),
        _ => format!("one of {}", listed(&parameter.choices)),
    }
}

/// The names of an action's parameters.
pub(super) fn usage(action: &Action) -> String {
    match action.schema.as_ref().and_then(|schema| schema["properties"].as_object()) {
        Some(properties) => listed(properties.keys()),
        None => listed(action.parameters.iter().map(|parameter| &parameter.name)),
    }
}

pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names = Vec::from_iter(names.into_iter().map(String::as_str)).join(", ");
    if names.is_empty() { "none".to_owned() } else { text::line(&names, 1024) }
}
