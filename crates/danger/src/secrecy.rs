//! Knows a secret variable by its name, and keeps its value out of the verdict, which the model
//! gets to see.
//!
//! The values in a file of secrets never enter the judgement: they stay unknown, as those of the
//! environment do. [`hide`] deals with the rest, such as `DB_PASSWORD = hunter2` in a makefile.

use crate::Finding;
use crate::arguments::fits;
use crate::invocation::Word;

const SECRET_VARIABLES: &str = "*token|*secret|*secret_*|*password|*passwd|*passphrase|*_pass|*_pwd|*_pat|*api_key|\
    *apikey|*access_key|*private_key|*_key|*credentials";
/// Names that fit the above, but hold no secret.
const PLAIN_VARIABLES: &str = "*_file|*_path|*_dir|*_id|*_name|*_arn|*_url|*public*|*cache_key|*sort_key|*next*token|\
    *page_token|google_application_credentials";
/// Shorter values would match all over a command, and replacing them would give them away.
const SHORTEST: usize = 3;

/// Whether a gap in `word` is filled by a variable with a name like a secret's.
pub fn holds_secret(word: &Word) -> bool {
    let name = |rest: &str| {
        rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len())
    };
    !word.is_known()
        && word.text.split('$').skip(1).any(|rest| is_secret_variable(&rest[..name(rest)]))
}

pub fn is_secret_variable(name: &str) -> bool {
    // A script's own `$key` or `$token` is lower case, and seldom a secret.
    name.contains(|c: char| c.is_ascii_uppercase())
        && fits(SECRET_VARIABLES, name)
        && !fits(PLAIN_VARIABLES, name)
}

/// Puts a variable's name in place of each value that one of `scripts` gives to a secret variable.
pub fn hide(findings: &mut [Finding], scripts: &[String]) {
    if findings.is_empty() {
        return;
    }
    let lines = scripts.iter().flat_map(|script| script.lines());
    let mut secrets: Vec<_> = lines.flat_map(secrets_set_in).collect();
    // One value may contain another.
    secrets.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    for (name, value) in secrets {
        let texts = findings.iter_mut().flat_map(|found| [&mut found.part, &mut found.reason]);
        for text in texts.filter(|text| text.contains(value)) {
            *text = text.replace(value, &format!("${{{name}}}"));
        }
    }
}

/// The name and value of each assignment to a secret variable, as make, just and shells write it.
fn secrets_set_in(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.match_indices('=').filter_map(|(at, _)| {
        let before = line[..at].trim_end_matches([':', '?', '+', ' ', '\t']);
        let name = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
        if !is_secret_variable(&name.to_uppercase()) {
            return None;
        }
        // In `package.json` a quote has a backslash before it.
        let rest = line[at + 1..].trim_start_matches([' ', '\t', '\\']);
        let value = match rest.chars().next()? {
            quote @ ('"' | '\'') => rest[1..].split(quote).next()?.trim_end_matches('\\'),
            // Make's values go to the end of the line, and a shell's to the end of the word.
            _ if before.len() < at => rest.split('#').next()?.trim_end(),
            _ => rest.split([' ', '\t', ';', '"']).next()?,
        };
        (value.len() >= SHORTEST && !value.starts_with('$')).then_some((name, value))
    })
}
