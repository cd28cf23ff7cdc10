//! What the edits to JSON files share. They leave the rest of the text as it was typed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use json_comments::CommentSettings;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use serde_json::value::RawValue;

const NOT_AN_OBJECT: &str = "it must hold a JSON object, in { }";

type Fields<'a> = BTreeMap<String, &'a RawValue>;
type Spans = BTreeMap<String, Range<usize>>;

/// The value of the top-level `key` as the agent reads it, or null.
pub fn read(text: &str, key: &str) -> Result<Value> {
    let plain = without_comments(or_empty_object(text));
    let fields = fields(&plain)?;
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
    let originals = spans(text)?;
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
        |name: &str| originals.get(name).filter(|_| name != key).map(|span| &text[span.clone()]);
    Ok(swap_values(&edited, &spans(&edited)?, original))
}

/// For an agent that ignores a file with comments, our part and all.
pub fn strict(text: &str) -> Result<&str> {
    fields(or_empty_object(text)).map(|_| text)
}

/// The warning for `text`, if the setting at the dotted `path` has the value that switches hooks off.
pub fn off_switch(text: &str, path: &str, off: bool) -> Vec<String> {
    let mut keys = path.split('.');
    let top = read(text, keys.next().unwrap_or_default()).unwrap_or_default();
    let warning = format!("\"{path}\" is {off}, so the console guards nothing; remove it");
    Vec::from_iter((*keys.fold(&top, |table, key| &table[key]) == off).then_some(warning))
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

/// Each byte of a comment becomes a space, so all else stays where it is.
fn without_comments(text: &str) -> Cow<'_, str> {
    let plain = CommentSettings::c_style().strip_comments(text.as_bytes());
    io::read_to_string(plain).map_or(text.into(), Cow::from)
}

/// Where each top-level value is in `text`.
fn spans(text: &str) -> Result<Spans> {
    let plain = without_comments(text);
    let span = |(name, value): (String, &RawValue)| {
        let start = value.get().as_ptr().addr() - plain.as_ptr().addr();
        (name, start..start + value.get().len())
    };
    Ok(fields(&plain)?.into_iter().map(span).collect())
}

fn fields(text: &str) -> Result<Fields<'_>> {
    serde_json::from_str(text).map_err(|fault| match fault.is_data() {
        true => anyhow!(NOT_AN_OBJECT),
        false => anyhow!("it is not valid JSON: {fault}; mend that and try again"),
    })
}

/// `text` with some of its top-level values replaced.
fn swap_values<'a>(text: &str, spans: &Spans, new: impl Fn(&str) -> Option<&'a str>) -> String {
    let swaps = spans.iter().filter_map(|(name, old)| Some((old.start, (old.len(), new(name)?))));
    let (mut swapped, mut done) = (String::new(), 0);
    for (start, (length, value)) in BTreeMap::from_iter(swaps) {
        swapped.extend([&text[done..start], value]);
        done = start + length;
    }
    swapped + &text[done..]
}
