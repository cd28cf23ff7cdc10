//! A project's files, as they are at one moment.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use end_to_end::Console;

#[derive(Debug, PartialEq)]
enum Node {
    File(Vec<u8>, Permissions, SystemTime),
    Link(PathBuf),
    Folder(Permissions),
}

pub struct Tree(BTreeMap<PathBuf, Node>);

impl Tree {
    /// All but the project's own `.git`.
    pub fn of(console: &Console) -> Self {
        let mut tree = Self(BTreeMap::new());
        tree.add(&console.project(), &console.project().join(".git"));
        tree
    }

    fn add(&mut self, folder: &Path, skipped: &Path) {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path != skipped) {
            let found = path.symlink_metadata().unwrap();
            let node = if found.is_symlink() {
                Node::Link(path.read_link().unwrap())
            } else if found.is_dir() {
                self.add(&path, skipped);
                Node::Folder(found.permissions())
            } else {
                Node::File(fs::read(&path).unwrap(), found.permissions(), found.modified().unwrap())
            };
            self.0.insert(path, node);
        }
    }

    /// The paths that are now missing or different. There may be others, since undo removes nothing.
    pub fn changes(&self, console: &Console) -> Vec<&Path> {
        let now = Self::of(console);
        let changed = self.0.iter().filter(|(path, node)| now.0.get(*path) != Some(node));
        changed.map(|(path, _)| path.as_path()).collect()
    }

    #[track_caller]
    pub fn assert_is_in(&self, console: &Console, after: &str) {
        assert_eq!(self.changes(console), Vec::<&Path>::new(), "after {after}");
    }
}
