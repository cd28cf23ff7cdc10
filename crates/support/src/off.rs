//! Whether the person has switched the console off for a while.
//!
//! It is a file in the home folder, and never a message, since an agent can reach the socket. A file
//! that cannot be understood leaves the console on.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use protocol::Home;
use serde::{Deserialize, Serialize};

use crate::home::{HomeFiles, private_file};
use crate::text_file;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// In seconds since 1970.
    until: u64,
}

/// When it comes on again, in seconds since 1970, if it is off now.
pub fn until(home: &Home) -> Option<u64> {
    let stored: Stored = serde_json::from_str(&text_file::read(&file(home)).ok()?).ok()?;
    (stored.version == FORMAT_VERSION && now().as_secs() < stored.until).then_some(stored.until)
}

/// Switches it off for `length`, and says until when.
pub fn begin(home: &Home, length: Duration) -> io::Result<u64> {
    let until = (now() + length).as_secs_f64().ceil() as u64;
    home.create()?;
    let mut file = private_file().write(true).create(true).truncate(true).open(file(home))?;
    writeln!(file, "{}", serde_json::to_string(&Stored { version: FORMAT_VERSION, until })?)?;
    Ok(until)
}

pub fn end(home: &Home) -> io::Result<()> {
    match fs::remove_file(file(home)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn file(home: &Home) -> PathBuf {
    home.path().join("off.json")
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_off_only_for_a_time_to_come_in_a_known_format() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        let end_of_hour = begin(&home, Duration::from_secs(3600)).unwrap();
        assert_eq!(until(&home), Some(end_of_hour));
        for text in [r#"{"version":1,"until":9}"#, r#"{"version":2,"until":9999999999}"#, ""] {
            fs::write(file(&home), text).unwrap();
            assert_eq!(until(&home), None, "{text}");
        }
    }
}
