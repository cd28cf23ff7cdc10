//! Expands `%NAME%`, `!NAME!`, `%1` and a loop's `%a`.

use super::Shell;
use crate::invocation::{Form, Word};
use crate::{Judged, Place};

/// Longer text between two `%` signs is not a variable.
const MAX_NAME: usize = 128;

/// The value of an environment variable that the command does not set.
pub fn environment(place: &Place, name: &str) -> Word {
    let in_user = |rest| Word::literal(format!("{}{rest}", place.user().text));
    match name.to_uppercase().as_str() {
        "USERPROFILE" | "HOME" | "HOMEPATH" => in_user(""),
        "APPDATA" => in_user("/AppData/Roaming"),
        "LOCALAPPDATA" => in_user("/AppData/Local"),
        "WINDIR" | "SYSTEMROOT" => Word::literal("C:/Windows"),
        "COMSPEC" => Word::literal("cmd"),
        name => Word::unknown(name),
    }
}

impl Shell<'_, '_> {
    /// Each word that `raw` may become.
    pub(super) fn expand(&mut self, raw: &str, source: &str) -> Judged<Vec<Word>> {
        self.fill_in(&raw.replace('"', ""), source)
    }

    /// As [`Self::expand`], for text whose quotes are plain characters.
    pub(super) fn fill_in(&mut self, text: &str, source: &str) -> Judged<Vec<Word>> {
        let (mut words, mut rest) = (vec![Word::default()], text);
        while !rest.is_empty() {
            let (values, length) = self.variable(rest).unwrap_or_else(|| {
                let next = rest.char_indices().skip(1).find(|(_, c)| matches!(c, '%' | '!'));
                let length = next.map_or(rest.len(), |(at, _)| at);
                (vec![Word::literal(&rest[..length])], length)
            });
            let mut longer = Vec::new();
            for (word, value) in
                words.iter().flat_map(|word| values.iter().map(move |value| (word, value)))
            {
                self.judge.spend(word.text.len() + value.text.len(), source)?;
                let mut word = word.clone();
                word.append(value);
                longer.push(word);
            }
            (words, rest) = (longer, &rest[length..]);
        }
        for word in words.iter_mut().filter(|word| word.text.contains(['*', '?'])) {
            word.form = word.form.max(Form::Glob);
        }
        Ok(words)
    }

    /// The values of the variable that `text` starts with, and the length of its spelling.
    fn variable(&self, text: &str) -> Option<(Vec<Word>, usize)> {
        let sign = text.chars().next().filter(|c| matches!(c, '%' | '!'))?;
        let end = text[1..].bytes().take(MAX_NAME).position(|byte| char::from(byte) == sign);
        let name = end.map(|end| &text[1..=end]).filter(|name| {
            name.len() > 1
                && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && !name.contains(['\\', ' '])
        });
        let Some(name) = name else {
            return (sign == '%')
                .then(|| self.parameter(text).or_else(|| self.letter(text)))
                .flatten();
        };
        let values = match self.variables.get(&name.to_uppercase()) {
            Some(values) => values.clone(),
            None if name.eq_ignore_ascii_case("cd") => vec![self.cwd.clone()],
            None => vec![environment(self.judge.place, name)],
        };
        Some((values, name.len() + 2))
    }

    /// A variable whose name is one letter, as in `%x%`.
    fn letter(&self, text: &str) -> Option<(Vec<Word>, usize)> {
        let name = text.get(1..3)?.strip_suffix('%')?.to_uppercase();
        Some((self.variables.get(&name).cloned().unwrap_or_else(|| vec![Word::unknown(&name)]), 3))
    }

    /// `%1`, `%a` or `%%a`, perhaps with modifiers, as in `%~dp0`.
    fn parameter(&self, text: &str) -> Option<(Vec<Word>, usize)> {
        let start = if text.starts_with("%%") { 2 } else { 1 };
        let modifiers = match text[start..].strip_prefix('~') {
            Some(rest) => {
                rest.bytes().take(8).take_while(|letter| b"fdpnxsatz".contains(letter)).count() + 1
            }
            None => 0,
        };
        (start..=start + modifiers).rev().find_map(|at| {
            let name = text.get(at..=at)?;
            let values = match self.variables.get(&format!("%{name}")) {
                Some(values) => values.clone(),
                None if name == "0" => vec![self.cwd.with_text(format!("{}/", self.cwd.text))],
                None => name.parse::<u8>().ok().map(|_| vec![Word::unknown(name)])?,
            };
            Some((values, at + 1))
        })
    }
}
