//! How a command that runs beside the screen, such as `teleop`, keeps in touch with the person.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use super::app::Message;

/// Where a command shows its progress: the screen, or plain output if there is no terminal.
pub trait Progress {
    /// Passes `news` on to the person.
    fn tell(&self, news: &str);

    /// The person has left, so the work should return.
    fn is_called_off(&self) -> bool;
}

pub struct OnScreen<'a> {
    pub sender: Sender<Message>,
    pub closed: &'a AtomicBool,
}

impl Progress for OnScreen<'_> {
    fn tell(&self, news: &str) {
        let _ = self.sender.send(Message::Note(news.to_owned()));
    }

    fn is_called_off(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }
}
