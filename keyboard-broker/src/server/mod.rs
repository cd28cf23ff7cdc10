//! Serves the socket. Each client has a task of its own, so a slow one delays nobody.
//!
//! `stream` reads and writes one client's lines, and `connection` turns each message into an event
//! for the machine. All the tasks share one thread, which also carries stops to the bridges, so
//! nothing here may block or compute for long.

mod connection;
mod stream;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use protocol::transport::Listener;
use tokio::sync::watch;

use crate::engine::Engine;
use crate::machine::ClientId;
use crate::processes::agents::Agents;

/// Below the limit on open files, so that clients cannot keep the audit log from opening.
pub const MAX_CLIENTS: usize = 2000;
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct Server {
    listener: Listener,
    engine: Arc<Engine>,
    agents: Arc<Agents>,
    /// Each connection holds a receiver, which tells it to finish and lets them be counted.
    closing: watch::Sender<()>,
    last_client: u64,
}

impl Server {
    pub fn new(listener: Listener, engine: Arc<Engine>, agents: Arc<Agents>) -> Self {
        Self { listener, engine, agents, closing: watch::Sender::new(()), last_client: 0 }
    }

    pub async fn accept_clients(&mut self) -> Infallible {
        loop {
            match self.listener.accept().await {
                Ok(stream) if self.closing.receiver_count() < MAX_CLIENTS => {
                    self.last_client += 1;
                    let (engine, id) = (Arc::clone(&self.engine), ClientId(self.last_client));
                    let (agents, closing) = (Arc::clone(&self.agents), self.closing.subscribe());
                    tokio::spawn(connection::serve(engine, agents, id, stream, closing));
                }
                Ok(_one_too_many) => {}
                Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
            }
        }
    }

    /// Lets each connection send the answer that it has, for at most `patience`.
    pub async fn close(self, patience: Duration) {
        drop(self.listener);
        self.closing.send_replace(());
        let _ = tokio::time::timeout(patience, self.closing.closed()).await;
    }
}
