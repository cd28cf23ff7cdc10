//! Where an agent keeps its files, and which of them the danger judgement protects.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

/// An agent's own folder.
#[derive(Debug, Clone, Copy)]
pub struct Folder {
    /// Its name in the user's folder and in a project, such as `.claude`.
    pub usual: &'static str,
    /// The environment variable that moves it.
    pub variable: &'static str,
}

/// The files by which a call could switch an agent's hooks off, or take its login.
///
/// Each is a pattern in lower case, as in the danger judgement's `rules::files`: it may start at any
/// depth, covers all that is below it, and has `|` between the names that one part may have.
#[derive(Debug, Clone, Copy)]
pub struct Protected {
    /// The patterns use its usual name, and apply wherever it has been moved.
    pub folder: Folder,
    /// Changing one of these needs a hold.
    pub settings: &'static [&'static str],
    /// Skills and the like. Changing one needs a hold if that adds hooks, tools or commands.
    pub texts: &'static [&'static str],
    /// What is in these is of use to one session only, and may be deleted.
    pub scratch: &'static [&'static str],
    /// Reading one of these needs a hold.
    pub secrets: &'static [&'static str],
}

impl Protected {
    /// For an agent with no other files that matter.
    pub const fn only(folder: Folder, settings: &'static [&'static str]) -> Self {
        Self { folder, settings, texts: &[], scratch: &[], secrets: &[] }
    }
}

impl Folder {
    /// Where the variable has moved it, if anywhere.
    pub(crate) fn moved(self) -> Option<PathBuf> {
        env::var_os(self.variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }

    pub(crate) fn find(self) -> Option<PathBuf> {
        self.moved().or_else(|| Some(env::home_dir()?.join(self.usual)))
    }

    /// As [`Self::find`], for a path that is shown or written down.
    pub(crate) fn absolute(self) -> Result<PathBuf> {
        let homeless = || format!("cannot find your home folder; set {}", self.variable);
        Ok(path::absolute(self.find().with_context(homeless)?)?)
    }

    /// The real paths of the folders of this name in `cwd` and above, but for the user's own.
    pub(crate) fn in_projects(self, cwd: &Path) -> impl Iterator<Item = PathBuf> {
        let within = move |parent: &Path| fs::canonicalize(parent.join(self.usual)).ok();
        let users = env::home_dir().and_then(|user| within(&user));
        cwd.ancestors().filter_map(within).filter(move |folder| Some(folder) != users.as_ref())
    }
}
