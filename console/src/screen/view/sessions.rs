//! A row for each agent session. They are in view whatever else is.

use protocol::Status;
use protocol::status::{Session, SessionState};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::shorten;
use super::{Theme, pads};

/// At most `most` rows, each with its pad's number. If that is too few, the sessions that wait come first.
pub fn rows(
    status: &Status,
    theme: Theme,
    width: u16,
    most: usize,
) -> Vec<(Line<'static>, Option<u8>)> {
    let mut numbered = Vec::from_iter((1..).zip(&status.sessions));
    let mut left_out = None;
    if numbered.len() > most {
        numbered.sort_by_key(|(_, session)| session.state != SessionState::Waiting);
        let more = numbered.split_off(most - 1).len();
        left_out =
            Some((Line::styled(format!("   and {more} more sessions"), theme.quiet()), None));
    }
    let row = |(number, session): (usize, &Session)| {
        let (state, style) = state(status, session, theme);
        let grants = match session.grants.len() {
            0 => String::new(),
            count => format!("+{count} "),
        };
        let mut line = Line::from(vec![
            Span::styled(format!(" {number} "), theme.quiet()),
            session.pad.map_or(" ".into(), |pad| pads::lamp(pad, theme)),
            Span::styled(format!(" {state:<17} "), style),
            Span::styled(grants, theme.caution()),
        ]);
        let who = format!("{:<6} {}", session.origin.agent, session.name());
        line.push_span(shorten(&who, usize::from(width).saturating_sub(line.width())));
        let last = session.in_terminal.as_ref().unwrap_or(&session.last_message);
        let room = usize::from(width).saturating_sub(line.width());
        if !last.is_empty() && room > 8 {
            line.push_span(Span::styled(shorten(&format!(" · {last}"), room), theme.quiet()));
        }
        (line, session.pad.map(|pad| pad.number))
    };
    numbered.into_iter().map(row).chain(left_out).collect()
}

fn state(status: &Status, session: &Session, theme: Theme) -> (&'static str, Style) {
    let words = crate::words::session_state(status, session);
    match session.state {
        SessionState::Waiting => (words, theme.caution().bold()),
        SessionState::Working => (words, theme.good()),
        _ => (words, theme.quiet()),
    }
}
