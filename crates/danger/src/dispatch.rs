//! Sends one invocation through the rules, in order.
//!
//! 1. The person's own rules go round all the rest, since they can set a danger aside.
//! 2. A program given by its path may be a script, whose text is then followed.
//! 3. A program that runs another is looked through, which comes back here for the inner one.
//! 4. Each built-in rule checks the program itself.

use crate::arguments::{among, fits};
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::judge::Judge;
use crate::rules::interpreters::{run_file, run_script};
use crate::rules::{
    console, custom, databases, deletes, git, git_aliases, interpreters, kills, output, pattern,
    runners, secrets, unknown_wrappers, verbs, windows_shells, wrappers, writers,
};
use crate::shells::posix::script::{INSTALLED, Script};
use crate::{Judged, disk, loss, patch, recipes};

/// Judges `call` and whatever it runs, and returns what it would print.
pub fn run(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    custom::around(judge, call, |judge| judge.contain(|judge| find_program(judge, call)))
}

fn find_program(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let Some(program) = call.argv.first() else { return Ok(Stream::Empty) };
    let bytes: usize = call.argv.iter().map(|word| word.text.len() + 1).sum();
    judge.spend(bytes + call.stdin.size(), call.source)?;
    if program.hides_its_name() {
        if judge.is_in_script() && program.form != Form::Download {
            return run_unnamed(judge, call);
        }
        return judge.unseen(program, call.source).map(|()| Stream::Unknown);
    }
    if program.text.contains('/') {
        match judge.content(call.cwd, program, call.stdin) {
            Stream::File(path) => {
                if let Some(printed) = start_script(judge, call, &path)? {
                    return apply_rules(judge, call).map(|_| printed);
                }
            }
            code => return run_file(judge, call, &code),
        }
    }
    apply_rules(judge, call)
}

fn apply_rules(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let (program, place, mark) = (call.program(), judge.place, judge.mark());
    let losses = judge.losses.len();
    let printed = try_each_rule(judge, &program, call);
    if loss::runs_elsewhere(&program) {
        judge.losses.truncate(losses);
    }
    for finding in judge.found_since(mark) {
        loss::revise(&mut finding.stakes, finding.kind, place, &program, call);
    }
    printed
}

fn try_each_rule(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Stream> {
    let (mut printed, mark) = (None, judge.mark());
    // The first of these that knows the program follows what it runs. `bun` is known to two, and
    // runs a task of that name before a file.
    for look_inside in [
        git_aliases::run,
        windows_shells::run,
        wrappers::run,
        runners::run,
        recipes::run,
        interpreters::run,
    ] {
        if printed.is_none() {
            printed = look_inside(judge, program, call)?;
        }
    }
    // All of these are asked, even about a wrapper: `sudo` is a danger of its own.
    for check in [
        pattern::check,
        databases::check,
        git::check,
        console::check,
        deletes::check,
        writers::check,
        kills::check,
        patch::check_program,
    ] {
        check(judge, program, call)?;
    }
    let stored_secret = secrets::check(judge, program, call)?;
    // These only guess from words, which adds nothing to what a rule has found.
    if printed.is_none() && judge.mark() == mark {
        printed = unknown_wrappers::run(judge, program, call)?
            .filter(|shown| matches!(shown, Stream::Secret(_)));
    }
    if printed.is_none() && judge.mark() == mark {
        verbs::check(judge, program, call)?;
        console::check_unknown_tool(judge, program, call)?;
    }
    Ok(match stored_secret.map(Stream::Secret).or(printed) {
        Some(printed) => printed,
        None => secrets::follow(program, call, output::of(judge, program, call)),
    })
}

/// Judges starting the file at `path`, and returns what it would print if it is a script.
fn start_script(
    judge: &mut Judge<'_>,
    call: Invocation<'_>,
    path: &Word,
) -> Judged<Option<Stream>> {
    if fits(INSTALLED, &judge.place.key(call.cwd, path)) {
        return Ok(None);
    }
    judge.spend_on_disk(call.cwd, path, call.source)?;
    let script = match disk::local(&judge.place.resolve(call.cwd, path)) {
        Some(file) if disk::is_compiled(&file) => None,
        _ => Script::read(judge, call.cwd, path, call.source)?,
    };
    let Some(script) = script else {
        return verbs::check_task(judge, path.file_name(), call).map(|()| None);
    };
    run_script(judge, call, path, &script)
}

/// Judges a call in a script whose program is a variable. Scripts do that all the time, as in
/// `$CC` and `"$@"`, so only the words after it count, in case it is empty or like `$SUDO`.
fn run_unnamed(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    match call.argv {
        [first, rest @ ..] if first.file_name() == first.text && fits("*sudo*", &first.text) => {
            judge.run_inner(Invocation { argv: rest, ..call })
        }
        [_, next, ..] if among("rm|git|sh|bash|find|dd", &next.text) => {
            judge.run_inner(Invocation { argv: call.arguments(), ..call })
        }
        _ if call.stdin.is_download() => Ok(Stream::Download),
        _ => Ok(Stream::Unknown),
    }
}
