//! Reads the terminal on a thread of its own, noting when and how each event came.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};
use std::{io, thread};

use crossterm::event::{self, Event, KeyCode};

use super::app::{Input, Message};
use super::focus::Focus;
use super::jobs::Jobs;

/// Bounds a batch, so that endless input still reaches the screen.
const MAX_BATCH: usize = 1024;

/// Whether it is the emergency stop. A repeat counts too: a missed release must not cost a stop.
pub fn is_stop(event: &Event) -> bool {
    event.as_key_event().is_some_and(|key| key.code == KeyCode::Char(' ') && !key.is_release())
}

/// A stop leaves from here, since the screen may be stuck drawing, or starting a broker.
/// Space is only a space while the person `is_typing` a reason.
pub fn forward(sender: Sender<Message>, focus: Focus, jobs: Jobs, is_typing: Arc<AtomicBool>) {
    thread::spawn(move || {
        while let Ok(batch) = read_batch() {
            let at = Instant::now();
            let in_burst = batch.iter().filter(|event| event.is_key_press()).count() > 1;
            for event in batch {
                if is_stop(&event) && !is_typing.load(Ordering::Relaxed) {
                    jobs.stop();
                }
                focus.observe(&event, at);
                let _ = sender.send(Message::Input(Input { event, at, in_burst }));
            }
        }
        let _ = sender.send(Message::Close);
    });
}

fn read_batch() -> io::Result<Vec<Event>> {
    let mut batch = vec![event::read()?];
    while batch.len() < MAX_BATCH && event::poll(Duration::ZERO)? {
        batch.push(event::read()?);
    }
    Ok(batch)
}
