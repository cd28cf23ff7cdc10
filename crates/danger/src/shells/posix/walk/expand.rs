//! Turns words as they are written into the arguments that a program gets, judging each
//! substitution on the way.

use super::Shell;
use crate::Judged;
use crate::invocation::{Form, Stream, Word};
use crate::secrecy::is_secret_variable;
use crate::shells::posix::braces;
use crate::shells::posix::parser::Limits;
use crate::shells::posix::parser::words::{
    end_of_piece, name_length, past_group, unescape, unquote,
};
use crate::shells::posix::scope::{PARAMETERS, unknown_like};

/// Where a piece of a word stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Bare,
    /// An assignment's value, which is neither split nor matched against files.
    Value,
    DoubleQuotes,
    Heredoc,
}

/// The arguments that one word has given so far.
#[derive(Default)]
struct Fields {
    done: Vec<Word>,
    current: Option<Word>,
}

impl Fields {
    fn push(&mut self, piece: &Word) {
        self.current.get_or_insert_default().append(piece);
    }

    fn push_text(&mut self, text: &str) {
        self.current.get_or_insert_default().text += text;
    }

    /// Adds text in which wildcards count.
    fn push_bare(&mut self, text: &str, form: Form) {
        let word = self.current.get_or_insert_default();
        word.text += text;
        let wild = text.contains(['*', '?', '(']) || (text.contains(']') && word.text.len() > 2);
        word.form = word.form.max(form).max(if wild { Form::Glob } else { Form::Literal });
    }

    fn split(&mut self) {
        self.done.extend(self.current.take());
    }

    fn finish(mut self) -> Vec<Word> {
        self.split();
        self.done
    }
}

impl Shell<'_, '_> {
    pub fn expand_all(&mut self, words: &[impl AsRef<str>]) -> Judged<Vec<Word>> {
        let mut all = Vec::with_capacity(words.len());
        for word in words {
            all.extend(self.expand(word.as_ref())?);
        }
        Ok(all)
    }

    pub fn expand(&mut self, word: &str) -> Judged<Vec<Word>> {
        if !word.contains('{') {
            return self.fields(word, Context::Bare);
        }
        let (choices, work) = braces::expand(word).map_err(|fault| fault.blame(word))?;
        self.judge.spend(work, word)?;
        let mut all = Vec::new();
        for choice in choices {
            all.extend(self.fields(&choice, Context::Bare)?);
        }
        Ok(all)
    }

    /// Expands the value of an assignment.
    pub fn expand_value(&mut self, word: &str) -> Judged<Word> {
        Ok(Word::joined(&self.fields(word, Context::Value)?))
    }

    /// Expands text in which quotes are plain characters.
    pub fn expand_text(&mut self, text: &str) -> Judged<Word> {
        Ok(Word::joined(&self.fields(text, Context::Heredoc)?))
    }

    fn fields(&mut self, mut word: &str, context: Context) -> Judged<Vec<Word>> {
        self.judge.spend(word.len(), word)?;
        let mut fields = Fields::default();
        if let (Some(rest), true) = (word.strip_prefix('~'), context != Context::Heredoc) {
            let (user, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            if name_length(user) == user.len() {
                let home = self.variable(if user.is_empty() { "HOME" } else { "_" }, word)?;
                fields.push(&Word::joined(&home));
                word = path;
            }
        }
        self.pieces(word, context, &mut fields)?;
        Ok(fields.finish())
    }

    fn pieces(&mut self, text: &str, context: Context, fields: &mut Fields) -> Judged {
        let quoted = matches!(context, Context::DoubleQuotes | Context::Heredoc);
        let mut at = 0;
        while at < text.len() {
            let mut end =
                end_of_piece(text, at, quoted, Limits::FULL).map_err(|fault| fault.blame(text))?;
            let piece = &text[at..end];
            let inner = |skip: usize| &piece[skip..piece.len() - 1];
            match piece.as_bytes() {
                b"\\\n" => {}
                [b'\\', b'$' | b'`' | b'\\'] => fields.push_text(&piece[1..]),
                b"\\\"" if context == Context::DoubleQuotes => fields.push_text("\""),
                [b'\\', _, ..] => fields.push_text(if quoted { piece } else { &piece[1..] }),
                [b'\'', _, ..] => fields.push_text(inner(1)),
                [b'$', b'\'', ..] => {
                    fields.push_text(unescape(inner(2)).split('\0').next().unwrap_or_default());
                }
                b"\"\"" => fields.push_text(""),
                [b'"', _, ..] => self.pieces(inner(1), Context::DoubleQuotes, fields)?,
                [b'<' | b'>', b'(', ..] => fields.push(&self.process_substitution(piece)?),
                b"$" => {
                    let rest = &text[end..];
                    let special =
                        rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?!-".contains(c));
                    let name = &rest[..if special { 1 } else { name_length(rest) }];
                    end += name.len();
                    if !name.is_empty() {
                        let value = self.variable(name, text)?;
                        self.insert(&value, context, fields)?;
                    } else if quoted || !rest.starts_with('"') {
                        fields.push_text("$");
                    }
                }
                [b'$' | b'`', ..] => {
                    let value = self.expansion(piece, context)?;
                    self.insert(&value, context, fields)?;
                }
                _ if context == Context::Bare => fields.push_bare(piece, Form::Literal),
                _ => fields.push_text(piece),
            }
            at = end;
        }
        Ok(())
    }

    /// Adds an expansion's value, split into fields unless it is quoted.
    fn insert(&mut self, value: &[Word], context: Context, fields: &mut Fields) -> Judged {
        // In fish, an empty list in quotes is an empty word.
        if self.is_fish && context != Context::Bare {
            fields.push_text("");
        }
        let separators = self.scope.get("IFS").map(|value| Word::joined(&value).text);
        let separators = if self.is_fish { "\n" } else { separators.as_deref().unwrap_or(" \t\n") };
        for (index, word) in value.iter().enumerate() {
            self.judge.spend((word.text.len() + 1) * separators.len(), &word.text)?;
            if index > 0 && self.is_fish && context != Context::Bare {
                fields.push_text(" ");
            } else if index > 0 {
                fields.split();
            }
            if context != Context::Bare {
                fields.push(word);
                continue;
            }
            for (index, part) in word.text.split(|c| separators.contains(c)).enumerate() {
                if index > 0 {
                    fields.split();
                }
                if !part.is_empty() || !word.is_known() && word.text.is_empty() {
                    fields.push_bare(part, word.form);
                    fields.push(&word.with_text(""));
                }
            }
        }
        Ok(())
    }

    fn expansion(&mut self, piece: &str, context: Context) -> Judged<Vec<Word>> {
        let inner = |skip: usize| &piece[skip..piece.len() - 1];
        let is_arithmetic = || past_group(piece, 2, Limits::FULL) == Ok(piece.len() - 1);
        let code = match piece.as_bytes() {
            b"$$" => return Ok(vec![Word::unknown("_")]),
            [b'$', b'[', ..] => return self.arithmetic(inner(2)),
            [b'$', b'(', b'(', ..] if is_arithmetic() => return self.arithmetic(inner(2)),
            [b'$', b'{', b' ' | b'\t' | b'\n' | b'|', ..] => inner(3).to_owned(),
            [b'$', b'{', ..] => {
                return self.nested(piece, |shell| shell.parameter(inner(2), context));
            }
            [b'$', ..] => inner(2).to_owned(),
            _ if context == Context::DoubleQuotes => unquote(inner(1), &['$', '`', '\\', '"']),
            _ => unquote(inner(1), &['$', '`', '\\']),
        };
        let mut value = match self.subshell(piece, |shell| shell.script(&code))? {
            // As in `$(< file)`.
            Stream::Empty if code.trim_start().starts_with('<') => {
                self.subshell(piece, |shell| shell.script(&format!("cat {code}")))?.to_word()
            }
            printed => printed.to_word(),
        };
        value.many |= context == Context::Bare && !value.is_known();
        Ok(vec![value])
    }

    fn arithmetic(&mut self, expression: &str) -> Judged<Vec<Word>> {
        self.nested(expression, |shell| shell.expand_text(expression))?;
        if ["=", "++", "--"].iter().any(|assigns| expression.contains(assigns)) {
            self.lose_track();
        }
        Ok(vec![Word { text: "0".into(), ..Word::unknown("") }])
    }

    fn process_substitution(&mut self, piece: &str) -> Judged<Word> {
        // What `>(...)` reads is whatever the command writes there.
        let fed = if self.stdin.is_download() { Stream::Download } else { Stream::Unknown };
        let outer = piece.starts_with('>').then(|| std::mem::replace(&mut self.stdin, fed));
        let printed = self.subshell(piece, |shell| shell.script(&piece[2..piece.len() - 1]))?;
        if let Some(stdin) = outer {
            self.stdin = stdin;
        }
        Ok(self.judge.pipe_of(printed))
    }

    /// The value of `${expression}`.
    fn parameter(&mut self, expression: &str, context: Context) -> Judged<Vec<Word>> {
        let digits = expression.bytes().take_while(u8::is_ascii_digit).count();
        let special = usize::from(expression.starts_with(['@', '*']));
        let (name, operation) =
            expression.split_at(name_length(expression).max(digits).max(special));
        match operation {
            "" => return self.variable(name, expression),
            "[0]" if name == "BASH_SOURCE" => return self.variable(name, expression),
            "[@]" | "[*]" => return self.list(name, expression),
            _ if self.is_fish => {
                if let Some(items) = self.slice(name, operation.trim_matches(['[', ']'])) {
                    return Ok(items);
                }
            }
            _ => {}
        }
        let value = self.variable(name, expression)?;
        let is_empty = value.iter().all(|word| *word == Word::default());
        let mut operand = |text| match context {
            Context::Bare | Context::Value => self.expand_value(text),
            Context::DoubleQuotes => self.expand_text(text).map(without_quotes),
            Context::Heredoc => self.expand_text(text),
        };
        let operation = operation.strip_prefix(':').unwrap_or(operation);
        let Some(default) = operation.strip_prefix(['-', '=']) else {
            // Quotes do not protect a substitution in a subscript or an offset.
            let rest = self.expand_text(operation)?;
            if operation.contains("<(") || operation.contains(">(") {
                self.expand_value(operation)?;
            }
            let whole = operation.starts_with('?') && !is_empty;
            return Ok(if whole {
                value
            } else {
                vec![unknown_like("_", &[value, vec![rest]].concat())]
            });
        };
        let default = operand(default)?;
        let is_absent = name.parse().is_ok_and(|position: usize| {
            self.counted_parameters().is_some_and(|count| count < position)
        });
        let is_given = name.parse::<usize>().is_ok() && value.iter().all(Word::is_known);
        Ok(match self.scope.get(name) {
            _ if is_absent => vec![default],
            _ if is_given && !is_empty => value,
            Some(_) if value.iter().any(|word| !word.text.is_empty()) => value,
            _ => {
                let guess = Word { form: default.form.max(Form::Unknown), ..default };
                if operation.starts_with('=') {
                    self.scope.set(name, vec![guess.clone()]);
                }
                // An empty default says nothing of what the variable holds.
                if guess.text.is_empty() || is_secret_variable(name) || name == "TMPDIR" {
                    value
                } else {
                    vec![guess]
                }
            }
        })
    }

    fn variable(&mut self, name: &str, source: &str) -> Judged<Vec<Word>> {
        if matches!(name, "@" | "*") {
            return self.list(PARAMETERS, source);
        }
        let value = match name.parse::<usize>() {
            _ if matches!(name, "0" | "BASH_SOURCE") => self.judge.disk.script_path.clone(),
            _ if name == "#" => {
                self.counted_parameters().map(|count| Word::literal(count.to_string()))
            }
            Ok(position) if self.counted_parameters().is_some_and(|count| count < position) => {
                Some(Word::default())
            }
            Ok(position) => self.scope.get(PARAMETERS).and_then(|all| {
                let before = all.get(..position.checked_sub(1)?)?;
                all.get(position - 1).filter(|_| !before.iter().any(|word| word.many)).cloned()
            }),
            Err(_) => self.scope.get(name).map(|all| all.first().cloned().unwrap_or_default()),
        };
        let value = value.unwrap_or_else(|| Word::unknown(name));
        self.judge.spend(value.text.len(), source)?;
        Ok(vec![value])
    }

    fn list(&mut self, name: &str, source: &str) -> Judged<Vec<Word>> {
        let Some(all) = self.scope.get(name) else { return Ok(vec![Word::unknown(name)]) };
        self.judge.spend(all.iter().map(|word| word.text.len() + 16).sum(), source)?;
        Ok(all.to_vec())
    }
}

fn without_quotes(word: Word) -> Word {
    word.with_text(word.text.replace('"', ""))
}
