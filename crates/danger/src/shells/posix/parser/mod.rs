//! Parses a POSIX shell script, with bash's extensions, by recursive descent.
//!
//! ```text
//! list     = { chain [ ";" | "&" | newline ] }
//! chain    = pipeline { ( "&&" | "||" ) pipeline }
//! pipeline = command { ( "|" | "|&" ) command }
//! command  = simple | function | compound { redirection }
//! compound = "(" list ")" | "{" list "}" | if | while | until | for | select | case | "[[" | "(("
//! ```
//!
//! There is no separate tokenizer, because what a word is depends on where it stands: `done` ends
//! a loop only where a command could start. [`words`] finds the end of each word, and calls back
//! here for the code in a `$(...)`.
//!
//! The parser never reads a word twice, so its time is linear. It counts its depth and what it builds, so
//! its stack and memory are bounded. It does not recover from an error, since a guess could take a
//! command for text. It does accept an empty list, as in `{ }`, because zsh does.
//!
//! tree-sitter-bash cannot do this job: it misreads some valid heredocs, backticks, line
//! continuations and redirections without reporting an error, and a misread can hide a command.

pub mod heredoc;
pub mod words;

use std::mem;
use std::rc::Rc;

use self::heredoc::Pending;
use self::words::{end_of_word, name_length, past_group, starts_process_substitution};
use super::Fault;
use super::syntax::{Arm, Branch, Command, Link, Redirection, Simple};
use crate::{MAX_DEPTH, MAX_TOKENS};

/// The shell removes this wherever it is not quoted, even inside a keyword.
const LINE_CONTINUATION: &str = "\\\n";
/// In both lists, an operator comes before any shorter one that it starts with.
const OPERATORS: [&str; 11] = [";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|", "(", ")"];
const REDIRECTIONS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"];
/// The keywords that end a list.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

pub type Parsed<T = Command> = Result<T, Fault>;

/// What is left of the limits at one point in a script. A substitution gets what is left where it
/// stands, so nesting multiplies neither.
#[derive(Clone, Copy)]
pub struct Limits {
    /// How many more levels may be nested.
    levels: usize,
    /// How many more words and commands may be built.
    room: usize,
}

impl Limits {
    pub const FULL: Self = Self { levels: MAX_DEPTH, room: MAX_TOKENS };

    fn deeper(self, levels: usize) -> Parsed<Self> {
        Ok(Self { levels: self.levels.checked_sub(levels).ok_or(Fault::TooDeep)?, ..self })
    }
}

/// The tree of `code`, and its size in words and commands, which is at most `room`.
pub fn parse(code: &str, room: usize) -> Parsed<(Command, usize)> {
    // Shells drop these or stop at them, so the text is not what would run.
    if code.contains('\0') {
        return Err(Fault::Syntax);
    }
    let mut parser = Parser::new(code, Limits { room, ..Limits::FULL });
    let tree = parser.commands()?;
    require(parser.rest().is_empty())?;
    Ok((tree, room - parser.limits.room))
}

/// The offset past the `)` of a substitution whose code starts at `start`. Counting brackets would
/// not find it: a `case`, a comment or a heredoc may hold one that closes nothing.
fn end_of_substitution(code: &str, start: usize, limits: Limits) -> Parsed<usize> {
    let mut parser = Parser { at: start, in_substitution: true, ..Parser::new(code, limits) };
    parser.list()?;
    require(parser.operator(")") && parser.heredocs.is_empty())?;
    Ok(parser.at)
}

pub fn require(is_valid: bool) -> Parsed<()> {
    if is_valid { Ok(()) } else { Err(Fault::Syntax) }
}

struct Parser<'a> {
    code: &'a str,
    at: usize,
    limits: Limits,
    in_substitution: bool,
    /// The heredocs whose bodies start on the next line.
    heredocs: Vec<Pending>,
}

/// The grammar. Each method reads one construct.
impl Parser<'_> {
    /// Reads commands up to whatever ends them, which is left for the caller to check.
    fn commands(&mut self) -> Parsed {
        let mut commands = Vec::new();
        self.skip_lines();
        while !self.is_at_end_of_list() {
            let chain = self.chain()?;
            let in_background = self.operator("&");
            commands.push(if in_background { Command::Subshell(chain.into()) } else { chain });
            let is_ended = in_background || self.operator(";") || self.rest().starts_with('\n');
            self.skip_lines();
            require(is_ended || self.is_at_end_of_list())?;
        }
        Ok(Command::Sequence(commands))
    }

    /// As [`Self::commands`], one level down. All recursion in the grammar passes through here.
    fn list(&mut self) -> Parsed {
        self.limits = self.limits.deeper(1)?;
        let list = self.commands()?;
        self.limits.levels += 1;
        Ok(list)
    }

    fn list_until(&mut self, closer: &str) -> Parsed {
        let list = self.list()?;
        require(self.keyword(closer))?;
        Ok(list)
    }

    fn chain(&mut self) -> Parsed {
        let (first, mut rest) = (self.pipeline()?, Vec::new());
        loop {
            let link = match self.next_operator() {
                Some("&&") => Link::And,
                Some("||") => Link::Or,
                _ if rest.is_empty() => return Ok(first),
                _ => return Ok(Command::Chain(first.into(), rest)),
            };
            self.at += "&&".len();
            self.skip_lines();
            rest.push((link, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Parsed {
        let mut stages = vec![self.command()?];
        while self.operator("|") || self.operator("|&") {
            self.skip_lines();
            stages.push(self.command()?);
        }
        Ok(if stages.len() == 1 { stages.remove(0) } else { Command::Pipeline(stages) })
    }

    fn command(&mut self) -> Parsed {
        self.use_room()?;
        let start = self.at;
        let has_prefix = self.skip_prefixes();
        let prefixes = &self.code[start..self.at];
        let command = self.bare_command(has_prefix)?;
        Ok(match prefixes.matches('!').count() % 2 {
            _ if !has_prefix => command,
            _ if prefixes.contains("coproc") => Command::Subshell(command.into()),
            1 => Command::Not(command.into()),
            _ => command,
        })
    }

    /// A prefix may stand alone, as a bare `time` does.
    fn bare_command(&mut self, has_prefix: bool) -> Parsed {
        if let Some(compound) = self.compound()? {
            return Ok(compound);
        }
        if self.keyword("function") {
            let name = self.word()?;
            // The brackets may be left out here, and then a `(` opens the body.
            let after_name = self.at;
            if !(self.operator("(") && self.operator(")")) {
                self.at = after_name;
            }
            return self.function_body(name);
        }
        let has_words = !self.is_at_end_of_list();
        let mut simple = self.simple(has_words)?;
        if self.operator("(") {
            require(self.operator(")") && simple.words.len() == 1)?;
            require(simple.redirections.is_empty())?;
            return self.function_body(simple.words.remove(0));
        }
        require(has_prefix || !simple.source.is_empty())?;
        Ok(Command::Simple(simple))
    }

    /// Skips the keywords that do not change what runs, and says whether there were any.
    fn skip_prefixes(&mut self) -> bool {
        let mut has_prefix = false;
        loop {
            // With options, `time` is left for the rules to read as a wrapper.
            let is_bare = |rest: &str| !rest.trim_start_matches([' ', '\t']).starts_with('-');
            let is_bare_time = self.after_keyword("time").is_some_and(is_bare);
            if !(self.keyword("!")
                || self.keyword("coproc")
                || is_bare_time && self.keyword("time"))
            {
                return has_prefix;
            }
            has_prefix = true;
        }
    }

    /// Reads redirections, and the words among them if it `has_words`.
    fn simple(&mut self, has_words: bool) -> Parsed<Simple> {
        self.skip_space();
        let (mut simple, start, mut end) = (Simple::default(), self.at, self.at);
        loop {
            if let Some(redirection) = self.redirection()? {
                simple.redirections.push(redirection);
            } else if has_words && self.is_at_word() {
                let may_assign = simple.words.last().is_none_or(|word| word.contains('='));
                simple.words.push(self.word_here(may_assign)?);
            } else {
                simple.source = self.code[start..end].to_owned();
                return Ok(simple);
            }
            end = self.at;
            self.skip_space();
        }
    }

    fn redirection(&mut self) -> Parsed<Option<Redirection>> {
        // The descriptor is a number, or a variable as in `{fd}>log`.
        let rest = self.rest();
        let name = rest.strip_prefix('{').map(name_length);
        let name = name.filter(|length| rest[length + 1..].starts_with('}'));
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let (descriptor, rest) = rest.split_at(name.map_or(digits, |length| length + 2));
        let Some(operator) = first_prefix(&REDIRECTIONS, rest) else { return Ok(None) };
        if starts_process_substitution(rest) || (rest.starts_with('&') && !descriptor.is_empty()) {
            return Ok(None);
        }
        self.at += descriptor.len() + operator.len();
        let (target, body) = (self.word()?, Rc::default());
        if matches!(operator, "<<" | "<<-") {
            self.heredocs.push(Pending::new(operator, &target, Rc::clone(&body))?);
        }
        Ok(Some(Redirection { descriptor: descriptor.to_owned(), operator, target, body }))
    }

    fn function_body(&mut self, name: String) -> Parsed {
        self.skip_lines();
        Ok(Command::Function(name, self.compound()?.ok_or(Fault::Syntax)?.into()))
    }

    /// Reads a compound command and its redirections, if one starts here.
    fn compound(&mut self) -> Parsed<Option<Command>> {
        self.skip_space();
        let start = self.at;
        let command = if self.rest().starts_with("((") {
            self.arithmetic()?
        } else if self.operator("(") {
            let body = self.list()?;
            require(self.operator(")"))?;
            Command::Subshell(body.into())
        } else if self.keyword("{") {
            self.list_until("}")?
        } else if self.keyword("[[") {
            self.test(start)?
        } else if self.keyword("if") {
            self.if_clause()?
        } else if self.keyword("until") {
            let round = vec![Command::Not(self.list_until("do")?.into()), self.list_until("done")?];
            Command::Loop(Command::Sequence(round).into())
        } else if self.keyword("while") {
            let round = vec![self.list_until("do")?, self.list_until("done")?];
            Command::Loop(Command::Sequence(round).into())
        } else if self.keyword("for") || self.keyword("select") {
            self.for_clause()?
        } else if self.keyword("case") {
            self.case_clause()?
        } else {
            return Ok(None);
        };
        let trailer = self.simple(false)?;
        let is_plain = trailer.redirections.is_empty();
        Ok(Some(if is_plain { command } else { Command::Redirected(command.into(), trailer) }))
    }

    /// Reads `((...))` as `: $((...))`, which runs the same substitutions.
    fn arithmetic(&mut self) -> Parsed {
        let start = self.at;
        self.at = past_group(self.code, start, self.limits)?;
        let source = self.code[start..self.at].to_owned();
        let words = vec![":".to_owned(), format!("${source}")];
        Ok(Command::Simple(Simple { source, words, redirections: Vec::new() }))
    }

    /// Reads on to `]]`. Up to there, operators only compare and combine, so they are left out.
    fn test(&mut self, start: usize) -> Parsed {
        let mut words = vec!["[[".to_owned()];
        while words.last().is_some_and(|word| word != "]]") {
            // A `#` may be part of a regular expression here.
            self.skip_blanks();
            if self.rest().starts_with(['\n', '&', '|', '(', ')', '<', '>']) && !self.is_at_word() {
                self.at += 1;
            } else {
                words.push(self.word_here(false)?);
            }
        }
        let source = self.code[start..self.at].to_owned();
        let is_compound = source.contains(['&', '|', '(', '<', '>']);
        let test = Command::Simple(Simple { source, words, redirections: Vec::new() });
        // Without its operators, its words do not tell its outcome, and a pipeline's is not known.
        Ok(if is_compound { Command::Pipeline(vec![test]) } else { test })
    }

    fn if_clause(&mut self) -> Parsed {
        let mut branches = Vec::new();
        while branches.is_empty() || self.keyword("elif") {
            self.use_room()?;
            branches.push(Branch { condition: self.list_until("then")?, body: self.list()? });
        }
        if self.keyword("else") {
            branches.push(Branch { condition: Command::Sequence(Vec::new()), body: self.list()? });
        }
        require(self.keyword("fi"))?;
        Ok(Command::If(branches))
    }

    fn for_clause(&mut self) -> Parsed {
        self.skip_space();
        if self.rest().starts_with("((") {
            let head = self.arithmetic()?;
            return Ok(Command::Sequence(vec![
                head,
                Command::Loop(Command::Sequence(vec![self.loop_body()?]).into()),
            ]));
        }
        let (name, mut items) = (self.word()?, Vec::new());
        self.skip_lines();
        if self.keyword("in") {
            self.skip_space();
            while self.is_at_word() {
                items.push(self.word_here(false)?);
                self.skip_space();
            }
        } else {
            items.push("\"$@\"".to_owned());
        }
        Ok(Command::For { name, items, body: self.loop_body()?.into() })
    }

    fn loop_body(&mut self) -> Parsed {
        self.operator(";");
        self.skip_lines();
        require(self.keyword("do"))?;
        self.list_until("done")
    }

    fn case_clause(&mut self) -> Parsed {
        let (subject, mut arms) = (self.word()?, Vec::new());
        self.skip_lines();
        require(self.keyword("in"))?;
        self.skip_lines();
        while !self.keyword("esac") {
            self.operator("(");
            let mut patterns = vec![self.word()?];
            while self.operator("|") {
                patterns.push(self.word()?);
            }
            require(self.operator(")"))?;
            let body = self.list()?;
            let falls_through = self.operator(";&") || self.operator(";;&");
            let is_ended = falls_through || self.operator(";;");
            arms.push(Arm { patterns, body, falls_through });
            self.skip_lines();
            require(is_ended || self.after_keyword("esac").is_some())?;
        }
        Ok(Command::Case { subject, arms })
    }
}

/// The cursor. `keyword` and `operator` move on only if the one asked for comes next.
impl<'a> Parser<'a> {
    fn new(code: &'a str, limits: Limits) -> Self {
        Self { code, at: 0, limits, in_substitution: false, heredocs: Vec::new() }
    }

    fn rest(&self) -> &'a str {
        &self.code[self.at..]
    }

    fn use_room(&mut self) -> Parsed<()> {
        self.limits.room = self.limits.room.checked_sub(1).ok_or(Fault::TooComplex)?;
        Ok(())
    }

    fn skip_blanks(&mut self) {
        while let Some(blank) = first_prefix(&[" ", "\t", LINE_CONTINUATION], self.rest()) {
            self.at += blank.len();
        }
    }

    /// Skips blanks and a comment, but not the end of the line.
    fn skip_space(&mut self) {
        self.skip_blanks();
        if self.rest().starts_with('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// Skips space and line ends, and takes the heredocs' bodies that follow a line end.
    fn skip_lines(&mut self) {
        self.skip_space();
        while self.rest().starts_with('\n') {
            self.at += 1;
            for heredoc in mem::take(&mut self.heredocs) {
                self.at += heredoc.read(self.rest(), self.in_substitution);
            }
            self.skip_space();
        }
    }

    fn next_operator(&mut self) -> Option<&'static str> {
        self.skip_space();
        first_prefix(&OPERATORS, self.rest()).filter(|_| !self.rest().starts_with("&>"))
    }

    fn operator(&mut self, operator: &str) -> bool {
        let is_next = self.next_operator() == Some(operator);
        self.at += if is_next { operator.len() } else { 0 };
        is_next
    }

    /// The code after `keyword`, if that is the whole of the next word.
    fn after_keyword(&mut self, keyword: &str) -> Option<&'a str> {
        self.skip_space();
        let rest = keyword.chars().try_fold(self.rest(), |rest, letter| {
            Some(rest.strip_prefix(letter)?.trim_start_matches(LINE_CONTINUATION))
        })?;
        (!starts_word(rest)).then_some(rest)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.after_keyword(keyword).map(|rest| self.at = self.code.len() - rest.len()).is_some()
    }

    fn is_at_end_of_list(&mut self) -> bool {
        matches!(self.next_operator(), Some(")" | ";;" | ";&" | ";;&"))
            || self.rest().is_empty()
            || CLOSERS.iter().any(|closer| self.after_keyword(closer).is_some())
    }

    fn is_at_word(&self) -> bool {
        starts_word(self.rest())
    }

    fn word(&mut self) -> Parsed<String> {
        self.skip_space();
        self.word_here(false)
    }

    fn word_here(&mut self, may_assign: bool) -> Parsed<String> {
        self.use_room()?;
        let start = self.at;
        self.at = end_of_word(self.code, start, may_assign, self.limits)?;
        Ok(self.code[start..self.at].to_owned())
    }
}

fn starts_word(text: &str) -> bool {
    text.starts_with(|next| !" \t\n;&|()<>".contains(next)) || starts_process_substitution(text)
}

fn first_prefix(prefixes: &[&'static str], text: &str) -> Option<&'static str> {
    prefixes.iter().copied().find(|prefix| text.starts_with(prefix))
}
