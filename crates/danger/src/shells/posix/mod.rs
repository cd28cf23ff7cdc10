//! Follows a POSIX shell command, with bash's extensions, to each program that it would start.
//!
//! `parser` turns the text into the tree in `syntax`. `walk` follows that tree, `expand` and
//! `braces` turn its words into arguments, `builtins` change the variables and the working folder
//! in `scope`, and every other command goes to the judge. `script` reads a script from the disk.
//! `conditions` and `functions` leave out what cannot run, and `fish` reads that shell's code.
//! `outline` reads the tree in a second, stricter way, for a push's grant.

mod braces;
mod builtins;
mod conditions;
mod expand;
mod fish;
mod functions;
pub mod outline;
mod parser;
mod scope;
pub mod script;
mod syntax;
mod walk;

pub use parser::words::unescape;

use self::walk::Shell;
use crate::Judged;
use crate::invocation::{Stream, Word};
use crate::judge::Judge;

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
