//! Numbers the host's requests, and queues its events.

use std::collections::VecDeque;

use protocol::RequestId;
use protocol::device::Report;

use super::Event;

/// Ids run from 1 to this, and then start again.
const IDS: u64 = u16::MAX as u64;
/// A reply to a request further back than this is not ours.
const MEMORY: u64 = 1000;

/// A request's place among all that were sent. Unlike its id, it only rises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number(u64);

#[derive(Debug)]
pub struct Outlet {
    first: u64,
    next: u64,
    events: VecDeque<Event>,
}

impl Outlet {
    pub fn new(seed: u64) -> Self {
        Self { first: seed % IDS, next: seed % IDS, events: VecDeque::new() }
    }

    /// The number that the next line will get.
    pub fn upcoming(&self) -> Number {
        Number(self.next)
    }

    /// `request` as a line. No bare line break ever goes ahead of it, since that could complete
    /// half a motion that the board has kept from an earlier host.
    pub fn line(&mut self, request: &str) -> String {
        let id = self.next % IDS + 1;
        self.next += 1;
        format!("{id} {request}\n")
    }

    /// The recent request that had this id.
    pub fn number_of(&self, id: u16) -> Option<Number> {
        let mut recent = (self.next.saturating_sub(MEMORY).max(self.first)..self.next).rev();
        recent.find(|number| number % IDS + 1 == u64::from(id)).map(Number)
    }

    pub fn tell(&mut self, event: Event) {
        self.events.push_back(event);
    }

    pub fn report(&mut self, job: RequestId, report: Report) {
        self.tell(Event::Report(job, report));
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }
}
