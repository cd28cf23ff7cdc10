//! Lists the files that a call would destroy and git could not bring back, so that they can be saved.
//!
//! The rules note each [`Loss`] without a look at the disk, since most calls have none that matters.
//! The list errs towards more: what turns out to be untouched is dropped afterwards.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use super::walk::{Clock, walk};
use super::{Stake, archives};
use crate::arguments::{among, fits};
use crate::git::{self, Repository};
use crate::invocation::{Form, Word};
use crate::paths::files::{BUILD_FOLDERS, CACHE_FOLDERS, PROJECT_MARKS};
use crate::paths::selection::Selection;
use crate::{Place, disk};

/// The agent waits while the list is made, and the list is held in memory.
const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_FILES: usize = 200_000;

/// One way in which a call destroys files. Each path is absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Loss {
    /// A danger's, which count wherever they lie.
    AtStake(Stake),
    Removed(Word),
    Overwritten(Word),
    /// `from` is copied or moved to `to`, or into it if that is a folder.
    Copied {
        from: Word,
        to: Word,
        moves: bool,
    },
    /// `archive` is unpacked in `folder`, without the first `strips` folders of each name, or with
    /// none of them.
    Unpacked {
        archive: Word,
        folder: Word,
        strips: Option<usize>,
    },
    /// It is meant to be gone for good, so it is never saved.
    Shredded(Word),
}

/// All the ways in which one call destroys files.
#[derive(Debug, Clone, Default)]
pub struct Losses(pub(crate) Vec<Loss>);

/// A file, link or folder as it is before the call.
#[derive(Debug, Clone)]
pub struct LostFile {
    /// No folder on the way to it is a link.
    pub path: PathBuf,
    pub metadata: Metadata,
    /// The call only takes its name away, so a hard link keeps it safe.
    pub is_only_unlinked: bool,
}

/// Why the files cannot be listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unlisted {
    TooLarge,
    TooMany,
    DamagedIndex,
}

impl Losses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The files, of at most `max_bytes` in all. There are none if git has them all.
    pub fn files(&self, place: &Place, max_bytes: u64) -> Result<Vec<LostFile>, Unlisted> {
        let mut list = List {
            place,
            losses: &self.0,
            room: max_bytes,
            found: HashMap::new(),
            repositories: HashMap::new(),
            fault: None,
        };
        let mut clock = Clock::allowing(MAX_TIME);
        self.0.iter().for_each(|loss| list.add(loss, &mut clock));
        if let Some(fault) = list.fault.or(clock.ran_out.then_some(Unlisted::TooMany)) {
            return Err(fault);
        }
        let shredded = self.0.iter().filter_map(|loss| match loss {
            Loss::Shredded(path) => Selection::of(path),
            _ => None,
        });
        for selection in shredded {
            list.found.retain(|path, _| !selection.covers(Path::new(path)));
        }
        let mut found = Vec::from_iter(list.found.into_values());
        if found.iter().all(|(file, is_in_git)| *is_in_git || file.metadata.is_dir()) {
            return Ok(Vec::new());
        }
        // Git's files go along if there is room, so that one undo brings a folder back whole.
        let in_git = found.iter().filter(|(_, is_in_git)| *is_in_git);
        if in_git.map(|(file, _)| file.metadata.len()).sum::<u64>() > list.room {
            found.retain(|(_, is_in_git)| !is_in_git);
        }
        // Neighbours in a folder are neighbours on the disk, and so are saved faster together.
        found.sort_unstable_by(|(a, _), (b, _)| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(found.into_iter().map(|(file, _)| file).collect())
    }
}

struct List<'a> {
    place: &'a Place,
    losses: &'a [Loss],
    /// How many more bytes may be listed.
    room: u64,
    /// Each file, and whether git has it. A path's bytes are much quicker to hash than its parts.
    found: HashMap<OsString, (LostFile, bool)>,
    repositories: HashMap<PathBuf, Option<Rc<Repository>>>,
    fault: Option<Unlisted>,
}

impl List<'_> {
    fn add(&mut self, loss: &Loss, clock: &mut Clock) {
        match loss {
            Loss::AtStake(Stake::Deleted(deletion)) => {
                self.add_tree(&deletion.path, deletion.is_recursive, true, clock);
            }
            Loss::AtStake(Stake::Discarded(discard)) => {
                let mut visit = |path: &Path, is_removed| self.add_one(path, is_removed, None);
                if discard.each_lost(clock, &mut visit).is_none() {
                    self.fault = Some(Unlisted::DamagedIndex);
                }
            }
            Loss::Removed(path) => {
                for path in named_by(path, clock) {
                    self.add_if_valued(&path, true);
                }
            }
            Loss::Overwritten(path) => {
                for path in named_by(path, clock) {
                    self.add_overwritten(&path);
                }
            }
            Loss::Copied { from, to, moves } => self.add_copy(from, to, *moves, clock),
            Loss::Unpacked { archive, folder, strips } => {
                self.add_unpacked(archive, folder, *strips, clock);
            }
            Loss::Shredded(_) => {}
        }
    }

    fn add_unpacked(
        &mut self,
        archive: &Word,
        folder: &Word,
        strips: Option<usize>,
        clock: &mut Clock,
    ) {
        // Most archives go to a new folder, and need not be read.
        let has_files =
            |folder: &PathBuf| fs::read_dir(folder).is_ok_and(|mut all| all.next().is_some());
        let Some(folder) = disk::local(folder).filter(has_files) else { return };
        for archive in named_by(archive, clock) {
            // A name that cannot be read stays unseen, which is no reason for a hold.
            archives::each_name(&archive, &mut |name| {
                let names = Path::new(name).components().filter(|part| *part != Component::RootDir);
                let skipped = strips.unwrap_or(names.clone().count().saturating_sub(1));
                let path = PathBuf::from_iter(names.skip(skipped));
                if path
                    .components()
                    .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
                {
                    self.add_overwritten(&folder.join(path));
                }
            });
            if !clock.has_time() {
                return;
            }
        }
    }

    fn add_copy(&mut self, from: &Word, to: &Word, moves: bool, clock: &mut Clock) {
        let Some(to) = seen(to).and_then(|to| Selection::of(&to)).map(|to| to.base) else { return };
        let (folder, mut sources) =
            (disk::real(&to).filter(|to| to.is_dir()), named_by(from, clock));
        // The call may make the source first.
        sources.extend(sources.is_empty().then(|| PathBuf::from(&from.text)));
        let shares_target = sources.len() > 1 && folder.is_none();
        for source in sources {
            let target = match (&folder, source.file_name()) {
                (Some(folder), Some(name)) if !from.text.ends_with("/.") => folder.join(name),
                (folder, _) => folder.clone().unwrap_or_else(|| to.clone()),
            };
            let source_word = Word::literal(source.to_string_lossy());
            if !moves && source.is_dir() && target.is_dir() {
                let Some(tree) = Selection::of(&source_word.join(&Word::literal("."))) else {
                    continue;
                };
                walk(&tree, true, clock, &mut |path, is_folder| {
                    let copy = target.join(path.strip_prefix(&tree.base).unwrap_or(path));
                    if !is_folder {
                        self.add_overwritten(&copy);
                    }
                    copy.is_dir()
                });
            } else if !moves {
                self.add_overwritten(&target);
            } else if self.add_if_valued(&target, true)
                || shares_target
                || self.is_lost_later(from, &target)
            {
                // It lives on under its new name, where it can be written to.
                self.add_tree(&source_word, true, false, clock);
            }
        }
    }

    /// Whether another part of the call destroys what is moved to `target`.
    fn is_lost_later(&self, source: &Word, target: &Path) -> bool {
        let destroyed = self.losses.iter().filter_map(|loss| match loss {
            Loss::AtStake(Stake::Deleted(deletion)) => Some(&deletion.path),
            Loss::Removed(path) | Loss::Overwritten(path) => Some(path),
            Loss::Copied { from, to, .. } if from != source && !Path::new(&to.text).is_dir() => {
                Some(to)
            }
            _ => None,
        });
        destroyed.map(fixed_part).any(|path| path.starts_with(target) || target.starts_with(path))
    }

    /// A write goes through links, to the file at their end.
    fn add_overwritten(&mut self, path: &Path) {
        if let Some(real) =
            disk::real(path).filter(|real| real.metadata().is_ok_and(|file| file.len() > 0))
        {
            self.add_if_valued(&real, false);
        }
    }

    /// Adds one file unless it is build output, temporary, or declared normal, and says if it did.
    fn add_if_valued(&mut self, path: &Path, is_only_unlinked: bool) -> bool {
        if !path.symlink_metadata().is_ok_and(|file| !file.is_dir()) {
            return false;
        }
        let (place, word) = (self.place, Word::literal(path.to_string_lossy()));
        let repository = self.repository_around(path);
        let is_throw_away = place.is_in_temp(&word) && repository.is_none()
            || place.is_disposable(&place.start(), &word)
                && !repository.as_ref().is_some_and(|git| git.tracks(path))
            || place.rules.has_paths()
                && place.rules.is_normal(&place.spellings(&word, true), Form::Literal);
        !is_throw_away && self.add_one(path, is_only_unlinked, repository.as_deref())
    }

    fn add_tree(
        &mut self,
        path: &Word,
        is_recursive: bool,
        is_only_unlinked: bool,
        clock: &mut Clock,
    ) {
        for mut selection in selections(path) {
            selection.takes_git = true;
            // A repository that goes with the files cannot bring them back.
            let takes_top = selection.is_wild
                && selection.takes_hidden
                && selection.base.join(".git").exists()
                && selection.pattern.covers([".git"]);
            let inside =
                if selection.is_wild { selection.base.join("*") } else { selection.base.clone() };
            let repository = self.repository_around(&inside).filter(|_| !takes_top);
            walk(&selection, is_recursive, clock, &mut |path, _| {
                self.add_one(path, is_only_unlinked, repository.as_deref())
            });
        }
    }

    /// Returns whether it was added, and so whether what is in it matters.
    fn add_one(
        &mut self,
        path: &Path,
        is_only_unlinked: bool,
        repository: Option<&Repository>,
    ) -> bool {
        if let Some((earlier, _)) = self.found.get_mut(path.as_os_str()) {
            earlier.is_only_unlinked &= is_only_unlinked;
            return true;
        }
        let Some(metadata) = fs::symlink_metadata(path).ok().filter(|_| self.fault.is_none())
        else {
            return false;
        };
        let is_special = !metadata.is_file() && !metadata.is_dir() && !metadata.is_symlink();
        if is_special
            || (metadata.is_dir()
                && is_made_by_tools(path)
                && !repository.is_some_and(|git| git.tracks_below(path)))
        {
            return false;
        }
        let is_in_git = repository.is_some_and(|git| git.has_as_it_is(path));
        let bytes = if metadata.is_file() && !is_in_git { metadata.len() } else { 0 };
        match self.room.checked_sub(bytes) {
            None => self.fault = Some(Unlisted::TooLarge),
            Some(_) if self.found.len() == MAX_FILES => self.fault = Some(Unlisted::TooMany),
            Some(room) => self.room = room,
        }
        self.found.insert(
            path.into(),
            (LostFile { path: path.to_owned(), metadata, is_only_unlinked }, is_in_git),
        );
        true
    }

    fn repository_around(&mut self, path: &Path) -> Option<Rc<Repository>> {
        let root = git::root_of(path.parent()?)?;
        self.repositories
            .entry(root.to_owned())
            .or_insert_with(|| Repository::open(root).map(Rc::new))
            .clone()
    }
}

/// Whether `folder` is a cache, or has a build's name and lies at the top of some project.
fn is_made_by_tools(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_at_top = || PROJECT_MARKS.split('|').any(|mark| folder.with_file_name(mark).exists());
    (among(CACHE_FOLDERS, &name) || (fits(BUILD_FOLDERS, &name) && is_at_top()))
        // A branch may have such a name.
        && !folder.components().any(|part| part.as_os_str() == ".git")
}

/// `path`, unless a part of it is only known once the call runs. A guess is worth saving.
fn seen(path: &Word) -> Option<Word> {
    (path.is_known() || !path.text.contains('$')).then(|| path.clone())
}

/// A shell passes a pattern that fits nothing as it is, as with `app/[id].tsx`.
fn selections(path: &Word) -> impl Iterator<Item = Selection> {
    let as_written = (path.form != Form::Literal).then(|| Word::literal(&path.text));
    seen(path).into_iter().chain(as_written).filter_map(|path| Selection::of(&path))
}

/// What `path` stands for, without what is in those that are folders.
fn named_by(path: &Word, clock: &mut Clock) -> Vec<PathBuf> {
    let mut named = Vec::new();
    for selection in selections(path) {
        walk(&selection, false, clock, &mut |path, _| {
            named.push(path.to_owned());
            true
        });
    }
    named.dedup();
    named
}

/// The part of `path` before any wildcard, with the links in its existing folders followed.
fn fixed_part(path: &Word) -> PathBuf {
    let is_fixed = |part: &&Path| {
        path.form == Form::Literal || !part.to_string_lossy().contains(['*', '?', '[', '$'])
    };
    let fixed = Path::new(&path.text).ancestors().find(is_fixed).unwrap_or(Path::new(""));
    let real = fixed
        .ancestors()
        .find_map(|part| Some(disk::real(part)?.join(fixed.strip_prefix(part).ok()?)));
    real.unwrap_or_else(|| fixed.to_owned())
}
