//! Keeps a connection to the broker, and halts the devices whenever it is lost.

use std::time::Duration;

use anyhow::anyhow;
use protocol::client::{AsyncClient, Error};
use protocol::device::bridge::{FromBridge, HEARTBEAT, RESPONSE, SILENCE, ToBridge};
use protocol::{ClientMessage, Endpoint, ServerMessage, text};
use support::bridges::PROGRAM;
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

use super::Serves;
use super::ledger::{Ledger, MOST_REFUSALS};
use super::link::RuntimeEnd;
use crate::os::{self, Time};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct BrokerConnection {
    endpoint: Endpoint,
    kind: RuntimeEnd,
    serves: Serves,
    ledger: Ledger,
    /// None while there is no broker, or a message to it is half written.
    client: Option<AsyncClient>,
    last_heard: Time,
}

impl BrokerConnection {
    pub fn new(endpoint: &Endpoint, kind: RuntimeEnd, serves: Serves) -> Self {
        let (endpoint, ledger) = (endpoint.clone(), Ledger::default());
        Self { endpoint, kind, serves, ledger, client: None, last_heard: Time::ZERO }
    }

    /// Runs until the broker has refused our one device for good, and gives its reason.
    pub async fn stay_connected(&mut self) -> anyhow::Error {
        loop {
            self.connect().await;
            tracing::info!("connected to the broker");
            let error = match self.relay().await {
                Ok(refusal) => return anyhow!("the broker refused the device: {refusal}"),
                Err(error) => error,
            };
            self.client = None;
            self.halt();
            self.ledger.disconnect();
            // The halt goes out before anything is logged.
            yield_now().await;
            tracing::warn!("halting, since {}", text::line(&error.to_string(), 500));
            sleep(FIRST_PAUSE).await;
        }
    }

    /// Halts the devices, waits for their word, and takes them off the broker's list.
    pub async fn close(&mut self) {
        self.halt();
        let answers = async {
            while self.ledger.is_stopping() {
                self.ledger.pass_up(self.kind.next().await);
            }
        };
        let _ = timeout(RESPONSE, answers).await;
        self.ledger.remove_those_at_rest();
        while let Some(message) = self.ledger.next_outgoing() {
            let _ = self.send(message).await;
        }
    }

    fn halt(&mut self) {
        self.ledger.halts().into_iter().for_each(|halt| self.kind.deliver(os::now(), halt));
    }

    async fn connect(&mut self) {
        let mut broker = std::pin::pin!(wait_for_broker(&self.endpoint));
        self.client = loop {
            tokio::select! {
                client = &mut broker => break Some(client),
                message = self.kind.next() => self.ledger.pass_up(message),
            }
        };
        self.last_heard = os::now();
        self.ledger.connect();
    }

    /// Passes messages both ways. It gives the broker's reason if that has refused our one device.
    async fn relay(&mut self) -> Result<String, Error> {
        let mut next_beat = os::now() + HEARTBEAT;
        loop {
            let now = self.now_unless_silent()?;
            if now >= next_beat {
                next_beat = now + HEARTBEAT;
                self.ledger.beat();
            }
            let client = self.client.as_mut().ok_or(Error::Closed)?;
            tokio::select! {
                biased;
                message = client.receive() => {
                    // Before the message counts: it may have lain in the socket all that time.
                    self.last_heard = self.now_unless_silent()?;
                    if let Some(refusal) = self.take(message?) {
                        return Ok(refusal);
                    }
                }
                () = async {}, if self.ledger.has_outgoing() => {
                    // The kind goes first: it may have a stop to pass on.
                    yield_now().await;
                    // It may also have a stop's answer, which must not wait behind a picture.
                    if self.ledger.has_only_bulk() {
                        self.take_waiting_news();
                    }
                    if let Some(message) = self.ledger.next_outgoing() {
                        self.send(message).await?;
                    }
                }
                message = self.kind.next() => self.ledger.pass_up(message),
                () = os::sleep_until(next_beat.min(self.last_heard + SILENCE)) => {}
            }
        }
    }

    fn take_waiting_news(&mut self) {
        while let Some(message) = self.kind.next_waiting() {
            self.ledger.pass_up(message);
        }
    }

    /// The time, or an error if the broker has been silent for too long.
    fn now_unless_silent(&self) -> Result<Time, Error> {
        Some(os::now()).filter(|now| *now < self.last_heard + SILENCE).ok_or(Error::TimedOut)
    }

    /// Acts on a message. It gives the reason if the broker has refused our one device for good.
    fn take(&mut self, message: ServerMessage) -> Option<String> {
        match message {
            ServerMessage::Bridge(ToBridge::Command { device, command }) => {
                // The kind may have registered the device anew.
                self.take_waiting_news();
                self.kind.deliver(self.last_heard, self.ledger.pass_down(device, command)?);
                None
            }
            ServerMessage::Bridge(ToBridge::Registered { device }) => {
                self.ledger.acknowledge(&device);
                None
            }
            ServerMessage::Bridge(ToBridge::Refused { device, message }) => {
                let message = text::line(&message, 500);
                let refusals = self.ledger.refuse(&device);
                if refusals == 1 {
                    tracing::warn!("the broker refused {}: {message}", text::line(&device, 100));
                }
                (self.serves == Serves::One && refusals >= MOST_REFUSALS).then_some(message)
            }
            _ => None,
        }
    }

    async fn send(&mut self, message: FromBridge) -> Result<(), Error> {
        let mut client = self.client.take().ok_or(Error::Closed)?;
        let message = ClientMessage::Bridge(message);
        tokio::select! {
            biased;
            sent = client.send(&message) => sent?,
            () = os::sleep_until(self.last_heard + SILENCE) => return Err(Error::TimedOut),
        }
        self.client = Some(client);
        Ok(())
    }
}

/// Connects, and waits for an answer to a heartbeat. A frozen broker would accept the connection,
/// and act on our messages long after.
async fn wait_for_broker(endpoint: &Endpoint) -> AsyncClient {
    let (mut pause, mut last_said) = (FIRST_PAUSE, String::new());
    loop {
        let attempt = async {
            let mut client = AsyncClient::connect(endpoint, PROGRAM).await?;
            client.call(&ClientMessage::Bridge(FromBridge::Heartbeat)).await.map(|_| client)
        };
        let error = match timeout(RESPONSE, attempt).await.unwrap_or(Err(Error::TimedOut)) {
            Ok(client) => return client,
            Err(error) => text::line(&error.to_string(), 500),
        };
        if error != last_said {
            tracing::info!("waiting for a broker: {error}");
            last_said = error;
        }
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
