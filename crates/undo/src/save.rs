//! Saves files before a call.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io, panic, thread};

use danger::LostFile;
use filetime::FileTime;

use crate::os;
use crate::record::{Call, Content, Entry, Record};
use crate::store::{Error, Stage, Store};

/// A link shares later writes with the original, which the call may spare or some program may have
/// open. So files are copied for as long as that is nearly free, and only then linked.
const COPIED_FILES: usize = 16;
const COPIED_BYTES: u64 = 1024 * 1024;

/// Two copies at once could each count on the same free room.
static COPYING: Mutex<()> = Mutex::new(());

impl Store {
    /// Saves `files` from `call`. After an error none are saved.
    pub fn save(&self, call: &Call, files: Vec<LostFile>) -> Result<(), Error> {
        if files.is_empty() {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.settle_pending(None);
        // A call comes again at its prompt, by which time its files may have changed.
        let pending = self
            .on_shelf(Stage::Pending)
            .filter_map(|shelved| Record::read(&shelved.folder).ok()?);
        let mut earlier = pending
            .filter(|record| {
                (&record.call.key, &record.call.session, &record.call.summary)
                    == (&call.key, &call.session, &call.summary)
            })
            .last();
        let mut call = call.clone();
        if let Some(earlier) = earlier.as_ref().filter(|_| call.id.is_empty()) {
            call.id.clone_from(&earlier.call.id);
        }
        if let Some(same) = earlier.take_if(|earlier| earlier.has_just_as_they_are(&files)) {
            let renewed = Record { time: SystemTime::now(), call, reported_over: None, ..same };
            let place = self.place_of(Stage::Pending, renewed.time, renewed.bytes(), &renewed.id);
            let moved = renewed.write().and_then(|()| fs::rename(&renewed.folder, place));
            return moved.map_err(|cause| self.unwritable(cause));
        }
        self.save_locked(&call, files)?;
        // Only now, since the agent may be running the call already.
        if let Some(earlier) = earlier {
            let _ = self.keep_lost(earlier, false);
        }
        Ok(())
    }

    pub(crate) fn save_locked(&self, call: &Call, files: Vec<LostFile>) -> Result<Record, Error> {
        let sizes = files.iter().filter(|file| file.metadata.is_file());
        let (time, bytes) = (SystemTime::now(), sizes.map(|file| file.metadata.len()).sum());
        self.check_size(bytes)?;
        self.check_room(0)?;
        let id = format!("{:06x}", RandomState::new().hash_one(time) >> 40);
        let folder = self.place_of(Stage::Pending, time, bytes, &id);
        fs::create_dir(&folder).map_err(|cause| self.unwritable(cause))?;
        let mut record = Record::new(id, time, call.clone(), folder);
        let prefers_copies = files.len() <= COPIED_FILES && bytes <= COPIED_BYTES;
        let saved = self.save_each(&record, files, prefers_copies).and_then(|entries| {
            record.entries = entries;
            record.write().map_err(|cause| self.unwritable(cause))
        });
        if saved.is_err() {
            let _ = Record::remove(&record.folder);
        }
        saved.map(|()| record)
    }

    fn save_each(
        &self,
        record: &Record,
        files: Vec<LostFile>,
        prefers_copies: bool,
    ) -> Result<Vec<Entry>, Error> {
        record
            .lanes()
            .iter()
            .try_for_each(fs::create_dir)
            .map_err(|cause| self.unwritable(cause))?;
        let save = |lane: Vec<(usize, LostFile)>| {
            let saved = lane.into_iter().map(|file| self.save_one(record, file, prefers_copies));
            saved.filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()
        };
        let numbered = files.into_iter().enumerate();
        if prefers_copies {
            return save(numbered.collect());
        }
        let (even, odd) = numbered.partition(|(number, _)| number % 2 == 0);
        thread::scope(|scope| {
            let odd = scope.spawn(|| save(odd));
            let mut entries = save(even)?;
            entries.extend(odd.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?);
            Ok(entries)
        })
    }

    /// There is no entry for a file that has gone since it was listed.
    fn save_one(
        &self,
        record: &Record,
        (number, LostFile { path, metadata, is_only_unlinked }): (usize, LostFile),
        prefers_copies: bool,
    ) -> Result<Option<Entry>, Error> {
        let modified = metadata.modified().unwrap_or(UNIX_EPOCH).max(UNIX_EPOCH);
        let (saved, bytes) = (record.saved(number), metadata.len());
        // Through another name the file could still be written to.
        let link = || {
            is_only_unlinked
                && os::names(&path, &metadata) == 1
                && fs::hard_link(&path, &saved).is_ok()
        };
        let content = if metadata.is_dir() {
            Ok(Content::Folder { mode: os::mode(&metadata), modified })
        } else if metadata.is_symlink() {
            path.read_link().map(|target| Content::Link { target: target.into(), modified })
        } else if !prefers_copies && link() {
            Ok(Content::File { number, bytes, is_linked: true })
        } else {
            let _turn = COPYING.lock();
            self.check_room(bytes)?;
            match copy(&path, &saved) {
                // Its owner can delete a file that nobody may read.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied && link() => Ok(true),
                copied => copied.map(|()| false),
            }
            .map(|is_linked| Content::File { number, bytes, is_linked })
        };
        match content {
            Ok(content) => Ok(Some(Entry::new(path, content))),
            Err(_) if path.symlink_metadata().is_err() => Ok(None),
            Err(cause) if cause.kind() == io::ErrorKind::StorageFull => Err(self.unwritable(cause)),
            Err(cause) => Err(Error::Unreadable { file: path, cause }),
        }
    }
}

/// Copies a file with its mode and its time, by a reflink where the disk has them.
pub fn copy(original: &Path, copy: &Path) -> io::Result<()> {
    let metadata = original.metadata()?;
    reflink_copy::reflink_or_copy(original, copy)?;
    fs::set_permissions(copy, metadata.permissions())?;
    let modified = FileTime::from_last_modification_time(&metadata);
    // Windows refuses this for a read-only file, whose time its own copy has kept.
    filetime::set_file_mtime(copy, modified)
        .or_else(|error| if cfg!(windows) { Ok(()) } else { Err(error) })
}
