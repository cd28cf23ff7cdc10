//! The connections, each served by a task, so that a device that does not read holds up nothing.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{self, timeout};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::kinds::mhs::listener::{Caller, Channel, Socket};
use crate::kinds::mhs::rpc::Close;

const PING_EVERY: Duration = Duration::from_secs(2);
const FIRST_MESSAGE_WITHIN: Duration = Duration::from_secs(10);
const CLOSE_WITHIN: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub enum Heard {
    Json(Value),
    /// A binary frame, or text that is not JSON.
    Other,
    Ping,
    TooLarge,
}

enum Instruction {
    Send(String),
    Listen(bool),
    Close(Close),
}

/// Dropping it closes the connection.
pub struct Peer {
    instructions: mpsc::UnboundedSender<Instruction>,
    heard: mpsc::Receiver<Heard>,
    task: JoinHandle<()>,
}

pub struct Arrival {
    pub channel: Channel,
    pub peer: Peer,
    /// Nothing, if it stayed silent.
    pub first: Option<Heard>,
}

/// Shakes hands and waits for the first message, unless the caller leaves before that.
pub async fn greet(caller: Caller) -> Option<Arrival> {
    let (channel, socket) = caller.upgrade().await.ok()?;
    let (instructions, ordered) = mpsc::unbounded_channel();
    let (tell, heard) = mpsc::channel(16);
    let mut peer = Peer { instructions, heard, task: tokio::spawn(serve(socket, ordered, tell)) };
    let first = async {
        loop {
            match peer.next().await {
                Some(Heard::Ping) => {}
                other => break other,
            }
        }
    };
    let first = match timeout(FIRST_MESSAGE_WITHIN, first).await {
        Ok(heard) => Some(heard?),
        Err(_) => None,
    };
    Some(Arrival { channel, peer, first })
}

impl Peer {
    pub fn send(&self, message: &Value) {
        let _ = self.instructions.send(Instruction::Send(message.to_string()));
    }

    /// While it does not listen, no ping is answered. Sending still works.
    pub fn listen(&self, is_on: bool) {
        let _ = self.instructions.send(Instruction::Listen(is_on));
    }

    /// Closes after all that was sent. The handle completes when that is done.
    pub fn close(self, code: Close) -> JoinHandle<()> {
        let _ = self.instructions.send(Instruction::Close(code));
        self.task
    }

    /// Nothing once the connection is lost. Safe to cancel.
    pub async fn next(&mut self) -> Option<Heard> {
        self.heard.recv().await
    }
}

async fn serve(
    mut socket: Socket,
    mut instructions: mpsc::UnboundedReceiver<Instruction>,
    tell: mpsc::Sender<Heard>,
) {
    let mut pings = time::interval_at(time::Instant::now() + PING_EVERY, PING_EVERY);
    let mut listens = true;
    let code = loop {
        let read = async { (tell.reserve().await, socket.next().await) };
        let outgoing = tokio::select! {
            biased;
            instruction = instructions.recv() => match instruction {
                Some(Instruction::Send(text)) => Message::text(text),
                Some(Instruction::Listen(is_on)) => {
                    listens = is_on;
                    continue;
                }
                Some(Instruction::Close(code)) => break code,
                None => break Close::GoingAway,
            },
            _ = pings.tick(), if listens => Message::Ping(Vec::new().into()),
            (room, frame) = read, if listens => {
                let heard = match frame {
                    Some(Ok(Message::Text(text))) => {
                        serde_json::from_str(&text).map_or(Heard::Other, Heard::Json)
                    }
                    Some(Ok(Message::Binary(_))) => Heard::Other,
                    Some(Ok(Message::Ping(_))) => Heard::Ping,
                    Some(Ok(_)) => continue,
                    Some(Err(Error::Capacity(_))) => Heard::TooLarge,
                    Some(Err(_)) | None => return,
                };
                let is_last = matches!(heard, Heard::TooLarge);
                if let Ok(room) = room {
                    room.send(heard);
                }
                if is_last {
                    return;
                }
                continue;
            }
        };
        if socket.send(outgoing).await.is_err() {
            return;
        }
    };
    // Hanging up before the device has answered could lose it the code.
    let farewell = async {
        let _ = socket.close(Some(code.frame())).await;
        while let Some(Ok(_)) = socket.next().await {}
    };
    let _ = timeout(CLOSE_WITHIN, farewell).await;
}
