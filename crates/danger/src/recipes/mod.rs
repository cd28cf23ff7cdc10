//! Looks through a script or a named task to what it would run, and runs none of it.

mod just;
mod make;
mod package;
pub mod script;

use crate::arguments::Arguments;
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::judge::Judge;
use crate::rules::pattern::only_rehearses;
use crate::rules::verbs;
use crate::shells::posix;
use crate::{Judged, disk};

pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    match program {
        "npm" | "pnpm" | "yarn" | "bun" => package::run(judge, program, call),
        "npm-run-all" | "run-s" | "run-p" => package::run_all(judge, call).map(Some),
        "make" | "gmake" | "mingw32-make" => make::run(judge, call).map(Some),
        "just" => just::run(judge, call).map(Some),
        "rake" | "task" => {
            let arguments = Arguments::parse(call.arguments(), "-f|-t|--taskfile|-d|--dir|-C");
            if !arguments.has("-n|--dry|-T|--tasks|-D|--describe|-l|--list|--summary") {
                arguments.words().try_for_each(|task| by_name(judge, &task.text, call))?;
            }
            Ok(None)
        }
        _ => Ok(None),
    }
}

/// Takes a task that cannot be read at its word.
fn by_name(judge: &mut Judge<'_>, task: &str, call: Invocation<'_>) -> Judged {
    let kind = verbs::of_task(task).filter(|_| !only_rehearses(&call.program(), call));
    kind.map_or(Ok(()), |kind| judge.flag(kind, call.source))
}

/// Does `work` inside the script or task called `key`. One that calls itself adds nothing new.
pub(super) fn follow(
    judge: &mut Judge<'_>,
    key: String,
    source: &str,
    work: impl FnOnce(&mut Judge<'_>) -> Judged<Stream>,
) -> Judged<Stream> {
    if !enter(judge, key, source)? {
        return Ok(Stream::Unknown);
    }
    let mark = judge.mark();
    let printed = work(judge);
    leave(judge, mark, printed, source)
}

fn enter(judge: &mut Judge<'_>, key: String, source: &str) -> Judged<bool> {
    if judge.disk.following.contains(&key) {
        return Ok(false);
    }
    judge.descend(source)?;
    judge.disk.following.push(key);
    Ok(true)
}

fn leave(
    judge: &mut Judge<'_>,
    mark: usize,
    printed: Judged<Stream>,
    source: &str,
) -> Judged<Stream> {
    judge.disk.following.pop();
    judge.ascend();
    blaming(judge, mark, printed, |part| format!("{source} → {part}"))
}

/// Rewords each part that has been blamed since `mark`, and the one that `printed` blames.
fn blaming(
    judge: &mut Judge<'_>,
    mark: usize,
    mut printed: Judged<Stream>,
    reword: impl Fn(&str) -> String,
) -> Judged<Stream> {
    if let Ok(Stream::Secret(part)) = &mut printed {
        *part = reword(part);
    }
    for finding in judge.found_since(mark).iter_mut().chain(printed.as_mut().err()) {
        finding.blame(&reword(&finding.part));
    }
    printed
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
