//! Fits arguments to an MHS `inputSchema`, as its device would. Doing so first means that the
//! person approves the values that will run.

use protocol::device::Values;
use protocol::text;
use serde_json::Value;

use super::plain_number;

/// All of them must fit in the question.
const MAX_BYTES: usize = 8 * 1024;
const MAX_NOTES: usize = 16;

/// The arguments, in the schema's order, and a note for each change.
pub(super) fn fit(schema: &Value, given: &Values) -> Result<(Values, Vec<String>), String> {
    let mut fitter = Fitter { notes: Vec::new(), room: MAX_BYTES };
    let args = fitter.object("", schema, given)?;
    match serde_json::to_vec(&args).is_ok_and(|json| json.len() <= MAX_BYTES) {
        true => Ok((args, fitter.notes)),
        false => Err(too_large()),
    }
}

struct Fitter {
    notes: Vec<String>,
    /// How many more values there can be. Defaults in a list could otherwise multiply.
    room: usize,
}

impl Fitter {
    fn object(&mut self, path: &str, schema: &Value, given: &Values) -> Result<Values, String> {
        let dot = if path.is_empty() { "" } else { "." };
        let path_of = |name: &str| format!("{path}{dot}{}", text::line(name, 64));
        let properties = &schema["properties"];
        for name in given.keys().filter(|name| properties.get(name).is_none()).take(MAX_NOTES) {
            self.note(format!("{} was dropped, since there is no such argument", path_of(name)));
        }
        let mut fitted = Values::new();
        for (name, own) in properties.as_object().into_iter().flatten() {
            self.use_room(1)?;
            let is_required = items(&schema["required"]).iter().any(|required| required == name);
            let value = match (given.get(name), own.get("default")) {
                (Some(value), _) => value,
                (None, Some(default)) => {
                    self.note(format!("{} is its default, {}", path_of(name), brief(default)));
                    default
                }
                (None, None) if is_required => return Err(format!("{} is missing", path_of(name))),
                (None, None) => continue,
            };
            fitted.insert(name.clone(), self.value(&path_of(name), own, value)?);
        }
        Ok(fitted)
    }

    fn value(&mut self, path: &str, schema: &Value, value: &Value) -> Result<Value, String> {
        let wrong = |wanted: &str| Err(format!("{path} must be {wanted}, not {}", brief(value)));
        let is_value = |choice: &Value| {
            choice == value || (choice.is_number() && choice.as_f64() == value.as_f64())
        };
        if let Some(choices) =
            schema.get("enum").filter(|choices| !items(choices).iter().any(is_value))
        {
            return wrong(&format!("one of {}", text::line(&choices.to_string(), 1024)));
        }
        let count = |key: &str| schema[key].as_u64().map(|count| count as usize);
        match (schema["type"].as_str().unwrap_or_default(), value) {
            ("boolean", Value::Bool(_)) => Ok(value.clone()),
            ("number", Value::Number(_)) => Ok(self.clamped(path, schema, value, false)),
            ("integer", _) if value.as_f64().is_some_and(|number| number.fract() == 0.0) => {
                Ok(self.clamped(path, schema, value, true))
            }
            ("string", Value::String(words)) => {
                let kept =
                    String::from_iter(words.chars().take(count("maxLength").unwrap_or(usize::MAX)));
                self.use_room(kept.len())?;
                if kept.len() < words.len() {
                    self.note(format!("{path} was cut to {} characters", kept.chars().count()));
                }
                Ok(kept.into())
            }
            ("array", Value::Array(list)) => match (count("minItems"), count("maxItems")) {
                (Some(least), _) if list.len() < least => {
                    wrong(&format!("a list of {least} or more"))
                }
                (_, Some(most)) if list.len() > most => wrong(&format!("a list of at most {most}")),
                _ => self.list(path, schema.get("items"), list),
            },
            ("object", Value::Object(members)) => {
                self.object(path, schema, members).map(Value::from)
            }
            // With no type, only its `enum` says anything of it.
            ("", _) if schema.get("enum").is_some() => Ok(value.clone()),
            ("integer", _) => wrong("a whole number"),
            (kind, _) => wrong(&format!("of the type {}", text::line(kind, 20))),
        }
    }

    fn list(
        &mut self,
        path: &str,
        schema: Option<&Value>,
        list: &[Value],
    ) -> Result<Value, String> {
        self.use_room(list.len())?;
        let Some(schema) = schema else { return Ok(list.into()) };
        let fit = |(index, item)| self.value(&format!("{path}[{index}]"), schema, item);
        list.iter().enumerate().map(fit).collect()
    }

    fn clamped(&mut self, path: &str, schema: &Value, value: &Value, is_whole: bool) -> Value {
        let least = schema["minimum"].as_f64().unwrap_or(f64::MIN);
        let most = schema["maximum"].as_f64().unwrap_or(f64::MAX);
        let (least, most) = if is_whole { (least.ceil(), most.floor()) } else { (least, most) };
        let asked = value.as_f64().unwrap_or_default();
        let allowed = asked.max(least).min(most);
        if allowed != asked {
            self.note(format!("{path} was limited to {allowed}, from {}", brief(value)));
        } else if !value.is_f64() {
            // A float would lose a large id's last digits.
            return value.clone();
        }
        plain_number(allowed)
    }

    fn use_room(&mut self, amount: usize) -> Result<(), String> {
        self.room = self.room.checked_sub(amount).ok_or_else(too_large)?;
        Ok(())
    }

    fn note(&mut self, note: String) {
        match self.notes.len() {
            ..MAX_NOTES => self.notes.push(note),
            MAX_NOTES => self.notes.push("there were more changes than these".into()),
            _ => {}
        }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn brief(value: &Value) -> String {
    text::line(&value.to_string(), 100)
}

fn too_large() -> String {
    "its arguments are over 8 KiB, which is more than a person can check".to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// What comes of `given` as the argument `a`.
    fn fitted(schema: Value, given: Value) -> String {
        let schema = json!({ "type": "object", "properties": { "a": schema }, "required": ["a"] });
        let given = if given == "absent" { json!({}) } else { json!({ "a": given }) };
        match fit(&schema, given.as_object().unwrap()) {
            Ok((args, notes)) => {
                assert_eq!(
                    fit(&schema, &args).unwrap().0,
                    args,
                    "the device would change it again"
                );
                [vec![args["a"].to_string()], notes].concat().join("; ")
            }
            Err(mistake) => mistake,
        }
    }

    #[test]
    fn what_can_be_mended_is_and_gets_a_note() {
        let number = json!({ "type": "number", "minimum": -0.5, "maximum": 600 });
        let point = json!({ "type": "object", "properties": { "x": number } });
        for (schema, given, expected) in [
            (number.clone(), json!(950), "600; a was limited to 600, from 950"),
            (number.clone(), json!(-1e300), "-0.5; a was limited to -0.5, from -1e+300"),
            (number.clone(), json!(5.0), "5"),
            (
                json!({ "type": "integer", "maximum": 7.9 }),
                json!(8),
                "7; a was limited to 7, from 8",
            ),
            (json!({ "type": "integer" }), json!(u64::MAX), "18446744073709551615"),
            (
                json!({ "type": "string", "maxLength": 2 }),
                json!("né!"),
                "\"né\"; a was cut to 2 characters",
            ),
            (
                json!({ "type": "boolean", "default": true }),
                json!("absent"),
                "true; a is its default, true",
            ),
            (json!({ "type": "number", "enum": [1, 2] }), json!(2.0), "2"),
            (
                json!({ "type": "array", "items": point }),
                json!([{ "x": 601, "y": 1 }]),
                "[{\"x\":600}]; a[0].y was dropped, since there is no such argument; \
                 a[0].x was limited to 600, from 601",
            ),
        ] {
            assert_eq!(fitted(schema, given), expected);
        }
    }

    #[test]
    fn what_cannot_be_mended_is_refused() {
        let filled = json!({ "type": "object", "properties": { "b": { "type": "string", "default": "x".repeat(999) } } });
        for (schema, given, expected) in [
            (json!({ "type": "number" }), json!("absent"), "a is missing"),
            (json!({ "type": "number" }), json!(null), "a must be of the type number, not null"),
            (json!({ "type": "number" }), json!("5"), "a must be of the type number, not \"5\""),
            (json!({ "type": "integer" }), json!(1.5), "a must be a whole number, not 1.5"),
            (
                json!({ "type": "integer", "enum": [1], "maximum": 1 }),
                json!(2),
                "a must be one of [1], not 2",
            ),
            (
                json!({ "type": "array", "maxItems": 1 }),
                json!([1, 2]),
                "a must be a list of at most 1, not [1,2]",
            ),
            (
                json!({ "type": "array", "minItems": 1 }),
                json!([]),
                "a must be a list of 1 or more, not []",
            ),
            (json!({ "type": "string" }), json!("x".repeat(9000)), &too_large()),
            (json!({ "type": "array" }), json!(["x".repeat(9000)]), &too_large()),
            (
                json!({ "type": "array", "items": filled }),
                json!(vec![json!({}); 999]),
                &too_large(),
            ),
        ] {
            assert_eq!(fitted(schema, given), expected);
        }
    }
}
