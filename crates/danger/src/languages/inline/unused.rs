//! Drops the functions and classes of a program that nothing in it uses.
//!
//! A definition is used if its name stands anywhere in code that is itself used, even in a string.

use std::collections::{HashMap, HashSet};

use super::Dialect::{self, JavaScript, Python, Ruby};
use super::tokens::Token::{self, Name, Symbol, Text};
use super::tokens::Tokens;
use crate::arguments::{among, fits};

/// Methods that the language calls, and decorators that make a function a command.
const IMPLICIT: &str = "__*|initialize";
const COMMANDS: &str = "command|group|callback|task|main|register";
/// With these, any function may be called without its name being written.
const REFLECTION: &str = "globals|locals|Fire|AUTOLOAD";

pub fn drop_unused(tokens: &mut Tokens<'_>, code: &str, dialect: Dialect) {
    let mut definitions: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
    let (mut is_used, mut names) = (vec![false; tokens.len()], HashSet::new());
    let mut due = vec![(0, tokens.len())];
    while let Some((start, end)) = due.pop() {
        let mut at = start;
        while at < end {
            // A range starts with its own definition, unless it is the whole program.
            let is_own = at == start && end - start < tokens.len();
            if let Some(name) = defined_at(tokens, at, dialect).filter(|_| !is_own)
                && !names.contains(name)
            {
                let after = end_of_definition(tokens, at, code, dialect).min(end);
                definitions.entry(name).or_default().push((at, after));
                at = after;
                continue;
            }
            is_used[at] = true;
            let name = match &tokens[at].0 {
                Name(name) if among(REFLECTION, name) => return,
                Name(name) => name,
                Text(text) => text.as_str(),
                Symbol(_) => "",
            };
            if names.insert(name) {
                due.extend(definitions.remove(name).unwrap_or_default());
            }
            at += 1;
        }
    }
    let mut is_used = is_used.into_iter();
    tokens.retain(|_| is_used.next() == Some(true));
}

fn spelling<'a>(tokens: &Tokens<'a>, at: usize) -> &'a str {
    match tokens.get(at) {
        Some((Name(text) | Symbol(text), _)) => text,
        _ => "",
    }
}

/// The name of the function or class whose definition starts a statement at `at`.
fn defined_at<'a>(tokens: &Tokens<'a>, at: usize, dialect: Dialect) -> Option<&'a str> {
    let before = spelling(tokens, at.wrapping_sub(1));
    let is_argument = among("(|,|=|=>", spelling(tokens, at.wrapping_sub(2))) && before == "\n";
    if (at > 0 && !among("\n|;", before)) || is_argument {
        return None;
    }
    let is_modifier =
        |at: &usize| among("export|async|public|private|static", spelling(tokens, *at));
    let keyword = (at..at + 4).find(|at| !is_modifier(at))?;
    let word = |ahead| spelling(tokens, keyword + ahead);
    let is_function = || {
        let value = if word(3) == "async" { 4 } else { 3 };
        let close = (value..value + 64).find(|&ahead| word(ahead) == ")").unwrap_or(value);
        let is_arrow = word(value) == "(" && word(close + 1) == "=>" && word(value + 1) != "(";
        word(2) == "=" && word(value + 1) != "async" && (is_arrow || word(value + 1) == "=>")
    };
    let is_definition = among("def|function|sub|class", word(0))
        || (dialect == JavaScript && word(0) == "const" && is_function());
    let name = if word(2) == "." { word(3) } else { word(1) };
    let is_named = matches!(tokens.get(keyword + 1), Some((Name(_), _))) && !fits(IMPLICIT, name);
    (is_definition && is_named && !is_command(&tokens[..at])).then_some(name)
}

/// Whether the decorators at the end of `before` make what follows a command.
fn is_command(before: &[(Token<'_>, usize)]) -> bool {
    let lines = before.rsplit(|(token, _)| *token == Symbol("\n")).skip(1);
    let mut decorators = lines.take_while(|line| matches!(line, [(Symbol("@" | ")"), _), ..]));
    decorators
        .any(|line| line.iter().any(|token| matches!(token.0, Name(name) if among(COMMANDS, name))))
}

/// Python and Ruby go by indentation, and the others by braces.
fn end_of_definition(tokens: &Tokens<'_>, start: usize, code: &str, dialect: Dialect) -> usize {
    let indent = |at: usize| {
        let line = &code[at.checked_sub(1).map_or(0, |before| tokens[before].1)..];
        line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    };
    let (is_indented, mut depth) = (matches!(dialect, Python | Ruby), 0_usize);
    for at in start..tokens.len() {
        let next = spelling(tokens, at + 1);
        match spelling(tokens, at) {
            "(" | "[" | "{" => depth += 1,
            "}" if depth == 1 && !is_indented => return at + 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            "\n" if is_indented && next != "\n" && indent(at + 1) <= indent(start) => return at,
            "\n" | ";" if !is_indented && next != "{" => return at,
            _ => {}
        }
    }
    tokens.len()
}
