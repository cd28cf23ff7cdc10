//! Binds a cmdlet's arguments to its parameters, whose names may be shortened.

use super::scanner::is_name;
use super::value::{self, Item, Value};
use crate::invocation::{Form, Word};

/// Parameters that take no value.
const SWITCHES: &str = "recurse|force|whatif|wi|confirm|verbose|debug|passthru|append|noclobber|\
    nonewline|raw|wait|directory|file|hidden|nonewwindow|usebasicparsing|asplaintext|asbytestream|\
    quiet|simplematch|casesensitive|notmatch|allmatches|list|container|asjob|asynchronous|unique|\
    skipcertificatecheck|usedefaultcredentials|compress|update|resolve|readonly|system|?";

#[derive(Clone)]
pub enum Argument {
    /// `-Name`, or `-Name:value`.
    Name(String, Option<Value>),
    Value(Value),
    /// Values with commas between, which a native program gets as one word.
    List(Value),
}

impl Argument {
    /// An argument that comes from a list, where a parameter is only text that looks like one.
    pub fn passed_on(item: Item) -> Self {
        match item.word().text.strip_prefix('-') {
            Some(name) if name.chars().all(is_name) => Self::Name(name.to_owned(), None),
            _ => Self::Value(vec![item]),
        }
    }

    /// What a native program would be given.
    pub fn words(&self) -> Vec<Word> {
        match self {
            Self::Name(name, None) => vec![Word::literal(format!("-{name}"))],
            Self::Name(name, Some(value)) => {
                let value = value::text(value);
                vec![value.with_text(format!("-{name}:{}", value.text))]
            }
            Self::Value(value) => value::words(value).into_iter().map(as_pattern).collect(),
            Self::List(value) => {
                let texts: Vec<_> = value.iter().map(|item| item.word().text).collect();
                vec![value::text(value).with_text(texts.join(","))]
            }
        }
    }

    pub fn items(&self) -> Value {
        match self {
            Self::Value(value) | Self::List(value) => value.clone(),
            Self::Name(..) => self.words().into_iter().map(Item::Text).collect(),
        }
    }
}

/// Quotes do not stop a wildcard, since the command itself expands it.
pub fn as_pattern(mut word: Word) -> Word {
    if word.text.contains(['*', '?']) {
        word.form = word.form.max(Form::Glob);
    }
    word
}

pub struct Parameters<'a> {
    /// Names are in lower case. A switch has no value, unless it follows a colon.
    named: Vec<(String, Option<&'a [Item]>)>,
    pub positional: Vec<&'a [Item]>,
}

fn shortens(given: &str, names: &str) -> bool {
    !given.is_empty() && names.split('|').any(|name| name.starts_with(given))
}

impl<'a> Parameters<'a> {
    /// The names in `valued` take a value, even if shortened so far that they look like a switch.
    pub fn sort(arguments: &'a [Argument], valued: &str) -> Self {
        let mut sorted = Self { named: Vec::new(), positional: Vec::new() };
        let mut wants_value = false;
        for argument in arguments {
            match (argument, sorted.named.last_mut().filter(|_| wants_value)) {
                (Argument::Name(name, value), _) => {
                    let name = name.to_lowercase();
                    wants_value =
                        value.is_none() && (shortens(&name, valued) || !shortens(&name, SWITCHES));
                    sorted.named.push((name, value.as_deref()));
                    continue;
                }
                (Argument::Value(value) | Argument::List(value), Some(last)) => {
                    last.1 = Some(value)
                }
                (Argument::Value(value) | Argument::List(value), None) => {
                    sorted.positional.push(value);
                }
            }
            wants_value = false;
        }
        sorted
    }

    fn given(&self, names: &str) -> impl Iterator<Item = Option<&'a [Item]>> {
        self.named
            .iter()
            .filter(move |(given, _)| shortens(given, names))
            .map(|parameter| parameter.1)
    }

    /// Whether one of `names` is given, and may be on.
    pub fn has(&self, names: &str) -> bool {
        self.given(names)
            .any(|value| value.is_none_or(|items| value::text(items) != Word::literal("false")))
    }

    /// Whether it is certain that the cmdlet only says what it would do.
    pub fn only_rehearses(&self) -> bool {
        self.named.iter().any(|(name, value)| {
            let is_on = value.is_none_or(|items| value::text(items) == Word::literal("true"));
            is_on && name != "w" && shortens(name, "whatif|?")
        })
    }

    pub fn named(&self, names: &str) -> Value {
        self.given(names).flatten().flatten().cloned().collect()
    }

    /// The value given to one of `names`, or else the one at `position`.
    pub fn get(&self, names: &str, position: usize) -> Value {
        match (self.named(names), self.positional.get(position)) {
            (named, Some(value)) if named.is_empty() => value.to_vec(),
            (named, _) => named,
        }
    }

    /// The value of a second parameter, which moves up if the `first` is given by name.
    pub fn second(&self, names: &str, first: &str) -> Value {
        self.get(names, usize::from(self.named(first).is_empty()))
    }

    pub fn values(&self) -> Value {
        let named = self.named.iter().filter_map(|parameter| parameter.1);
        named.chain(self.positional.iter().copied()).flatten().cloned().collect()
    }
}
