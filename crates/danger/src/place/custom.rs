//! The rules that the person and the project add in their settings files.
//!
//! A broken file must not make a call normal, so its normal rules are dropped and its dangerous
//! ones are salvaged. `rules::custom` applies the rules about commands.

use std::path::Path;

use protocol::Home;
use support::settings::{DangerRules, PROJECT_FILE, ProjectSettings, Settings, SettingsError};
use support::text_file;

use super::Place;
use super::normal::NormalRule;
use crate::arguments::fits;
use crate::invocation::{Form, Invocation, Word};
use crate::paths::disk_pattern::PathPattern;
use crate::{Kind, disk};

const MAX_SALVAGED_BYTES: usize = 1024 * 1024;

/// A path's names, as `Place::spellings` gives them.
type Names = Vec<String>;

#[derive(Debug, Clone, Default)]
pub struct Rules {
    dangerous_commands: Vec<Vec<String>>,
    normal_commands: Vec<NormalRule>,
    dangerous_paths: Vec<PathPattern>,
    secret_paths: Vec<PathPattern>,
    normal_paths: Vec<PathPattern>,
    /// Each spelling of the console's home.
    console: Vec<Names>,
    /// A file whose dangerous rules cannot be known.
    pub unreadable: Option<String>,
    pub problems: Vec<String>,
}

impl Rules {
    /// The rules in `settings`, and in each project file from the working folder upwards.
    pub fn gather(
        place: &Place,
        home: Option<&Home>,
        settings: Result<&Settings, &SettingsError>,
    ) -> Self {
        let (mut rules, start) = (Self::default(), place.start());
        let console = home.map(|home| Word::literal(home.path().to_string_lossy()));
        match settings {
            Ok(settings) => rules.add(place, &start, &settings.danger),
            Err(error) => rules.salvage(place, &start, error, home.and_then(Settings::last_good)),
        }
        if !rules.normal_commands.is_empty() || !rules.normal_paths.is_empty() {
            rules.console =
                console.map(|folder| place.spellings(&folder, true)).unwrap_or_default();
        }
        for folder in disk::local(&start).iter().flat_map(|path| path.ancestors()) {
            let base = Word::literal(folder.to_string_lossy());
            match ProjectSettings::load(&folder.join(PROJECT_FILE)) {
                Ok(project) => rules.add(place, &base, &project.danger),
                // A folder that cannot be entered is not known to have the file.
                Err(error) if !disk::may_exist(error.path.symlink_metadata()) => {}
                Err(error) => rules.salvage(place, &base, &error, None),
            }
        }
        rules
    }

    fn add(&mut self, place: &Place, base: &Word, rules: &DangerRules) {
        let words = |rule: &String| rule.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        self.dangerous_commands.extend(rules.dangerous_commands.iter().map(words));
        self.normal_commands.extend(rules.normal_commands.iter().map(|rule| NormalRule::new(rule)));
        let paths = |rules: &[String]| -> Vec<_> {
            rules.iter().flat_map(|rule| patterns(place, base, rule)).collect()
        };
        self.dangerous_paths.extend(paths(&rules.dangerous_paths));
        self.secret_paths.extend(paths(&rules.secret_paths));
        self.normal_paths.extend(paths(&rules.normal_paths));
    }

    /// Keeps the dangerous rules of a broken file, since dropping them would make calls normal.
    fn salvage(
        &mut self,
        place: &Place,
        base: &Word,
        error: &SettingsError,
        last_good: Option<Settings>,
    ) {
        let mut text = text_of(&error.path);
        if let Some(Settings { mut danger, .. }) = last_good {
            (danger.normal_commands, danger.normal_paths) = (Vec::new(), Vec::new());
            self.add(place, base, &danger);
            // A file that has vanished, or that a power cut has filled with zeros, holds no newer
            // rules than these.
            let has_content = match disk::read_start(&error.path, MAX_SALVAGED_BYTES) {
                Ok(bytes) => bytes.iter().any(|&byte| byte != 0),
                Err(_) => error.path.metadata().is_ok_and(|file| file.len() > 0),
            };
            text = text.or_else(|| (!has_content).then(String::new));
        }
        let effect = match text {
            Some(text) => {
                self.add(place, base, &DangerRules::salvaged(&text));
                "its normal rules are off, and the dangerous ones that can be made out still hold"
            }
            None => {
                self.unreadable = Some(error.path.display().to_string());
                "every command and edit needs a hold"
            }
        };
        self.problems.push(format!("{error}. Until that is fixed, {effect}."));
    }

    /// Whether the program is a rule's, and the rule's other words are among its arguments.
    pub fn forbids(&self, call: Invocation<'_>) -> bool {
        self.dangerous_commands.iter().filter_map(|rule| rule.split_first()).any(|(name, words)| {
            let (name, given) =
                (Word::literal(name), call.argv.first().map_or("", Word::file_name));
            (fits(name.file_name(), &call.program()) || fits(name.file_name(), given))
                && words
                    .iter()
                    .all(|word| call.arguments().iter().any(|given| fits(word, &given.text)))
        })
    }

    /// The normal rule that the call fits, if any.
    pub fn normal_for(&self, call: Invocation<'_>) -> Option<&NormalRule> {
        self.normal_commands.iter().find(|rule| rule.fits(call))
    }

    /// What the rules make of changing a path, which is otherwise of the kind `built_in`.
    pub fn on_change(
        &self,
        built_in: Option<Kind>,
        spellings: &[Names],
        form: Form,
    ) -> Option<Kind> {
        self.revise(&self.dangerous_paths, built_in, spellings, form)
    }

    pub fn on_read(&self, built_in: Option<Kind>, spellings: &[Names], form: Form) -> Option<Kind> {
        self.revise(&self.secret_paths, built_in, spellings, form)
    }

    fn revise(
        &self,
        listed: &[PathPattern],
        built_in: Option<Kind>,
        spellings: &[Names],
        form: Form,
    ) -> Option<Kind> {
        match built_in {
            Some(Kind::Console) => built_in,
            _ if spellings.iter().any(|path| is_covered(listed, path)) => Some(Kind::Custom),
            _ => built_in.filter(|_| !self.is_normal(spellings, form)),
        }
    }

    pub fn has_paths(&self) -> bool {
        !self.dangerous_paths.is_empty() || !self.normal_paths.is_empty()
    }

    /// A link must not lead out of a normal folder, so every spelling has to be in one.
    pub fn is_normal(&self, spellings: &[Names], form: Form) -> bool {
        form <= Form::Glob
            && spellings.iter().all(|path| is_covered(&self.normal_paths, path))
            && !self.reaches_console(spellings)
    }

    /// Whether a path, which may have wildcards, is in the console's home or holds it.
    pub fn reaches_console(&self, spellings: &[Names]) -> bool {
        let overlaps = |path: &Names, home: &Names| {
            path.iter().zip(home).all(|(part, name)| part == name || fits(part, name))
        };
        spellings.iter().any(|path| self.console.iter().any(|home| overlaps(path, home)))
    }

    /// Whether deleting a folder would take a dangerous path with it.
    pub fn guards_below(&self, spellings: &[Names]) -> bool {
        let mut fixed = self.dangerous_paths.iter().filter(|pattern| !pattern.floats());
        fixed.any(|pattern| {
            spellings.iter().any(|path| {
                pattern
                    .after(path.iter().map(String::as_str).take_while(|name| *name != "*"))
                    .is_alive()
            })
        })
    }
}

fn is_covered(patterns: &[PathPattern], path: &Names) -> bool {
    patterns.iter().any(|pattern| pattern.covers(path.iter().map(String::as_str)))
}

/// A pattern for each spelling of the part of `rule` that comes before any wildcard.
fn patterns(place: &Place, base: &Word, rule: &str) -> Vec<PathPattern> {
    let rule = rule.replace('\\', "/");
    let wild =
        rule.find(['*', '?', '[']).map(|at| rule[..at].rfind('/').map_or(0, |slash| slash + 1));
    let (fixed, wild) = rule.split_at(wild.unwrap_or(rule.len()));
    let spellings = place.spellings(&place.resolve(base, &Word::literal(fixed)), true);
    let wild = wild.to_lowercase();
    spellings.iter().map(|names| PathPattern::new(names, wild.split('/'))).collect()
}

/// As much of a broken file's text as can be made out. There is none if it is too long or is not
/// text, since it could then hold any rule.
fn text_of(path: &Path) -> Option<String> {
    let bytes = disk::read_start(path, MAX_SALVAGED_BYTES + 1).ok()?;
    let text = text_file::decode(&bytes).text;
    (bytes.len() <= MAX_SALVAGED_BYTES && !text.contains('\0')).then(|| text.into_owned())
}
