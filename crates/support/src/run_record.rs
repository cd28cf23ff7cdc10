//! `broker.json`: how the broker was started, so that one that dies can be started again.
//!
//! A broker writes the file and holds a lock on it. Quitting removes it. So a file that nobody
//! holds was left by a broker that died.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use protocol::Home;
use serde::{Deserialize, Serialize};

use crate::home::private_file;
use crate::{environment, os, text_file};

const FORMAT_VERSION: u32 = 1;

/// What a broker is started with.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunRecord {
    #[serde(deserialize_with = "text_file::format_version::<_, FORMAT_VERSION>")]
    version: u32,
    /// Its options, without `--home`.
    pub options: Vec<String>,
    /// The few variables that our programs in the background keep.
    pub(crate) environment: BTreeMap<String, String>,
}

impl RunRecord {
    /// `options`, with this process's environment.
    pub fn new(options: Vec<String>) -> Self {
        let variables = environment::kept()
            .filter_map(|(name, value)| Some((name.to_owned(), value.into_string().ok()?)));
        Self { version: FORMAT_VERSION, options, environment: variables.collect() }
    }

    /// The record of a broker that has not quit. A damaged one has no options.
    pub fn read(home: &Home) -> Option<Self> {
        let text = text_file::read_if_present(&file(home)).transpose()?;
        let record = text.ok().and_then(|text| serde_json::from_str(&text).ok());
        Some(record.unwrap_or_else(|| Self::new(Vec::new())))
    }

    /// Writes the record of this process, which counts as running while the result is open.
    pub fn write(&self, home: &Home) -> io::Result<File> {
        let mut record = private_file().write(true).create(true).truncate(true).open(file(home))?;
        os::hold(&record)?;
        // On a full disk the empty file still tells that there was a broker, and which.
        let _ = record.write_all(format!("{}\n", serde_json::to_string(self)?).as_bytes());
        Ok(record)
    }
}

/// The process id of the running broker, which the OS knows even if the socket was deleted.
pub fn running_pid(home: &Home) -> Option<u32> {
    os::holder(&File::open(file(home)).ok()?)
}

/// Keeps the broker from being started again after it ends.
pub fn remove(home: &Home) {
    // This fails in a folder that cannot be written, where no broker can start either.
    let _ = fs::remove_file(file(home));
}

fn file(home: &Home) -> PathBuf {
    home.path().join("broker.json")
}
