//! The line in which the person types why they say no.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use protocol::RequestId;

use super::{App, Effect};

const MAX_CHARACTERS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// It stays with this request even if the front changes, so that the rest of what the person
    /// types is not taken for commands.
    pub id: RequestId,
    pub reason: String,
    pub end_turn: bool,
}

impl App {
    /// While a reason is being typed it takes all input, and this gives the effects.
    pub(super) fn type_reason(&mut self, event: &Event) -> Option<Vec<Effect>> {
        let refusal = self.refusal.as_mut()?;
        let mut add = |text: &str| {
            let room = MAX_CHARACTERS.saturating_sub(refusal.reason.chars().count());
            let typed = text.chars().map(|c| if c.is_control() { ' ' } else { c });
            refusal.reason.extend(typed.take(room));
        };
        match event {
            Event::Paste(text) => add(text),
            Event::Key(key) if key.is_release() => self.fingers_down.clear(),
            Event::Key(key) => match key.code {
                KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => self.refusal = None,
                KeyCode::Char(letter) => add(letter.encode_utf8(&mut [0; 4])),
                KeyCode::Backspace => _ = refusal.reason.pop(),
                KeyCode::Tab => refusal.end_turn ^= true,
                KeyCode::Esc => self.refusal = None,
                KeyCode::Enter => {
                    return Some(Vec::from_iter(self.refusal.take().map(Effect::Refuse)));
                }
                _ => {}
            },
            _ => {}
        }
        Some(Vec::new())
    }
}
