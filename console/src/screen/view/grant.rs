//! Says what to do while the keys drive a device, or enable its motion.

use protocol::Status;
use protocol::status::{Grant, GrantKind};
use ratatui::style::Style;
use ratatui::text::Line;

use super::Theme;
use super::text::hanging;
use crate::screen::app::App;
use crate::screen::keys::Finger;
use crate::words;

pub fn title(grant: &Grant) -> &'static str {
    if grant.kind == GrantKind::Teleop { "DRIVING" } else { "SUPERVISED MOTION" }
}

/// Each line hangs from its mark.
pub fn explanation(app: &App, grant: &Grant) -> Vec<(&'static str, String)> {
    let (device, agent) = (&grant.device, &grant.origin.agent);
    if grant.kind != GrantKind::Teleop {
        return vec![(
            "",
            format!("While your key is down, {agent} moves {device} with no questions."),
        )];
    }
    let hows = match app.has_keys {
        true => {
            ["↑, or click a white right-hand key", "↓, or click a black right-hand key", "← and →"]
        }
        false => [
            "a white right-hand key; harder is faster",
            "a black right-hand key",
            "the pitch strip",
        ],
    };
    let mut lines = vec![("", format!("The keys drive {device}, and answer nothing."))];
    let mut marks = ["Forward  ", "Back     ", "Steer    "];
    if has_axes(app, grant) {
        // Only the question says which axes these are, and they may not be wheels at all.
        lines[0].1 = grant.summary.clone();
        marks = ["Keys +   ", "Keys -   ", "Strip    "];
    }
    lines.extend(marks.into_iter().zip(hows.map(str::to_owned)));
    lines
}

/// The broker drives an MHS device by its manual axes.
fn has_axes(app: &App, grant: &Grant) -> bool {
    let mut devices = app.status().into_iter().flat_map(|status| &status.devices);
    devices.any(|device| device.id == grant.device && device.kind == "mhs")
}

pub fn prompt(
    app: &App,
    status: &Status,
    grant: &Grant,
    theme: Theme,
    width: u16,
) -> Vec<Line<'static>> {
    let is_latched = !app.reports_release
        && app.keys.held().is_some_and(|held| matches!(held.finger, Finger::Key(_)));
    let to_halt = if is_latched { "Press Enter" } else { "Let go" };
    let (words, style) = match grant.kind {
        GrantKind::AwaitingKey => {
            let yes = words::yes_key(status);
            let or = if app.has_keys { "y" } else { "the pedal" };
            (format!("PRESS {yes} (or {or}) now, and keep it down."), theme.caution().bold())
        }
        GrantKind::Supervision => {
            (format!("KEEP the key down. {to_halt} to halt."), theme.good().bold())
        }
        _ if has_axes(app, grant) => {
            (format!("A key or the strip moves it. {to_halt} to halt."), Style::new().bold())
        }
        _ => (format!("KEEP a key down to move. {to_halt} to halt."), Style::new().bold()),
    };
    hanging("", &words, style, width)
}
