//! The log's earlier files. Each is named after its last entry, and the chain runs through them all.

use std::path::PathBuf;
use std::{fs, io};

use protocol::Home;
use support::home::{HomeFiles, private_file};

use super::head::Head;

/// Oldest first.
pub(super) fn files(home: &Home) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(home.path()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let last_entry = |name: &str| name.strip_prefix("audit.")?.strip_suffix(".jsonl")?.parse().ok();
    let mut numbers = Vec::new();
    for entry in entries {
        let name = entry?.file_name().to_string_lossy().into_owned();
        numbers.extend(last_entry(&name).filter(|last| name_of(*last) == name));
    }
    numbers.sort_unstable();
    Ok(numbers.into_iter().map(|last| home.path().join(name_of(last))).collect())
}

/// Makes the log, which ends at `head`, the newest of them.
pub(super) fn add(home: &Home, head: &Head) -> io::Result<()> {
    let path = home.path().join(name_of(head.seq));
    if path.try_exists()? {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    // After a crash it is all that tells an empty log where the chain goes on.
    private_file().write(true).open(Head::file(home))?.sync_all()?;
    fs::rename(home.audit_file(), path)
}

fn name_of(last_entry: u64) -> String {
    format!("audit.{last_entry:010}.jsonl")
}
