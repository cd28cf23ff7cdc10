//! Gives each device its id, and keeps the id for it even while it is away.

use std::collections::{HashMap, HashSet};

use protocol::text;

use super::names::first_free;

/// With this many aliases on record, those of the devices that have gone are forgotten.
const MAX_REMEMBERED: usize = 200_000;

/// The id that a device would like.
#[derive(Debug, Clone)]
pub struct WantedId {
    pub id: String,
    pub basis: Basis,
    /// Sorted, and never empty.
    pub aliases: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Basis {
    DeviceName,
    /// The entity with this key. The rest of the device may be yet to come, with a better name.
    Entity(String),
}

#[derive(Debug, Clone)]
struct Assignment {
    id: String,
    basis: Basis,
    serial: u64,
}

#[derive(Debug, Default)]
pub struct Ids {
    by_alias: HashMap<String, Assignment>,
    /// Each id that was ever given, and an alias of the device that got it.
    owners: HashMap<String, String>,
    serial: u64,
}

impl Ids {
    /// An id for each device, none of which `is_in_use`.
    pub fn assign(&mut self, all: &[WantedId], is_in_use: impl Fn(&str) -> bool) -> Vec<String> {
        let mut given = HashSet::new();
        let mut keep = |wanted| {
            let id = &self.earlier_assignment(wanted)?.id;
            (!is_in_use(id) && given.insert(id.clone())).then(|| id.clone())
        };
        let kept = Vec::from_iter(all.iter().map(&mut keep));
        let mut demand = HashMap::<&str, usize>::new();
        for (wanted, _) in all.iter().zip(&kept).filter(|(_, kept)| kept.is_none()) {
            *demand.entry(&wanted.id).or_default() += 1;
        }
        let mut new_id = |wanted: &WantedId| {
            let is_free = |id: &str| {
                let is_own = self.owners.get(id).is_none_or(|owner| wanted.aliases.contains(owner));
                is_own && !is_in_use(id) && !given.contains(id)
            };
            // Namesakes that come together all get a mark, so that their order does not matter.
            let id = if demand[&*wanted.id] == 1 && is_free(&wanted.id) {
                wanted.id.clone()
            } else {
                let mark = text::sha256_hex(wanted.aliases[0].as_bytes());
                first_free(&format!("{}_{}", wanted.id, &mark[..6]), is_free)
            };
            given.insert(id.clone());
            self.record(wanted, &id);
            id
        };
        all.iter().zip(kept).map(|(wanted, kept)| kept.unwrap_or_else(|| new_id(wanted))).collect()
    }

    /// Bounds the memory that a stream of passing devices can take.
    pub fn prune(&mut self, is_in_use: impl Fn(&str) -> bool) {
        if self.by_alias.len().max(self.owners.len()) > MAX_REMEMBERED {
            self.by_alias.retain(|_, assignment| is_in_use(&assignment.id));
            self.owners.retain(|id, _| is_in_use(id));
        }
    }

    /// When two devices turn out to be one, the older id stays.
    fn earlier_assignment(&self, wanted: &WantedId) -> Option<&Assignment> {
        let assignments = wanted.aliases.iter().filter_map(|alias| self.by_alias.get(alias));
        let still_fits =
            |old: &&Assignment| [&Basis::DeviceName, &wanted.basis].contains(&&old.basis);
        assignments.filter(still_fits).min_by_key(|assignment| assignment.serial)
    }

    fn record(&mut self, wanted: &WantedId, id: &str) {
        self.serial += 1;
        let given = Assignment { id: id.into(), basis: wanted.basis.clone(), serial: self.serial };
        self.by_alias.extend(wanted.aliases.iter().map(|alias| (alias.clone(), given.clone())));
        self.owners.insert(given.id, wanted.aliases[0].clone());
    }
}
