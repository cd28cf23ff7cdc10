//! The topics that are followed, and the last that was heard on each.

use std::collections::{BTreeSet, HashMap};

use protocol::text;

use super::template::Selector;
use super::topics::{self, last_level};

const MAX_TEXT: usize = 256;
/// A payload up to this size is kept, for an entity that is discovered after it.
const MAX_KEPT: usize = 2048;

/// One value in the messages of one topic.
#[derive(Debug, Clone, PartialEq)]
pub struct Feed {
    pub topic: String,
    pub selector: Selector,
}

impl Feed {
    /// The value at `path` in a JSON payload, or with no path the payload itself.
    pub fn new(topic: &str, path: &[&str]) -> Self {
        Self { topic: topic.into(), selector: Selector::path(path) }
    }
}

/// A place in the order of messages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u64);

#[derive(Debug, Clone)]
pub struct Heard {
    pub text: String,
    pub at: Moment,
    /// The server had stored it, so it may be of any age.
    pub is_retained: bool,
}

#[derive(Debug, Default)]
pub struct Feeds {
    topics: HashMap<String, Topic>,
    /// The topics that have a `+`, by their last level, which is never one.
    filters: HashMap<String, BTreeSet<String>>,
    now: Moment,
}

#[derive(Debug, Default)]
struct Topic {
    values: HashMap<Selector, Followed>,
    /// How many feeds each device has here.
    devices: HashMap<String, usize>,
    last: Option<Heard>,
}

#[derive(Debug)]
struct Followed {
    followers: usize,
    heard: Option<Heard>,
}

impl Feeds {
    pub fn now(&self) -> Moment {
        self.now
    }

    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.topics.keys().map(String::as_str)
    }

    /// The followed topics that a message on `topic` belongs to: itself, and those with wildcards.
    pub fn matching(&self, topic: &str) -> Vec<String> {
        let filters = self.filters.get(last_level(topic)).into_iter().flatten();
        let itself = self.topics.get_key_value(topic).map(|(topic, _)| topic);
        filters.filter(|filter| topics::matches(filter, topic)).chain(itself).cloned().collect()
    }

    pub fn heard(&self, feed: &Feed) -> Option<&Heard> {
        self.topics.get(&feed.topic)?.values.get(&feed.selector)?.heard.as_ref()
    }

    /// Returns whether the topic is new.
    pub fn follow(&mut self, device: &str, feed: &Feed) -> bool {
        if feed.topic.contains('+') {
            self.filters
                .entry(last_level(&feed.topic).into())
                .or_default()
                .insert(feed.topic.clone());
        }
        let topic = self.topics.entry(feed.topic.clone()).or_default();
        let is_new = topic.devices.is_empty();
        *topic.devices.entry(device.into()).or_default() += 1;
        let catch_up = || {
            let pick = |last: &Heard| {
                picked(&feed.selector, last, serde_json::from_str(&last.text).ok().as_ref())
            };
            Followed {
                followers: 0,
                heard: topic.last.as_ref().filter(|_| !feed.selector.is_momentary).and_then(pick),
            }
        };
        topic.values.entry(feed.selector.clone()).or_insert_with(catch_up).followers += 1;
        is_new
    }

    /// Undoes one [`Feeds::follow`]. Returns whether that was the last on its topic.
    pub fn unfollow(&mut self, device: &str, feed: &Feed) -> bool {
        let Some(topic) = self.topics.get_mut(&feed.topic) else { return false };
        let is_last = |count: &mut usize| {
            *count -= 1;
            *count == 0
        };
        let followed = topic.values.get_mut(&feed.selector);
        if followed.is_some_and(|followed| is_last(&mut followed.followers)) {
            topic.values.remove(&feed.selector);
        }
        if topic.devices.get_mut(device).is_some_and(is_last) {
            topic.devices.remove(device);
        }
        let is_unused = topic.devices.is_empty();
        if is_unused {
            self.topics.remove(&feed.topic);
            let level = last_level(&feed.topic);
            if self
                .filters
                .get_mut(level)
                .is_some_and(|all| all.remove(&feed.topic) && all.is_empty())
            {
                self.filters.remove(level);
            }
        }
        is_unused
    }

    /// The devices for which a message on `topic` may change something.
    pub fn followers(&self, topic: &str) -> impl Iterator<Item = &String> {
        self.topics.get(topic).into_iter().flat_map(|topic| topic.devices.keys())
    }

    pub fn hear(&mut self, topic: &str, payload: &str, is_retained: bool) {
        let Some(topic) = self.topics.get_mut(topic) else { return };
        self.now.0 += 1;
        let message = Heard { text: payload.into(), at: self.now, is_retained };
        let needs_json = topic.values.keys().any(Selector::needs_json);
        let json = needs_json.then(|| serde_json::from_str(payload).ok()).flatten();
        for (selector, value) in &mut topic.values {
            if let Some(heard) = picked(selector, &message, json.as_ref()) {
                value.heard = Some(heard);
            }
        }
        topic.last = (payload.len() <= MAX_KEPT).then_some(message);
    }

    /// Forgets the presses on `topic`, and says whether there was one.
    pub fn end_presses(&mut self, topic: &str) -> bool {
        let values = self.topics.get_mut(topic).into_iter().flat_map(|topic| &mut topic.values);
        let presses = values.filter(|(selector, _)| selector.is_momentary);
        presses.filter_map(|(_, value)| value.heard.take()).count() > 0
    }
}

fn picked(selector: &Selector, message: &Heard, json: Option<&serde_json::Value>) -> Option<Heard> {
    let mut text = selector.pick(&message.text, json)?;
    if text.len() > MAX_TEXT {
        text = text::line(&text, MAX_TEXT);
    }
    Some(Heard { text, ..*message })
}
