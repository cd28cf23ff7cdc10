//! The text that a person reads to adopt a device, and that the adoption is tied to.
//!
//! It holds all that decides what a call sends and what confirms it, and no label.

use protocol::text;

use super::device::Device;
use super::point::{Control, Input, Meaning, Reading, Travel, Vocabulary};
use super::template::Frame;

/// None for a device that cannot be controlled.
pub fn of(device: &Device) -> Option<String> {
    listing(device, true)
}

/// The text that release 0.1 showed for it, which an adoption of that time is tied to.
pub fn at_first(device: &Device) -> Option<String> {
    listing(device, false)
}

fn listing(device: &Device, with_new: bool) -> Option<String> {
    let mut lines = Vec::new();
    for part in &device.parts {
        let (Some(action), entity) = (&part.action, part.entity()) else { continue };
        if with_new || !entity.is_new() {
            let action = part.first_action.as_ref().filter(|_| !with_new).unwrap_or(action);
            lines.push(format!("{action} ({})", entity.category.name()));
        }
        for point in entity.points.iter().filter(|point| with_new || !point.is_new) {
            let Some(control) = &point.control else { continue };
            let unit = if point.unit.is_empty() { "" } else { " in " };
            lines.push(format!("  {}{unit}{} {}", point.name, point.unit, sent(control)));
            let reading = point.reading.as_ref().filter(|reading| with_new || !reading.is_new());
            lines.extend(reading.map(|reading| format!("    {}", read(reading))));
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn sent(Control { topic, input }: &Control) -> String {
    let framed = |frame: &Frame| match frame {
        Frame { before, after } if before.is_empty() && after.is_empty() => "N".to_owned(),
        Frame { before, after } => format!("{} N {}", quoted(before), quoted(after)),
    };
    let payloads = match input {
        Input::Words(words) => listed(words),
        Input::Number { min, max, frame } => format!("{}, from {min} to {max}", framed(frame)),
        Input::Brightness { max, frame, turns_on } => {
            let effect = if *turns_on { ", which switches it on" } else { "" };
            format!("{}, from 1 to {max}{effect}", framed(frame))
        }
        Input::Percent { travel, frame } => format!("{}, {}", framed(frame), ends(*travel)),
        Input::Whole { min, max, frame } => format!("{}, from {min} to {max}", framed(frame)),
        Input::Colour { notation, frame } => {
            format!("{}, as in {}", framed(frame), notation.of([255, 128, 0]))
        }
    };
    format!("goes to {}: {payloads}", quoted(topic))
}

fn read(Reading { feeds, meaning }: &Reading) -> String {
    let places = feeds.iter().map(|feed| {
        format!("{} of {}", text::line(&feed.selector.to_string(), usize::MAX), quoted(&feed.topic))
    });
    let places = Vec::from_iter(places).join(" or ");
    match meaning {
        Meaning::Plain => format!("read from {places}"),
        Meaning::Words(words) => format!("read from {places}: {}", listed(words)),
        Meaning::Percent(travel) => format!("read from {places}: {}", ends(*travel)),
    }
}

fn listed(words: &Vocabulary) -> String {
    let pair = |(word, payload): &(String, String)| {
        let shown = text::line(word, usize::MAX);
        if word == payload { quoted(word) } else { format!("{shown}={}", quoted(payload)) }
    };
    Vec::from_iter(words.iter().map(pair)).join(", ")
}

fn ends(Travel { closed, open }: Travel) -> String {
    format!("from {closed} (closed) to {open} (open)")
}

/// No two texts look alike once quoted. Single quotes leave JSON readable.
fn quoted(text: &str) -> String {
    format!("'{}'", text::line(&text.replace('\\', r"\\").replace('\'', r"\'"), usize::MAX))
}
