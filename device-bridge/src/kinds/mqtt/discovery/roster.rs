//! The devices, and what the broker and the server have yet to be told of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use protocol::device::{Description, Values};

use super::complaints::Complaints;
use super::device::Device;
use super::feeds::Feeds;
use super::ids::Ids;
use super::motion::{Motions, Motor};
use super::sources::{Source, Sources};
use super::{Change, Options, offer};

/// Each message is passed on by itself, so that a watch sees a door that opens and shuts at once.
/// Beyond this many waiting, for one device or in all, a newer state replaces an older one.
const MOST_RUSHED: u8 = 16;
const MOST_WAITING: usize = 4096;

#[derive(Debug, Default)]
pub struct Roster {
    entries: HashMap<String, Box<Entry>>,
    by_source: HashMap<Source, String>,
    ids: Ids,
    feeds: Feeds,
    pub motions: Motions,
    link_problem: Option<String>,
    changes: VecDeque<Change>,
    stale: Backlog,
    /// How many of each device's messages have gone straight into `changes` since that was empty.
    rushed: HashMap<String, u8>,
}

#[derive(Debug)]
struct Entry {
    device: Device,
    description: Description,
    /// None until this description is registered.
    told: Option<Told>,
}

#[derive(Debug)]
struct Told {
    problem: Option<String>,
    state: Values,
}

/// Ids in the order in which they came, each once, so that a chatty device starves no other.
#[derive(Debug, Default)]
struct Backlog {
    order: VecDeque<String>,
    members: HashSet<String>,
}

impl Backlog {
    fn push(&mut self, id: &str) {
        if self.members.insert(id.into()) {
            self.order.push_back(id.into());
        }
    }

    fn pop(&mut self) -> Option<String> {
        self.members.take(&self.order.pop_front()?)
    }
}

impl Roster {
    pub fn feeds(&self) -> &Feeds {
        &self.feeds
    }

    /// The device `id`, if it is as the broker was told and there is a link to send on.
    pub fn reachable(&self, id: &str) -> Result<&Device, &str> {
        match (self.entries.get(id).map(Box::as_ref), &self.link_problem) {
            (_, Some(problem)) => Err(problem),
            (None, _) => Err("it is no longer announced"),
            (Some(Entry { told: None, .. }), _) => Err("it has just changed; look at it again"),
            (Some(entry), None) => Ok(&entry.device),
        }
    }

    pub fn hear(&mut self, topic: &str, payload: &str, is_retained: bool) {
        self.feeds.hear(topic, payload, is_retained);
        let followers = Vec::from_iter(self.feeds.followers(topic).cloned());
        for id in &followers {
            self.stale.push(id);
            for entity in self.entries.get(id).iter().flat_map(|entry| entry.device.entities()) {
                self.motions.observe(entity, &self.feeds);
            }
        }
        let news_for =
            if is_retained || self.link_problem.is_some() { &[][..] } else { &followers };
        news_for.iter().for_each(|id| self.rush(id));
        if self.feeds.end_presses(topic) {
            news_for.iter().for_each(|id| self.rush(id));
        }
    }

    fn rush(&mut self, id: &str) {
        if self.changes.is_empty() {
            self.rushed.clear();
        }
        let count = self.rushed.entry(id.into()).or_default();
        let is_registered = self.entries.get(id).is_some_and(|entry| entry.told.is_some());
        if is_registered && *count < MOST_RUSHED && self.changes.len() < MOST_WAITING {
            *count += 1;
            self.refresh(id.into());
        }
    }

    pub fn set_link_problem(&mut self, problem: Option<String>) {
        if problem.is_some() {
            self.motions.doubt_all();
        }
        if self.link_problem != problem {
            self.link_problem = problem;
            BTreeSet::from_iter(self.entries.keys()).into_iter().for_each(|id| self.stale.push(id));
        }
    }

    pub fn poll_change(&mut self) -> Option<Change> {
        while self.changes.is_empty() {
            let id = self.stale.pop()?;
            self.refresh(id);
        }
        self.changes.pop_front()
    }

    pub fn hasten(&mut self, id: &str) -> Vec<Change> {
        self.refresh(id.into());
        self.changes.drain(..).collect()
    }

    /// Puts together anew each device that a `changed` source belongs to, or did.
    pub fn rebuild(
        &mut self,
        mut changed: BTreeSet<Source>,
        sources: &Sources,
        options: &Options,
        complaints: &mut Complaints,
    ) {
        let mut former =
            BTreeMap::from_iter(changed.iter().filter_map(|source| self.take_holder(source)));
        let kin = former.values().flat_map(|entry| &entry.device.group);
        changed.extend(kin.map(|(source, _)| source.clone()));
        let groups = sources.groups(changed);
        former.extend(groups.iter().flatten().filter_map(|(source, _)| self.take_holder(source)));

        let devices = Vec::from_iter(groups.into_iter().filter_map(Device::assemble));
        let motors = |device: &Device| Vec::from_iter(device.entities().filter_map(Motor::of));
        let kept: HashSet<Motor> = devices.iter().flat_map(motors).collect();
        let old_motors = former.values().flat_map(|entry| motors(&entry.device));
        old_motors
            .filter(|motor| !kept.contains(motor))
            .for_each(|gone| self.motions.forget(&gone));

        let wanted = Vec::from_iter(devices.iter().map(Device::wanted));
        let ids = self.ids.assign(&wanted, |id| self.entries.contains_key(id));
        for (id, mut device) in ids.into_iter().zip(devices) {
            let mut description = offer::describe(&device, &id, &options.address, &self.feeds);
            while !offer::fits(&description) && !device.parts.is_empty() {
                complaints.make(&id, (), "some entities are left out, as too much to check");
                device.parts.truncate(device.parts.len() * 3 / 4);
                description = offer::describe(&device, &id, &options.address, &self.feeds);
            }
            let unchanged = former.get_mut(&id).filter(|old| old.description == description);
            let told = unchanged.and_then(|old| old.told.take());
            // A clone sheds the spare room of its many short lists.
            self.enter(id, Box::new(Entry { device, description: description.clone(), told }));
        }
        // Only now, so that a topic that stays in use keeps its subscription and its values.
        for (id, entry) in former {
            self.release(id, &entry.device);
        }
        self.ids.prune(|id| self.entries.contains_key(id));
    }

    fn take_holder(&mut self, source: &Source) -> Option<(String, Box<Entry>)> {
        self.entries.remove_entry(&self.by_source.remove(source)?)
    }

    fn enter(&mut self, id: String, entry: Box<Entry>) {
        for feed in entry.device.feeds() {
            if self.feeds.follow(&id, feed) {
                self.changes.push_back(Change::Subscribe(feed.topic.clone()));
            }
        }
        entry.device.entities().for_each(|entity| self.motions.observe(entity, &self.feeds));
        self.by_source
            .extend(entry.device.group.iter().map(|(source, _)| (source.clone(), id.clone())));
        self.stale.push(&id);
        self.entries.insert(id, entry);
    }

    fn release(&mut self, id: String, device: &Device) {
        for feed in device.feeds() {
            if self.feeds.unfollow(&id, feed) {
                self.changes.push_back(Change::Unsubscribe(feed.topic.clone()));
            }
        }
        if !self.entries.contains_key(&id) {
            self.changes.push_back(Change::Remove(id));
        }
    }

    fn refresh(&mut self, id: String) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        let Entry { device, description, told } = &mut **entry;
        if device.has_open_range() {
            let now = offer::describe(device, &id, &description.address, &self.feeds);
            if now != *description {
                (*description, *told) = (now, None);
            }
        }
        let unavailable = || device.problem(&self.feeds).map(String::from);
        let problem = self.link_problem.clone().or_else(unavailable);
        let state = device.state(&self.feeds);
        match told.as_ref().filter(|told| told.problem == problem) {
            Some(told) if told.state == state => return,
            Some(_) => {}
            None => {
                let description = Box::new(description.clone());
                self.changes.push_back(Change::Register(description, problem.clone()));
            }
        }
        self.changes.push_back(Change::State(id, state.clone()));
        *told = Some(Told { problem, state });
    }
}
