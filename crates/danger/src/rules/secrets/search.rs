//! Tells whether a search with `grep` or its like would print a secret from a file.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use regex_lite::RegexBuilder;
use support::{mask, text_file};

use crate::arguments::{Arguments, among, fits};
use crate::git::{self, Ignores, Repository};
use crate::invocation::{Invocation, Word};
use crate::judge::Judge;
use crate::paths::files::{self, BUILD_FOLDERS, CACHE_FOLDERS};
use crate::{Judged, Place, disk};

const VALUED: &str =
    "-A|-B|-C|-m|-e|-f|-g|-t|--regexp|--glob|--iglob|--type|--include|--exclude|--exclude-dir";
/// How many names are looked at for secret files, nearest the top first. The agent waits meanwhile.
const MAX_ENTRIES: usize = 2000;

/// Settings whose value is no secret, even when a search has only part of the name.
const PLAIN_SETTINGS: &str = "*port|*host|*hostname|*env|*environment|*mode|*dir|*path|*file|*name|*user|*_id|\
    *enabled|*model|*region|*level|*version|*debug|*origin|*origins|*domain|*bucket|*provider|*timeout|*_url";
/// Settings that are built into a web page.
const PUBLIC_SETTINGS: &str = "next_public_*|expo_public_*|public_*";
const SECRET_SETTINGS: &str = "*key*|*secret*|*token*|*pass*|*pwd*|*cred*|*auth|*private*|*salt*|*jwt*|*dsn*|\
    *cookie*|*cert*|*sign*|*webhook*|*mnemonic*|*seed*|*_pat|*_sk|*conn*|url|uri|_url|_uri|*database_ur?|*db_ur?|\
    *redis*ur?|*mongo*ur?|*postgres*ur?|*sql*ur?|*amqp*|*broker_ur?|*smtp_ur?|*direct_ur?|*rpc_ur?";

/// One search for lines.
#[derive(Debug, Default)]
pub struct Search {
    /// As an extended regular expression. There is none if it is not known.
    pattern: Option<String>,
    /// It prints lines that do not match, too.
    shows_more: bool,
    /// Where it goes through every file.
    folders: Vec<Word>,
    skips_hidden: bool,
    skips_ignored: bool,
    /// Wildcards for the names of files. With any in `only`, all others are passed over.
    only: Vec<String>,
    except: Vec<String>,
}

impl Search {
    /// The search that `call` makes, if it is one.
    pub fn by(program: &str, call: Invocation<'_>) -> Option<Self> {
        if !among("grep|egrep|fgrep|rg", program) {
            return None;
        }
        let (arguments, is_rg) = (Arguments::parse(call.arguments(), VALUED), program == "rg");
        let mut operands = arguments.words();
        let mut patterns = Vec::from_iter(arguments.values("-e|--regexp"));
        patterns.extend(patterns.is_empty().then(|| operands.next()).flatten());
        let extended = |pattern: &&Word| match () {
            () if program == "fgrep" || arguments.has("-F|--fixed-strings") => {
                regex_lite::escape(&pattern.text)
            }
            () if program == "grep" && !arguments.has("-E|-P|--extended-regexp") => {
                from_basic(&pattern.text)
            }
            () => pattern.text.clone(),
        };
        let is_known = !arguments.has("-f") && patterns.iter().all(|pattern| pattern.is_known());
        let is_recursive = is_rg || arguments.has("-r|-R|--recursive");
        let mut folders = Vec::from_iter(operands.filter(|_| is_recursive).cloned());
        let reads_input = is_rg && *call.stdin != crate::Stream::Empty;
        folders.extend(
            (is_recursive && folders.is_empty() && !reads_input).then(|| Word::literal(".")),
        );
        let unrestricted = call.arguments().iter().any(|word| fits("-uu*", &word.text));
        let globs = arguments.values("--include|-g|--glob|--iglob").map(|glob| glob.text.as_str());
        let mut search = Self {
            pattern: is_known.then(|| Vec::from_iter(patterns.iter().map(extended)).join("|")),
            shows_more: arguments.has("-v|--invert-match|-A|-B|-C|--context|-z"),
            // A type stands for source files.
            folders: if arguments.has("-t|--type") { Vec::new() } else { folders },
            skips_hidden: is_rg && !unrestricted && !arguments.has("--hidden|-."),
            skips_ignored: is_rg && !arguments.has("-u|--no-ignore|--no-ignore-vcs"),
            except: arguments
                .values("--exclude|--exclude-dir")
                .map(|glob| glob.text.clone())
                .collect(),
            ..Self::default()
        };
        globs.for_each(|glob| search.narrow(glob));
        Some(search)
    }

    /// The search of an agent's own tool, which is ripgrep with hidden files.
    pub fn by_tool(pattern: &str, folder: &Word, glob: &str) -> Self {
        let (pattern, folders) = (Some(pattern.to_owned()), vec![folder.clone()]);
        let mut search = Self { pattern, folders, skips_ignored: true, ..Self::default() };
        glob.split_whitespace().for_each(|glob| search.narrow(glob));
        search
    }

    /// Takes a glob such as `*.{ts,js}` or `!vendor`.
    fn narrow(&mut self, glob: &str) {
        let list = if glob.starts_with('!') { &mut self.except } else { &mut self.only };
        let glob = glob.trim_start_matches('!').rsplit('/').next().unwrap_or_default();
        let (start, choices) = glob.split_once('{').unwrap_or(("", glob));
        list.extend(
            choices.trim_end_matches('}').split(',').map(|choice| format!("{start}{choice}")),
        );
    }

    /// Whether it names only settings that hold no secret, as `^PORT=` does.
    pub fn asks_for_plain_settings(&self) -> bool {
        let Some(pattern) = self.pattern.as_ref().filter(|_| !self.shows_more) else {
            return false;
        };
        pattern.split('|').all(|choice| {
            let name = choice.trim_matches(['^', '(', ')', '=', '$']).trim_start_matches("export ");
            // Without its `=`, a name may be the start of a secret's.
            let is_whole = (choice.ends_with('=') || pattern.ends_with(")="))
                && (name.len() > 3 || pattern.starts_with('^'));
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !is_secret_setting(name)
                && (is_whole || is_plain_setting(name))
        })
    }

    /// Whether it may print a secret from the secret file that it names.
    pub fn may_show_secret_in(&self, place: &Place, cwd: &Word, file: &Word) -> bool {
        !self.asks_for_plain_settings()
            || disk::local(&place.resolve(cwd, file))
                .is_some_and(|file| self.shows_secret_in(&file))
    }

    /// The first secret file in its folders of which it would print a secret.
    pub fn finds_secret_file(
        &self,
        judge: &mut Judge<'_>,
        cwd: &Word,
        source: &str,
    ) -> Judged<Option<String>> {
        let tops =
            self.folders.iter().filter_map(|folder| disk::local(&judge.place.resolve(cwd, folder)));
        let mut waiting = VecDeque::from_iter(tops.map(|top| (top, false)));
        let mut room = MAX_ENTRIES;
        while let Some((folder, is_in_secret)) = waiting.pop_front() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(room) {
                room -= 1;
                let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
                let is_in = |globs: &[String]| globs.iter().any(|glob| fits(glob, &name));
                if is_in(&self.except)
                    || (self.skips_hidden && name.starts_with('.') && !is_in(&self.only))
                {
                    continue;
                }
                // The name alone is a quick first test.
                let may_be_secret = is_in_secret
                    || files::secret()
                        .any(|pattern| fits(pattern.split('/').next().unwrap_or_default(), &name));
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    let is_bulk = name == ".git"
                        || among(CACHE_FOLDERS, &name)
                        || among(BUILD_FOLDERS, &name);
                    waiting.extend((!is_bulk).then_some((path, may_be_secret)));
                } else if may_be_secret
                    && (self.only.is_empty() || is_in(&self.only))
                    && judge.place.is_secret(cwd, &Word::literal(path.to_string_lossy()))
                    && self.shows_secret_in(&path)
                    && !(self.skips_ignored && self.only.is_empty() && is_ignored(&path))
                {
                    return Ok(Some(name));
                }
            }
        }
        judge.spend((MAX_ENTRIES - room) * 64, source).map(|()| None)
    }

    fn shows_secret_in(&self, file: &Path) -> bool {
        let (Some(pattern), Ok(text)) = (&self.pattern, text_file::read(file)) else {
            return false;
        };
        // Letter case is ignored, which errs towards a match. So does a pattern that is not understood.
        let pattern = RegexBuilder::new(pattern).case_insensitive(true).build().ok();
        let matches = |line: &&str| pattern.as_ref().is_none_or(|pattern| pattern.is_match(line));
        let was_asked_for = self.asks_for_plain_settings();
        let is_plain = |line: &str| {
            let line = line.trim().trim_start_matches("export ");
            let by_name = match line.trim_start_matches(['#', ' ']).split_once('=') {
                Some((_, "" | "0" | "1" | "true" | "false")) => true,
                Some((name, _)) => {
                    !is_secret_setting(name) && (was_asked_for || is_plain_setting(name))
                }
                None => line.is_empty() || line.starts_with('#'),
            };
            by_name && mask::secrets(line) == line
        };
        let shows_all = self.shows_more && text.lines().any(|line| matches(&line));
        text.lines().filter(|line| shows_all || matches(line)).any(|line| !is_plain(line))
    }
}

fn is_secret_setting(name: &str) -> bool {
    fits(SECRET_SETTINGS, name) && !fits(PUBLIC_SETTINGS, name)
}

fn is_plain_setting(name: &str) -> bool {
    fits(PLAIN_SETTINGS, name) || fits(PUBLIC_SETTINGS, name)
}

fn is_ignored(file: &Path) -> bool {
    let Some(repository) = git::root_of(file).and_then(Repository::open) else { return false };
    repository.name_of(file).is_some_and(|name| Ignores::of(&repository).cover(&name, false))
}

/// In a basic expression these marks are plain unless a backslash comes first.
fn from_basic(pattern: &str) -> String {
    let (mut extended, mut letters) = (String::new(), pattern.chars().peekable());
    let is_mark = |c: &char| "|(){}+?".contains(*c);
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => extended.push(letters.next_if(is_mark).unwrap_or(letter)),
            _ if is_mark(&letter) => extended.extend(['\\', letter]),
            _ => extended.push(letter),
        }
    }
    extended
}
