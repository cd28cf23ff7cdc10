//! Finds the body of a heredoc.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Fault;

/// A heredoc whose line has not ended yet.
pub struct Pending {
    delimiter: String,
    quoted: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<String>>,
}

/// Whether a heredoc with this delimiter is taken as it stands, with no expansions.
pub fn is_quoted(delimiter: &str) -> bool {
    delimiter.contains(['\'', '"', '\\'])
}

impl Pending {
    pub fn new(operator: &str, word: &str, body: Rc<OnceCell<String>>) -> Result<Self, Fault> {
        let delimiter = match word.as_bytes() {
            [b'\'', .., b'\''] | [b'"', .., b'"'] => &word[1..word.len() - 1],
            [b'\\', ..] => &word[1..],
            _ => word,
        };
        // To mistake the delimiter would be to take commands for text.
        if is_quoted(delimiter) || delimiter.contains('\n') {
            return Err(Fault::Syntax);
        }
        let (quoted, strips_tabs) = (is_quoted(word), operator == "<<-");
        Ok(Self { delimiter: delimiter.to_owned(), quoted, strips_tabs, body })
    }

    /// Takes the body from the start of `text`, and returns how many bytes that used.
    pub fn read(self, text: &str, in_substitution: bool) -> usize {
        let (mut body, mut line, mut used) = (String::new(), String::new(), 0);
        for raw in text.split_inclusive('\n') {
            let piece = if self.strips_tabs && line.is_empty() {
                raw.trim_start_matches('\t')
            } else {
                raw
            };
            used += raw.len();
            // Bash also ends the body at `EOF)`.
            if let Some(rest) = piece.strip_prefix(&self.delimiter)
                && in_substitution
                && line.is_empty()
                && rest.contains(')')
            {
                used -= rest.len();
                break;
            }
            let piece = piece.strip_suffix('\n').unwrap_or(piece);
            let backslashes = piece.bytes().rev().take_while(|byte| *byte == b'\\').count();
            if !self.quoted && backslashes % 2 == 1 {
                line += &piece[..piece.len() - 1];
                continue;
            }
            line += piece;
            if line == self.delimiter {
                line.clear();
                break;
            }
            body.extend([&std::mem::take(&mut line), "\n"]);
        }
        let _ = self.body.set(body + &line);
        used
    }
}
