//! The bridges that `--device` names, which run for as long as the session does.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use protocol::client::{AsyncClient, Error};
use protocol::{Endpoint, Home, Status};
use support::bridges::{self, Device, Wanted};
use tokio::time::{Instant, sleep};

/// Enough for a board that reboots when its port is opened.
const APPEARING: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

pub struct Bridges {
    /// Each with its device's address.
    wanted: Vec<(String, Wanted)>,
    /// The process id of the last broker that was waited for. A dead device costs one wait only.
    settled_with: AtomicU32,
}

impl Bridges {
    /// Returns at once.
    pub fn start(home: &Home, endpoint: &Endpoint, devices: impl Iterator<Item = Device>) -> Self {
        let wanted = devices
            .map(|device| (bridges::address(&device), Wanted::start(home, endpoint, &device)));
        Self { wanted: wanted.collect(), settled_with: AtomicU32::default() }
    }

    /// Why bridges cannot start, each with its fix.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.wanted.iter().filter_map(|(_, bridge)| bridge.problem())
    }

    /// Adds to the broker's word that there is no such device what only this session knows.
    pub fn explain(&self, message: String) -> String {
        self.problems().fold(message, |message, problem| format!("{message}\n{problem}"))
    }

    /// Gives the devices a moment to appear at a broker that is new to this session.
    pub async fn settle(&self, client: &mut AsyncClient, most: Duration) -> Result<(), Error> {
        let deadline = Instant::now() + APPEARING.min(most);
        while !self.wanted.is_empty() {
            let status = client.status().await?;
            let is_settled = self.settled_with.load(Ordering::Relaxed) == status.broker.pid;
            if is_settled || self.have_appeared(&status) || Instant::now() > deadline {
                self.settled_with.store(status.broker.pid, Ordering::Relaxed);
                break;
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    fn have_appeared(&self, status: &Status) -> bool {
        self.wanted.iter().all(|(address, bridge)| {
            status.devices.iter().any(|device| device.online && device.address == *address)
                || bridge.problem().is_some()
        })
    }
}
