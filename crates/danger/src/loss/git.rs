//! What `git reset`, `checkout`, `restore` and `clean` would discard.

use std::path::{Path, PathBuf};

use super::walk::{Clock, walk};
use super::{Count, Stake, counted, of_deleting};
use crate::arguments::{Arguments, among};
use crate::git::{self, Ignores, Repository};
use crate::invocation::{Form, Invocation, Word};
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
    /// Saving the files that it would change is enough to take all of it back.
    pub(super) is_only_files: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Discarded {
    Changes {
        also_staged: bool,
    },
    Untracked(Cleaning),
    /// That of a worktree which is removed. Its files are a stake of their own.
    Index,
}

/// What `git clean` is told to remove.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Cleaning {
    folders: bool,
    ignored: bool,
    unignored: bool,
}

/// What the dangerous git command `call` puts at stake.
pub fn stakes_of(place: &Place, call: Invocation<'_>) -> Vec<Stake> {
    let (global, words) = Arguments::leading(call.arguments(), "-C|-c|--git-dir|--work-tree");
    let cwd =
        global.values("-C").take(8).fold(call.cwd.clone(), |cwd, next| place.resolve(&cwd, next));
    let operands = Vec::from_iter(Arguments::parse(words, "").words());
    match &operands[..] {
        _ if global.has("--git-dir|--work-tree") => Vec::new(),
        [rm, files @ ..] if rm.text == "rm" => {
            let paths = Some(files.iter().map(|file| place.resolve(&cwd, file)).collect());
            let what = Discarded::Changes { also_staged: true };
            let discard = disk::local(&cwd).map(|folder| Discard {
                folder,
                paths,
                what,
                is_only_files: cwd.is_known(),
            });
            Vec::from_iter(discard.map(Stake::Discarded))
        }

        [worktree, _, folder] if worktree.text == "worktree" => {
            let index = disk::local(&place.resolve(&cwd, folder)).map(|folder| Discard {
                folder,
                paths: None,
                what: Discarded::Index,
                is_only_files: true,
            });
            let mut stakes = of_deleting(place, &cwd, [*folder].into_iter(), true);
            stakes.extend(index.map(Stake::Discarded));
            stakes
        }
        _ => Vec::from_iter(Discard::by(place, cwd, words).map(Stake::Discarded)),
    }
}

impl Discard {
    /// `words` start with the subcommand.
    fn by(place: &Place, cwd: Word, words: &[Word]) -> Option<Self> {
        let (subcommand, words) = words.split_first()?;
        let arguments = Arguments::parse(words, "-s|--source|-e|--exclude|-b|-B");
        let named: Vec<_> = arguments.words().map(|path| place.resolve(&cwd, path)).collect();
        let (folder, cwd_is_known) = (disk::local(&cwd)?, cwd.is_known());
        let is_forced = arguments.has("-f|--force|--discard-changes") && !arguments.has("--");
        let changes = |also_staged| Discarded::Changes { also_staged };
        let (paths, what) = match subcommand.text.as_str() {
            "reset" if arguments.has("--hard") => (None, changes(true)),
            "checkout" | "switch" if is_forced => (None, changes(true)),
            "restore" => (Some(named), changes(arguments.has("-S|--staged"))),
            "checkout" => {
                // Files that are taken from a commit replace what is staged too.
                let names_commit = match words.iter().position(|word| word.text == "--") {
                    Some(end) => Arguments::parse(&words[..end], "").words().next().is_some(),
                    None => named.len() > 1 && place.look_at(&cwd, &named[0]).is_none(),
                };
                (Some(named), changes(names_commit))
            }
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
        let moves_branch = paths.is_none()
            && arguments.words().any(|word| word.text != "HEAD" && word.text != ".");
        let is_only_files = cwd_is_known
            && !moves_branch
            && arguments.words().all(Word::is_known)
            // A second `-f` takes other repositories too.
            && !(subcommand.text == "clean" && Word::joined(words).text.split(' ').filter(|word| word.starts_with('-')).flat_map(|word| word.matches('f')).count() > 1);
        Some(Self { folder, paths, what, is_only_files })
    }

    /// Tells whether a name in the index is among its paths.
    fn names_in(&self, repository: &Repository) -> impl Fn(&str) -> bool {
        // Git has wildcards and magic of its own, which may reach any file.
        let is_plain = |path: &Word| {
            path.is_known()
                && !path.text.contains("/:")
                && (path.form == Form::Glob || !path.text.contains(['*', '?']))
        };
        let patterns =
            self.paths.as_ref().filter(|paths| paths.iter().all(is_plain)).map(|paths| {
                let selections = paths.iter().filter_map(Selection::of);
                Vec::from_iter(
                    selections.filter_map(|selection| repository.pattern_for(&selection)),
                )
            });
        move |path| {
            patterns.as_ref().is_none_or(|all| all.iter().any(|one| one.covers(path.split('/'))))
        }
    }

    /// Whether it may discard a version that only the index has, which saving files does not keep.
    pub fn loses_staged_version(&self) -> bool {
        if !matches!(self.what, Discarded::Changes { also_staged: true } | Discarded::Index) {
            return false;
        }
        self.repository().is_some_and(|repository| {
            let is_named = self.names_in(&repository);
            let mut named = repository.entries.iter().filter(|entry| is_named(&entry.path));
            named.any(|entry| repository.may_be_only_staged(entry))
        })
    }

    fn repository(&self) -> Option<Repository> {
        Repository::open(git::root_of(&disk::real(&self.folder)?)?)
    }

    /// Visits each file and folder that it may discard, erring towards more. `visit` is told whether
    /// that is removed rather than changed, and says whether to go into a folder.
    pub(super) fn each_lost(
        &self,
        clock: &mut Clock,
        visit: &mut dyn FnMut(&Path, bool) -> bool,
    ) -> Option<()> {
        let folder = disk::real(&self.folder).filter(|_| self.what != Discarded::Index);
        let Some(folder) = folder else { return Some(()) };
        let Some(root) = git::root_of(&folder) else { return Some(()) };
        let repository = Repository::open(root)?;
        let Discarded::Untracked(cleaning) = &self.what else {
            let is_named = self.names_in(&repository);
            let named = repository.entries.iter().filter(|entry| is_named(&entry.path));
            for entry in named.take_while(|_| clock.has_time()) {
                let path = root.join(&entry.path);
                // The index is discarded too, so it cannot bring back what is only staged.
                let is_unsaved = repository.may_be_staged(entry) || !repository.has_as_it_is(&path);
                if is_unsaved && !path.is_dir() {
                    visit(&path, false);
                }
            }
            return Some(());
        };
        // Given a path in an ignored folder, git removes that whole folder.
        let mut ignores = Ignores::of(&repository);
        let widened = self.paths.iter().flatten().map(|path| {
            let is_ignored = |folder: &&Path| {
                repository
                    .name_of(folder)
                    .is_some_and(|name| !name.is_empty() && ignores.cover(&name, true))
            };
            let base =
                Selection::of(path).filter(|_| cleaning.ignored).map(|selection| selection.base);
            match base.as_deref().into_iter().flat_map(Path::ancestors).filter(is_ignored).last() {
                Some(folder) => Word::literal(folder.to_string_lossy()),
                None if path.text.contains(['*', '?']) || path.text.contains("/:") => {
                    Word::literal(root.to_string_lossy())
                }
                None => path.clone(),
            }
        });
        let paths = Vec::from_iter(widened);
        // We know of fewer ignore files than git does, so `-X` may take what looks unignored.
        let cleaning = Cleaning {
            unignored: true,
            folders: cleaning.folders || cleaning.ignored,
            ..cleaning.clone()
        };
        cleaning.each_file(&repository, &paths, clock, &mut |path, _| visit(path, true));
        Some(())
    }

    pub(super) fn count(&self, clock: &mut Clock) -> Option<Count> {
        let repository = self.repository()?;
        let also_staged = match &self.what {
            Discarded::Untracked(cleaning) => {
                return cleaning.count(&repository, self.paths.as_ref()?, clock);
            }
            Discarded::Changes { also_staged } => *also_staged,
            Discarded::Index => return None,
        };
        let is_named = self.names_in(&repository);
        let is_staged =
            |entry: &git::Entry| is_named(&entry.path) && repository.may_be_staged(entry);
        let also_staged = also_staged && repository.entries.iter().any(is_staged);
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
            let discard = Discard {
                folder: folder.to_owned(),
                paths: paths.clone(),
                what,
                is_only_files: true,
            };
            discard.count(clock).is_some() || clock.ran_out
        })
    })
}

impl Cleaning {
    fn count(&self, repository: &Repository, paths: &[Word], clock: &mut Clock) -> Option<Count> {
        let mut files = 0;
        self.each_file(repository, paths, clock, &mut |_, is_folder| {
            files += usize::from(!is_folder);
            true
        });
        let text = format!("deletes {}{}", clock.bound(), counted(files, "untracked file"));
        (files > 0).then_some(Count { files, text })
    }

    /// Visits what it removes, as [`walk`] does.
    fn each_file(
        &self,
        repository: &Repository,
        paths: &[Word],
        clock: &mut Clock,
        visit: &mut dyn FnMut(&Path, bool) -> bool,
    ) {
        let mut ignores = Ignores::of(repository);
        for selection in paths.iter().filter_map(Selection::of) {
            walk(&selection, true, clock, &mut |path, is_folder| {
                let Some(name) = repository.name_of(path) else { return false };
                if !is_folder {
                    let is_wanted =
                        if ignores.cover(&name, false) { self.ignored } else { self.unignored };
                    return is_wanted
                        && name != ".git"
                        && !repository.tracks(path)
                        && visit(path, false);
                }
                let is_passed_over =
                    path.join(".git").exists() || (!self.ignored && ignores.cover(&name, true));
                name.is_empty()
                    || repository.tracks_below(path)
                    || (self.folders && !is_passed_over && visit(path, true))
            });
        }
    }
}
