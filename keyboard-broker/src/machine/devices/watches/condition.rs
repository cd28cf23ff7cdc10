//! Whether a watch's condition can be met at all, and whether it is.

use protocol::device::{
    Comparison, Condition, Description, Detail, Field, Health, Item, Source, Tier, Trust, Values,
};
use protocol::{status, text};
use serde_json::Value;

/// Why `until` could never be met on this device, if so.
pub fn mistake(until: &Condition, Detail { status, description, .. }: &Detail) -> Option<String> {
    let (id, vitals) = (&status.id, status.vitals.as_ref());
    match until {
        Condition::State { state: field, comparison } => {
            let declared = description.fields.iter().map(|field| &field.name);
            let known = Vec::from_iter(declared.chain(status.state.keys()));
            // A device that has never been reached has not said what its fields are.
            let has_said = status.online || !known.is_empty();
            let missing = lacks(id, field, known).filter(|_| has_said);
            missing
                .or_else(|| type_mistake(comparison, field, &status.state))
                .or_else(|| value_mistake(comparison, field, &description.fields))
        }
        Condition::Source { source, field, comparison } => match readable(description, source) {
            Ok(Source { fields, .. }) if fields.is_empty() => None,
            Ok(Source { fields, .. }) => {
                lacks(source, field, fields.iter().map(|field| &field.name).collect())
                    .or_else(|| value_mistake(comparison, field, fields))
            }
            Err(mistake) => Some(mistake),
        },
        Condition::Has { source, has } => kind_mistake(description, source, has, &["detections"]),
        Condition::Says { source, says } => {
            kind_mistake(description, source, says, &["transcript", "text"])
        }
        Condition::Health { .. } if status.online && vitals.is_none() => {
            Some(format!("{id} does not tell its health; watch its state"))
        }
        Condition::Trust { .. }
            if status.online && vitals.is_none_or(|vitals| vitals.position.is_none()) =>
        {
            Some(format!("{id} does not tell its position"))
        }
        _ => None,
    }
}

/// The state of a device that is offline is old, and so meets nothing. Its health is bad, and its
/// position lost.
pub fn is_met_by(until: &Condition, device: &status::Device) -> bool {
    let vitals = device.vitals.as_ref();
    match until {
        Condition::Online { online } => device.online == *online,
        Condition::State { state, comparison } => {
            device.online && holds_in(comparison, state, &device.state)
        }
        Condition::Health { health } if !device.online => *health != Health::Ok,
        Condition::Health { health: Health::Attention } => {
            vitals.is_some_and(|vitals| vitals.health != Health::Ok)
        }
        Condition::Health { health } => vitals.is_some_and(|vitals| vitals.health == *health),
        Condition::Trust { trust } if !device.online => *trust != Trust::Trusted,
        Condition::Trust { trust } => {
            let now = vitals.and_then(|vitals| Some(vitals.position.as_ref()?.trust));
            now == Some(*trust) || (*trust, now) == (Trust::Uncertain, Some(Trust::Lost))
        }
        _ => false,
    }
}

/// Whether a source's `item` meets `until`, or the mistake that only its data could show.
pub fn is_met_in(until: &Condition, item: &Item) -> Result<bool, String> {
    match until {
        Condition::Source { source, field, comparison } => {
            // These kinds send their fields one at a time, or as they please.
            let is_fixed =
                !matches!(&*item.kind, "values" | "switch") && !item.kind.starts_with("x_");
            let missing = lacks(source, field, item.data.keys().collect()).filter(|_| is_fixed);
            let mistake = missing.or_else(|| type_mistake(comparison, field, &item.data));
            mistake.map_or_else(|| Ok(holds_in(comparison, field, &item.data)), Err)
        }
        Condition::Has { has, .. } => {
            let seen = item.data.get("items").and_then(Value::as_array).into_iter().flatten();
            let mut labels = seen.filter_map(|thing| thing["label"].as_str());
            Ok(labels.any(|label| label.to_lowercase() == has.to_lowercase()))
        }
        Condition::Says { says, .. } => {
            let said = item.data.get("text").and_then(Value::as_str).unwrap_or_default();
            Ok(said.to_lowercase().contains(&says.to_lowercase()))
        }
        _ => Ok(false),
    }
}

/// The sources that must run for `until` to be seen.
pub fn sources_for(until: &Condition, device: &Description) -> Vec<String> {
    match until {
        Condition::Source { source, .. }
        | Condition::Has { source, .. }
        | Condition::Says { source, .. } => vec![source.clone()],
        Condition::Health { .. } => device
            .sources
            .iter()
            .filter(|source| source.has_alerts && !source.is_camera())
            .map(|source| source.id.clone())
            .collect(),
        _ => Vec::new(),
    }
}

/// As in `state is "ON"`.
pub fn in_words(until: &Condition) -> String {
    let compared = |field: &str, comparison: &Comparison| match comparison {
        Comparison::Lt(bound) => format!("{field} is below {bound}"),
        Comparison::Gt(bound) => format!("{field} is above {bound}"),
        Comparison::Eq(value) => format!("{field} is {value}"),
        Comparison::Ne(value) => format!("{field} is not {value}"),
    };
    match until {
        Condition::State { state: field, comparison }
        | Condition::Source { field, comparison, .. } => compared(field, comparison),
        Condition::Has { source, has } => format!("{source} sees {has:?}"),
        Condition::Says { source, says } => format!("{source} says {says:?}"),
        Condition::Online { online } => {
            if *online { "it is online" } else { "it is offline" }.into()
        }
        Condition::Health { health } => format!("its health is {health:?}").to_lowercase(),
        Condition::Trust { trust } => format!("its position is {trust:?}").to_lowercase(),
        _ => String::new(),
    }
}

fn readable<'a>(device: &'a Description, id: &str) -> Result<&'a Source, String> {
    let source = device.source(id)?;
    if source.is_camera() {
        return Err(format!("{id} is a camera, and cannot be watched; use `look`"));
    }
    // Each of the watch's reads would be a question.
    match device.action(Source::READ).is_some_and(|action| action.tier == Tier::Read) {
        true => Ok(source),
        false => {
            Err(format!("the person's policy does not let the sources of {} be watched", device.id))
        }
    }
}

fn kind_mistake(device: &Description, source: &str, words: &str, kinds: &[&str]) -> Option<String> {
    match readable(device, source) {
        _ if words.trim().is_empty() => Some("say what to wait for".into()),
        Ok(Source { kind, .. }) if kinds.contains(&kind.as_str()) => None,
        Ok(Source { kind, .. }) => {
            Some(format!("{source} gives {kind}, and this needs {}", kinds.join(" or ")))
        }
        Err(mistake) => Some(mistake),
    }
}

/// The mistake, if `field` is not among those that `owner` is known to have.
fn lacks(owner: &str, field: &str, mut known: Vec<&String>) -> Option<String> {
    known.sort_unstable();
    known.dedup();
    let known = Vec::from_iter(known.into_iter().map(String::as_str));
    (!known.contains(&field)).then(|| {
        format!("{owner} has no field `{}`; it has {}", text::line(field, 100), known.join(", "))
    })
}

/// Why the type of `field` rules the comparison out, if so.
fn type_mistake(comparison: &Comparison, field: &str, values: &Values) -> Option<String> {
    let value = values.get(field).filter(|value| !value.is_null())?;
    match comparison {
        Comparison::Lt(_) | Comparison::Gt(_) if !value.is_number() => {
            Some(format!("`{field}` is {value}, not a number; use eq or ne"))
        }
        Comparison::Eq(other) | Comparison::Ne(other)
            if std::mem::discriminant(value) != std::mem::discriminant(other) =>
        {
            Some(format!("`{field}` is {value}; compare it with a value of that type"))
        }
        _ => None,
    }
}

/// Why no value that `name` is declared to have could tell the comparison's two sides apart, if so.
fn value_mistake(comparison: &Comparison, name: &str, fields: &[Field]) -> Option<String> {
    let Field { choices, range, .. } = fields.iter().find(|field| field.name == name)?;
    if let Some((min, max)) = *range {
        let is_possible = match comparison {
            Comparison::Lt(bound) => min < *bound,
            Comparison::Gt(bound) => max > *bound,
            Comparison::Eq(value) | Comparison::Ne(value) => {
                value.as_f64().is_some_and(|number| (min..=max).contains(&number))
            }
        };
        return (!is_possible).then(|| format!("`{name}` is a number from {min} to {max}"));
    }
    let is_listed = matches!(comparison, Comparison::Eq(value) | Comparison::Ne(value) if choices.iter().any(|choice| value == choice));
    (!choices.is_empty() && !is_listed)
        .then(|| format!("`{name}` can only be one of {}", text::line(&choices.join(", "), 1024)))
}

fn holds_in(comparison: &Comparison, field: &str, values: &Values) -> bool {
    values.get(field).filter(|value| !value.is_null()).is_some_and(|value| match comparison {
        Comparison::Lt(bound) => value.as_f64().is_some_and(|number| number < *bound),
        Comparison::Gt(bound) => value.as_f64().is_some_and(|number| number > *bound),
        Comparison::Eq(other) => is_same(value, other),
        Comparison::Ne(other) => !is_same(value, other),
    })
}

/// Unlike `==`, it takes 90 and 90.0 for the same.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        _ => one == other,
    }
}

#[cfg(test)]
mod tests {
    use protocol::device::{Position, Vitals};
    use serde_json::json;

    use super::*;

    fn condition(until: &Value) -> Condition {
        serde_json::from_value(until.clone()).unwrap()
    }

    fn car() -> status::Device {
        let state = json!({"x": 0.5, "servo0": 90, "mode": "run", "led0": [1, 2, 3]});
        let state = state.as_object().unwrap().clone();
        status::Device::default().with_id("car").with_online(true).with_state(state)
    }

    #[test]
    fn a_condition_is_met_only_by_a_live_state() {
        for (until, is_met) in [
            (json!({"state": "x", "gt": 0.4}), true),
            (json!({"state": "x", "gt": 0.5}), false),
            (json!({"state": "x", "lt": 0.6}), true),
            (json!({"state": "servo0", "eq": 90.0}), true),
            (json!({"state": "led0", "eq": [1.0, 2, 3]}), true),
            (json!({"state": "mode", "ne": "run"}), false),
            (json!({"state": "absent", "ne": 1}), false),
            (json!({"online": true}), true),
        ] {
            let condition = condition(&until);
            assert_eq!(json!(condition), until);
            assert_eq!(is_met_by(&condition, &car()), is_met, "{until}");
            assert!(!is_met_by(&condition, &car().with_online(false)), "{until}");
        }
    }

    #[test]
    fn a_level_is_met_by_a_worse_one_and_silence_is_the_worst() {
        let with = |health, trust| {
            let position = Position::default().with_trust(trust);
            car().with_vitals(Vitals::default().with_health(health).with_position(position))
        };
        let devices = [
            with(Health::Ok, Trust::Trusted),
            with(Health::Attention, Trust::Uncertain),
            with(Health::Bad, Trust::Lost),
            car().with_online(false),
        ];
        for (health, trust, expected) in [
            ("ok", "trusted", [true, false, false, false]),
            ("attention", "uncertain", [false, true, true, true]),
            ("bad", "lost", [false, false, true, true]),
        ] {
            for until in [json!({"health": health}), json!({"trust": trust})] {
                let met = devices.each_ref().map(|device| is_met_by(&condition(&until), device));
                assert_eq!(met, expected, "{until}");
            }
        }
    }

    #[test]
    fn a_condition_that_can_never_be_met_is_a_mistake() {
        for (until, mistake) in [
            (json!({"state": "z", "gt": 1}), "it has led0, mode, servo0, x"),
            (json!({"state": "mode", "gt": 1}), "not a number"),
            (json!({"state": "servo0", "eq": "90"}), "of that type"),
            (json!({"source": "air", "field": "co2", "gt": 1}), "no source `air`; it has none"),
            (json!({"state": "mode", "eq": "open"}), "can only be one of run"),
            (json!({"state": "servo0", "gt": 170}), "from 10 to 170"),
            (json!({"health": "bad"}), "does not tell its health"),
        ] {
            let mode = Field::default().with_name("mode").with_choices(["run".to_owned()]);
            let fields = [mode, Field::default().with_name("servo0").with_range((10.0, 170.0))];
            let described =
                Detail::default().with_description(Description::default().with_fields(fields));
            let found = super::mistake(&condition(&until), &described.with_status(car()));
            assert!(found.as_ref().is_some_and(|error| error.contains(mistake)), "{found:?}");
        }
    }
}
