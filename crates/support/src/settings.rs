//! The person's `config.toml`, which every program reads for itself.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, process};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::home::{HomeFiles, private_file};

pub use crate::bridges::Device;
use crate::text_file::{self, path, refuse_escapes};
use protocol::{Home, text};

/// The newest format of `config.toml` that this release reads.
pub const FORMAT_VERSION: u32 = 1;

/// All of `config.toml`. A missing file or key means the default.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The format that the file declares, if it does.
    #[serde(deserialize_with = "format_version")]
    pub version: Option<u32>,
    /// `[keyboard]`
    pub keyboard: Keyboard,
    /// `[stop]`
    pub stop: Stop,
    /// `[buddy]`
    pub buddy: Buddy,
    /// `[sound]`
    pub sound: Sound,
    /// `[notifications]`
    pub notifications: Notifications,
    /// `[agents.NAME]`
    pub agents: BTreeMap<String, Agent>,
    /// `[danger]`
    pub danger: DangerRules,
    /// `[grants]`
    pub grants: Grants,
    /// `[undo]`
    pub undo: Undo,
    /// `[[devices]]`, whose bridges run for as long as the broker does
    pub devices: Vec<Device>,
}

/// The name of a project's own settings file.
pub const PROJECT_FILE: &str = ".midi-console.toml";

/// All of a project's own file, which can only make calls dangerous.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProjectSettings {
    /// The format that the file declares, if it does.
    #[serde(deserialize_with = "format_version")]
    pub version: Option<u32>,
    /// `[danger]`
    pub danger: DangerRules,
}

impl ProjectSettings {
    /// Reads the file at `path`. One with normal rules is refused.
    pub fn load(path: &Path) -> Result<Self, SettingsError> {
        // Most folders have none, and the relay looks in each one up to the root.
        if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return Ok(Self::default());
        }
        let settings: Self = parse(path, &read(path)?.unwrap_or_default())?;
        if settings.danger.normal_commands.is_empty() && settings.danger.normal_paths.is_empty() {
            return Ok(settings);
        }
        let cause = "a project cannot make anything normal; move those rules to config.toml";
        Err(SettingsError::new(path, None, cause))
    }
}

/// Patterns that add to the built-in judgement of what is dangerous.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DangerRules {
    /// Commands that need a hold.
    #[serde(deserialize_with = "patterns")]
    pub dangerous_commands: Vec<String>,
    /// Paths that it takes a hold to change.
    #[serde(deserialize_with = "patterns")]
    pub dangerous_paths: Vec<String>,
    /// Paths that it takes a hold to read.
    #[serde(deserialize_with = "patterns")]
    pub secret_paths: Vec<String>,
    /// Commands that need no hold.
    #[serde(deserialize_with = "patterns")]
    pub normal_commands: Vec<String>,
    /// Paths that may be read, changed and deleted without a hold.
    #[serde(deserialize_with = "patterns")]
    pub normal_paths: Vec<String>,
}

impl DangerRules {
    /// The dangerous rules that can be made out in a broken file, even under a misspelt key.
    pub fn salvaged(source: &str) -> Self {
        let (mut rules, mut key) = (Self::default(), String::new());
        for line in source.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            let (head, mut rest) = line.split_at(line.find(['"', '\'', '#']).unwrap_or(line.len()));
            if head.contains(char::is_alphabetic) {
                key = head.to_lowercase().replace("danger.", "").replace("[danger]", "");
            }
            let list = match key.contains("path") {
                _ if key.contains("secret") => &mut rules.secret_paths,
                _ if !key.contains("dang") || key.contains("normal") => continue,
                true => &mut rules.dangerous_paths,
                false => &mut rules.dangerous_commands,
            };
            while let Some(quote @ ('"' | '\'')) = rest.chars().next() {
                let unclosed = || (rest[1..].trim_end_matches([']', ',', ' ']), "");
                let (rule, after) = rest[1..].split_once(quote).unwrap_or_else(unclosed);
                list.extend((!rule.trim().is_empty()).then(|| rule.to_owned()));
                rest = &after[after.find(['"', '\'', '#']).unwrap_or(after.len())..];
            }
        }
        rules
    }
}

fn patterns<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let patterns = Vec::<String>::deserialize(source)?;
    if patterns.iter().any(|pattern| pattern.trim().is_empty()) {
        return Err(D::Error::custom("a rule is empty; fill it in or remove it"));
    }
    patterns.iter().try_for_each(|pattern| refuse_escapes(pattern))?;
    Ok(patterns)
}

/// How much the store of saved files keeps.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    #[serde(deserialize_with = "within::<_, 1, 3650>")]
    pub days: u32,
    #[serde(deserialize_with = "within::<_, 1, 1_048_576>")]
    pub max_mib: u32,
}

impl Default for Undo {
    fn default() -> Self {
        Self { days: 7, max_mib: 2048 }
    }
}

/// Which keyboard to use, and how.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Keyboard {
    /// A built-in profile's name, or a file, relative to the home folder.
    #[serde(deserialize_with = "path")]
    pub profile: Option<String>,
    /// The device that has the keys, among several MIDI devices, as in `1c75:020c`.
    pub usb_id: Option<String>,
    /// Accept a port whose identity cannot be checked.
    pub any_port: bool,
    /// How many keys down together are an emergency stop.
    #[serde(deserialize_with = "within::<_, 2, 10>")]
    pub stop_keys: u32,
}

impl Default for Keyboard {
    fn default() -> Self {
        Self { profile: None, usb_id: None, any_port: false, stop_keys: 3 }
    }
}

/// What the emergency stop does.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Stop {
    /// Freeze the processes that agents have started.
    pub freeze: bool,
}

impl Default for Stop {
    fn default() -> Self {
        Self { freeze: true }
    }
}

/// A Claude Desktop Buddy as an input.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Buddy {
    /// [`Buddy::BLUETOOTH`], or its serial port.
    #[serde(deserialize_with = "buddy_link")]
    pub link: Option<String>,
    /// Let two presses stand for a hold even while there are keys.
    pub dangerous: bool,
}

impl Buddy {
    /// The link that means Bluetooth LE.
    pub const BLUETOOTH: &str = "ble";
}

fn buddy_link<'de, D: Deserializer<'de>>(source: D) -> Result<Option<String>, D::Error> {
    let is_port =
        |link: &str| link.starts_with(['/', '\\']) || link.to_uppercase().starts_with("COM");
    match path(source)? {
        Some(link) if link == Buddy::BLUETOOTH || is_port(&link) => Ok(Some(link)),
        _ => Err(D::Error::custom(r#"write "ble", or a port such as "/dev/ttyUSB0" or "COM5""#)),
    }
}

/// How cues are played.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sound {
    /// From 0, which opens no device, to 100.
    #[serde(deserialize_with = "within::<_, 0, 100>")]
    pub volume: u32,
    /// How long the device stays open with nothing to play and no request waiting.
    #[serde(deserialize_with = "within::<_, 0, 86_400>")]
    pub idle_seconds: u32,
    /// Where cues go.
    pub feedback: Feedback,
    /// Part of the name of the MIDI output. Empty for the first one that is safe.
    pub midi_port: String,
}

impl Default for Sound {
    fn default() -> Self {
        Self { volume: 70, idle_seconds: 30, feedback: Feedback::Audio, midi_port: String::new() }
    }
}

/// Where cues go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "internal")]
pub enum Feedback {
    /// To the default sound device.
    Audio,
    /// To a MIDI output.
    Midi,
}

/// Desktop notifications.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Notifications {
    /// Show requests, stops and finished turns on the desktop.
    pub enabled: bool,
}

impl Default for Notifications {
    fn default() -> Self {
        Self { enabled: true }
    }
}

/// What one hold may allow for the rest of a session.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grants {
    /// The hold for a plain push of a work branch also covers later ones.
    pub pushes: bool,
}

impl Default for Grants {
    fn default() -> Self {
        Self { pushes: true }
    }
}

/// How the relay treats one agent.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Agent {
    /// Stop a dangerous call for a hold even where the agent would not have asked.
    pub force_ask: bool,
    /// Answer the agent's own multiple-choice questions with white keys.
    pub answer_questions: bool,
    /// How long a request waits once it is at the front. The default depends on the request.
    #[serde(deserialize_with = "some_seconds")]
    pub wait_seconds: Option<u32>,
}

impl Default for Agent {
    fn default() -> Self {
        Self { force_ask: true, answer_questions: true, wait_seconds: None }
    }
}

fn some_seconds<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u32>, D::Error> {
    within::<_, 1, 86_400>(source).map(Some)
}

/// A settings file that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
#[non_exhaustive]
pub struct SettingsError {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1, where one is to blame.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl SettingsError {
    fn new(path: &Path, line: Option<usize>, cause: &str) -> Self {
        Self { path: path.to_owned(), line, cause: text::line(cause, 400) }
    }
}

impl Settings {
    /// Reads the settings of `home`.
    pub fn load(home: &Home) -> Result<Self, SettingsError> {
        Self::load_with_source(home).map(|(settings, _)| settings)
    }

    /// As [`Self::load`], for a program that acts on them: it also keeps [`Self::last_good`] up to date.
    pub fn load_and_remember(home: &Home) -> Result<Self, SettingsError> {
        let (settings, source) = Self::load_with_source(home)?;
        // A home that cannot be written has no copy, and its settings still count.
        let _ = if settings == Self::default() {
            fs::remove_file(home.last_settings_file())
        } else {
            remember(home, &source)
        };
        Ok(settings)
    }

    /// The settings that were in force before the file broke. None if those were the defaults.
    pub fn last_good(home: &Home) -> Option<Self> {
        let copy = home.last_settings_file();
        let settings = parse(&copy, &text_file::read(&copy).ok()?).ok();
        settings.filter(|settings| *settings != Self::default())
    }

    fn load_with_source(home: &Home) -> Result<(Self, String), SettingsError> {
        let path = home.settings_file();
        let Some(source) = read(&path)? else { return Ok(Default::default()) };
        // An empty file is valid TOML, but it is also what a failed save leaves.
        if source.trim().is_empty() && Self::last_good(home).is_some() {
            let cause = "the file has been emptied; restore it from config.last.toml beside it, \
                or delete it to get the defaults";
            return Err(SettingsError::new(&path, None, cause));
        }
        Ok((parse(&path, &source)?, source))
    }

    /// The settings for one agent.
    pub fn agent(&self, name: &str) -> Agent {
        self.agents.get(name).cloned().unwrap_or_default()
    }
}

/// Replaces the copy of `config.toml` in one step, since relays read and write it side by side.
fn remember(home: &Home, source: &str) -> io::Result<()> {
    let copy = home.last_settings_file();
    if text_file::read(&copy).is_ok_and(|old| old == source) {
        return Ok(());
    }
    let draft = copy.with_extension(format!("{}.new", process::id()));
    let mut file = private_file().write(true).create(true).truncate(true).open(&draft)?;
    let written = file.write_all(source.as_bytes());
    drop(file);
    written.and_then(|()| fs::rename(&draft, copy)).or_else(|_| fs::remove_file(&draft))
}

fn read(path: &Path) -> Result<Option<String>, SettingsError> {
    text_file::read_if_present(path)
        .map_err(|fault| SettingsError::new(path, None, &fault.to_string()))
}

fn parse<T: serde::de::DeserializeOwned>(path: &Path, source: &str) -> Result<T, SettingsError> {
    toml::from_str(source).map_err(|fault| {
        let before = fault.span().and_then(|span| source.get(..span.start));
        let index = before.map(|text| text.matches('\n').count());
        let line = index.and_then(|index| source.lines().nth(index)).unwrap_or_default();
        // A stray backslash spoils the syntax, so the file does not even parse as a table.
        let has_stray_backslash = line.contains('\\') && source.parse::<toml::Table>().is_err();
        let fix = text_file::pasting_slip(line)
            .or(has_stray_backslash.then_some(text_file::BACKSLASH_FIX))
            .or_else(|| text_file::quoted_number(source.get(fault.span()?)?));
        let cause = match fix {
            Some(fix) => format!("{}; {fix}", fault.message()),
            None => fault.message().to_owned(),
        };
        SettingsError::new(path, index.map(|index| index + 1), &cause)
    })
}

fn format_version<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u32>, D::Error> {
    text_file::format_version::<_, FORMAT_VERSION>(source).map(Some)
}

fn within<'de, D: Deserializer<'de>, const MIN: u32, const MAX: u32>(
    source: D,
) -> Result<u32, D::Error> {
    let value = u32::deserialize(source)?;
    if !(MIN..=MAX).contains(&value) {
        return Err(D::Error::custom(format!("use a number from {MIN} to {MAX}, not {value}")));
    }
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(bytes: impl AsRef<[u8]>) -> Result<Settings, SettingsError> {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        std::fs::write(home.settings_file(), bytes).unwrap();
        Settings::load(&home)
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = "version = 1\n[keyboard]\nstop_keys = 4\n[agents.claude]\nforce_ask = false\n";
        let settings = load(clean).unwrap();
        assert_eq!(settings.keyboard.stop_keys, 4);
        assert!(!settings.agent("claude").force_ask && settings.agent("codex").force_ask);

        let notepad = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        assert_eq!(load(&notepad).unwrap(), settings);
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(
                load(notepad.encode_utf16().flat_map(order).collect::<Vec<_>>()).unwrap(),
                settings
            );
        }
    }

    #[test]
    fn a_mistake_names_its_line_and_the_fix() {
        for (source, line, fix) in [
            ("[keyboard]\nstop_key = 4", 2, "`stop_keys`"),
            ("\n[keyboard]\nstop_keys = 1", 3, "from 2 to 10"),
            ("[sound]\nvolume = 101", 2, "from 0 to 100"),
            ("[sound]\nfeedback = 'beep'", 2, "`audio` or `midi`"),
            ("[[devices]]\nspec = ''", 2, "name a port"),
            ("[[devices]]\nspec = 'sim'\nname = 'my car'", 3, "letters, digits"),
            ("[buddy]\nlink = 'bluetooth'", 2, "\"ble\", or a port"),
            ("version = 2", 1, "upgrade"),
            ("version = '1'", 1, "without quotes"),
            ("```toml\nversion = 1\n```", 1, "remove the ```"),
            ("[keyboard]\nprofile = \u{201c}generic\u{201d}", 2, "curly quotes"),
            ("[keyboard]\nstop_keys\u{a0}= 4", 2, "non-breaking"),
            ("[keyboard]\nprofile = \"C:\\Users\\me.json\"", 2, "single quotes"),
            ("[keyboard]\nprofile = \"C:\\keys.json\"", 2, "single quotes"),
            ("[keyboard]\nprofile = \"C:\\temp\\new.json\"", 2, "single quotes"),
            ("[danger]\ndangerous_paths = [\"D:\\backup\"]", 2, "single quotes"),
        ] {
            let error = load(source).unwrap_err();
            assert_eq!(error.line, Some(line));
            assert!(error.cause.contains(fix), "{error}");
        }
    }
}
