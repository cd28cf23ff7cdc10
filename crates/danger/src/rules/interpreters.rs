//! Programs that run code: from an option, from a file, or from their input.

use super::programs;
use super::verbs::check_task;
use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::languages::inline::{self, Dialect};
use crate::shells::posix::{self, script::Script};
use crate::{Finding, Judged};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Posix,
    Fish,
    /// Another shell's. It has no front end, so none of its code can be cleared.
    OtherShell,
    Inline(Dialect),
    /// Only where its code comes from is judged.
    General,
}

pub const SHELLS: &str = "sh|bash|dash|zsh|ksh|ash|mksh";

const FISH_VALUED: &str =
    "-C|--init-command|-d|--debug|-o|--debug-output|-f|--features|-p|--profile|--profile-startup";

/// Programs, their language, options whose value is code, and other options that take a value.
const INTERPRETERS: &[(&str, Language, &str, &str)] = &[
    (SHELLS, Language::Posix, "", "-o|-O|--rcfile|--init-file"),
    ("fish", Language::Fish, "-c|--command", FISH_VALUED),
    // Their simple commands read as a POSIX shell's do, and the rest fail to parse.
    ("csh|tcsh", Language::Posix, "", ""),
    ("nu", Language::OtherShell, "-c|--commands", ""),
    ("python|pypy|py|ipython", Language::Inline(Dialect::Python), "-c", "-W|-X|-m"),
    (
        "node|nodejs|bun|tsx|ts-node|zx",
        Language::Inline(Dialect::JavaScript),
        "-e|--eval|-p|--print|-pe",
        "-r|--require|--import|--input-type|--loader",
    ),
    ("perl", Language::Inline(Dialect::Perl), "-e|-E", "-I|-M|-m|-F"),
    ("ruby", Language::Inline(Dialect::Ruby), "-e", "-I|-r|-C|-E"),
    // Their calls, strings and comments read as Ruby's do.
    ("rscript|r|julia", Language::Inline(Dialect::Ruby), "-e|-E|--eval", ""),
    ("lua|osascript", Language::General, "-e", ""),
    ("php", Language::Inline(Dialect::Php), "-r", "-d"),
];

/// Programs, the subcommand with which they run code, its language, and options whose value is the
/// code. With no such options, the code is the next operand.
const CONSOLES: &[(&str, &str, Dialect, &str)] = &[
    ("deno", "eval", Dialect::JavaScript, ""),
    ("rails", "runner|r", Dialect::Ruby, ""),
    ("manage.py|django-admin", "shell|shell_plus", Dialect::Python, "-c|--command"),
    ("artisan", "tinker", Dialect::Php, "--execute"),
];

pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let row = INTERPRETERS.iter().find(|(programs, ..)| among(programs, unversioned));
    let Some(&(_, language, inline, valued)) = row else {
        return run_embedded(judge, program, call);
    };
    let words: Vec<_> = call.arguments().iter().map(|word| as_option(language, word)).collect();
    let (options, operands) = Arguments::leading(&words, &format!("{inline}|{valued}"));

    if unversioned.starts_with("py")
        && let Some(module) = options.values("-m").next()
    {
        let at = words.iter().position(|word| word.text.ends_with(&module.text));
        let rest = at.map_or(operands, |at| &words[at + 1..]);
        let argv = [std::slice::from_ref(module), rest].concat();
        return judge.run_inner(Invocation { argv: &argv, ..call }).map(Some);
    }
    let is_posix = language == Language::Posix;
    if language == Language::Fish {
        let only_looks = "-n|--no-execute|-v|--version|-h|--help";
        if options.has(only_looks) {
            return Ok(Some(Stream::Unknown));
        }
        // What `-C` defines is there for `-c` to use.
        if let Some(mut code) = lines(options.values("-C|--init-command")) {
            let rest = lines(options.values(inline));
            code.text.push('\n');
            code.append(&rest.clone().unwrap_or_default());
            let printed = run_code(judge, language, call, &Stream::Text(code), operands)?;
            if rest.is_some() || (operands.is_empty() && *call.stdin == Stream::Empty) {
                return Ok(Some(printed));
            }
        }
    }
    let operands = match operands {
        [verb, rest @ ..] if among("bun|tsx", program) && among("run|watch", &verb.text) => {
            Arguments::leading(rest, valued).1
        }
        _ => operands,
    };
    // These only check the syntax.
    let checks = match language {
        Language::Inline(Dialect::JavaScript | Dialect::Ruby) => "-c|--check",
        Language::Inline(Dialect::Php) => "-l",
        _ => "",
    };
    if options.has(checks) && !options.has(inline) {
        return Ok(Some(Stream::Unknown));
    }
    let information = if is_posix { "--version|--help" } else { "--version|--help|-V" };
    let dash = Word::literal("-");
    let (first, rest) = operands.split_first().unwrap_or((&dash, &[]));
    let (code, parameters, stdin) = match lines(options.values(inline)) {
        Some(code) => (Stream::Text(code), operands, call.stdin),
        None if is_posix && options.has("-c") => {
            (Stream::Text(first.clone()), rest.get(1..).unwrap_or_default(), call.stdin)
        }
        None if operands.is_empty() && options.has(information) => return Ok(None),
        None if is_posix && options.has("-s") => (call.stdin.clone(), operands, &Stream::Empty),
        None if first.text == "-" => (call.stdin.clone(), rest, &Stream::Empty),
        None => (judge.content(call.cwd, first, call.stdin), rest, call.stdin),
    };
    if matches!(language, Language::Inline(_)) && !options.has(inline) {
        run_by_name(judge, Invocation { argv: operands, ..call })?;
    }
    // `sh -n` only checks the syntax.
    if is_posix
        && call.arguments().first().is_some_and(|word| word.text == "-n")
        && operands.len() + 1 == words.len()
    {
        return Ok(None);
    }
    run_code(judge, language, Invocation { stdin, ..call }, &code, parameters).map(Some)
}

/// The code in all of the `-e` options.
fn lines<'a>(values: impl Iterator<Item = &'a Word>) -> Option<Word> {
    values.cloned().reduce(|mut code, line| {
        code.text.push('\n');
        code.append(&line);
        code
    })
}

/// A script is a program too: `python manage.py flush` is `manage.py flush`.
fn run_by_name(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged {
    let Some(script) = call.argv.first().filter(|script| !script.hides_its_name()) else {
        return Ok(());
    };
    // Other bare words are subcommands, as in `bun test`.
    if script.file_name().contains('.')
        || among("artisan|console|ace|rails|rake", script.file_name())
    {
        let argv = [&[Word::literal(script.file_name())], call.arguments()].concat();
        judge.run_inner(Invocation { argv: &argv, ..call })?;
    }
    Ok(())
}

/// Judges the code given to a program that mainly does something else.
fn run_embedded(
    judge: &mut Judge<'_>,
    program: &str,
    call: Invocation<'_>,
) -> Judged<Option<Stream>> {
    if among("awk|gawk|mawk|nawk", program) {
        let (options, operands) = Arguments::leading(call.arguments(), "-F|-v|-f|-i");
        let starts_programs =
            |code: &&Word| code.text.contains("system") || code.text.contains('|');
        if let Some(code) = operands.first().filter(starts_programs).filter(|_| !options.has("-f"))
        {
            inline::run(judge, Dialect::Awk, call, code)?;
        }
    }
    let Some(&(_, subcommands, dialect, inline)) =
        CONSOLES.iter().find(|row| among(row.0, program))
    else {
        return Ok(None);
    };
    let arguments = Arguments::parse(call.arguments(), &format!("{inline}|-e"));
    let code = match arguments.words().collect::<Vec<_>>()[..] {
        [run, script, ..] if run.text == "run" && fits("http://*|https://*", &script.text) => {
            Stream::Download
        }
        [run, script, ref rest @ ..] if program == "deno" && run.text == "run" => {
            let code = judge.content(call.cwd, script, call.stdin);
            let parameters: Vec<_> = rest.iter().copied().cloned().collect();
            return run_code(judge, Language::Inline(dialect), call, &code, &parameters).map(Some);
        }
        [subcommand, ref rest @ ..] if among(subcommands, &subcommand.text) => {
            let code = arguments.values(inline).chain(rest.iter().copied()).next();
            code.map_or_else(|| call.stdin.clone(), |code| Stream::Text(code.clone()))
        }
        _ => return Ok(None),
    };
    run_code(judge, Language::Inline(dialect), call, &code, &[]).map(Some)
}

/// A shell's `+x` is an option too.
fn as_option(language: Language, word: &Word) -> Word {
    match word.text.strip_prefix('+') {
        Some(letters) if language == Language::Posix => word.with_text(format!("-{letters}")),
        _ => word.clone(),
    }
}

/// Judges giving `code` to a new POSIX shell.
pub fn run_shell(
    judge: &mut Judge<'_>,
    call: Invocation<'_>,
    code: &Stream,
    parameters: &[Word],
) -> Judged<Stream> {
    run_code(judge, Language::Posix, call, code, parameters)
}

/// Judges starting a file that the command itself has filled with `code`.
pub fn run_file(judge: &mut Judge<'_>, call: Invocation<'_>, code: &Stream) -> Judged<Stream> {
    let first_line = code.to_word().text.lines().next().unwrap_or_default().to_owned();
    run_code(judge, language_of(&first_line), call, code, call.arguments())
}

/// Judges starting `script`, which is on the disk at `path`. Returns nothing if it is not read.
pub fn run_script(
    judge: &mut Judge<'_>,
    call: Invocation<'_>,
    path: &Word,
    script: &Script,
) -> Judged<Option<Stream>> {
    let first_line = script.text.lines().next().unwrap_or_default();
    let is_marked = first_line.starts_with("#!");
    if script.text.is_empty() || (!is_marked && fits("*.ps1|*.bat|*.cmd|*.py|*.js", &script.name)) {
        return Ok(None);
    }
    let printed = match language_of(first_line) {
        shell @ (Language::Posix | Language::Fish) => {
            let is_fish = shell == Language::Fish || (!is_marked && fits("*.fish", &script.name));
            script.run_in_shell(judge, call, path, call.arguments(), is_fish)
        }
        Language::Inline(dialect) => programs::run(judge, dialect, call, path, call.arguments()),
        other => run_code(judge, other, call, &Stream::Text(Word::literal(&script.text)), &[]),
    };
    printed.map(Some)
}

/// The language of a file that starts with `line`.
fn language_of(line: &str) -> Language {
    if !line.starts_with("#!") {
        return Language::Posix;
    }
    let names = line
        .split(['/', ' ', '\t'])
        .map(|name| name.trim_end_matches(|c: char| !c.is_alphabetic()));
    let mut rows = names.filter_map(|name| INTERPRETERS.iter().find(|row| among(row.0, name)));
    let other = match line {
        _ if line.contains("sh") => Language::Posix,
        _ if line.contains("uv run") => Language::Inline(Dialect::Python),
        _ => Language::General,
    };
    rows.next().map_or(other, |row| row.1)
}

fn run_code(
    judge: &mut Judge<'_>,
    language: Language,
    call: Invocation<'_>,
    code: &Stream,
    parameters: &[Word],
) -> Judged<Stream> {
    let fed_on = |output| if call.stdin.is_download() { Stream::Download } else { output };
    match (code, language) {
        (Stream::File(path), Language::Posix | Language::Fish) => {
            let is_fish = language == Language::Fish;
            return Ok(fed_on(match Script::read(judge, call.cwd, path, call.source)? {
                Some(script) => script.run_in_shell(judge, call, path, parameters, is_fish)?,
                None => check_task(judge, path.file_name(), call).map(|()| Stream::Unknown)?,
            }));
        }
        (Stream::File(path), Language::Inline(dialect)) => {
            return programs::run(judge, dialect, call, path, parameters).map(fed_on);
        }
        _ => {}
    }
    match (judge.visible(code, call.source)?, language) {
        (None, _) | (_, Language::General) => Ok(fed_on(Stream::Unknown)),
        (Some(_), Language::Inline(dialect)) => {
            match inline::run(judge, dialect, call, &code.to_word())? {
                secret @ Stream::Secret(_) => Ok(secret),
                other => Ok(fed_on(other)),
            }
        }
        (Some(code), Language::Posix) => posix::run(judge, code, parameters, call.stdin, call.cwd),
        (Some(code), Language::Fish) => {
            posix::run_fish(judge, code, parameters, call.stdin, call.cwd)
        }
        (Some(_), Language::OtherShell) => {
            Err(Finding::unreadable("is in a shell language that cannot be checked", call.source))
        }
    }
}
