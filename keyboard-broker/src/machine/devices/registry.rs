//! The devices that bridges have registered. A home has thousands, so nothing that happens often,
//! and no stop, looks at them all.

use std::collections::{BTreeMap, BTreeSet};

use protocol::device::{Description, MAX_DEVICES, MAX_LISTED, Page, Search};
use protocol::{status, text};

use super::device::{Device, Link, Standing};
use crate::machine::Time;
use crate::store::adoptions::Names;

const NAMES_LISTED: usize = 20;
/// The status has to fit in a message, with the queue.
const STATE_IN_STATUS: usize = 1024;
const ALL_STATE_IN_STATUS: usize = 128 * 1024;

#[derive(Debug, Default)]
pub(super) struct Registry {
    devices: BTreeMap<String, Device>,
    /// Those that a stop may concern, or that have a mistake in the policy.
    notable: BTreeSet<String>,
    /// Each former id, and the last device that had it. See [`Self::heir_of`].
    heirs: BTreeMap<String, String>,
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

    /// The connected device that was adopted as `id`, and has another id now.
    pub fn heir_of(&self, id: &str) -> Option<&Device> {
        let heir = self.get(self.heirs.get(id)?)?;
        (heir.bridge().is_some() && heir.standing.former_id.as_deref() == Some(id)).then_some(heir)
    }

    /// The device that a client means, or what to say instead.
    pub fn find(&self, id: Option<&str>) -> Result<&Device, String> {
        let only = || self.devices.values().next().filter(|_| self.devices.len() == 1);
        id.map_or_else(only, |id| self.get(id).or_else(|| self.named(id))).ok_or_else(|| match id {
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

    /// The one device with this name. An adopted one goes before a newcomer that claims the same.
    fn named(&self, name: &str) -> Option<&Device> {
        let name = name.trim().to_lowercase();
        let is_so_named = |device: &&Device| {
            let label = (!device.standing.has_kept_names).then_some(&device.description.label);
            [&device.standing.names.name]
                .into_iter()
                .chain(label)
                .any(|known| !known.is_empty() && known.to_lowercase() == name)
        };
        let mut found = Vec::from_iter(self.devices.values().filter(is_so_named));
        if found.iter().any(|device| !device.awaits_adoption()) {
            found.retain(|device| !device.awaits_adoption());
        }
        found.pop().filter(|_| found.is_empty())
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
        let was_switched_off =
            self.get(&description.id).is_some_and(|known| known.was_switched_off);
        let device = Device {
            description,
            link,
            vitals: None,
            state: None,
            stop,
            stop_problem: None,
            was_switched_off,
            standing,
        };
        note(&mut self.notable, &mut self.heirs, &device);
        self.devices.insert(device.id().to_owned(), device);
    }

    pub fn remove(&mut self, id: &str) {
        self.devices.remove(id);
        self.notable.remove(id);
    }

    pub fn set_standing(&mut self, id: &str, standing: Standing) {
        if let Some(device) = self.devices.get_mut(id) {
            device.standing = standing;
            note(&mut self.notable, &mut self.heirs, device);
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
        with_small_states(notable.into_iter().chain(others).take(MAX_LISTED))
    }

    pub fn search(&self, search: &Search) -> Page {
        let filter = text::line(&search.filter, 256).to_lowercase();
        let found = Vec::from_iter(self.devices.values().filter(|device| {
            let Description { id, kind, category, label, actions, .. } = &device.description;
            let Names { name, room } = &device.standing.names;
            let has = |word| {
                [id, kind, category, label, name, room]
                    .iter()
                    .any(|text| text.to_lowercase().contains(word))
            };
            let mut categories = actions.iter().map(|action| &action.category).chain([category]);
            filter.split_whitespace().all(has)
                && (search.category.is_empty()
                    || categories.any(|own| own.eq_ignore_ascii_case(&search.category)))
                && (search.room.is_empty() || room.to_lowercase() == search.room.to_lowercase())
        }));
        let page =
            found.iter().skip(search.skip).take(search.limit.unwrap_or(MAX_LISTED).min(MAX_LISTED));
        let devices = with_small_states(page.copied());
        Page::default().with_devices(devices).with_total(found.len())
    }
}

fn with_small_states<'a>(devices: impl Iterator<Item = &'a Device>) -> Vec<status::Device> {
    let mut room = ALL_STATE_IN_STATUS;
    let status = |device: &Device| match &device.state {
        Some(state) if state.bytes <= STATE_IN_STATUS.min(room) => {
            room -= state.bytes;
            device.status()
        }
        _ => device.status_without_state(),
    };
    devices.map(status).collect()
}

fn note(notable: &mut BTreeSet<String>, heirs: &mut BTreeMap<String, String>, device: &Device) {
    heirs.extend(device.standing.former_id.clone().map(|former| (former, device.id().to_owned())));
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
