//! One log line for each bad message, however often it comes.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, Hash, RandomState};

use protocol::text;

const MAX_REMEMBERED: usize = 65_536;
const MAX_WAITING: usize = 4096;

#[derive(Debug, Default)]
pub struct Complaints {
    waiting: VecDeque<String>,
    made: HashSet<u64>,
    hasher: RandomState,
}

impl Complaints {
    /// Says that `subject` has a `problem`, unless that was said for the same `cause` before.
    pub fn make(&mut self, subject: &str, cause: impl Hash, problem: &str) {
        if self.made.len() == MAX_REMEMBERED {
            self.made.clear();
        }
        let key = self.hasher.hash_one((subject, cause));
        if self.waiting.len() < MAX_WAITING && self.made.insert(key) {
            let (subject, problem) = (text::line(subject, 160), text::line(problem, 320));
            self.waiting.push_back(format!("{subject}: {problem}"));
        }
    }

    pub fn pop(&mut self) -> Option<String> {
        self.waiting.pop_front()
    }
}
