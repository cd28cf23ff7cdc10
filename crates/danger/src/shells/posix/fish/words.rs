//! Respells a word of fish as bash would write it.
//!
//! A substitution becomes one in backticks. Their end is found without reading the code in them,
//! which so stays fish until it is run.

use super::parser::Parser;
use crate::shells::posix::parser::Parsed;
use crate::shells::posix::{Fault, unescape};

impl Parser<'_> {
    pub(super) fn is_at_word(&self) -> bool {
        match self.rest().as_bytes() {
            [b'}', ..] => self.open_braces == 0,
            // In the middle of a word, as in a URL, `&` is a plain character.
            [b'&', next, ..] if !b" \t\r\n;&|<>)".contains(next) => {
                !self.code[..self.at].ends_with([' ', '\t'])
            }
            [next, ..] => !b" \t\r\n;&|<>)".contains(next),
            [] => false,
        }
    }

    pub(super) fn word(&mut self) -> Parsed<String> {
        self.skip_space();
        self.use_room()?;
        let (start, mut word, mut braces) = (self.at, String::new(), Vec::new());
        while self.is_at_word() || !braces.is_empty() {
            match self.take()? {
                '\'' => word += &quoted(&self.single_quotes()?),
                '"' => self.double_quotes(&mut word)?,
                '\\' => word += &self.escape()?,
                '(' => word += &self.substitution()?,
                '$' => word += &self.expansion()?,
                // In `{$name}s` the braces only end the name.
                '{' => {
                    let inside = self.rest().strip_prefix('$').map(after_name);
                    let is_kept = !inside.is_some_and(|rest| rest.starts_with('}'));
                    word.extend(is_kept.then_some('{'));
                    braces.push(is_kept);
                }
                '}' => word.extend(braces.pop().unwrap_or(true).then_some('}')),
                ' ' | '\t' | '\n' if word.ends_with(['{', ',']) => {}
                '\n' => {}
                special @ ('`' | '[' | ']' | '<' | '>' | ' ') => word.extend(['\\', special]),
                plain => word.push(plain),
            }
        }
        if self.at == start { Err(Fault::Syntax) } else { Ok(word) }
    }

    fn take(&mut self) -> Parsed<char> {
        let next = self.rest().chars().next().ok_or(Fault::Syntax)?;
        self.at += next.len_utf8();
        Ok(next)
    }

    fn single_quotes(&mut self) -> Parsed<String> {
        let mut text = String::new();
        loop {
            match self.take()? {
                '\'' => return Ok(text),
                '\\' if self.rest().starts_with(['\'', '\\']) => text.push(self.take()?),
                plain => text.push(plain),
            }
        }
    }

    fn double_quotes(&mut self, word: &mut String) -> Parsed<()> {
        word.push('"');
        loop {
            match self.take()? {
                '"' => break,
                '\\' if self.rest().starts_with(['"', '$', '\\', '\n']) => {
                    word.extend(['\\', self.take()?]);
                }
                special @ ('\\' | '`') => word.extend(['\\', special]),
                '$' => *word += &self.expansion()?,
                plain => word.push(plain),
            }
        }
        word.push('"');
        Ok(())
    }

    /// What follows a backslash outside quotes.
    fn escape(&mut self) -> Parsed<String> {
        let start = self.at - 1;
        let (radix, most) = match self.take()? {
            '\n' => return Ok(String::new()),
            'x' | 'X' => (16, 2),
            'u' => (16, 4),
            'U' => (16, 8),
            '0'..='7' => (8, 2),
            'n' | 't' | 'r' => (8, 0),
            plain => return Ok(format!("\\{plain}")),
        };
        self.at += self.rest().chars().take(most).take_while(|c| c.is_digit(radix)).count();
        Ok(quoted(&unescape(&self.code[start..self.at].replace('X', "x"))))
    }

    /// What follows a `$`.
    fn expansion(&mut self) -> Parsed<String> {
        if self.eat("(") {
            return self.substitution();
        }
        // `$$name` is the variable that `name` names.
        let rest = self.rest().trim_start_matches('$');
        let is_indirect = rest.len() < self.rest().len();
        let name = &rest[..rest.len() - after_name(rest).len()];
        self.at = self.code.len() - after_name(rest).len();
        let name = match name {
            "" => return Ok("\\$".to_owned()),
            _ if is_indirect => "_",
            "argv" => "@",
            name => name,
        };
        Ok(format!("${{{name}[{}]}}", self.index()?.as_deref().unwrap_or("@")))
    }

    /// What stands in the square brackets that follow, with only its substitutions respelled.
    fn index(&mut self) -> Parsed<Option<String>> {
        if !self.eat("[") {
            return Ok(None);
        }
        let (mut index, mut open) = (String::new(), 0);
        loop {
            match self.take()? {
                ']' if open == 0 => return Ok(Some(index)),
                ']' => open -= 1,
                '[' => open += 1,
                '(' => index += &self.nested(Self::substitution)?,
                plain @ ('0'..='9' | '.' | '-') => index.push(plain),
                _ => index.push('_'),
            }
        }
    }

    /// What follows a `(`.
    fn substitution(&mut self) -> Parsed<String> {
        let (start, outer) = (self.at, std::mem::take(&mut self.open_braces));
        self.list()?;
        self.open_braces = outer;
        let code = self.code[start..self.at].replace('\\', r"\\").replace('`', r"\`");
        if !self.eat(")") {
            return Err(Fault::Syntax);
        }
        // Which lines an index picks is not known.
        Ok(self.index()?.map_or(format!("`{code}`"), |index| format!("${{_[`{code}`{index}]}}")))
    }
}

fn after_name(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
