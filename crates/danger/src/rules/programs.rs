//! Programs on disk in Python, JavaScript and the like: `python wipe.py`.
//!
//! They get the reading that inline code gets, but only what they plainly do counts. A real
//! program is full of paths and commands that are worked out as it runs, and to ask about each
//! would teach the person to hold blindly.

use super::verbs::check_task;
use crate::arguments::fits;
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::judge::scripts::follow;
use crate::languages::inline::{self, Dialect};
use crate::shells::posix::script::{INSTALLED, Script};
use crate::{Judged, Kind};

/// Installed packages, and tests, which spell out dangers that they only pretend to run.
const PACKAGES: &str = "*/node_modules/*|*/site-packages/*|*/dist-packages/*|*/vendor/*|*/.yarn/*";
const TESTS: &str = "test_*.py|*_test.py|*.test.*|*.spec.*|*_spec.rb|*_test.rb|*.t";

/// Judges running the program at `path`, and returns what it would print.
pub fn run(
    judge: &mut Judge<'_>,
    dialect: Dialect,
    call: Invocation<'_>,
    path: &Word,
    parameters: &[Word],
) -> Judged<Stream> {
    let key = judge.place.key(call.cwd, path);
    if fits(INSTALLED, &key) || fits(PACKAGES, &key) || fits(TESTS, path.file_name()) {
        return Ok(Stream::Unknown);
    }
    let argv = &[&[judge.place.resolve(call.cwd, path)], parameters].concat();
    let mark = judge.mark();
    let printed = judge.attempt(|judge| {
        let Some(script) = Script::read(judge, call.cwd, path, call.source)? else {
            return Ok(None);
        };
        let read = |judge: &mut Judge<'_>| {
            let inner = Invocation { argv, source: &script.name, ..call };
            let printed = inline::run_file(judge, dialect, inner, &script.text);
            script.locate(judge, mark, printed)
        };
        follow(judge, key, call.source, read).map(Some)
    });
    for finding in judge.take_since(mark) {
        if !matches!(finding.kind, Kind::OpaqueCode | Kind::Unreadable) {
            judge.note(finding)?;
        }
    }
    // Other bare words are subcommands, as in `bun test`.
    if printed.is_none() && path.file_name().contains('.') {
        check_task(judge, path.file_name(), call)?;
    }
    Ok(printed.unwrap_or(Stream::Unknown))
}
