//! The projects whose own settings are worth checking.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;

use support::text_file;

/// Those that an agent has on record, the current folder, and the root of its repository.
pub fn with_current(recorded: impl IntoIterator<Item = String>) -> BTreeSet<PathBuf> {
    let current = env::current_dir().ok();
    let mut above = current.iter().flat_map(|folder| folder.ancestors());
    let root = above.find(|folder| folder.join(".git").exists()).map(PathBuf::from);
    let folders = recorded.into_iter().map(PathBuf::from).chain(current.clone()).chain(root);
    // In the user's folder, a project's settings would be the person's own.
    folders.filter(|folder| Some(folder) != env::home_dir().as_ref()).collect()
}

/// What `warnings` finds in the current project's `files`.
pub fn switches(files: &[&str], warnings: fn(&str) -> Vec<String>) -> Vec<(PathBuf, String)> {
    let projects = with_current([]);
    let paths = projects.iter().flat_map(|project| files.iter().map(|file| project.join(file)));
    switches_in(paths, warnings)
}

/// What `warnings` finds in each of the files that exist.
pub fn switches_in(
    files: impl IntoIterator<Item = PathBuf>,
    warnings: fn(&str) -> Vec<String>,
) -> Vec<(PathBuf, String)> {
    let of_file = |file: PathBuf| {
        let found = warnings(&text_file::read(&file).unwrap_or_default());
        found.into_iter().map(move |warning| (file.clone(), warning))
    };
    files.into_iter().flat_map(of_file).collect()
}
