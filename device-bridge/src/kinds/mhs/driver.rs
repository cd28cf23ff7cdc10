//! Accepts devices, and carries messages between their connections and the [`Hub`].

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::pending;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use protocol::device::bridge::Command;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Semaphore, mpsc};

use super::channels::{HubHandle, News, Outgoing, Outlet};
use super::events::{Event, Output, PeerId};
use super::hub::Hub;
use super::listener::Listener;
use crate::config::Config;
use crate::os::{self, Time};
use crate::runtime::{Driver, Link, drive};

/// Callers that have yet to say who they are. Any more wait in the socket's backlog.
const MOST_HALF_OPEN: usize = 32;
/// So few that a device which floods the hub is never far ahead of another's answer to a stop.
const MOST_UNREAD: usize = 4;
/// Between two callers, which bounds how fast registrations and warnings can come.
const ACCEPT_PAUSE: Duration = Duration::from_millis(5);

/// Serves every device that dials `socket`. It fails only at the start.
pub async fn serve(config: &Config, socket: &Path, link: Link) -> anyhow::Result<Infallible> {
    let listener = Listener::bind(socket)?;
    tracing::info!("listening for MHS devices on {}", socket.display());
    let (news, all_news) = mpsc::channel(MOST_UNREAD);
    let (data, all_data) = mpsc::channel(MOST_UNREAD);
    let handle = HubHandle { news, data, nerve_thread: start_nerve_thread()? };
    let accepting = Box::pin(accept(listener, handle));
    let hub = Hub::new(config.device.name.as_deref(), &config.spec.address());
    let driver = MhsDriver { hub, accepting, all_news, all_data, outlets: HashMap::new() };
    Ok(drive(driver, link, async || Ok(())).await)
}

struct MhsDriver {
    hub: Hub,
    accepting: Pin<Box<dyn Future<Output = Infallible>>>,
    all_news: mpsc::Receiver<News>,
    all_data: mpsc::Receiver<Event>,
    outlets: HashMap<PeerId, Outlet>,
}

impl Driver for MhsDriver {
    /// The devices dial us, so there is nothing to open or to lose.
    type Connection = ();

    fn command(&mut self, now: Time, commands: Vec<(String, Command)>) {
        self.hub.command(now, commands);
    }

    async fn act(&mut self, _: Option<&mut ()>, link: &Link) -> Result<(), String> {
        self.hub.advance(os::now());
        carry_out(&mut self.hub, &mut self.outlets, link);
        Ok(())
    }

    async fn receive(&mut self, (): &mut ()) -> Result<(), String> {
        // News goes before data, since it may be the answer to a stop.
        let (event, outlet) = tokio::select! {
            biased;
            never = &mut self.accepting => match never {},
            Some(news) = self.all_news.recv() => news,
            Some(event) = self.all_data.recv() => (event, None),
        };
        self.outlets.extend(outlet);
        if let Event::Lost(peer, _) = &event {
            self.outlets.remove(peer);
        }
        self.hub.handle(os::now(), event);
        Ok(())
    }

    fn deadline(&self) -> Time {
        self.hub.deadline().unwrap_or(Time::MAX)
    }
}

/// Passes the hub's output to the connections' tasks and to the broker.
fn carry_out(hub: &mut Hub, outlets: &mut HashMap<PeerId, Outlet>, link: &Link) {
    let mut outputs = hub.take_output();
    while !outputs.is_empty() {
        for output in outputs {
            let (peer, outgoing) = match output {
                Output::Send(peer, text) | Output::Manual(peer, text) => {
                    (peer, Outgoing::Text(text))
                }
                Output::Close(peer, close) => (peer, Outgoing::Close(close)),
                Output::Declare(peer, declared) => {
                    if let Some(Outlet::Nerve { document, .. }) = outlets.get(&peer) {
                        document.send_replace(declared);
                    }
                    continue;
                }
                Output::Broker(message) => {
                    link.send(message);
                    continue;
                }
                Output::Warn(warning) => {
                    tracing::warn!("{warning}");
                    continue;
                }
            };
            match outlets.get(&peer) {
                Some(Outlet::Nerve { newest, .. }) => drop(newest.send_replace(Some(outgoing))),
                Some(Outlet::Command(queue)) if queue.capacity() == 0 => {
                    outlets.remove(&peer);
                    hub.handle(os::now(), Event::Lost(peer, "it has stopped reading".into()));
                }
                Some(Outlet::Command(queue)) => drop(queue.try_send(outgoing)),
                None => {}
            }
        }
        outputs = hub.take_output();
    }
}

async fn accept(listener: Listener, handle: HubHandle) -> Infallible {
    let half_open = Arc::new(Semaphore::new(MOST_HALF_OPEN));
    let mut peer = 0;
    while let Ok(place) = half_open.clone().acquire_owned().await {
        match listener.accept().await {
            Ok(caller) => {
                peer += 1;
                tokio::spawn(handle.clone().serve(peer, caller, place));
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
            Err(error) => {
                tracing::warn!("cannot take a caller: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
    pending().await
}

/// The thread on which streams are read, so that no amount of data delays a stop.
fn start_nerve_thread() -> std::io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name("nerve".into())
        .spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(handle)
}
