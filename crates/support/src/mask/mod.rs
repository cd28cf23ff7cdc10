//! Takes secrets out of text that is logged, or shown anywhere but the person's own screen.
//!
//! The text may be a command in any shell, code, JSON or prose, and may have been cut. So nothing
//! here can fail to parse. Each finder points at parts of the text, and the rest is kept as it is:
//!
//! | finder | knows a secret by | example |
//! |---|---|---|
//! | [`commands`] | its place among a command's words | `curl -u dana:***` |
//! | [`fields`] | the name that it is given | `"password": "***"` |
//! | [`urls`] | its place in a URL | `https://dana:***@host` |
//! | [`tokens`] | its own look | `deploy ***` |
//!
//! Each takes time in proportion to the text's length, since the broker runs them on every request.

mod commands;
mod fields;
mod names;
#[cfg(test)]
mod tests;
mod tokens;
mod urls;
mod words;

use protocol::{Danger, Request, text};

/// What stands in for a secret.
pub const MASK: &str = "***";

/// `text` with each secret replaced by [`MASK`].
pub fn secrets(text: &str) -> String {
    replace(text, find(text))
}

/// `request` with no secret in it, and no hash against which a guess at one could be checked.
pub fn request(request: &Request) -> Request {
    let mut masked = request.clone();
    let in_summary = find(&request.summary);
    masked.danger = masked.danger.map(|danger| danger_quoting(danger, &in_summary));
    if let Some(rule) = &mut masked.rule {
        rule.covers = secrets(&rule.covers);
    }
    masked.summary = replace(&request.summary, in_summary);
    let mut in_detail = find(&request.detail);
    fields::find_in_file(&request.detail, &mut in_detail);
    masked.detail = replace(&request.detail, in_detail);
    masked.agent_says = secrets(&request.agent_says);
    masked.options = request.options.iter().map(|option| secrets(option)).collect();
    if (&masked.summary, &masked.detail) != (&request.summary, &request.detail) {
        masked.input_sha256 = text::sha256_hex(masked.summary.as_bytes());
    }
    masked
}

/// `danger` with no secret in it. It may quote a script that the caller has never read.
pub fn danger(danger: Danger) -> Danger {
    danger_quoting(danger, &[])
}

fn danger_quoting(mut danger: Danger, known: &[&str]) -> Danger {
    for note in [&mut danger.reason, &mut danger.part, &mut danger.loss] {
        // A note may quote a secret without the words that gave it away.
        let mut found = find(note);
        found.extend(known.iter().take(QUOTED_SECRETS).flat_map(|&secret| note.matches(secret)));
        *note = replace(note, found);
    }
    danger.all = danger.all.into_iter().map(|one| danger_quoting(one, known)).collect();
    danger
}

/// How many of a summary's secrets are looked for in the notes on its danger.
const QUOTED_SECRETS: usize = 32;

/// Slices of the text that is being masked. They may overlap.
type Found<'a> = Vec<&'a str>;

fn find(text: &str) -> Found<'_> {
    let mut found = Vec::new();
    commands::find(text, &mut found);
    fields::find(text, &mut found);
    urls::find(text, &mut found);
    tokens::find(text, &mut found);
    found.retain(|secret| !secret.is_empty());
    found
}

fn replace(text: &str, mut found: Found) -> String {
    found.sort_by_key(|secret| secret.as_ptr());
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for secret in found {
        let start = offset(text, secret);
        if start > done || masked.is_empty() {
            masked.extend([&text[done..start], MASK]);
        }
        done = done.max(start + secret.len());
    }
    masked + &text[done..]
}

/// Where `slice` starts in `text`, from which it was taken.
fn offset(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - text.as_ptr().addr()
}

/// What to mask of a value that is given as a secret: its own text, without the quotes.
///
/// `$NAME`, `$(…)` and a file's path only say where the secret is. They are kept, to show what ran.
fn literal(written: &str) -> Option<&str> {
    let mut value = words::unquoted(written);
    if !written.starts_with('\'') {
        value = value.split("$(").next()?.split('`').next()?;
    }
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c))
            && !(written.starts_with('\'') && name.contains(char::is_lowercase))
    };
    let is_variable = value.starts_with("${")
        || value.starts_with('{') && value.ends_with('}')
        || value.strip_prefix('$').and_then(|rest| rest.split('/').next()).is_some_and(is_name)
        || value.strip_prefix('%').and_then(|rest| rest.strip_suffix('%')).is_some_and(is_name);
    let is_file =
        value.starts_with(['/', '.', '~']) && !value.contains('=') && tokens::is_path(value);
    let is_constant = names::is_among(value, &["", "$", "0", "1", "true", "false", "null", "none"]);
    (!is_variable && !is_file && !is_constant).then_some(value)
}
