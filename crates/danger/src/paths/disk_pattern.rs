//! A path with wildcards, which covers what it matches and all that is below that.

use glob::{MatchOptions, Pattern};

/// A pattern has at most this many parts, one for each bit of [`Progress`] but the last.
const MAX_PARTS: usize = 127;

#[derive(Debug, Clone, Default)]
pub struct PathPattern {
    /// `None` is `**`, which stands for any number of names.
    parts: Vec<Option<Pattern>>,
}

/// The parts of a pattern that the next name may be matched against, as bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress(u128);

/// A pattern for one name. What is not a valid one stands for itself.
pub fn name_pattern(text: &str) -> Pattern {
    Pattern::new(text).or_else(|_| Pattern::new(&Pattern::escape(text))).unwrap_or_default()
}

impl PathPattern {
    /// `names` as they are, followed by `patterns`.
    pub fn new<'a>(names: &[String], patterns: impl IntoIterator<Item = &'a str>) -> Self {
        let names = names.iter().map(|name| Some(name_pattern(&Pattern::escape(name))));
        let patterns = patterns.into_iter().filter(|part| !matches!(*part, "" | "."));
        let patterns = patterns.map(|part| (part != "**").then(|| name_pattern(part)));
        Self { parts: names.chain(patterns).take(MAX_PARTS).collect() }
    }

    pub fn start(&self) -> Progress {
        self.past_stars(1)
    }

    /// Goes down into `name`.
    pub fn step(&self, Progress(bits): Progress, name: &str) -> Progress {
        let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        let live = self.parts.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1);
        let next = live.map(|(at, part)| match part {
            None => 1 << at,
            Some(pattern) => u128::from(pattern.matches_with(name, any_case)) << (at + 1),
        });
        self.past_stars(next.fold(bits & 1 << self.parts.len(), |all, bit| all | bit))
    }

    fn past_stars(&self, bits: u128) -> Progress {
        let stars = self.parts.iter().enumerate().filter(|(_, part)| part.is_none());
        Progress(stars.fold(bits, |bits, (at, _)| bits | (bits >> at & 1) << (at + 1)))
    }

    pub fn is_complete(&self, Progress(bits): Progress) -> bool {
        bits >> self.parts.len() & 1 == 1
    }

    pub fn after<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Progress {
        names.into_iter().fold(self.start(), |progress, name| self.step(progress, name))
    }

    pub fn covers<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> bool {
        self.is_complete(self.after(names))
    }

    /// Whether it may match at any depth.
    pub fn floats(&self) -> bool {
        self.parts.contains(&None)
    }
}

impl Progress {
    /// Whether something further down could still match.
    pub fn is_alive(self) -> bool {
        self.0 != 0
    }
}
