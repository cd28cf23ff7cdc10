//! What differs between operating systems.

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(unix)]
mod unix {
    use std::fs::{self, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    pub fn mode(metadata: &Metadata) -> u32 {
        metadata.mode() & 0o7777
    }

    pub fn set_mode(folder: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(folder, Permissions::from_mode(mode))
    }

    /// How many names the file at `path` has.
    pub fn names(_: &Path, metadata: &Metadata) -> u64 {
        metadata.nlink()
    }

    pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }
}

#[cfg(windows)]
mod windows {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::windows::fs::{symlink_dir, symlink_file};
    use std::path::Path;

    /// A folder takes the access list of the one above it.
    pub fn mode(_: &Metadata) -> u32 {
        0o755
    }

    pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    /// How many names the file at `path` has, or many if that cannot be told.
    pub fn names(path: &Path, _: &Metadata) -> u64 {
        let information = File::open(path).and_then(winapi_util::file::information);
        information.map_or(u64::MAX, |information| information.number_of_links())
    }

    pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
        match link.with_file_name(target).is_dir() {
            true => symlink_dir(target, link),
            false => symlink_file(target, link),
        }
    }
}
