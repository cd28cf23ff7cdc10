//! The parser's cursor, and the smallest pieces: space, comments, names and strings.

use std::mem;
use std::rc::Rc;

use super::syntax::{Fault, Node, Parsed, Source};
use crate::{MAX_DEPTH, MAX_TOKENS};

pub struct Parser<'a> {
    code: &'a str,
    shared: Rc<str>,
    pub at: usize,
    depth: usize,
    tokens: usize,
}

/// PowerShell takes typographic quotes and dashes for the plain ones.
fn plain(c: char) -> char {
    match c {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201e}' => '"',
        '\u{2013}'..='\u{2015}' => '-',
        '\r' => '\n',
        _ => c,
    }
}

pub fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `c` ends an unquoted argument.
pub fn ends_word(c: char) -> bool {
    c.is_whitespace() || "(){};,|&".contains(c)
}

impl<'a> Parser<'a> {
    pub fn new(code: &'a str) -> Self {
        Self { code, shared: code.into(), at: 0, depth: 0, tokens: 0 }
    }

    pub fn rest(&self) -> &'a str {
        self.code.get(self.at..).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<char> {
        self.ahead(0)
    }

    pub fn ahead(&self, count: usize) -> Option<char> {
        self.rest().chars().nth(count).map(plain)
    }

    /// Takes one character, as it was written.
    pub fn take(&mut self) -> Parsed<char> {
        let c = self.rest().chars().next().ok_or(Fault::Syntax)?;
        self.at += c.len_utf8();
        Ok(c)
    }

    pub fn sees(&self, text: &str) -> bool {
        self.rest().chars().map(plain).take(text.len()).eq(text.chars())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        if found {
            self.at += self.rest().chars().take(text.len()).map(char::len_utf8).sum::<usize>();
        }
        found
    }

    /// Takes `text`, which may be on a later line.
    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        self.skip_lines();
        self.eat(text).then_some(()).ok_or(Fault::Syntax)
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !test(plain(c))).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    pub fn since(&self, start: usize) -> Source {
        Source(Rc::clone(&self.shared), start..self.at)
    }

    pub fn count_token(&mut self) -> Parsed<()> {
        self.tokens += 1;
        if self.tokens > MAX_TOKENS { Err(Fault::TooComplex) } else { Ok(()) }
    }

    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.count_token()?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        let result = work(self)?;
        self.depth -= 1;
        Ok(result)
    }

    /// Skips space and comments, up to the end of the line.
    pub fn skip_space(&mut self) {
        loop {
            self.take_while(|c| c != '\n' && (c.is_whitespace() || c == '\u{feff}'));
            if self.eat("<#") {
                self.at += self.rest().find("#>").map_or(self.rest().len(), |end| end + 2);
            } else if self.sees("#") {
                self.take_while(|c| c != '\n');
            } else if self.rest().starts_with("`\r\n") {
                self.at += 3;
            } else if !self.eat("`\n") && !self.eat("` ") {
                return;
            }
        }
    }

    pub fn skip_lines(&mut self) {
        self.skip_space();
        while self.eat("\n") {
            self.skip_space();
        }
    }

    /// Whether a `$` here starts an expansion.
    pub fn sees_expansion(&self) -> bool {
        self.sees("$") && self.ahead(1).is_some_and(|c| is_name(c) || "{(?$^".contains(c))
    }

    /// A variable or a `$(...)`.
    pub fn expansion(&mut self) -> Parsed {
        self.count_token()?;
        if self.eat("$(") {
            return self.statements_until(")").map(Node::Sequence);
        }
        self.variable_name().map(Node::Variable)
    }

    pub fn variable_name(&mut self) -> Parsed<String> {
        self.expect("$")?;
        if self.eat("{") {
            let name = self.take_while(|c| c != '}').replace('`', "");
            return self.expect("}").map(|()| name);
        }
        let mut name = self.take_while(is_name).to_owned();
        if name.is_empty() {
            name.push(self.take()?);
        } else if self.sees(":") && self.ahead(1).is_some_and(is_name) {
            name.push(self.take()?);
            name += self.take_while(is_name);
        }
        Ok(name)
    }

    pub fn sees_string(&self) -> bool {
        ["'", "\"", "@'", "@\""].iter().any(|start| self.sees(start))
    }

    pub fn string(&mut self) -> Parsed {
        let is_here = self.eat("@");
        let expands = plain(self.take()?) == '"';
        let (quote, here_end) = if expands { ("\"", "\n\"@") } else { ("'", "\n'@") };
        if is_here {
            self.take_while(|c| c == ' ' || c == '\t');
            if !self.sees("\n") {
                return Err(Fault::Syntax);
            }
        }
        let mut template = Template::default();
        loop {
            if is_here && self.eat(here_end) {
                return Ok(template.finish());
            } else if !is_here && self.eat(quote) {
                if !self.sees(quote) {
                    return Ok(template.finish());
                }
                template.text.push(self.take()?);
            } else if expands {
                self.expandable(&mut template)?;
            } else {
                template.text.push(self.take()?);
            }
        }
    }

    /// Adds the next character, escape or expansion to `template`.
    pub fn expandable(&mut self, template: &mut Template) -> Parsed<()> {
        if self.sees_expansion() {
            template.push(self.expansion()?);
        } else if self.eat("`u{") {
            let code = u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16);
            template.text.push(code.ok().and_then(char::from_u32).ok_or(Fault::Syntax)?);
            self.expect("}")?;
        } else if self.eat("`") {
            template.text.push(match self.take()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            });
        } else {
            template.text.push(self.take()?);
        }
        Ok(())
    }
}

/// A string or an argument, while it is being read.
#[derive(Default)]
pub struct Template {
    parts: Vec<Node>,
    pub text: String,
}

impl Template {
    pub fn push(&mut self, part: Node) {
        self.parts.extend([Node::Text(mem::take(&mut self.text)), part]);
    }

    pub fn finish(mut self) -> Node {
        if self.parts.is_empty() {
            return Node::Text(self.text);
        }
        self.parts.push(Node::Text(self.text));
        Node::Template(self.parts)
    }
}
