//! Says which gesture is wanted, how far it has come, and when to let go.

use std::time::{Duration, Instant};

use protocol::gestures::HOLD;
use protocol::status::{BuddyWants, Gesture, Phase, Wants};
use protocol::{Scale, Status};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::hanging;
use super::{Theme, grant};
use crate::screen::app::App;
use crate::screen::keys::Finger;
use crate::words;

pub fn prompt(app: &App, theme: Theme, width: u16, now: Instant) -> Vec<Line<'static>> {
    let Some(status) = app.status() else { return Vec::new() };
    let buddy =
        buddy_instruction(status, theme).map(|(words, style)| hanging("", &words, style, width));
    if let Some(lines) = buddy.as_ref().filter(|_| status.inputs.is_empty()) {
        return lines.clone();
    }
    if status.estop && (status.paused || status.inputs.is_empty()) {
        let fix = match (status.paused, app.is_local) {
            (true, _) => "To clear it, first run `midi-console resume`.",
            (_, true) => "To clear it, plug in a keyboard, or press v for on-screen keys.",
            _ => "To clear it, plug in a keyboard.",
        };
        return hanging("", fix, theme.caution().bold(), width);
    }
    if status.input.as_ref().is_some_and(|input| input.needs_c) && !app.has_keys {
        let fix = "TAP any C before the next yes. If this stays, turn transposing off.";
        return hanging("", fix, theme.caution().bold(), width);
    }
    if let Some(grant) = app.grant() {
        return grant::prompt(app, status, grant, theme, width);
    }
    let Some(gesture) = status.gesture else { return Vec::new() };
    let (words, style) = instruction(app, status, gesture, theme);
    let mut lines = hanging("", &words, style, width);
    if status.frozen_count > 0 && gesture.phase == Phase::Ready {
        let on_screen = if app.has_keys { " (or e)" } else { "" };
        let offer =
            format!("Or HOLD {}{on_screen} to end them, and stay stopped.", words::no_key(status));
        lines.extend(hanging("", &offer, Style::new(), width));
    }
    if gesture.wants == Wants::Hold || (offers_rule(status) && gesture.held_ms > 0) {
        lines.push(progress(gesture, app.status_age(now), theme, width));
    }
    if let Some(scale) = status.front.as_ref().and_then(|request| request.scale.as_ref()) {
        lines.push(slider(scale, gesture.value, theme, width));
    }
    lines.extend(buddy.into_iter().flatten());
    lines
}

fn offers_rule(status: &Status) -> bool {
    status.front.as_ref().is_some_and(|request| request.rule.is_some())
}

/// None unless the Buddy can approve what is asked.
fn buddy_instruction(status: &Status, theme: Theme) -> Option<(String, Style)> {
    let buddy = status.buddy.as_ref()?;
    let aim = if status.estop { "clear the stop" } else { "approve, or B for no" };
    let press = match buddy.wants? {
        BuddyWants::Press => "A",
        BuddyWants::FirstPress => "A, wait for 2/2, then A again",
        BuddyWants::SecondPress => "A once more",
        _ => return None,
    };
    Some(match buddy.armed {
        true => (format!("On the Buddy, PRESS {press} to {aim}."), Style::new().bold()),
        false => ("One moment: a press on the Buddy does not count yet.".into(), theme.quiet()),
    })
}

/// The number comes first, so that a narrow screen cuts the bar and not it.
fn slider(scale: &Scale, value: Option<f64>, theme: Theme, width: u16) -> Line<'static> {
    let number = value.map_or("?".to_owned(), |value| value.to_string());
    let label = Span::styled(format!("{number:>7} {}  ", scale.unit), theme.good().bold());
    let (low, high) = (format!("{} ", scale.min), format!(" {}", scale.max));
    let cells = usize::from(width).saturating_sub(label.width() + low.len() + high.len());
    let along = value.map_or(0.0, |value| (value - scale.min) / (scale.max - scale.min));
    let full = ((along * cells as f64) as usize).min(cells);
    Line::from(vec![
        label,
        Span::styled(low, theme.quiet()),
        Span::styled("█".repeat(full), theme.good()),
        Span::styled("░".repeat(cells - full) + &high, theme.quiet()),
    ])
}

fn instruction(app: &App, status: &Status, gesture: Gesture, theme: Theme) -> (String, Style) {
    let frozen = support::frozen::count(status.frozen_count);
    let to_resume = format!("clear the stop and resume {frozen}");
    let aim = match gesture.wants {
        _ if gesture.ends_frozen => "END what is frozen",
        _ if status.frozen_count > 0 => &to_resume,
        _ if status.estop => "clear the stop",
        Wants::Tap if offers_rule(status) && gesture.held_ms >= HOLD.as_millis() as u64 => {
            "approve, and grant the rule"
        }
        Wants::Tap if offers_rule(status) => "approve once",
        Wants::Choice => "choose",
        Wants::Value => "confirm",
        Wants::Note => "answer",
        _ => "approve",
    };
    let by_key = app.keys.held().is_some_and(|held| held.finger != Finger::Mouse);
    let (later, now) = if by_key && !app.reports_release {
        (" Press Enter when the bar is full.", " Press Enter; Esc cancels.")
    } else {
        ("", "")
    };
    match gesture.phase {
        Phase::Arming => ("One moment: a press does not count yet.".into(), theme.quiet()),
        Phase::KeysDown => ("Let go of every key first.".into(), theme.caution().bold()),
        Phase::Holding if gesture.ends_frozen => {
            (format!("Keep holding to {aim}.{later}"), theme.danger().bold())
        }
        Phase::Holding => (format!("Keep holding.{later}"), theme.caution().bold()),
        Phase::Release => (format!("LET GO to {aim}.{now}"), theme.good().bold()),
        _ if gesture.wants == Wants::Value && gesture.value.is_none() => {
            let how = if app.has_keys { " (or press + or -)" } else { "" };
            (format!("MOVE a strip or knob to set the number{how}."), Style::new().bold())
        }
        _ => (wanted(app, status, gesture.wants, aim), Style::new().bold()),
    }
}

fn wanted(app: &App, status: &Status, wants: Wants, aim: &str) -> String {
    let yes = words::yes_key(status);
    let (verb, keys, by_release, by_enter) = match wants {
        Wants::Note => ("TAP", "any one key", "tap y", "y, then Enter"),
        Wants::Tap | Wants::Value => ("TAP", yes, "tap y", "y, then Enter"),
        Wants::Hold => ("HOLD", yes, "hold y", "y, wait, then Enter"),
        Wants::Choice => ("TAP", "an option's white key", "its number", "its number, then Enter"),
        _ => return "This screen is older than the broker; start it again.".into(),
    };
    match wants {
        _ if app.has_keys => {
            let how = if app.reports_release { by_release } else { by_enter };
            format!("{verb} {keys} to {aim} (or {how}).")
        }
        _ if status.estop || wants == Wants::Note => format!("{verb} {keys} to {aim}."),
        Wants::Choice => format!("{verb} {keys} to {aim}. A black key declines."),
        _ => format!("{verb} {keys} to {aim}, or {} for no.", words::no_key(status)),
    }
}

/// Only the broker's word fills the bar, since letting go early undoes the hold.
fn progress(gesture: Gesture, age: Duration, theme: Theme, width: u16) -> Line<'static> {
    // A tap that goes on is long enough to let go, but not yet a hold.
    let is_short = gesture.wants == Wants::Tap && gesture.held_ms < HOLD.as_millis() as u64;
    let (held, style) = match if is_short { Phase::Holding } else { gesture.phase } {
        Phase::Holding => {
            let nearly = HOLD - Duration::from_millis(100);
            (nearly.min(Duration::from_millis(gesture.held_ms) + age), theme.caution())
        }
        Phase::Release => (HOLD, theme.good()),
        _ => (Duration::ZERO, theme.quiet()),
    };
    let label = format!(" {:.1} / {:.1} s", held.as_secs_f32(), HOLD.as_secs_f32());
    let cells = usize::from(width).saturating_sub(label.len());
    let full = (held.div_duration_f32(HOLD) * cells as f32) as usize;
    Line::from(vec![
        Span::styled("█".repeat(full), style),
        Span::styled("░".repeat(cells - full), theme.quiet()),
        Span::styled(label, style),
    ])
}
