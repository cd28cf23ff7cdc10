//! The requests behind the front one, the agents' sessions, and the latest decisions.

use protocol::events::note_name;
use protocol::status::{Session, SessionState};
use protocol::{Outcome, Risk, Status};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph};

use super::Theme;
use super::text::shorten;

/// The width from which all the lists fit side by side.
const THREE_LISTS: u16 = 114;
/// The width from which there is room for a list that is empty.
const TWO_LISTS: u16 = 60;

/// A label in its style, and the text after it.
type Entry = (String, Style, String);

pub fn draw(frame: &mut Frame, area: Rect, status: &Status, theme: Theme) {
    // Where three lists do not fit, the sessions show for as long as nothing else is queued.
    let (has_sessions, has_next) = (!status.sessions.is_empty(), status.queue.len() > 1);
    let shows_next = has_next || area.width >= if has_sessions { THREE_LISTS } else { TWO_LISTS };
    let shows_sessions = has_sessions && (!has_next || area.width >= THREE_LISTS);
    let widths = [shows_next, shows_sessions, true]
        .map(|is| if is { Constraint::Fill(1) } else { Constraint::Length(0) });
    let [left, middle, right] = Layout::horizontal(widths).areas(area);
    let title = format!(" Sessions ({}) ", status.sessions.len());
    list(
        frame,
        middle,
        &title,
        status.sessions.iter().rev().map(|live| session(live, theme)),
        theme,
    );

    let queue = status.queue.iter().skip(1).map(|waiting| {
        let (gesture, style) = match waiting.risk {
            Risk::Normal => ("tap ", theme.accent()),
            Risk::Dangerous => ("hold", theme.danger()),
        };
        (gesture.to_owned(), style, format!("{}: {}", waiting.origin.agent, waiting.summary))
    });
    let title = match queue.len() {
        0 => " Next ".to_owned(),
        count => format!(" Next ({count}) "),
    };
    list(frame, left, &title, queue, theme);

    let recent = status.recent.iter().map(|decision| {
        let outcome = decision.answer.outcome;
        let style = match outcome {
            Outcome::Yes | Outcome::Chosen | Outcome::Lifted => theme.good(),
            Outcome::No | Outcome::Estop => theme.danger(),
            _ => theme.caution(),
        };
        (format!("{outcome:<4}"), style, format!("{}: {}", decision.origin.agent, decision.summary))
    });
    list(frame, right, " Recent ", recent, theme);
}

fn session(session: &Session, theme: Theme) -> Entry {
    let (state, style) = match session.state {
        SessionState::Waiting => ("waiting", theme.caution()),
        SessionState::Working => ("working", theme.good()),
        _ => ("idle", theme.quiet()),
    };
    let origin = &session.origin;
    let project =
        origin.project.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or_default();
    let at = if origin.machine.is_empty() { "" } else { "@" };
    let grants = match session.grants.len() {
        0 => String::new(),
        count => format!("+{count} "),
    };
    let who = format!("{grants}{}{at}{}: {project}", origin.agent, origin.machine);
    (format!("{:<3} {state:<7}", note_name(session.note)), style, who)
}

pub fn block(title: &str, theme: Theme) -> Block<'_> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme.quiet())
        .padding(Padding::horizontal(1))
        .title(title)
}

fn list(
    frame: &mut Frame,
    area: Rect,
    title: &str,
    entries: impl Iterator<Item = Entry>,
    theme: Theme,
) {
    let block = block(title, theme);
    let inside = block.inner(area);
    let lines = entries.take(inside.height.into()).map(|(label, style, text)| {
        let text = shorten(&text, usize::from(inside.width).saturating_sub(label.len() + 1));
        Line::from(vec![Span::styled(label, style), Span::raw(" "), Span::raw(text)])
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()).block(block), area);
}
