//! Reads the end of the log, however long the log is.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use protocol::Home;
use support::home::HomeFiles;

use super::{Entry, older};

/// Far more than an entry can be, so that a damaged file cannot fill the memory.
pub(super) const LONGEST_LINE: u64 = 256 * 1024;
const TYPICAL_LINE: u64 = 1024;

/// The last `count` intact entries, oldest first. This does not check the chain.
pub fn recent(home: &Home, count: usize) -> io::Result<Vec<Entry>> {
    let mut entries = recent_in(&home.audit_file(), count)?;
    let mut older = older::files(home)?;
    while entries.len() < count
        && let Some(file) = older.pop()
    {
        let earlier = recent_in(&file, count - entries.len())?;
        entries.splice(..0, earlier);
    }
    Ok(entries)
}

fn recent_in(path: &Path, count: usize) -> io::Result<Vec<Entry>> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened?,
    };
    let mut window = TYPICAL_LINE.saturating_mul(count.max(1) as u64);
    loop {
        let tail = tail(&mut file, window)?;
        let lines = tail.rsplit(|&byte| byte == b'\n');
        let mut entries: Vec<_> =
            lines.filter_map(Entry::unseal).map(|(entry, _)| entry).take(count).collect();
        if entries.len() == count || (tail.len() as u64) < window {
            entries.reverse();
            return Ok(entries);
        }
        window = window.saturating_mul(4);
    }
}

/// Up to the last `bytes` of `file`.
pub(super) fn tail(file: &mut File, bytes: u64) -> io::Result<Vec<u8>> {
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(bytes)))?;
    let mut tail = Vec::new();
    file.take(bytes.min(length)).read_to_end(&mut tail)?;
    Ok(tail)
}
