//! The requests behind the front one, and the latest decisions.

use protocol::{Origin, Outcome, Risk, Status};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::Theme;
use super::text::shorten;

/// The width from which there is room for a list that is empty.
const TWO_LISTS: u16 = 60;

/// A label in its style, whose it is, and what it is about.
type Entry<'a> = (String, Style, &'a Origin, &'a str);

pub fn draw(frame: &mut Frame, area: Rect, status: &Status, theme: Theme) {
    let shows_next = status.queue.len() > 1 || area.width >= TWO_LISTS;
    let [left, right] = Layout::horizontal([
        Constraint::Percentage(if shows_next { 50 } else { 0 }),
        Constraint::Fill(1),
    ])
    .areas(area);

    let queue = status.queue.iter().skip(1).map(|waiting| {
        let (gesture, style) = match waiting.risk {
            Risk::Normal => ("tap ", theme.accent()),
            Risk::Dangerous => ("hold", theme.danger()),
        };
        (gesture.to_owned(), style, &waiting.origin, &*waiting.summary)
    });
    let title = match queue.len() {
        0 => " Next ".to_owned(),
        count => format!(" Next ({count}) "),
    };
    list(frame, left, &title, queue, status, theme);

    let recent = status.recent.iter().map(|decision| {
        let outcome = decision.answer.outcome;
        let style = match outcome {
            Outcome::Yes | Outcome::Chosen | Outcome::Lifted => theme.good(),
            Outcome::No | Outcome::Estop => theme.danger(),
            _ => theme.caution(),
        };
        (format!("{outcome:<4}"), style, &decision.origin, &*decision.summary)
    });
    list(frame, right, " Recent ", recent, status, theme);
}

pub fn block(title: &str, theme: Theme) -> Block<'_> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme.quiet())
        .padding(Padding::horizontal(1))
        .title(title)
}

fn list<'a>(
    frame: &mut Frame,
    area: Rect,
    title: &str,
    entries: impl Iterator<Item = Entry<'a>>,
    status: &Status,
    theme: Theme,
) {
    let block = block(title, theme);
    let inside = block.inner(area);
    let lines = entries.take(inside.height.into()).map(|(label, style, origin, summary)| {
        let room = usize::from(inside.width).saturating_sub(label.len() + 1);
        // The name gets a third of the room, and whatever the summary leaves.
        let name = shorten(
            &status.name_of(origin),
            (room / 3).max(room.saturating_sub(summary.width() + 2)),
        );
        let text = shorten(&format!("{name}: {summary}"), room);
        Line::from(vec![Span::styled(label, style), Span::raw(" "), Span::raw(text)])
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()).block(block), area);
}
