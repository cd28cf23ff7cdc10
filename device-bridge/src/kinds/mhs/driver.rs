//! Does the [`Hub`]'s I/O.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::pending;
use std::iter;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use support::bridges;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::yield_now;

use super::channels::{HubHandle, Outgoing, Outlet};
use super::events::{ConnectionId, Event, Output};
use super::hub::Hub;
use super::listener::Listener;
use crate::os;
use crate::runtime::Link;
use crate::spec::Spec;

/// Callers that have yet to say who they are. Any more wait in the socket's backlog.
const MOST_HALF_OPEN: usize = 32;
/// So few that a device which floods the hub is never far ahead of another's answer to a stop.
const MOST_UNREAD: usize = 4;
/// Between two callers, which bounds how fast registrations and warnings can come.
const ACCEPT_PAUSE: Duration = Duration::from_millis(5);

/// Serves every device that dials `socket`. It fails only at the start.
pub async fn serve(spec: &Spec, socket: &Path, mut link: Link) -> anyhow::Result<Infallible> {
    let listener = Listener::bind(socket)?;
    tracing::info!("listening for MHS devices on {}", socket.display());
    let (news, mut all_news) = mpsc::channel(MOST_UNREAD);
    let (data, mut all_data) = mpsc::channel(MOST_UNREAD);
    let handle = HubHandle { news, data, nerve_thread: start_nerve_thread()? };
    let mut accepting = std::pin::pin!(accept(listener, handle));
    let mut hub = Hub::new(spec.device.name.as_deref(), &bridges::address(&spec.device));
    let mut outlets = HashMap::new();
    loop {
        carry_out(&mut hub, &mut outlets, &link);
        // The connections write now, and a flood leaves the runtime its turn.
        yield_now().await;
        let deadline = hub.deadline();
        let (command, event) = tokio::select! {
            biased;
            command = link.next() => (Some(command), None),
            never = &mut accepting => match never {},
            Some((event, outlet)) = all_news.recv() => {
                outlets.extend(outlet);
                (None, Some(event))
            }
            Some(event) = all_data.recv() => (None, Some(event)),
            () = os::sleep_until(deadline.unwrap_or_default()), if deadline.is_some() => (None, None),
        };
        // Before the event: these were approved for the devices as they were.
        let commands = command.into_iter().chain(iter::from_fn(|| link.next_waiting())).collect();
        let now = os::now();
        hub.command(now, commands);
        if let Some(event) = event {
            if let Event::Lost(connection, _) = &event {
                outlets.remove(connection);
            }
            hub.handle(now, event);
        }
        hub.advance(now);
    }
}

fn carry_out(hub: &mut Hub, outlets: &mut HashMap<ConnectionId, Outlet>, link: &Link) {
    let mut outputs = hub.take_output();
    while !outputs.is_empty() {
        for output in outputs {
            let (connection, outgoing) = match output {
                Output::Send(connection, text) | Output::Manual(connection, text) => {
                    (connection, Outgoing::Text(text))
                }
                Output::Close(connection, close) => (connection, Outgoing::Close(close)),
                Output::Declare(connection, declared) => {
                    if let Some(Outlet::Nerve { document, .. }) = outlets.get(&connection) {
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
            match outlets.get(&connection) {
                Some(Outlet::Nerve { newest, .. }) => drop(newest.send_replace(Some(outgoing))),
                Some(Outlet::Command(queue)) if queue.capacity() == 0 => {
                    outlets.remove(&connection);
                    hub.handle(os::now(), Event::Lost(connection, "it has stopped reading".into()));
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
    let mut connection = 0;
    while let Ok(place) = half_open.clone().acquire_owned().await {
        match listener.accept().await {
            Ok(caller) => {
                connection += 1;
                tokio::spawn(handle.clone().serve(connection, caller, place));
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

fn start_nerve_thread() -> std::io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_time().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name("nerve".into())
        .spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(handle)
}
