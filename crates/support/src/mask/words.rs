//! Splits text into commands and their words.
//!
//! Unlike a shell's parser, this gives each word as a slice of the text, so that it can be replaced
//! in place. It also accepts an open quote, and a list such as `["mysql", "-p1234"]`.

#[derive(Debug, Default)]
pub(super) struct Command<'a> {
    /// As written, with their quotes.
    pub words: Vec<&'a str>,
    /// The operator before it, such as `|`, `>` or `<<<`.
    pub operator: &'a str,
}

const OPERATORS: &[u8] = b"\n;&|<>";

/// What follows a redirection is given as a command of its own.
pub(super) fn split(text: &str) -> Vec<Command<'_>> {
    let (mut commands, mut command, mut rest) = (Vec::new(), Command::default(), text);
    while !rest.is_empty() {
        let length = match rest.as_bytes() {
            // A continued line, or a tab or return that has been escaped for display.
            [b'\\', b'\n' | b't' | b'r', ..] | [b'`', b'\n', ..] => 2,
            [b' ' | b'\t' | b'\r' | b',', ..] => 1,
            [first, ..] if OPERATORS.contains(first) => {
                let length = rest.bytes().take_while(|byte| OPERATORS.contains(byte)).count();
                let next = Command { words: Vec::new(), operator: rest[..length].trim_end() };
                commands.push(std::mem::replace(&mut command, next));
                length
            }
            bytes => {
                let (word, after) = rest.split_at(word_length(bytes));
                // Not the `2` of `2>`.
                command.words.extend((word.len() > 1 || !after.starts_with('>')).then_some(word));
                word.len()
            }
        };
        rest = &rest[length..];
    }
    commands.push(command);
    commands
}

fn word_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 2,
            b'\'' if is_apostrophe(bytes, at) => at += 1,
            b'"' | b'\'' => {
                at += quoted_length(&bytes[at..]);
                if matches!(bytes.get(at), Some(b',' | b']' | b')')) {
                    break;
                }
            }
            _ if byte.is_ascii_whitespace() && at > 0 || OPERATORS.contains(&byte) => break,
            _ => at += 1,
        }
    }
    at.min(bytes.len())
}

/// As in "don't", in a comment or a here-document.
fn is_apostrophe(bytes: &[u8], at: usize) -> bool {
    at > 0
        && bytes[at - 1].is_ascii_alphabetic()
        && matches!(bytes[at + 1..], [b's' | b't', b' ', ..])
}

/// The length of the quotation that `bytes` starts with, or of them all if it is never closed.
pub(super) fn quoted_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        at += if byte == b'\\' && bytes[0] == b'"' { 2 } else { 1 };
        if byte == bytes[0] {
            break;
        }
    }
    at.min(bytes.len())
}

/// What is inside each pair of quotes in `word`.
pub(super) fn quotations(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = &word[word.find(['"', '\''])?..];
        let (quotation, after) = rest.split_at(quoted_length(rest.as_bytes()));
        word = after;
        Some(unquoted(quotation))
    })
}

/// `word` without the quotes round it, escaped or not.
pub(super) fn unquoted(word: &str) -> &str {
    let inside =
        |quote| word.strip_prefix(quote).map(|rest| rest.strip_suffix(quote).unwrap_or(rest));
    ["\"", "'", "\\\""].into_iter().find_map(inside).unwrap_or(word)
}
