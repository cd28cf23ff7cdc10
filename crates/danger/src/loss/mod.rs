//! Says what a dangerous call would lose, from the disk alone and within a fixed time.
//!
//! The rules only note what is at [`Stake`]. It is counted once the whole call has been read, so
//! that a file which two commands would delete counts once.

mod deletes;
mod git;
mod walk;

use self::deletes::Deletion;
use self::git::Discard;
use self::walk::in_time;
use crate::arguments::among;
use crate::invocation::{Invocation, Word};
use crate::{Finding, Kind, Place};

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

/// What deleting `targets` puts at stake.
pub fn of_deleting<'a>(
    place: &Place,
    cwd: &Word,
    targets: impl Iterator<Item = &'a Word>,
    is_recursive: bool,
) -> Vec<Stake> {
    let paths = targets.filter(|target| !target.text.is_empty()).take(MAX_TARGETS + 1);
    paths.map(|path| Stake::Deleted(Deletion::new(place, cwd, path, is_recursive))).collect()
}

/// Adds to a finding in `call` what git would discard, or takes away stakes on another disk.
pub fn revise(finding: &mut Finding, place: &Place, program: &str, call: Invocation<'_>) {
    if among(ELSEWHERE, program) {
        finding.stakes.clear();
    } else if program == "git" && finding.kind == Kind::GitDiscard {
        finding.stakes.extend(Discard::by(place, call).map(Stake::Discarded));
    }
}

/// A loss in words, such as "412 files, 37 not in git".
#[derive(Default)]
struct Count {
    files: usize,
    text: String,
}

/// Fills in the loss of each finding, and returns the loss of them all.
pub fn count(findings: &mut [Finding]) -> String {
    let all: Vec<_> = findings.iter().flat_map(|finding| finding.stakes.clone()).collect();
    let has_unseen = findings.iter().any(|one| one.kind.deletes_files() && one.stakes.is_empty());
    let mut counted: Vec<_> = findings.iter_mut().filter(|one| !one.stakes.is_empty()).collect();
    // The whole comes first, because it matters most if time runs out.
    let mut lists = vec![(all, has_unseen)];
    if counted.len() > 1 || has_unseen {
        lists.extend(counted.iter().map(|finding| (finding.stakes.clone(), false)));
    }
    if counted.is_empty() {
        return String::new();
    }
    let is_one_list = lists.len() == 1;
    let counts = in_time(lists, |(stakes, has_unseen), clock| {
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
    });
    for (finding, count) in counted.iter_mut().zip(counts.iter().skip(usize::from(!is_one_list))) {
        (finding.files_lost, finding.loss) = (count.files, count.text.clone());
    }
    counts.into_iter().next().unwrap_or_default().text
}

impl Count {
    fn and(self, more: Self) -> Self {
        Self { files: self.files + more.files, text: format!("{}; {}", self.text, more.text) }
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
