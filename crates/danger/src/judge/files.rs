//! Judges reading and changing files, and remembers what the call has put in them.

use super::Judge;
use super::agent_texts::{Change, TEXT_FILES};
use crate::arguments::fits;
use crate::invocation::{Secret, Stream, Word};
use crate::loss::rescue::Loss;
use crate::{Finding, Judged, Kind};

/// What the command has put in a file. A write may not happen, so what it replaces still counts.
#[derive(Default)]
pub struct Written {
    latest: Stream,
    replaced: Stream,
}

impl Written {
    fn start_afresh(&mut self) {
        let latest = std::mem::take(&mut self.latest);
        self.replaced = on_a_new_line(std::mem::take(&mut self.replaced), latest);
    }

    /// The latest comes first, so that nothing left unfinished in the others can swallow it.
    fn content(&self) -> Stream {
        on_a_new_line(self.latest.clone(), self.replaced.clone())
    }
}

fn on_a_new_line(mut first: Stream, next: Stream) -> Stream {
    if let (Stream::Text(text), Stream::Text(_)) = (&mut first, &next) {
        text.text.push('\n');
    }
    first.then(next)
}

impl Judge<'_> {
    /// Judges changing the file at `path` in a way that is not known.
    pub fn change(&mut self, cwd: &Word, path: &Word, source: &str) -> Judged {
        self.edit(cwd, path, None, source)
    }

    /// As [`Self::change`]. Knowing the `change` matters for an agent's skills and the like.
    pub fn edit(
        &mut self,
        cwd: &Word,
        path: &Word,
        change: Option<&Change<'_>>,
        source: &str,
    ) -> Judged {
        self.spend_on_disk(cwd, path, source)?;
        let Some(kind) = self.place.danger_of_changing(cwd, path) else { return Ok(()) };
        if self.trusting && !matches!(kind, Kind::Console | Kind::Custom) {
            return Ok(());
        }
        let name = &path.text;
        let reason = match (kind, change) {
            (Kind::AgentConfig, Some(change)) if self.is_agent_text(cwd, path) => {
                // An earlier part of this call may have written it.
                let earlier = self.written.get(&self.place.key(cwd, path)).map(|file| &file.latest);
                let before = match earlier {
                    Some(Stream::Text(earlier)) => earlier.text.clone(),
                    _ => self.script(cwd, path, source)?.unwrap_or_default(),
                };
                if !change.adds_power(&before) {
                    return Ok(());
                }
                format!("adds hooks, tools or commands to {name}")
            }
            (Kind::AgentConfig, _) => {
                format!("changes {name}, which sets an agent's hooks or tools")
            }
            (Kind::Persistence, _) => format!("changes {name}, which takes effect by itself later"),
            (Kind::Console, _) => format!("changes {name}, which belongs to the MIDI console"),
            (Kind::Privilege, _) => format!("changes {name}, which belongs to the system"),
            (Kind::Disk, _) => format!("overwrites the disk {name}"),
            _ => format!("changes {name}, which a rule of yours or of this project protects"),
        };
        self.note(Finding::new(kind, source).because(reason))
    }

    /// Notes that the call destroys the file at `path`, in the way that `loss` makes of it.
    pub fn lose(&mut self, cwd: &Word, path: &Word, loss: impl FnOnce(Word) -> Loss) {
        if !self.previewing
            && !path.text.is_empty()
            && !fits("/dev/null|/dev/std*|/dev/fd/*", &path.text)
        {
            self.losses.push(loss(self.place.resolve(cwd, path)));
        }
    }

    /// Whether `path` is the text of a skill, a command or a subagent.
    pub fn is_agent_text(&self, cwd: &Word, path: &Word) -> bool {
        fits(TEXT_FILES, path.file_name()) && self.place.is_among_agent_texts(cwd, path)
    }

    /// Judges showing or passing on what is in the file at `path`.
    pub fn read(&mut self, cwd: &Word, path: &Word, source: &str) -> Judged {
        self.spend_on_disk(cwd, path, source)?;
        match self.place.danger_of_reading(cwd, path) {
            Some(kind @ Kind::Secrets) => {
                let reason = format!("reads the secrets in {}", path.text);
                self.note(Finding::new(kind, source).because(reason))
            }
            kind => kind.map_or(Ok(()), |kind| self.flag(kind, source)),
        }
    }

    /// Judges writing to `path`, and remembers the content in case the command goes on to run it.
    pub fn write(&mut self, cwd: &Word, path: &Word, content: Stream, source: &str) -> Judged {
        self.lose(cwd, path, Loss::Overwritten);
        self.put(cwd, path, content, false, source)
    }

    /// As [`Self::write`], adding to what the file holds.
    pub fn append(&mut self, cwd: &Word, path: &Word, content: Stream, source: &str) -> Judged {
        self.put(cwd, path, content, true, source)
    }

    fn put(
        &mut self,
        cwd: &Word,
        path: &Word,
        content: Stream,
        appends: bool,
        source: &str,
    ) -> Judged {
        let text = match &content {
            Stream::Empty => Some(String::new()),
            Stream::Text(text) if text.is_known() => Some(text.text.clone()),
            Stream::File(original) if self.is_agent_text(cwd, path) => {
                self.script(cwd, original, source)?
            }
            _ => None,
        };
        let change = text.as_deref().map(if appends { Change::Appended } else { Change::Whole });
        self.edit(cwd, path, change.as_ref(), source)?;
        if let Stream::Secret(Secret { stored_in: Some(store), .. }) = &content
            && path.text != "/dev/null"
            && !self.place.is_secret(cwd, path)
        {
            let reason = format!("copies a secret from {store} to {}", path.text);
            self.note(Finding::new(Kind::Secrets, source).because(reason))?;
        }
        self.spend(content.size(), source)?;
        let file = self.written.entry(self.place.key(cwd, path)).or_default();
        if !appends {
            file.start_afresh();
        }
        file.latest = std::mem::take(&mut file.latest).then(content);
        Ok(())
    }

    /// Remembers that a downloaded archive is unpacked in `folder`.
    pub fn unpack_download(&mut self, cwd: &Word, folder: &Word) {
        self.unpacked = Some(self.place.key(cwd, folder) + "/");
    }

    /// What an archive holds is not known, so any file there that does not exist yet is from it.
    fn is_unpacked(&self, cwd: &Word, path: &Word) -> bool {
        let is_there = |folder: &String| self.place.key(cwd, path).starts_with(folder);
        self.unpacked.as_ref().is_some_and(is_there) && self.place.look_at(cwd, path).is_none()
    }

    /// A name that gives `content` when it is read, as a process substitution has.
    pub fn pipe_of(&mut self, content: Stream) -> Word {
        let name = format!("/dev/fd/pipe{}", self.written.len());
        self.written.insert(name.clone(), Written { latest: content, ..Written::default() });
        Word::literal(name)
    }

    /// What reading `path` would give.
    pub fn content(&mut self, cwd: &Word, path: &Word, stdin: &Stream) -> Stream {
        let content = match path.text.as_str() {
            "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0" => stdin.clone(),
            "/dev/null" => Stream::Empty,
            name if name.starts_with("/dev/tcp/") => Stream::Download,
            _ if self.is_unpacked(cwd, path) => Stream::Download,
            _ if self.written.is_empty() => Stream::File(path.clone()),
            _ => {
                let written = self.written.get(&self.place.key(cwd, path)).map(Written::content);
                written.unwrap_or_else(|| Stream::File(path.clone()))
            }
        };
        self.fuel = self.fuel.saturating_sub(content.size() + cwd.text.len());
        if self.fuel == 0 { Stream::Unknown } else { content }
    }
}
