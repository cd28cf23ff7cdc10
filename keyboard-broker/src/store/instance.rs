//! One broker per home.

use std::fs::{File, TryLockError};

use anyhow::{Context, bail};
use protocol::{Home, transport};
use support::home::{HomeFiles, private_file};
use support::run_record;

/// Held for as long as the broker runs. The OS frees it however the broker ends.
#[derive(Debug)]
pub struct Instance {
    _lock: File,
}

impl Instance {
    pub fn claim(home: &Home) -> anyhow::Result<Self> {
        let folder = home.path().display();
        let path = home.lock_file();
        let lock = home
            .create()
            .and_then(|()| private_file().write(true).create(true).truncate(false).open(path))
            .with_context(|| {
                format!("cannot write in {folder}; fix that, or choose another --home")
            })?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                let pid = transport::broker_pid(home)
                    .ok()
                    .or_else(|| run_record::running_pid(home))
                    .map(|pid| format!(" (process {pid})"))
                    .unwrap_or_default();
                bail!(
                    "a broker is already running for {folder}{pid}; end it with `midi-console quit`, or choose another --home"
                )
            }
            Err(TryLockError::Error(error)) => Err(error)
                .with_context(|| format!("cannot lock {folder}; choose a --home on a local disk")),
        }
    }
}
