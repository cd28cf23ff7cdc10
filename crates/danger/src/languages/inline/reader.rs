//! Reads expressions, and skips whatever it does not understand between them.

use std::collections::HashMap;

use super::Dialect::{self, Awk, JavaScript, Perl, Python, Ruby};
use super::calls::TEMP_FILE;
use super::tokens::Token::{self, Name, Symbol, Text};
use super::tokens::{COMMAND, STRING, STRING_END, Tokens, closer};
use super::value::{Origin, Value};
use crate::Judged;
use crate::arguments::among;
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::judge::Judge;

/// Words that are neither values nor calls.
const KEYWORDS: &str = "if|elif|elsif|else|unless|while|until|try|except|catch|finally|with|return|\
    yield|const|let|var|my|our|do|then|end|begin|async|lambda|assert|raise|throw|in|of|as|for|and|or";
/// Those of them that are not simply skipped between statements.
const KEYWORDS_TO_READ: &str = "as|for|and|or";
const OPERATORS: &str = "+|/|%|-|*|==|!=|===|!==|<|>|<=|>=|&&|??|?|**|//";

pub struct Reader<'r, 'p> {
    pub judge: &'r mut Judge<'p>,
    pub dialect: Dialect,
    pub call: Invocation<'r>,
    /// The code is a program on disk, so what it works out as it runs is no danger.
    pub is_file: bool,
    pub cwd: Word,
    pub variables: HashMap<&'r str, Value>,
    /// The function that was defined last.
    pub function: &'r str,
    pub printed: Stream,
    /// The index of the next token.
    pub at: usize,
    code: &'r Word,
    tokens: &'r Tokens<'r>,
    /// Where the `for` of each Python comprehension is, by where its body starts.
    comprehensions: HashMap<usize, usize>,
}

impl<'r, 'p> Reader<'r, 'p> {
    pub fn new(
        judge: &'r mut Judge<'p>,
        dialect: Dialect,
        call: Invocation<'r>,
        code: &'r Word,
        tokens: &'r Tokens<'r>,
        is_file: bool,
    ) -> Self {
        let comprehensions =
            if dialect == Python { comprehensions(tokens) } else { HashMap::new() };
        let (cwd, variables, printed) = (call.cwd.clone(), HashMap::new(), Stream::Unknown);
        Self {
            judge,
            dialect,
            call,
            is_file,
            cwd,
            variables,
            function: "",
            printed,
            at: 0,
            code,
            tokens,
            comprehensions,
        }
    }

    pub fn program(mut self) -> Judged<Stream> {
        let last = self.sequence("", usize::MAX)?.pop();
        let prints_result =
            self.call.arguments().iter().any(|word| among("-p|--print|-pe", &word.text));
        if self.dialect == JavaScript && prints_result {
            self.print(last.as_slice(), self.call.source);
        }
        Ok(self.printed)
    }

    pub fn peek(&self, ahead: usize) -> Option<&'r Token<'r>> {
        self.tokens.get(self.at + ahead).map(|(token, _)| token)
    }

    /// The spelling of a name or symbol that is still to come.
    pub fn spelling(&self, ahead: usize) -> &'r str {
        match self.peek(ahead) {
            Some(Name(text) | Symbol(text)) => text,
            _ => "",
        }
    }

    pub fn eat(&mut self, spellings: &str) -> bool {
        let is_next = among(spellings, self.spelling(0));
        self.at += usize::from(is_next);
        is_next
    }

    /// The code from the token at `start` to here.
    pub fn part(&self, start: usize) -> &'r str {
        let end_of = |count: usize| {
            self.tokens[..count.min(self.tokens.len())].last().map_or(0, |token| token.1)
        };
        self.code.text.get(end_of(start)..end_of(self.at)).unwrap_or_default().trim()
    }

    /// Whether the statement that starts here may not run, going by how it is laid out.
    pub fn is_in_a_branch(&self) -> bool {
        let Some((before, end)) = self.tokens.get(self.at.wrapping_sub(1)) else { return false };
        match before {
            Symbol("\n") => self.code.text[*end..].starts_with([' ', '\t']),
            other => matches!(other, Symbol(":" | ")" | "{") | Name("else" | "then")),
        }
    }

    /// Whether `value` is just the parameter of a function whose calls are all still to come.
    pub fn forwards(&mut self, value: &Value) -> Judged<bool> {
        let owner = value.name.split('(').next();
        if value.origin != Origin::Parameter || owner != Some(self.function) {
            return Ok(false);
        }
        self.spend(self.at)?;
        let read = self.tokens.iter().take(self.at);
        Ok(read.filter(|(token, _)| *token == Name(self.function)).count() == 1)
    }

    pub fn spend(&mut self, bytes: usize) -> Judged {
        self.judge.spend(bytes, self.call.source)
    }

    /// The values up to the symbol `end`, or the token at `limit`.
    fn sequence(&mut self, end: &str, limit: usize) -> Judged<Vec<Value>> {
        let mut values = Vec::new();
        while self.peek(0).is_some() && self.at < limit && !self.eat(end) {
            let before = self.at;
            if among(KEYWORDS_TO_READ, self.spelling(0)) || !self.eat(KEYWORDS) {
                values.extend(self.statement(end)?);
            }
            self.at = self.at.max(before + 1);
        }
        Ok(values)
    }

    /// The values in the brackets that open here.
    pub fn bracketed(&mut self) -> Judged<Vec<Value>> {
        let end = closer(self.spelling(0));
        self.at += 1;
        let start = self.at;
        let Some(&clause) = self.comprehensions.get(&start) else {
            return self.sequence(end, usize::MAX);
        };
        // The loop comes last, but it sets the variable that the body uses.
        self.at = clause;
        self.sequence(end, usize::MAX)?;
        let after = std::mem::replace(&mut self.at, start);
        let body = self.sequence(end, clause)?;
        self.at = after;
        Ok(body)
    }

    pub fn expression(&mut self) -> Judged<Value> {
        let start = self.at;
        let (mut left, mut in_condition) = (self.operand()?, false);
        loop {
            let operator = self.spelling(0);
            let is_adjacent = match self.dialect {
                Awk => operator == STRING || matches!(self.peek(0), Some(Name(_))),
                _ => operator == STRING && self.dialect == Python,
            };
            let is_operator = among(OPERATORS, operator)
                || among("or|and|in|is|not", operator)
                || operator == "||"
                || (self.dialect == Python && among("if|else", operator))
                || (self.dialect.has_sigils() && operator == ".")
                || (self.dialect == Awk && operator == "|");
            if !is_operator && (!is_adjacent || among(KEYWORDS, operator)) {
                return Ok(left);
            }
            self.at += usize::from(is_operator);
            while self.eat("\n") {}
            let right = self.operand()?;
            self.spend(
                left.words.len() * right.size() + left.size() * right.words.len().saturating_sub(1),
            )?;
            in_condition = operator == "if" || (in_condition && operator != "else");
            left = match operator {
                _ if in_condition => left,
                "|" => self.awk_pipe(&left, &right, start)?,
                "/" => left.joined("/", &right),
                "%" => self.formatted(&left, &[right])?,
                "?" if self.eat(":") => right.or(self.operand()?),
                "?" => right,
                "or" | "||" | "??" | "else" => left.or(right),
                _ if !is_operator || among("+|.", operator) => left.joined("", &right),
                _ => Value::unknown(),
            };
        }
    }

    fn operand(&mut self) -> Judged<Value> {
        let mut is_test = false;
        loop {
            if self.eat("!|not|typeof|defined") {
                is_test = true;
            } else if !self.eat("await|new|...|*|**|\\|@") {
                break;
            }
        }
        let start = self.at;
        let is_group = among("(|[|{", self.spelling(0));
        let value = self.nested(is_group, Self::primary)?;
        let value = self.suffixes(value, start)?;
        Ok(if is_test { Value::unknown() } else { value })
    }

    fn nested<T>(&mut self, is_deeper: bool, read: fn(&mut Self) -> Judged<T>) -> Judged<T> {
        if !is_deeper {
            return read(self);
        }
        self.judge.descend(self.call.source)?;
        let result = read(self)?;
        self.judge.ascend();
        Ok(result)
    }

    fn primary(&mut self) -> Judged<Value> {
        let start = self.at;
        match self.peek(0) {
            Some(Symbol("(")) => {
                let mut values = self.bracketed()?;
                Ok(if values.len() == 1 { values.remove(0) } else { Value::list(values) })
            }
            Some(Symbol("[" | "{")) => self.bracketed().map(Value::list),
            Some(Symbol(kind @ (STRING | COMMAND))) => {
                self.at += 1;
                let mut text = Value::of(Word::default());
                while self.peek(0).is_some() && !self.eat(STRING_END) {
                    let before = self.at;
                    let piece = self.nested(!self.spelling(0).is_empty(), Self::primary)?;
                    self.spend(
                        text.words.len() * piece.size()
                            + text.size() * piece.words.len().saturating_sub(1),
                    )?;
                    text = text.joined("", &piece);
                    self.at = self.at.max(before + 1);
                }
                if *kind == COMMAND {
                    self.run_command(&[text], self.part(start))
                } else {
                    Ok(text)
                }
            }
            Some(Text(text)) => {
                self.at += 1;
                // The shell fills in its own variables before the interpreter starts.
                let form = if text.contains('$') { self.code.form } else { Form::Literal };
                let form = if form == Form::Glob { Form::Literal } else { form };
                Ok(Value::of(Word { text: text.clone(), form, many: false }))
            }
            // Perl's `<*.bak>`.
            Some(Symbol("<")) if self.dialect == Perl => {
                self.at += 1;
                while self.peek(0).is_some() && !among(">|;|\n", self.spelling(0)) {
                    self.at += 1;
                }
                let pattern = Word::literal(self.part(start + 1));
                self.eat(">");
                Ok(Value::of(pattern).matches())
            }
            Some(Name(name)) if !among(KEYWORDS, name) => {
                self.at += 1;
                // Alone, Perl's `unlink` deletes the file that a loop has come to.
                if self.dialect == Perl
                    && *name == "unlink"
                    && (self.peek(0).is_none()
                        || among("if|unless|for|foreach|or|;|}", self.spelling(0)))
                {
                    return self.apply(name, &Value::default(), &[Value::unknown().item()], start);
                }
                let value =
                    self.variables.get(name).cloned().unwrap_or_else(|| match self.dialect {
                        Awk if name.starts_with('$') => Value::unknown().item(),
                        _ if self.is_file && among("__file__|__filename|__FILE__", name) => {
                            Value::of(self.call.argv[0].clone())
                        }
                        _ if self.is_file && among("__dirname|__dir__|__DIR__", name) => {
                            Value::of(self.call.argv[0].clone()).parent()
                        }
                        _ => Value::named(name),
                    });
                self.spend(value.size())?;
                Ok(value)
            }
            _ => Ok(Value::default()),
        }
    }

    /// Follows members, indexes and calls.
    fn suffixes(&mut self, mut value: Value, start: usize) -> Judged<Value> {
        let mut owner = Value::default();
        let dots = if self.dialect.has_sigils() { "->|::" } else { ".|?.|::" };
        while self.at > start {
            if self.spelling(0) == "\n" && among(dots, self.spelling(1)) {
                self.at += 1;
            }
            self.spend(value.size())?;
            let next = self.spelling(0);
            let is_environment = value.origin == Origin::Environment;
            if among(dots, next) && matches!(self.peek(1), Some(Name(_))) {
                let name = self.spelling(1);
                self.at += 2;
                let member = self.member(&value, name);
                owner = std::mem::replace(&mut value, member);
            } else if next == "[" && value.name == "Dir" {
                value = Value::list(self.nested(true, Self::bracketed)?).matches();
            } else if next == "[" || (next == "{" && is_environment) {
                let index = self.nested(true, Self::bracketed)?.pop().unwrap_or_default();
                let is_number = index.name.parse::<usize>().is_ok();
                let key = if is_number || (next == "{" && !index.name.is_empty()) {
                    index.name
                } else {
                    index.word().text
                };
                let member = self.member(&value, &key);
                owner = std::mem::replace(&mut value, member);
            } else if next == "(" || self.starts_bare_call(&value, &owner) {
                self.bind_callback(&value.name, &owner);
                let read = if next == "(" { Self::bracketed } else { Self::bare_arguments };
                let arguments = self.nested(true, read)?;
                value = self.apply(&value.name, &std::mem::take(&mut owner), &arguments, start)?;
            } else {
                break;
            }
            // Ruby calls a method just by naming it.
            let is_called = self.spelling(0) == "(" || self.starts_bare_call(&value, &owner);
            if self.dialect == Ruby && among(dots, next) && !is_called {
                self.bind_callback(&value.name, &owner);
                value = self.apply(&value.name, &std::mem::take(&mut owner), &[], start)?;
            }
        }
        Ok(value)
    }

    fn member(&self, owner: &Value, name: &str) -> Value {
        let path = owner.path_to(name);
        if owner.origin == Origin::Environment {
            return Value { name: path, ..Value::variable(name) };
        }
        if name == "parent" && self.is_file && !owner.is_empty() && owner.word().is_known() {
            return owner.clone().parent();
        }
        if let Some(argument) = self.argument(&owner.name, name) {
            return Value::of(argument.clone());
        }
        let field = owner.fields.iter().find(|(key, _)| key == name).map(|(_, word)| word.clone());
        let named = Value::named(&path);
        let word = match field {
            Some(word) => word,
            None if path == "sys.stdin" => self.call.stdin.to_word(),
            None if name == "path" && owner.word().many => owner.word(),
            None if name == "name" && owner.word() == Word::unknown(TEMP_FILE) => owner.word(),
            None if named.name.is_empty() => return named,
            None => Value::derived([owner]).word(),
        };
        Value { words: vec![word], ..named }
    }

    /// The argument of a program on disk that `list[index]` stands for.
    fn argument(&self, list: &str, index: &str) -> Option<&'r Word> {
        let first = match list {
            "ARGV" | "$ARGV" | "Deno.args" => 0,
            "sys.argv" | "$argv" => 1,
            "process.argv" | "Bun.argv" => 2,
            _ => return None,
        };
        let index = index.parse::<usize>().ok().filter(|_| self.is_file)?;
        self.call.arguments().get(index.checked_sub(first)?)
    }

    fn starts_bare_call(&self, callee: &Value, owner: &Value) -> bool {
        let is_argument = match self.peek(0) {
            Some(Name(name)) => !among(KEYWORDS, name),
            Some(Symbol("<")) => callee.name == "unlink",
            _ => among("\"|`", self.spelling(0)),
        };
        // A tagged template, as in sql`...`, is a call too.
        let is_allowed =
            self.dialect.is_perlish() || (self.dialect == JavaScript && self.spelling(0) == STRING);
        let is_function = !callee.name.is_empty() && !callee.name.starts_with(['$', '@']);
        is_argument
            && is_allowed
            && (is_function || !owner.is_empty() || self.dialect == JavaScript)
    }

    fn bare_arguments(&mut self) -> Judged<Vec<Value>> {
        let mut arguments = vec![self.expression()?];
        while self.eat(",") {
            arguments.push(self.expression()?);
        }
        Ok(arguments)
    }
}

/// Where the first `for` in each pair of brackets is, by the index that follows the opening one.
fn comprehensions(tokens: &Tokens<'_>) -> HashMap<usize, usize> {
    let (mut found, mut open) = (HashMap::new(), Vec::new());
    for (at, (token, _)) in tokens.iter().enumerate() {
        match (token, open.last()) {
            (Symbol("(" | "[" | "{"), _) => open.push(at + 1),
            (Symbol(")" | "]" | "}"), _) => drop(open.pop()),
            (Name("for"), Some(&start)) => drop(found.entry(start).or_insert(at)),
            _ => {}
        }
    }
    found
}
