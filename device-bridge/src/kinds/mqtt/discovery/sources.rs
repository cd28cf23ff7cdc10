//! Every announcement that stands, and which of them are of one device.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::entity::Announcement;

pub const MAX_ENTITIES: usize = 20_000;
pub const MAX_DEVICE_ENTITIES: usize = 256;

// Each device takes at least one entity's room, so the broker's limit is kept too.
const _: () = assert!(MAX_ENTITIES <= protocol::device::MAX_DEVICES);

/// Where an announcement stands, and where the next replaces it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    /// The entry with this address in Zigbee2MQTT's list.
    Zigbee(Arc<str>),
    /// The two messages of the Tasmota with this address.
    Tasmota(Arc<str>),
    Topic(Arc<str>),
}

/// The announcements of one device, in an order that does not depend on their arrival.
pub type Group = Vec<(Source, Arc<Announcement>)>;

#[derive(Debug, Default)]
pub struct Sources {
    standing: HashMap<Source, Arc<Announcement>>,
    by_alias: HashMap<String, Vec<Source>>,
    weight: usize,
    changed: BTreeSet<Source>,
}

impl Sources {
    pub fn all(&self) -> impl Iterator<Item = &Source> {
        self.standing.keys()
    }

    /// Adds or replaces an announcement. If it is over a limit, the old one stands.
    pub fn insert(&mut self, source: Source, announcement: Announcement) -> Result<(), String> {
        let old = self.standing.get(&source);
        if old.is_some_and(|old| **old == announcement) {
            return Ok(());
        }
        if self.weight - old.map_or(0, |old| old.weight()) + announcement.weight() > MAX_ENTITIES {
            return Err(format!("there would be over {MAX_ENTITIES} entities"));
        }
        let kin =
            self.reached_from(&announcement.aliases).into_iter().filter(|other| **other != source);
        let kin: usize = kin.map(|other| self.standing[other].weight()).sum();
        if kin + announcement.weight() > MAX_DEVICE_ENTITIES {
            return Err(format!("its device would have over {MAX_DEVICE_ENTITIES} entities"));
        }
        self.remove(&source);
        for alias in &announcement.aliases {
            self.by_alias.entry(alias.clone()).or_default().push(source.clone());
        }
        self.weight += announcement.weight();
        self.changed.insert(source.clone());
        // A clone sheds the spare room of its many short lists.
        self.standing.insert(source, Arc::new(announcement.clone()));
        Ok(())
    }

    pub fn remove(&mut self, source: &Source) {
        let Some(old) = self.standing.remove(source) else { return };
        for alias in &old.aliases {
            let Some(sources) = self.by_alias.get_mut(alias) else { continue };
            sources.retain(|other| other != source);
            if sources.is_empty() {
                self.by_alias.remove(alias);
            }
        }
        self.weight -= old.weight();
        self.changed.insert(source.clone());
    }

    /// What was added, replaced or removed since the last call.
    pub fn take_changed(&mut self) -> BTreeSet<Source> {
        std::mem::take(&mut self.changed)
    }

    /// The groups that hold any of `sources`.
    pub fn groups(&self, mut sources: BTreeSet<Source>) -> Vec<Group> {
        let mut groups = Vec::new();
        while let Some(source) = sources.pop_first() {
            let Some(announcement) = self.standing.get(&source) else { continue };
            let mut members = Vec::from_iter(self.reached_from(&announcement.aliases));
            members.sort();
            let take = |member: &Source| {
                sources.remove(member);
                (member.clone(), Arc::clone(&self.standing[member]))
            };
            groups.push(members.into_iter().map(take).collect());
        }
        groups
    }

    /// The sources that have one of `aliases`, or share another with one that has.
    fn reached_from<'a>(&'a self, aliases: &'a [String]) -> HashSet<&'a Source> {
        let (mut reached, mut seen) = (HashSet::new(), HashSet::new());
        let mut open = Vec::from_iter(aliases);
        while let Some(alias) = open.pop() {
            if !seen.insert(alias) {
                continue;
            }
            for source in self.by_alias.get(alias).into_iter().flatten() {
                if reached.insert(source) {
                    let aliases = self.standing[source].aliases.iter();
                    open.extend(aliases.filter(|other| *other != alias));
                }
            }
        }
        reached
    }
}
