//! Follows code in Python, Node, Ruby, Perl, PHP or awk.
//!
//! These languages look alike where it matters: names, strings, brackets and calls. So one tolerant
//! reader serves them all. `tokens` tells code from strings and comments, `reader` and `bindings`
//! work out what each expression holds, `calls` lists the calls that matter, and `effects` judges
//! them. Every branch is taken once, in the order that it is written. Of a program on disk,
//! `unused` first drops what nothing calls.

mod bindings;
mod calls;
mod effects;
mod reader;
mod tokens;
mod unused;
mod value;

use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Python,
    JavaScript,
    Ruby,
    Perl,
    Php,
    Awk,
}

impl Dialect {
    /// Whether a call may leave out its brackets, and backticks run a command.
    fn is_perlish(self) -> bool {
        matches!(self, Self::Ruby | Self::Perl | Self::Php)
    }

    /// Whether variables start with `$`, and `.` joins strings.
    fn has_sigils(self) -> bool {
        matches!(self, Self::Perl | Self::Php)
    }
}

/// Judges `code`, and returns what it would print.
pub fn run(
    judge: &mut Judge<'_>,
    dialect: Dialect,
    call: Invocation<'_>,
    code: &Word,
) -> Judged<Stream> {
    if is_only_a_gap(code) {
        judge.unseen(code, call.source)?;
    }
    read(judge, dialect, call, code, false)
}

/// As [`run`], for the text of a file. `call` has the file's whole path and then its arguments.
pub fn run_file(
    judge: &mut Judge<'_>,
    dialect: Dialect,
    call: Invocation<'_>,
    text: &str,
) -> Judged<Stream> {
    read(judge, dialect, call, &Word::literal(text), true)
}

fn read(
    judge: &mut Judge<'_>,
    dialect: Dialect,
    call: Invocation<'_>,
    code: &Word,
    is_file: bool,
) -> Judged<Stream> {
    judge.descend(call.source)?;
    judge.spend(code.text.len(), call.source)?;
    let mut tokens =
        tokens::of(&code.text, dialect).ok_or_else(|| Finding::too_complex(call.source))?;
    if is_file {
        unused::drop_unused(&mut tokens, &code.text, dialect);
    }
    let mark = judge.mark();
    let printed = reader::Reader::new(judge, dialect, call, code, &tokens, is_file).program();
    judge.ascend();
    for finding in judge.found_since(mark).iter_mut().filter(|found| found.kind.deletes_files()) {
        finding.kind = Kind::DeleteInterpreter;
    }
    printed
}

/// As in `python -c "$code"`.
fn is_only_a_gap(code: &Word) -> bool {
    let name = code.text.trim().strip_prefix('$').filter(|_| !code.is_known());
    name.is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || "_@*".contains(c)))
}
