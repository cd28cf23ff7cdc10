//! What programs print, as far as that can be told.

use crate::arguments::{Arguments, among};
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::judge::Judge;
use crate::paths::files::SCRATCH;
use crate::shells::posix::unescape;

const DOWNLOADERS: &str = "curl|wget|fetch|http|https|xh|aria2c|nc|ncat|socat|lwp-request";
const SILENT: &str = ":|true|false|test|[|[[|sleep|mkdir|touch|chmod";
/// Local tools whose documented use is `eval "$(tool ...)"`, to set up the shell.
const SHELL_SET_UP: &str = "ssh-agent|pyenv|rbenv|nodenv|goenv|fnm|direnv|mise|opam|brew|conda|\
    mamba|micromamba|dircolors|zoxide|starship|minikube|luarocks|dbus-launch";

pub fn of(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Stream {
    let words = call.arguments();
    match (program, words) {
        ("echo", _) => echo(words),
        ("printf", _) => printf(words).map_or_else(|| derived(judge, call), Stream::Text),
        ("cat", []) | ("tee", _) => call.stdin.clone(),
        ("cat", _) => {
            let arguments = Arguments::parse(words, "");
            let contents = arguments.words().map(|file| judge.content(call.cwd, file, call.stdin));
            contents.reduce(Stream::then).unwrap_or_else(|| call.stdin.clone())
        }
        ("dirname", [.., path]) if path.form == Form::Literal => {
            let folder =
                path.text.trim_end_matches('/').rsplit_once('/').map_or(".", |halves| halves.0);
            Stream::Text(Word::literal(if folder.is_empty() { "/" } else { folder }))
        }
        // A key that the command makes up is nobody's secret yet.
        ("openssl", [rand, ..]) if rand.text == "rand" => Stream::Text(Word::literal("random")),
        ("pwd", _) => Stream::Text(call.cwd.clone()),
        ("mktemp", _) => Stream::Text(Word::literal(format!("/tmp/{SCRATCH}"))),
        ("which", [name]) | ("command", [_, name]) => {
            Stream::Text(name.with_text(format!("/usr/bin/{}", name.text)))
        }
        _ if among(DOWNLOADERS, program) => Stream::Download,
        _ if among(SILENT, program) && !words.iter().any(is_download) => Stream::Empty,
        _ if among(SHELL_SET_UP, program) => Stream::Empty,
        _ => match derived(judge, call) {
            Stream::Unknown if asks_for_set_up(words) => Stream::Empty,
            printed => printed,
        },
    }
}

/// Whether a tool is asked for its own start-up code, as in `atuin init fish` or `fzf --zsh`.
fn asks_for_set_up(words: &[Word]) -> bool {
    match words {
        [only] => among("--bash|--zsh|--fish", &only.text),
        [verb, rest @ ..] => {
            among("init|hook|completion|completions", &verb.text)
                && rest.iter().any(|shell| among("bash|zsh|fish", &shell.text))
        }
        [] => false,
    }
}

/// Whatever is made from a download is still one.
fn derived(judge: &mut Judge<'_>, call: Invocation<'_>) -> Stream {
    let mut reads_download =
        |word| is_download(word) || judge.content(call.cwd, word, call.stdin).is_download();
    if call.stdin.is_download() || call.arguments().iter().any(&mut reads_download) {
        Stream::Download
    } else {
        Stream::Unknown
    }
}

fn is_download(word: &Word) -> bool {
    word.form == Form::Download
}

fn echo(words: &[Word]) -> Stream {
    let options = words.iter().take_while(|word| among("-n|-e|-E|-ne|-en", &word.text)).count();
    let (options, words) = words.split_at(options);
    let mut line = Word::joined(words);
    // Some shells' `echo` decodes escapes without being asked.
    line.text = unescape(&line.text);
    if !options.iter().any(|option| option.text.contains('n')) {
        line.text.push('\n');
    }
    Stream::Text(line)
}

fn printf(words: &[Word]) -> Option<Word> {
    const MAX_OUTPUT: usize = 1024 * 1024;
    let words = words.strip_prefix(&[Word::literal("--")]).unwrap_or(words);
    let (format, values) = words.split_first()?;
    let (mut printed, mut values) = (format.with_text(""), values.iter());
    loop {
        let (mut rest, unused) = (format.text.as_str(), values.len());
        while let Some((text, directive)) = rest.split_once('%') {
            printed.text += &unescape(text);
            match directive.chars().next()? {
                '%' => printed.text.push('%'),
                's' | 'd' => printed.append(values.next().unwrap_or(&Word::default())),
                _ => return None,
            }
            rest = &directive[1..];
        }
        printed.text += &unescape(rest);
        if values.len() == 0 || values.len() == unused {
            return Some(printed);
        }
        if printed.text.len() > MAX_OUTPUT {
            return None;
        }
    }
}
