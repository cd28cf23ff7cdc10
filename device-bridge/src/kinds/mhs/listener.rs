//! The hub's socket, and the two WebSockets that a device opens through it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use anyhow::{Context, anyhow};
use protocol::transport::{self, AsyncStream};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::header::{ORIGIN, SEC_WEBSOCKET_PROTOCOL};
use tokio_tungstenite::tungstenite::http::{HeaderValue, StatusCode};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

pub const MAX_COMMAND: usize = 64 * 1024;
/// A [`Socket`] knows one limit, so its reader has to apply this one.
pub const MAX_NERVE_TEXT: usize = 1024 * 1024;
pub const MAX_NERVE_BINARY: usize = 16 * 1024 * 1024;

const SUBPROTOCOL: &str = "mhs.v1";
const HANDSHAKE: Duration = Duration::from_secs(5);

/// Reading a message that is over its channel's limit fails with `Error::Capacity`.
pub type Socket = WebSocketStream<AsyncStream>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Command,
    Nerve,
}

/// Only its own user gets through.
#[derive(Debug)]
pub struct Listener {
    inner: transport::Listener,
    path: PathBuf,
    made: Option<SystemTime>,
}

/// A connection that has yet to say what it wants.
#[derive(Debug)]
pub struct Caller(AsyncStream);

impl Listener {
    pub fn bind(socket: &Path) -> anyhow::Result<Self> {
        let inner = transport::Listener::bind_at(socket)
            .with_context(|| format!("cannot listen on {}", socket.display()))?;
        Ok(Self { inner, path: socket.to_owned(), made: made(socket) })
    }

    /// Safe to cancel.
    pub async fn accept(&self) -> io::Result<Caller> {
        self.inner.accept().await.map(Caller)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // Something else may have taken the name since.
        if self.made.is_some() && self.made == made(&self.path) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// A pipe leaves no file, and to look at one is to connect to it.
fn made(socket: &Path) -> Option<SystemTime> {
    cfg!(unix).then(|| fs::symlink_metadata(socket).ok()?.modified().ok()).flatten()
}

impl Caller {
    /// Shakes hands, which a slow caller can drag out for 5 s.
    pub async fn upgrade(self) -> anyhow::Result<(Channel, Socket)> {
        let mut asked = Err("it did not ask for a WebSocket");
        #[allow(clippy::result_large_err, reason = "the library sets the type")]
        let answer = |request: &Request, mut response: Response| {
            asked = channel(request);
            if let Err(why) = asked {
                let mut refusal = ErrorResponse::new(Some(why.into()));
                *refusal.status_mut() = StatusCode::FORBIDDEN;
                return Err(refusal);
            }
            if offers_subprotocol(request) {
                let echo = HeaderValue::from_static(SUBPROTOCOL);
                response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, echo);
            }
            Ok(response)
        };
        let handshake = tokio_tungstenite::accept_hdr_async(self.0, answer);
        let socket = tokio::time::timeout(HANDSHAKE, handshake).await;
        let channel = asked.map_err(|why| anyhow!(why))?;
        // The limit depends on the path. A handshake that was followed by more bytes has failed,
        // so none is lost here.
        let stream = socket??.into_inner();
        let limit = Some(if channel == Channel::Command { MAX_COMMAND } else { MAX_NERVE_BINARY });
        let limits = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        // The buffer is cleared for every read, also for one that brings a few bytes.
        let limits =
            limits.read_buffer_size(if channel == Channel::Command { 4096 } else { 65_536 });
        Ok((channel, Socket::from_raw_socket(stream, Role::Server, Some(limits)).await))
    }
}

fn channel(request: &Request) -> Result<Channel, &'static str> {
    // Any web page on a device's machine can dial the port that leads here. Some libraries name
    // the address that they dial as their origin.
    let host = request.headers().get("host").and_then(|host| host.to_str().ok());
    let is_dialled = |origin: &HeaderValue| {
        origin.to_str().is_ok_and(|url| Some(url.rsplit("://").next().unwrap_or(url)) == host)
    };
    if !request.headers().get(ORIGIN).is_none_or(is_dialled) {
        return Err("a web page cannot be a device; send no Origin header");
    }
    match request.uri().path() {
        "/ws/mhs" => Ok(Channel::Command),
        "/ws/nerve" => Ok(Channel::Nerve),
        _ => Err("this hub serves only /ws/mhs and /ws/nerve"),
    }
}

fn offers_subprotocol(request: &Request) -> bool {
    let offers = request.headers().get_all(SEC_WEBSOCKET_PROTOCOL).iter();
    offers
        .flat_map(|header| header.to_str())
        .flat_map(|list| list.split(','))
        .any(|offer| offer.trim() == SUBPROTOCOL)
}
