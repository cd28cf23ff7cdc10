//! Reads the end of the log, however long the log is.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use jiff::Timestamp;
use protocol::Home;
use support::home::HomeFiles;

use super::{Entry, older};

/// Far more than an entry can be, so that a damaged file cannot fill the memory.
pub(super) const LONGEST_LINE: u64 = 256 * 1024;
/// How much of a file's end is read at first. It holds a day's entries.
const FIRST_WINDOW: u64 = 256 * 1024;

/// The last `count` intact entries from `since` on that `is_wanted` takes, oldest first. This does
/// not check the chain.
pub fn recent(
    home: &Home,
    count: usize,
    since: Timestamp,
    is_wanted: impl Fn(&Entry) -> bool,
) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for path in [home.audit_file()].into_iter().chain(older::files(home)?.into_iter().rev()) {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        let (from_newer_files, mut window) = (entries.len(), FIRST_WINDOW);
        loop {
            entries.truncate(from_newer_files);
            let tail = tail(&mut file, window)?;
            for (entry, _) in tail.rsplit(|&byte| byte == b'\n').filter_map(Entry::unseal) {
                if entries.len() == count || entry.time < since {
                    entries.reverse();
                    return Ok(entries);
                }
                entries.extend(is_wanted(&entry).then_some(entry));
            }
            if (tail.len() as u64) < window {
                break;
            }
            window *= 8;
        }
    }
    entries.reverse();
    Ok(entries)
}

/// Up to the last `bytes` of `file`.
pub(super) fn tail(file: &mut File, bytes: u64) -> io::Result<Vec<u8>> {
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(bytes)))?;
    let mut tail = Vec::new();
    file.take(bytes.min(length)).read_to_end(&mut tail)?;
    Ok(tail)
}
