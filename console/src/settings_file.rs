//! A settings file, an agent's or ours: read as it was saved, backed up, and replaced in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use agents::install::MAX_SETTINGS_MIB;
use anyhow::{Context, Result, ensure};
use support::text_file;

/// What a new `config.toml` holds.
pub const FIRST_SETTINGS: &str = include_str!("config.toml");
/// Links in a row, beyond which they are taken to be a loop.
const MAX_LINKS: usize = 40;

pub struct SettingsFile {
    path: PathBuf,
    /// `None` when there is no such file.
    bytes: Option<Vec<u8>>,
    text: String,
}

impl SettingsFile {
    pub fn open(path: PathBuf) -> Result<Self> {
        match read(&path).and_then(|text| Ok((text, fs::read(&path)?))) {
            Ok((text, bytes)) => Ok(Self { path, bytes: Some(bytes), text }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(Self { path, bytes: None, text: String::new() })
            }
            Err(error) => Err(error).context(format!("cannot read {}", path.display())),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn left_alone(&self) -> String {
        format!("{} was left alone", self.path.display())
    }

    /// Gives the file `text`, or removes it. Returns the path of the backup, if one is wanted.
    pub fn replace(&self, text: Option<&str>, wants_backup: bool) -> Result<Option<PathBuf>> {
        let target = follow_links(&self.path);
        let permissions = fs::metadata(&target).ok().map(|metadata| metadata.permissions());
        ensure!(
            !permissions.as_ref().is_some_and(fs::Permissions::readonly),
            "{}: it is read-only; make it writable, or copy the change from --dry-run",
            self.left_alone()
        );
        let backup = if wants_backup { self.back_up() } else { Ok(None) };
        let backup = backup.with_context(|| format!("{}: no backup", self.left_alone()))?;
        ensure!(
            fs::read(&target).ok() == self.bytes,
            "{}: another program has just changed it; try again",
            self.left_alone()
        );
        let written = match text {
            None => fs::remove_file(&target),
            Some(text) => write_atomically(&target, |new| {
                new.write_all(&encode_like(self.bytes.as_deref().unwrap_or_default(), text))?;
                permissions.map_or(Ok(()), |permissions| new.set_permissions(permissions))
            }),
        };
        written.with_context(|| self.left_alone())?;
        Ok(backup)
    }

    /// The text of each backup, newest first.
    pub fn backups(&self) -> impl Iterator<Item = String> {
        let paths = Vec::from_iter(self.backup_paths().take_while(|path| path.exists()));
        paths.into_iter().rev().filter_map(|path| read(&path).ok())
    }

    fn back_up(&self) -> io::Result<Option<PathBuf>> {
        let Some(bytes) = &self.bytes else { return Ok(None) };
        let unused = self.backup_paths().find(|path| path.symlink_metadata().is_err());
        let path = unused.ok_or(io::ErrorKind::AlreadyExists)?;
        write_atomically(&path, |new| new.write_all(bytes))?;
        Ok(Some(path))
    }

    fn backup_paths(&self) -> impl Iterator<Item = PathBuf> {
        (1..u16::MAX).map(|number| {
            let mut path = self.path.clone().into_os_string();
            path.push(format!(".midi-console-{number}.bak"));
            path.into()
        })
    }
}

fn read(path: &Path) -> io::Result<String> {
    text_file::read_up_to(path, MAX_SETTINGS_MIB)
}

/// Puts a whole new file at `path`, or nothing. It is private unless `fill` says otherwise.
pub fn write_atomically(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    fill(new.as_file_mut())?;
    new.as_file().sync_all()?;
    Ok(new.into_temp_path().persist(path)?)
}

/// Unlike `canonicalize`, this also follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), next);
    chain.take(MAX_LINKS).last().unwrap_or_default()
}

/// `text` in the encoding of `model`, with its byte-order mark if it has one.
fn encode_like(model: &[u8], text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match model {
        [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    }
}
