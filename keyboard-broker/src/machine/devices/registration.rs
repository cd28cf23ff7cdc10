//! Checks what a bridge says. Any client may be a bridge, and a board's words pass through it.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use protocol::device::{
    Action, Budget, Description, Kind, Parameter, Tier, Values, Vitals, name_mistake,
};
use protocol::text;
use serde::Serialize;
use serde_json::Value;

const MAX_DESCRIPTION: usize = 128 * 1024;
const MAX_WIRING: usize = 16 * 1024;
const MAX_DISCOVERED_NAME: usize = 128;
const MAX_PARAMETERS: usize = 16;
const MAX_REASONS: usize = 6;
const MANUAL_HZ: RangeInclusive<f64> = 1.0..=50.0;
const MAX_PROSE: usize = 1024;
const MAX_LABEL: usize = 256;
/// A unit is part of a question, so it has no room for a sentence.
const MAX_UNIT: usize = 12;

/// `description` with its texts made safe to show, or why the gate cannot work with it.
pub(super) fn vetted(mut description: Description) -> Result<Description, String> {
    if size(&description) > MAX_DESCRIPTION {
        return Err("its description is over 128 KiB; offer fewer actions".into());
    }
    check_names([&description.id])?;
    check_names([&description.kind])?;
    check_names(description.actions.iter().map(|action| &action.name))?;
    check_names(description.fields.iter().map(|field| &field.name))?;
    for action in &mut description.actions {
        vet_action(action)
            .map_err(|mistake| format!("in its action {}, {mistake}", action.name))?;
    }
    check_names(description.sources.iter().map(|source| &source.id))?;
    for source in &mut description.sources {
        check_names(source.fields.iter().map(|field| &field.name))?;
        bound(&mut source.kind, MAX_LABEL);
        bound(&mut source.description, MAX_PROSE);
    }
    for place in &mut description.places {
        for words in [&mut place.map, &mut place.id, &mut place.name] {
            bound(words, MAX_DISCOVERED_NAME);
        }
    }
    let of_sources = description.sources.iter_mut().flat_map(|source| &mut source.fields);
    for field in description.fields.iter_mut().chain(of_sources) {
        field.choices.iter_mut().for_each(|choice| bound(choice, MAX_LABEL));
        bound(&mut field.unit, MAX_LABEL);
        bound(&mut field.description, MAX_PROSE);
    }
    if !description.category.is_empty() {
        check_names([&description.category])?;
    }
    if let Some(wiring) = &mut description.wiring {
        *wiring = text::block(wiring, usize::MAX);
        if wiring.len() > MAX_WIRING {
            return Err("its wiring is over 16 KiB, which is more than a person can check".into());
        }
    }
    description.first_wiring =
        description.first_wiring.map(|wiring| text::block(&wiring, MAX_WIRING));
    bound(&mut description.label, MAX_DISCOVERED_NAME);
    bound(&mut description.room, MAX_DISCOVERED_NAME);
    bound(&mut description.address, MAX_LABEL);
    bound(&mut description.model, MAX_LABEL);
    bound(&mut description.on_estop, MAX_PROSE);
    Ok(description)
}

fn vet_action(action: &mut Action) -> Result<(), String> {
    if action.parameters.len() > MAX_PARAMETERS {
        return Err(format!("there are over {MAX_PARAMETERS} parameters"));
    }
    check_names(action.parameters.iter().map(|parameter| &parameter.name))?;
    for (index, parameter) in action.parameters.iter().enumerate() {
        if let Some(mistake) = parameter_mistake(parameter, &action.parameters[..index]) {
            return Err(format!("{} {mistake}", parameter.name));
        }
    }
    if let Some(budget) = &mut action.budget {
        if action.moves || !(1..=Budget::MAX_CALLS).contains(&budget.calls) {
            return Err(format!(
                "a budget is for 1 to {} calls that move nothing",
                Budget::MAX_CALLS
            ));
        }
        (action.tier, action.firm) = (action.tier.max(Tier::Hold), true);
        budget.each = budget.each.max(Tier::Free);
    }
    if let Some(rate_hz) = &mut action.rate_hz {
        let has_rest =
            |axis: &Parameter| axis.optional && axis.min <= Some(0.0) && axis.max >= Some(0.0);
        let is_axis = |axis: &Parameter| axis.kind == Kind::Number && has_rest(axis);
        if !action.moves || action.parameters.is_empty() || !action.parameters.iter().all(is_axis) {
            return Err("manual control must move, by optional numbers that can be 0".into());
        }
        *rate_hz = rate_hz.clamp(*MANUAL_HZ.start(), *MANUAL_HZ.end());
    }
    check_names([&action.category].into_iter().filter(|category| !category.is_empty()))?;
    bound(&mut action.first_name, MAX_LABEL);
    bound(&mut action.entity, MAX_LABEL);
    bound(&mut action.notice, MAX_LABEL);
    bound(&mut action.by_hand, MAX_PROSE);
    bound(&mut action.description, MAX_PROSE);
    for parameter in &mut action.parameters {
        bound(&mut parameter.description, MAX_PROSE);
        bound(&mut parameter.role, MAX_LABEL);
    }
    Ok(())
}

fn parameter_mistake(parameter: &Parameter, earlier: &[Parameter]) -> Option<&'static str> {
    let is_bounded = parameter.min.zip(parameter.max).is_some_and(|(min, max)| min <= max);
    let is_earlier =
        |name: &String| earlier.iter().any(|other| other.name == *name && !other.optional);
    let is_plain = |words: &String, limit| text::line(words, limit) == *words;
    match parameter.kind {
        Kind::Unknown => Some("has a type that this broker cannot check; upgrade the broker"),
        Kind::Integer | Kind::Number if !is_bounded => Some("needs a min and a max, in that order"),
        _ if !parameter.narrowed.iter().all(|narrowing| is_earlier(&narrowing.when)) => {
            Some("is narrowed by something that is not an earlier, required parameter")
        }
        _ if !is_plain(&parameter.unit, MAX_UNIT) || parameter.unit.contains([' ', ',', '=']) => {
            Some("needs a unit of one short word")
        }
        _ if !parameter.choices.iter().all(|choice| is_plain(choice, Parameter::MAX_TEXT)) => {
            Some("has a choice that is too long or cannot be shown")
        }
        _ => None,
    }
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = HashSet::new();
    names.into_iter().try_for_each(|name| match name_mistake(name) {
        Some(mistake) => Err(mistake),
        None if !seen.insert(name) => Err(format!("the name {name} is used twice")),
        None => Ok(()),
    })
}

pub(super) fn displayable_vitals(mut vitals: Vitals) -> Vitals {
    if vitals.reasons.len() > MAX_REASONS {
        let more = vitals.reasons.drain(MAX_REASONS - 1..).count();
        vitals.reasons.push(format!("and {more} more"));
    }
    let position = vitals.position.iter_mut().flat_map(|place| [&mut place.map, &mut place.zone]);
    vitals.reasons.iter_mut().chain(position).for_each(|words| bound(words, MAX_DISCOVERED_NAME));
    vitals
}

/// `values` with every text escaped, and their size as JSON. If that is over `limit`, only a mark.
pub(super) fn displayable(values: Values, limit: usize) -> (Values, usize) {
    let values = escaped_object(values, limit);
    match size(&values) {
        bytes if bytes <= limit => (values, bytes),
        bytes => {
            let mark = Values::from_iter([("bytes_left_out".to_owned(), bytes.into())]);
            let bytes = size(&mark);
            (mark, bytes)
        }
    }
}

fn escaped_object(values: Values, limit: usize) -> Values {
    let escape = |(name, value): (String, _)| (text::line(&name, MAX_LABEL), escaped(value, limit));
    values.into_iter().map(escape).collect()
}

fn escaped(value: Value, limit: usize) -> Value {
    match value {
        Value::String(words) => text::block(&words, limit / 2).into(),
        Value::Array(items) => items.into_iter().map(|item| escaped(item, limit)).collect(),
        Value::Object(values) => escaped_object(values, limit).into(),
        plain => plain,
    }
}

fn bound(words: &mut String, limit: usize) {
    *words = text::line(words, limit);
}

fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |bytes| bytes.len())
}
