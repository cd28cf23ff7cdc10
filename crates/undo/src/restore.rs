//! Puts saved files back. It removes nothing, and first saves whatever it replaces.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use danger::LostFile;
use filetime::FileTime;

use crate::record::{Call, Content, Entry, Record};
use crate::store::{Error, Store};
use crate::{os, save};

/// What came of a restore.
#[derive(Debug, Default)]
pub struct Restored {
    /// How many files and links are back.
    pub files: usize,
    /// The id of the record of what they replaced, if they replaced anything.
    pub replaced: Option<String>,
    /// What could not be put back, and why. It stays saved.
    pub failures: Vec<(PathBuf, io::Error)>,
}

impl Store {
    /// Puts back what the call with this record's id has lost.
    pub fn restore(&self, id: &str) -> Result<Restored, Error> {
        let _lock = self.lock()?;
        let record = self.find(id)?;
        let mut entries =
            Vec::from_iter(record.entries.iter().filter(|entry| record.is_missing(entry, true)));
        // A folder comes before what is in it.
        entries.sort_by_key(|entry| entry.path());
        let mut restored = Restored::default();
        let mut folders = Folders::default();

        let in_the_way = entries.iter().filter(|entry| !entry.is_folder()).filter_map(|entry| {
            folders.check(entry.path().parent()?, false).ok()?;
            let metadata = entry
                .path()
                .symlink_metadata()
                .ok()
                .filter(|now| now.is_file() || now.is_symlink())?;
            Some(LostFile { path: entry.path().to_owned(), metadata, is_only_unlinked: true })
        });
        let in_the_way = Vec::from_iter(in_the_way);
        let saved_first: HashSet<_> = in_the_way.iter().map(|file| file.path.clone()).collect();
        let replaced = (!in_the_way.is_empty())
            .then(|| self.save_replaced(&record, in_the_way))
            .transpose()?;

        for entry in &entries {
            match put_back(&record, entry, &mut folders, saved_first.contains(entry.path())) {
                Ok(()) => restored.files += usize::from(!entry.is_folder()),
                Err(error) => restored.failures.push((entry.path().to_owned(), error)),
            }
        }
        // Last, and from the inside out, since filling a folder changes its time and needs its mode.
        for entry in entries.iter().rev().filter(|entry| folders.made.contains(entry.path())) {
            if let Content::Folder { mode, modified } = entry.content {
                let _ = filetime::set_file_mtime(entry.path(), FileTime::from(modified));
                let _ = os::set_mode(entry.path(), mode);
            }
        }

        if let Some(replaced) = replaced {
            let id = replaced.id.clone();
            restored.replaced = self.keep_lost(replaced, true).unwrap_or(true).then_some(id);
        }
        // `find` left out what was never lost, so the record is read again to be trimmed whole.
        if let Ok(Some(whole)) = Record::read(&record.folder) {
            let _ = self.keep_lost(whole, !restored.failures.is_empty());
        }
        Ok(restored)
    }

    fn save_replaced(&self, restoring: &Record, files: Vec<LostFile>) -> Result<Record, Error> {
        let call = Call {
            agent: "midi-console".into(),
            summary: format!("midi-console undo {}", restoring.id),
            project: restoring.call.project.clone(),
            ..Call::default()
        };
        let record = self.save_locked(&call, files)?;
        record.sync().map_err(|cause| self.unwritable(cause)).map(|()| record)
    }
}

/// Keeps a restore inside real folders: one that has become a link could lead anywhere.
#[derive(Default)]
struct Folders {
    checked: HashSet<PathBuf>,
    made: HashSet<PathBuf>,
}

impl Folders {
    /// Sees that `folder` and all above it are folders, and not links. It `makes` the missing ones.
    fn check(&mut self, folder: &Path, makes: bool) -> io::Result<()> {
        let Some(parent) = folder.parent().filter(|_| !self.checked.contains(folder)) else {
            return Ok(());
        };
        self.check(parent, makes)?;
        match folder.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => return Err(in_the_way(folder, "is no longer a folder")),
            Err(error) if !makes => return Err(error),
            Err(_) => {
                fs::create_dir(folder)?;
                self.made.insert(folder.to_owned());
            }
        }
        self.checked.insert(folder.to_owned());
        Ok(())
    }
}

/// `may_replace` says that whatever is in its place has been saved.
fn put_back(
    record: &Record,
    entry: &Entry,
    folders: &mut Folders,
    may_replace: bool,
) -> io::Result<()> {
    let path = entry.path();
    if entry.is_folder() {
        return folders.check(path, true);
    }
    folders.check(path.parent().unwrap_or(path), true)?;
    if !may_replace && path.symlink_metadata().is_ok() {
        return Err(in_the_way(path, "is in the way"));
    }
    // The same name each time, so that a second try clears what a crash has left.
    let draft = path.with_file_name(format!(".midi-console-undo-{}", record.id));
    let _ = fs::remove_file(&draft);
    let drafted = match &entry.content {
        &Content::File { number, .. } => {
            let saved = record.saved(number);
            fs::hard_link(&saved, &draft).or_else(|_| save::copy(&saved, &draft))
        }
        Content::Link { target, modified } => os::make_link(target.path(), &draft).map(|()| {
            let _ = filetime::set_symlink_file_times(&draft, FileTime::now(), (*modified).into());
        }),
        Content::Folder { .. } => Ok(()),
    };
    drafted.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| _ = fs::remove_file(&draft))
}

fn in_the_way(path: &Path, what: &str) -> io::Error {
    io::Error::other(format!("{} {what}; move it aside, and undo again", path.display()))
}
