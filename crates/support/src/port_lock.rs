//! File locks that give one of our programs at a time the use of a serial port.
//!
//! A serial bridge keeps its port for days, and a flasher needs it now and then. So there is a
//! second lock, which the flasher takes to ask for the port. The bridge sees that, halts its board
//! and closes the port, and opens it again when both locks are free.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, process};

use protocol::{Home, text};

use crate::bridges::Port;
use crate::file_lock::{FileLock, cannot_write};

/// For a bridge to notice, to halt its board or give up on that, and to close the port.
const LENDING: Duration = Duration::from_secs(5);
const LENDS: &str = ", which lends it for flashing";

/// The sole use of a port among the programs of one home, until it is dropped.
#[derive(Debug)]
pub struct PortLock {
    _using: FileLock,
    _asking: Option<FileLock>,
    files: Files,
}

impl PortLock {
    /// Takes a port that nobody has. `holder` is how others are told of this user.
    pub fn take(home: &Home, port: &str, holder: &str) -> io::Result<Self> {
        Files::of(home, port).take(holder, "")
    }

    /// As [`take`](Self::take), for a holder that will mind [`is_asked_for`](Self::is_asked_for).
    pub fn take_to_lend(home: &Home, port: &str, holder: &str) -> io::Result<Self> {
        Files::of(home, port).take(holder, LENDS)
    }

    /// Takes a port that nobody has, or that its holder lends. On Unix a flasher that outlives
    /// this process keeps it, so that nobody talks into the rest of the flash.
    pub fn take_over(home: &Home, port: &str, holder: &str) -> io::Result<Self> {
        let files = Files::of(home, port);
        let is_lent = files.holder().is_none_or(|holder| holder.ends_with(LENDS));
        let asking = files.lock(&files.asking, FileLock::GLANCE)?;
        let using = files.lock(&files.using, if is_lent { LENDING } else { FileLock::GLANCE })?;
        files.sign(holder, "")?;
        using.pass_to_children()?;
        Ok(Self { _using: using, _asking: Some(asking), files })
    }

    /// Who has the port, if it is one of our programs.
    pub fn holder(home: &Home, port: &str) -> Option<String> {
        Files::of(home, port).holder()
    }

    /// Whether someone is waiting to [take it over](Self::take_over).
    pub fn is_asked_for(&self) -> bool {
        FileLock::is_taken(&self.files.asking)
    }
}

#[derive(Debug)]
struct Files {
    using: PathBuf,
    asking: PathBuf,
    /// Apart from the lock, since Windows lets nobody read a file that is locked.
    holder: PathBuf,
    port: String,
}

impl Files {
    fn of(home: &Home, port: &str) -> Self {
        let address = Port::in_spec(port).map_or_else(|| port.to_owned(), |port| port.address());
        let stem = home.path().join("ports").join(&text::sha256_hex(address.as_bytes())[..16]);
        let [using, asking, holder] =
            ["lock", "asked", "holder"].map(|ending| stem.with_extension(ending));
        Self { using, asking, holder, port: text::line(port, 300) }
    }

    fn take(self, holder: &str, terms: &str) -> io::Result<PortLock> {
        // A bridge that has just let go must not take the port back before the flasher has had it.
        if FileLock::is_taken(&self.asking) {
            return Err(self.in_use());
        }
        let using = self.lock(&self.using, FileLock::GLANCE)?;
        self.sign(holder, terms)?;
        Ok(PortLock { _using: using, _asking: None, files: self })
    }

    fn lock(&self, file: &Path, patience: Duration) -> io::Result<FileLock> {
        FileLock::take(file, patience)?.ok_or_else(|| self.in_use())
    }

    fn sign(&self, holder: &str, terms: &str) -> io::Result<()> {
        let signature = format!("{holder} (process {}){terms}", process::id());
        fs::write(&self.holder, signature).map_err(|error| cannot_write(&self.holder, &error))
    }

    fn holder(&self) -> Option<String> {
        let signature = || fs::read_to_string(&self.holder).unwrap_or_default();
        FileLock::is_taken(&self.using).then(|| text::line(&signature(), 400))
    }

    fn in_use(&self) -> io::Error {
        let holder = self.holder().filter(|holder| !holder.is_empty());
        let holder = holder.as_deref().unwrap_or("another of our programs");
        io::Error::other(format!("{} is in use by {holder}; wait for that to end", self.port))
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn home() -> (Home, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        (Home::at(folder.path()).unwrap(), folder)
    }

    #[test]
    fn a_port_has_one_holder_under_any_of_its_names() {
        let (home, _folder) = home();
        let first = PortLock::take_over(&home, "COM5", "blink").unwrap();
        for take in [PortLock::take, PortLock::take_to_lend, PortLock::take_over] {
            let refusal = take(&home, "com5", "other").unwrap_err().to_string();
            assert!(refusal.starts_with("com5 is in use by blink (process"), "{refusal}");
        }
        assert!(PortLock::take(&home, "COM6", "other").is_ok());
        drop(first);
        assert_eq!(PortLock::holder(&home, "COM5"), None);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_flasher_inherits_the_lock_of_a_port_that_was_taken_over() {
        let (home, _folder) = home();
        let lock = PortLock::take_over(&home, "COM5", "blink").unwrap();
        let open = process::Command::new("ls").args(["-l", "/proc/self/fd"]).output().unwrap();
        let using = lock.files.using.canonicalize().unwrap();
        assert!(String::from_utf8_lossy(&open.stdout).contains(using.to_str().unwrap()));
    }

    #[test]
    fn a_lender_is_asked_only_by_a_take_over_and_gets_the_port_back_after_it() {
        let (home, _folder) = home();
        let lender = PortLock::take_to_lend(&home, "COM5", "bridge").unwrap();
        assert!(PortLock::take(&home, "COM5", "reader").is_err());
        assert!(!lender.is_asked_for());
        let borrowed = thread::scope(|scope| {
            let borrower = scope.spawn(|| PortLock::take_over(&home, "COM5", "blink"));
            while !lender.is_asked_for() && !borrower.is_finished() {
                thread::yield_now();
            }
            drop(lender);
            assert!(PortLock::take_to_lend(&home, "COM5", "bridge").is_err());
            borrower.join().unwrap().unwrap()
        });
        drop(borrowed);
        assert!(PortLock::take_to_lend(&home, "COM5", "bridge").is_ok());
    }
}
