//! Judges whether a call is dangerous, without running anything.
//!
//! A shell's front end (`posix`) follows a command and yields each `Invocation` in it. The
//! `Judge` looks through wrappers and interpreters to what would really run, and checks that
//! against `rules`. Shell commands and file tools share `paths`. Each danger is noted as a
//! [`Finding`] and the judgement goes on, so the [`Verdict`] has them all.

mod arguments;
mod disk;
mod finding;
mod git;
mod invocation;
mod judge;
mod languages;
mod loss;
mod patch;
mod paths;
mod recipes;
mod rules;
mod secrecy;
mod shells;
mod tools;
mod verdict;

use std::borrow::Cow;

pub use finding::{Finding, Kind};
use invocation::{Invocation, Stream, Word};
use judge::Judge;
pub use paths::Place;
use shells::{posix, powershell};
pub use verdict::Verdict;

const MAX_COMMAND_BYTES: usize = 1024 * 1024;
/// Windows allows the longest paths, of 32,767 characters.
const MAX_PATH_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 64;
/// The most words or tokens in one piece of code. It bounds the memory that a parser takes.
const MAX_TOKENS: usize = 50_000;

/// The error says why code cannot be read any further, which is a danger too.
type Judged<T = ()> = Result<T, Finding>;

/// What a tool call would do.
#[derive(Debug, Clone, Copy)]
pub enum Action<'a> {
    /// Runs a command in a POSIX shell.
    Shell(&'a str),
    PowerShell(&'a str),
    /// Runs code with the program called `interpreter`.
    Code {
        interpreter: &'static str,
        code: &'a str,
    },
    /// Creates or changes the file at a path.
    Write(&'a str),
    /// Shows what is in the file at a path.
    Read(&'a str),
    /// Shows lines of the files in `path` whose names fit `glob`.
    Search {
        path: &'a str,
        glob: &'a str,
    },
    /// Applies a unified diff, or a patch in the format of `apply_patch`.
    Patch(&'a str),
    /// Runs a program with a list of arguments, and no shell.
    Arguments(&'a [serde_json::Value]),
    /// Calls a tool of another MCP server.
    Tool {
        server: &'a str,
        name: &'a str,
        input: &'a serde_json::Value,
    },
    /// A tool that could do harm, with arguments that make no sense for it.
    Unreadable,
    Other,
}

/// Why `action` is dangerous, if it is.
pub fn judge(action: Action<'_>, place: &Place) -> Option<Verdict> {
    let command = match action {
        Action::Other => return None,
        Action::Shell(text) | Action::PowerShell(text) | Action::Code { code: text, .. } => {
            Cow::from(text)
        }
        Action::Arguments(list) => {
            list.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ").into()
        }
        Action::Tool { input, .. } => input.to_string().into(),
        _ => Cow::default(),
    };
    let mut judge = Judge::new(place, &command);
    let unknown_rules = (place.rules.unreadable.as_ref())
        .map(|file| Finding::unreadable("holds rules that cannot be read", file));
    let unread = check(&mut judge, action, &command).err();
    let (mut found, scripts) = judge.finish();
    found.extend(unknown_rules.into_iter().chain(unread));
    secrecy::hide(&mut found, &scripts);
    Verdict::of(found)
}

fn check(judge: &mut Judge<'_>, action: Action<'_>, command: &str) -> Judged {
    let start = judge.place.start();
    let makes_no_sense = || Finding::new(Kind::Unreadable, "the tool's input");
    let printed = match action {
        Action::Shell(_) | Action::PowerShell(_) | Action::Code { .. }
            if command.len() > MAX_COMMAND_BYTES =>
        {
            return Err(Finding::too_long(command));
        }
        Action::Write(path) | Action::Read(path) | Action::Search { path, .. }
            if path.len() > MAX_PATH_BYTES =>
        {
            return Err(Finding::unreadable("is too long to be a path", path));
        }
        Action::Shell(_) => posix::run(judge, command, &[], &Stream::Empty, &start)?,
        Action::PowerShell(_) => powershell::run(judge, command, &[], &Stream::Empty, &start)?,
        Action::Code { interpreter, code } => {
            let (argv, stdin) = ([Word::literal(interpreter)], Stream::Text(Word::literal(code)));
            judge.run(Invocation { argv: &argv, stdin: &stdin, cwd: &start, source: code })?
        }
        Action::Write(path) => return judge.change(&start, &Word::literal(path), path),
        Action::Read(path) => return judge.read(&start, &Word::literal(path), path),
        Action::Search { path, glob } => return tools::search(judge, path, glob),
        Action::Patch(text) => return patch::check(judge, &start, text, None),
        Action::Arguments(list) => {
            let words: Option<Vec<_>> = list.iter().map(|word| word.as_str()).collect();
            return tools::run_list(judge, &words.ok_or_else(makes_no_sense)?, command);
        }
        Action::Tool { server, name, input } => return tools::check(judge, server, name, input),
        Action::Unreadable => return Err(makes_no_sense()),
        Action::Other => Stream::Empty,
    };
    judge.show(printed)
}
