//! What the last commit holds, which tells what is staged.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::bytes::{Bytes, unhex};
use super::checkout::packed_ref;
use super::index::{Entry, MAX_PATH, Trees};
use super::objects::Objects;
use super::{branch_of, text_of};

#[derive(Debug, Default)]
pub struct Head {
    /// The folders, each with its last slash, that the index has just as they were committed.
    settled: HashSet<String>,
    /// The object of each file in the other folders.
    files: HashMap<String, Vec<u8>>,
}

impl Head {
    /// Only folders that differ from the index's `trees` are read. Those trees alone cannot be
    /// trusted, since git also writes them for a commit that a hook then refuses.
    pub fn read(own: &Path, common: &Path, trees: &Trees) -> Option<Self> {
        let commit = match branch_of(own).map(|branch| format!("refs/heads/{branch}")) {
            None => text_of(&own.join("HEAD")),
            Some(name) => {
                let loose = Some(text_of(&common.join(&name))).filter(|text| !text.is_empty());
                // A new branch has no commit yet.
                let Some(commit) = loose.or_else(|| packed_ref(common, &name)) else {
                    return Some(Self::default());
                };
                commit
            }
        };
        let mut objects = Objects::in_folder(&common.join("objects"));
        let commit = objects.read(&unhex(commit.trim().as_bytes())?)?;
        let top = unhex(Bytes(commit.strip_prefix(b"tree ")?).until(b'\n')?)?;
        let (mut head, mut waiting) = (Self::default(), vec![(String::new(), top)]);
        while let Some((folder, name)) = waiting.pop() {
            if trees.get(&folder) == Some(&name) {
                head.settled.insert(folder);
                continue;
            }
            let tree = objects.read(&name)?;
            let mut rest = Bytes(&tree);
            while !rest.0.is_empty() {
                let is_folder = rest.until(b' ')? == b"40000";
                let path = format!("{folder}{}", String::from_utf8_lossy(rest.until(0)?));
                let object = rest.take(name.len()).filter(|_| path.len() <= MAX_PATH)?.to_vec();
                objects.spend(path.len())?;
                if is_folder {
                    waiting.push((path + "/", object));
                } else {
                    head.files.insert(path, object);
                }
            }
        }
        Some(head)
    }

    /// For a commit that cannot be read, the folders in which the index shows nothing staged.
    pub fn guess(trees: &Trees) -> Self {
        Self { settled: trees.keys().cloned().collect(), ..Self::default() }
    }

    pub fn has(&self, entry: &Entry) -> bool {
        self.is_settled(entry) || self.files.get(&entry.path) == Some(&entry.object)
    }

    pub fn is_settled(&self, entry: &Entry) -> bool {
        let ends = entry.path.match_indices('/').map(|(at, _)| at + 1);
        [0].into_iter().chain(ends).any(|end| self.settled.contains(&entry.path[..end]))
    }
}
