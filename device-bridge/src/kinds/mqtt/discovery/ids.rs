//! Gives each device its id, and keeps the id for it even while it is away.

use std::collections::{HashMap, HashSet};

use protocol::text;

use super::names::first_free;

/// With this many aliases on record, those of the devices that have gone are forgotten.
const MAX_REMEMBERED: usize = 200_000;

/// The id that a device would like.
#[derive(Debug, Clone)]
pub struct Wish {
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
struct Grant {
    id: String,
    basis: Basis,
    serial: u64,
}

#[derive(Debug, Default)]
pub struct Ids {
    by_alias: HashMap<String, Grant>,
    /// Each id that was ever given, and an alias of the device that got it.
    owners: HashMap<String, String>,
    serial: u64,
}

impl Ids {
    /// An id for each wish, none of which `is_in_use`.
    pub fn assign(&mut self, wishes: &[Wish], is_in_use: impl Fn(&str) -> bool) -> Vec<String> {
        let mut given = HashSet::new();
        let mut keep = |wish| {
            let id = &self.earlier_grant(wish)?.id;
            (!is_in_use(id) && given.insert(id.clone())).then(|| id.clone())
        };
        let kept = Vec::from_iter(wishes.iter().map(&mut keep));
        let mut demand = HashMap::<&str, usize>::new();
        for (wish, _) in wishes.iter().zip(&kept).filter(|(_, kept)| kept.is_none()) {
            *demand.entry(&wish.id).or_default() += 1;
        }
        let mut grant = |wish: &Wish| {
            let is_free = |id: &str| {
                let is_own = self.owners.get(id).is_none_or(|owner| wish.aliases.contains(owner));
                is_own && !is_in_use(id) && !given.contains(id)
            };
            // Namesakes that come together all get a mark, so that their order does not matter.
            let id = if demand[&*wish.id] == 1 && is_free(&wish.id) {
                wish.id.clone()
            } else {
                let mark = text::sha256_hex(wish.aliases[0].as_bytes());
                first_free(&format!("{}_{}", wish.id, &mark[..6]), is_free)
            };
            given.insert(id.clone());
            self.record(wish, &id);
            id
        };
        wishes.iter().zip(kept).map(|(wish, kept)| kept.unwrap_or_else(|| grant(wish))).collect()
    }

    /// Bounds the memory that a stream of passing devices can take.
    pub fn prune(&mut self, is_in_use: impl Fn(&str) -> bool) {
        if self.by_alias.len().max(self.owners.len()) > MAX_REMEMBERED {
            self.by_alias.retain(|_, grant| is_in_use(&grant.id));
            self.owners.retain(|id, _| is_in_use(id));
        }
    }

    /// When two devices turn out to be one, the older id stays.
    fn earlier_grant(&self, wish: &Wish) -> Option<&Grant> {
        let grants = wish.aliases.iter().filter_map(|alias| self.by_alias.get(alias));
        let still_fits = |it: &&Grant| it.basis == Basis::DeviceName || it.basis == wish.basis;
        grants.filter(still_fits).min_by_key(|grant| grant.serial)
    }

    fn record(&mut self, wish: &Wish, id: &str) {
        self.serial += 1;
        let grant = Grant { id: id.into(), basis: wish.basis.clone(), serial: self.serial };
        self.by_alias.extend(wish.aliases.iter().map(|alias| (alias.clone(), grant.clone())));
        self.owners.insert(grant.id, wish.aliases[0].clone());
    }
}
