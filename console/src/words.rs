//! Sessions, inputs, devices and times in words, for the screen and the commands alike.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use protocol::Status;
use protocol::device::{Halted, Health, Position, Trust, Vitals};
use protocol::status::{Buddy, Confirmation, Input, Job, Session, SessionState};

/// Reads a length of time from the command line.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let length =
        text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let length = length.ok().and_then(|length| Duration::try_from(length).ok());
    length.filter(|length| !length.is_zero()).ok_or("write a length of time, such as 30m, 8h or 7d")
}

/// That the console is off until this many seconds after 1970.
pub fn off(until: u64) -> String {
    let until = Timestamp::from_second(until as i64).unwrap_or(Timestamp::MAX);
    let until = TimeZone::system().to_datetime(until).strftime("%F %R");
    format!(
        "Off until {until}, or `midi-console on`: agents have only their own prompts and rules."
    )
}

/// A session that waits says who can answer it.
pub fn session_state(status: &Status, session: &Session) -> &'static str {
    let is_queued =
        status.queue.iter().any(|waiting| waiting.origin.is_same_session(&session.origin));
    match session.state {
        SessionState::Waiting if is_queued || session.in_terminal.is_none() => "waiting: keys",
        SessionState::Waiting => "waiting: terminal",
        SessionState::Working => "working",
        _ => "idle",
    }
}

pub fn health(Vitals { health, reasons, .. }: &Vitals) -> String {
    let level = match health {
        Health::Ok => "health ok",
        Health::Attention => "needs attention",
        Health::Bad => "health BAD",
    };
    if reasons.is_empty() { level.to_owned() } else { format!("{level}: {}", reasons.join("; ")) }
}

/// A position that is lost is left out, so that nobody goes by it.
pub fn place(Position { trust, map, x, y, zone, .. }: &Position) -> String {
    let area = if zone.is_empty() { map } else { zone };
    match trust {
        Trust::Trusted => format!("in {area} ({x:.1}, {y:.1})"),
        Trust::Uncertain => format!("perhaps in {area} ({x:.1}, {y:.1})"),
        Trust::Lost => "position lost".to_owned(),
    }
}

pub fn job(Job { id, action, paused, progress, .. }: &Job) -> String {
    let paused = if *paused { ", paused" } else { "" };
    let colon = if progress.is_empty() { "" } else { ": " };
    format!("#{id} {action}{paused}{colon}{progress}")
}

pub fn device(device: &protocol::status::Device) -> String {
    let protocol::status::Device {
        id, kind, category, label, room, online, adopted, problem, ..
    } = device;
    let name =
        if label.is_empty() || label == id { String::new() } else { format!(" \"{label}\"") };
    let facts = [
        Some(if category.is_empty() { kind.as_str() } else { category }),
        Some(room.as_str()).filter(|room| !room.is_empty()),
        Some(if *online { "online" } else { "offline" }),
        (*adopted == Some(false)).then_some("not adopted"),
        device.stop.map(stop),
    ];
    let problem = problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
    format!("{id}{name} ({}){problem}", Vec::from_iter(facts.into_iter().flatten()).join(", "))
}

pub fn stop(stop: Confirmation) -> &'static str {
    match stop {
        Confirmation::Pending => "told to stop",
        Confirmation::Confirmed => "stop confirmed",
        Confirmation::Unconfirmed => "stop NOT confirmed",
    }
}

/// An input's name, and how far it can be trusted.
pub fn input(input: &Input) -> String {
    let trust = if input.verified { "verified USB" } else { "unverified" };
    format!("{} ({trust})", input.name)
}

pub fn buddy(buddy: &Buddy) -> String {
    let link = match (buddy.bluetooth, buddy.verified) {
        (true, true) => "paired Bluetooth",
        (true, false) => "Bluetooth, unverified",
        (false, true) => "verified USB",
        (false, false) => "serial, unverified",
    };
    format!("{} ({link})", buddy.name)
}

/// What a device made of a stop or a halt, on a line that is safe to print.
pub fn halted(Halted { device, confirmed, note, .. }: &Halted) -> String {
    crate::output::plain(&match confirmed {
        true => format!("{device}: {}.", stop(Confirmation::Confirmed)),
        false => {
            let (words, note) = (stop(Confirmation::Unconfirmed), note.trim_end_matches('.'));
            format!("{device}: {words}: {note}. Check it yourself.")
        }
    })
}

/// What a yes key is called in this layout.
pub fn yes_key(status: &Status) -> &'static str {
    match &status.input {
        Some(input) if input.pads_only => "a green pad",
        Some(input) if input.split_note.is_none() => "a white key",
        _ => "a white right-hand key",
    }
}

pub fn no_key(status: &Status) -> &'static str {
    if status.input.as_ref().is_some_and(|input| input.pads_only) {
        "a red pad"
    } else {
        "a black key"
    }
}
