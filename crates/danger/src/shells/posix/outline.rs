//! A line as a flat list of commands, for a caller that has to be sure of what it does.
//!
//! `walk` looks for all that a line might do, and guesses where it cannot know. This guesses
//! nothing: whatever is not plain to see is left out, for the caller to give up on.

use super::parser::words::{end_of_piece, unquote};
use super::parser::{self, Limits, heredoc};
use super::syntax::{Command, Link, Redirection, Simple};
use crate::MAX_TOKENS;

/// A simple command that writes no file by a redirection, and runs nothing by a substitution.
#[derive(Debug)]
pub struct Plain {
    pub source: String,
    /// Each word without its quotes, unless the shell would expand it.
    pub words: Vec<Option<String>>,
    pub has_redirections: bool,
}

/// The pipelines of `code` in order, each as its stages. A stage that is not plain is none.
pub fn outline(code: &str) -> Option<Vec<Vec<Option<Plain>>>> {
    let mut pipelines = Vec::new();
    flatten(&parser::parse(code, MAX_TOKENS).ok()?.0, &mut pipelines);
    Some(pipelines)
}

fn flatten(command: &Command, pipelines: &mut Vec<Vec<Option<Plain>>>) {
    match command {
        Command::Sequence(commands) => commands.iter().for_each(|next| flatten(next, pipelines)),
        Command::Chain(first, rest) => {
            flatten(first, pipelines);
            for (link, next) in rest {
                match link {
                    Link::And => flatten(next, pipelines),
                    // It may be skipped while what follows still runs.
                    Link::Or => pipelines.push(vec![None]),
                }
            }
        }
        Command::Pipeline(stages) => pipelines.push(stages.iter().map(plain).collect()),
        other => pipelines.push(vec![plain(other)]),
    }
}

fn plain(command: &Command) -> Option<Plain> {
    let Command::Simple(Simple { source, words, redirections }) = command else { return None };
    let is_harmless = |Redirection { operator, target, .. }: &Redirection| match *operator {
        ">&" => target == "1" || target == "2",
        ">" | "&>" => target == "/dev/null",
        "<<" | "<<-" => heredoc::is_quoted(target),
        _ => false,
    };
    let words = words.iter().map(|word| match literal(word) {
        Some(text) => Some(Some(text)),
        None => (is_pattern(word) || is_heredoc_text(word)).then_some(None),
    });
    let words = words.collect::<Option<_>>()?;
    let has_redirections = !redirections.is_empty();
    redirections.iter().all(is_harmless).then(|| Plain {
        source: source.clone(),
        words,
        has_redirections,
    })
}

/// What `word` is once its quotes are off, if that is all that the shell does to it.
fn literal(word: &str) -> Option<String> {
    let (mut text, mut at) = (String::new(), 0);
    while at < word.len() {
        let end = end_of_piece(word, at, false, Limits::FULL).ok()?;
        let piece = &word[at..end];
        match piece.chars().next()? {
            '\'' => text += &piece[1..piece.len() - 1],
            '"' if !expands(piece) => {
                text += &unquote(&piece[1..piece.len() - 1], &['$', '`', '"', '\\'])
            }
            bare if is_ordinary(bare) => text.push(bare),
            _ => return None,
        }
        at = end;
    }
    Some(text)
}

/// Whether text in double quotes has a `$` or a backtick that no backslash guards.
fn expands(quoted: &str) -> bool {
    quoted.replace(r"\\", "").replace(r"\$", "").replace(r"\`", "").contains(['$', '`'])
}

/// Whether a shell takes `c` as it is, with no quotes.
pub fn is_ordinary(c: char) -> bool {
    c.is_alphanumeric() || "-_./:@+=,%".contains(c)
}

/// Whether `word` is like `src/*.rs`, `~/shop` or `HEAD~2`.
fn is_pattern(word: &str) -> bool {
    word.chars().all(|c| is_ordinary(c) || "*?[]~^".contains(c))
}

/// Whether `word` is `"$(cat <<'EOF' … EOF)"`, which is how agents write a commit message.
fn is_heredoc_text(word: &str) -> bool {
    let is_one_substitution = word.starts_with("\"$(cat <<")
        && end_of_piece(word, 1, true, Limits::FULL) == Ok(word.len() - 1);
    let inner = is_one_substitution.then(|| outline(&word[3..word.len() - 2])).flatten();
    matches!(inner.as_deref(), Some([stages]) if matches!(&stages[..], [Some(cat)] if cat.words.len() == 1))
}
