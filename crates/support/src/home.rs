//! The files that our programs keep in a console's home folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use protocol::Home;

use crate::os;

/// Options for a file in a home: one that they create is for its user alone.
pub fn private_file() -> fs::OpenOptions {
    os::private_file()
}

/// Creates a folder for its user alone, unless it exists.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    os::create_private_folder(path)
}

/// What our own programs know of a [`Home`], beyond its socket.
pub trait HomeFiles {
    fn folder(&self) -> &Path;

    /// Creates the folder, for its user alone, unless it exists.
    fn create(&self) -> io::Result<()> {
        os::create_private_folder(self.folder())
    }

    /// Makes the names of new files in the folder outlast a power cut.
    fn sync(&self) -> io::Result<()> {
        os::sync_folder(self.folder())
    }

    /// The person's settings.
    fn settings_file(&self) -> PathBuf {
        self.folder().join("config.toml")
    }

    /// A copy of the settings as they were last read without a mistake.
    fn last_settings_file(&self) -> PathBuf {
        self.folder().join("config.last.toml")
    }

    /// The person's tiers for devices.
    fn policy_file(&self) -> PathBuf {
        self.folder().join("iot_policy.json")
    }

    /// The devices that the person has adopted.
    fn adoptions_file(&self) -> PathBuf {
        self.folder().join("adopted.json")
    }

    /// What is left of each budget that a hold has granted.
    fn budgets_file(&self) -> PathBuf {
        self.folder().join("budgets.json")
    }

    /// The Buddy that was pinned on first use.
    fn buddy_file(&self) -> PathBuf {
        self.folder().join("buddy.json")
    }

    /// The process of each agent session, for an emergency stop.
    fn agents_file(&self) -> PathBuf {
        self.folder().join("agents.json")
    }

    /// The processes that the emergency stop has frozen.
    fn frozen_file(&self) -> PathBuf {
        self.folder().join("frozen.json")
    }

    /// The audit log.
    fn audit_file(&self) -> PathBuf {
        self.folder().join("audit.jsonl")
    }

    /// The store of saved files. It is beside the home, because that is mounted into containers,
    /// where it is seen as a folder at the top.
    fn undo_folder(&self) -> PathBuf {
        let is_mounted = self.folder().components().count() <= 2;
        let usual = Home::usual().ok().filter(|_| is_mounted);
        let mut folder = usual.as_ref().map_or(self.folder(), Home::path).as_os_str().to_owned();
        folder.push("-undo");
        folder.into()
    }

    /// The lock that keeps a second broker out.
    fn lock_file(&self) -> PathBuf {
        self.folder().join("broker.lock")
    }

    /// Where a broker in the background writes its messages.
    fn log_file(&self) -> PathBuf {
        self.folder().join("broker.log")
    }
}

impl HomeFiles for Home {
    fn folder(&self) -> &Path {
        self.path()
    }
}
