//! `audit.head`: the last entry that is known to have reached the disk.

use std::io::{self, Write};
use std::path::PathBuf;

use protocol::Home;
use serde::{Deserialize, Serialize};
use support::home::private_file;

use super::entry::{FORMAT_VERSION, NO_HASH};

/// Always the same size, so that it can be rewritten in place, even on a full disk.
const FILE_BYTES: usize = 128;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Head {
    #[serde(rename = "v")]
    version: u32,
    pub seq: u64,
    pub hash: String,
}

impl Head {
    pub fn new(seq: u64, hash: String) -> Self {
        Self { version: FORMAT_VERSION, seq, hash }
    }

    pub fn of_empty_log() -> Self {
        Self::new(0, NO_HASH.to_owned())
    }

    pub fn file(home: &Home) -> PathBuf {
        home.path().join("audit.head")
    }

    /// None if the file is missing or damaged.
    pub fn read(home: &Home) -> io::Result<Option<Self>> {
        match std::fs::read(Self::file(home)) {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A head that lags behind the log is harmless, so only a new one has to be synced.
    pub fn write(&self, home: &Home) -> io::Result<()> {
        let mut file =
            private_file().write(true).create(true).truncate(false).open(Self::file(home))?;
        let is_new = file.metadata()?.len() != FILE_BYTES as u64;
        let json = serde_json::to_string(self)?;
        file.write_all(format!("{json:<width$}\n", width = FILE_BYTES - 1).as_bytes())?;
        if is_new {
            file.set_len(FILE_BYTES as u64)?;
            file.sync_all()?;
        }
        Ok(())
    }
}
