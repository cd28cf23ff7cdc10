//! The way to the broker. Each call has a connection of its own, so a restart needs no repair.

use std::io;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use protocol::client::{AsyncClient, Client, Error};
use protocol::{Endpoint, Home};
use support::latch::{self, Stopped};
use support::launch;
use tokio::task::spawn_blocking;

const CLIENT_NAME: &str = "mcp-stdio";

#[derive(Debug, Clone)]
pub struct Broker {
    endpoint: Endpoint,
    starting: Arc<Mutex<()>>,
}

impl Broker {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, starting: Arc::default() }
    }

    /// Has the keyboard, and with it the emergency stop, listening before the first call.
    pub fn start_in_background(&self) {
        let broker = self.clone();
        spawn_blocking(move || broker.start().inspect_err(|error| eprintln!("mcp-stdio: {error}")));
    }

    /// A connection for a new call, to a broker that is started if need be.
    pub async fn open(&self) -> Result<AsyncClient> {
        let broker = self.clone();
        spawn_blocking(move || broker.start()).await??;
        Ok(self.reconnect().await?)
    }

    /// A connection for a call that is under way, which must not undo the person's `quit`.
    pub async fn reconnect(&self) -> Result<AsyncClient, Error> {
        AsyncClient::connect(&self.endpoint, CLIENT_NAME).await
    }

    /// The emergency stop. Once begun it goes through, whatever becomes of the call.
    pub async fn stop(&self) -> Result<Stopped> {
        let endpoint = self.endpoint.clone();
        Ok(spawn_blocking(move || latch::stop(&endpoint, CLIENT_NAME)).await??)
    }

    /// Has `exchange` talk to a broker that runs. Once begun it goes through, as a stop does.
    pub async fn run_to_end<T: Send + 'static>(
        &self,
        exchange: impl FnOnce(Client) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let endpoint = self.endpoint.clone();
        let running = spawn_blocking(move || exchange(Client::connect(&endpoint, CLIENT_NAME)?));
        running.await.map_err(io::Error::other)?
    }

    /// Whether the stop is latched, or an error if that cannot be known.
    pub async fn is_stopped(&self) -> Result<bool, Error> {
        match async { self.reconnect().await?.status().await }.await {
            Ok(status) if status.estop => Ok(true),
            _ if self.is_latched_on_disk() => Ok(true),
            Ok(_) => Ok(false),
            Err(Error::NoBroker(_) | Error::Closed) if self.home().is_some() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The disk can be up to a second ahead of the broker.
    pub fn is_latched_on_disk(&self) -> bool {
        self.home().is_some_and(latch::is_set)
    }

    fn home(&self) -> Option<&Home> {
        match &self.endpoint {
            Endpoint::Local(home) => Some(home),
            _ => None,
        }
    }

    fn start(&self) -> io::Result<()> {
        let _one_at_a_time = self.starting.lock();
        launch::ensure_ready(&self.endpoint)
    }
}
