//! Reading a file of secrets, and printing or sending one from the environment.
//!
//! A secret in a variable is followed as [`Stream::Secret`]. Handing it to the tool that needs it
//! is normal; it is a danger once it is shown, or sent as data.

use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::secrecy::{holds_secret, is_secret_variable};
use crate::{Judged, Kind};

/// Programs that show or pass on every file that they are given.
const READERS: &str = "cat|tac|nl|bat|batcat|less|more|most|head|tail|od|xxd|hexdump|hd|strings|base32|base64|\
    basenc|uuencode|sort|uniq|rev|fold|paste|column|pr|fmt|expand|iconv|diff|sdiff|comm|zcat|view|cut|\
    sqlite3|plutil|certutil|qrencode|tar|gtar|bsdtar|zip|7z|7za|gzip|bzip2|xz|zstd|gpg|age|\
    mail|mutt|sendmail|croc|wormhole|ffsend|pastebinit|json.tool|json_pp";
/// The same, after a first operand that is a pattern or a program.
const FILTERS: &str = "grep|egrep|fgrep|zgrep|rg|ag|ack|sed|gsed|awk|gawk|mawk|jq|yq|findstr";
const FILTER_VALUED: &str =
    "-A|-B|-C|-m|-e|--regexp|--expression|-g|--glob|--include|--exclude|--exclude-dir|-t|--type|-F";
/// Programs that copy every operand but the last.
const COPIERS: &str = "cp|scp|rsync|install|ditto|rclone|gsutil|azcopy|s3cmd|mc|xcopy|robocopy";
const SENDERS: &str =
    "curl|wget|http|https|xh|nc|ncat|netcat|socat|telnet|ssh|mail|sendmail|dig|nslookup";
/// Options of a sender whose value is data, and not how it logs in.
const SENT: &str = "-d|--data|--data-binary|--data-raw|--data-urlencode|--json|-F|--form|-T|--upload-file|\
    --post-data|--post-file|--body-data|--body-file";
/// Programs that take a secret on their input and give nothing of it back.
const ABSORBERS: &str = "wc|sha*sum|md5*|cksum|docker|podman|helm|gh|glab|npm|gpg|sudo|chpasswd|az|oras|crane|\
    skopeo|vault|op|ssh-add|test|[";

/// A search of the environment for one of these is a search for secrets.
const SECRET_WORDS: [&str; 13] = [
    "token",
    "secret",
    "pass",
    "key",
    "cred",
    "auth",
    "api",
    "aws",
    "anthropic",
    "openai",
    "github",
    "stripe",
    "private",
];

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    let stdin = match call.stdin {
        Stream::File(file) if !reads_only_names(program, call) => Some(file.clone()),
        _ => None,
    };
    for file in files_read(judge, program, call).iter().chain(&stdin) {
        judge.read(call.cwd, file, call.source)?;
    }
    if among(SENDERS, program) && sends_secret(program, call) {
        return judge.flag(Kind::Secrets, call.source);
    }
    Ok(())
}

fn files_read(judge: &Judge<'_>, program: &str, call: Invocation<'_>) -> Vec<Word> {
    let parse = |valued| Arguments::parse(call.arguments(), valued);
    let operands = |valued| parse(valued).words().cloned().collect::<Vec<_>>();
    let copied = |mut files: Vec<Word>| match files.pop() {
        // A backup beside the original is as secret as it was.
        Some(copy) if !copy.text.contains(':') && judge.place.is_secret(call.cwd, &copy) => {
            Vec::new()
        }
        _ => files,
    };
    let after = |subcommands: &str| {
        let all = operands("");
        let at = all.iter().take(3).position(|word| among(subcommands, &word.text));
        at.map_or(Vec::new(), |at| all[at + 1..].to_vec())
    };
    match program {
        _ if reads_only_names(program, call) => Vec::new(),
        _ if among(READERS, program) => operands("--exclude|-x|--homedir"),
        _ if among(FILTERS, program) => {
            let has_pattern = parse(FILTER_VALUED).has("-e|--regexp|--expression|-f");
            let valued = if program.contains("awk") {
                "-F|-v"
            } else {
                FILTER_VALUED.trim_end_matches("|-F")
            };
            let valued = if among("jq|yq", program) { "" } else { valued };
            operands(valued).into_iter().skip(usize::from(!has_pattern)).collect()
        }
        _ if among(COPIERS, program) => copied(operands("-i|-e|-F|--exclude|--rsh")),
        "aws" | "gcloud" | "docker" | "kubectl" => copied(after("cp|sync")),
        "gh" | "glab" => after("gist|snippet"),
        "git" => after("show|cat-file")
            .iter()
            .filter_map(|word| Some(word.with_text(word.text.split_once(':')?.1)))
            .collect(),
        "dd" => operands("")
            .iter()
            .filter_map(|word| Some(word.with_text(word.text.strip_prefix("if=")?)))
            .collect(),
        "openssl"
            if !parse("").has("-pubout|-noout")
                && call.arguments().first().is_some_and(|word| {
                    among("rsa|ec|pkey|pkcs8|pkcs12|base64|enc", &word.text)
                }) =>
        {
            parse("-in").values("-in").cloned().collect()
        }
        _ if among(SENDERS, program) => {
            let arguments = parse(SENT);
            let files = arguments.values("-T|--upload-file|--post-file|--body-file").cloned();
            let attached = arguments
                .values(SENT)
                .chain(arguments.words().filter(|_| program.starts_with(['h', 'x'])));
            let attached = attached.filter_map(|word| {
                Some(word.with_text(word.text.split_once(['@', '<'])?.1.split(';').next()?))
            });
            files.chain(attached).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether it shows only counts, or the names in `NAME=value` lines, or edits in place.
fn reads_only_names(program: &str, call: Invocation<'_>) -> bool {
    let parse = |valued| Arguments::parse(call.arguments(), valued);
    let has_word = |patterns| call.arguments().iter().any(|word| fits(patterns, &word.text));
    match program {
        "wc" => true,
        "grep" | "egrep" | "fgrep" | "rg" => {
            parse("-e").has("-q|--quiet|-c|--count|-l|--files-with-matches|--files")
                || (parse("-e").has("-o") && has_word("^[*]?|^[*]?="))
        }
        "cut" => {
            parse("-d|-f").values("-f").any(|fields| fields.text == "1")
                && parse("-d|-f").values("-d").any(|delimiter| delimiter.text == "=")
        }
        "awk" => has_word("-F=|=") && has_word("*print␣$1}|*print␣$1␣}"),
        "sed" | "gsed" => parse("").may_have("-i|--in-place") || has_word("s/=.*/*"),
        "jq" => has_word("keys"),
        _ => false,
    }
}

fn sends_secret(program: &str, call: Invocation<'_>) -> bool {
    let arguments = Arguments::parse(
        call.arguments(),
        &format!("{SENT}|-H|--header|-u|--user|--oauth2-bearer|--password|-a|-i"),
    );
    let in_address =
        arguments.words().filter(|word| program != "ssh" && !word.text.contains("uthorization:"));
    matches!(call.stdin, Stream::Secret(_))
        || arguments.values(SENT).chain(in_address).any(holds_secret)
}

/// What a call prints, given that this would be `printed` if no secret were involved.
pub fn follow(program: &str, call: Invocation<'_>, printed: Stream) -> Stream {
    let words = call.arguments();
    let lists_all = || words.iter().all(|word| among("-p|-x|-0|--null", &word.text));
    let shows_secret = match (program, &printed) {
        ("env" | "printenv", _) if lists_all() => true,
        ("printenv", _) => words.iter().any(|name| is_secret_variable(&name.text)),
        (_, Stream::Text(text)) => holds_secret(text),
        _ => false,
    };
    match call.stdin {
        _ if shows_secret => Stream::Secret(call.source.to_owned()),
        Stream::Secret(from) if passes_secret_on(program, call, from) => {
            Stream::Secret(format!("{from} | {}", call.source))
        }
        _ if matches!(call.stdin, Stream::Secret(_)) && matches!(printed, Stream::Secret(_)) => {
            Stream::Unknown
        }
        _ => printed,
    }
}

fn passes_secret_on(program: &str, call: Invocation<'_>, from: &str) -> bool {
    let is_environment = !from.contains('$') && !from.split(' ').any(is_secret_variable);
    if among("grep|egrep|rg|findstr", program) && is_environment && !reads_only_names(program, call)
    {
        let arguments = Arguments::parse(call.arguments(), "");
        let pattern = Word::joined(call.arguments()).text.to_lowercase();
        let is_broad =
            arguments.has("-v|--invert-match") || arguments.words().any(|word| word.text.len() < 2);
        return is_broad || SECRET_WORDS.iter().any(|word| pattern.contains(word));
    }
    !fits(ABSORBERS, program) && !reads_only_names(program, call)
}
