//! The files that take the messages of programs in the background, and their size limit.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use crate::home::private_file;

const MAX_BYTES: u64 = 1024 * 1024;
const CHECK: Duration = Duration::from_secs(2);

/// A log as the starter of its program has it.
#[derive(Debug)]
pub(crate) struct Log {
    file: File,
    start: u64,
}

impl Log {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        // A program that fails at each start never lives to do this itself.
        let _ = trim(path);
        let mut file = private_file().create(true).read(true).append(true).open(path)?;
        let start = file.seek(SeekFrom::End(0))?;
        Ok(Self { file, start })
    }

    /// It appends, so the child goes on at the start of a file that has been emptied.
    pub(crate) fn for_child(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// What has been written since it was opened, as far as that is still there.
    pub(crate) fn news(&mut self) -> io::Result<String> {
        let was_emptied = self.file.metadata()?.len() < self.start;
        self.file.seek(SeekFrom::Start(if was_emptied { 0 } else { self.start }))?;
        let mut messages = Vec::new();
        self.file.read_to_end(&mut messages)?;
        Ok(String::from_utf8_lossy(&messages).into_owned())
    }
}

/// Trims the log at `path` for as long as this process runs, on a thread that nothing waits for.
pub fn keep_short(path: PathBuf) {
    thread::spawn(move || {
        loop {
            thread::sleep(CHECK);
            let _ = trim(&path);
        }
    });
}

/// Empties a log that is over the limit, and keeps its end in `NAME.old.log`.
///
/// Renaming it would not do: it is the standard error of a running program and of its children.
fn trim(path: &Path) -> io::Result<()> {
    if fs::metadata(path)?.len() <= MAX_BYTES {
        return Ok(());
    }
    let mut log = File::options().read(true).write(true).open(path)?;
    let mut end = Vec::new();
    log.seek(SeekFrom::End(-MAX_BYTES.cast_signed()))?;
    log.read_to_end(&mut end)?;
    // First, so that a full disk has room for the copy.
    log.set_len(0)?;
    let old = path.with_extension("old.log");
    private_file().write(true).create(true).truncate(true).open(old)?.write_all(&end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_is_emptied_under_its_writer_and_its_end_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.log");
        fs::write(&path, vec![b'x'; MAX_BYTES as usize]).unwrap();
        let mut log = Log::open(&path).unwrap();
        let mut child = log.for_child().unwrap();
        child.write_all(b"before \xff").unwrap();
        assert_eq!(log.news().unwrap(), "before \u{fffd}");

        trim(&path).unwrap();
        child.write_all(b"after").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"after");
        assert_eq!(log.news().unwrap(), "after");
        let old = fs::read(folder.path().join("a.old.log")).unwrap();
        assert!(old.len() as u64 == MAX_BYTES && old.ends_with(b"xbefore \xff"));
    }
}
