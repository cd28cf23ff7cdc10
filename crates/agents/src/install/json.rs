//! What the edits to JSON files share. They leave the rest of the text as it was typed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use serde_json::value::RawValue;

const NOT_AN_OBJECT: &str = "it must hold a JSON object, in { }";

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// The value of the top-level `key` as the agent reads it, or null.
pub fn read(text: &str, key: &str) -> Result<Value> {
    let fields = fields(or_empty_object(text))?;
    Ok(fields.get(key).map_or(Ok(Value::Null), |value| serde_json::from_str(value.get()))?)
}

/// Lets `change` edit the object under the top-level `key`, which is there only while not empty.
///
/// The other values never reach the editor, since they can be many megabytes.
pub fn edit(
    text: &str,
    key: &str,
    change: impl FnOnce(&CstObject) -> Result<()>,
) -> Result<String> {
    let text = or_empty_object(text);
    let originals = fields(text)?;
    let outline = swap_values(text, &originals, |name| (name != key).then_some("0"));
    let root = CstRootNode::parse(&outline, &ParseOptions::default())?;
    let top = root.object_value().context(NOT_AN_OBJECT)?;
    let table =
        top.object_value_or_create(key).with_context(|| format!("\"{key}\" must be an object"))?;
    change(&table)?;
    if let Some(empty) = top.get(key).filter(|_| table.properties().is_empty()) {
        empty.remove();
    }
    let edited = root.to_string();
    let original =
        |name: &str| originals.get(name).filter(|_| name != key).map(|value| value.get());
    Ok(swap_values(&edited, &fields(&edited)?, original))
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, field)| (name.clone(), input(field))).collect(),
        ),
    }
}

fn or_empty_object(text: &str) -> &str {
    if text.trim().is_empty() { "{}\n" } else { text }
}

/// Strict, since an agent may ignore a file with comments or stray commas, our part and all.
fn fields(text: &str) -> Result<Fields<'_>> {
    serde_json::from_str(text).map_err(|fault| match fault.is_data() {
        true => anyhow!(NOT_AN_OBJECT),
        false => anyhow!("it is not valid JSON: {fault}; mend that and try again"),
    })
}

/// `text` with some of its `fields`, which are slices of it, replaced.
fn swap_values<'a>(text: &str, fields: &Fields, new: impl Fn(&str) -> Option<&'a str>) -> String {
    let swaps = fields.iter().filter_map(|(name, old)| {
        let start = old.get().as_ptr().addr() - text.as_ptr().addr();
        Some((start, (old.get().len(), new(name)?)))
    });
    let (mut swapped, mut done) = (String::new(), 0);
    for (start, (length, value)) in BTreeMap::from_iter(swaps) {
        swapped.extend([&text[done..start], value]);
        done = start + length;
    }
    swapped + &text[done..]
}
