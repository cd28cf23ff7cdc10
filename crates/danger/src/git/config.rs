//! Git's settings, gathered from the files that git itself would read.

use std::env;
use std::path::{Path, PathBuf};

use super::pointed_to;
use crate::arguments::fits;
use crate::disk::{is_fault, read_start};

const MAX_FILE_BYTES: usize = 256 * 1024;
/// Files can include one another, also in a circle.
const MAX_FILES: usize = 32;
/// Which of these git reads depends on how it was installed.
const SYSTEM_FILES: [&str; 4] = [
    "/etc/gitconfig",
    "/usr/local/etc/gitconfig",
    "/opt/homebrew/etc/gitconfig",
    r"C:\Program Files\Git\etc\gitconfig",
];
/// The keys that bear on what a push sends, and where.
const ABOUT_PUSHES: &str = "remote.*|branch.*.*|push.*|url.*|submodule.recurse";
/// Variables that give git another repository, or other settings.
pub const REDIRECTING_VARIABLES: &str =
    "GIT_DIR|GIT_COMMON_DIR|GIT_WORK_TREE|GIT_NAMESPACE|GIT_CEILING*|GIT_CONFIG*";

#[derive(Debug, Default)]
pub struct Config {
    /// Keys and values, in git's order. Only a key's middle part keeps its letter case.
    entries: Vec<(String, String)>,
    /// Those of files that git may or may not read.
    unsure: Vec<(String, String)>,
    files_read: usize,
    /// Git may see settings about pushes that are not among the entries.
    pub is_doubtful: bool,
}

impl Config {
    /// The settings of the person whose home folder is `user`, then those of the repository, given
    /// a worktree's own git `folders` and the common one.
    pub fn load(user: &Path, folders: Option<&(PathBuf, PathBuf)>) -> Self {
        let is_redirected = env::vars_os().any(|(name, _)| {
            name != "GIT_CONFIG_NOSYSTEM" && fits(REDIRECTING_VARIABLES, &name.to_string_lossy())
        });
        let mut config = Self { is_doubtful: is_redirected, ..Self::default() };
        let moved = ["GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"].into_iter().filter_map(env::var_os);
        let files = SYSTEM_FILES.map(PathBuf::from).into_iter().chain(moved.map(PathBuf::from));
        for file in files.filter(|file| file.is_absolute()) {
            config.read(&file, user, false);
        }
        let xdg = env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
        let xdg = xdg.map_or_else(|| user.join(".config"), PathBuf::from);
        for file in [xdg.join("git/config"), user.join(".gitconfig")] {
            config.read(&file, user, true);
        }
        if let Some((own, common)) = folders {
            config.read(&common.join("config"), user, true);
            config.read(
                &own.join("config.worktree"),
                user,
                config.is_on("extensions.worktreeconfig"),
            );
        }
        config
    }

    /// Adds a file and those that it includes. Unless git `is_sure` to read it, it only adds doubt.
    fn read(&mut self, file: &Path, user: &Path, is_sure: bool) {
        self.files_read += 1;
        let entries = match read_start(file, MAX_FILE_BYTES) {
            Ok(bytes) if bytes.len() == MAX_FILE_BYTES || self.files_read > MAX_FILES => None,
            Ok(bytes) => {
                self.is_doubtful |= str::from_utf8(&bytes).is_err();
                parse(&String::from_utf8_lossy(&bytes))
            }
            Err(error) => (!is_fault(&error)).then(Vec::new),
        };
        self.is_doubtful |= entries.is_none();
        for (key, value) in entries.unwrap_or_default() {
            if fits("include.path|includeif.*.path", &key) {
                let included = match value.strip_prefix("~/") {
                    Some(rest) => pointed_to(user, rest),
                    None if value.starts_with(['~', '%']) => None,
                    None => file.parent().and_then(|folder| pointed_to(folder, &value)),
                };
                match included {
                    Some(included) => self.read(&included, user, is_sure && key == "include.path"),
                    None => self.is_doubtful = true,
                }
            } else if is_sure {
                self.entries.push((key, value));
            } else {
                self.is_doubtful |= fits(ABOUT_PUSHES, &key);
                self.unsure.push((key, value));
            }
        }
    }

    pub fn all(&self, key: &str) -> Vec<&str> {
        let given = self.entries.iter().filter(|(name, _)| name == key);
        given.map(|(_, value)| value.as_str()).collect()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).pop()
    }

    /// Each value that git may take for `key`.
    pub fn possible(&self, key: &str) -> impl Iterator<Item = &str> {
        let unsure = self.unsure.iter().filter(move |(name, _)| name == key);
        self.get(key).into_iter().chain(unsure.map(|(_, value)| value.as_str()))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| !value.is_empty() && !fits("false|no|off|0", value))
    }

    /// The middle part and the value of each key such as `url.MIDDLE.insteadof`.
    pub fn each(&self, section: &str, name: &str) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().filter_map(move |(key, value)| {
            let middle = key.strip_prefix(section)?.strip_suffix(name)?;
            Some((middle.strip_prefix('.')?.strip_suffix('.')?, value.as_str()))
        })
    }
}

/// The entries of one file. There are none if git would refuse it.
fn parse(text: &str) -> Option<Vec<(String, String)>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (mut rest, mut section, mut entries) = (text.as_str(), String::new(), Vec::new());
    loop {
        rest = rest.trim_ascii_start();
        match rest.chars().next() {
            None => return Some(entries),
            Some('#' | ';') => rest = rest.split_once('\n').unwrap_or_default().1,
            Some('[') => (section, rest) = header(&rest[1..])?,
            Some(first) if first.is_ascii_alphabetic() => {
                let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
                let (name, after) =
                    rest.split_at(rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()));
                let (value, after) = match after.trim_start_matches([' ', '\t']).strip_prefix('=') {
                    Some(after) => value(after)?,
                    None => ("true".to_owned(), after),
                };
                entries.push((format!("{section}.{}", name.to_lowercase()), value));
                rest = after;
            }
            Some(_) => return None,
        }
    }
}

/// Reads `remote "origin"]` as `remote.origin`, and returns the text after it.
fn header(text: &str) -> Option<(String, &str)> {
    let (name, rest) = text.split_at(text.find([']', ' ', '\t'])?);
    let mut section = name.to_lowercase();
    if let Some(rest) = rest.strip_prefix(']') {
        return Some((section, rest));
    }
    section.push('.');
    let mut chars = rest.trim_ascii_start().strip_prefix('"')?.chars();
    loop {
        match chars.next()? {
            '"' => return Some((section, chars.as_str().strip_prefix(']')?)),
            '\\' => section.push(chars.next()?),
            other => section.push(other),
        }
    }
}

/// Reads a value to the end of its line, and returns the text after it.
fn value(text: &str) -> Option<(String, &str)> {
    let (mut value, mut kept, mut is_quoted) = (String::new(), 0, false);
    let mut chars = text.chars();
    loop {
        match chars.next() {
            None | Some('\n') => break,
            Some('#' | ';') if !is_quoted => {
                chars.find(|c| *c == '\n');
                break;
            }
            // Spaces count only between other characters.
            Some(space @ (' ' | '\t' | '\r')) if !is_quoted => {
                value.extend((!value.is_empty()).then_some(space));
                continue;
            }
            Some('"') => is_quoted = !is_quoted,
            Some('\\') => match chars.next()? {
                '\n' => {}
                'n' => value.push('\n'),
                't' => value.push('\t'),
                'b' => value.push('\u{8}'),
                plain @ ('\\' | '"') => value.push(plain),
                _ => return None,
            },
            Some(other) => value.push(other),
        }
        kept = value.len();
    }
    value.truncate(kept);
    (!is_quoted).then_some((value, chars.as_str()))
}

#[cfg(test)]
mod tests {
    use super::Config;

    #[test]
    fn the_settings_of_the_person_apply_outside_a_repository() {
        let user = tempfile::tempdir().unwrap();
        std::fs::write(user.path().join(".gitconfig"), "[alias]\nco = checkout").unwrap();
        assert_eq!(Config::load(user.path(), None).possible("alias.co").next(), Some("checkout"));
    }
}
