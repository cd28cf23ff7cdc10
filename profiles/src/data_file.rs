//! Reads the JSON of a keyboard, a robot or a board, with errors that name the line and the fix.

use std::path::{Path, PathBuf};

use protocol::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use support::text_file;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It says what there is instead.
    #[error("{0}")]
    NotFound(String),
    #[error("{}: {cause}", path.display())]
    Invalid { path: PathBuf, cause: String },
}

/// A field that makes no sense, and what to do about it.
pub type Mistake = (&'static str, String);

/// The mistake of the first rule that is not kept. Each is a field, whether it is right, and the fix.
pub fn first_broken<const N: usize>(rules: [(&'static str, bool, &str); N]) -> Option<Mistake> {
    rules.into_iter().find(|(_, is_kept, _)| !is_kept).map(|(field, _, fix)| (field, fix.into()))
}

pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Error> {
    text_file::read(path)
        .map_err(|error| error.to_string())
        .and_then(|source| parse(&source))
        .map_err(|cause| Error::Invalid { path: path.into(), cause: text::line(&cause, 600) })
}

/// `if_empty` says how to get a first version of such a file.
pub fn parse<T: DeserializeOwned>(
    source: &str,
    newest_version: u32,
    if_empty: &str,
    mistake: impl FnOnce(&T) -> Option<Mistake>,
) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    // A newer format is named as that, and not by its first unknown field.
    if serde_json::from_str(source).is_ok_and(|file: Versioned| file.version > newest_version) {
        return Err(format!("this release reads format {newest_version}; upgrade midi-console"));
    }
    let parsed = serde_json::from_str(source)
        .map_err(|error| text_file::explain_json(source, &error, if_empty))?;
    let Some((field, fix)) = mistake(&parsed) else { return Ok(parsed) };
    let line = source.lines().position(|line| line.contains(&format!("\"{field}\"")));
    Err(format!("{field} at line {}: {fix}", line.unwrap_or(0) + 1))
}
