//! Runs a [`Controller`] between a WebSocket and the runtime.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::{SinkExt, StreamExt};
use native_tls::TlsConnector;
use protocol::device::Description;
use protocol::text;
use support::mask;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream};

use super::controller::{Controller, Event};
use super::wire::{self, Frame};
use crate::os;
use crate::runtime::Link;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const CONNECT: Duration = Duration::from_secs(4);
/// A write waits only when the socket's buffer is full, and then the link is as good as lost.
const WRITE: Duration = Duration::from_millis(200);
const MAX_MESSAGE: usize = 1 << 20;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub struct Shell {
    pub url: String,
    pub tls: Option<TlsConnector>,
    pub description: Description,
    pub link: Link,
    pub controller: Controller,
}

impl Shell {
    pub async fn run(mut self) -> Infallible {
        let mut pause = Duration::ZERO;
        loop {
            let problem = match self.connect_after(pause).await {
                Ok(mut socket) => {
                    pause = Duration::ZERO;
                    self.controller.opened(os::now());
                    let Err(error) = self.converse(&mut socket).await;
                    format!("the link to rosbridge was lost: {error}; check the robot's network")
                }
                Err(problem) => problem,
            };
            self.controller.closed(os::now(), text::line(&problem, 600));
            pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// Commands are answered meanwhile.
    async fn connect_after(&mut self, pause: Duration) -> Result<Socket, String> {
        let (url, tls) = (self.url.clone(), self.tls.clone());
        let mut connecting = pin!(async {
            sleep(pause).await;
            connect(&url, tls).await
        });
        loop {
            self.controller.advance(os::now());
            self.publish();
            tokio::select! {
                biased;
                (_, command) = self.link.next() => self.controller.command(os::now(), command),
                connected = &mut connecting => return connected,
                () = os::sleep_until(self.controller.deadline()) => {}
            }
        }
    }

    async fn converse(&mut self, socket: &mut Socket) -> anyhow::Result<Infallible> {
        loop {
            while let Some((_, command)) = self.link.next_waiting() {
                self.controller.command(os::now(), command);
            }
            self.controller.advance(os::now());
            // The writes come first, since one may be a stop.
            while let Some(message) = self.controller.poll_transmit() {
                let message = match wire::encode(self.controller.robot(), message) {
                    Frame::Text(text) => Message::text(text),
                    Frame::Ping(payload) => Message::Ping(payload.to_vec().into()),
                };
                timeout(WRITE, socket.send(message)).await.context("it takes no more data")??;
            }
            self.publish();
            if self.controller.is_link_dead(os::now()) {
                bail!("it has stopped answering");
            }
            tokio::select! {
                biased;
                (_, command) = self.link.next() => self.controller.command(os::now(), command),
                message = socket.next() => self.receive(message.context("it hung up")??),
                () = os::sleep_until(self.controller.deadline()) => {}
            }
        }
    }

    fn receive(&mut self, message: Message) {
        let incoming = match message {
            Message::Text(text) => wire::decode(self.controller.robot(), &text),
            Message::Pong(payload) => wire::decode_pong(&payload),
            _ => None,
        };
        if let Some(incoming) = incoming {
            self.controller.receive(os::now(), incoming);
        }
    }

    fn publish(&mut self) {
        let id = &self.description.id;
        while let Some(event) = self.controller.poll_event() {
            match event {
                Event::Online => {
                    tracing::info!("{id} is online");
                    self.link.register(self.description.clone(), None);
                }
                Event::Offline(problem) => {
                    tracing::warn!("{id} is offline: {problem}");
                    self.link.register(self.description.clone(), Some(problem));
                }
                Event::State(state) => self.link.state(id, state),
                Event::Report(job, report) => self.link.report(job, report),
                Event::Stopped { stop, problem } => {
                    if let Some(problem) = &problem {
                        tracing::warn!("{id} may be moving: {problem}");
                    }
                    self.link.stopped(id, stop, problem);
                }
            }
        }
    }
}

async fn connect(url: &str, tls: Option<TlsConnector>) -> Result<Socket, String> {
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
