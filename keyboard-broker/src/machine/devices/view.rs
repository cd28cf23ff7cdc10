//! The devices as clients see them.

use protocol::device::{Detail, Page, Search};
use protocol::{ErrorCode, Refusal, ServerMessage, Status};

use super::{Gate, Handler};
use crate::machine::{ClientId, Effect, Time};

impl Gate {
    pub fn describe(&self, now: Time, id: Option<&str>) -> Result<Detail, Refusal> {
        let device = self.registry.find(id).map_err(not_found)?;
        let mut detail = device.detail(now, &self.policy);
        detail.status = self.with_jobs(detail.status);
        Ok(detail)
    }

    pub fn search(&self, search: &Search) -> Page {
        let mut page = self.registry.search(search);
        page.devices = page.devices.into_iter().map(|device| self.with_jobs(device)).collect();
        page
    }

    /// A status with only what concerns devices filled in.
    pub fn status(&self, now: Time) -> Status {
        let registry = &self.registry;
        let online = registry.notable().filter(|device| device.problem().is_none());
        let mistake = online.filter_map(|device| device.standing.policy_mistake.clone()).take(1);
        let devices =
            Vec::from_iter(registry.status().into_iter().map(|device| self.with_jobs(device)));
        (Status::default().with_devices(devices).with_device_count(registry.len()))
            .with_grants(self.grants_status(now))
            .with_watches(self.watches.kept())
            .with_fired(self.watches.fired())
            .with_leases(Vec::from_iter(self.leases.iter().map(|held| held.lease.clone())))
            .with_problems(Vec::from_iter(mistake))
    }
}

impl Handler<'_> {
    pub fn follow(&mut self, client: ClientId, id: Option<&str>) {
        let reply = self.gate.describe(self.now, id).map_or_else(ServerMessage::Error, |detail| {
            self.gate.followers.insert(client, detail.status.id.clone());
            ServerMessage::Device(detail.into())
        });
        self.tell(client, reply);
    }

    pub(super) fn tell_followers(&mut self, id: &str) {
        self.check_watches_of(id);
        let Some(device) = self.gate.registry.get(id) else { return };
        let followers = self.gate.followers.iter().filter(|(_, followed)| *followed == id);
        let changed = || ServerMessage::DeviceChanged(device.status().into());
        self.cx.effects.extend(followers.map(|(client, _)| Effect::Tell(*client, changed())));
    }
}

pub(super) fn not_found(message: String) -> Refusal {
    Refusal::new(ErrorCode::NotFound, message)
}
