//! Tells options from operands, as `getopt` does.
//!
//! Here and in the tables, a set of names is one string, such as `-r|-R|--recursive`.

use std::collections::BTreeSet;

use crate::invocation::Word;

/// Whether `name` is in the set `names`.
pub fn among(names: &str, name: &str) -> bool {
    // Searching is much quicker than splitting, and most names are not there.
    !name.is_empty() && names.contains(name) && names.split('|').any(|known| known == name)
}

/// Whether `text` fits one of `patterns`, in any letter case. `*` is any text, `?` any byte, and
/// `␣` a space.
pub fn fits(patterns: &str, text: &str) -> bool {
    let fits = |pattern: &[u8]| match pattern.is_ascii() {
        true => fits_one(pattern, text.as_bytes()),
        false => {
            fits_one(String::from_utf8_lossy(pattern).replace('␣', " ").as_bytes(), text.as_bytes())
        }
    };
    let Some(first) = text.bytes().next() else { return false };
    let may_fit = |pattern: &&[u8]| {
        pattern.first().is_some_and(|start| {
            start.eq_ignore_ascii_case(&first) || !start.is_ascii() || b"*?".contains(start)
        })
    };
    patterns.as_bytes().split(|&byte| byte == b'|').filter(may_fit).any(fits)
}

fn fits_one(pattern: &[u8], text: &[u8]) -> bool {
    let (mut at, mut read, mut last_star) = (0, 0, None);
    while read < text.len() {
        match (pattern.get(at), last_star) {
            (Some(b'*'), _) => (at, last_star) = (at + 1, Some((at + 1, read))),
            (Some(byte), _) if *byte == b'?' || byte.eq_ignore_ascii_case(&text[read]) => {
                (at, read) = (at + 1, read + 1)
            }
            (_, Some((after, from))) => {
                (at, read, last_star) = (after, from + 1, Some((after, from + 1)))
            }
            (_, None) => return false,
        }
    }
    pattern[at..].iter().all(|&byte| byte == b'*')
}

/// A program's arguments, sorted.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    /// Each option, with its value if it has one. `-rf` gives `-r`, `-f` and also `-rf`.
    options: Vec<(String, Option<Word>)>,
    /// The operand after each option that is not known to take a value, by the option's index.
    followers: Vec<(usize, &'a Word)>,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Operand<'a> {
    pub word: &'a Word,
    /// It follows an option that is not known to take a value, but might.
    pub may_be_value: bool,
}

impl<'a> Arguments<'a> {
    /// Reads all of `words`. The options in `valued` take a value.
    pub fn parse(mut words: &'a [Word], valued: &str) -> Self {
        let mut arguments = Self::default();
        loop {
            let before = arguments.options.len();
            let (rest, ended) = arguments.take_options(words, valued);
            let operand = |word, may_be_value| Operand { word, may_be_value };
            let Some((word, rest)) = rest.split_first().filter(|_| !ended) else {
                arguments.operands.extend(rest.iter().map(|word| operand(word, false)));
                return arguments;
            };
            let open = arguments.options[before..].last().is_some_and(|(_, value)| value.is_none());
            arguments.followers.extend(open.then(|| (arguments.options.len() - 1, word)));
            arguments.operands.push(operand(word, open));
            words = rest;
        }
    }

    /// Reads the options that come before the first operand, and returns the words after them.
    pub fn leading(words: &'a [Word], valued: &str) -> (Self, &'a [Word]) {
        let mut arguments = Self::default();
        let (rest, _) = arguments.take_options(words, valued);
        (arguments, rest)
    }

    /// Returns the remaining words, and whether `--` ended the options.
    fn take_options(&mut self, mut words: &'a [Word], valued: &str) -> (&'a [Word], bool) {
        while let Some((word, rest)) = words.split_first() {
            if word.text == "--" {
                self.options.extend((!rest.is_empty()).then(|| ("--".to_owned(), None)));
                return (rest, true);
            }
            if word.text.len() < 2 || !word.text.starts_with('-') {
                break;
            }
            words = rest;
            let wants_value = self.take_option(word, valued);
            if wants_value && let Some((value, rest)) = words.split_first() {
                self.options.last_mut().into_iter().for_each(|last| last.1 = Some(value.clone()));
                words = rest;
            }
        }
        (words, false)
    }

    /// Returns whether the next word is the option's value.
    fn take_option(&mut self, word: &Word, valued: &str) -> bool {
        let text = word.text.as_str();
        if !text.starts_with("--") && !among(valued, text) {
            let mut seen = BTreeSet::new();
            let letters = text.char_indices().skip(1).take_while(|(_, letter)| *letter != '=');
            for (at, letter) in letters.filter(|(_, letter)| seen.insert(*letter)) {
                let (name, rest) = (format!("-{letter}"), &text[at + letter.len_utf8()..]);
                if among(valued, &name) {
                    self.options.push((name, (!rest.is_empty()).then(|| word.with_text(rest))));
                    return rest.is_empty();
                }
                self.options.push((name, None));
            }
        }
        self.options.push(match text.split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(word.with_text(value))),
            None => (text.to_owned(), None),
        });
        among(valued, text)
    }

    /// Whether one of `names` is given, spelled out in full.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| among(names, name))
    }

    /// As [`Self::has`], or shortened, as `--rec` is for `--recursive`.
    pub fn may_have(&self, names: &str) -> bool {
        let long = self.options.iter().filter(|(name, _)| name.starts_with("--") && name.len() > 2);
        let mut long = long.map(|(name, _)| name.as_str());
        self.has(names) || long.any(|name| names.split('|').any(|full| full.starts_with(name)))
    }

    /// As [`Self::has`], for those of `names` that end in `*`, or any of them exactly.
    pub fn has_like(&self, names: &str) -> bool {
        let is_like = |given: &str, name: &str| {
            name.strip_suffix('*').map_or(given == name, |stem| given.starts_with(stem))
        };
        self.options.iter().any(|(given, _)| names.split('|').any(|name| is_like(given, name)))
    }

    /// What may be the value of one of `names`, where it is not known which options take one.
    pub fn possible_values(&self, names: &str) -> impl Iterator<Item = &str> {
        let following =
            self.followers.iter().filter(move |(index, _)| among(names, &self.options[*index].0));
        let short = names.split('|').filter(|name| name.len() == 2);
        // As in `-XDELETE`.
        let attached = short.flat_map(|name| {
            self.options.iter().filter_map(move |(given, _)| given.strip_prefix(name))
        });
        self.values(names)
            .chain(following.map(|(_, word)| *word))
            .map(|word| word.text.as_str())
            .chain(attached)
    }

    /// The values given to any of `names`.
    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        let given = self.options.iter().filter(move |(name, _)| among(names, name));
        given.filter_map(|(_, value)| value.as_ref())
    }

    pub fn words(&self) -> impl Iterator<Item = &'a Word> {
        self.operands.iter().map(|operand| operand.word)
    }
}
