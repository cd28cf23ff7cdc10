//! The text that a person reads to adopt a device, and that the adoption is tied to.
//!
//! It holds all that decides what can be sent and what that takes. Descriptions, hints and the
//! order of things are left out, so that rewording them costs no new hold.

use std::collections::BTreeSet;

use protocol::device::{Action, Source};
use protocol::text;
use serde_json::Value;

use super::document::Document;
use super::schema::{is_required, properties};
use super::{MANUAL, SET};

const LONGEST: usize = 16 * 1024;

pub fn of(document: &Document, actions: &[Action]) -> Result<String, String> {
    let mut actions = Vec::from_iter(actions);
    actions.sort_by_key(|action| &action.name);
    let entries =
        Vec::from_iter(actions.iter().map(|action| (heading(action), details(document, action))));
    let whole = |(heading, details): &(String, String)| format!("{heading}{details}");
    // Still tied to every limit, though the person cannot read them here.
    let brief = |(heading, details): &(String, String)| {
        let hash = text::sha256_hex(details.as_bytes());
        format!("{heading}; parameters left out, SHA-256 {}", &hash[..32])
    };
    let listings: [Vec<_>; 2] =
        [entries.iter().map(whole).collect(), entries.iter().map(brief).collect()];
    let mut listings = listings.into_iter().map(|lines| lines.join("\n"));
    match listings.find(|listing| listing.len() <= LONGEST) {
        Some(listing) if listing.is_empty() => Ok("no tools, settings or axes".into()),
        Some(listing) => Ok(listing),
        None => Err("tools: there are more than a person can check; declare fewer".into()),
    }
}

/// A line for each camera, which ends the wiring. Release 0.1 listed none.
pub fn cameras(sources: &[Source]) -> String {
    let cameras = sources.iter().filter(|source| source.is_camera());
    let line = |camera: &Source| format!("\n{}: takes pictures unasked", word(&camera.id));
    BTreeSet::from_iter(cameras.map(line)).into_iter().collect()
}

fn heading(action: &Action) -> String {
    format!("{}: {}{}", action.name, action.tier, if action.moves { ", moves" } else { "" })
}

/// Each line starts with its line break.
fn details(document: &Document, action: &Action) -> String {
    let mut lines = match (&document.manual, &action.schema) {
        (Some(manual), _) if action.name == MANUAL => {
            let axes = manual.axes.iter().map(|axis| {
                let (role, unit) = (word(&axis.role), word(&axis.unit));
                format!("{}: {role} from {} to {} {unit}", axis.id, axis.min, axis.max)
            });
            Vec::from_iter(axes.chain([format!("(halts after {} s unheard)", manual.deadman_s)]))
        }
        (_, Some(schema)) => members(schema, &|name| {
            document.state.get(name).filter(|_| action.name == SET)?.unit.clone()
        }),
        _ => Vec::new(),
    };
    lines.sort();
    lines.iter().flat_map(|line| ["\n  ", line]).collect()
}

fn members(object: &Value, unit: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
    let member = |(name, schema): (&String, &Value)| {
        let unit = unit(name).map(|unit| format!(" {}", word(&unit))).unwrap_or_default();
        let need = if is_required(object, name) { ", required" } else { "" };
        format!("{}: {}{unit}{need}", word(name), shape(schema))
    };
    let mut all = Vec::from_iter(properties(object).map(member));
    all.sort();
    all
}

fn shape(schema: &Value) -> String {
    let mut words = vec![schema["type"].as_str().unwrap_or_default().to_owned()];
    if schema.get("properties").is_some() {
        words.push(format!("{{{}}}", members(schema, &|_| None).join("; ")));
    }
    words.extend(schema.get("items").map(|items| format!("of ({})", shape(items))));
    if let Some(choices) = schema["enum"].as_array() {
        let mut choices = Vec::from_iter(choices.iter().map(literal));
        choices.sort();
        words.push(format!("among {}", choices.join(" ")));
    }
    for (key, label) in [
        ("minimum", "from"),
        ("maximum", "to"),
        ("maxLength", "of length up to"),
        ("minItems", "with at least"),
        ("maxItems", "with at most"),
        ("default", "by default"),
    ] {
        words.extend(schema.get(key).map(|value| format!("{label} {}", literal(value))));
    }
    words.join(" ")
}

/// `600` and `600.0` are the same limit.
fn literal(value: &Value) -> String {
    match value.as_f64() {
        Some(number) if number.abs() < 1e15 => number.to_string(),
        _ => {
            let mut value = value.clone();
            value.sort_all_objects();
            text::line(&value.to_string(), usize::MAX)
        }
    }
}

/// Anything but a plain word is quoted, so that it cannot pass for more of the listing.
fn word(said: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-/%°²·".contains(letter);
    if !said.is_empty() && said.chars().all(is_plain) { said.into() } else { literal(&said.into()) }
}
