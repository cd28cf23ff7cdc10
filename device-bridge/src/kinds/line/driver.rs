//! Carries bytes between a board and its [`Host`], and lends the port for flashing.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use protocol::device::Description;
use protocol::device::bridge::Command;

use super::capabilities::Capabilities;
use super::host::{Event, Host, STOP_PATIENCE};
use super::{Board, Wire, offer};
use crate::os::{self, Time};
use crate::runtime::{Driver, Link, drive};

/// The pause after writing an emergency stop. Every board has a bridge, and all wake at once, so
/// reading this board's answer would take the processor from those that have yet to write.
const GIVE_WAY: Duration = Duration::from_millis(5);

/// Serves `board` as the device `id`, through any number of unplugs.
pub async fn serve(board: &impl Board, id: &str, link: Link) -> Infallible {
    // Ids start anywhere, so that a reply to an earlier host is not taken for ours.
    let host = Host::new(os::now().subsec_micros().into());
    let driver =
        LineDriver { board, id, host, capabilities: None, lend_by: None, gives_way: false };
    drive(driver, link, async || board.open().await).await
}

struct LineDriver<'a, B> {
    board: &'a B,
    id: &'a str,
    host: Host,
    /// The last that were known, which an offline device keeps showing.
    capabilities: Option<Capabilities>,
    /// Set once a flasher has asked for the port. The board is halted first, but the wait has an
    /// end, since firmware that does not answer is a good reason to flash.
    lend_by: Option<Time>,
    /// An emergency stop has come in this turn.
    gives_way: bool,
}

impl<B: Board> Driver for LineDriver<'_, B> {
    type Connection = B::Wire;

    fn connected(&mut self, now: Time, _: &B::Wire) {
        self.lend_by = None;
        self.host.opened(now);
    }

    fn disconnected(&mut self, now: Time, problem: String) {
        self.host.closed(now, problem);
    }

    fn command(&mut self, now: Time, commands: Vec<(String, Command)>) {
        self.gives_way = false;
        for (_, command) in commands {
            self.gives_way |= matches!(command, Command::Stop { emergency: true, .. });
            self.host.command(now, command);
        }
    }

    async fn act(&mut self, wire: Option<&mut B::Wire>, link: &Link) -> Result<(), String> {
        let Some(wire) = wire else {
            self.publish(None, link);
            return Ok(());
        };
        if self.lend_by.is_some_and(|time| !self.host.is_stopping() || os::now() >= time) {
            self.publish(Some(wire), link);
            return Err("its port is lent for flashing, and comes back by itself".into());
        }
        if let Some(line) = self.host.poll_transmit(os::now()) {
            wire.write(line.as_bytes()).await.map_err(lost)?;
        }
        if self.gives_way {
            tokio::time::sleep(GIVE_WAY).await;
        }
        self.publish(Some(wire), link);
        if self.lend_by.is_none() && wire.is_asked_for() {
            self.lend_by = Some(os::now() + STOP_PATIENCE);
            self.host.halt(os::now());
        }
        Ok(())
    }

    async fn receive(&mut self, wire: &mut B::Wire) -> Result<(), String> {
        let bytes = wire.read().await.map_err(lost)?;
        self.host.receive(os::now(), &bytes);
        Ok(())
    }

    fn deadline(&self) -> Time {
        self.host.deadline()
    }
}

impl<B: Board> LineDriver<'_, B> {
    fn publish(&mut self, wire: Option<&B::Wire>, link: &Link) {
        while let Some(mut event) = self.host.poll_event() {
            match (&mut event, wire) {
                (Event::Online(capabilities), _) => {
                    tracing::info!("{} runs {}", self.id, capabilities.fw);
                    self.capabilities = Some(capabilities.clone());
                }
                (Event::State(state), Some(wire)) => wire.add_to_state(state),
                _ => {}
            }
            link.publish(self.id, event, || self.description());
        }
    }

    fn description(&self) -> Description {
        let known = self.board.description().with_id(self.id);
        match &self.capabilities {
            Some(capabilities) => offer::description(known, capabilities),
            None => known,
        }
    }
}

fn lost(error: io::Error) -> String {
    format!("the port was lost: {error}; plug the board in again")
}
