//! Tells what a build or an install would make again from what would be missed.

use std::path::Path;

use super::Place;
use crate::arguments::{among, fits};
use crate::invocation::Word;
use crate::paths::files::{
    BUILD_FILES, BUILD_FOLDERS, CACHE_FOLDERS, PROJECT_BUILD_FOLDERS, SCRATCH,
};
use crate::paths::names::{follow_links, parts};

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
            let is_in_project = self.is_in_project(&whole);
            [&start, cwd].iter().any(|from| is_build_output(&whole, &from.text, is_in_project))
        };
        seen_from(cwd) && (cwd.is_known() || seen_from(&start))
    }
}

/// Whether the absolute path `whole` is build output, for work done in `project`.
fn is_build_output(whole: &Word, project: &str, is_in_project: bool) -> bool {
    // Deleting a link leaves its target alone, unless a slash follows it.
    let on_disk = Path::new(&whole.text);
    let real = match on_disk.parent().zip(on_disk.file_name()) {
        Some((folder, name)) if !whole.text.ends_with(['/', '.']) => {
            follow_links(folder).map(|folder| [folder, parts(&name.to_string_lossy())].concat())
        }
        _ => follow_links(on_disk),
    };
    let (path, project) = match real.zip(follow_links(Path::new(project))) {
        Some(real) => real,
        None => (parts(&whole.text), parts(project)),
    };
    // A project is not disposable just because it lies under a folder called `build`.
    let shared = path.iter().zip(&project).take_while(|(ours, its)| ours == its).count();
    let own = &path[shared..];
    let Some(last) = own.last() else { return false };
    let inside = if shared == project.len() { own } else { &own[own.len() - 1..] };
    let emptied = own.iter().nth_back(1).filter(|_| last == "*");
    own.iter().any(|part| part == SCRATCH || among(CACHE_FOLDERS, part))
        || [&inside[0], last].into_iter().chain(emptied).any(|name| fits(BUILD_FOLDERS, name))
        || (is_in_project
            && [last].into_iter().chain(emptied).any(|name| among(PROJECT_BUILD_FOLDERS, name)))
        || (is_in_project && fits(BUILD_FILES, last))
}
