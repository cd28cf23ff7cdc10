//! Judges whether an agent's call is dangerous, without running anything. Start at [`judge()`].
//!
//! # Principles
//!
//! - **Judge what would run, not the text.** `sh -c 'git push'` pushes, and
//!   `git commit -m 'git push'` does not. So commands are parsed and followed, through wrappers,
//!   scripts and tasks, down to each program and its arguments.
//! - **Take every branch that may run, and report every danger.** The person approves all that may run.
//! - **A guess can make a call dangerous, but never normal.** Code that cannot be read, or is past
//!   a limit, is a danger of its own.
//! - **Only read.** No program is started, not even `git`, and no network share is looked at.
//! - **Be quick and bounded.** This runs in a new process before every tool call, so tables are
//!   searched where they lie, and depth, size and work all have limits.
//!
//! # Code map
//!
//! A module imports only from those below it. Shells and rules do call one another, as in
//! `sudo sh -c 'xargs rm'`, but the way back up is always `Judge::run`, which calls the function
//! that it was built with.
//!
//! | module | job |
//! |---|---|
//! | `verdict` | merges and ranks the findings |
//! | `grant` | the rule that the hold for a plain push can grant |
//! | `dispatch` | sends one invocation through the rules, in order |
//! | `tools`, `patch` | other servers' MCP tools; patches |
//! | `recipes` | the tasks of `make`, `just` and `package.json` |
//! | `rules` | what is known of programs, and how to add to it |
//! | `languages` | Python, Node and the like; SQL |
//! | `shells` | a front end each for POSIX shells and fish, PowerShell and `cmd` |
//! | `judge` | the state of one judgement: findings, limits, files written, scripts read |
//! | `secrecy`, `finding` | keeps secrets out of findings; one danger |
//! | `narrow` | the rule that a hold can grant for a normal call |
//! | `loss` | counts the files that a danger would lose, and lists those to save |
//! | `place` | the project, the person's rules, and what a path means there |
//! | `git`, `paths` | git's index, last commit, settings and pushes; spellings and patterns |
//! | `disk` | safe reading |
//! | `kind`, `arguments`, `invocation` | the vocabulary: `Kind`, options, `Word` and `Stream` |
//!
//! # An example
//!
//! ```
//! use std::path::Path;
//!
//! use midi_console_danger::{Action, Kind, Place, judge};
//!
//! let place = Place::new(Path::new("/home/dana/shop"), None);
//! let command = r#"for d in dist src; do timeout 9 rm -rf "$d"; done"#;
//! let verdict = judge(Action::Shell(command), &place).unwrap();
//! assert_eq!(verdict.worst().kind, Kind::DeleteRecursive);
//! assert_eq!(verdict.worst().part, r#"timeout 9 rm -rf "$d""#);
//! ```
//!
//! `shells::posix` follows the loop once for each value of `d`, and hands the judge
//! `timeout 9 rm -rf dist`. `dispatch` finds `timeout` in `rules::wrappers`, which hands the judge
//! `rm -rf dist` in turn. `rules::deletes` asks `place` about `dist`, hears that it is build output,
//! and lets it go. In the second round `src` is not, so it notes a [`Finding`]. At the end `loss`
//! counts the files in `src` for the [`Verdict`].

mod arguments;
mod disk;
mod dispatch;
mod finding;
mod git;
mod grant;
mod invocation;
mod judge;
mod kind;
mod languages;
mod loss;
mod narrow;
mod patch;
mod paths;
mod place;
mod recipes;
mod rules;
mod secrecy;
mod shells;
mod tools;
mod verdict;

use std::borrow::Cow;

use agents::hook::Harm;
pub use finding::Finding;
pub use git::branch_at;
use invocation::{Invocation, Stream, Word};
use judge::Judge;
use judge::agent_texts::Change;
pub use kind::Kind;
use loss::rescue::Loss;
pub use loss::rescue::{Losses, LostFile, Unlisted};
pub use narrow::NarrowRule;
pub use place::Place;
use shells::{posix, powershell};
pub use verdict::Verdict;

/// Far more than a model writes in one call.
const MAX_COMMAND_BYTES: usize = 1024 * 1024;
/// Windows allows the longest paths, of 32,767 characters.
const MAX_PATH_BYTES: usize = 64 * 1024;
/// How deep brackets, wrappers and scripts may nest. It bounds the stack.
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
    /// Creates or changes the file at a path, as the tool's other arguments say.
    Write(&'a str, &'a serde_json::Value),
    /// Shows what is in the file at a path.
    Read(&'a str),
    /// Shows what is in each file that fits one of these globs.
    ReadAll(&'a [serde_json::Value]),
    /// Shows the lines that match `pattern`, of the files in `path` whose names fit `glob`.
    Search {
        pattern: &'a str,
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
    /// Calls the named tool of the agent's own, which always does this harm.
    Harm(Harm, &'a str),
    /// A tool that could do harm, with arguments that make no sense for it.
    Unreadable,
    /// A tool that can do no harm that is known of.
    Other,
}

/// Why `action` is dangerous, if it is.
pub fn judge(action: Action<'_>, place: &Place) -> Option<Verdict> {
    assess(action, place).0
}

/// As [`judge()`], and also how `action` destroys files, whether or not that is dangerous.
pub fn assess(action: Action<'_>, place: &Place) -> (Option<Verdict>, Losses) {
    let command = match action {
        Action::Other => return Default::default(),
        Action::Shell(text) | Action::PowerShell(text) | Action::Code { code: text, .. } => {
            Cow::from(text)
        }
        Action::Arguments(list) => {
            list.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ").into()
        }
        Action::Tool { input, .. } => input.to_string().into(),
        _ => Cow::default(),
    };
    let mut judge = Judge::new(place, &command, dispatch::run);
    let unknown_rules = (place.rules.unreadable.as_ref())
        .map(|file| Finding::unreadable("holds rules that cannot be read", file));
    let unread = check(&mut judge, action, &command).err();
    let mut losses = std::mem::take(&mut judge.losses);
    let (mut found, scripts) = judge.finish();
    losses.extend(found.iter().flat_map(|finding| finding.stakes.clone()).map(Loss::AtStake));
    found.extend(unknown_rules.into_iter().chain(unread));
    let rule = match action {
        Action::Shell(line) => grant::rule_for(line, &found, place),
        _ => None,
    };
    secrecy::hide(&mut found, &scripts);
    (Verdict::of(found, rule), Losses(losses))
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
        Action::Write(path, _) | Action::Read(path) | Action::Search { path, .. }
            if path.len() > MAX_PATH_BYTES =>
        {
            return Err(Finding::unreadable("is too long to be a path", path));
        }
        Action::Shell(_) => posix::run_call(judge, command, &start)?,
        Action::PowerShell(_) => powershell::run(judge, command, &[], &Stream::Empty, &start)?,
        Action::Code { interpreter, code } => {
            let (argv, stdin) = ([Word::literal(interpreter)], Stream::Text(Word::literal(code)));
            judge.run(Invocation { argv: &argv, stdin: &stdin, cwd: &start, source: code })?
        }
        Action::Write(path, input) => {
            let (file, change) = (Word::literal(path), Change::of(input));
            if let Change::Whole(_) = change {
                judge.lose(&start, &file, Loss::Overwritten);
            }
            return judge.edit(&start, &file, Some(&change), path);
        }
        Action::Read(path) => return judge.read(&start, &Word::literal(path), path),
        Action::Search { pattern, path, glob } => return tools::search(judge, pattern, path, glob),
        Action::ReadAll(globs) => {
            return globs.iter().try_for_each(|glob| {
                let glob = glob.as_str().ok_or_else(makes_no_sense)?;
                // It may name a file or a folder outside the project.
                tools::search(judge, "", glob, "")
                    .and_then(|()| tools::search(judge, "", ".", glob))
            });
        }
        Action::Harm(harm, part) => {
            let (kind, reason) = match harm {
                Harm::DiscardsWorktree => {
                    (Kind::GitDiscard, "deletes a worktree, with its uncommitted changes")
                }
                Harm::SchedulesScript => {
                    (Kind::Persistence, "has a script run on a timer, where no hook sees it")
                }
            };
            return judge.note(Finding::new(kind, part).because(reason));
        }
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
