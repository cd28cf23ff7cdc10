//! Trims a record, once its call is over, to what the call really lost.

use std::fs;
use std::io;
use std::time::Duration;

use crate::record::{Content, Record};
use crate::store::{Stage, Store};
use crate::{os, save};

/// An agent reports a slow command as ended when it only stops waiting for it.
const SURELY_ENDED: Duration = Duration::from_secs(10);
/// After this long, even a command that was left running is taken to have done its harm.
const LONGEST_CALL: Duration = Duration::from_secs(60 * 60);

/// Calls that an agent says are over.
#[derive(Debug, Clone, Copy)]
pub struct Ended<'a> {
    pub session: &'a str,
    /// The agent's ids for them, or none for all of the session's.
    pub ids: Option<&'a [String]>,
}

impl Store {
    /// Settles the records of `ended`. With none pending, it costs one look at the disk.
    pub fn settle(&self, ended: Ended<'_>) {
        if self.on_shelf(Stage::Pending).next().is_none() {
            return;
        }
        let Ok(_lock) = self.lock() else { return };
        self.settle_where(|Record { call, time, .. }| {
            let is_named = call.session == ended.session
                && ended.ids.map_or(!call.by_subagent, |ids| ids.contains(&call.id));
            let age = time.elapsed().unwrap_or_default();
            is_named && !call.is_background && !(call.is_command && age > SURELY_ENDED)
        });
    }

    /// A record that fails to settle stays pending, where it is just as safe.
    pub(crate) fn settle_where(&self, is_over: impl Fn(&Record) -> bool) {
        for shelved in Vec::from_iter(self.on_shelf(Stage::Pending)) {
            let _ = match Record::read(&shelved.folder) {
                // We have the lock, so nobody is still saving it.
                Ok(None) => Record::remove(&shelved.folder),
                Ok(Some(record))
                    if is_over(&record)
                        || record.time.elapsed().is_ok_and(|age| age > LONGEST_CALL) =>
                {
                    self.keep_lost(record, false).map(drop)
                }
                _ => Ok(()),
            };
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
        if !in_place.is_empty() {
            record.write()?;
        }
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
