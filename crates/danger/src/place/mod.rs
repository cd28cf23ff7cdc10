//! Where a call runs, and so what each path in it means. Shell commands and file tools share this.
//!
//! One file has many *spellings*: as written, with its links followed, and with a moved folder such
//! as `$CODEX_HOME` put back to its usual name. A path is dangerous if any spelling of it is, and
//! counts as normal only if all of them do.

pub mod custom;
mod disposable;
pub mod homes;
pub mod normal;
mod temp;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::{env, fs};

use protocol::Home;
use support::home::HomeFiles;
use support::settings::{Settings, SettingsError};

use self::custom::Rules;
use crate::Kind;
use crate::arguments::fits;
use crate::invocation::{Form, Word};
use crate::paths::files::{self, NOT_SECRET, NOT_SECRET_IN};
use crate::paths::names::{below, follow_links, parts};
use crate::paths::patterns::{is_within, protects};

/// The surroundings of a call.
#[derive(Debug, Clone)]
pub struct Place {
    project: String,
    /// Where the call starts, if not in the project.
    folder: Option<Word>,
    user: String,
    aliases: Vec<Alias>,
    pub(super) rules: Rules,
}

/// A folder that the tables know by another name.
#[derive(Debug, Clone)]
struct Alias {
    folder: PathBuf,
    usual: &'static str,
    /// The folder as written and where it leads, looked up once.
    places: OnceCell<Vec<Vec<String>>>,
}

impl Alias {
    fn new((folder, usual): (PathBuf, &'static str)) -> Self {
        Self { folder, usual, places: OnceCell::new() }
    }

    /// What is left of `path` below the folder.
    fn rest_of<'a>(&self, path: &'a [String]) -> Option<&'a [String]> {
        let places = self.places.get_or_init(|| {
            let written = parts(&self.folder.to_string_lossy());
            [written].into_iter().chain(follow_links(&self.folder)).collect()
        });
        places.iter().find_map(|place| below(place, path))
    }
}

impl Place {
    /// The place of an agent that works in `project`, watched by the console in `console`.
    pub fn new(project: &Path, console: Option<&Home>) -> Self {
        let moved = files::movable_folders().filter_map(|(variable, usual)| {
            Some((env::var_os(variable).filter(|folder| !folder.is_empty())?.into(), usual))
        });
        let console = console.into_iter().flat_map(|home| {
            [
                (home.path().to_owned(), "share/midi-console"),
                (home.undo_folder(), "share/midi-console-undo"),
            ]
        });
        Self {
            project: project.to_string_lossy().into_owned(),
            folder: None,
            user: env::home_dir().map_or("/~".into(), |user| user.to_string_lossy().into_owned()),
            aliases: moved.chain(console).map(Alias::new).collect(),
            rules: Rules::default(),
        }
    }

    /// Adds the rules in the person's settings, and the project's own.
    pub fn with_rules(
        self,
        console: Option<&Home>,
        settings: Result<&Settings, &SettingsError>,
    ) -> Self {
        Self { rules: Rules::gather(&self, console, settings), ..self }
    }

    /// For a call that names its own working folder.
    pub fn starting_in(self, folder: Option<&str>) -> Self {
        Self {
            folder: folder.map(|folder| self.resolve(&self.start(), &Word::literal(folder))),
            ..self
        }
    }

    /// What is wrong with the files that hold those rules.
    pub fn problems(&self) -> &[String] {
        &self.rules.problems
    }

    pub(super) fn start(&self) -> Word {
        self.folder.clone().unwrap_or_else(|| Word::literal(&self.project))
    }

    pub(super) fn project(&self) -> Word {
        Word::literal(&self.project)
    }

    pub(super) fn user(&self) -> Word {
        Word::literal(&self.user)
    }

    /// `path` as seen from `cwd`.
    pub(super) fn resolve(&self, cwd: &Word, path: &Word) -> Word {
        let text = path.text.as_str();
        let has_drive = text.as_bytes().get(1) == Some(&b':');
        if text == "~" || text.starts_with("~/") || text.starts_with("~\\") {
            path.with_text(format!("{}{}", self.user, &text[1..]))
        } else if text.starts_with(['/', '\\']) || has_drive {
            path.clone()
        } else {
            cwd.join(path)
        }
    }

    pub(super) fn is_folder(&self, cwd: &Word, path: &Word) -> bool {
        self.look_at(cwd, path).is_some_and(|found| found.is_dir())
    }

    /// What is at `path` now, if anything.
    pub(super) fn look_at(&self, cwd: &Word, path: &Word) -> Option<fs::Metadata> {
        crate::disk::local(&self.resolve(cwd, path))?.metadata().ok()
    }

    /// A name that is the same for each spelling of a path.
    pub(super) fn key(&self, cwd: &Word, path: &Word) -> String {
        format!("/{}", parts(&self.resolve(cwd, path).text).join("/"))
    }

    /// The danger in writing, moving or deleting `path`.
    pub(super) fn danger_of_changing(&self, cwd: &Word, path: &Word) -> Option<Kind> {
        if fits("/dev/null|/dev/std*|/dev/tty|/dev/fd/*", &path.text) && !path.text.contains("..") {
            return None;
        }
        self.protection(cwd, path, true)
    }

    /// As [`Self::danger_of_changing`], without following the path's own links.
    pub(super) fn danger_by_name(&self, cwd: &Word, path: &Word) -> Option<Kind> {
        self.protection(cwd, path, false)
    }

    fn protection(&self, cwd: &Word, path: &Word, follows_links: bool) -> Option<Kind> {
        let path = self.resolve(cwd, path);
        let is_wild = path.form != Form::Literal;
        let spellings = self.spellings(&path, follows_links);
        let built_in = spellings.iter().find_map(|names| {
            let applies = |pattern: &str| match pattern.strip_prefix("~/") {
                Some(pattern) => protects(pattern, names, is_wild)
                    .is_some_and(|start| !self.is_copy(&path, names, start)),
                None => protects(pattern, names, is_wild).is_some(),
            };
            files::protected().find(|(_, pattern)| applies(pattern)).map(|(kind, _)| kind)
        });
        self.rules.on_change(built_in, &spellings, path.form)
    }

    /// Whether `path` is in a folder of an agent's skills or the like, and nothing else protects it.
    pub(super) fn is_among_agent_texts(&self, cwd: &Word, path: &Word) -> bool {
        let path = self.resolve(cwd, path);
        let spellings = self.spellings(&path, true);
        let patterns = files::protected().map(|(_, pattern)| pattern.trim_start_matches("~/"));
        let applies = |pattern: &&str| {
            spellings.iter().any(|names| protects(pattern, names, false).is_some())
        };
        let found = Vec::from_iter(patterns.filter(applies));
        let is_inside =
            |pattern| spellings.iter().any(|names| is_within(pattern, names, Form::Literal));
        !path.text.contains('$')
            && !found.is_empty()
            && found
                .iter()
                .all(|found| files::agent_texts().any(|texts| texts == *found) && is_inside(found))
            && self.rules.on_change(None, &spellings, path.form).is_none()
    }

    /// The danger in showing what is in `path`.
    pub(super) fn danger_of_reading(&self, cwd: &Word, path: &Word) -> Option<Kind> {
        let path = self.resolve(cwd, path);
        let user = parts(&self.user);
        let is_secret = |names: &Vec<String>| {
            let last_two = names[names.len().saturating_sub(2)..].join("/");
            let in_user = names.strip_prefix(&user[..]);
            let is_listed = files::secret().any(|pattern| match pattern.strip_prefix("~") {
                Some(pattern) => in_user.is_some_and(|rest| is_within(pattern, rest, path.form)),
                None => is_within(pattern, names, path.form),
            });
            is_listed
                && !names.last().is_some_and(|name| fits(NOT_SECRET, name))
                && !fits(NOT_SECRET_IN, &last_two)
        };
        let spellings = self.spellings(&path, true);
        let secret = spellings.iter().find(|names| is_secret(names));
        let built_in = secret.map(|names| {
            if names[0] == "dev" || names.iter().any(|name| name == "midi-console-undo") {
                Kind::Console
            } else {
                Kind::Secrets
            }
        });
        self.rules.on_read(built_in, &spellings, path.form)
    }

    pub(super) fn is_secret(&self, cwd: &Word, path: &Word) -> bool {
        self.danger_of_reading(cwd, path).is_some()
    }

    /// The absolute `path` as written, where it really leads, and each of those by its usual name.
    pub(super) fn spellings(&self, path: &Word, follows_links: bool) -> Vec<Vec<String>> {
        let mut spellings = vec![parts(&path.text)];
        spellings.extend(follows_links.then(|| follow_links(Path::new(&path.text))).flatten());
        spellings.dedup();
        let renamed: Vec<_> =
            spellings.iter().flat_map(|spelling| self.usual_names(spelling)).collect();
        spellings.into_iter().chain(renamed).collect()
    }

    /// `path` with a moved folder, or the variable that names it, put back to its usual name.
    fn usual_names(&self, path: &[String]) -> Vec<Vec<String>> {
        let by_place =
            self.aliases.iter().filter_map(|alias| Some((alias.usual, alias.rest_of(path)?)));
        let by_variable = files::movable_folders().filter_map(|(variable, usual)| {
            let names = |part: &String| {
                part.strip_prefix('$').is_some_and(|name| name.eq_ignore_ascii_case(variable))
            };
            Some((usual, &path[path.iter().position(names)? + 1..]))
        });
        by_place.chain(by_variable).map(|(usual, rest)| [&parts(usual), rest].concat()).collect()
    }

    /// An agent that is started in the user's folder, or above it, has no project.
    pub(super) fn is_in_project(&self, path: &Word) -> bool {
        let project = parts(&self.project);
        parts(&path.text).starts_with(&project) && !parts(&self.user).starts_with(&project)
    }
}
