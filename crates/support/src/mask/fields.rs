//! Finds values by the names that they are given, in any language: `NAME=VALUE`, `"name": "value"`,
//! `Name: value`, `("name", "value")` and `<name>value</name>`.

use super::names::{Meaning, is_among, is_name_character};
use super::words::{quoted_length, unquoted};
use super::{Found, literal, offset};

/// The words that come before the secret in an `Authorization` header.
const SCHEMES: &[&str] = &["apikey", "basic", "bearer", "bot", "digest", "key", "token"];
const QUOTES: [char; 2] = ['"', '\''];

pub(super) fn find<'a>(text: &'a str, found: &mut Found<'a>) {
    scan(text, false, found);
    // The word that ends a here-document which is being written to a file.
    let mut ending = None;
    for line in text.lines() {
        match ending {
            Some(word) if line.trim() == word => ending = None,
            Some(_) => find_in_file(line, found),
            None => ending = ending_of_file(line),
        }
    }
}

/// In a file's lines, unlike in a command, an unquoted value may have spaces.
pub(super) fn find_in_file<'a>(text: &'a str, found: &mut Found<'a>) {
    scan(text, true, found);
}

fn ending_of_file(line: &str) -> Option<&str> {
    let (command, rest) = line.split_once("<<")?;
    let is_written = command.split(' ').any(|word| matches!(word, "cat" | "tee"));
    let word = rest.trim_start_matches('-').split_whitespace().next()?;
    is_written.then(|| unquoted(word))
}

fn scan<'a>(text: &'a str, is_file: bool, found: &mut Found<'a>) {
    // In `{"name": "API_KEY", "value": "…"}`, the name before `value` says what that is.
    let (mut done, mut previous) = (0, "");
    for name in text.split(|c| !is_name_character(c)).filter(|name| !name.is_empty()) {
        let start = offset(text, name);
        let known_as = if name.trim_start_matches('-') == "value" { previous } else { name };
        previous = name;
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        if start >= done
            && let Some(value) = value_of(known_as, before, after, is_file)
        {
            found.extend(literal(value));
            // A quoted value may hold a command, with fields of its own.
            if !value.starts_with(QUOTES) {
                done = offset(text, value) + value.len();
            }
        }
    }
}

/// The value that follows `name`, if that is a secret's name and is being given one.
fn value_of<'a>(name: &str, before: &str, after: &'a str, is_file: bool) -> Option<&'a str> {
    let closed = after.trim_start_matches(['\\', '"', '\'', ']']);
    let sign = skip_spaces(closed);
    let (separator, rest) = match sign.as_bytes() {
        [b'=', b'=', ..] | [b':', b':' | b'/', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (b'=', &sign[2..]),
        [separator @ (b'=' | b':' | b',' | b'>' | b'('), ..] => (*separator, &sign[1..]),
        _ => return None,
    };
    // `token.rs:12` is a place in a file.
    let name = if separator == b':' { name.rsplit('.').next()? } else { name };
    let meaning = match Meaning::of(name) {
        Meaning::Plain => return None,
        // In a query, or as an option on Windows.
        Meaning::Doubtful if before.ends_with(['?', '&']) || before.ends_with(" /") => {
            Meaning::Secret
        }
        meaning => meaning,
    };
    let is_spaced = sign.len() < closed.len();
    // In `TOKEN= make`, the value is empty.
    let rest = if separator == b'=' && after.starts_with("= ") { rest } else { skip_spaces(rest) };
    if separator == b'(' || separator == b'=' && rest.starts_with('(') {
        let takes_login = ["auth", "login"].iter().any(|end| name.to_lowercase().ends_with(end));
        return takes_login.then(|| second_string(rest.trim_start_matches('(')))?;
    }
    // The quote that opens a header or a whole assignment, as in `-H 'Name: value'`.
    let open_quote = before.chars().next_back().filter(|c| QUOTES.contains(c) && closed == after);
    let starts_line = || {
        let before = before.trim_end_matches([' ', '\t', '+', '-']).trim_end_matches("export");
        before.is_empty() || before.ends_with('\n')
    };
    // Other quoted text may go on with a command, as in `sh -c 'TOKEN=1234 deploy'`.
    let is_one_value = || {
        let before = before.trim_end_matches(QUOTES).trim_end_matches([' ', '=']);
        [" -e", "--env", "-var", "--set", "echo"].iter().any(|word| before.ends_with(word))
    };
    let value = match separator {
        b',' => quoted(rest).filter(|_| before.trim_end_matches(QUOTES).ends_with('('))?,
        b'>' if before.ends_with('<') => until(rest, |c| c == '<'),
        b'>' => return None,
        _ if unquoted(rest).len() < rest.len() => quoted(rest)?,
        _ if rest.starts_with(['{', '[']) => return None,
        _ if meaning == Meaning::Doubtful => until(rest, |c| " \"';&|,)=:".contains(c)),
        _ if open_quote.is_some() && (separator == b':' || is_one_value()) => {
            until(rest, |c| Some(c) == open_quote)
        }
        _ if is_file && starts_line() => until(rest, |_| false),
        _ if open_quote.is_some() => until(rest, |c| c == ' ' || Some(c) == open_quote),
        _ => bare(rest),
    };
    let is_code = is_spaced && !value.starts_with(QUOTES) && value.contains(['(', '[']);
    let value = match value.split_once(' ') {
        Some((scheme, secret)) if is_among(scheme, SCHEMES) => secret,
        _ if meaning == Meaning::Secret && is_among(value, SCHEMES) => {
            bare(skip_spaces(&rest[value.len()..]))
        }
        _ => value,
    };
    (!is_code && meaning.covers(unquoted(value))).then_some(value)
}

/// The password in `("dana", "…")`.
fn second_string(arguments: &str) -> Option<&str> {
    let rest = arguments[quoted(arguments)?.len()..].strip_prefix(',')?;
    quoted(skip_spaces(rest))
}

/// The string that `text` starts with, with its quotes.
fn quoted(text: &str) -> Option<&str> {
    let length = match text.strip_prefix("\\\"") {
        Some(inside) => inside.find('"').map_or(text.len(), |end| end + 3),
        None if text.starts_with(QUOTES) => quoted_length(text.as_bytes()),
        None => return None,
    };
    let string = until(&text[..length], |_| false);
    // In `grep "token=" a; rm "b"`, the quote closes a string, and what follows must stay.
    (!unquoted(string).starts_with([' ', ';', ')', ','])).then_some(string)
}

/// The unquoted word that `text` starts with.
fn bare(text: &str) -> &str {
    until(text, |c| " \t\"';&|<>".contains(c)).trim_end_matches([',', ')', '\\'])
}

/// The start of `text`, within its first line.
fn until(text: &str, is_end: impl Fn(char) -> bool) -> &str {
    text.split(|c| c == '\n' || is_end(c)).next().unwrap_or(text)
}

/// A tab may have been escaped for display.
fn skip_spaces(text: &str) -> &str {
    text.trim_start_matches([' ', '\t']).trim_start_matches("\\t")
}
