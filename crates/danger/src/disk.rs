//! Reads the scripts that a call would run, within a budget.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use support::text_file;

use crate::git::{self, Repository};
use crate::invocation::{Form, Word};
use crate::judge::Judge;
use crate::{Finding, Judged};

const MAX_FILE_BYTES: usize = 512 * 1024;
const MAX_CALL_BYTES: usize = 2 * 1024 * 1024;
/// How much of a file a shell looks at to tell a compiled program from a script.
const HEAD_BYTES: usize = 80;

/// What one call has looked through so far.
#[derive(Debug, Default)]
pub struct Disk {
    bytes_read: usize,
    /// The text of each script that was read, to look for secrets in if there is a verdict.
    pub scripts: Vec<String>,
    /// The scripts and tasks that are being followed, outermost first.
    pub following: Vec<String>,
    /// The innermost script, which is its `$0`.
    pub script_path: Option<Word>,
    /// The files that a makefile makes or needs.
    pub products: HashSet<String>,
    repositories: HashMap<PathBuf, Option<Rc<Repository>>>,
}

/// The text of a file, or as much as the budget allows.
#[derive(Debug)]
pub struct Excerpt {
    pub text: String,
    is_whole: bool,
}

impl Excerpt {
    /// The text, if it is all that would run. Padding could push anything past the budget, and
    /// each interpreter treats a NUL in its own way, so either is a danger.
    pub fn whole(self, source: &str) -> Judged<String> {
        if !self.is_whole {
            Err(Finding::unreadable("runs a script that is too long to check", source))
        } else if self.text.contains('\0') {
            Err(Finding::unreadable(
                "runs a script that is not UTF-8 or marked UTF-16 text",
                source,
            ))
        } else {
            Ok(self.text)
        }
    }
}

impl Judge<'_> {
    /// The whole text of the script at `path`. There is none unless it is a plain file.
    pub fn script(&mut self, cwd: &Word, path: &Word, source: &str) -> Judged<Option<String>> {
        self.excerpt(cwd, path, source)?.map(|excerpt| excerpt.whole(source)).transpose()
    }

    /// As [`Self::script`], for a caller that may need only the start.
    pub fn excerpt(&mut self, cwd: &Word, path: &Word, source: &str) -> Judged<Option<Excerpt>> {
        self.spend_on_disk(cwd, path, source)?;
        let Some(path) = local(&self.place.resolve(cwd, path)) else { return Ok(None) };
        let limit = MAX_FILE_BYTES.min(MAX_CALL_BYTES.saturating_sub(self.disk.bytes_read));
        let bytes = match read_start(&path, limit + 1) {
            Ok(bytes) => bytes,
            Err(error) if is_fault(&error) => {
                return Err(Finding::unreadable(
                    "runs a script that the disk fails to read",
                    source,
                ));
            }
            _ => return Ok(None),
        };
        self.disk.bytes_read += bytes.len();
        // A lossy decoding will do: commands are ASCII, and a stray byte swallows none of that.
        let text = text_file::decode(&bytes).text.replace("\r\n", "\n");
        self.disk.scripts.push(text.clone());
        Ok(Some(Excerpt { text, is_whole: bytes.len() <= limit }))
    }

    /// Whether the code at hand comes from a file, and not from the call itself.
    pub fn is_in_script(&self) -> bool {
        !self.disk.following.is_empty()
    }
}

/// The absolute `path`, if it can be looked at. A guess is worth a look, but a share would dial out.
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

impl Disk {
    /// The repository that `path` is in, if it is in one: `Some(None)` if that cannot be read.
    pub fn repository(&mut self, path: &Path) -> Option<Option<Rc<Repository>>> {
        let root = git::root_of(path)?;
        let open = || Repository::open(root).map(Rc::new);
        Some(self.repositories.entry(root.to_owned()).or_insert_with(open).clone())
    }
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
