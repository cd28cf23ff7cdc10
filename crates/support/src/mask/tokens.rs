//! Finds secrets by their own look: private keys, tokens with a known prefix, and long random words.

use super::names::is_among;
use super::{Found, offset};

/// The fewest characters that a token is taken to have.
const SHORTEST: usize = 16;
const PREFIXES: &[&str] = &[
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "xoxb-",
    "xoxp-",
    "npm_",
    "pypi-",
    "hf_",
    "AKIA",
    "ASIA",
    "AIza",
    "eyJ",
];
/// With one of these in the text, a word in hex is a commit or a checksum, unless it has the form
/// of a UUID or the 32 digits of many an API key.
const ABOUT_HASHES: &[&str] = &[
    "git", "gh", "jj", "hg", "commit", "commits", "checkout", "blob", "tree", "rev", "revision",
    "ref", "precise", "sha", "shasum", "hash", "checksum", "digest",
];
/// For each letter from `a` to `z`, the letters that often follow it in words and in code.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy",
    "aeilorsu",
    "acehiklmoprstu",
    "abdegilorsu",
    "abcdefgilmnopqrstvwxy",
    "aefilorstu",
    "aeghilnorsu",
    "aeiortu",
    "abcdefglmnoprstvxz",
    "aeosu",
    "eis",
    "adeilostuy",
    "abeimopsu",
    "acdefgiklmnopstuv",
    "abcdfgiklmnoprstuvwx",
    "aehiloprstuy",
    "u",
    "abcdegiklmnoprstuvy",
    "acehiklmopstuwy",
    "acdefhiloprstuy",
    "abcdegilmnprst",
    "aeio",
    "aehinors",
    "ceiptx",
    "enpst",
    "e",
];

pub(super) fn find<'a>(text: &'a str, found: &mut Found<'a>) {
    found.extend(text.split("-----BEGIN ").skip(1).filter_map(private_key));
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic());
    let has_hashes = words.any(|word| is_among(word, ABOUT_HASHES));
    let is_secret = |word: &str| match is_hex(word) {
        true if has_hashes && word.len() != 32 && !word.contains('-') => false,
        true => word.len() >= SHORTEST && is_odd(word, 20),
        false => is_random(word),
    };
    let is_in_run = |c: char| c.is_ascii_alphanumeric() || "_-+/\\.~".contains(c);
    let runs = text.split(|c| !is_in_run(c)).flat_map(escaped_lines);
    for run in runs.filter(|run| run.len() >= SHORTEST) {
        let follows_port = text[..offset(text, run)].ends_with(':')
            && run.starts_with(|c: char| c.is_ascii_digit());
        let is_in_url = run.starts_with("//") || starts_with_host(run) || follows_port;
        let is_plain_path = !is_in_url && is_path(run);
        // Any other slash may be a digit of base 64.
        let has_segments = is_in_url || is_plain_path;
        for word in run.split(|c| c == '\\' || c == '/' && has_segments) {
            match after_prefix(word) {
                Some(rest) => found.push(rest),
                None if is_plain_path => {}
                None if is_secret(word) => found.push(word),
                None => {
                    found.extend(word.split(['_', '-', '.', '/']).filter(|piece| is_secret(piece)))
                }
            }
        }
    }
}

/// In a string, `\n` ends a line. In a Windows path such as `\Users\dana\new`, it does not.
fn escaped_lines(run: &str) -> impl Iterator<Item = &str> {
    let is_windows_path = run.starts_with(['\\', '.']) && !run.starts_with("\\n");
    run.splitn(if is_windows_path { 1 } else { usize::MAX }, "\\n")
}

/// The lines of a key, given all that follows `-----BEGIN `. Its end may have been cut off.
fn private_key(block: &str) -> Option<&str> {
    let (_, rest) = block.split_once("-----").filter(|(title, _)| title.contains("PRIVATE KEY"))?;
    let body = rest.split("-----END").next()?.split(['"', '\'']).next()?;
    let is_of_key = |line: &&str| !line.trim().contains(' ') || line.contains(": ");
    let length = body.split_inclusive('\n').take_while(is_of_key).map(str::len).sum();
    Some(body[..length].trim())
}

fn after_prefix(word: &str) -> Option<&str> {
    let rest = PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix))?;
    // Not `npm_config_update_notifier`.
    let is_phrase = rest.contains(['_', '-']) && !rest.contains(|c: char| c.is_ascii_digit());
    (rest.len() >= SHORTEST && (!is_phrase || is_random(rest))).then_some(rest)
}

/// Whether it has a file's extension, or a folder with a name that a person would give it.
pub(super) fn is_path(text: &str) -> bool {
    let is_named = |folder: &str| {
        let has_one_case =
            !folder.contains(char::is_lowercase) || !folder.chars().skip(1).any(char::is_uppercase);
        folder.starts_with(['.', '~'])
            || folder.len() >= 3 && folder.chars().all(char::is_lowercase)
            || folder.len() >= 4
                && (has_one_case || folder.contains(['-', '_']))
                && !is_odd(folder, 35)
    };
    has_extension(text) || text.rsplit(['/', '\\']).skip(1).any(is_named)
}

fn starts_with_host(run: &str) -> bool {
    run.split_once('/').is_some_and(|(first, _)| {
        [".com", ".net", ".org", ".io"].iter().any(|domain| first.ends_with(domain))
    })
}

fn has_extension(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, extension)| {
        (1..=5).contains(&extension.len())
            && extension.starts_with(char::is_lowercase)
            && extension.chars().all(|c| c.is_lowercase() || c.is_ascii_digit())
    })
}

/// Commits, checksums and UUIDs, and ranges of commits.
fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-.~".contains(&byte))
}

fn is_random(word: &str) -> bool {
    // A range of versions is long only by its dots.
    word.bytes().filter(|&byte| byte != b'.').count() >= SHORTEST && is_odd(word, 42)
}

/// Whether more than `percent` of the pairs of neighbours in `word` are rare in words and numbers.
///
/// That is about 20 in a name in camel case, 50 in hex, and 70 in random letters and digits.
fn is_odd(word: &str, percent: usize) -> bool {
    let (mut pairs, mut rare) = (0, 0);
    for pair in word.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
    {
        let (a, b) = (pair[0], pair[1]);
        let is_usual = match (a.is_ascii_digit(), b.is_ascii_digit()) {
            (false, false) if a.is_ascii_lowercase() && b.is_ascii_uppercase() => false,
            (false, false) => FOLLOWERS[usize::from(a.to_ascii_lowercase() - b'a')]
                .as_bytes()
                .contains(&b.to_ascii_lowercase()),
            (a_is_digit, b_is_digit) => a_is_digit && b_is_digit,
        };
        pairs += 1;
        rare += usize::from(!is_usual);
    }
    rare * 100 > pairs * percent
}
