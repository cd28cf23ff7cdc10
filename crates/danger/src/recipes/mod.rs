//! Looks through a named task, such as `make clean` or `npm run deploy`, to what it would run.
//!
//! Each runner's module finds its file, works out the task's lines as the runner would, and hands
//! them to the POSIX shell's front end. A finding then shows the way there, as in
//! `make clean → Makefile:12: rm -rf data`. A task that cannot be read is judged by its name.

mod just;
mod make;
mod package;

use crate::arguments::Arguments;
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::judge::Judge;
use crate::judge::scripts::blaming;
use crate::rules::verbs::check_task;
use crate::shells::posix;
use crate::{Judged, disk};

/// What `call` would print, if it runs a task that can be followed.
pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    match program {
        "npm" | "pnpm" | "yarn" | "bun" => package::run(judge, program, call),
        "npm-run-all" | "run-s" | "run-p" => package::run_all(judge, call).map(Some),
        "make" | "gmake" | "mingw32-make" => make::run(judge, call).map(Some),
        "just" => just::run(judge, call).map(Some),
        "rake" | "task" => {
            let arguments = Arguments::parse(call.arguments(), "-f|-t|--taskfile|-d|--dir|-C");
            if !arguments.has("-n|--dry|-T|--tasks|-D|--describe|-l|--list|--summary") {
                arguments.words().try_for_each(|task| check_task(judge, &task.text, call))?;
            }
            Ok(None)
        }
        _ => Ok(None),
    }
}

/// Judges `code`, which stands at `position` in a file, in a shell of its own.
fn run_line(judge: &mut Judge<'_>, code: &str, cwd: &Word, position: &str) -> Judged<Stream> {
    let mark = judge.mark();
    let printed = posix::run(judge, code, &[], &Stream::Empty, cwd);
    blaming(judge, mark, printed, |part| format!("{position}: {part}"))
}

/// The first of `names` that is a file in `folder`.
fn file_in<'a>(judge: &Judge<'_>, folder: &Word, names: &'a str) -> Option<&'a str> {
    let folder = disk::local(&judge.place.resolve(folder, &Word::literal(".")))?;
    // If the disk fails, reading the file says so.
    let may_be_file = |name: &&str| match folder.join(name).metadata() {
        Ok(found) => found.is_file(),
        Err(error) => disk::is_fault(&error),
    };
    names.split('|').find(may_be_file)
}

/// The nearest folder, from `start` upwards, that has one of `names`, and that name.
fn nearest<'a>(
    judge: &mut Judge<'_>,
    start: &Word,
    names: &'a str,
    source: &str,
) -> Judged<Option<(Word, &'a str)>> {
    let path = disk::local(start).filter(|path| disk::may_exist(path.metadata()));
    let Some(path) = path.map(|path| disk::real(&path).unwrap_or(path)) else { return Ok(None) };
    for folder in path.ancestors() {
        let folder = start.with_text(folder.to_string_lossy());
        judge.spend_on_disk(&folder, &Word::default(), source)?;
        if let Some(name) = file_in(judge, &folder, names) {
            return Ok(Some((folder, name)));
        }
    }
    Ok(None)
}

/// `word` as shell code that gives it back.
fn quoted(word: &Word) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:@,".contains(c);
    match word.form {
        _ if !word.text.is_empty() && word.text.chars().all(is_plain) => word.text.clone(),
        Form::Glob if word.text.chars().all(|c| is_plain(c) || "*?[]".contains(c)) => {
            word.text.clone()
        }
        Form::Literal => format!("'{}'", word.text.replace('\'', r"'\''")),
        _ => "\"$_\"".to_owned(),
    }
}
