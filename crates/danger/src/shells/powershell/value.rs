//! What is known of the objects that a script handles.

use std::rc::Rc;

use super::syntax::Block;
use crate::invocation::{Form, Stream, Word};
use crate::secrecy::holds_secret;

/// Nothing, one object or many, as in a pipeline.
pub type Value = Vec<Item>;

#[derive(Clone)]
pub enum Item {
    /// A string, or a file by its path.
    Text(Word),
    /// Any number of lines or objects.
    Content(Stream),
    Block(Rc<Block>),
    /// The entries, with keys in lower case, and their weight.
    Table(Rc<[(String, Value)]>, usize),
    /// A .NET type or an object of it, in lower case and without `system.`.
    Object(String),
}

impl Item {
    pub fn word(&self) -> Word {
        match self {
            Self::Text(word) => word.clone(),
            Self::Content(stream) => Word { many: true, ..stream.to_word() },
            // Whoever is given the table is given any secret in it.
            Self::Table(entries, _) => {
                let mut words = entries.iter().flat_map(|entry| &entry.1).filter_map(Self::as_text);
                words.find(|word| holds_secret(word)).cloned().unwrap_or_else(|| Word::unknown("_"))
            }
            Self::Block(_) | Self::Object(_) => Word::unknown("_"),
        }
    }

    fn as_text(&self) -> Option<&Word> {
        if let Self::Text(word) = self { Some(word) } else { None }
    }
}

pub fn literal(text: impl Into<String>) -> Value {
    vec![Item::Text(Word::literal(text))]
}

pub fn unknown() -> Value {
    vec![Item::Text(Word::unknown("_"))]
}

pub fn content(stream: Stream) -> Value {
    match stream {
        Stream::Empty => Vec::new(),
        Stream::Text(_) => vec![Item::Text(stream.to_word())],
        _ => vec![Item::Content(stream)],
    }
}

pub fn words(value: &[Item]) -> Vec<Word> {
    value.iter().map(Item::word).collect()
}

/// The value as one string.
pub fn text(value: &[Item]) -> Word {
    Word::joined(&words(value))
}

/// The value as `source` would print it, a line for each item.
pub fn stream(value: &[Item], source: &str) -> Stream {
    let mut printed = Stream::Empty;
    for item in value {
        printed = printed.then(match (item, item.word()) {
            (Item::Content(stream), _) => stream.clone(),
            (_, word) if holds_secret(&word) => return Stream::secret(source),
            (_, word) => Stream::Text(word.with_text(format!("{}\n", word.text))),
        });
    }
    printed
}

/// Something made from `value`, which is still a download or a secret if that was one.
pub fn derived(value: &[Item]) -> Value {
    let is_marked = |item: &&Item| {
        let word = item.word();
        word.form == Form::Download || holds_secret(&word)
    };
    value.iter().find(is_marked).map_or_else(unknown, |item| vec![item.clone()])
}

/// What copying the value costs, in the judge's fuel.
pub fn weight(value: &[Item]) -> usize {
    let bytes = |item: &Item| match item {
        Item::Text(word) => word.text.len(),
        Item::Content(stream) => stream.size(),
        Item::Table(_, weight) => *weight,
        Item::Object(name) => name.len(),
        Item::Block(_) => 0,
    };
    value.iter().map(|item| bytes(item) + size_of::<Item>()).sum()
}
