//! JSON made fit for a snapshot.

use serde_json::Value;

/// `value` as indented text. Fields named in `varying`, at any depth, show only their type.
pub fn steady(mut value: Value, varying: &[&str]) -> String {
    hide(&mut value, varying);
    format!("{value:#}")
}

fn hide(value: &mut Value, varying: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, varying)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match field {
                    Value::Number(_) if varying.contains(&&**name) => *field = "[number]".into(),
                    Value::String(_) if varying.contains(&&**name) => *field = "[text]".into(),
                    _ => hide(field, varying),
                }
            }
        }
        _ => {}
    }
}
