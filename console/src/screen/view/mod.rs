//! Draws the screen, as a pure function of the state and the time.

mod arm;
mod car;
mod devices;
mod gesture;
mod grant;
mod lists;
mod pads;
mod panel;
mod piano;
mod sessions;
#[cfg(test)]
pub mod tests;
mod text;
mod theme;

use std::time::Instant;

use protocol::Status;
use protocol::status::{Confirmation, Device, GrantKind, Wants};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};

use self::panel::Panel;
pub use self::theme::Theme;
use super::app::{App, Drawn, Link, Question};
use crate::words;

const SMALLEST: (u16, u16) = (40, 14);
/// The panel keeps this many rows before the piano gets any.
const PANEL_ROWS: u16 = 9;
const MESSAGE_ROWS: u16 = 4;
/// Borders and one entry, to borders and all that is worth listing.
const LIST_ROWS: (u16, u16) = (3, 10);

pub fn draw(frame: &mut Frame, app: &App, theme: Theme, now: Instant) -> Drawn {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let plea = format!("Space stops. Make this window {}x{} or more.", SMALLEST.0, SMALLEST.1);
        frame.render_widget(Text::from_iter(text::wrap(&plea, area.width.into())), area);
        return Drawn::default();
    }
    let messages = messages(app, theme, area);

    // The sessions and the request come first: the lists, the devices and the piano give way.
    let mut rows = area.height - 2 - messages.len() as u16;
    let most_sessions = usize::from((area.height / 4).min(rows - PANEL_ROWS).max(1));
    let sessions =
        app.status().map(|status| sessions::rows(status, theme, area.width, most_sessions));
    let (sessions, pads_of_rows): (Vec<_>, Vec<_>) = sessions.into_iter().flatten().unzip();
    rows -= sessions.len() as u16;
    let has_piano = app.status().is_some_and(|status| !status.inputs.is_empty());
    let is_text = app.shows_help || matches!(app.question(), Some(Question::Request { .. }));
    let wanted = if is_text { Panel::new(app, theme, area.width, now).height() } else { 0 };
    let piano_rows =
        if has_piano && rows >= wanted.max(PANEL_ROWS) + piano::ROWS { piano::ROWS } else { 0 };
    rows -= piano_rows;
    let mut device_columns = devices::columns(app, area.width);
    let mut panel = Panel::new(app, theme, area.width - device_columns, now);
    if device_columns > 0 && panel.height() > rows && is_text {
        (device_columns, panel) = (0, Panel::new(app, theme, area.width, now));
    }
    let spare = rows.saturating_sub(panel.height().max(PANEL_ROWS)).min(area.height / 4);
    let has_lists = app.status().is_some() && spare >= LIST_ROWS.0;
    let list_rows = if has_lists { spare.min(LIST_ROWS.1) } else { 0 };
    let heights = [1, sessions.len() as u16, rows, messages.len() as u16, piano_rows, 1];
    let [top, session_area, middle, message_area, piano_area, bottom] =
        Layout::vertical(heights.map(Constraint::Length)).areas(area);
    let [left, device_area] =
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(device_columns)]).areas(middle);
    let [panel_area, list_area] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(list_rows)]).areas(left);

    header(frame, top, app, theme);
    frame.render_widget(Text::from(sessions), session_area);
    let (last_scroll, page) = panel.draw(frame, panel_area, app.scroll);
    frame.render_widget(Text::from(messages), message_area);
    frame.render_widget(footer(app, theme, area.width), bottom);
    let mut controls = Vec::new();
    let mut pads = Vec::from_iter(
        session_area.rows().zip(pads_of_rows).filter_map(|(row, pad)| Some((row, pad?))),
    );
    if let Some(status) = app.status() {
        lists::draw(frame, list_area, status, theme);
        if device_columns > 0 {
            devices::draw(frame, device_area, app, status, theme);
        }
        if piano_rows > 0 && status.inputs.iter().all(|input| input.pads_only) {
            pads.extend(pads::draw(frame.buffer_mut(), piano_area, status, theme));
        } else if piano_rows > 0 {
            controls = piano::draw(frame.buffer_mut(), piano_area, app, status, theme);
        }
    }
    Drawn { question: app.question(), controls, pads, last_scroll, page }
}

fn header(frame: &mut Frame, area: Rect, app: &App, theme: Theme) {
    let (state, style) = match &app.link {
        Link::Up { status, .. } if status.estop => ("STOPPED", theme.danger()),
        Link::Down(outage) if outage.latched => ("STOPPED", theme.danger()),
        Link::Up { status, .. } if status.off_until.is_some() => ("OFF", theme.caution()),
        Link::Up { status, .. } if status.paused => ("PAUSED", theme.caution()),
        Link::Up { status, .. } if status.inputs.is_empty() && status.buddy.is_some() => {
            ("BUDDY ONLY", theme.good())
        }
        Link::Up { status, .. } if status.inputs.is_empty() => ("NO KEYS", theme.caution()),
        Link::Up { .. } if app.grant().is_some() => ("KEYS IN USE", theme.caution()),
        Link::Up { .. } => ("READY", theme.good()),
        Link::Down(_) => ("NO BROKER", theme.caution()),
        Link::Connecting => ("CONNECTING", theme.quiet()),
    };
    let badge = Span::styled(format!(" {state} "), style.bold().reversed());
    let title = Line::from(vec![" midi-console ".bold(), badge]);
    let input = app.status().and_then(|status| status.input.as_ref()).map(words::input);
    let buddy = app.status().and_then(|status| status.buddy.as_ref()).map(words::buddy);
    let input = input.into_iter().chain(buddy).reduce(|keys, buddy| format!("{keys}, {buddy}"));
    let room = usize::from(area.width).saturating_sub(title.width() + 2);
    let input = format!("{} ", text::shorten(&input.unwrap_or_default(), room));
    frame.render_widget(Line::from(Span::styled(input, theme.quiet())).right_aligned(), area);
    frame.render_widget(title, area);
}

/// The broker's notice, the screen's own note, and what is wrong.
fn messages(app: &App, theme: Theme, area: Rect) -> Vec<Line<'static>> {
    let notice = app.status().and_then(|status| status.notice.as_deref());
    let problems = app.status().into_iter().flat_map(|status| &status.problems);
    let problems = problems.chain(&app.bridge_problems);
    let doubt = app.status().and_then(unconfirmed_stops);
    let left_off = app.status().and_then(support::halting::left_off);
    let fired =
        app.status().and_then(|status| status.fired.last()).filter(|_| app.question().is_none());
    let news =
        left_off.into_iter().chain(fired.map(|watch| format!("Last watch: {}", watch.summary)));
    let news = Vec::from_iter(news);
    let mut lines: Vec<_> =
        (doubt.iter().map(|doubt| (" ! ", doubt.as_str(), theme.danger().bold())))
            .chain(notice.map(|notice| (" ! ", notice, theme.caution().bold())))
            .chain(app.note().map(|note| (" » ", note, theme.accent())))
            .chain(news.iter().map(|news| (" » ", news.as_str(), theme.quiet())))
            .chain(problems.map(|problem| (" ! ", problem.as_str(), theme.caution())))
            .flat_map(|(mark, message, style)| text::hanging(mark, message, style, area.width))
            .collect();
    let most = usize::from(MESSAGE_ROWS.max(area.height / 5).min(area.height - 2 - PANEL_ROWS));
    if lines.len() > most {
        lines.truncate(most - 1);
        lines.push(Line::styled(" … see `midi-console status`", theme.caution()));
    }
    lines
}

/// It shows at any size, also where the column of devices does not.
fn unconfirmed_stops(status: &Status) -> Option<String> {
    let warning = |moves: bool, words: &str| {
        let is_meant = |device: &&Device| {
            device.stop == Some(Confirmation::Unconfirmed) && device.moves == moves
        };
        let ids = Vec::from_iter(status.devices.iter().filter(is_meant).map(|device| &*device.id));
        (!ids.is_empty()).then(|| format!("{}: {words}", ids.join(", ")))
    };
    let moving =
        format!("{}. If it is moving, switch it off.", words::stop(Confirmation::Unconfirmed));
    let warnings = [warning(true, &moving), warning(false, "not confirmed as off.")];
    warnings.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
}

/// The keys that do something now, as many as fit, the most needed first.
fn footer(app: &App, theme: Theme, width: u16) -> Line<'static> {
    let wants = app.status().and_then(|status| status.gesture).map(|gesture| gesture.wants);
    let is_asking = matches!(app.question(), Some(Question::Request { .. }));
    let is_idle = app.status().is_some() && app.question().is_none();
    let is_driving = app.grant().is_some_and(|grant| grant.kind == GrantKind::Teleop);
    let can_answer = app.has_keys && app.question().is_some() && !is_driving;
    let has_grants = app.status().is_some_and(|status| !status.grants.is_empty());
    let can_move = app
        .status()
        .is_some_and(|status| !status.estop && status.devices.iter().any(|device| device.moves));
    let has_next = app.status().is_some_and(|status| status.queue.len() > 1);
    let hints = [
        (true, "Space", "stop"),
        (app.has_keys && is_driving, "Arrows", "drive"),
        (has_grants && !is_asking, "x", "halt and end"),
        (app.has_keys && app.has_binding() && is_idle, "+ -", "strip"),
        (can_answer && wants != Some(Wants::Choice), "y", "yes key"),
        (can_answer && wants == Some(Wants::Choice), "1-7", "option"),
        (can_answer && !app.reports_release, "Enter", "let go"),
        (is_asking, "n", "no"),
        (has_next, "Tab", "next"),
        (true, "?", "help"),
        (is_asking, "h", "hand back"),
        (is_idle && !app.losses.is_empty(), "u", "undo"),
        (is_idle, "s", "sample"),
        (is_idle, "d", "dangerous"),
        (true, "q", "quit"),
        (is_asking, "r", "reason"),
        (app.has_keys, "!", "slap"),
        (can_move && !has_grants, "x", "halt"),
        (app.is_local && !app.has_keys, "v", "on-screen keys"),
    ];
    let typing = [
        (true, "Enter", "say no"),
        (true, "Tab", "end the turn too"),
        (true, "Esc", "cancel, so that Space stops again"),
    ];
    let hints = if app.refusal.is_some() { &typing[..] } else { &hints[..] };
    let mut line = Line::default();
    for &(_, key, meaning) in hints.iter().filter(|(applies, ..)| *applies) {
        if line.width() + key.len() + meaning.len() + 2 <= width.into() {
            line.push_span(Span::styled(format!(" {key}"), theme.accent().bold()));
            line.push_span(Span::styled(format!(" {meaning}  "), theme.quiet()));
        }
    }
    line
}
