//! The folder of records, its limits and its lock.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use danger::{Losses, LostFile, Place, Unlisted};
use protocol::Home;
use support::home::{HomeFiles, create_private_folder, private_file};
use support::settings::{Settings, Undo};

use crate::record::Record;

const MIB: u64 = 1024 * 1024;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// The store leaves this much of its disk free, or a tenth of a small one.
const RESERVE: u64 = 512 * MIB;

/// Why files cannot be saved or brought back. Each reads on from "cannot be undone: ".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the files are over the {0} MiB of `max_mib` under [undo] in config.toml")]
    TooLarge(u32),
    #[error("there are too many files to save in time")]
    TooMany,
    #[error("git's index cannot be read; see what `git status` says")]
    DamagedIndex,
    #[error("the disk of {} is nearly full; free some space, or run `midi-console undo forget --all`", .0.display())]
    DiskFull(PathBuf),
    #[error("{} cannot be written ({cause}); make it a folder of your own", .folder.display())]
    Unwritable { folder: PathBuf, cause: io::Error },
    #[error("{} cannot be saved ({cause})", .file.display())]
    Unreadable { file: PathBuf, cause: io::Error },
    #[error("there is no loss called {0}; see `midi-console undo list`")]
    NoSuchRecord(String),
}

/// The saved files of one console.
#[derive(Debug, Clone)]
pub struct Store {
    folder: PathBuf,
    limits: Undo,
}

/// Whether a record's call is known to be over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Pending,
    Kept,
}

/// A record's folder, whose name says enough to keep the limits without reading it.
pub(crate) struct Shelved {
    pub folder: PathBuf,
    pub stage: Stage,
    time: SystemTime,
    bytes: u64,
    id: String,
}

impl Store {
    /// `settings` is none while they are broken. The last good limits then stay in force, since
    /// smaller ones would remove saved files.
    pub fn of(home: &Home, settings: Option<&Settings>) -> Self {
        let last_good = || Settings::last_good(home).unwrap_or_default().undo;
        Self {
            folder: home.undo_folder(),
            limits: settings.map_or_else(last_good, |settings| settings.undo),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The files that would be saved for `losses`.
    pub fn files_of(&self, losses: &Losses, place: &Place) -> Result<Vec<LostFile>, Error> {
        losses.files(place, self.max_bytes()).map_err(|unlisted| match unlisted {
            Unlisted::TooLarge => Error::TooLarge(self.limits.max_mib),
            Unlisted::TooMany => Error::TooMany,
            Unlisted::DamagedIndex => Error::DamagedIndex,
        })
    }

    /// Whether the store can be written, and its disk has room for `bytes` more.
    pub fn check(&self, bytes: u64) -> Result<(), Error> {
        self.lock()?;
        self.check_room(bytes)
    }

    /// The records of calls that have lost something, newest first, each with only what it lost.
    /// One that cannot be read is an error in its place.
    pub fn losses(&self) -> impl Iterator<Item = io::Result<Record>> {
        let current = self.shelved().into_iter().rev().filter(|shelved| !self.is_expired(shelved));
        current.filter_map(|shelved| shelved.lost().transpose())
    }

    /// When the list of losses last changed, unless a call is pending, which may change it at any time.
    pub fn last_change(&self) -> Option<SystemTime> {
        let changed = self.shelf(Stage::Kept).metadata().and_then(|shelf| shelf.modified());
        self.on_shelf(Stage::Pending).next().is_none().then(|| changed.unwrap_or(UNIX_EPOCH))
    }

    /// The loss with this id.
    pub fn find(&self, id: &str) -> Result<Record, Error> {
        let shelved = self.shelved().into_iter().find(|shelved| shelved.id == id);
        let Some(shelved) = shelved else { return Err(Error::NoSuchRecord(id.to_owned())) };
        let record =
            shelved.lost().map_err(|cause| Error::Unreadable { file: shelved.folder, cause })?;
        record.ok_or_else(|| Error::NoSuchRecord(id.to_owned()))
    }

    /// Removes the record with this id, or all, and says how many went.
    pub fn forget(&self, id: Option<&str>) -> Result<usize, Error> {
        let _lock = self.lock()?;
        let mut chosen = self.shelved();
        chosen.retain(|shelved| id.is_none_or(|id| shelved.id == id));
        if let (Some(id), []) = (id, &chosen[..]) {
            return Err(Error::NoSuchRecord(id.to_owned()));
        }
        for shelved in &chosen {
            Record::remove(&shelved.folder).map_err(|cause| self.unwritable(cause))?;
        }
        Ok(chosen.len())
    }

    /// Keeps every other process from changing the store until the result is dropped.
    pub(crate) fn lock(&self) -> Result<File, Error> {
        let lock = || {
            create_private_folder(&self.folder)?;
            for stage in [Stage::Pending, Stage::Kept] {
                create_private_folder(&self.shelf(stage))?;
            }
            let file = private_file()
                .write(true)
                .create(true)
                .truncate(false)
                .open(self.folder.join("lock"))?;
            file.lock().map(|()| file)
        };
        lock().map_err(|cause| self.unwritable(cause))
    }

    /// Removes what has expired, and the oldest losses until the rest fit. A pending record does not
    /// count: its call may yet lose all of it, or nothing.
    pub(crate) fn keep_limits(&self) {
        let mut used = 0;
        for shelved in self.shelved().iter().rev() {
            let is_kept = shelved.stage == Stage::Kept;
            used += if is_kept { shelved.bytes } else { 0 };
            if self.is_expired(shelved) || (is_kept && used > self.max_bytes()) {
                let _ = Record::remove(&shelved.folder);
            }
        }
    }

    /// More than this would push every other loss out of the store, and then itself.
    pub(crate) fn check_size(&self, bytes: u64) -> Result<(), Error> {
        if bytes > self.max_bytes() { Err(Error::TooLarge(self.limits.max_mib)) } else { Ok(()) }
    }

    pub(crate) fn check_room(&self, bytes: u64) -> Result<(), Error> {
        let disk = fs4::statvfs(&self.folder).map_err(|cause| self.unwritable(cause))?;
        let reserve = RESERVE.min(disk.total_space() / 10);
        match disk.available_space() < reserve + bytes {
            true => Err(Error::DiskFull(self.folder.clone())),
            false => Ok(()),
        }
    }

    /// Where a record belongs.
    pub(crate) fn place_of(&self, stage: Stage, time: SystemTime, bytes: u64, id: &str) -> PathBuf {
        let micros = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        self.shelf(stage).join(format!("{micros}-{bytes}-{id}"))
    }

    /// Every record's folder, oldest first.
    fn shelved(&self) -> Vec<Shelved> {
        let mut all =
            Vec::from_iter(self.on_shelf(Stage::Kept).chain(self.on_shelf(Stage::Pending)));
        all.sort_by_key(|shelved| shelved.time);
        all
    }

    pub(crate) fn on_shelf(&self, stage: Stage) -> impl Iterator<Item = Shelved> + use<> {
        fs::read_dir(self.shelf(stage)).into_iter().flatten().flatten().filter_map(move |entry| {
            let name = entry.file_name().into_string().ok()?;
            let mut parts = name.splitn(3, '-');
            let time =
                UNIX_EPOCH.checked_add(Duration::from_micros(parts.next()?.parse().ok()?))?;
            let (bytes, id) = (parts.next()?.parse().ok()?, parts.next()?.to_owned());
            Some(Shelved { folder: entry.path(), stage, time, bytes, id })
        })
    }

    pub(crate) fn unwritable(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Error::DiskFull(self.folder.clone())
            }
            _ => Error::Unwritable { folder: self.folder.clone(), cause },
        }
    }

    fn shelf(&self, stage: Stage) -> PathBuf {
        self.folder.join(if stage == Stage::Pending { "pending" } else { "kept" })
    }

    fn max_bytes(&self) -> u64 {
        u64::from(self.limits.max_mib) * MIB
    }

    fn is_expired(&self, shelved: &Shelved) -> bool {
        shelved.time.elapsed().is_ok_and(|age| age > DAY * self.limits.days)
    }
}

impl Shelved {
    /// Its record with only what was lost, if any file was.
    fn lost(&self) -> io::Result<Option<Record>> {
        let Some(mut record) = Record::read(&self.folder)? else { return Ok(None) };
        if self.stage == Stage::Pending {
            let lost = record.entries.iter().filter(|entry| record.is_missing(entry, false));
            record.entries = lost.cloned().collect();
        }
        Ok((!record.entries.is_empty()).then_some(record))
    }
}
