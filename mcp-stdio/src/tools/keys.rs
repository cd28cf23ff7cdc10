//! The keyboard as an instrument and a set of controls.

use std::collections::BTreeMap;

use protocol::events::{self, EventKind, KeyEvent, note_name};
use protocol::{ClientMessage, Request};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::{Effect, NoArguments, Tool, Wait};
use crate::call::{Call, NoResult};
use crate::question::{self, Account, Reply};

pub const INSTRUCTIONS: &str =
    "Notes are MIDI numbers, where 60 is C4. A note or a control is never consent.";

const DEFAULT_EVENTS: usize = 20;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("wait_for_note", "Wait for the person to play one key.", Effect::Asks, note),
        Tool::new(
            "read_controls",
            "Read the strips, knobs, pedal and held keys as they are now.",
            Effect::Reads,
            controls,
        ),
        Tool::new(
            "recent_events",
            "List the latest MIDI events, oldest first.",
            Effect::Reads,
            recent,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Played {
    note: Option<u8>,
    name: Option<String>,
    /// 1 to 127
    velocity: Option<u8>,
    #[serde(flatten)]
    account: Account,
}

async fn note(call: Call, wait: Wait) -> Result<Played, NoResult> {
    let request = Request::default().with_summary("Play any key").with_any_note(true);
    let Reply { answer, account } =
        question::ask_keys(&call.with_timeout(wait.timeout_s)?, request).await;
    let played = answer.and_then(|answer| answer.played);
    let note = played.map(|note| note.note);
    Ok(Played {
        note,
        name: note.map(note_name),
        velocity: played.map(|note| note.velocity),
        account,
    })
}

#[derive(Default, Serialize, JsonSchema)]
struct Controls {
    /// False with no keyboard, or a paused one
    connected: bool,
    /// 0 to 127, or to 16383 for a bend, which rests at 8192; null until moved
    controls: BTreeMap<String, Option<u16>>,
    pedal_down: bool,
    held_keys: Vec<u8>,
}

async fn controls(call: Call, _: NoArguments) -> Result<Controls, NoResult> {
    let status = call.session.broker.open().await?.status().await?;
    let mut all = Controls::default();
    // The main input comes last, so that its values win.
    for input in status.inputs.into_iter().chain(status.input) {
        all.connected = !status.paused;
        all.pedal_down |= input.pedal_down;
        all.held_keys.extend(input.keys_down);
        for (name, value) in input.controls {
            let known = all.controls.entry(name).or_default();
            *known = value.or(*known);
        }
    }
    all.held_keys.sort_unstable();
    all.held_keys.dedup();
    Ok(all)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recent {
    /// How many; default 20, and 256 are kept
    #[schemars(range(min = 1))]
    n: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Events {
    events: Vec<Event>,
}

#[derive(Serialize, JsonSchema)]
struct Event {
    /// note_on, note_off, control, pitch_bend or all_notes_off
    #[schemars(with = "String")]
    kind: EventKind,
    age_ms: u64,
    channel: u8,
    /// The note or the control
    number: u8,
    /// The velocity or the position
    value: u16,
}

async fn recent(call: Call, Recent { n }: Recent) -> Result<Events, NoResult> {
    let count = n.unwrap_or(DEFAULT_EVENTS);
    if count == 0 {
        return Err(NoResult::invalid(format!("n must be from 1 to {}", events::KEPT)));
    }
    let mut broker = call.session.broker.open().await?;
    let kept = broker.call(&ClientMessage::Events { after: 0 }).await?.into_events()?;
    let latest = kept[kept.len().saturating_sub(count)..].iter();
    let events = latest.map(|&KeyEvent { kind, age_ms, channel, number, value, .. }| Event {
        kind,
        age_ms,
        channel,
        number,
        value,
    });
    Ok(Events { events: events.collect() })
}
