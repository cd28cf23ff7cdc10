//! Tells what a build or an install would make again from what would be missed.

use std::path::Path;

use super::Place;
use super::homes::without_drive;
use crate::arguments::{among, fits};
use crate::disk;
use crate::invocation::Word;
use crate::paths::files::{
    self, BUILD_FILES, BUILD_FOLDERS, CACHE_FOLDERS, DATA_FOLDERS, PROJECT_BUILD_FOLDERS,
    PROJECT_MARKS, PROJECT_TEMP_FOLDERS, SCRATCH, USER_CACHES,
};
use crate::paths::names::{follow_links, follow_links_to, parts};
use crate::paths::patterns::below_pattern;

impl Place {
    /// Whether `path` holds only what a build or an install would make again.
    pub(crate) fn is_disposable(&self, cwd: &Word, path: &Word) -> bool {
        if !path.is_known() {
            // A gap could hold `..`, so only a name that comes after every gap counts.
            let is_disposable = |names| fits(names, path.file_name());
            return path.text.contains('$')
                && (is_disposable(BUILD_FOLDERS) || is_disposable(CACHE_FOLDERS));
        }
        // Where a `cd` may have failed, the path must be disposable without it too.
        let start = self.start();
        let seen_from = |cwd| {
            let whole = self.resolve(cwd, path);
            [&start, cwd].iter().any(|from| self.is_build_output(&whole, &from.text))
        };
        seen_from(cwd) && (cwd.is_known() || seen_from(&start))
    }

    /// Whether only tools write the file at `path`, even if git tracks it.
    pub(crate) fn is_generated(&self, cwd: &Word, path: &Word) -> bool {
        let names = parts(&self.resolve(cwd, path).text);
        let own = names.strip_prefix(&parts(&self.project)[..]).unwrap_or_default();
        path.is_known()
            && (own.iter().any(|name| among(CACHE_FOLDERS, name))
                || fits(BUILD_FILES, path.file_name()))
    }

    /// Whether the absolute path `whole` is build output, for work done in `folder`.
    fn is_build_output(&self, whole: &Word, folder: &str) -> bool {
        let real = follow_links_to(&whole.text).zip(follow_links(Path::new(folder)));
        let (path, folder) = real.unwrap_or_else(|| (parts(&whole.text), parts(folder)));
        // A project is not disposable just because it lies under a folder called `build`.
        let shared = path.iter().zip(&folder).take_while(|(ours, its)| ours == its).count();
        let own = &path[shared..];
        let Some(last) = own.last() else { return false };
        let top = if shared == folder.len() { &own[0] } else { last };
        let emptied = own.iter().nth_back(1).filter(|_| last == "*");
        let is_called = |names| [last].into_iter().chain(emptied).any(|name| fits(names, name));
        let has_build_name = fits(BUILD_FOLDERS, top) || is_called(BUILD_FOLDERS);
        if own.iter().any(|name| name == SCRATCH || among(CACHE_FOLDERS, name)) {
            true
        } else if self.is_in_project(whole) {
            has_build_name
                || is_called(PROJECT_BUILD_FOLDERS)
                || own.iter().any(|name| fits(PROJECT_TEMP_FOLDERS, name))
                || fits(BUILD_FILES, last)
        } else {
            self.is_users_cache(&path) || (has_build_name && self.is_in_some_project(whole, &path))
        }
    }

    fn is_users_cache(&self, path: &[String]) -> bool {
        let Some(path) = self.below_home(path) else { return false };
        let below = |pattern: &str| below_pattern(&format!("/{pattern}"), path);
        USER_CACHES.lines().any(|pattern| below(pattern).is_some())
            || files::agent_scratch().filter_map(below).any(|rest| !rest.is_empty())
    }

    /// Whether a folder that is named like build output, outside our project, is another project's.
    fn is_in_some_project(&self, whole: &Word, names: &[String]) -> bool {
        let own = self.below_home(names).unwrap_or(without_drive(names));
        let above = own.len().saturating_sub(1 + usize::from(whole.file_name() == "*"));
        let parent = disk::local(whole)
            .and_then(|path| Some(path.ancestors().nth(own.len() - above)?.to_owned()));
        match parent.and_then(|parent| disk::real(&parent)) {
            Some(parent) => parent
                .ancestors()
                .take(above)
                .any(|folder| PROJECT_MARKS.split('|').any(|mark| folder.join(mark).exists())),
            // What cannot be seen is judged by its name.
            None => above > 0 && (!fits(DATA_FOLDERS, &own[0]) || self.is_beside_project(names)),
        }
    }

    /// Whether `path` is in the project's parent folder, as another worktree of it is.
    fn is_beside_project(&self, path: &[String]) -> bool {
        let project = parts(&self.project);
        let parent = &project[..project.len().saturating_sub(1)];
        path.len() > project.len()
            && path.starts_with(parent)
            && self.below_home(parent).is_some_and(|rest| !rest.is_empty())
    }
}
