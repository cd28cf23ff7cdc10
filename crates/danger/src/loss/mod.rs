//! Says what a dangerous call would lose, from the disk alone and within a fixed time.
//!
//! The rules only note what is at [`Stake`]. It is counted once the whole call has been read, so
//! that a file which two commands would delete counts once. [`rescue`] lists the files themselves,
//! so that they can be saved.

mod archives;
mod deletes;
mod git;
pub mod rescue;
mod walk;

use self::deletes::Deletion;
use self::git::Discard;
use self::walk::in_time;
use crate::arguments::among;
use crate::invocation::{Invocation, Word};
use crate::paths::selection::Selection;
use crate::{Kind, Place};

/// The most paths that are looked up for one count.
const MAX_TARGETS: usize = 256;
/// What these run is on a disk that is not this one.
const ELSEWHERE: &str = "ssh|mosh|docker|podman|nerdctl|docker-compose|kubectl|oc|adb|wsl|vagrant|\
    chroot|lxc|incus|multipass|gcloud|az|fly|flyctl|heroku|ansible";

/// Files that a dangerous part of a call would destroy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stake {
    Deleted(Deletion),
    Discarded(Discard),
}

impl Stake {
    /// Whether every file that is at stake can be found before the call runs.
    pub fn is_fully_seen(&self) -> bool {
        match self {
            Self::Deleted(deletion) => deletion.is_known && deletion.path.is_known(),
            Self::Discarded(discard) => discard.is_only_files,
        }
    }
}

/// Whether `program` runs its command on a disk that is not this one.
pub fn runs_elsewhere(program: &str) -> bool {
    among(ELSEWHERE, program)
}

/// What deleting `targets` puts at stake.
pub fn of_deleting<'a>(
    place: &Place,
    cwd: &Word,
    targets: impl Iterator<Item = &'a Word>,
    is_recursive: bool,
) -> Vec<Stake> {
    let paths = targets.filter(|target| !target.text.is_empty());
    paths.map(|path| Stake::Deleted(Deletion::new(place, cwd, path, is_recursive))).collect()
}

/// Corrects the `stakes` of a danger in `call`: adds what git would discard, or drops them all if
/// `program` runs its command on another machine.
pub fn revise(
    stakes: &mut Vec<Stake>,
    kind: Kind,
    place: &Place,
    program: &str,
    call: Invocation<'_>,
) {
    if runs_elsewhere(program) {
        stakes.clear();
    } else if program == "git" && kind == Kind::GitDiscard {
        stakes.extend(git::stakes_of(place, call));
    }
}

/// Whether `path` holds work that a repository in it, or around it, has not committed.
pub fn holds_unsaved_work(path: &Word) -> bool {
    let Some(selection) = Selection::of(path) else { return false };
    in_time(vec![selection], |selection, clock| git::holds_unsaved_work(&selection, clock))
        != [false]
}

/// A loss in words, such as "412 files, 37 not in git".
#[derive(Default)]
pub struct Count {
    pub files: usize,
    pub text: String,
}

/// Counts each list of stakes, as far as time allows. The flag beside a list says that the call
/// also deletes files that are not in it, so that its count is only a lower bound.
pub fn count(lists: Vec<(Vec<Stake>, bool)>) -> Vec<Count> {
    in_time(lists, |(stakes, has_unseen), clock| {
        let (mut deletions, mut discards) = (Vec::new(), Vec::new());
        for stake in stakes {
            match stake {
                Stake::Deleted(deletion) => deletions.push(deletion),
                Stake::Discarded(discard) if discards.contains(&discard) => {}
                Stake::Discarded(discard) => discards.push(discard),
            }
        }
        let deleted = deletes::count(&deletions, has_unseen, clock);
        let discarded = discards.iter().filter_map(|discard| discard.count(clock));
        deleted.into_iter().chain(discarded).reduce(Count::and).unwrap_or_default()
    })
}

impl Count {
    fn and(self, more: Self) -> Self {
        Self { files: self.files + more.files, text: format!("{}; {}", self.text, more.text) }
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
