use tokio::io::{AsyncWriteExt, BufReader};
use tokio::time::timeout;

use super::{Conversation, Error, REPLY_TIMEOUT};
use crate::transport::{self, AsyncStream};
use crate::wire::LineBuffer;
use crate::{Answer, ClientMessage, Endpoint, Request, ServerMessage, Status};

/// A connection for tokio programs. Dropping it withdraws its request.
#[derive(Debug)]
pub struct AsyncClient {
    stream: BufReader<AsyncStream>,
    lines: LineBuffer,
    conversation: Conversation,
}

impl AsyncClient {
    /// Connects as the program called `name`.
    pub async fn connect(endpoint: &Endpoint, name: &str) -> Result<Self, Error> {
        let stream = BufReader::new(transport::connect_async(endpoint).await?);
        Ok(Self {
            stream,
            lines: LineBuffer::default(),
            conversation: Conversation::new(endpoint, name),
        })
    }

    /// Asks the person, and waits for the outcome. Dropping the future withdraws the request.
    pub async fn ask(mut self, request: Request) -> Result<Answer, Error> {
        let patience = request.timeout() + REPLY_TIMEOUT;
        self.send(&request.into()).await?;
        timeout(patience, self.receive()).await.map_err(|_| Error::TimedOut)??.into_answer()
    }

    /// The console's state.
    pub async fn status(&mut self) -> Result<Status, Error> {
        self.call(&ClientMessage::Status).await?.into_status()
    }

    /// Sends a message that the broker answers at once, and returns that reply.
    pub async fn call(&mut self, message: &ClientMessage) -> Result<ServerMessage, Error> {
        self.send(message).await?;
        timeout(REPLY_TIMEOUT, self.receive()).await.map_err(|_| Error::TimedOut)?
    }

    /// Sends a message without waiting for its reply.
    pub async fn send(&mut self, message: &ClientMessage) -> Result<(), Error> {
        let bytes = self.conversation.outgoing(message)?;
        Ok(timeout(REPLY_TIMEOUT, self.stream.write_all(&bytes))
            .await
            .map_err(|_| Error::TimedOut)??)
    }

    /// The next reply, however long it takes once the broker has greeted. Safe to cancel.
    pub async fn receive(&mut self) -> Result<ServerMessage, Error> {
        loop {
            let line = self.lines.read_async(&mut self.stream);
            let line = if self.conversation.welcomed {
                line.await
            } else {
                timeout(REPLY_TIMEOUT, line).await.map_err(|_| Error::TimedOut)?
            };
            if let Some(message) = self.conversation.incoming(line?)? {
                return Ok(message);
            }
        }
    }
}
