//! Locks on files, which the OS frees however their process ends.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::home::private_file;

const POLL: Duration = Duration::from_millis(10);

/// A lock that is held until this is dropped. Taking one creates its file and its folder.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Someone who only looks at a lock has it for an instant, so a quicker refusal proves nothing.
    pub const GLANCE: Duration = Duration::from_millis(100);

    /// Takes the lock for itself, unless others still have it after `patience`.
    pub fn take(path: &Path, patience: Duration) -> io::Result<Option<Self>> {
        let (file, deadline) = (open(path)?, Instant::now() + patience);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(POLL),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(cannot_write(path, &error)),
            }
        }
    }

    /// Shares the lock with any number of others.
    pub fn share(path: &Path) -> io::Result<Self> {
        let file = open(path)?;
        file.lock_shared().map_err(|error| cannot_write(path, &error))?;
        Ok(Self(file))
    }

    /// Whether someone has [taken](Self::take) it.
    pub fn is_taken(path: &Path) -> bool {
        Self::refuses(path, File::try_lock_shared)
    }

    /// Whether anyone has it at all, as one who [shares](Self::share) it does.
    pub fn is_in_use(path: &Path) -> bool {
        Self::refuses(path, File::try_lock)
    }

    /// On Unix, children that start from now on keep the lock if this process dies.
    pub fn pass_to_children(&self) -> io::Result<()> {
        #[cfg(unix)]
        rustix::io::fcntl_setfd(&self.0, rustix::io::FdFlags::empty())?;
        Ok(())
    }

    fn refuses(path: &Path, attempt: fn(&File) -> Result<(), TryLockError>) -> bool {
        let is_refused = |lock: Self| matches!(attempt(&lock.0), Err(TryLockError::WouldBlock));
        File::open(path).map(Self).is_ok_and(is_refused)
    }
}

impl Drop for FileLock {
    /// Closing is not enough while another thread's new child has a copy of the file.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = private_file();
    options.read(true).write(true).create(true).truncate(false);
    let created = crate::os::create_private_folder(folder_of(path));
    created.and_then(|()| options.open(path)).map_err(|error| cannot_write(path, &error))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(crate) fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    let (folder, fix) = (folder_of(path).display(), "fix that, or choose another --home");
    io::Error::new(error.kind(), format!("cannot write in {folder}: {error}; {fix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_lock_is_in_use_but_not_taken_until_its_last_holder_has_gone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/lock");
        let [first, second] = [(); 2].map(|()| FileLock::share(&path).unwrap());
        drop(first);
        assert!(FileLock::is_in_use(&path) && !FileLock::is_taken(&path));
        assert!(FileLock::take(&path, Duration::ZERO).unwrap().is_none());
        drop(second);
        let _alone = FileLock::take(&path, Duration::ZERO).unwrap().unwrap();
        assert!(FileLock::is_taken(&path));
    }

    #[cfg(unix)]
    #[test]
    fn a_child_keeps_the_lock_that_was_passed_to_it_by_a_holder_that_has_died() {
        use std::process::{Command, Stdio};

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let mut lock = FileLock::take(&path, Duration::ZERO).unwrap().unwrap();
        lock.pass_to_children().unwrap();
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        // A death closes the file, and unlocks nothing.
        lock.0 = tempfile::tempfile().unwrap();
        assert!(FileLock::is_taken(&path));
        child.wait().unwrap();
        // Another test's child may have it too, for a while.
        assert!(FileLock::take(&path, Duration::from_secs(90)).unwrap().is_some());
    }
}
