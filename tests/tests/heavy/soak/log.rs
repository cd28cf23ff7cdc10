//! Follows the audit log as it grows, with none of the broker's code.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::history::Line;

pub struct Log {
    path: PathBuf,
    file: Option<BufReader<File>>,
    unfinished: Vec<u8>,
}

impl Log {
    pub fn at(path: PathBuf) -> Self {
        Self { path, file: None, unfinished: Vec::new() }
    }

    /// The lines since the last look. Torn ones are for `midi-console audit` to judge.
    pub fn news(&mut self) -> Vec<Line> {
        let newest = fs::metadata(&self.path).ok().map(|it| it.ino());
        let open = self.file.as_ref().map(|it| it.get_ref().metadata().unwrap().ino());
        let mut lines = self.read_on();
        if newest.is_some() && newest != open {
            self.file = Some(BufReader::new(File::open(&self.path).unwrap()));
            lines.extend(self.read_on());
        }
        lines
    }

    fn read_on(&mut self) -> Vec<Line> {
        let mut lines = Vec::new();
        while let Some(file) = &mut self.file
            && file.read_until(b'\n', &mut self.unfinished).unwrap() > 0
        {
            let line = serde_json::from_slice(&self.unfinished).ok();
            if line.is_some() || self.unfinished.ends_with(b"\n") {
                self.unfinished.clear();
            }
            lines.extend(line);
        }
        lines
    }
}
