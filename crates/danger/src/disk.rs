//! Looks at the disk safely: never at a network share, a FIFO or a device, and never without a limit.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use support::text_file;

use crate::invocation::{Form, Word};

/// How much of a file a shell looks at to tell a compiled program from a script.
const HEAD_BYTES: usize = 80;

/// The absolute `path`, if it is safe to look at. Looking at a Windows share would open a network
/// connection.
pub fn local(path: &Word) -> Option<PathBuf> {
    let is_share = matches!(path.text.as_bytes(), [b'\\', b'\\' | b'/', ..] | [b'/', b'\\', ..])
        || (cfg!(windows) && path.text.starts_with("//"));
    let on_disk = Path::new(&path.text);
    (on_disk.is_absolute() && !is_share && path.form != Form::Download).then(|| on_disk.to_owned())
}

/// Whether the disk has failed, so that nothing is known of a file. After the other errors the
/// call itself would find nothing to read either.
pub fn is_fault(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    error.raw_os_error().is_some()
        && !matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | PermissionDenied)
}

/// Whether `look` found something, or the disk would not say.
pub fn may_exist<T>(look: io::Result<T>) -> bool {
    look.err().is_none_or(|error| is_fault(&error))
}

/// Opens a plain file. Opening a FIFO or a device could wait for ever, or do something.
pub fn open(path: &Path) -> io::Result<File> {
    let metadata = fs::metadata(path)?;
    // The kernel's own files, some of which block, claim to be empty.
    if !metadata.is_file() || metadata.len() == 0 {
        return Err(ErrorKind::InvalidInput.into());
    }
    File::open(path)
}

/// The first `limit` bytes of a plain file, or all of a shorter one.
pub fn read_start(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether a shell would take the file for a compiled program: it has no `#!`, and a NUL in its
/// first line.
pub fn is_compiled(path: &Path) -> bool {
    let head = read_start(path, HEAD_BYTES).unwrap_or_default();
    let head = text_file::decode(&head).text;
    head.lines().next().is_some_and(|line| !line.starts_with("#!") && line.contains('\0'))
}

/// Where `path` really leads, spelled as a shell would spell it.
pub fn real(path: &Path) -> Option<PathBuf> {
    let real = fs::canonicalize(path).ok()?;
    Some(
        real.to_str()
            .and_then(|text| text.strip_prefix(r"\\?\"))
            .map_or(real.clone(), PathBuf::from),
    )
}
