//! Reads a text file as editors really save it. [`decode`] is the one place where such bytes
//! become text.

use std::{borrow::Cow, fs, io, path::Path};

use serde::de::{Deserialize, Deserializer, Error as _};

/// The most that a settings or profile file may hold.
const MAX_MIB: u64 = 1;

/// Bytes as text.
#[derive(Debug)]
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// Some bytes made no sense and became U+FFFD. Such text may be read, but never saved.
    pub is_lossy: bool,
}

/// Decodes UTF-8, or UTF-16 that has a byte-order mark, and leaves out any mark.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    Decoded { text, is_lossy }
}

/// `bytes` as UTF-8 with no mark, for a parser or a compiler. Bytes that do not decode are passed
/// on unchanged, so that nothing is lost.
pub fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match decode(bytes) {
        Decoded { is_lossy: true, .. } => bytes.into(),
        Decoded { text: Cow::Borrowed(text), .. } => text.as_bytes().into(),
        Decoded { text: Cow::Owned(text), .. } => text.into_bytes().into(),
    }
}

/// The exact text of a file, which is safe to edit and save. Anything less is an error.
pub fn read(path: &Path) -> io::Result<String> {
    read_up_to(path, MAX_MIB)
}

/// As [`read`], but none if there is no such file.
///
/// A dead link, at the file or at a folder above it, is an error: the file is only out of reach.
pub fn read_if_present(path: &Path) -> io::Result<Option<String>> {
    match read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let nearest =
                path.ancestors().find_map(|part| Some((part, part.symlink_metadata().ok()?)));
            match nearest {
                Some((link, found)) if found.is_symlink() && !link.exists() => {
                    Err(invalid(&format!(
                        "the link {} leads nowhere; restore what it points to, or delete it",
                        link.display()
                    )))
                }
                _ => Ok(None),
            }
        }
        text => text.map(Some),
    }
}

/// As [`read`], for a file that may be as large as `max_mib` MiB.
pub fn read_up_to(path: &Path, max_mib: u64) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    // Opening a FIFO would wait for ever.
    if !metadata.is_file() || metadata.len() > max_mib.saturating_mul(1024 * 1024) {
        return Err(invalid(&format!("it is not a plain file of at most {max_mib} MiB")));
    }
    let bytes = fs::read(path)?;
    match decode(&bytes) {
        // UTF-16 with no mark passes for UTF-8 that is full of NULs.
        Decoded { text, is_lossy: false } if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(invalid(
            "it is not UTF-8, or UTF-16 with a byte-order mark; save it as UTF-8, or if it is \
             damaged, restore it or move it aside",
        )),
    }
}

/// The fix for what a word processor or a web page has left in a line that does not parse.
pub fn pasting_slip(line: &str) -> Option<&'static str> {
    if line.contains(['\u{201c}', '\u{201d}', '\u{201e}', '\u{2018}', '\u{2019}']) {
        Some("replace the curly quotes with straight ones (\")")
    } else if line.contains(|letter: char| !letter.is_ascii() && letter.is_whitespace())
        || line.contains(['\u{200b}', '\u{feff}'])
    {
        Some("the line has a non-breaking or invisible space; type it again")
    } else if line.starts_with("```") {
        Some("remove the ``` lines that were copied with the text")
    } else {
        None
    }
}

/// The fix for a value of the wrong type, if it is a number in quotes. `source` ends with the value.
pub fn quoted_number(source: &str) -> Option<&'static str> {
    let quotes = ['"', '\''];
    let (_, value) = source.strip_suffix(quotes)?.rsplit_once(quotes)?;
    value.parse::<f64>().ok().map(|_| "write a number without quotes")
}

/// A JSON parser's complaint, and the fix where the parser gives none.
pub fn explain_json(source: &str, error: &serde_json::Error, if_empty: &str) -> String {
    let line = source.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let column = error.column();
    let (before, rest) = line.split_at_checked(column.saturating_sub(1)).unwrap_or_default();
    let earlier_lines = source.lines().take(error.line().saturating_sub(1));
    let last_mark =
        earlier_lines.chain([before]).filter_map(|text| text.trim().chars().last()).last();
    let fix = match pasting_slip(line) {
        _ if error.is_data() => match line.get(..column).and_then(quoted_number) {
            Some(fix) => fix,
            None => return error.to_string(),
        },
        _ if source.trim().is_empty() => &format!("the file is empty; {if_empty}"),
        _ if error.is_eof() => "the file ends too early; close every quote and bracket",
        _ if rest.starts_with(['/', '#']) => "JSON has no comments; remove this one",
        _ if rest.starts_with([']', '}']) && last_mark == Some(',') => {
            "remove the comma before this bracket"
        }
        Some(fix) => fix,
        None if rest.starts_with('\'') => "use double quotes",
        None if before.contains('\\') => "write each backslash twice",
        None => "check the commas and double quotes here and on the line before",
    };
    format!("{error}; {fix}")
}

pub(crate) const BACKSLASH_FIX: &str =
    "put a Windows path in single quotes, or write it with forward slashes";

/// `"C:\temp\new"` is valid TOML, but holds a tab and a line break.
pub(crate) fn refuse_escapes<E: serde::de::Error>(text: &str) -> Result<(), E> {
    if text.contains(char::is_control) {
        return Err(E::custom(format!("a backslash was read as an escape; {BACKSLASH_FIX}")));
    }
    Ok(())
}

pub(crate) fn path<'de, D: Deserializer<'de>>(source: D) -> Result<Option<String>, D::Error> {
    let path = String::deserialize(source)?;
    refuse_escapes(&path).map(|()| Some(path))
}

/// A file's `version`, unless it is newer than `NEWEST`.
pub fn format_version<'de, D: Deserializer<'de>, const NEWEST: u32>(
    source: D,
) -> Result<u32, D::Error> {
    match u32::deserialize(source)? {
        known if (1..=NEWEST).contains(&known) => Ok(known),
        other => Err(D::Error::custom(format!(
            "this release reads format {NEWEST}, not {other}; upgrade midi-console"
        ))),
    }
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}
