//! The slow work that the engine hands to other threads, and the channels to them.

use std::sync::mpsc::{self, Sender, SyncSender};
use std::time::Duration;

use crate::machine::{Adoption, BuddyCommand, Cue, FreezeCommand, Ticket};
use crate::store::audit;
use crate::store::budgets::Budgets;

/// Sending never blocks: a channel either has no limit, or is only ever tried.
#[derive(Debug, Clone)]
pub struct Outlets {
    pub audit: SyncSender<AuditJob>,
    pub latch: Sender<LatchJob>,
    pub freezer: Sender<FreezerJob>,
    pub inputs: Sender<InputJob>,
    pub buddy: Sender<BuddyJob>,
    pub cues: SyncSender<Cue>,
}

impl Outlets {
    /// Waits for the threads that write files to finish their jobs, for at most `patience`.
    pub fn flush(&self, patience: Duration) {
        let (done, all_done) = mpsc::channel();
        let _ = self.latch.send(LatchJob::Flush(done.clone()));
        let _ = self.freezer.send(FreezerJob::Flush(done.clone()));
        let _ = self.audit.try_send(AuditJob::Flush(done));
        let _ = all_done.recv_timeout(patience);
    }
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
pub enum FreezerJob {
    Do(FreezeCommand),
    /// Dropped once all earlier jobs are done.
    Flush(Sender<()>),
}

#[derive(Debug)]
pub enum LightJob {
    Write(Vec<u8>),
    /// Dropped once all is written and the port is closed.
    Close(Sender<()>),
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
