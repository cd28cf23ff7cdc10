//! The projects whose own settings are worth checking.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;

/// Those that an agent has on record, the current folder, and the root of its repository.
pub fn with_current(recorded: impl IntoIterator<Item = String>) -> BTreeSet<PathBuf> {
    let current = env::current_dir().ok();
    let mut above = current.iter().flat_map(|folder| folder.ancestors());
    let root = above.find(|folder| folder.join(".git").exists()).map(PathBuf::from);
    let folders = recorded.into_iter().map(PathBuf::from).chain(current.clone()).chain(root);
    // In the user's folder, a project's settings would be the person's own.
    folders.filter(|folder| Some(folder) != env::home_dir().as_ref()).collect()
}
