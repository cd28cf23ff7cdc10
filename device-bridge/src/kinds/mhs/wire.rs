//! One WebSocket, with the pings that show whether anybody is at its other end.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use protocol::text;
use tokio::io::{copy, sink};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::{Bytes, Error, Message, Utf8Bytes};

use super::listener::Socket;
use super::rpc::Close;

const PING_EVERY: Duration = Duration::from_secs(2);
const PONG_WITHIN: Duration = Duration::from_secs(3);
const FIRST_WITHIN: Duration = Duration::from_secs(5);
const GOODBYE: Duration = Duration::from_secs(1);

pub struct Wire {
    socket: Socket,
    next_ping: Instant,
    pong_due: Option<Instant>,
}

pub enum Frame {
    Text(Utf8Bytes),
    Binary(Bytes),
}

/// Why a channel is over, and what the device is still to be told.
pub struct Loss {
    pub cause: String,
    pub close: Option<Close>,
}

impl Loss {
    pub fn closing(close: Close) -> Self {
        Self { cause: close.cause().into(), close: Some(close) }
    }

    pub fn because(cause: &str) -> Self {
        Self { cause: text::line(cause, 200), close: None }
    }
}

impl From<Error> for Loss {
    fn from(error: Error) -> Self {
        match error {
            Error::Capacity(_) => Self::closing(Close::TooLarge),
            Error::Io(_) | Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => {
                Self::because("its link was cut")
            }
            error => Self::because(&format!("its link has failed ({error})")),
        }
    }
}

impl Wire {
    pub fn new(socket: Socket) -> Self {
        Self { socket, next_ping: Instant::now() + PING_EVERY, pong_due: None }
    }

    pub async fn first(&mut self) -> Result<Frame, Loss> {
        timeout(FIRST_WITHIN, self.next()).await.unwrap_or(Err(Loss::closing(Close::BadStart)))
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Frame, Loss> {
        loop {
            let now = Instant::now();
            if now >= self.next_ping {
                self.next_ping = now + PING_EVERY;
                self.pong_due.get_or_insert(now + PONG_WITHIN);
                self.write(Message::Ping(Bytes::new())).await?;
            }
            let wake = self.pong_due.map_or(self.next_ping, |due| due.min(self.next_ping));
            tokio::select! {
                // A pong that has arrived counts, even if it was we who were slow.
                biased;
                message = self.socket.next() => match message.transpose()? {
                    Some(Message::Text(text)) => return Ok(Frame::Text(text)),
                    Some(Message::Binary(bytes)) => return Ok(Frame::Binary(bytes)),
                    Some(Message::Close(_)) | None => return Err(Loss::because("it has hung up")),
                    Some(Message::Pong(_)) => self.pong_due = None,
                    Some(_) => tokio::task::yield_now().await,
                },
                () = sleep_until(wake) => if self.pong_due.is_some_and(|due| due <= wake) {
                    return Err(Loss::because("its link has been silent for 3 s"));
                },
            }
        }
    }

    pub async fn send(&mut self, text: String) -> Result<(), Loss> {
        self.write(Message::text(text)).await
    }

    pub async fn close(mut self, close: Option<Close>) {
        let goodbye = async {
            let _ = self.socket.close(close.map(Close::frame)).await;
            let _ = self.socket.flush().await;
            // A device that is still writing would otherwise get an error in place of the code.
            match close {
                // The rest of that frame cannot be parsed.
                Some(Close::TooLarge) => drop(copy(self.socket.get_mut(), &mut sink()).await),
                Some(_) => while let Some(Ok(_)) = self.socket.next().await {},
                None => {}
            }
        };
        let _ = timeout(GOODBYE, goodbye).await;
    }

    async fn write(&mut self, message: Message) -> Result<(), Loss> {
        let sent = timeout(PONG_WITHIN, self.socket.send(message)).await;
        Ok(sent.map_err(|_| Loss::because("it has read nothing for 3 s"))??)
    }
}
