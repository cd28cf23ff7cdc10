//! Programs that build commands from what they find or are fed.

use super::interpreters::run_shell;
use crate::arguments::{Arguments, among};
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::judge::Judge;
use crate::{Judged, Kind};

const XARGS_VALUED: &str = "-a|--arg-file|-d|--delimiter|-E|-I|-J|-L|-n|--max-args|-P|--max-procs|\
    -s|--max-chars|-j|--jobs";
/// Programs that run what is in the files they are given.
const INSTALLERS: &str = "java|dpkg|rpm|msiexec|installer|wine|open|xdg-open|mono|dotnet";
const FIND_RUNS: &str = "-exec|-execdir|-ok|-okdir";

pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    match program {
        "xargs" | "gxargs" | "parallel" => xargs(judge, program, call).map(Some),
        "find" | "gfind" => find(judge, call).map(Some),
        "fd" | "fdfind" => fd(judge, call),
        _ if among(INSTALLERS, program) => installer(judge, call).map(|()| None),
        _ => Ok(None),
    }
}

fn installer(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged {
    let mut files = call.arguments().iter().filter(|word| word.text.contains('.'));
    if files.any(|file| judge.content(call.cwd, file, call.stdin).is_download()) {
        return judge.flag(Kind::DownloadExec, call.source);
    }
    Ok(())
}

fn xargs(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Stream> {
    let (options, command) = Arguments::leading(call.arguments(), XARGS_VALUED);
    let listed = command.iter().position(|word| word.text.starts_with(":::"));
    let command = &command[..listed.unwrap_or(command.len())];
    let input = match call.stdin {
        _ if listed.is_some() || options.has("-a|--arg-file|-d|--delimiter") => Word::unknown("_"),
        // `xargs` takes out quotes of its own.
        Stream::Text(text) if text.text.contains(['\'', '"', '\\']) => {
            Word { form: text.form.max(Form::Unknown), ..Word::unknown("_") }
        }
        Stream::Empty => Word::unknown("_"),
        stream => stream.to_word(),
    };
    let input = Word { many: input.form != Form::Literal, ..input };
    let call = Invocation { stdin: &Stream::Empty, ..call };

    let braces = options.has("-i|--replace")
        || (program == "parallel" && command.iter().any(|word| word.text.contains("{}")));
    let marker = options.values("-I|-J|--replace").last().map(|marker| marker.text.as_str());
    let marker = marker.or(braces.then_some("{}"));
    let commands = match marker {
        Some(marker) => input.text.lines().map(|line| (marker, input.with_text(line))).collect(),
        None => vec![("", input)],
    };
    let mut printed = Stream::Unknown;
    for (marker, item) in commands {
        let argv = match marker {
            "" => {
                let items = item.text.split_whitespace().map(|text| item.with_text(text));
                command.iter().cloned().chain(items).collect()
            }
            _ => substitute(judge, command, marker, &item, call.source)?,
        };
        if program == "parallel" {
            printed =
                printed.then(run_shell(judge, call, &Stream::Text(Word::joined(&argv)), &[])?);
        }
        if !command.is_empty() {
            printed = printed.then(judge.run_inner(Invocation { argv: &argv, ..call })?);
        }
    }
    Ok(printed)
}

fn find(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let words = call.arguments();
    let words = &words[words.iter().take_while(|word| among("-H|-L|-P|-E", &word.text)).count()..];
    let is_root = |word: &&Word| !word.text.starts_with(['-', '(', '!']);
    let (roots, mut expression) = words.split_at(words.iter().take_while(is_root).count());
    let (found, mut printed) = (found(roots, expression), Stream::Unknown);
    while let Some((word, rest)) = expression.split_first() {
        expression = rest;
        if word.text == "-delete" {
            let argv = [Word::literal("rm"), Word::literal("--"), found.clone()];
            judge.run_inner(Invocation { argv: &argv, ..call })?;
        } else if among(FIND_RUNS, &word.text) {
            let length = rest.iter().take_while(|word| !among(";|+", &word.text)).count();
            let argv = substitute(judge, &rest[..length], "{}", &found, call.source)?;
            printed = printed.then(judge.run_inner(Invocation { argv: &argv, ..call })?);
            expression = &rest[length..];
        }
    }
    let prints_more =
        words.iter().any(|word| among(FIND_RUNS, &word.text) || word.text == "-printf");
    Ok(if prints_more { printed } else { Stream::Text(found) })
}

/// A pattern for what `find` would find.
fn found(roots: &[Word], expression: &[Word]) -> Word {
    let is_action =
        |word: &Word| among(FIND_RUNS, &word.text) || among("-delete|-print|-print0", &word.text);
    let tests = expression.split(is_action).next().unwrap_or_default();
    let narrows = !expression.iter().any(|word| among("-o|-or|,", &word.text));
    let name = (1..tests.len()).find(|&at| {
        let negated = tests[..at - 1].last().is_some_and(|word| among("!|-not|(", &word.text));
        narrows && among("-name|-iname", &tests[at - 1].text) && !negated
    });
    let mut path = match roots {
        [] => Word::literal("."),
        [root] => root.clone(),
        _ => Word::unknown("_"),
    };
    path.append(&Word { text: "/**/".into(), form: Form::Glob, many: true });
    path.append(&name.map_or_else(|| Word::literal("*"), |at| tests[at].clone()));
    path
}

fn fd(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Option<Stream>> {
    let starts_command = |word: &Word| among("-x|--exec|-X|--exec-batch", &word.text);
    let Some(at) = call.argv.iter().position(starts_command) else { return Ok(None) };
    let argv = [&call.argv[at + 1..], &[Word { many: true, ..Word::unknown("_") }]].concat();
    judge
        .run_inner(Invocation { argv: &argv, ..call })
        .map(|printed| Some(Stream::Unknown.then(printed)))
}

fn substitute(
    judge: &mut Judge<'_>,
    command: &[Word],
    marker: &str,
    item: &Word,
    source: &str,
) -> Judged<Vec<Word>> {
    let replace = |word: &Word| {
        let uses = word.text.matches(marker).count();
        judge.spend(word.text.len() + uses * item.text.len(), source)?;
        Ok(match uses {
            0 => word.clone(),
            _ => Word {
                text: word.text.replace(marker, &item.text),
                form: word.form.max(item.form),
                many: item.many,
            },
        })
    };
    command.iter().map(replace).collect()
}
