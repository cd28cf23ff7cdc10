//! What git knows of a folder, read from its files. No `git` is started, because a repository's
//! settings can make almost any git command run a program.

mod bytes;
mod checkout;
mod config;
mod head;
mod ignores;
mod index;
mod objects;
pub mod push;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

pub use checkout::Checkout;
pub use config::{Config, REDIRECTING_VARIABLES};
pub use ignores::Ignores;
pub use index::Entry;

use self::head::Head;
use crate::disk::{self, read_start};
use crate::invocation::Word;
use crate::paths::disk_pattern::PathPattern;
use crate::paths::selection::Selection;

const MAX_INDEX_BYTES: usize = 64 * 1024 * 1024;
const MAX_TEXT_BYTES: usize = 256 * 1024;
/// A larger file whose time has changed counts as changed.
const MAX_HASHED_BYTES: usize = 4 * 1024 * 1024;
const SHA1_BYTES: usize = 20;
const SHA256_BYTES: usize = 32;

#[derive(Debug)]
pub struct Repository {
    /// The top of the working tree.
    pub root: PathBuf,
    git_folder: PathBuf,
    pub entries: Vec<Entry>,
    /// The git folder of this worktree alone.
    own_folder: PathBuf,
    trees: index::Trees,
    /// The index is split, and has newer versions of some entries, which are not followed.
    has_stale_entries: bool,
    head: OnceCell<Head>,
}

/// The top of the working tree that `path` is in.
pub fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| disk::may_exist(folder.join(".git").metadata()))
}

/// The branch that is checked out around `folder`.
pub fn branch_at(folder: &Path) -> Option<String> {
    let (own, _) = folders_of(root_of(folder)?)?;
    branch_of(&own)
}

/// The branch that the git folder `own` has checked out.
fn branch_of(own: &Path) -> Option<String> {
    let head = text_of(&own.join("HEAD"));
    // A repository that keeps its refs in a reftable has this stand-in.
    head.trim()
        .strip_prefix("ref: refs/heads/")
        .filter(|name| *name != ".invalid")
        .map(String::from)
}

/// A small text file, or nothing.
fn text_of(path: &Path) -> String {
    support::text_file::decode(&read_start(path, MAX_TEXT_BYTES).unwrap_or_default())
        .text
        .into_owned()
}

/// The folder that the text of a file such as a worktree's `.git` points to.
fn pointed_to(from: &Path, text: &str) -> Option<PathBuf> {
    disk::local(&Word::literal(from.join(text.trim()).to_string_lossy()))
}

/// Where git keeps the files of the working tree at `root`, and those that all its worktrees share.
pub fn folders_of(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let mut own = root.join(".git");
    if let Some(elsewhere) = text_of(&own).strip_prefix("gitdir:") {
        own = pointed_to(root, elsewhere)?;
    }
    let common = pointed_to(&own, &text_of(&own.join("commondir")))?;
    Some((own, common))
}

impl Repository {
    /// There is none if its index cannot be read.
    pub fn open(root: &Path) -> Option<Self> {
        let (git_folder, common) = folders_of(root)?;
        let is_sha256 =
            text_of(&common.join("config")).to_lowercase().contains("objectformat = sha256");
        let load = |name: &str| match read_start(&git_folder.join(name), MAX_INDEX_BYTES) {
            Ok(bytes) => index::parse(&bytes, if is_sha256 { SHA256_BYTES } else { SHA1_BYTES }),
            Err(error) => (error.kind() == io::ErrorKind::NotFound).then(index::Index::default),
        };
        let index::Index { mut entries, trees, shared } = load("index")?;
        let has_stale_entries = entries.iter().any(|entry| entry.path.is_empty());
        if let Some(shared) = shared {
            entries.extend(load(&shared)?.entries);
        }
        entries.retain(|entry| {
            !entry.path.is_empty() && !entry.path.split('/').any(|name| name == "..")
        });
        entries.sort_by(|one, other| one.path.cmp(&other.path));
        entries.dedup_by(|one, other| one.path == other.path);
        Some(Self {
            root: root.to_owned(),
            git_folder: common,
            entries,
            own_folder: git_folder,
            trees,
            has_stale_entries,
            head: OnceCell::new(),
        })
    }

    /// `path` as the index would name it.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        let names: Vec<_> =
            path.strip_prefix(&self.root).ok()?.iter().map(|name| name.to_string_lossy()).collect();
        Some(names.join("/"))
    }

    /// `selection` as a pattern for the names in the index.
    pub fn pattern_for(&self, selection: &Selection) -> Option<PathPattern> {
        Some(selection.pattern_below(&self.name_of(&selection.base)?))
    }

    pub fn tracks(&self, path: &Path) -> bool {
        self.entry_for(path).is_some()
    }

    /// Whether it tracks any file below `folder`.
    pub fn tracks_below(&self, folder: &Path) -> bool {
        let Some(prefix) = self.name_of(folder).map(|name| name + "/") else { return false };
        let next = self.entries.partition_point(|entry| entry.path < prefix);
        self.entries.get(next).is_some_and(|entry| entry.path.starts_with(&prefix))
    }

    /// Whether the index has the file at `path` just as it is now.
    pub fn has_as_it_is(&self, path: &Path) -> bool {
        self.entry_for(path).is_some_and(|entry| !entry.is_elsewhere && !self.has_changed(entry))
    }

    /// Whether `entry` may differ from the last commit.
    pub fn may_be_staged(&self, entry: &Entry) -> bool {
        let head = self.head.get_or_init(|| {
            Head::read(&self.own_folder, &self.git_folder, &self.trees)
                .unwrap_or_else(|| Head::guess(&self.trees))
        });
        !head.has(entry) || (self.has_stale_entries && !head.is_settled(entry))
    }

    /// Whether `entry` may be a version that is neither in the last commit nor in the file.
    pub fn may_be_only_staged(&self, entry: &Entry) -> bool {
        !entry.is_placeholder
            && self.may_be_staged(entry)
            && (self.has_stale_entries || self.has_changed(entry))
    }

    fn entry_for(&self, path: &Path) -> Option<&Entry> {
        let name = self.name_of(path)?;
        self.entries.get(self.entries.binary_search_by(|entry| entry.path.cmp(&name)).ok()?)
    }

    /// Whether the file differs from what was last added.
    pub fn has_changed(&self, entry: &Entry) -> bool {
        let path = self.root.join(&entry.path);
        if entry.is_elsewhere || !path.starts_with(&self.root) {
            return false;
        }
        let Ok(now) = fs::symlink_metadata(&path) else { return true };
        let modified = now.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let modified = modified.map(|time| (time.as_secs() as u32, time.subsec_nanos()));
        // Git stores a size of 0 for a file that it must look at again.
        if now.len() as u32 != entry.size && entry.size != 0 {
            return true;
        }
        if (modified == Some(entry.modified) && now.len() as u32 == entry.size) || now.is_symlink()
        {
            return false;
        }
        let mut hash = sha1_smol::Sha1::from(format!("blob {}\0", now.len()));
        hash.update(&read_start(&path, MAX_HASHED_BYTES).unwrap_or_default());
        hash.digest().bytes()[..] != entry.object[..]
    }
}
