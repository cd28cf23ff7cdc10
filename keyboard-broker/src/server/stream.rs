//! One connection's bytes, with the time limits that get a slow client dropped.

use std::io;
use std::time::Duration;

use protocol::transport::AsyncStream;
use protocol::wire::{self, LineBuffer};
use protocol::{ClientMessage, ErrorCode, Refusal, ServerMessage, text};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, timeout, timeout_at};

/// How long a client may take over its greeting, over one line, or to read one reply.
const PATIENCE: Duration = Duration::from_secs(5);
const FLUSH_FROM: usize = 16 * 1024;

/// Why a connection is over.
#[derive(Debug)]
pub enum End {
    Gone,
    /// It is told this, and dropped.
    Refused(Refusal),
}

impl End {
    pub fn invalid(why: impl Into<String>) -> Self {
        Self::Refused(Refusal::new(ErrorCode::Invalid, why))
    }
}

#[derive(Debug)]
pub struct Stream {
    stream: BufReader<AsyncStream>,
    lines: LineBuffer,
    line_due: Option<Instant>,
    unsent: Vec<u8>,
}

impl Stream {
    pub fn new(stream: AsyncStream) -> Self {
        let line_due = Some(Instant::now() + PATIENCE);
        Self {
            stream: BufReader::new(stream),
            lines: LineBuffer::default(),
            line_due,
            unsent: Vec::new(),
        }
    }

    /// The next message. Safe to cancel.
    pub async fn receive(&mut self) -> Result<ClientMessage, End> {
        if self.line_due.is_none() {
            self.stream.fill_buf().await.map_err(|_| End::Gone)?;
        }
        let due = *self.line_due.get_or_insert_with(|| Instant::now() + PATIENCE);
        let line = match timeout_at(due, self.lines.read_async(&mut self.stream)).await {
            Ok(Ok(Some(line))) => line,
            Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                return Err(End::invalid(error.to_string()));
            }
            Ok(_) => return Err(End::Gone),
            Err(_) => {
                return Err(End::invalid(
                    "no whole line came within 5 s; end each message with a newline",
                ));
            }
        };
        self.line_due = None;
        serde_json::from_slice(&line).map_err(|error| {
            End::invalid(format!(
                "not a message of this protocol: {}",
                text::line(&error.to_string(), 300)
            ))
        })
    }

    pub fn queue(&mut self, message: &ServerMessage) -> Result<(), End> {
        self.unsent.extend(wire::encode(message).map_err(|error| End::invalid(error.to_string()))?);
        Ok(())
    }

    /// Whether more replies are about to join the queued ones, which saves the client a wake-up.
    pub fn has_more_to_answer(&self) -> bool {
        self.unsent.len() < FLUSH_FROM && self.stream.buffer().contains(&b'\n')
    }

    pub async fn flush(&mut self) -> Result<(), End> {
        let bytes = std::mem::take(&mut self.unsent);
        // A failed write is no reason to stop reading: a client that has left may have sent a stop.
        timeout(PATIENCE, self.stream.write_all(&bytes)).await.map(drop).map_err(|_| End::Gone)
    }
}
