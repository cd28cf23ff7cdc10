//! The slow work that the engine hands to other threads, and the channels to them.

use std::sync::mpsc::{Sender, SyncSender};

use crate::machine::{Adoption, BuddyCommand, Cue, Ticket};
use crate::store::audit;
use crate::store::budgets::Budgets;

/// Sending never blocks: a channel either has no limit, or is only ever tried.
#[derive(Debug)]
pub struct Outlets {
    pub audit: SyncSender<AuditJob>,
    pub latch: Sender<LatchJob>,
    pub inputs: Sender<InputJob>,
    pub buddy: Sender<BuddyJob>,
    pub cues: SyncSender<Cue>,
}

#[derive(Debug)]
pub enum AuditJob {
    Record(audit::Event, Option<Ticket>),
    /// Dropped once all earlier jobs are done.
    Flush(Sender<()>),
}

#[derive(Debug)]
pub enum LatchJob {
    Set(bool),
    /// Dropped once all earlier jobs are done.
    Flush(Sender<()>),
}

#[derive(Debug)]
pub enum InputJob {
    Pause(bool),
    LookNow,
    Adopt(Adoption),
    StoreBudgets(Budgets),
}

#[derive(Debug)]
pub enum BuddyJob {
    /// `ble`, a port, or no Buddy at all.
    Use(Option<String>),
    Link(BuddyCommand),
    /// The link's process has made a report.
    Look,
}
