//! Trims a record, once its call is over, to what the call really lost.

use std::fs;
use std::io;
use std::time::{Duration, SystemTime};

use crate::record::{Call, Content, Record};
use crate::store::{Stage, Store};
use crate::{os, save};

/// An agent reports a slow command as ended when it only stops waiting for it.
const SURELY_ENDED: Duration = Duration::from_secs(10);
/// This long after that, even a command that was left running is taken to have done its harm.
const RUNS_ON_FOR: Duration = Duration::from_secs(60 * 60);

/// Calls that an agent says are over.
#[derive(Debug, Clone, Copy)]
pub struct Ended<'a> {
    pub session: &'a str,
    pub calls: Calls<'a>,
}

/// Which of a session's calls are meant.
#[derive(Debug, Clone, Copy)]
pub enum Calls<'a> {
    /// Those with these ids of the agent's.
    Named(&'a [String]),
    /// Those of a turn. A subagent's calls can outlast it.
    OfTurn,
    All,
}

impl Ended<'_> {
    fn names(&self, call: &Call) -> bool {
        call.session == self.session
            && match self.calls {
                Calls::Named(ids) => ids.contains(&call.id),
                Calls::OfTurn => !call.by_subagent,
                Calls::All => true,
            }
    }
}

impl Store {
    /// Settles the records of `ended`. With none pending, it takes no lock.
    pub fn settle(&self, ended: Ended<'_>) {
        if self.on_shelf(Stage::Pending).next().is_none() {
            return;
        }
        let Ok(_lock) = self.lock() else { return };
        self.settle_pending(Some(ended));
    }

    /// A record that fails to settle stays pending, where it is just as safe.
    pub(crate) fn settle_pending(&self, ended: Option<Ended<'_>>) {
        for shelved in Vec::from_iter(self.on_shelf(Stage::Pending)) {
            let _ = match Record::read(&shelved.folder) {
                // We have the lock, so nobody is still saving it.
                Ok(None) => Record::remove(&shelved.folder),
                Ok(Some(record)) => self.settle_one(record, ended),
                Err(error) => Err(error),
            };
        }
        self.keep_limits();
    }

    /// Time alone ends no call, since the agent's own prompt for it can stay open for days.
    fn settle_one(&self, record: Record, ended: Option<Ended<'_>>) -> io::Result<()> {
        let is_older = |time: SystemTime, age| time.elapsed().is_ok_and(|elapsed| elapsed > age);
        let call = &record.call;
        let may_run_on =
            call.is_background || (call.is_command && is_older(record.time, SURELY_ENDED));
        match record.reported_over {
            None if !ended.is_some_and(|ended| ended.names(call)) => Ok(()),
            None if may_run_on => {
                Record { reported_over: Some(SystemTime::now()), ..record }.write()
            }
            Some(time) if !is_older(time, RUNS_ON_FOR) => Ok(()),
            _ => self.keep_lost(record, false).map(drop),
        }
    }

    /// Drops from `record` what is still in its place, and says whether anything is left.
    pub(crate) fn keep_lost(&self, mut record: Record, is_exact: bool) -> io::Result<bool> {
        let entries = std::mem::take(&mut record.entries);
        let (lost, in_place): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| record.is_missing(entry, is_exact));
        if lost.is_empty() {
            return Record::remove(&record.folder).map(|()| false);
        }
        record.entries = lost;
        // It can be the hash of the call's input, against which a guess at a secret could be checked.
        record.call.id.clear();
        record.write()?;
        for entry in in_place {
            if let Content::File { number, .. } = entry.content {
                fs::remove_file(record.saved(number))?;
            }
        }
        self.part_from_originals(&record)?;
        let kept = self.place_of(Stage::Kept, record.time, record.bytes(), &record.id);
        fs::rename(&record.folder, kept).map(|()| true)
    }

    /// Copies each linked file that lives on under another name, where it could be written to.
    fn part_from_originals(&self, record: &Record) -> io::Result<()> {
        for entry in &record.entries {
            let Content::File { number, bytes, is_linked: true } = entry.content else { continue };
            let (saved, draft) = (record.saved(number), record.folder.join("copy.new"));
            if os::names(&saved, &saved.metadata()?) > 1 && self.check_room(bytes).is_ok() {
                let _ = fs::remove_file(&draft);
                save::copy(&saved, &draft).and_then(|()| fs::rename(&draft, &saved))?;
            }
        }
        Ok(())
    }
}
