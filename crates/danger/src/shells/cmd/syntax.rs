//! Cuts a `cmd` script into simple commands. Every branch is taken, so little structure is needed.

use crate::arguments::fits;

/// One simple command. Its words still have their quotes and `%` signs, but not their carets.
#[derive(Debug, Default)]
pub struct Simple<'a> {
    pub words: Vec<String>,
    /// Each file, and whether it is written.
    pub redirections: Vec<(String, bool)>,
    /// Its input is the output of the command before.
    pub is_piped: bool,
    /// It is under an `if`, in parentheses or after `||`.
    pub is_conditional: bool,
    /// It is the head of a `for`, and this is what stands in its parentheses.
    pub set: Option<&'a str>,
    pub source: &'a str,
}

pub struct Commands<'a> {
    rest: &'a str,
    /// How many parentheses are open.
    pub depth: usize,
    /// An `if` or a `for` governs the rest of its line.
    is_governed: bool,
}

impl<'a> Commands<'a> {
    pub fn new(code: &'a str) -> Self {
        Self { rest: code, depth: 0, is_governed: false }
    }

    fn skip(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let (skipped, rest) =
            self.rest.split_at(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        skipped
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn skip_space(&mut self) {
        self.skip(|c| c != '\n' && c.is_whitespace());
    }

    /// The next word, which is empty at an operator.
    fn word(&mut self) -> String {
        self.skip_space();
        let (mut word, mut is_quoted, mut chars) = (String::new(), false, self.rest.chars());
        while let Some(c) = chars.next() {
            let ends = c.is_whitespace() || "&|<>".contains(c) || (c == ')' && self.depth > 0);
            match c {
                '\n' | '\r' => break,
                _ if ends && !is_quoted => break,
                '^' if !is_quoted => word.extend(chars.find(|c| *c != '\r').filter(|c| *c != '\n')),
                _ => word.push(c),
            }
            is_quoted ^= c == '"';
            self.rest = chars.as_str();
        }
        word
    }

    /// Skips what follows `if`, up to its command.
    fn skip_condition(&mut self) {
        let mut word = self.word();
        while fits("/i|not", &word) {
            word = self.word();
        }
        let is_test = fits("exist|defined|errorlevel|cmdextversion", &word);
        if is_test || word.ends_with("==") || (!word.contains("==") && !fits("==?*", &self.word()))
        {
            self.word();
        }
    }

    /// Reads `/options %v in (set) do`.
    fn loop_head(&mut self, command: &mut Simple<'a>) {
        loop {
            self.skip_space();
            if self.eat("(") {
                break;
            }
            match self.word() {
                word if word.is_empty() => return,
                word => command.words.push(word),
            }
        }
        let is_quoted = std::cell::Cell::new(false);
        command.set = Some(self.skip(|c| {
            is_quoted.set(is_quoted.get() ^ (c == '"'));
            c != ')' || is_quoted.get()
        }));
        self.eat(")");
        self.word();
    }

    fn arguments(&mut self, command: &mut Simple<'a>) {
        loop {
            let word = self.word();
            let is_redirection = self.rest.starts_with(['<', '>']);
            let is_handle = is_redirection && matches!(word.as_bytes(), [b'0'..=b'9']);
            if word.is_empty() && !is_redirection {
                return;
            }
            command.words.extend((!word.is_empty() && !is_handle).then_some(word));
            if is_redirection {
                let writes = self.skip(|c| c == '<' || c == '>').contains('>');
                let is_copy = self.eat("&");
                let file = self.word();
                command.redirections.extend((!is_copy).then_some((file, writes)));
            }
        }
    }
}

impl<'a> Iterator for Commands<'a> {
    type Item = Simple<'a>;

    fn next(&mut self) -> Option<Simple<'a>> {
        let mut command = Simple::default();
        loop {
            self.skip(|c| c != '\n' && (c.is_whitespace() || "@,;&\u{feff}".contains(c)));
            let start = self.rest;
            if start.is_empty() {
                return None;
            } else if self.eat("\n") {
                self.is_governed = false;
            } else if self.eat("||") {
                self.is_governed = true;
            } else if self.eat("|") {
                command.is_piped = true;
            } else if self.eat("(") {
                self.depth += 1;
            } else if self.eat(")") {
                self.depth = self.depth.saturating_sub(1);
            } else {
                match self.word().to_lowercase().as_str() {
                    word if word == "rem" || word.starts_with(':') => {
                        self.skip(|c| c != '\n');
                    }
                    "else" => self.is_governed = true,
                    "if" => {
                        self.is_governed = true;
                        self.skip_condition();
                    }
                    word => {
                        if word == "for" {
                            self.is_governed = true;
                            self.loop_head(&mut command);
                        } else {
                            self.rest = start;
                            self.arguments(&mut command);
                        }
                        command.is_conditional = self.is_governed || self.depth > 0;
                        command.source = start[..start.len() - self.rest.len()].trim_end();
                        return Some(command);
                    }
                }
            }
        }
    }
}
