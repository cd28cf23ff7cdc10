//! Follows a POSIX shell command, with bash's extensions, to each program that it would start.
//!
//! tree-sitter-bash reads the grammar well. But it misreads some valid heredocs, backticks, line
//! continuations and redirections, often without an error, and a misread can hide a command. So
//! `outline` cuts those out first, as the shell's own tokenizer does, and `syntax` gives the parser
//! only the structure that is left. `walk` then follows the tree, and `expand` the words in it.

mod braces;
mod builtins;
mod expand;
mod heredoc;
mod outline;
mod quoting;
mod scope;
mod simple;
mod syntax;
mod walk;

pub use quoting::unescape;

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
