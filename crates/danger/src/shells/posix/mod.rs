//! Follows a POSIX shell command, with bash's extensions, to each program that it would start.
//!
//! `parser` turns the text into the tree in `syntax`, as `fish` does for that shell. `walk` follows
//! that tree, keeps the variables in `scope`, and gives each program to the judge. `script` reads a
//! script from the disk. `outline` reads the tree in a second, stricter way, for a push's grant.

mod braces;
mod fish;
pub mod outline;
mod parser;
mod scope;
pub mod script;
mod syntax;
mod walk;

pub use parser::words::unescape;

use self::script::Script;
use self::walk::Shell;
use crate::Judged;
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::judge::scripts::follow;

/// Judges `code` as a new shell would run it, and returns what it would print.
pub fn run(
    judge: &mut Judge<'_>,
    code: &str,
    parameters: &[Word],
    stdin: &Stream,
    cwd: &Word,
) -> Judged<Stream> {
    let parameters = Some(parameters).filter(|given| !given.is_empty());
    Shell::new(judge, parameters, stdin, cwd).run_to_end(code)
}

/// As [`run`], for fish.
pub fn run_fish(
    judge: &mut Judge<'_>,
    code: &str,
    parameters: &[Word],
    stdin: &Stream,
    cwd: &Word,
) -> Judged<Stream> {
    Shell { is_fish: true, ..Shell::new(judge, Some(parameters), stdin, cwd) }.run_to_end(code)
}

/// Judges `code` in the agent's own shell, which may keep its functions for a later call.
pub fn run_call(judge: &mut Judge<'_>, code: &str, cwd: &Word) -> Judged<Stream> {
    let shell = Shell::new(judge, None, &Stream::Empty, cwd);
    Shell { lives_on: true, trusts_values: false, ..shell }.script(code)
}

/// Why code could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fault {
    Syntax,
    TooDeep,
    TooComplex,
}

impl Fault {
    fn blame(self, part: &str) -> crate::Finding {
        use crate::Finding;
        match self {
            Self::Syntax => Finding::unreadable("cannot be read as a shell command", part),
            Self::TooDeep => Finding::too_deep(part),
            Self::TooComplex => Finding::too_complex(part),
        }
    }
}

impl Script {
    /// Judges it as a new shell would run it.
    pub fn run_in_shell(
        &self,
        judge: &mut Judge<'_>,
        call: Invocation<'_>,
        path: &Word,
        parameters: &[Word],
        is_fish: bool,
    ) -> Judged<Stream> {
        let path = judge.place.resolve(call.cwd, path);
        // A script may call itself with other arguments, so it is then read once more, for any.
        let (key, parameters) = match judge.is_following(&self.key) {
            true => (format!("{} again", self.key), None),
            false => (self.key.clone(), Some(parameters)),
        };
        follow(judge, key, call.source, |judge| {
            let (outer, mark) = (judge.disk.script_path.replace(path), judge.mark());
            let mut texts =
                self.as_bash_reads_it().filter(|_| !is_fish).into_iter().chain([&*self.text]);
            let printed = texts.try_fold(Stream::Empty, |_, text| {
                Shell { is_fish, ..Shell::new(judge, parameters, call.stdin, call.cwd) }
                    .run_to_end(text)
            });
            judge.disk.script_path = outer;
            self.locate(judge, mark, printed)
        })
    }
}
