//! Expands make's variables and functions. What is not known becomes a shell variable.

use super::{Make, run_line};
use crate::Judged;
use crate::invocation::{Form, Stream};

/// A value that is not known, in shell code and in a makefile.
pub const GAP: &str = "${_}";
pub const GAP_SOURCE: &str = "$${_}";

/// `text` split at the first of `marks` that is outside all brackets.
pub fn split_outside<'a>(text: &'a str, marks: &str) -> Option<(&'a str, char, &'a str)> {
    let mut depth = 0_usize;
    for (at, c) in text.char_indices() {
        match c {
            _ if depth == 0 && marks.contains(c) => return Some((&text[..at], c, &text[at + 1..])),
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// What `%` stands for where `name` fits `pattern`.
pub fn stem<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.split_once('%') {
        Some((start, end)) => name.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == name).then_some(""),
    }
}

/// The inside of the reference that `text` starts with, after its `$`, and what follows it.
fn reference(text: &str) -> (&str, &str) {
    let (open, close) = match text.chars().next() {
        Some('(') => ('(', ')'),
        Some('{') => ('{', '}'),
        other => return text.split_at(other.map_or(0, char::len_utf8)),
    };
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        depth += i32::from(c == open) - i32::from(c == close);
        if depth == 0 {
            return (&text[1..at], &text[at + 1..]);
        }
    }
    (&text[1..], "")
}

impl Make<'_, '_> {
    pub fn expand(&mut self, mut text: &str) -> Judged<String> {
        self.judge.spend(text.len(), &self.position)?;
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            let (inside, after) = reference(rest);
            self.judge.descend(&self.position)?;
            let value = if inside == "$" { "$".to_owned() } else { self.evaluate(inside)? };
            self.judge.ascend();
            self.judge.spend(value.len(), &self.position)?;
            expanded.extend([before, &value]);
            text = after;
        }
        Ok(expanded + text)
    }

    pub fn value(&mut self, name: &str) -> Judged<String> {
        // While a variable is being expanded it is unknown, so one that names itself ends.
        let Some(source) = self.variables.remove(name) else {
            let is_name = name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            return Ok(if is_name { format!("${{{name}}}") } else { GAP.to_owned() });
        };
        let value = self.expand(&source);
        self.variables.insert(name.to_owned(), source);
        value
    }

    fn evaluate(&mut self, inside: &str) -> Judged<String> {
        match split_outside(inside, " \t:") {
            Some((name, ':', change)) => {
                let (name, change) = (self.expand(name)?, self.expand(change)?);
                let (from, to) = change.split_once('=').unwrap_or_default();
                let any = if from.contains('%') { "" } else { "%" };
                let words = self.value(&name)?;
                self.text_function(
                    "patsubst",
                    &[format!("{any}{from}"), format!("{any}{to}"), words],
                )
            }
            Some((function, _, arguments)) => self.function(function, arguments.trim_start()),
            None => {
                let name = self.expand(inside)?;
                self.value(&name)
            }
        }
    }

    fn function(&mut self, name: &str, mut text: &str) -> Judged<String> {
        if name == "shell" {
            let code = self.expand(text)?;
            return Ok(match run_line(self.judge, &code, &self.folder, &self.position)? {
                Stream::Text(word) if word.form <= Form::Glob => {
                    word.text.trim().replace('\n', " ")
                }
                printed if printed.is_download() => "$(curl)".to_owned(),
                _ => GAP.to_owned(),
            });
        }
        let mut sources = Vec::new();
        while let Some((argument, _, rest)) = split_outside(text, ",") {
            sources.push(argument);
            text = rest;
        }
        sources.push(text);
        match (name, &sources[..]) {
            ("foreach", [variable, list, body @ ..]) => {
                let (body, mut results) = (body.join(","), Vec::new());
                for item in self.expand(list)?.split_whitespace() {
                    self.set(variable.trim(), item);
                    results.push(self.expand(&body)?);
                }
                Ok(results.join(" "))
            }
            ("if", [condition, then, otherwise @ ..]) => {
                let holds = !self.expand(condition)?.trim().is_empty();
                self.expand(&if holds { (*then).to_owned() } else { otherwise.join(",") })
            }
            _ => {
                let arguments = sources.iter().map(|source| self.expand(source));
                let arguments = arguments.collect::<Judged<Vec<_>>>()?;
                self.expanded_function(name, &arguments)
            }
        }
    }

    fn expanded_function(&mut self, name: &str, arguments: &[String]) -> Judged<String> {
        match (name, arguments) {
            ("call", [function, values @ ..]) => {
                for (value, number) in values.iter().zip(1..) {
                    self.set(&number.to_string(), value);
                }
                self.value(function.trim())
            }
            ("eval", _) => {
                let position = self.position.clone();
                let file = position.split(':').next().unwrap_or_default();
                self.read(file, &arguments.join(","))?;
                self.position = position;
                Ok(String::new())
            }
            ("info" | "warning" | "error", _) => Ok(String::new()),
            _ => self.text_function(name, arguments),
        }
    }

    fn text_function(&mut self, name: &str, arguments: &[String]) -> Judged<String> {
        let Some((list, fixed)) = arguments.split_last() else { return Ok(String::new()) };
        let words = list.split_whitespace();
        let uses = if name == "subst" {
            list.matches(&*arguments[0]).count()
        } else {
            words.clone().count()
        };
        let added: usize = fixed.iter().map(String::len).sum();
        self.judge.spend(uses.saturating_mul(added).min(usize::MAX / 2), &self.position)?;
        let each = |change: &dyn Fn(&str) -> String| {
            words.clone().map(change).collect::<Vec<_>>().join(" ")
        };
        let folder_length = |word: &str| word.rfind('/').map_or(0, |at| at + 1);
        Ok(match (name, fixed) {
            ("wildcard" | "strip" | "sort" | "abspath" | "realpath", []) => each(&str::to_owned),
            ("firstword", []) => words.clone().next().unwrap_or_default().to_owned(),
            ("notdir", []) => each(&|word| word[folder_length(word)..].to_owned()),
            ("basename", []) => {
                each(&|word| word.rsplit_once('.').map_or(word, |halves| halves.0).into())
            }
            ("subst", [from, to]) if !from.is_empty() => list.replace(from, to),
            ("addprefix", [prefix]) => each(&|word| format!("{prefix}{word}")),
            ("addsuffix", [suffix]) => each(&|word| format!("{word}{suffix}")),
            ("patsubst", [from, to]) => each(&|word| {
                let stem = stem(from.trim(), word).or(word.contains('$').then_some(word));
                stem.map_or(word.to_owned(), |stem| to.trim().replacen('%', stem, 1))
            }),
            ("filter" | "filter-out", [patterns]) => each(&|word| {
                let fits = patterns.split_whitespace().any(|pattern| stem(pattern, word).is_some());
                let stays = fits == (name == "filter") || word.contains('$');
                if stays { word.to_owned() } else { String::new() }
            }),
            _ => GAP.to_owned(),
        })
    }
}
