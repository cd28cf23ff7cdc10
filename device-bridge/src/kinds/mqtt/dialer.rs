//! Reaches the server and logs in, or says why not and what to do.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::Duration;

use protocol::text;
use support::bridges::{Device, Server};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_native_tls::TlsConnector;

use super::decoder::Incoming;
use super::login::Login;
use super::packet::{self, NOT_AUTHORIZED, Version};
use super::session::Negotiated;
use super::wire::{Stream, Wire};
use crate::tls;

const PATIENCE: Duration = Duration::from_secs(10);
/// CONNACK codes, as MQTT 3.1.1 and MQTT 5 have them.
const WRONG_VERSION: [u8; 2] = [1, 0x84];
const WRONG_LOGIN: [u8; 4] = [4, 5, 0x86, NOT_AUTHORIZED];

pub struct Dialer {
    server: Server,
    login: Login,
    tls: Option<TlsConnector>,
}

struct Failure {
    problem: String,
    /// An old server refuses version 5, or just hangs up on it.
    may_be_old: bool,
}

impl Dialer {
    pub fn new(server: &Server, device: &Device) -> anyhow::Result<Self> {
        let tls =
            server.is_secure.then(|| tls::connector(device.ca_file.as_deref())).transpose()?;
        Ok(Self { server: server.clone(), login: Login::of(device)?, tls: tls.map(Into::into) })
    }

    pub async fn dial(&self) -> Result<(Wire, Negotiated), String> {
        let attempts = async {
            match self.log_in(Version::V5).await {
                Err(failure) if failure.may_be_old => self.log_in(Version::V3).await,
                outcome => outcome,
            }
        };
        let silence = || self.failure("does not answer", "check the address and the network");
        timeout(PATIENCE, attempts)
            .await
            .unwrap_or_else(|_| Err(silence()))
            .map_err(|failure| failure.problem)
    }

    async fn log_in(&self, version: Version) -> Result<(Wire, Negotiated), Failure> {
        let mut wire = Wire::new(self.open().await?, version);
        let request = packet::connect(version, &client_id(), &self.login);
        let (cause, fix, may_be_old) = match greet(&mut wire, request).await {
            Ok((0, window)) => return Ok((wire, Negotiated { version, window })),
            Ok((code, _)) if WRONG_LOGIN.contains(&code) => {
                ("refused the login".into(), "check --mqtt-user and the password", false)
            }
            Ok((code, _)) => {
                let cause = format!("refused the connection with code {code}");
                (cause, "see its log", WRONG_VERSION.contains(&code))
            }
            Err(error) => {
                let fix = "check the port, and whether it takes mqtt:// or mqtts://";
                (format!("gave no greeting ({error})"), fix, true)
            }
        };
        Err(Failure { may_be_old, ..self.failure(&cause, fix) })
    }

    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        let stream = self.open_tcp().await.map_err(|error| {
            self.failure(&format!("cannot be reached ({error})"), "start it, or check the address")
        })?;
        let Some(tls) = &self.tls else { return Ok(Box::new(stream)) };
        let stream = tls.connect(&self.server.host, stream).await.map_err(|error| {
            let fix = "check the port and the certificate's name, or give --ca-file";
            self.failure(&format!("failed the TLS handshake ({error})"), fix)
        })?;
        Ok(Box::new(stream))
    }

    async fn open_tcp(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect((self.server.host.as_str(), self.server.port)).await?;
        stream.set_nodelay(true)?;
        // Otherwise the system goes on trying to deliver a command after we have hung up.
        stream.set_zero_linger()?;
        Ok(stream)
    }

    fn failure(&self, cause: &str, fix: &str) -> Failure {
        let (url, cause) = (self.server.url(), text::line(cause, 300));
        Failure { problem: format!("the MQTT server {url} {cause}; {fix}"), may_be_old: false }
    }
}

/// Sends a CONNECT, and gives the CONNACK's code and window.
async fn greet(wire: &mut Wire, request: Vec<u8>) -> io::Result<(u8, u16)> {
    wire.send(request).await?;
    loop {
        match wire.exchange().await?[..] {
            [] => {}
            [Incoming::ConnAck { code, window }, ..] => return Ok((code, window)),
            _ => return Err(io::Error::other("what it sent is not MQTT")),
        }
    }
}

/// Two clients with one id throw each other out. Every server takes 23 letters and digits.
fn client_id() -> String {
    format!("midiconsole{:012x}", RandomState::new().hash_one(()) >> 16)
}
