//! The device gate. **Every order from every client takes one path: check, ask, record, send.**
//!
//! An *order* is what a client wants of a device. With its yes it becomes a *job*, which is one
//! call, or a *grant*, which lets the keys send many commands for a while. [`Gate`] is the state,
//! and [`Handler`] has the methods that change it.
//!
//! | step | modules |
//! |---|---|
//! | know the devices | `bridges` hears of them, `registration` checks that, `registry` and `device` keep it |
//! | check | `plan`, with `arguments` and `line`; `rules` applies the person's policy and adoptions |
//! | ask and record | `orders` puts a `checked_order` in the queue, in the words of `question` |
//! | send | `jobs`, `sequences` and `grants`; `control` pauses and cancels a job |
//!
//! `stops` can cut in anywhere. `leases` keeps a device for one client, `budgets` counts the calls
//! that one hold allows, `watches` waits for conditions, and `view` shows it all to clients.

mod arguments;
mod bridges;
mod budgets;
mod checked_order;
mod control;
mod device;
mod grants;
mod jobs;
mod leases;
mod line;
mod orders;
mod plan;
mod question;
mod registration;
mod registry;
mod rules;
mod sequences;
mod stops;
mod view;
mod watches;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use protocol::ServerMessage;
use protocol::device::Report;

use super::gestures::Gestures;
use super::queue::{Conditions, Queue};
use super::sessions::Sessions;
use super::{ClientId, Context, Effect, Time};
use crate::store::adoptions::Adoptions;
use crate::store::budgets::Budgets;
use crate::store::policy::Policy;
pub(super) use checked_order::CheckedOrder;
use grants::Grant;
use jobs::Job;
use leases::Held;
use registry::Registry;
use sequences::Sequence;
pub(super) use stops::Reply;
use stops::StopWaiter;
use watches::Watches;

#[derive(Debug, Default)]
pub(super) struct Gate {
    registry: Registry,
    policy: Policy,
    adoptions: Adoptions,
    budgets: Budgets,
    /// When each bridge was last heard from.
    bridges: HashMap<ClientId, Time>,
    /// Each client that follows a device, and that device.
    followers: HashMap<ClientId, String>,
    jobs: Vec<Job>,
    sequences: Vec<Sequence>,
    watches: Watches,
    grants: Vec<Grant>,
    /// Each device whose manual axes are off zero, and when they are next sent.
    manual_beats: BTreeMap<String, Time>,
    leases: Vec<Held>,
    /// Numbers the leases, so that an order under an earlier one is refused.
    last_fence: u64,
    stop_waiters: Vec<StopWaiter>,
    /// Devices that were sent the emergency stop, and no reset since.
    latched: BTreeSet<String>,
    /// Numbers the stops, so that an answer to an earlier one confirms no later one.
    last_stop: u64,
    /// Whether there were keys after the last event, so that their loss is acted on once.
    has_stop_button: bool,
    /// No strip moves anything before this, since a finger may still be setting a number.
    strips_free_at: Time,
}

/// The gate, with what the machine lends it for one piece of work.
///
/// The gate can ask and end questions, read the keys and emit effects. It only reads the stop and
/// the pause, from `conditions`, and so can change neither.
pub(super) struct Handler<'a> {
    pub now: Time,
    pub conditions: Conditions,
    pub gate: &'a mut Gate,
    pub cx: &'a mut Context,
    pub queue: &'a mut Queue<CheckedOrder>,
    pub gestures: &'a mut Gestures,
    pub sessions: &'a mut Sessions,
}

type Asked = super::queue::Asked<CheckedOrder>;

impl Gate {
    pub fn new(last_fence: u64) -> Self {
        Self { last_fence, ..Self::default() }
    }

    pub fn next_deadline(&self, now: Time) -> Option<Time> {
        (self.bridges.values().map(|heard| *heard + bridges::SILENCE))
            .chain(self.jobs.iter().map(Job::next_deadline))
            .chain(self.grants.iter().map(|grant| grant.next_deadline(now)))
            .chain(self.manual_beats.values().copied())
            .chain(self.leases.iter().map(|held| held.expires))
            .chain(self.stop_waiters.iter().map(|waiter| waiter.due))
            .chain(self.registry.next_deadline())
            .chain(self.watches.next_deadline())
            .min()
    }
}

impl Handler<'_> {
    /// Does what is due. It must come before whatever else happens at this time.
    pub fn advance(&mut self, has_stalled: bool) {
        self.drop_silent_bridges();
        self.reserve_strips();
        if has_stalled {
            self.end_stale_grants();
        }
        self.halt_if_stop_button_lost();
        self.expire_supervision();
        self.expire_leases();
        self.expire_jobs();
        self.pass_on_progress();
        for id in self.gate.registry.take_due(self.now) {
            self.fail_pending_stop(&id, stops::NO_ANSWER);
            if self.gate.registry.get(&id).is_some_and(|device| device.forgotten_at() <= self.now) {
                self.gate.registry.remove(&id);
            }
        }
        self.reply_to_stop_waiters();
    }

    pub fn forget_client(&mut self, client: ClientId) {
        self.gate.followers.remove(&client);
        self.gate.sequences.retain(|sequence| sequence.client != client);
        self.gate.leases.retain(|held| held.client != client);
        self.gate.stop_waiters.retain(|waiter| waiter.client != client);
        self.give_up_jobs(|job| job.client == client, |_| "its caller has left");
        self.end_grants(|grant| grant.client == client, &Report::done());
        self.lose_bridge(client, "its bridge has gone; start it again");
    }

    fn tell(&mut self, client: ClientId, message: ServerMessage) {
        self.cx.effects.push(Effect::Tell(client, message));
    }

    /// A step's report goes to its sequence, and that of a watch's own read to the watch.
    fn report(&mut self, client: ClientId, report: Report) {
        match self.gate.sequences.iter_mut().find(|sequence| sequence.client == client) {
            Some(sequence) => sequence.hear(report),
            None if Watches::owns(client) => self.hear_sample(client, report),
            None => self.tell(client, ServerMessage::Report(report.into())),
        }
    }
}
