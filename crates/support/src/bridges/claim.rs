//! The file lock that lets only one bridge serve an address.

use std::io;
use std::path::PathBuf;

use protocol::Home;

use super::files::Files;
use crate::file_lock::FileLock;

/// Keeps other bridges of this home away from an address, until it is dropped.
#[derive(Debug)]
pub struct Claim {
    files: Files,
    _lock: FileLock,
}

impl Claim {
    /// Claims `address`, unless another bridge has it. Finding that out blocks for about 0.1 s.
    pub fn take(home: &Home, address: &str) -> io::Result<Option<Self>> {
        let files = Files::of(home, address);
        Ok(FileLock::take(&files.claimed, FileLock::GLANCE)?.map(|_lock| Self { files, _lock }))
    }

    /// Where a bridge that is started for this address writes its messages.
    pub fn log_file(&self) -> PathBuf {
        self.files.log.clone()
    }

    /// Whether any process has a [`Wanted`](super::Wanted) for the address.
    pub fn is_wanted(&self) -> bool {
        FileLock::is_in_use(&self.files.wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_claim_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        let first = Claim::take(&home, "/dev/a/tty").unwrap().unwrap();
        assert!(Claim::take(&home, "/dev/a/tty").unwrap().is_none());
        assert!(Claim::take(&home, "/dev/b/tty").unwrap().is_some());
        drop(first);
        assert!(Claim::take(&home, "/dev/a/tty").unwrap().is_some());
    }
}
