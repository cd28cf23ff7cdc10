//! What deleting files would lose.

use std::collections::{HashMap, HashSet};

use super::walk::{Clock, walk};
use super::{Count, MAX_TARGETS, counted};
use crate::Place;
use crate::git::{self, Repository};
use crate::invocation::Word;
use crate::paths::selection::Selection;

/// One target of a delete.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Deletion {
    pub(super) path: Word,
    pub(super) is_known: bool,
    pub(super) is_recursive: bool,
}

impl Deletion {
    pub fn new(place: &Place, cwd: &Word, target: &Word, is_recursive: bool) -> Self {
        Self { path: place.resolve(cwd, target), is_known: target.is_known(), is_recursive }
    }
}

/// `has_unseen` says that the call also deletes files which are not among `deletions`.
pub fn count(deletions: &[Deletion], has_unseen: bool, clock: &mut Clock) -> Option<Count> {
    let known = deletions.iter().filter(|deletion| deletion.is_known).take(MAX_TARGETS);
    let is_partial = has_unseen || known.clone().count() < deletions.len();
    let mut selections: Vec<_> =
        known.filter_map(|one| Some((Selection::of(&one.path)?, one.is_recursive))).collect();
    selections.sort_by(|one, other| one.0.base.cmp(&other.0.base));
    selections.dedup_by(|(inner, _), (outer, is_recursive)| {
        *is_recursive && !outer.is_wild && inner.base.starts_with(&outer.base)
    });
    // Patterns can still overlap, so their files are remembered.
    let may_overlap = selections.len() > 1 && selections.iter().any(|(one, _)| one.is_wild);
    let (mut files, mut untracked) = (0, 0);
    let (mut repositories, mut seen) = (HashMap::new(), HashSet::new());
    for (selection, is_recursive) in &selections {
        // A repository that goes with the files cannot bring them back.
        let outside =
            if selection.is_wild { Some(&*selection.base) } else { selection.base.parent() };
        let repository = outside.and_then(git::root_of).and_then(|root| {
            repositories.entry(root).or_insert_with(|| Repository::open(root)).as_ref()
        });
        walk(selection, *is_recursive, clock, &mut |path, is_folder| {
            if !is_folder && (!may_overlap || seen.insert(path.to_owned())) {
                files += 1;
                untracked += usize::from(!repository.is_some_and(|git| git.tracks(path)));
            }
            true
        });
    }
    // `find` may have tests that a pattern cannot express.
    let is_upper_bound = deletions.iter().any(|deletion| deletion.path.many);
    let bound = match (is_upper_bound, is_partial || clock.ran_out) {
        (true, true) => return None,
        (true, false) => "up to ",
        (false, true) => "at least ",
        (false, false) => "",
    };
    let in_git = match untracked {
        _ if repositories.values().all(Option::is_none) => String::new(),
        0 if bound == "at least " => String::new(),
        0 => ", all in git".to_owned(),
        _ => format!(", {untracked} not in git"),
    };
    let text = format!("{bound}{}{in_git}", counted(files, "file"));
    (files > 0).then_some(Count { files, text })
}
