//! Splits code into its simple commands and a skeleton of the structure around them.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::Fault;
use super::heredoc::Pending;
use super::quoting::{end_of_word, name_length, past_group, starts_process_substitution};
use super::simple::{Redirection, Simple};
use crate::{MAX_DEPTH, MAX_TOKENS};

/// About 15,000 commands.
const MAX_SKELETON: usize = 64 * 1024;
const CONTROL: [&str; 11] = [";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|", "(", ")"];
const REDIRECTIONS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"];

#[derive(Debug, Default)]
pub struct Outline {
    /// The code on one line, with `_` for each leaf, such as `if _ ; then _ | _ ; fi ;`.
    pub skeleton: String,
    /// What each `_` stands for, in order.
    pub leaves: Vec<Simple>,
    /// The redirections of compound commands, by where in the skeleton each command ends.
    pub trailers: HashMap<usize, Simple>,
}

pub fn outline(code: &str) -> Result<Outline, Fault> {
    let mut reader = Reader::new(code, 0, 0, false);
    reader.read()?;
    Ok(reader.outline)
}

/// The offset past the `)` of a substitution whose code starts at `start`.
pub fn end_of_substitution(code: &str, start: usize, depth: usize) -> Result<usize, Fault> {
    let mut reader = Reader::new(code, start, depth, true);
    reader.read()?;
    Ok(reader.at)
}

/// What the next word is, if it starts a leaf.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    Command,
    /// Only redirections can follow a compound command.
    Trailer,
    LoopHead,
    CaseSubject,
    Pattern,
    FunctionName,
}

struct Reader<'a> {
    code: &'a str,
    at: usize,
    depth: usize,
    in_substitution: bool,
    outline: Outline,
    expect: Expect,
    /// The leaf being read, and where it starts and ends.
    leaf: Option<(Simple, usize, usize)>,
    /// The last thing in the skeleton is a command that nothing has ended yet.
    unterminated: bool,
    /// How many compound commands are open, and how many of them are round brackets.
    open: usize,
    brackets: usize,
    heredocs: Vec<Pending>,
}

impl<'a> Reader<'a> {
    fn new(code: &'a str, at: usize, depth: usize, in_substitution: bool) -> Self {
        Self {
            code,
            at,
            depth,
            in_substitution,
            outline: Outline::default(),
            expect: Expect::Command,
            leaf: None,
            unterminated: false,
            open: 0,
            brackets: 0,
            heredocs: Vec::new(),
        }
    }

    fn rest(&self) -> &'a str {
        &self.code[self.at..]
    }

    fn read(&mut self) -> Result<(), Fault> {
        for _ in 0..MAX_TOKENS {
            if self.depth + self.open > MAX_DEPTH {
                return Err(Fault::TooDeep);
            }
            if self.outline.skeleton.len() > MAX_SKELETON {
                return Err(Fault::TooComplex);
            }
            self.skip_blanks();
            let rest = self.rest();
            if rest.is_empty() {
                self.end_line();
                return if self.in_substitution { Err(Fault::Syntax) } else { Ok(()) };
            } else if rest.starts_with('#') {
                self.at += rest.find('\n').unwrap_or(rest.len());
            } else if rest.starts_with('\n') {
                self.at += 1;
                self.end_line();
                for heredoc in std::mem::take(&mut self.heredocs) {
                    self.at += heredoc.read(self.rest(), self.in_substitution);
                }
            } else if self.redirection()? || self.arithmetic()? {
                continue;
            } else if let Some(operator) = CONTROL.iter().find(|it| rest.starts_with(**it)) {
                self.at += operator.len();
                let ends_substitution = self.brackets == 0 && self.expect != Expect::Pattern;
                if *operator == ")" && ends_substitution {
                    let whole = self.in_substitution && self.heredocs.is_empty();
                    return if whole { Ok(()) } else { Err(Fault::Syntax) };
                }
                self.control(operator);
            } else {
                self.word()?;
            }
        }
        Err(Fault::TooComplex)
    }

    fn skip_blanks(&mut self) {
        while let Some(blank) = [" ", "\t", "\\\n"].iter().find(|it| self.rest().starts_with(**it))
        {
            self.at += blank.len();
        }
    }

    fn emit(&mut self, token: &str, unterminated: bool) {
        self.outline.skeleton.push(' ');
        self.outline.skeleton += token;
        self.unterminated = unterminated;
    }

    /// The leaf being read, which now reaches from `start`, or earlier, to here.
    fn extend_leaf(&mut self, start: usize) -> &mut Simple {
        let leaf = self.leaf.get_or_insert_with(|| (Simple::default(), start, start));
        leaf.2 = self.at;
        &mut leaf.0
    }

    fn end_leaf(&mut self) {
        let Some((mut leaf, start, end)) = self.leaf.take() else { return };
        leaf.source = self.code[start..end].to_owned();
        if self.expect == Expect::Trailer {
            self.outline.trailers.insert(self.outline.skeleton.len(), leaf);
        } else {
            self.outline.leaves.push(leaf);
            self.emit("_", matches!(self.expect, Expect::Command | Expect::LoopHead));
        }
    }

    fn end_line(&mut self) {
        // The `in` of a loop or a case may be on the next line.
        let in_follows = self.rest().trim_start_matches([' ', '\t']).starts_with("in ");
        if self.expect == Expect::CaseSubject || (self.expect == Expect::LoopHead && in_follows) {
            return;
        }
        self.terminate();
        if self.expect != Expect::Pattern {
            self.expect = Expect::Command;
        }
    }

    fn terminate(&mut self) {
        self.end_leaf();
        if self.unterminated {
            self.emit(";", false);
        }
    }

    fn control(&mut self, operator: &str) {
        match (operator, self.expect) {
            ("(" | "|", Expect::Pattern) => return,
            ("(", _) if self.rest().trim_start_matches([' ', '\t']).starts_with(')') => {
                self.at += self.rest().find(')').map_or(0, |at| at + 1);
                self.end_leaf();
                self.emit("()", false);
            }
            (")", Expect::Pattern) => {
                self.end_leaf();
                self.emit(")", false);
            }
            ("(", _) => {
                self.end_leaf();
                self.emit("(", false);
                self.brackets += 1;
                self.open += 1;
            }
            (")", _) => {
                self.brackets -= 1;
                return self.close(")");
            }
            (";;" | ";&" | ";;&", _) => {
                self.end_leaf();
                self.emit(";;", false);
                self.expect = Expect::Pattern;
                return;
            }
            _ => {
                self.end_leaf();
                self.emit(if operator == "|&" { "|" } else { operator }, false);
            }
        }
        self.expect = Expect::Command;
    }

    fn close(&mut self, closer: &str) {
        self.terminate();
        self.emit(closer, true);
        self.open = self.open.saturating_sub(1);
        self.expect = Expect::Trailer;
    }

    fn redirection(&mut self) -> Result<bool, Fault> {
        let (start, rest) = (self.at, self.rest());
        let named =
            rest.strip_prefix('{').map(name_length).filter(|n| rest[n + 1..].starts_with('}'));
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let (descriptor, rest) = rest.split_at(named.map_or(digits, |length| length + 2));
        let Some(&operator) = REDIRECTIONS.iter().find(|it| rest.starts_with(**it)) else {
            return Ok(false);
        };
        if starts_process_substitution(rest) || (rest.starts_with('&') && !descriptor.is_empty()) {
            return Ok(false);
        }
        self.at += descriptor.len() + operator.len();
        self.skip_blanks();
        let (target, body) = (self.take_word(false)?, Rc::new(OnceCell::new()));
        if matches!(operator, "<<" | "<<-") {
            self.heredocs.push(Pending::new(operator, target, Rc::clone(&body))?);
        }
        let (descriptor, target) = (descriptor.to_owned(), target.to_owned());
        self.extend_leaf(start).redirections.push(Redirection {
            descriptor,
            operator,
            target,
            body,
        });
        Ok(true)
    }

    /// Reads `((...))` as `: $((...))`, which runs the same substitutions.
    fn arithmetic(&mut self) -> Result<bool, Fault> {
        let may_start = matches!(self.expect, Expect::Command | Expect::LoopHead);
        if !may_start || self.leaf.is_some() || !self.rest().starts_with("((") {
            return Ok(false);
        }
        let start = self.at;
        self.at = past_group(self.code, start, self.depth + self.open)?;
        let words = vec![":".to_owned(), format!("${}", &self.code[start..self.at])];
        self.extend_leaf(start).words = words;
        self.end_compound_leaf();
        Ok(true)
    }

    /// A keyword may follow `]]` or `))` directly.
    fn end_compound_leaf(&mut self) {
        self.end_leaf();
        self.expect = Expect::Trailer;
    }

    fn word(&mut self) -> Result<(), Fault> {
        let start = self.at;
        let last_word = self.leaf.as_ref().and_then(|(leaf, ..)| leaf.words.last());
        let may_assign =
            self.expect == Expect::Command && last_word.is_none_or(|it| it.contains('='));
        let word = self.take_word(may_assign)?;
        let count = self.leaf.as_ref().map(|(leaf, ..)| leaf.words.len());
        match (self.expect, count, word.replace("\\\n", "").as_str()) {
            (Expect::Command, None, "[[") => self.test(start)?,
            (Expect::Command, None, "!" | "coproc") => {}
            (Expect::Command, None, "time") if !self.rest().trim_start().starts_with('-') => {}
            (Expect::Command, None, "for" | "select") => self.begin("for", Expect::LoopHead),
            (Expect::Command, None, "case") => self.begin("case", Expect::CaseSubject),
            (Expect::Command, None, "function") => {
                self.emit("function", false);
                self.expect = Expect::FunctionName;
            }
            (Expect::Command, None, opener @ ("if" | "while" | "until" | "{")) => {
                self.begin(opener, Expect::Command);
            }
            (Expect::Command, None, keyword @ ("then" | "elif" | "else" | "do"))
            | (Expect::Trailer, _, keyword @ ("then" | "elif" | "else" | "do"))
            | (Expect::LoopHead, Some(1), keyword @ "do") => {
                self.terminate();
                self.emit(keyword, false);
                self.expect = Expect::Command;
            }
            (Expect::Command, None, closer @ ("fi" | "done" | "esac" | "}"))
            | (Expect::Trailer, _, closer @ ("fi" | "done" | "esac" | "}"))
            | (Expect::Pattern, None, closer @ "esac") => self.close(closer),
            (Expect::Trailer, ..) => return Err(Fault::Syntax),
            (Expect::CaseSubject, Some(1), "in") => {
                self.end_leaf();
                self.emit("in", false);
                self.expect = Expect::Pattern;
            }
            (expect, ..) => {
                self.extend_leaf(start).words.push(word.to_owned());
                if expect == Expect::FunctionName {
                    self.end_leaf();
                    self.expect = Expect::Command;
                }
            }
        }
        Ok(())
    }

    fn begin(&mut self, opener: &str, expect: Expect) {
        self.emit(opener, false);
        self.open += 1;
        self.expect = expect;
    }

    /// Reads on to `]]`. Up to there, operators only compare and combine.
    fn test(&mut self, start: usize) -> Result<(), Fault> {
        let mut words = vec!["[[".to_owned()];
        while words.last().is_some_and(|word| word != "]]") {
            self.skip_blanks();
            let rest = self.rest();
            if rest.starts_with(['\n', '&', '|', '(', ')', '<', '>'])
                && !starts_process_substitution(rest)
            {
                self.at += 1;
            } else {
                words.push(self.take_word(false)?.to_owned());
            }
        }
        self.extend_leaf(start).words = words;
        self.end_compound_leaf();
        Ok(())
    }

    fn take_word(&mut self, may_assign: bool) -> Result<&'a str, Fault> {
        let start = self.at;
        self.at = end_of_word(self.code, start, may_assign, self.depth + self.open)?;
        Ok(&self.code[start..self.at])
    }
}
