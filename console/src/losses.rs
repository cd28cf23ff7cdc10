//! Saved files in words, for `undo` and the screen alike.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use protocol::{Home, text};
use support::settings::Settings;
use undo::{Record, Restored, Store};

const MAX_CALL: usize = 200;

/// The store of `home`. Broken settings must not keep anyone from their files.
pub fn store(home: &Home) -> Store {
    Store::of(home, Settings::load(home).ok().as_ref())
}

pub fn timestamp(record: &Record) -> Timestamp {
    Timestamp::try_from(record.time).unwrap_or_default()
}

/// When, which agent and which call.
pub fn heading(record: &Record) -> String {
    let time = TimeZone::system().to_datetime(timestamp(record)).strftime("%F %T");
    let (agent, call) = (&record.call.agent, &record.call.summary);
    text::line(&format!("{time}  {agent}: {call}"), MAX_CALL)
}

/// The first `most` of its files, as seen from `here`, and how many more there are.
pub fn files(record: &Record, here: &Path, most: usize) -> Vec<String> {
    let mut paths = Vec::from_iter(record.files().map(|entry| entry.path()));
    if paths.is_empty() {
        paths.extend(record.entries.iter().map(|folder| folder.path()));
    }
    paths.sort_unstable();
    let name = |path: &&Path| crate::output::path(path.strip_prefix(here).unwrap_or(path));
    let more = paths.len().checked_sub(most + 1).map(|more| format!("and {} more", more + 1));
    paths.iter().take(most).map(name).chain(more).collect()
}

/// What a restore has done, apart from its failures.
pub fn outcome(Restored { files, replaced, .. }: &Restored) -> String {
    let done = format!("Restored {files} {}.", if *files == 1 { "file" } else { "files" });
    match replaced {
        Some(id) => format!("{done} To get back what that replaced: midi-console undo {id}"),
        None => done,
    }
}
