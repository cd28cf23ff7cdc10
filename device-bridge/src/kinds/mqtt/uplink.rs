//! Keeps a connection to the server, and dials again with growing pauses when it is lost.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use tokio::time::sleep;

use super::decoder::Incoming;
use super::dialer::Dialer;
use super::session::Negotiated;
use super::wire::Wire;
use crate::os::{self, Time};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub enum Event {
    Connected(Negotiated),
    /// Why, with the fix.
    Unreachable(String),
    Read(io::Result<Vec<Incoming>>),
}

pub struct Uplink<'a> {
    dialer: &'a Dialer,
    state: State<'a>,
    pause: Duration,
}

type Attempt<'a> = Pin<Box<dyn Future<Output = Result<(Wire, Negotiated), String>> + 'a>>;

enum State<'a> {
    Dialling(Attempt<'a>),
    Up { wire: Wire, since: Time },
}

impl<'a> Uplink<'a> {
    pub fn new(dialer: &'a Dialer) -> Self {
        Self { dialer, state: State::Dialling(Box::pin(dialer.dial())), pause: FIRST_PAUSE }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Event {
        match &mut self.state {
            State::Up { wire, .. } => Event::Read(wire.exchange().await),
            State::Dialling(attempt) => match attempt.await {
                Ok((wire, negotiated)) => {
                    self.state = State::Up { wire, since: os::now() };
                    Event::Connected(negotiated)
                }
                Err(problem) => {
                    self.hang_up();
                    Event::Unreachable(problem)
                }
            },
        }
    }

    pub fn queue(&mut self, bytes: Vec<u8>) {
        if let State::Up { wire, .. } = &mut self.state {
            wire.queue(bytes);
        }
    }

    /// Drops the connection with all that has not left yet.
    pub fn hang_up(&mut self) {
        // A server that lets us in only to throw us out earns no quick return.
        if matches!(self.state, State::Up { since, .. } if since + LONGEST_PAUSE < os::now()) {
            self.pause = FIRST_PAUSE;
        }
        let (dialer, pause) = (self.dialer, self.pause);
        self.pause = (pause * 2).min(LONGEST_PAUSE);
        self.state = State::Dialling(Box::pin(async move {
            sleep(pause).await;
            dialer.dial().await
        }));
    }
}
