//! What was saved for one call, and its `record.json`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use danger::LostFile;
use serde::{Deserialize, Serialize};
use support::text_file;

const FORMAT_VERSION: u32 = 1;
const FILE: &str = "record.json";
const LANES: [&str; 2] = ["even", "odd"];

/// The call that files are saved from.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub agent: String,
    pub session: String,
    /// The agent's id for the call, while that is pending. A prompt has none.
    pub id: String,
    /// Tells the same call when it comes again, as a prompt. It gives no secret away.
    pub key: String,
    /// The command or the like, with its secrets masked.
    pub summary: String,
    /// A subagent makes it, so the end of a turn says nothing of it.
    pub by_subagent: bool,
    /// The agent's working folder.
    pub project: String,
    /// It runs a command, which the agent can leave running.
    pub is_command: bool,
    /// It leaves something running, which may destroy the files after the call has ended.
    pub is_background: bool,
}

/// The files that were saved for one call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    #[serde(deserialize_with = "text_file::format_version::<_, FORMAT_VERSION>")]
    pub(crate) version: u32,
    pub id: String,
    pub time: SystemTime,
    pub call: Call,
    /// When the agent said that the call was over, if its command may have run on.
    pub(crate) reported_over: Option<SystemTime>,
    pub entries: Vec<Entry>,
    /// Where it is in the store.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

/// One saved file, link or folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    path: Name,
    #[serde(flatten)]
    pub(crate) content: Content,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Content {
    /// The file named `number` in one of the record's lanes has its bytes, mode and time.
    File {
        number: usize,
        bytes: u64,
        is_linked: bool,
    },
    Link {
        target: Name,
        modified: SystemTime,
    },
    Folder {
        mode: u32,
        modified: SystemTime,
    },
}

/// A path, which need not be Unicode.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Name {
    Text(String),
    Raw(OsString),
}

impl From<PathBuf> for Name {
    fn from(path: PathBuf) -> Self {
        path.into_os_string().into_string().map_or_else(Self::Raw, Self::Text)
    }
}

impl Name {
    pub fn path(&self) -> &Path {
        match self {
            Self::Text(text) => Path::new(text),
            Self::Raw(raw) => Path::new(raw),
        }
    }
}

impl Entry {
    pub(crate) fn new(path: PathBuf, content: Content) -> Self {
        Self { path: path.into(), content }
    }

    /// Where it was.
    pub fn path(&self) -> &Path {
        self.path.path()
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.content, Content::Folder { .. })
    }

    pub fn bytes(&self) -> u64 {
        if let Content::File { bytes, .. } = self.content { bytes } else { 0 }
    }
}

impl Record {
    pub(crate) fn new(id: String, time: SystemTime, call: Call, folder: PathBuf) -> Self {
        Self {
            version: FORMAT_VERSION,
            id,
            time,
            call,
            reported_over: None,
            entries: Vec::new(),
            folder,
        }
    }

    /// The record in `folder`. There is none if a crash cut its saving or its removal short.
    pub(crate) fn read(folder: &Path) -> io::Result<Option<Self>> {
        match fs::read(folder.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => {
                Ok(Some(Self { folder: folder.to_owned(), ..serde_json::from_slice(&bytes?)? }))
            }
        }
    }

    pub(crate) fn write(&self) -> io::Result<()> {
        let draft = self.folder.join("record.new");
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, self.folder.join(FILE))
    }

    /// Removes the record in `folder`, whole or not.
    pub(crate) fn remove(folder: &Path) -> io::Result<()> {
        let _ = fs::remove_file(folder.join(FILE));
        fs::remove_dir_all(folder)
    }

    /// Makes it outlast a power cut.
    pub(crate) fn sync(&self) -> io::Result<()> {
        // Windows syncs only a file that is open for writing, and journals its folders by itself.
        let open = |path| File::options().read(true).write(cfg!(windows)).open(path);
        for folder in self.lanes().into_iter().chain([self.folder.clone()]) {
            for file in fs::read_dir(&folder)? {
                let _ = open(file?.path()).and_then(|file| file.sync_all());
            }
            let _ = open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }

    /// The two folders that hold its files. A folder takes one new name at a time, so two threads
    /// need one each.
    pub(crate) fn lanes(&self) -> [PathBuf; 2] {
        LANES.map(|lane| self.folder.join(lane))
    }

    pub(crate) fn saved(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{}/{number}", LANES[number % 2]))
    }

    /// The entries that are files or links.
    pub fn files(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.is_folder())
    }

    pub fn bytes(&self) -> u64 {
        self.entries.iter().map(Entry::bytes).sum()
    }

    /// Whether it has each of `files`, with nothing changed since.
    pub(crate) fn has_just_as_they_are(&self, files: &[LostFile]) -> bool {
        let paths: HashSet<_> = self.entries.iter().map(Entry::path).collect();
        files.iter().all(|file| paths.contains(&*file.path))
            && !self.entries.iter().any(|entry| self.is_missing(entry, true))
    }

    /// Whether what `entry` saved is no longer in its place. A file that has only grown has lost
    /// nothing, unless `is_exact`.
    pub(crate) fn is_missing(&self, entry: &Entry, is_exact: bool) -> bool {
        let Ok(now) = entry.path().symlink_metadata() else { return true };
        match &entry.content {
            Content::Folder { .. } => !now.is_dir(),
            Content::Link { target, .. } => {
                !entry.path().read_link().is_ok_and(|now| now == target.path())
            }
            Content::File { .. } if !now.is_file() => true,
            &Content::File { number, bytes, is_linked } => {
                let saved = self.saved(number);
                let is_same =
                    is_linked && same_file::is_same_file(&saved, entry.path()).unwrap_or(false);
                let may_fit = if is_exact { now.len() == bytes } else { now.len() >= bytes };
                let has_same_bytes =
                    || may_fit && starts_with(entry.path(), &saved).unwrap_or(false);
                !is_same && !has_same_bytes()
            }
        }
    }
}

/// Whether the file at `whole` starts with all the bytes of the one at `start`.
fn starts_with(whole: &Path, start: &Path) -> io::Result<bool> {
    let (mut whole, mut start) =
        (BufReader::new(File::open(whole)?), BufReader::new(File::open(start)?));
    loop {
        let (ours, its) = (whole.fill_buf()?, start.fill_buf()?);
        let length = ours.len().min(its.len());
        if length == 0 || ours[..length] != its[..length] {
            return Ok(its.is_empty());
        }
        whole.consume(length);
        start.consume(length);
    }
}
