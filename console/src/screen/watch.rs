//! Follows the broker's status on a thread of its own, through restarts, and tells it of the focus.

use std::convert::Infallible;
use std::mem;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use protocol::client::{Error, REPLY_TIMEOUT};
use protocol::{ClientMessage, ServerMessage};

use super::app::{Message, Outage};
use super::focus::Focus;
use crate::broker::Console;

const RETRY: Duration = Duration::from_millis(200);
/// How soon the broker hears of a change of focus.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// The latest status and the latest outage that the screen has yet to take, in their order. Older
/// ones are dropped, or they would pile up for as long as a terminal is stuck.
#[derive(Clone)]
pub struct News {
    unread: Arc<Mutex<Vec<Message>>>,
    waker: Sender<Message>,
}

impl News {
    pub fn take(&self) -> Vec<Message> {
        mem::take(&mut self.unread())
    }

    fn post(&self, message: Message) {
        let mut unread = self.unread();
        if unread.is_empty() {
            let _ = self.waker.send(Message::Tick);
        }
        unread.retain(|old| mem::discriminant(old) != mem::discriminant(&message));
        unread.push(message);
    }

    fn unread(&self) -> MutexGuard<'_, Vec<Message>> {
        self.unread.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn start(console: Console, waker: Sender<Message>, focus: Focus) -> News {
    let for_screen = News { unread: Arc::default(), waker };
    let news = for_screen.clone();
    thread::spawn(move || {
        loop {
            let Err(error) = follow(&console, &news, &focus);
            let cause = match error {
                Error::NoBroker(_) | Error::Closed => "No broker is running.".to_owned(),
                other => format!("{other}."),
            };
            news.post(Message::Lost(Outage { cause, latched: console.is_latched_on_disk() }));
            thread::sleep(RETRY);
        }
    });
    for_screen
}

fn follow(console: &Console, news: &News, focus: &Focus) -> Result<Infallible, Error> {
    let mut client = console.connect()?;
    client.send(&ClientMessage::Subscribe)?;
    let (mut told_focused, mut last_heard) = (false, Instant::now());
    loop {
        let focused = focus.is_focused(Instant::now());
        if mem::replace(&mut told_focused, focused) != focused {
            client.send(&ClientMessage::Focus { focused })?;
        }
        match client.receive(LOOK_EVERY) {
            Err(Error::TimedOut) if last_heard.elapsed() < REPLY_TIMEOUT => continue,
            // A frozen broker is as silent as an idle one, until it is asked something.
            Err(Error::TimedOut) if client.is_welcomed() => drop(console.status()?),
            // The reply to `Focus`.
            Ok(ServerMessage::Done { .. }) => {}
            reply => news.post(Message::Status(reply?.into_status()?.into())),
        }
        last_heard = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use protocol::Status;

    use super::*;

    #[test]
    fn a_screen_that_was_stuck_finds_only_the_latest_news() {
        let (waker, wakings) = std::sync::mpsc::channel();
        let news = News { unread: Arc::default(), waker };
        for count in 1..=100_usize {
            news.post(Message::Lost(Outage { cause: String::new(), latched: false }));
            news.post(Message::Status(Status::default().with_device_count(count).into()));
        }
        let unread = news.take();
        assert!(
            matches!(&unread[..], [Message::Lost(_), Message::Status(last)] if last.device_count == 100)
        );
        assert_eq!(wakings.try_iter().count(), 1);
    }
}
