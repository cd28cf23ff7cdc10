//! Cuts code into tokens. Comments and patterns are dropped; code inside a string is kept.

use super::Dialect::{self, Awk, JavaScript, Perl, Php, Python, Ruby};
use crate::shells::posix::unescape;
use crate::{MAX_DEPTH, MAX_TOKENS};

/// The pieces of a string with gaps lie between one of these and [`STRING_END`].
pub const STRING: &str = "\"";
pub const COMMAND: &str = "`";
pub const STRING_END: &str = "'";

const LONG_SYMBOLS: &str = "=== !== ... == != <= >= => -> :: ?. ?? || && += .= := ** // <<";
/// After one of these names, a slash starts a pattern and does not divide.
const BEFORE_PATTERN: [&str; 9] =
    ["return", "if", "unless", "and", "or", "not", "split", "grep", "when"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    Text(String),
    Symbol(&'a str),
}

/// Each token, with the offset at which it ends.
pub type Tokens<'a> = Vec<(Token<'a>, usize)>;

/// The tokens of `code`, unless there are too many or its strings nest too deep.
pub fn of(code: &str, dialect: Dialect) -> Option<Tokens<'_>> {
    let mut lexer = Lexer { code, at: 0, dialect, tokens: Vec::new() };
    lexer.code(0)?;
    Some(lexer.tokens)
}

struct Lexer<'a> {
    code: &'a str,
    at: usize,
    dialect: Dialect,
    tokens: Tokens<'a>,
}

/// How a string is written.
#[derive(Clone, Copy)]
struct Quote<'a> {
    end: &'a str,
    kind: &'static str,
    has_gaps: bool,
    is_raw: bool,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        self.code.get(self.at..).unwrap_or_default()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken = self.rest().get(..length).unwrap_or(self.rest());
        self.at += taken.len();
        taken
    }

    fn take_char(&mut self) -> &'a str {
        self.take(self.rest().chars().next().map_or(0, char::len_utf8))
    }

    fn take_name(&mut self) -> &'a str {
        let start = self.at;
        self.take_char();
        self.take(self.rest().find(|c| !is_in_name(c)).unwrap_or(usize::MAX));
        &self.code[start..self.at]
    }

    fn push(&mut self, token: Token<'a>) {
        self.tokens.push((token, self.at));
    }

    /// Reads to the end, or at a `depth` inside strings to the brace that closes the gap.
    fn code(&mut self, depth: usize) -> Option<()> {
        let mut braces = 0_usize;
        (depth <= MAX_DEPTH).then_some(())?;
        while let Some(next) = self.rest().chars().next() {
            (self.tokens.len() <= MAX_TOKENS).then_some(())?;
            let (rest, dialect) = (self.rest(), self.dialect);
            let has_slash_comments = matches!(dialect, JavaScript | Php);
            let is_comment = (next == '#' && dialect != JavaScript && depth == 0)
                || (has_slash_comments && rest.starts_with("//"))
                || (self.at == 0 && rest.starts_with("#!"));
            match next {
                _ if is_comment => drop(self.take(rest.find('\n').unwrap_or(usize::MAX))),
                '/' if has_slash_comments && rest.starts_with("/*") => {
                    self.take(rest[2..].find("*/").map_or(usize::MAX, |end| end + 4));
                }
                '/' if !matches!(dialect, Python | Php) && self.expects_a_value() => {
                    self.take_char();
                    self.pattern("/");
                }
                '\\' if rest.starts_with("\\\n") => drop(self.take(2)),
                '\'' | '"' | '`' => self.string("", depth)?,
                '%' if dialect == Ruby && self.starts_percent_string() => {
                    let kind = &self.take(2)[1..];
                    self.delimited(kind, depth)?;
                }
                '}' if depth > 0 && braces == 0 => {
                    self.take_char();
                    break;
                }
                '$' if dialect == Perl && rest[1..].starts_with(['#', '"', '\'', '/']) => {
                    let name = self.take(2);
                    self.push(Token::Name(name));
                }
                _ if is_in_name(next) || next == '$' || (next == '@' && dialect == Perl) => {
                    self.name(depth)?;
                }
                _ if next.is_whitespace() && next != '\n' => drop(self.take_char()),
                _ => {
                    braces =
                        (braces + usize::from(next == '{')).saturating_sub((next == '}').into());
                    let symbol =
                        match LONG_SYMBOLS.split(' ').find(|symbol| rest.starts_with(symbol)) {
                            Some(long) => self.take(long.len()),
                            None => self.take_char(),
                        };
                    self.push(Token::Symbol(symbol));
                }
            }
        }
        Some(())
    }

    fn expects_a_value(&self) -> bool {
        match self.tokens.last() {
            Some((Token::Name(name), _)) => BEFORE_PATTERN.contains(name),
            Some((Token::Symbol(symbol), _)) => ![")", "]", "<", STRING_END].contains(symbol),
            Some((Token::Text(_), _)) => false,
            None => true,
        }
    }

    fn starts_percent_string(&self) -> bool {
        matches!(
            self.rest().as_bytes(),
            [_, b'q' | b'Q' | b'w' | b'x' | b'r', b'(' | b'[' | b'{', ..]
        )
    }

    fn name(&mut self, depth: usize) -> Option<()> {
        let name = self.take_name();
        let is_prefix = name.len() <= 2 && name.chars().all(|c| "rbfuRBFU".contains(c));
        let is_delimited = self.rest().starts_with(['/', '(', '{', '[', '|', '#', '!', '~', '@']);
        match (self.dialect, name) {
            (Python, _) if is_prefix && self.rest().starts_with(['\'', '"']) => {
                self.string(&name.to_lowercase(), depth)?;
            }
            (Perl, "q" | "qq" | "qw" | "qx" | "qr" | "m") if is_delimited => {
                self.delimited(&name[name.len() - 1..], depth)?;
            }
            (Perl, "s" | "tr" | "y") if is_delimited => {
                let start = self.take_char();
                self.pattern(closer(start));
                if closer(start) != start {
                    self.take_char();
                }
                self.pattern(closer(start));
            }
            _ => self.push(Token::Name(name)),
        }
        Some(())
    }

    /// Skips a regular expression.
    fn pattern(&mut self, end: &str) {
        let mut in_class = false;
        loop {
            match self.take_char() {
                "\\" => drop(self.take_char()),
                "" | "\n" => break,
                next if next == end && !in_class => break,
                "[" => in_class = self.dialect == JavaScript,
                "]" => in_class = false,
                _ => {}
            }
        }
        self.push(Token::Name("regexp"));
    }

    /// A string such as `qx(ls)` or `%w[a b]`, after the letter that gives its kind.
    fn delimited(&mut self, letter: &str, depth: usize) -> Option<()> {
        let end = closer(self.take_char());
        let kind = if letter == "x" { COMMAND } else { STRING };
        match letter {
            "r" | "m" => self.pattern(end),
            "w" => {
                let words = self.take(self.rest().find(end).unwrap_or(usize::MAX));
                self.take_char();
                self.push(Token::Symbol("["));
                for word in words.split_whitespace() {
                    self.push(Token::Text(word.to_owned()));
                    self.push(Token::Symbol(","));
                }
                self.push(Token::Symbol("]"));
            }
            _ => self.pieces(Quote { end, kind, has_gaps: true, is_raw: false }, depth)?,
        }
        Some(())
    }

    fn string(&mut self, prefix: &str, depth: usize) -> Option<()> {
        let is_triple = ["'''", "\"\"\""].iter().any(|quotes| self.rest().starts_with(quotes));
        let end = self.take(if is_triple && self.dialect == Python { 3 } else { 1 });
        let has_gaps = match self.dialect {
            Python => prefix.contains('f'),
            JavaScript => end == "`",
            Ruby | Perl | Php => end != "'",
            Awk => false,
        };
        let kind = if end == "`" && self.dialect.is_perlish() { COMMAND } else { STRING };
        let is_raw = prefix.contains('r') || (self.dialect.is_perlish() && end == "'");
        self.pieces(Quote { end, kind, has_gaps, is_raw }, depth)
    }

    fn pieces(&mut self, quote: Quote<'_>, depth: usize) -> Option<()> {
        let gap = match self.dialect {
            Python => "{",
            Ruby => "#{",
            Php => "{$",
            _ => "${",
        };
        // A stray quote then hides no more than the rest of its line.
        let is_one_line = !self.dialect.is_perlish() && matches!(quote.end, "'" | "\"");
        let mut text = String::new();
        self.push(Token::Symbol(quote.kind));
        loop {
            let rest = self.rest();
            let is_variable = self.dialect.has_sigils()
                && rest.strip_prefix('$').is_some_and(|name| name.starts_with(is_in_name));
            if rest.is_empty()
                || rest.starts_with(quote.end)
                || (is_one_line && rest.starts_with('\n'))
            {
                break;
            } else if rest.starts_with('\\') {
                self.take_char();
                match self.take_char() {
                    next @ ("'" | "\"" | "`" | "$") => text += next,
                    next => text.extend(["\\", next]),
                }
            } else if quote.has_gaps && self.dialect == Python && rest.starts_with("{{") {
                text += &self.take(2)[1..];
            } else if quote.has_gaps && (is_variable || rest.starts_with(gap)) {
                self.push_text(&std::mem::take(&mut text), quote);
                self.push(Token::Symbol("("));
                if is_variable {
                    self.variable_in_string();
                } else {
                    self.take(gap.trim_end_matches('$').len());
                    self.code(depth + 1)?;
                }
                self.push(Token::Symbol(")"));
            } else {
                text += self.take_char();
            }
        }
        self.push_text(&text, quote);
        if self.rest().starts_with(quote.end) {
            self.take(quote.end.len());
        }
        self.push(Token::Symbol(STRING_END));
        Some(())
    }

    /// `$name`, or `$name{key}`.
    fn variable_in_string(&mut self) {
        let name = self.take_name();
        self.push(Token::Name(name));
        let Some(inside) = self.rest().strip_prefix('{') else { return };
        let (key, after) = inside.split_at(inside.find(|c| !is_in_name(c)).unwrap_or(0));
        if after.starts_with('}') {
            self.take(key.len() + 2);
            for token in [Token::Symbol("["), Token::Text(key.to_owned()), Token::Symbol("]")] {
                self.push(token);
            }
        }
    }

    fn push_text(&mut self, text: &str, quote: Quote<'_>) {
        self.push(Token::Text(if quote.is_raw { text.to_owned() } else { unescape(text) }));
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn closer(opener: &str) -> &str {
    match opener {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        same => same,
    }
}
