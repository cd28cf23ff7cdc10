//! Home folders, which are known by their place too, since a call may name another user's.

use std::path::{Path, PathBuf};

use super::Place;
use crate::arguments::fits;
use crate::invocation::Word;
use crate::paths::names::{below, follow_links, parts};

impl Place {
    /// What is left of `path` below a home folder, if it is in one.
    pub(crate) fn below_home<'a>(&self, path: &'a [String]) -> Option<&'a [String]> {
        below(&parts(&self.user), path).or(match without_drive(path) {
            [users, _, rest @ ..] if fits("home|users", users) => Some(rest),
            [root, rest @ ..] if root == "root" => Some(rest),
            _ => None,
        })
    }

    /// Whether a start-up file's name, which begins at `start` among the `names` of `path`, is only
    /// that of a copy, as in a repository of dotfiles. It is not if the real one is a link to it.
    pub(super) fn is_copy(&self, path: &Word, names: &[String], start: usize) -> bool {
        let is_nested = match self.below_home(&names[..start]) {
            Some(rest) => !rest.is_empty(),
            // Any other folder may be some user's home.
            None => start > 0 && (self.is_in_project(path) || self.is_in_temp(path)),
        };
        if !is_nested || path.text.contains('$') {
            return false;
        }
        // `names` are in lower case, so the real file's name is taken from the path as written.
        let written = Vec::from_iter(Path::new(&path.text).components());
        let own = &written[written.len().saturating_sub(names.len() - start)..];
        let real = Path::new(&self.user).join(PathBuf::from_iter(own));
        let leads_to = follow_links(Path::new(&path.text));
        leads_to.is_none() || follow_links(&real) != leads_to
    }
}

/// `path` without its drive, however Windows, Git's bash, WSL or macOS writes that.
pub fn without_drive(path: &[String]) -> &[String] {
    match path {
        [drive, rest @ ..] if fits("?:|?", drive) => rest,
        [mounts, drive, rest @ ..] if fits("mnt|cygdrive", mounts) && drive.len() == 1 => rest,
        [mounts, _, rest @ ..] if mounts == "volumes" => rest,
        _ => path,
    }
}
