//! Appends to the log, picking up from whatever state the last run left it in.

use std::fs::{self, File};
use std::io::{self, Write};

use protocol::{Home, text};
use support::home::{HomeFiles, private_file};

use super::entry::{Entry, Event, FORMAT_VERSION};
use super::gap::Gap;
use super::head::Head;
use super::older;
use super::read::{self, LONGEST_LINE};

const FILE_BYTES: u64 = 64 * 1024 * 1024;

#[derive(Debug)]
pub(crate) struct Writer {
    home: Home,
    gap: Gap,
    /// The last entry and the file's length after it. None until read, and after a failure.
    known: Option<(Head, u64)>,
    /// The length at which a new file is begun.
    pub(super) file_bytes: u64,
}

impl Writer {
    pub fn new(home: Home) -> Self {
        Self { gap: Gap::new(&home), home, known: None, file_bytes: FILE_BYTES }
    }

    /// Whether entries were lost, and the log does not say so yet.
    pub fn has_gap(&self) -> bool {
        self.gap.event().is_some()
    }

    /// Counts entries that never came as far as this writer.
    pub fn note_lost(&mut self, entries: usize) {
        self.gap.widen(entries);
    }

    /// Gives the hash of each of `events`, once they are safely on disk. Otherwise they are a gap.
    pub fn append(&mut self, events: impl IntoIterator<Item = Event>) -> io::Result<Vec<String>> {
        let events = Vec::from_iter(events);
        let count = events.len();
        self.write(events).inspect(|_| self.gap.close()).inspect_err(|_| self.gap.widen(count))
    }

    fn write(&mut self, events: Vec<Event>) -> io::Result<Vec<String>> {
        self.rotate_if_full();
        // Opened afresh, so that nothing goes to a file that has been deleted or replaced.
        let mut file =
            private_file().read(true).append(true).create(true).open(self.home.audit_file())?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        let length = file.metadata()?.len();
        let mut batch = match self.known.take() {
            Some((head, expected)) if expected == length => Batch { head, bytes: Vec::new() },
            _ => self.resume(&mut file)?,
        };
        if let Some(gap) = self.gap.event() {
            batch.push(gap)?;
        }
        let mut hashes = Vec::new();
        for event in events {
            batch.push(event)?;
            hashes.push(batch.head.hash.clone());
        }
        file.write_all(&batch.bytes)?;
        file.sync_data()?;
        if length == 0 {
            self.home.sync()?;
        }
        batch.head.write(&self.home)?;
        self.known = Some((batch.head, length + batch.bytes.len() as u64));
        Ok(hashes)
    }

    /// Only a file that ends as we left it. If this fails, the log goes on in that file.
    fn rotate_if_full(&mut self) {
        if let Some((head, length)) = &mut self.known
            && *length >= self.file_bytes
            && fs::metadata(self.home.audit_file()).is_ok_and(|file| file.len() == *length)
            && older::add(&self.home, head).is_ok()
        {
            *length = 0;
        }
    }

    /// Finds where the chain goes on, and what must be written first to account for damage.
    fn resume(&self, file: &mut File) -> io::Result<Batch> {
        let tail = read::tail(file, LONGEST_LINE)?;
        let mut torn_from = tail.len();
        let mut last = Head::of_empty_log();
        for line in tail.split_inclusive(|&byte| byte == b'\n').rev() {
            if let Some((entry, hash)) = Entry::unseal(line) {
                last = Head::new(entry.seq, hash);
                break;
            }
            torn_from -= line.len();
        }

        let stored = Head::read(&self.home)?;
        let head_lost = stored.is_none() && !tail.is_empty();
        if stored.is_none() && tail.is_empty() {
            last.write(&self.home)?;
        }
        // Going on from a shortened log would hide the cut, so the head wins unless it lags.
        let head = stored.filter(|stored| stored.seq >= last.seq).unwrap_or(last);
        let mut batch = Batch { head, bytes: Vec::new() };
        if tail.last().is_some_and(|&byte| byte != b'\n') {
            batch.bytes.push(b'\n');
        }
        if torn_from < tail.len() {
            batch.push(Event::Torn {
                sha256: text::sha256_hex(tail[torn_from..].trim_ascii_end()),
            })?;
        }
        if head_lost {
            batch.push(Event::HeadLost)?;
        }
        Ok(batch)
    }
}

/// Lines on their way to the file, and the last of them.
struct Batch {
    head: Head,
    bytes: Vec<u8>,
}

impl Batch {
    fn push(&mut self, event: Event) -> io::Result<()> {
        let (seq, prev) = (self.head.seq.saturating_add(1), self.head.hash.clone());
        let entry =
            Entry { version: FORMAT_VERSION, seq, time: jiff::Timestamp::now(), event, prev };
        let (line, hash) = entry.seal()?;
        self.bytes.extend(line);
        self.head = Head::new(seq, hash);
        Ok(())
    }
}
