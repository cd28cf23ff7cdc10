use std::time::Duration;

use super::{Conversation, Error, REPLY_TIMEOUT};
use crate::transport::{self, TimedStream};
use crate::{Answer, ClientMessage, Endpoint, Request, ServerMessage, Status};

/// A connection that blocks, but never for ever. Dropping it withdraws its request.
#[derive(Debug)]
pub struct Client {
    stream: TimedStream,
    conversation: Conversation,
}

impl Client {
    /// Connects as the program called `name`.
    pub fn connect(endpoint: &Endpoint, name: &str) -> Result<Self, Error> {
        let stream = TimedStream::new(transport::connect(endpoint)?);
        Ok(Self { stream, conversation: Conversation::new(endpoint, name) })
    }

    /// Asks the person, and waits for the outcome.
    pub fn ask(mut self, request: Request) -> Result<Answer, Error> {
        let patience = request.timeout() + REPLY_TIMEOUT;
        self.send(&request.into())?;
        self.receive(patience)?.into_answer()
    }

    /// The console's state.
    pub fn status(&mut self) -> Result<Status, Error> {
        self.call(&ClientMessage::Status)?.into_status()
    }

    /// Sends a message that the broker answers at once, and returns that reply.
    pub fn call(&mut self, message: &ClientMessage) -> Result<ServerMessage, Error> {
        self.send(message)?;
        self.receive(REPLY_TIMEOUT)
    }

    /// Sends a message without waiting for its reply.
    pub fn send(&mut self, message: &ClientMessage) -> Result<(), Error> {
        Ok(self.stream.write(self.conversation.outgoing(message)?, REPLY_TIMEOUT)?)
    }

    /// The next reply. After [`Error::TimedOut`] it can be waited for again.
    pub fn receive(&mut self, patience: Duration) -> Result<ServerMessage, Error> {
        loop {
            // A frozen broker is noticed at the handshake, however long the question may take.
            let limit =
                if self.conversation.welcomed { patience } else { patience.min(REPLY_TIMEOUT) };
            if let Some(message) = self.conversation.incoming(self.stream.read(limit)?)? {
                return Ok(message);
            }
        }
    }

    /// Whether the broker has answered the greeting, and so is not frozen.
    pub fn is_welcomed(&self) -> bool {
        self.conversation.welcomed
    }
}
