//! Carries messages between rosbridge's WebSocket and a [`Controller`].

use std::fmt::Display;
use std::time::Duration;

use anyhow::anyhow;
use futures_util::{SinkExt, StreamExt};
use native_tls::TlsConnector;
use protocol::device::Description;
use protocol::device::bridge::Command;
use protocol::text;
use support::mask;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream};

use super::controller::Controller;
use super::wire::{self, Frame};
use crate::os::{self, Time};
use crate::runtime::{Driver, Link};

const CONNECT: Duration = Duration::from_secs(4);
/// A write waits only when the socket's buffer is full, and then the link is as good as lost.
const WRITE: Duration = Duration::from_millis(200);
const MAX_MESSAGE: usize = 1 << 20;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub struct RosDriver {
    pub description: Description,
    pub controller: Controller,
}

impl Driver for RosDriver {
    type Connection = Socket;

    fn connected(&mut self, now: Time, _: &Socket) {
        self.controller.opened(now);
    }

    fn disconnected(&mut self, now: Time, problem: String) {
        self.controller.closed(now, text::line(&problem, 600));
    }

    fn command(&mut self, now: Time, commands: Vec<(String, Command)>) {
        commands.into_iter().for_each(|(_, command)| self.controller.command(now, command));
    }

    async fn act(&mut self, mut socket: Option<&mut Socket>, link: &Link) -> Result<(), String> {
        self.controller.advance(os::now());
        while let Some(socket) = &mut socket
            && let Some(message) = self.controller.poll_transmit()
        {
            let message = match wire::encode(self.controller.robot(), message) {
                Frame::Text(text) => Message::text(text),
                Frame::Ping(payload) => Message::Ping(payload.to_vec().into()),
            };
            let sent = timeout(WRITE, socket.send(message)).await;
            sent.map_err(|_| lost("it takes no more data"))?.map_err(lost)?;
        }
        while let Some(event) = self.controller.poll_event() {
            link.publish(&self.description.id, event, || self.description.clone());
        }
        if self.controller.is_link_dead(os::now()) {
            return Err(lost("it has stopped answering"));
        }
        Ok(())
    }

    async fn receive(&mut self, socket: &mut Socket) -> Result<(), String> {
        let incoming = match socket.next().await.ok_or_else(|| lost("it hung up"))?.map_err(lost)? {
            Message::Text(text) => wire::decode(self.controller.robot(), &text),
            Message::Pong(payload) => wire::decode_pong(&payload),
            _ => None,
        };
        if let Some(incoming) = incoming {
            self.controller.receive(os::now(), incoming);
        }
        Ok(())
    }

    fn deadline(&self) -> Time {
        self.controller.deadline()
    }
}

fn lost(cause: impl Display) -> String {
    format!("the link to rosbridge was lost: {cause}; check the robot's network")
}

pub async fn connect(url: &str, tls: Option<TlsConnector>) -> Result<Socket, String> {
    let limit = Some(MAX_MESSAGE);
    let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
    let (no_delay, tls) = (true, tls.map(Connector::NativeTls));
    let connecting =
        tokio_tungstenite::connect_async_tls_with_config(url, Some(config), no_delay, tls);
    let start_it = "check the address, and that rosbridge_server runs on the robot";
    let (cause, fix) = match timeout(CONNECT, connecting).await {
        Ok(Ok((socket, _))) => return Ok(socket),
        Ok(Err(error @ Error::Tls(_))) => {
            (anyhow!(error), "check that it speaks TLS, and give its authority with --ca-file")
        }
        Ok(Err(error)) => (anyhow!(error), start_it),
        Err(_) => (anyhow!("no answer"), start_it),
    };
    // The library's own words may repeat the URL too.
    let [url, cause] = [url, &cause.to_string()].map(mask::secrets);
    Err(format!("cannot reach {url}: {}; {fix}", text::line(&cause, 300)))
}
