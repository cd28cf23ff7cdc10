//! Cuts SQL into tokens, without its comments.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword, name, number or symbol.
    Word(&'a str),
    /// What is inside a string.
    Text(&'a str),
    /// A line for the client itself, such as `\! ls` or `.read a.sql`.
    Directive(&'a str),
}

/// The tokens of `sql`, unless there are too many. Only in some databases does a backslash escape a quote.
pub fn of(sql: &str, has_escapes: bool) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut rest, mut starts_line) = (Vec::new(), sql, true);
    while let Some(next) = rest.chars().next() {
        // These are small, and files of data have many.
        (tokens.len() <= 6 * crate::MAX_TOKENS).then_some(())?;
        let line = || rest.find('\n').unwrap_or(rest.len());
        let starts_statement =
            matches!(tokens.last(), None | Some(Token::Word(";") | Token::Directive(_)));
        let (token, length) = match next {
            _ if next.is_whitespace() || next == '\u{feff}' => (None, next.len_utf8()),
            _ if rest.starts_with("--") || rest.starts_with("# ") => (None, line()),
            // MySQL runs what is in a comment such as `/*!40000 DROP TABLE a */`.
            _ if rest.starts_with("/*!") => (
                None,
                rest.len() - rest[3..].trim_start_matches(|c: char| c.is_ascii_digit()).len(),
            ),
            _ if rest.starts_with("/*") => (None, between(rest, 2, "*/").1),
            '\\' | '.' if next == '\\' || (starts_line && starts_statement) => {
                // Others, such as `\c shop; DROP ...`, may have a statement after them.
                let is_shell = ["\\!", ".sh", ".sy"].iter().any(|start| rest.starts_with(start));
                let length =
                    if is_shell { line() } else { rest.find(['\n', ';']).unwrap_or(rest.len()) };
                (Some(Token::Directive(&rest[..length])), length)
            }
            '\'' | '"' | '`' => {
                let (inside, length) = quoted(rest, has_escapes);
                (
                    Some(if next == '\'' {
                        Token::Text(inside)
                    } else {
                        Token::Word(&rest[..length])
                    }),
                    length,
                )
            }
            _ => match dollar_quote(rest) {
                Some(quote) => {
                    let (inside, length) = between(rest, quote.len(), quote);
                    (Some(Token::Text(inside)), length)
                }
                None => {
                    let length =
                        rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()).max(next.len_utf8());
                    (Some(Token::Word(&rest[..length])), length)
                }
            },
        };
        starts_line = next == '\n' || (starts_line && token.is_none());
        tokens.extend(token);
        rest = &rest[length..];
    }
    Some(tokens)
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_.#@$".contains(character)
}

/// What lies from `start` to `end`, and the length up to and with `end`.
fn between<'a>(text: &'a str, start: usize, end: &str) -> (&'a str, usize) {
    match text[start..].split_once(end) {
        Some((inside, after)) => (inside, text.len() - after.len()),
        None => (&text[start..], text.len()),
    }
}

fn quoted(text: &str, has_escapes: bool) -> (&str, usize) {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while let Some(&byte) = bytes.get(at) {
        if byte == bytes[0] {
            return (&text[1..at], at + 1);
        }
        at += if has_escapes && byte == b'\\' { 2 } else { 1 };
    }
    (&text[1..], text.len())
}

/// The `$$` or `$tag$` that `text` starts with.
fn dollar_quote(text: &str) -> Option<&str> {
    let after = text.strip_prefix('$')?.trim_start_matches(|c: char| c.is_alphabetic() || c == '_');
    after.starts_with('$').then(|| &text[..=text.len() - after.len()])
}
