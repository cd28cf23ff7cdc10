//! Starting PowerShell, `cmd`, their scripts or WSL from any shell, and Windows' own programs that
//! download or launch a file.

use super::interpreters::run_shell;
use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::shells::windows::{enter, with_slashes};
use crate::shells::{FrontEnd, cmd, follow_code, powershell, run_windows_script};
use crate::{Judged, Kind};

/// Programs that run or install the file, or the address, that they are given.
const LAUNCHERS: &str = "msiexec|mshta|wscript|cscript|rundll32|regsvr32|installutil";
/// PowerShell's own options that take a value.
const VALUED: &str = "executionpolicy|ep|windowstyle|workingdirectory|wd|inputformat|if|outputformat|of|\
    configurationname|configurationfile|custompipename|settingsfile|psconsolefile|version";
/// Each costs a pass over the code.
const MAX_ASSIGNMENTS: usize = 32;
const WSL_VALUED: &str = "-d|--distribution|-u|--user|--cd|--shell-type";

pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    match program {
        "pwsh" | "powershell" | "pwsh-preview" => run_powershell(judge, call).map(Some),
        "cmd" => run_cmd(judge, call).map(Some),
        "wsl" => run_wsl(judge, call),
        _ if among(LAUNCHERS, program) => launch(judge, call).map(|()| None),
        "certutil" | "bitsadmin" => download(judge, call).map(|()| None),
        _ => run_windows_script(judge, call),
    }
}

fn run_code(
    judge: &mut Judge<'_>,
    front_end: FrontEnd,
    code: &Stream,
    call: Invocation<'_>,
) -> Judged<Stream> {
    Ok(follow_code(judge, front_end, code, call)?.unwrap_or(Stream::Unknown))
}

fn run_powershell(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let (mut words, mut cwd) = (call.arguments(), call.cwd.clone());
    let (mut is_file, call_is_pwsh) = (None, call.program() != "powershell");
    while let Some((word, rest)) = words.split_first() {
        let is_option = word.text.starts_with(['-', '\u{2013}', '\u{2014}'])
            || fits("/c|/command|/e*c|/no*", &word.text);
        let option =
            word.text.trim_start_matches(['-', '/', '\u{2013}', '\u{2014}']).to_lowercase();
        if !is_option || option.is_empty() {
            break;
        }
        let is = |names: &str| names.split('|').any(|name| name.starts_with(&option));
        words = rest;
        if is("command|commandwithargs|cwa|file") {
            is_file = Some(is("file"));
            break;
        } else if is("encodedcommand|ec") {
            return judge.flag(Kind::OpaqueCode, call.source).map(|()| Stream::Unknown);
        } else if is("help|?") || (is("version") && rest.is_empty()) {
            return Ok(Stream::Unknown);
        } else if is(VALUED)
            && !among("i|s", &option)
            && let Some((value, rest)) = words.split_first()
        {
            if option != "w" && is("workingdirectory|wd") {
                cwd = enter(judge.place, &cwd, value);
            }
            words = rest;
        }
    }
    let call = Invocation { argv: &[], cwd: &cwd, ..call };
    match words.first().filter(|first| first.text != "-") {
        None => run_code(
            judge,
            powershell::run,
            call.stdin,
            Invocation { stdin: &Stream::Empty, ..call },
        ),
        // Given no option, only `pwsh` takes its first word for a file.
        Some(file) if is_file.unwrap_or(call_is_pwsh && fits("*.ps1", &file.text)) => {
            let code = judge.content(&cwd, &with_slashes(file), call.stdin);
            run_code(judge, powershell::run, &code, Invocation { argv: words, ..call })
        }
        Some(_) => {
            run_code(judge, powershell::run, &Stream::Text(as_passed(words, call.source)), call)
        }
    }
}

/// The code that PowerShell is given. In `powershell "$d = 'out'; rm -r $d\*"` the outer shell takes
/// `$d` for a variable of its own, which is not set, and leaves `\*`.
fn as_passed(words: &[Word], source: &str) -> Word {
    let mut code = Word::joined(words);
    let (mut quote, mut characters, mut names) = (None, source.char_indices(), Vec::new());
    while let Some((at, character)) = characters.next().filter(|_| !code.is_known()) {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            ('\\' | '`', Some('"')) => drop(characters.next()),
            ('$', Some('"')) if names.len() < MAX_ASSIGNMENTS => {
                let rest =
                    source[at + 1..].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
                let name = &source[at..source.len() - rest.len()];
                names
                    .extend((name.len() > 1 && rest.trim_start().starts_with('=')).then_some(name));
            }
            _ => {}
        }
    }
    for name in names {
        for slash in ["\\", "/"] {
            code.text = code.text.replace(&format!("{name}{slash}"), slash);
        }
    }
    code
}

fn run_cmd(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let (words, inner) = (call.arguments(), Invocation { argv: &[], ..call });
    // Git Bash needs the slash doubled.
    let Some(at) = words.iter().position(|word| fits("/c*|/k*|/r*|//c|//k|/?/c", &word.text))
    else {
        return run_code(
            judge,
            cmd::run,
            call.stdin,
            Invocation { stdin: &Stream::Empty, ..inner },
        );
    };
    let attached = words[at].text.get(2..).filter(|_| !fits("//?|/?/c", &words[at].text));
    let requoted = |word: &Word| match word.text.as_str() {
        text if text.contains(' ') || text.is_empty() => word.with_text(format!("\"{text}\"")),
        text if fits("//?", text) => word.with_text(&text[1..]),
        _ => word.clone(),
    };
    let mut code = words[at].with_text(format!("{} ", attached.unwrap_or_default()));
    code.append(&match &words[at + 1..] {
        [only] => only.clone(),
        // `cmd` drops the quotes that its line starts with, so `"rd /s \" x` is `rd /s \ x`.
        [first, rest @ ..] if !fits("*.exe|*.bat|*.cmd|*.com", &first.text) => {
            let rest = rest.iter().map(requoted);
            Word::joined(&[first.clone()].into_iter().chain(rest).collect::<Vec<_>>())
        }
        many => Word::joined(&many.iter().map(requoted).collect::<Vec<_>>()),
    });
    run_code(judge, cmd::run, &Stream::Text(code), inner)
}

fn run_wsl(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Option<Stream>> {
    let words = call.arguments();
    let words = words.strip_prefix(&[Word::literal("~")]).unwrap_or(words);
    let (options, command) = Arguments::leading(words, WSL_VALUED);
    if options.has("--unregister") {
        judge.flag(Kind::InfraDelete, call.source)?;
    }
    match command {
        [] => Ok(None),
        [code] => run_shell(judge, call, &Stream::Text(code.clone()), &[]).map(Some),
        argv if argv.iter().any(|word| fits("&&|;|*;", &word.text) || word.text == "|") => {
            run_shell(judge, call, &Stream::Text(Word::joined(argv)), &[]).map(Some)
        }
        argv => judge.run_inner(Invocation { argv, ..call }).map(Some),
    }
}

fn launch(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged {
    for word in call.arguments() {
        let file = word.with_text(word.text.split(',').next().unwrap_or_default());
        if fits("http*://*|/i:http*", &word.text)
            || judge.content(call.cwd, &file, call.stdin).is_download()
        {
            return judge.flag(Kind::DownloadExec, call.source);
        }
    }
    Ok(())
}

/// `certutil -urlcache URL FILE`, `certutil -decode FROM FILE` and `bitsadmin /transfer JOB URL FILE`.
fn download(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged {
    let any = |patterns| call.arguments().iter().any(|word| fits(patterns, &word.text));
    match call.arguments().last() {
        Some(file) if any("http*://*") => {
            judge.write(call.cwd, file, Stream::Download, call.source)
        }
        Some(file) if any("?decode*") => judge.write(call.cwd, file, Stream::Unknown, call.source),
        _ => Ok(()),
    }
}
