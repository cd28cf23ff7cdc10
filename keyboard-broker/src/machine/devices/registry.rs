//! The devices that bridges have registered. A home has thousands, so nothing that happens often,
//! and no stop, looks at them all.

use std::collections::{BTreeMap, BTreeSet};

use protocol::device::{Description, MAX_DEVICES, MAX_LISTED, Page, Search};
use protocol::{status, text};

use super::device::{Device, Link, Standing};
use crate::machine::Time;

const NAMES_LISTED: usize = 20;
/// The status has to fit in a message, with the queue.
const STATE_IN_STATUS: usize = 1024;
const ALL_STATE_IN_STATUS: usize = 128 * 1024;

#[derive(Debug, Default)]
pub(super) struct Registry {
    devices: BTreeMap<String, Device>,
    /// Those that a stop may concern, or that have a mistake in the policy.
    notable: BTreeSet<String>,
    /// No device has a deadline before this.
    next_due: Option<Time>,
}

impl Registry {
    pub fn len(&self) -> usize {
        self.devices.len()
    }

    pub fn has_room_for(&self, id: &str) -> bool {
        self.len() < MAX_DEVICES || self.devices.contains_key(id)
    }

    pub fn notable(&self) -> impl Iterator<Item = &Device> {
        self.notable.iter().filter_map(|id| self.get(id))
    }

    pub fn notable_ids(&self, fits: impl Fn(&Device) -> bool) -> Vec<String> {
        ids(self.notable().filter(|device| fits(device)))
    }

    /// Looks at every device.
    pub fn all_ids(&self, fits: impl Fn(&Device) -> bool) -> Vec<String> {
        ids(self.devices.values().filter(|device| fits(device)))
    }

    pub fn get(&self, id: &str) -> Option<&Device> {
        self.devices.get(id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Device> {
        self.devices.get_mut(id)
    }

    /// The device that a client means, or what to say instead.
    pub fn find(&self, id: Option<&str>) -> Result<&Device, String> {
        let only = || self.devices.values().next().filter(|_| self.devices.len() == 1);
        id.map_or_else(only, |id| self.get(id)).ok_or_else(|| match id {
            _ if self.devices.is_empty() => {
                "No device is connected. The person can start one with \
                `--device SPEC`, or name it in config.toml; `sim` is a simulated car."
                    .to_owned()
            }
            Some(id) => {
                format!("There is no device `{}`; use {}.", text::line(id, 100), self.names())
            }
            None => format!("There are several devices; name one of {}.", self.names()),
        })
    }

    fn names(&self) -> String {
        let names =
            Vec::from_iter(self.devices.values().take(NAMES_LISTED).map(Device::id)).join(", ");
        match self.devices.len().saturating_sub(NAMES_LISTED) {
            0 => names,
            more => format!("{names} and {more} more"),
        }
    }

    pub fn insert(&mut self, description: Description, link: Link, standing: Standing) {
        // A stop that it has not confirmed stays open when it registers again.
        let stop = self.get(&description.id).and_then(Device::open_stop);
        let device = Device {
            description,
            link,
            vitals: None,
            state: None,
            stop,
            stop_problem: None,
            standing,
        };
        note(&mut self.notable, &device);
        self.devices.insert(device.id().to_owned(), device);
    }

    pub fn remove(&mut self, id: &str) {
        self.devices.remove(id);
        self.notable.remove(id);
    }

    pub fn review(&mut self, standing: impl Fn(&Description) -> Standing) {
        for device in self.devices.values_mut() {
            device.standing = standing(&device.description);
            note(&mut self.notable, device);
        }
    }

    /// To be called when a device has got a deadline.
    pub fn note_deadline_of(&mut self, id: &str) {
        let own = self.get(id).map(Device::deadline);
        self.next_due = self.next_due.into_iter().chain(own).min();
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.next_due.filter(|due| *due != Time::MAX)
    }

    /// The devices whose deadline has come. The caller is to deal with each.
    pub fn take_due(&mut self, now: Time) -> Vec<String> {
        if self.next_due.is_none_or(|due| now < due) {
            return Vec::new();
        }
        self.next_due = self.devices.values().map(Device::deadline).filter(|due| now < *due).min();
        self.all_ids(|device| device.deadline() <= now)
    }

    pub fn status(&self) -> Vec<status::Device> {
        let mut notable = Vec::from_iter(self.notable());
        notable.sort_by_key(|device| device.open_stop().is_none());
        let others = self.devices.values().filter(|device| !self.notable.contains(device.id()));
        let mut room = ALL_STATE_IN_STATUS;
        let status =
            notable.into_iter().chain(others).take(MAX_LISTED).map(|device| match &device.state {
                Some(state) if state.bytes <= STATE_IN_STATUS.min(room) => {
                    room -= state.bytes;
                    device.status()
                }
                _ => device.status_without_state(),
            });
        status.collect()
    }

    pub fn search(&self, search: &Search) -> Page {
        let filter = text::line(&search.filter, 256).to_lowercase();
        let found = Vec::from_iter(self.devices.values().filter(|device| {
            let Description { id, kind, category, label, .. } = &device.description;
            let has = |word| {
                [id, kind, category, label].iter().any(|text| text.to_lowercase().contains(word))
            };
            filter.split_whitespace().all(has)
        }));
        let page =
            found.iter().skip(search.skip).take(search.limit.unwrap_or(MAX_LISTED).min(MAX_LISTED));
        let devices = Vec::from_iter(page.map(|device| device.status_without_state()));
        Page::default().with_devices(devices).with_total(found.len())
    }
}

fn note(notable: &mut BTreeSet<String>, device: &Device) {
    let is_concerned =
        device.takes_emergency_stop() || device.takes_halt() || device.stop.is_some();
    if is_concerned || device.standing.policy_mistake.is_some() {
        notable.insert(device.id().to_owned());
    } else {
        notable.remove(device.id());
    }
}

fn ids<'a>(devices: impl Iterator<Item = &'a Device>) -> Vec<String> {
    devices.map(|device| device.id().to_owned()).collect()
}
