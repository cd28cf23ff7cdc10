//! Reads git's index file, versions 2 to 4, as `gitformat-index(5)` describes it.

use std::collections::HashMap;

use super::bytes::{Bytes, hex};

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
    /// One side of a conflict, or a file that is only meant to be added. Neither is anyone's work.
    pub is_placeholder: bool,
}

/// The tree of each folder in which nothing was staged since git last wrote one. A folder has its
/// last slash, and the top one is empty.
pub type Trees = HashMap<String, Vec<u8>>;

#[derive(Debug, Default)]
pub struct Index {
    pub entries: Vec<Entry>,
    pub trees: Trees,
    /// The file with the rest of the entries, if the index is split.
    pub shared: Option<String>,
}

pub const MAX_PATH: usize = 4096;
/// Version 4 stores only what differs from the path before, so a small file can hold long paths.
const MAX_PATH_BYTES: usize = 256 * 1024 * 1024;

pub fn parse(bytes: &[u8], hash_bytes: usize) -> Option<Index> {
    let mut bytes = Bytes(bytes.strip_prefix(b"DIRC")?);
    let version = bytes.number(4).filter(|version| (2..=4).contains(version))?;
    let mut index = Index::default();
    let (mut path, mut room) = (Vec::new(), MAX_PATH_BYTES);
    for _ in 0..bytes.number(4)? {
        let before = bytes.0.len();
        let mut stat = [0; 10];
        for field in &mut stat {
            *field = bytes.number(4)?;
        }
        let [_, _, seconds, nanoseconds, _, _, mode, _, _, size] = stat;
        let object = bytes.take(hash_bytes)?.to_vec();
        let flags = bytes.number(2)?;
        let more_flags = if flags & 0x4000 == 0 { 0 } else { bytes.number(2)? };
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
            is_placeholder: flags & 0x3000 != 0 || more_flags & 0x2000 != 0,
        });
    }
    while bytes.0.len() > hash_bytes {
        let (name, length) = (bytes.take(4)?, bytes.number(4)?);
        match (name, bytes.take(length as usize)?) {
            (b"TREE", tree) => index.trees = trees(Bytes(tree), hash_bytes).unwrap_or_default(),
            (b"link", link) => {
                index.shared = Some(format!("sharedindex.{}", hex(link.get(..hash_bytes)?)))
            }
            _ => {}
        }
    }
    Some(index)
}

/// Each record of the `TREE` extension is a name, a count that is -1 once something has been staged
/// there, and how many subfolders follow.
fn trees(mut tree: Bytes<'_>, hash_bytes: usize) -> Option<Trees> {
    let (mut settled, mut open) = (Trees::new(), Vec::<(String, usize)>::new());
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
            settled.insert(path.clone(), tree.take(hash_bytes)?.to_vec());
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
