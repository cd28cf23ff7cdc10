//! A fact that is stored as the presence of a file, and that must survive a disk that takes none.
//!
//! The file belongs in the home folder. If that is read-only or has no inodes left, it goes to the
//! system's temporary folders instead. Its content is not needed, so a full disk is no obstacle.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use protocol::{Home, text};

use crate::home::{HomeFiles, private_file};
use crate::os;

/// One such fact about one home.
#[derive(Debug, Clone)]
pub struct Marker {
    home: Home,
    name: String,
}

impl Marker {
    /// The marker whose file in `home` is called `name`.
    pub fn new(home: &Home, name: impl Into<String>) -> Self {
        Self { home: home.clone(), name: name.into() }
    }

    /// Its file in the home folder.
    pub fn file(&self) -> PathBuf {
        self.home.path().join(&self.name)
    }

    /// Whether it is set anywhere.
    pub fn is_set(&self) -> bool {
        self.is_set_in_home() || self.spare_files().any(|spare| os::is_own_file(&spare))
    }

    /// Whether it is set in the home folder. When that cannot be told, it is.
    pub fn is_set_in_home(&self) -> bool {
        let found = self.file().symlink_metadata();
        !found.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// Sets it. The error is the home folder's, and means that no other place took it either.
    pub fn set(&self) -> io::Result<()> {
        let in_home = self.home.create().and_then(|()| {
            write(private_file().create(true).truncate(true), &self.file())?;
            self.home.sync()
        });
        if in_home.is_ok() {
            return Ok(());
        }
        // Other users can write in these folders, so a file that is already there is not opened.
        let keep = |spare: &PathBuf| {
            os::is_own_file(spare) || write(private_file().create_new(true), spare).is_ok()
        };
        // In all of them, since one outlasts a reboot and another needs no disk.
        if self.spare_files().filter(keep).count() > 0 { Ok(()) } else { in_home }
    }

    /// Removes it from every place.
    pub fn clear(&self) -> io::Result<()> {
        self.spare_files().filter(|spare| os::is_own_file(spare)).try_for_each(fs::remove_file)?;
        if self.is_set_in_home() { fs::remove_file(self.file()) } else { Ok(()) }
    }

    fn spare_files(&self) -> impl Iterator<Item = PathBuf> {
        let hash = text::sha256_hex(real_path(self.home.path()).as_os_str().as_encoded_bytes());
        let name = format!("midi-console-spare-{}-{}", &hash[..16], self.name);
        os::spare_folders().into_iter().map(move |folder| folder.join(&name))
    }
}

fn write(options: &mut OpenOptions, path: &Path) -> io::Result<()> {
    let mut file = options.write(true).open(path)?;
    let _ = file.write_all(b"{\"version\":1}\n");
    file.sync_all()
}

/// The same for every spelling of a folder, before and after the folder is made.
fn real_path(folder: &Path) -> PathBuf {
    dunce::canonicalize(folder).unwrap_or_else(|_| match folder.parent().zip(folder.file_name()) {
        Some((parent, name)) => real_path(parent).join(name),
        None => folder.to_owned(),
    })
}
