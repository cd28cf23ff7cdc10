//! Finds the discovery messages that were cleared while there was no connection to hear it.

use std::collections::HashSet;
use std::mem;

/// Several times what discovery takes, so that junk cannot fill the memory.
const MAX_TOPICS: usize = 100_000;
const MAX_TOPIC_BYTES: usize = 512;

#[derive(Debug, Default)]
pub struct Announcements {
    current: HashSet<String>,
    /// From earlier connections, and not heard on this one yet.
    doubtful: HashSet<String>,
}

impl Announcements {
    pub fn hear(&mut self, topic: &str, payload: &[u8]) {
        self.doubtful.remove(topic);
        if payload.is_empty() {
            self.current.remove(topic);
        } else if self.current.len() < MAX_TOPICS && topic.len() <= MAX_TOPIC_BYTES {
            self.current.insert(topic.into());
        }
    }

    pub fn doubt_all(&mut self) {
        self.doubtful.extend(self.current.drain());
    }

    /// To be asked once the server has sent all that it retains.
    pub fn take_cleared(&mut self) -> HashSet<String> {
        mem::take(&mut self.doubtful)
    }
}
