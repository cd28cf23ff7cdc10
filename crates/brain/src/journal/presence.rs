//! Tells a run that is going from one that has crashed, by a lock that dies with its process.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use protocol::Home;
use support::home::private_file;

#[derive(Debug)]
pub struct Presence {
    _lock: File,
    path: PathBuf,
}

impl Presence {
    /// The lock is shared, since it is the device's lease that keeps a second brain out.
    pub fn announce(home: &Home, run: &str) -> io::Result<Self> {
        let path = path(home, run);
        let lock = private_file().create(true).read(true).write(true).open(&path)?;
        lock.lock_shared()?;
        Ok(Self { _lock: lock, path })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub fn is_live(home: &Home, run: &str) -> bool {
    let is_locked = |file: File| matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    run.chars().all(|c| c.is_ascii_alphanumeric())
        && File::open(path(home, run)).is_ok_and(is_locked)
}

fn path(home: &Home, run: &str) -> PathBuf {
    home.path().join(format!("run-{run}.lock"))
}
