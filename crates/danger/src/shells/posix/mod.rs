//! Follows a POSIX shell command, with bash's extensions, to each program that it would start.
//!
//! `parser` turns the text into the tree in `syntax`. `walk` follows that tree, `expand` and
//! `braces` turn its words into arguments, `builtins` change the variables and the working folder
//! in `scope`, and every other command goes to the judge. `script` reads a script from the disk.

mod braces;
mod builtins;
mod expand;
mod parser;
mod scope;
pub mod script;
mod syntax;
mod walk;

pub use parser::words::unescape;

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
    let scope = scope::Scope::new(cwd.clone(), judge.place.user(), parameters);
    walk::Shell { judge, scope, stdin: stdin.clone() }.script(code)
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
