//! The latest MIDI messages, for clients that ask.

use std::collections::VecDeque;

use protocol::events::{KEPT, KeyEvent};

use super::Time;
use crate::midi_message::Message;

#[derive(Debug, Default)]
pub(super) struct History {
    events: VecDeque<(Time, KeyEvent)>,
    last_seq: u64,
}

impl History {
    pub fn push(&mut self, now: Time, message: Message) {
        let Some(event) = message.to_event() else { return };
        if self.events.len() == KEPT {
            self.events.pop_front();
        }
        self.last_seq += 1;
        self.events.push_back((now, event.with_seq(self.last_seq)));
    }

    /// Oldest first.
    pub fn after(&self, now: Time, seq: u64) -> Vec<KeyEvent> {
        let newer = self.events.iter().filter(|(_, event)| event.seq > seq);
        newer
            .map(|(at, event)| {
                event.clone().with_age_ms(now.saturating_sub(*at).as_millis() as u64)
            })
            .collect()
    }
}
