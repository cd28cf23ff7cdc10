//! Runs a [`Host`] between a board and the runtime.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::time::Duration;

use super::capabilities::Capabilities;
use super::host::{Event, Host};
use super::{Board, Wire, offer};
use crate::os;
use crate::runtime::Link;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Firmware that does not answer is a good reason to flash, so the wait has an end.
const HALT_BEFORE_LENDING: Duration = Duration::from_millis(1500);

/// Serves `board` as the device `id`, through any number of unplugs.
pub async fn serve(board: &impl Board, id: &str, link: Link) -> Infallible {
    // Ids start anywhere, so that a reply to an earlier host is not taken for ours.
    let host = Host::new(os::now().subsec_micros().into());
    let mut shell = Shell { board, id, link, host, capabilities: None };
    let mut pause = Duration::ZERO;
    loop {
        let problem = match shell.open_after(pause).await {
            Ok(mut wire) => {
                pause = Duration::ZERO;
                shell.host.opened(os::now());
                match shell.converse(&mut wire).await {
                    Ok(()) => "its port is lent for flashing, and comes back by itself".to_owned(),
                    Err(error) => format!("the port was lost: {error}; plug the board in again"),
                }
            }
            Err(problem) => problem,
        };
        shell.host.closed(os::now(), problem);
        pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
    }
}

struct Shell<'a, B> {
    board: &'a B,
    id: &'a str,
    link: Link,
    host: Host,
    /// The last that were known, which an offline device keeps showing.
    capabilities: Option<Capabilities>,
}

impl<B: Board> Shell<'_, B> {
    /// Commands are answered meanwhile.
    async fn open_after(&mut self, pause: Duration) -> Result<B::Wire, String> {
        let board = self.board;
        let mut opening = pin!(async {
            tokio::time::sleep(pause).await;
            board.open().await
        });
        loop {
            self.publish(None);
            tokio::select! {
                biased;
                (_, command) = self.link.next() => self.host.command(os::now(), command),
                opened = &mut opening => return opened,
            }
        }
    }

    /// Returns when the port is to be lent, once the board has halted or failed to say so.
    async fn converse(&mut self, wire: &mut B::Wire) -> io::Result<()> {
        let mut lend_by = None;
        loop {
            if lend_by.is_some_and(|time| !self.host.is_stopping() || os::now() >= time) {
                self.publish(Some(wire));
                return Ok(());
            }
            while let Some((_, command)) = self.link.next_waiting() {
                self.host.command(os::now(), command);
            }
            // The write comes first, since it may be a stop.
            if let Some(line) = self.host.poll_transmit(os::now()) {
                wire.write(line.as_bytes()).await?;
            }
            self.publish(Some(wire));
            if lend_by.is_none() && wire.is_asked_for() {
                lend_by = Some(os::now() + HALT_BEFORE_LENDING);
                self.host.halt(os::now());
            }
            tokio::select! {
                biased;
                (_, command) = self.link.next() => self.host.command(os::now(), command),
                bytes = wire.read() => self.host.receive(os::now(), &bytes?),
                () = os::sleep_until(self.host.deadline()) => {}
            }
        }
    }

    fn publish(&mut self, wire: Option<&B::Wire>) {
        let id = self.id;
        while let Some(event) = self.host.poll_event() {
            match event {
                Event::Online(capabilities) => {
                    tracing::info!("{id} is online, and runs {}", capabilities.fw);
                    self.capabilities = Some(capabilities);
                    self.register(None);
                }
                Event::Offline(problem) => {
                    tracing::warn!("{id} is offline: {problem}");
                    self.register(Some(problem));
                }
                Event::State(mut state) => {
                    wire.inspect(|wire| wire.add_to_state(&mut state));
                    self.link.state(id, state);
                }
                Event::Report(job, report) => self.link.report(job, report),
                Event::Stopped { stop, problem } => {
                    problem
                        .iter()
                        .for_each(|problem| tracing::warn!("{id} may be moving: {problem}"));
                    self.link.stopped(id, stop, problem);
                }
            }
        }
    }

    fn register(&self, problem: Option<String>) {
        let known = self.board.description().with_id(self.id);
        let description = match &self.capabilities {
            Some(capabilities) => offer::description(known, capabilities),
            None => known,
        };
        self.link.register(description, problem);
    }
}
