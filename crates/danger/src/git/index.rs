//! Reads git's index file, versions 2 to 4, as `gitformat-index(5)` describes it.

use std::collections::HashSet;

/// A file that git tracks, as it was when it was last added.
#[derive(Debug)]
pub struct Entry {
    pub path: String,
    pub size: u32,
    /// Seconds and nanoseconds.
    pub modified: (u32, u32),
    pub object: Vec<u8>,
    /// A submodule, or a file that a sparse checkout leaves out.
    pub is_elsewhere: bool,
}

#[derive(Debug, Default)]
pub struct Index {
    pub entries: Vec<Entry>,
    /// Something was added or removed since git last wrote a tree from it.
    pub may_have_staged: bool,
    /// The folders, each with its last slash, in which nothing was. The top one is empty.
    pub settled_folders: HashSet<String>,
    /// The file with the rest of the entries, if the index is split.
    pub shared: Option<String>,
}

const MAX_PATH: usize = 4096;
/// Version 4 stores only what differs from the path before, so a small file can hold long paths.
const MAX_PATH_BYTES: usize = 256 * 1024 * 1024;

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(count)?;
        self.0 = rest;
        Some(taken)
    }

    fn until(&mut self, end: u8) -> Option<&'a [u8]> {
        let taken = self.take(self.0.iter().position(|&byte| byte == end)? + 1)?;
        Some(&taken[..taken.len() - 1])
    }

    fn number(&mut self, bytes: usize) -> Option<u32> {
        Some(self.take(bytes)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    fn varint(&mut self) -> Option<usize> {
        let mut value = 0_usize;
        loop {
            let byte = self.number(1)? as usize;
            value = value.checked_mul(128)? | byte & 127;
            if byte < 128 {
                return Some(value);
            }
            value = value.checked_add(1)?;
        }
    }
}

pub fn parse(bytes: &[u8], hash_bytes: usize) -> Option<Index> {
    let mut bytes = Bytes(bytes.strip_prefix(b"DIRC")?);
    let version = bytes.number(4).filter(|version| (2..=4).contains(version))?;
    let mut index = Index { may_have_staged: true, ..Index::default() };
    let (mut path, mut room) = (Vec::new(), MAX_PATH_BYTES);
    for _ in 0..bytes.number(4)? {
        let before = bytes.0.len();
        let mut stat = [0; 10];
        for field in &mut stat {
            *field = bytes.number(4)?;
        }
        let [_, _, seconds, nanoseconds, _, _, mode, _, _, size] = stat;
        let object = bytes.take(hash_bytes)?.to_vec();
        let more_flags = if bytes.number(2)? & 0x4000 == 0 { 0 } else { bytes.number(2)? };
        let kept = if version == 4 { path.len().checked_sub(bytes.varint()?)? } else { 0 };
        path.truncate(kept);
        path.extend(bytes.take(bytes.0.iter().take(MAX_PATH).position(|&byte| byte == 0)?)?);
        bytes.take(if version == 4 { 1 } else { 8 - (before - bytes.0.len()) % 8 })?;
        room = room.checked_sub(path.len())?;
        index.entries.push(Entry {
            path: String::from_utf8_lossy(&path).into_owned(),
            size,
            modified: (seconds, nanoseconds),
            object,
            is_elsewhere: mode >> 12 == 0o16 || more_flags & 0x4000 != 0,
        });
    }
    while bytes.0.len() > hash_bytes {
        let (name, length) = (bytes.take(4)?, bytes.number(4)?);
        match (name, bytes.take(length as usize)?) {
            (b"TREE", tree) => {
                index.may_have_staged = tree.starts_with(b"\0-");
                index.settled_folders =
                    settled_folders(Bytes(tree), hash_bytes).unwrap_or_default();
            }
            (b"link", link) => {
                let hash = link.get(..hash_bytes)?.iter().map(|byte| format!("{byte:02x}"));
                index.shared = Some(format!("sharedindex.{}", hash.collect::<String>()));
            }
            _ => {}
        }
    }
    Some(index)
}

/// Each record of the `TREE` extension is a name, a count that is -1 once something has been staged
/// there, and how many subfolders follow.
fn settled_folders(mut tree: Bytes<'_>, hash_bytes: usize) -> Option<HashSet<String>> {
    let (mut settled, mut open) = (HashSet::new(), Vec::<(String, usize)>::new());
    while !tree.0.is_empty() {
        let name = String::from_utf8_lossy(tree.until(0)?);
        let is_settled = !tree.until(b' ')?.starts_with(b"-");
        let subfolders = str::from_utf8(tree.until(b'\n')?).ok()?.parse().ok()?;
        while open.pop_if(|(_, left)| *left == 0).is_some() {}
        let path = open.last_mut().map_or_else(String::new, |(parent, left)| {
            *left -= 1;
            format!("{parent}{name}/")
        });
        if is_settled {
            tree.take(hash_bytes)?;
            settled.insert(path.clone());
        }
        open.push((Some(path).filter(|path| path.len() <= MAX_PATH)?, subfolders));
    }
    Some(settled)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_damaged_index_never_panics() {
        for version in [2, 4] {
            let mut good = [&b"DIRC\0\0\0"[..], &[version, 0, 0, 0, 1], &[0; 62]].concat();
            good.extend(if version == 4 { &b"\0a\0"[..] } else { b"a\0" });
            good.extend(b"TREE\0\0\0\x02\0-".iter().chain(&[0; 20]));
            assert_eq!(parse(&good, 20).unwrap().entries[0].path, "a");
            for at in 0..good.len() {
                parse(&good[..at], 20);
                for byte in 0..=u8::MAX {
                    let mut damaged = good.clone();
                    damaged[at] = byte;
                    parse(&damaged, 20);
                }
            }
        }
    }
}
