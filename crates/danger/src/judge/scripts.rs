//! Reads the scripts that a call would run, within a budget, and keeps track of which of them is
//! being followed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use support::text_file;

use super::Judge;
use crate::disk::{is_fault, local, read_start};
use crate::git::{self, Config, Repository};
use crate::invocation::{Stream, Word};
use crate::{Finding, Judged};

/// How much is read of one file, and of all files for one call. The agent waits meanwhile.
const MAX_FILE_BYTES: usize = 512 * 1024;
const MAX_CALL_BYTES: usize = 2 * 1024 * 1024;

/// What one call has looked through so far.
#[derive(Debug, Default)]
pub struct Disk {
    bytes_read: usize,
    /// The text of each script that was read, to look for secrets in if there is a verdict.
    pub scripts: Vec<String>,
    /// The scripts and tasks that are being followed, outermost first.
    following: Vec<String>,
    /// The innermost script, which is its `$0`.
    pub script_path: Option<Word>,
    /// The files that a makefile makes or needs.
    pub products: HashSet<String>,
    /// The branch that the call has checked out by now, which the disk does not show yet.
    pub switched_to: Option<String>,
    /// The keys and values of the git aliases that the call has set by now.
    pub git_aliases: Vec<(String, Word)>,
    /// Git's settings in each folder where an alias was looked for.
    pub git_settings: HashMap<String, Rc<Config>>,
    repositories: HashMap<PathBuf, Option<Rc<Repository>>>,
}

/// The text of a file, or as much as the budget allows.
#[derive(Debug)]
pub struct Excerpt {
    pub text: String,
    /// The text with its lines ended where a backslash comes before CRLF, if one does.
    pub unjoined: Option<String>,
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
        let saved = text_file::decode(&bytes).text;
        let text = saved.replace("\r\n", "\n");
        let unjoined = saved.contains("\\\r\n").then(|| without_continuations(&saved));
        self.disk.scripts.push(text.clone());
        Ok(Some(Excerpt { text, unjoined, is_whole: bytes.len() <= limit }))
    }

    /// Does `work` with a part of the fuel. If it cannot be finished, that is no danger.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Judged<Option<T>>) -> Option<T> {
        let (outer, spare) = ((self.depth, self.previewing), self.fuel / 2);
        self.fuel -= spare;
        let result = work(self);
        self.fuel += spare;
        (self.depth, self.previewing) = outer;
        result.ok().flatten()
    }

    pub fn is_following(&self, key: &str) -> bool {
        self.disk.following.iter().any(|known| known == key)
    }

    /// Whether the code at hand comes from a file, and not from the call itself.
    pub fn is_in_script(&self) -> bool {
        !self.disk.following.is_empty()
    }
}

/// A line that starts with an operator is still joined, since alone it would not parse.
fn without_continuations(saved: &str) -> String {
    let mut pieces = saved.split("\\\r\n");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_joined = piece.trim_start().starts_with(['&', '|']);
        text.extend([if is_joined { "\\\n" } else { "\n" }, piece]);
    }
    text.replace("\r\n", "\n")
}

impl Disk {
    /// The repository that `path` is in, if it is in one: `Some(None)` if that cannot be read.
    pub fn repository(&mut self, path: &Path) -> Option<Option<Rc<Repository>>> {
        let root = git::root_of(path)?;
        let open = || Repository::open(root).map(Rc::new);
        Some(self.repositories.entry(root.to_owned()).or_insert_with(open).clone())
    }
}

/// Does `work` inside the script or task called `key`. One that calls itself adds nothing new.
pub fn follow(
    judge: &mut Judge<'_>,
    key: String,
    source: &str,
    work: impl FnOnce(&mut Judge<'_>) -> Judged<Stream>,
) -> Judged<Stream> {
    if !enter(judge, key, source)? {
        return Ok(Stream::Unknown);
    }
    let mark = judge.mark();
    let printed = work(judge);
    leave(judge, mark, printed, source)
}

/// The first half of [`follow`]. It returns false if `key` is being followed already.
pub fn enter(judge: &mut Judge<'_>, key: String, source: &str) -> Judged<bool> {
    if judge.is_following(&key) {
        return Ok(false);
    }
    judge.descend(source)?;
    judge.disk.following.push(key);
    Ok(true)
}

/// The second half of [`follow`], which puts `source` before each part blamed since `mark`.
pub fn leave(
    judge: &mut Judge<'_>,
    mark: usize,
    printed: Judged<Stream>,
    source: &str,
) -> Judged<Stream> {
    judge.disk.following.pop();
    judge.ascend();
    blaming(judge, mark, printed, |part| format!("{source} → {part}"))
}

/// Rewords each part that has been blamed since `mark`, and the one that `printed` blames.
pub fn blaming(
    judge: &mut Judge<'_>,
    mark: usize,
    mut printed: Judged<Stream>,
    reword: impl Fn(&str) -> String,
) -> Judged<Stream> {
    if let Ok(Stream::Secret(secret)) = &mut printed {
        secret.part = reword(&secret.part);
    }
    for finding in judge.found_since(mark).iter_mut().chain(printed.as_mut().err()) {
        finding.blame(&reword(&finding.part));
    }
    printed
}
