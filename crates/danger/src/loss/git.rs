//! What `git reset`, `checkout`, `restore` and `clean` would discard.

use std::path::PathBuf;

use super::walk::{Clock, walk};
use super::{Count, MAX_TARGETS, counted};
use crate::arguments::{Arguments, among};
use crate::git::{self, Ignores, Repository};
use crate::invocation::{Invocation, Word};
use crate::paths::files::CACHE_FOLDERS;
use crate::paths::selection::Selection;
use crate::{Place, disk};

/// What one git command, run in `folder`, throws away.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Discard {
    folder: PathBuf,
    /// Without these, it is the whole working tree.
    paths: Option<Vec<Word>>,
    what: Discarded,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Discarded {
    Changes { also_staged: bool },
    Untracked(Cleaning),
}

/// What `git clean` is told to remove.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Cleaning {
    folders: bool,
    ignored: bool,
    unignored: bool,
}

impl Discard {
    pub fn by(place: &Place, call: Invocation<'_>) -> Option<Self> {
        let (global, words) = Arguments::leading(call.arguments(), "-C|-c|--git-dir|--work-tree");
        let (subcommand, words) =
            words.split_first().filter(|_| !global.has("--git-dir|--work-tree"))?;
        let moves = global.values("-C").take(8);
        let cwd = moves.fold(call.cwd.clone(), |cwd, next| place.resolve(&cwd, next));
        let arguments = Arguments::parse(words, "-s|--source|-e|--exclude|-b|-B");
        let named: Vec<_> =
            arguments.words().take(MAX_TARGETS).map(|path| place.resolve(&cwd, path)).collect();
        let folder = disk::local(&cwd)?;
        let is_forced = arguments.has("-f|--force|--discard-changes") && !arguments.has("--");
        let changes = |also_staged| Discarded::Changes { also_staged };
        let (paths, what) = match subcommand.text.as_str() {
            "reset" if arguments.has("--hard") => (None, changes(true)),
            "checkout" | "switch" if is_forced => (None, changes(true)),
            "checkout" | "restore" => (Some(named), changes(arguments.has("-S|--staged"))),
            "clean" if !arguments.has("-e|--exclude") => {
                let cleaning = Cleaning {
                    folders: arguments.has("-d") || !named.is_empty(),
                    ignored: arguments.has("-x|-X"),
                    unignored: !arguments.has("-X"),
                };
                let paths = if named.is_empty() { vec![cwd] } else { named };
                (Some(paths), Discarded::Untracked(cleaning))
            }
            _ => return None,
        };
        Some(Self { folder, paths, what })
    }

    pub(super) fn count(&self, clock: &mut Clock) -> Option<Count> {
        let repository = Repository::open(git::root_of(&disk::real(&self.folder)?)?)?;
        let also_staged = match &self.what {
            Discarded::Untracked(cleaning) => {
                return cleaning.count(&repository, self.paths.as_ref()?, clock);
            }
            Discarded::Changes { also_staged } => *also_staged && repository.may_have_staged,
        };
        let patterns = self.paths.as_ref().map(|paths| {
            let selections = paths.iter().filter_map(Selection::of);
            selections
                .filter_map(|selection| repository.pattern_for(&selection))
                .collect::<Vec<_>>()
        });
        let is_named = |path: &str| {
            patterns.as_ref().is_none_or(|all| all.iter().any(|one| one.covers(path.split('/'))))
        };
        let entries = repository.entries.iter().take_while(|_| clock.has_time());
        let files =
            entries.filter(|entry| is_named(&entry.path) && repository.has_changed(entry)).count();
        let changed = format!("changes in {}{}", clock.bound(), counted(files, "file"));
        let text = match (files, also_staged) {
            (0, false) => return None,
            (0, true) => "discards whatever is staged".to_owned(),
            (_, false) => format!("discards {changed}"),
            (_, true) => format!("discards {changed}, and whatever is staged"),
        };
        Some(Count { files, text })
    }
}

pub(super) fn holds_unsaved_work(selection: &Selection, clock: &mut Clock) -> bool {
    let around = git::root_of(&selection.base).map(|_| selection.base.clone());
    let mut folders = Vec::from_iter(around.filter(|base| base.exists()));
    walk(selection, true, clock, &mut |path, is_folder| {
        folders.extend((is_folder && path.join(".git").exists()).then(|| path.to_owned()));
        !path.file_name().is_some_and(|name| among(CACHE_FOLDERS, &name.to_string_lossy()))
    });
    folders.into_iter().any(|folder| {
        let paths = Some(vec![Word::literal(folder.to_string_lossy())]);
        let untracked = Cleaning { folders: true, ignored: false, unignored: true };
        let kinds = [Discarded::Changes { also_staged: true }, Discarded::Untracked(untracked)];
        let folder = if folder.is_dir() { &folder } else { folder.parent().unwrap_or(&folder) };
        kinds.into_iter().any(|what| {
            let discard = Discard { folder: folder.to_owned(), paths: paths.clone(), what };
            discard.count(clock).is_some() || clock.ran_out
        })
    })
}

impl Cleaning {
    fn count(&self, repository: &Repository, paths: &[Word], clock: &mut Clock) -> Option<Count> {
        let (mut files, mut ignores) = (0, Ignores::of(repository));
        for selection in paths.iter().filter_map(Selection::of) {
            walk(&selection, true, clock, &mut |path, is_folder| {
                let Some(name) = repository.name_of(path) else { return false };
                if !is_folder {
                    let is_wanted =
                        if ignores.cover(&name, false) { self.ignored } else { self.unignored };
                    files += usize::from(is_wanted && name != ".git" && !repository.tracks(path));
                    return true;
                }
                let prefix = format!("{name}/");
                let next = repository.entries.partition_point(|entry| entry.path < prefix);
                let has_tracked = repository
                    .entries
                    .get(next)
                    .is_some_and(|entry| entry.path.starts_with(&prefix));
                let is_passed_over =
                    path.join(".git").exists() || (!self.ignored && ignores.cover(&name, true));
                name.is_empty() || has_tracked || (self.folders && !is_passed_over)
            });
        }
        let text = format!("deletes {}{}", clock.bound(), counted(files, "untracked file"));
        (files > 0).then_some(Count { files, text })
    }
}
