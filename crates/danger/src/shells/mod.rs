//! Each shell has a *front end*, which follows a command and gives the judge what it would run.
//!
//! A front end parses the code, takes every branch, and works out variables as far as the code
//! spells them out. What it cannot know stays in a [`Word`] as a gap, such as `$name`. To add a
//! shell, write a function of the type [`FrontEnd`], and name its program in `rules::interpreters`.
//!
//! This module itself starts programs and scripts for the two Windows shells, each of which can
//! run the other's scripts.

pub mod cmd;
pub mod posix;
pub mod powershell;
pub mod windows;

use self::windows::with_slashes;
use crate::arguments::fits;
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::{Judge, scripts};
use crate::{Judged, Kind};

/// Judges code, given its parameters, its input and its working folder. Returns what it would print.
pub type FrontEnd = fn(&mut Judge<'_>, &str, &[Word], &Stream, &Word) -> Judged<Stream>;

/// Judges a native program that a Windows shell starts.
pub fn start_on_windows(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let Some(program) = call.argv.first().map(with_slashes) else { return Ok(Stream::Empty) };
    // A program in the working folder needs no path, and none needs its extension.
    for file in [program.clone(), program.with_text(format!("{}.exe", program.text))] {
        if judge.content(call.cwd, &file, &Stream::Empty).is_download() {
            return judge.flag(Kind::DownloadExec, call.source).map(|()| Stream::Unknown);
        }
    }
    let argv = [&[program], call.arguments()].concat();
    let call = Invocation { argv: &argv, ..call };
    match run_windows_script(judge, call)? {
        Some(printed) => Ok(printed),
        None => judge.run_inner(call),
    }
}

/// Judges `call` by its text, if it names a PowerShell script or a batch file that can be read.
pub fn run_windows_script(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Option<Stream>> {
    let Some(script) = call.argv.first().filter(|script| !script.hides_its_name()) else {
        return Ok(None);
    };
    let front_end: FrontEnd = match script.file_name() {
        // These only start the tool of the same name, which the tables know.
        name if fits("gradlew.*|mvnw.*|npm.*|npx.*|activate.*", name) => return Ok(None),
        name if fits("*.ps1|*.psm1", name) => powershell::run,
        name if fits("*.bat|*.cmd", name) => cmd::run,
        _ => return Ok(None),
    };
    let content = judge.content(call.cwd, &with_slashes(script), call.stdin);
    follow_code(judge, front_end, &content, call)
}

/// The text of `code`, from the disk if need be. Code that cannot be seen is a danger.
fn code_in(
    judge: &mut Judge<'_>,
    code: &Stream,
    cwd: &Word,
    source: &str,
) -> Judged<Option<String>> {
    match code {
        Stream::File(path) => judge.script(cwd, path, source),
        // To PowerShell the gap would look like a harmless variable.
        Stream::Text(text) if !text.is_known() && starts_with_a_gap(&text.text) => {
            judge.unseen(text, source).map(|()| None)
        }
        _ => Ok(judge.visible(code, source)?.map(str::to_owned)),
    }
}

fn starts_with_a_gap(code: &str) -> bool {
    code.split([';', '\n']).any(|statement| {
        let mut words = statement.split_whitespace();
        words.next().is_some_and(|word| word.starts_with('$') && !word.contains('='))
            && words.next() != Some("=")
    })
}

/// Judges `code` with `front_end`. Returns nothing for a script that is not on the disk.
pub fn follow_code(
    judge: &mut Judge<'_>,
    front_end: FrontEnd,
    code: &Stream,
    call: Invocation<'_>,
) -> Judged<Option<Stream>> {
    let Some(text) = code_in(judge, code, call.cwd, call.source)? else { return Ok(None) };
    let run =
        |judge: &mut Judge<'_>| front_end(judge, &text, call.arguments(), call.stdin, call.cwd);
    match code {
        Stream::File(path) => {
            let key = judge.place.key(call.cwd, path);
            scripts::follow(judge, key, call.source, run).map(Some)
        }
        _ => run(judge).map(Some),
    }
}
