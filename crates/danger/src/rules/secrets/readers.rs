//! Which files a program shows or passes on.

use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Word};
use crate::judge::Judge;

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
pub const SENDERS: &str =
    "curl|wget|http|https|xh|nc|ncat|netcat|socat|telnet|ssh|mail|sendmail|dig|nslookup";
/// Options of a sender whose value is data, and not how it logs in.
pub const SENT: &str = "-d|--data|--data-binary|--data-raw|--data-urlencode|--json|-F|--form|-T|--upload-file|\
    --post-data|--post-file|--body-data|--body-file";

pub fn files_read(judge: &Judge<'_>, program: &str, call: Invocation<'_>) -> Vec<Word> {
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
pub fn reads_only_names(program: &str, call: Invocation<'_>) -> bool {
    let parse = |valued| Arguments::parse(call.arguments(), valued);
    let has_word = |patterns| call.arguments().iter().any(|word| fits(patterns, &word.text));
    match program {
        "wc" => true,
        "grep" | "egrep" | "fgrep" | "rg" => {
            parse("-e").has("-q|--quiet|-c|--count|-l|--files-with-matches|--files")
                || (parse("-e").has("-o")
                    && has_word("^[*]?|^[*]?=|^[*]??|^[*]??=|^[*][*]?=|^[*][*]?"))
        }
        "cut" => {
            parse("-d|-f").values("-f").any(|fields| fields.text == "1")
                && parse("-d|-f").values("-d").any(|delimiter| delimiter.text == "=")
        }
        "awk" => has_word("-F=|=") && has_word("*print␣$1}|*print␣$1␣}"),
        "sed" | "gsed" => {
            parse("").may_have("-i|--in-place")
                || call.arguments().iter().any(|word| hides_values(&word.text))
        }
        "jq" => has_word("keys"),
        _ => false,
    }
}

/// Whether a `sed` script replaces all that follows the `=`, as `s/=.*/=***/` does.
fn hides_values(script: &str) -> bool {
    let mut parts =
        script.strip_prefix('s').into_iter().flat_map(|rest| rest.split(['/', '|', '#']));
    let (pattern, replacement) = (parts.nth(1).unwrap_or_default(), parts.next().unwrap_or("&"));
    let pattern = pattern.trim_end_matches('$');
    ["=.*", "=.+", "=).*", "=).+", r"=\).*"].iter().any(|ending| pattern.ends_with(ending))
        && !replacement.contains('&')
}
