//! Writes the heartbeat. The firmware cuts a long field with no mark, and drops a long line.

use std::collections::VecDeque;

use protocol::status::{BuddyWants, Decision, Session, SessionState};
use protocol::{Danger, Request};
use serde_json::{Value, json};

use crate::machine::gestures::Offer;

const MESSAGE_BYTES: usize = 23;
const TOOL_BYTES: usize = 19;
const HINT_BYTES: usize = 42;
/// Few and short enough that the line stays within 1023 bytes, were every character a quote.
const ENTRIES: usize = 4;
const ENTRY_BYTES: usize = 63;
const CUT: &str = "[..]";

/// What there is to show.
pub(in crate::machine) struct Scene<'a> {
    pub is_stopped: bool,
    /// How many processes a reset would resume.
    pub frozen: usize,
    pub is_paused: bool,
    pub sessions: Vec<Session>,
    pub recent: &'a VecDeque<Decision>,
    pub front: Option<&'a Request>,
}

impl Scene<'_> {
    /// A heartbeat with no prompt takes the prompt down.
    pub(super) fn heartbeat(&self, offer: Option<&Offer>) -> Value {
        let count = |state| self.sessions.iter().filter(|session| session.state == state).count();
        let state = match () {
            () if self.is_stopped => Some("EMERGENCY STOP"),
            () if self.is_paused => Some("paused"),
            () => None,
        };
        let decisions = self
            .recent
            .iter()
            .map(|decision| format!("{}: {}", decision.answer.outcome, decision.summary));
        let entries = state.map(String::from).into_iter().chain(decisions).take(ENTRIES);
        let mut entries = Vec::from_iter(entries.map(|entry| fit(&entry, ENTRY_BYTES)));
        // The firmware highlights the last one as the newest.
        entries.reverse();
        let mut heartbeat = json!({
            "total": self.sessions.len(),
            "running": count(SessionState::Working),
            "waiting": count(SessionState::Waiting),
            "msg": fit(state.unwrap_or("midi-console"), MESSAGE_BYTES),
            "entries": entries,
        });
        if let Some(offer) = offer {
            heartbeat["prompt"] = self.prompt(offer);
        }
        heartbeat
    }

    fn prompt(&self, offer: &Offer) -> Value {
        let (tool, what, why) = match self.front {
            Some(request) => (
                if request.tool.is_empty() { &*request.origin.agent } else { &*request.tool },
                &*request.summary,
                request.danger.as_ref().map(Danger::headline).filter(|why| !why.is_empty()),
            ),
            None => {
                let what_follows = match self.frozen {
                    0 => "Agents can then act again.".to_owned(),
                    count => format!("It resumes {}.", support::frozen::count(count)),
                };
                ("STOP", "Clear the emergency stop?", Some(what_follows))
            }
        };
        let (step, hint) = match offer.wants {
            BuddyWants::Press => ("", what),
            BuddyWants::FirstPress => ("1/2 ", what),
            BuddyWants::SecondPress => ("2/2 ", why.as_deref().unwrap_or(what)),
            _ => ("KEYS: ", what),
        };
        let tool = format!("{step}{}", fit(tool, TOOL_BYTES - step.len()));
        json!({"id": offer.id, "tool": tool, "hint": fit(hint, HINT_BYTES)})
    }
}

/// `text` in printable ASCII, which is all that the display has. A cut keeps both ends.
fn fit(text: &str, max_bytes: usize) -> String {
    let (whole, count) = escape_within(text.chars(), max_bytes);
    if count == text.len() {
        return whole.concat();
    }
    let room = max_bytes - CUT.len();
    let head = escape_within(text.chars(), room - room / 3).0.concat();
    let mut tail = escape_within(text.chars().rev(), room - head.len()).0;
    tail.reverse();
    format!("{head}{CUT}{}", tail.concat())
}

/// Each character that fits in `room` once escaped, and how many bytes they had before.
fn escape_within(chars: impl Iterator<Item = char>, mut room: usize) -> (Vec<String>, usize) {
    let (mut pieces, mut count) = (Vec::new(), 0);
    for c in chars {
        let piece = if matches!(c, ' '..='~') { c.into() } else { c.escape_default().to_string() };
        let Some(left) = room.checked_sub(piece.len()) else { break };
        (room, count) = (left, count + c.len_utf8());
        pieces.push(piece);
    }
    (pieces, count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_escaped_and_a_cut_is_marked() {
        assert_eq!(fit("ls\n\"é\"", 42), r#"ls\n"\u{e9}""#);
        assert_eq!(fit(&"x".repeat(42), 42), "x".repeat(42));
        let long = format!("echo {}; rm -rf ~", "x".repeat(99));
        assert_eq!(fit(&long, 42), "echo xxxxxxxxxxxxxxxxxxxxx[..]xx; rm -rf ~");
        assert_eq!(fit("删除所有文件", 22), r"\u{5220}[..]\u{4ef6}");
    }
}
