//! Notices a Yes in the terminal, which does not end the hook.
//!
//! The session's status file is no part of the hook contract. So it can only withdraw a request,
//! and without it the request leaves when the tool ends.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::FOLDER;
use crate::hook::{Dialog, Seen};

/// The status is also busy for a moment between two dialogs.
const BUSY_LOOKS: u32 = 3;
const MAX_FILES: usize = 256;

pub struct StatusFile {
    folder: PathBuf,
    session: String,
    file: Option<PathBuf>,
    watched_since: SystemTime,
    /// How many looks in a row have found it busy, once it is known to have been waiting.
    busy_looks: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    session_id: String,
    status: String,
    /// When the status last changed, in milliseconds since 1970.
    #[serde(default)]
    status_updated_at: u64,
}

impl Record {
    fn changed_since(&self, time: SystemTime) -> bool {
        let changed = Duration::from_millis(self.status_updated_at);
        time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| changed > time)
    }
}

impl StatusFile {
    pub fn of(session: &str) -> Option<Self> {
        Some(Self::within(&FOLDER.find()?, session))
    }

    fn within(config: &Path, session: &str) -> Self {
        let folder = config.join("sessions");
        let watched_since = SystemTime::now();
        Self { folder, session: session.to_owned(), file: None, watched_since, busy_looks: None }
    }

    fn record(&mut self) -> Option<Record> {
        if self.file.is_none() {
            let files = fs::read_dir(&self.folder).ok()?.flatten().map(|entry| entry.path());
            self.file = files.take(MAX_FILES).find(|file| self.record_in(file).is_some());
        }
        self.record_in(self.file.as_ref()?)
    }

    fn record_in(&self, file: &Path) -> Option<Record> {
        let record: Record = serde_json::from_str(&support::text_file::read(file).ok()?).ok()?;
        (record.session_id == self.session).then_some(record)
    }
}

impl Dialog for StatusFile {
    fn look(&mut self) -> Seen {
        let Some(record) = self.record() else { return Seen::Nothing };
        match (record.status.as_str(), self.busy_looks) {
            ("waiting", _) => self.busy_looks = Some(0),
            ("busy", Some(looks)) => self.busy_looks = Some(looks + 1),
            // A quick Yes opens and closes the dialog between two looks.
            ("busy", None) if record.changed_since(self.watched_since) => self.busy_looks = Some(1),
            _ => {}
        }
        match self.busy_looks {
            Some(BUSY_LOOKS..) => Seen::Answered,
            Some(_) if record.status != "idle" => Seen::Open,
            _ => Seen::Nothing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answered_after(session: &str, statuses: &str) -> bool {
        let config = tempfile::tempdir().unwrap();
        let mut dialog = StatusFile::within(config.path(), "ours");
        fs::create_dir(&dialog.folder).unwrap();
        dialog.watched_since = SystemTime::UNIX_EPOCH + Duration::from_millis(1000);
        statuses.split(' ').any(|status| {
            let (status, at) = status.split_once('@').unwrap_or((status, "0"));
            let at: u64 = at.parse().unwrap();
            let record =
                serde_json::json!({"sessionId": session, "status": status, "statusUpdatedAt": at});
            fs::write(dialog.folder.join("7.json"), record.to_string()).unwrap();
            dialog.look() == Seen::Answered
        })
    }

    #[test]
    fn only_our_session_going_from_waiting_to_busy_is_an_answer() {
        assert!(answered_after("ours", "busy waiting busy busy busy"));
        assert!(!answered_after("ours", "busy busy busy busy waiting"));
        assert!(!answered_after("ours", "waiting busy waiting busy busy waiting"));
        assert!(!answered_after("theirs", "waiting busy busy busy"));
    }

    #[test]
    fn an_answer_between_two_looks_shows_in_the_time_of_the_change() {
        assert!(answered_after("ours", "busy@900 busy@1050 busy@1050 busy@1050"));
        assert!(!answered_after("ours", "busy@900 busy@900 busy@900 busy@900"));
    }
}
