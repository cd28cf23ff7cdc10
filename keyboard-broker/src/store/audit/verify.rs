//! Checks the whole chain, without holding it in memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use protocol::{Home, text};
use support::home::HomeFiles;

use super::head::Head;
use super::read::LONGEST_LINE;
use super::{Entry, Event, gap, older};

/// A log whose chain is whole.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub entries: u64,
    /// Lines of the newest file that a crash left unfinished. What they recorded as a yes never took effect.
    pub torn_lines: Vec<u64>,
    /// The number of each entry that stands for lost ones, and how many those were, if known.
    pub gaps: Vec<(u64, Option<usize>)>,
    /// Entries were lost after the last one, and the log has not been written since.
    pub ends_in_gap: bool,
}

/// Where the log is damaged, and how.
#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error("line {line} was changed")]
    Changed { line: u64 },
    #[error(
        "line {line} holds entry {found} where entry {expected} belongs: lines were removed or reordered"
    )]
    OutOfOrder { line: u64, expected: u64, found: u64 },
    #[error("line {line} does not follow from the line before it: one of them was replaced")]
    Replaced { line: u64 },
    #[error("the log was cut off after line {line}: it has {found} of its {expected} entries")]
    CutOff { line: u64, expected: u64, found: u64 },
    #[error("the whole log was removed or emptied: it had {expected} entries")]
    Missing { expected: u64 },
    #[error(
        "audit.head was missing or damaged at line {line}, so entries may have been cut off there"
    )]
    HeadLost { line: u64 },
    #[error("in {file}, {damage}")]
    InOlder { file: String, damage: Box<VerifyError> },
    #[error("cannot read the log: {0}")]
    Io(#[from] io::Error),
}

/// Checks that no line of the log was changed, removed or moved.
pub fn verify(home: &Home) -> Result<Report, VerifyError> {
    loop {
        let older = older::files(home)?;
        let verdict = verify_with(home, &older);
        // A running broker may have begun a new file meanwhile.
        if older == older::files(home)? {
            return verdict;
        }
    }
}

fn verify_with(home: &Home, older: &[PathBuf]) -> Result<Report, VerifyError> {
    // Before the log: a running broker removes the marker only once the log has the gap.
    let ends_in_gap = gap::marker(home).is_set();
    // The head first: a running broker writes it last, so it is never ahead of what is read next.
    let mut chain = Chain::new(Head::read(home)?);
    for path in older {
        chain.read_older(path).map_err(|damage| VerifyError::InOlder {
            file: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            damage: damage.into(),
        })?;
    }
    chain.read(&home.audit_file())?;
    chain.finish(ends_in_gap)
}

struct Chain {
    head: Option<Head>,
    last: Head,
    line: u64,
    /// Where the lines since the last entry begin, and their bytes. A crash may explain them.
    unexplained: Option<(u64, Vec<u8>)>,
    torn_lines: Vec<u64>,
    gaps: Vec<(u64, Option<usize>)>,
}

impl Chain {
    fn new(head: Option<Head>) -> Self {
        Self {
            head,
            last: Head::of_empty_log(),
            line: 0,
            unexplained: None,
            torn_lines: Vec::new(),
            gaps: Vec::new(),
        }
    }

    fn read(&mut self, path: &Path) -> Result<(), VerifyError> {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            file => BufReader::new(file?),
        };
        let mut line = Vec::new();
        while file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            self.push(&line)?;
            line.clear();
        }
        Ok(())
    }

    /// Such a file was whole when it was put by, so no crash can have torn its end.
    fn read_older(&mut self, path: &Path) -> Result<(), VerifyError> {
        self.read(path)?;
        (self.line, self.torn_lines) = (0, Vec::new());
        self.unexplained.take().map_or(Ok(()), |(line, _)| Err(VerifyError::Changed { line }))
    }

    fn push(&mut self, bytes: &[u8]) -> Result<(), VerifyError> {
        self.line += 1;
        let line = self.line;
        let Some((entry, hash)) = Entry::unseal(bytes) else {
            let (first, gathered) = self.unexplained.get_or_insert((line, Vec::new()));
            gathered.extend(bytes);
            let too_much = gathered.len() as u64 > LONGEST_LINE;
            return if too_much { Err(VerifyError::Changed { line: *first }) } else { Ok(()) };
        };
        let expected = self.last.seq + 1;
        if let Some((first, gathered)) = self.unexplained.take() {
            let torn = Event::Torn { sha256: text::sha256_hex(gathered.trim_ascii_end()) };
            if entry.event != torn || entry.seq != expected {
                return Err(VerifyError::Changed { line: first });
            }
            self.torn_lines.push(first);
        }
        if entry.seq != expected {
            return Err(VerifyError::OutOfOrder { line, expected, found: entry.seq });
        }
        if entry.prev != self.last.hash {
            return Err(VerifyError::Replaced { line });
        }
        if self.head.as_ref().is_some_and(|head| head.seq == entry.seq && head.hash != hash) {
            return Err(VerifyError::Changed { line });
        }
        if entry.event == Event::HeadLost {
            return Err(VerifyError::HeadLost { line });
        }
        if let Event::Gap { entries } = entry.event {
            self.gaps.push((entry.seq, entries));
        }
        self.last = Head::new(entry.seq, hash);
        Ok(())
    }

    fn finish(mut self, ends_in_gap: bool) -> Result<Report, VerifyError> {
        let (line, found) = (self.line, self.last.seq);
        let expected = match self.head {
            Some(head) => head.seq,
            None if line == 0 && found == 0 => 0,
            None => return Err(VerifyError::HeadLost { line }),
        };
        match self.unexplained {
            // A crash leaves a line without its newline, and never one that the head counts.
            Some((line, bytes)) if bytes.ends_with(b"\n") => {
                return Err(VerifyError::Changed { line });
            }
            Some((first, _)) if found < expected => {
                return Err(VerifyError::CutOff { line: first - 1, expected, found });
            }
            Some((first, _)) => self.torn_lines.push(first),
            None if found < expected && line == 0 && found == 0 => {
                return Err(VerifyError::Missing { expected });
            }
            None if found < expected => return Err(VerifyError::CutOff { line, expected, found }),
            None => {}
        }
        Ok(Report { entries: found, torn_lines: self.torn_lines, gaps: self.gaps, ends_in_gap })
    }
}
