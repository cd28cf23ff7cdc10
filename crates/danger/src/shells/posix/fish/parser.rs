//! Parses fish by recursive descent.
//!
//! ```text
//! list     = { chain [ ";" | "&" | newline ] }
//! chain    = pipeline { ( "&&" | "||" | ";" "and" | ";" "or" ) pipeline }
//! pipeline = { "not" | "time" } command { "|" command }
//! command  = simple | ( begin | if | while | for | switch | function ) "end" { redirection }
//! ```

use std::rc::Rc;

use crate::MAX_DEPTH;
use crate::arguments::among;
use crate::shells::posix::Fault;
use crate::shells::posix::parser::{Parsed, require};
use crate::shells::posix::syntax::{Arm, Branch, Command, Link, Redirection, Simple};

/// In both lists, an operator comes before any shorter one that it starts with.
const PIPES: [&str; 6] = ["&|", "|&", "2>|", "1>|", ">|", "|"];
const REDIRECTIONS: [&str; 7] = ["&>>", "&>", ">>", ">&", "<&", ">", "<"];

/// The tree of `code`, and its size in words and commands, which is at most `room`.
pub fn parse(code: &str, room: usize) -> Parsed<(Command, usize)> {
    let mut parser = Parser { code, at: 0, open_braces: 0, depth: 0, room };
    let tree = parser.list()?;
    require(parser.rest().is_empty() && !code.contains('\0'))?;
    Ok((tree, room - parser.room))
}

pub(super) struct Parser<'a> {
    pub code: &'a str,
    pub at: usize,
    /// How many blocks such as `{ a; b }` are open.
    pub open_braces: usize,
    depth: usize,
    room: usize,
}

/// The grammar. Each method reads one construct.
impl Parser<'_> {
    /// Reads commands up to whatever ends them, which is left for the caller to check.
    pub fn list(&mut self) -> Parsed {
        let mut commands = Vec::new();
        loop {
            self.skip_lines();
            if self.rest().is_empty()
                || self.rest().starts_with([')', '}'])
                || ["end", "else", "case"].iter().any(|closer| self.sees(closer))
            {
                return Ok(Command::Sequence(commands));
            }
            let chain = self.nested(Self::chain)?;
            commands.push(if self.eat("&") { Command::Subshell(chain.into()) } else { chain });
        }
    }

    fn block(&mut self) -> Parsed {
        let body = self.list()?;
        require(self.keyword("end")).map(|()| body)
    }

    fn chain(&mut self) -> Parsed {
        let (first, mut rest) = (self.pipeline()?, Vec::new());
        while let Some(link) = self.link() {
            self.skip_lines();
            rest.push((link, self.pipeline()?));
        }
        Ok(if rest.is_empty() { first } else { Command::Chain(first.into(), rest) })
    }

    fn link(&mut self) -> Option<Link> {
        let start = self.at;
        self.skip_lines();
        if self.eat("&&") || self.keyword("and") {
            return Some(Link::And);
        } else if self.eat("||") || self.keyword("or") {
            return Some(Link::Or);
        }
        self.at = start;
        None
    }

    fn pipeline(&mut self) -> Parsed {
        let mut stages = vec![self.command()?];
        while !self.rest().starts_with("||") && PIPES.iter().any(|pipe| self.eat(pipe)) {
            self.skip_lines();
            stages.push(self.command()?);
        }
        Ok(if stages.len() == 1 { stages.remove(0) } else { Command::Pipeline(stages) })
    }

    fn command(&mut self) -> Parsed {
        self.use_room()?;
        let command = if self.keyword("not") || self.keyword("!") {
            return Ok(Command::Not(self.nested(Self::command)?.into()));
        } else if self.keyword("time") {
            return self.nested(Self::command);
        } else if self.keyword("and") || self.keyword("or") {
            // It starts a block, so what it depends on is not known.
            let condition = Command::Simple(Simple::default());
            return Ok(Command::If(vec![Branch { condition, body: self.nested(Self::chain)? }]));
        } else if self.keyword("begin") {
            self.block()?
        } else if self.eat("{") {
            self.open_braces += 1;
            let body = self.list()?;
            self.open_braces -= 1;
            require(self.eat("}")).map(|()| body)?
        } else if self.keyword("if") {
            self.if_clause()?
        } else if self.keyword("while") {
            Command::Loop(Command::Sequence(vec![self.nested(Self::chain)?, self.block()?]).into())
        } else if self.keyword("for") {
            let name = self.word()?;
            require(self.word()? == "in")?;
            Command::For { name, items: self.simple()?.words, body: self.block()?.into() }
        } else if self.keyword("switch") {
            self.switch()?
        } else if self.keyword("function") {
            self.function()?
        } else {
            let simple = self.simple()?;
            return require(!simple.words.is_empty()).map(|()| Command::Simple(simple));
        };
        let trailer = self.simple()?;
        require(trailer.words.is_empty())?;
        let is_plain = trailer.redirections.is_empty();
        Ok(if is_plain { command } else { Command::Redirected(command.into(), trailer) })
    }

    fn simple(&mut self) -> Parsed<Simple> {
        self.skip_space();
        let (mut simple, start, mut end) = (Simple::default(), self.at, self.at);
        while !PIPES.iter().any(|pipe| self.rest().starts_with(pipe)) {
            if let Some(redirection) = self.redirection()? {
                simple.redirections.push(redirection);
            } else if self.is_at_word() {
                simple.words.push(self.word()?);
            } else {
                break;
            }
            end = self.at;
            self.skip_space();
        }
        Ok(Simple { source: self.code[start..end].to_owned(), ..simple })
    }

    fn redirection(&mut self) -> Parsed<Option<Redirection>> {
        let digits = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        let (descriptor, rest) = self.rest().split_at(digits);
        let Some(operator) = REDIRECTIONS.into_iter().find(|operator| rest.starts_with(operator))
        else {
            return Ok(None);
        };
        self.at += digits + operator.len();
        // `>?` spares a file that exists.
        self.eat("?");
        let (descriptor, target) = (descriptor.to_owned(), self.word()?);
        Ok(Some(Redirection { descriptor, operator, target, body: Rc::default() }))
    }

    fn if_clause(&mut self) -> Parsed {
        let (mut branches, mut has_condition) = (Vec::new(), true);
        loop {
            let condition =
                if has_condition { self.nested(Self::chain)? } else { Command::Sequence(vec![]) };
            branches.push(Branch { condition, body: self.list()? });
            if !(has_condition && self.keyword("else")) {
                return require(self.keyword("end")).map(|()| Command::If(branches));
            }
            has_condition = self.keyword("if");
        }
    }

    fn switch(&mut self) -> Parsed {
        let (subject, mut arms) = (self.word()?, Vec::new());
        self.skip_lines();
        while self.keyword("case") {
            self.use_room()?;
            let patterns = self.simple()?.words;
            arms.push(Arm { patterns, body: self.list()?, falls_through: false });
        }
        require(self.keyword("end")).map(|()| Command::Case { subject, arms })
    }

    fn function(&mut self) -> Parsed {
        let (name, options) = (self.word()?, self.simple()?.words);
        let run = |words: &[&str]| {
            let words = words.iter().map(|word| (*word).to_owned()).collect();
            Command::Simple(Simple { words, ..Simple::default() })
        };
        let names =
            options.iter().skip_while(|word| !among("-a|--argument-names|--argument", word));
        let names = names.skip(1).take_while(|word| !word.starts_with('-')).zip(1..);
        let mut body: Vec<_> =
            names.map(|(name, at)| run(&["set", name, &format!("${{@[{at}]}}")])).collect();
        body.push(self.block()?);
        let mut commands = vec![Command::Function(name.clone(), Command::Sequence(body).into())];
        // The handler of an event runs without being called, as a trap does.
        if options.iter().any(|word| word.starts_with("--on-") || among("-e|-v|-j|-p|-s", word)) {
            commands.push(run(&["trap", &name]));
        }
        Ok(Command::Sequence(commands))
    }
}

/// The cursor.
impl<'a> Parser<'a> {
    pub fn rest(&self) -> &'a str {
        &self.code[self.at..]
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    pub fn use_room(&mut self) -> Parsed<()> {
        self.room = self.room.checked_sub(1).ok_or(Fault::TooComplex)?;
        Ok(())
    }

    /// All recursion passes through here.
    pub fn nested<T>(&mut self, read: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        let result = if self.depth > MAX_DEPTH { Err(Fault::TooDeep) } else { read(self) };
        self.depth -= 1;
        result
    }

    /// Skips blanks and a comment, but not the end of the line.
    pub fn skip_space(&mut self) {
        let mut is_continued = false;
        loop {
            if self.eat("\\\n") {
                is_continued = true;
            } else if self.rest().starts_with('#') {
                self.at += self.rest().find('\n').unwrap_or(self.rest().len());
                // A line of comment does not end a command that is being continued.
                self.at += usize::from(is_continued && !self.rest().is_empty());
            } else if !(self.eat(" ") || self.eat("\t") || self.eat("\r")) {
                return;
            }
        }
    }

    fn skip_lines(&mut self) {
        self.skip_space();
        while self.eat("\n") || self.eat(";") {
            self.skip_space();
        }
    }

    fn sees(&mut self, keyword: &str) -> bool {
        self.skip_space();
        self.rest().strip_prefix(keyword).is_some_and(|rest| {
            !rest.starts_with(|next| !" \t\r\n;&|<>)}".contains(next))
                && !rest.starts_with(" --help")
        })
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.sees(keyword) && self.eat(keyword)
    }
}
