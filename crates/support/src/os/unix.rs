use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{FlockType, fcntl_getlk, geteuid};

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).recursive(true).create(path)
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Not `$TMPDIR`, on which an agent's programs and the person's may disagree.
pub fn spare_folders() -> Vec<PathBuf> {
    ["/var/tmp", "/dev/shm", "/tmp"].map(PathBuf::from).into()
}

pub fn is_own_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.uid() == geteuid().as_raw())
}

/// Takes the kind of lock whose holder the kernel can name. It ends when this process closes any
/// of its handles to the file.
pub fn hold(file: &File) -> io::Result<()> {
    Ok(fcntl_lock(file, FlockOperation::NonBlockingLockExclusive)?)
}

/// The other process that [holds](hold) the file.
pub fn holder(file: &File) -> Option<u32> {
    let lock = fcntl_getlk(file, &FlockType::WriteLock.into()).ok()??;
    lock.pid?.as_raw_nonzero().get().try_into().ok()
}

/// The program leaves the session by itself, when given `--detach`.
pub fn spawn_in_background(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}
