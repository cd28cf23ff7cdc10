//! Tells which way a condition goes, where a script's arguments leave no doubt.
//!
//! Each function returns nothing unless it is sure, and then every branch is taken.

use super::Shell;
use crate::Judged;
use crate::invocation::{Form, Word};
use crate::shells::posix::scope::PARAMETERS;
use crate::shells::posix::syntax::Arm;

impl Shell<'_, '_> {
    /// The positional parameters, if it is known just how many there are.
    pub fn counted_parameters(&self) -> Option<usize> {
        let all = self.scope.get(PARAMETERS)?;
        all.iter().all(|word| word.form == Form::Literal && !word.many).then_some(all.len())
    }

    /// Whether `argv` succeeds, if it is a test that only compares what is known.
    pub fn outcome(&self, argv: &[Word]) -> Option<bool> {
        let name = argv.first().filter(|_| self.trusts_values)?.text.as_str();
        if !matches!(name, "test" | "[" | "[[" | "contains")
            || self.scope.functions.contains_key(name)
        {
            return None;
        }
        let words: Vec<_> = argv.iter().map(certain).collect::<Option<_>>()?;
        match words[..] {
            ["test", ref test @ ..] | ["[", ref test @ .., "]"] => compare(test),
            ["[[", left, operator @ ("=" | "==" | "!="), pattern, "]]"] => {
                // Its quotes are gone, so a wildcard that fits may have been plain text.
                let fits = matches(pattern, left)?;
                (fits == (left == pattern)).then_some(fits == (operator != "!="))
            }
            ["[[", ref test @ .., "]]"] if test.len() < 4 => compare(test),
            ["contains", "--", item, ref list @ ..] => Some(list.contains(&item)),
            ["contains", item, ref list @ ..] if !item.starts_with('-') => {
                Some(list.contains(&item))
            }
            _ => None,
        }
    }

    /// Whether `subject` fits one of the patterns of `arm`.
    pub fn selects(&mut self, subject: &Word, arm: &Arm) -> Judged<Option<bool>> {
        let mut outcome = Some(false);
        for written in &arm.patterns {
            let pattern = self.expand_value(written)?;
            // Only fish takes a wildcard in quotes for one.
            let is_plain = self.is_fish || !written.contains(['"', '\'', '\\']);
            let fits = certain(subject).zip(certain(&pattern)).and_then(|(subject, pattern)| {
                let is_list = self.is_fish && (written.contains(['$', '{', '`', '[']));
                let fits = matches(pattern, subject).filter(|_| !is_list)?;
                (is_plain || fits == (subject == pattern)).then_some(fits)
            });
            outcome = if fits == Some(true) || outcome == Some(false) { fits } else { outcome };
        }
        Ok(outcome.filter(|_| self.trusts_values))
    }
}

/// A path is left out, since `$0` and `$PWD` may be spelled otherwise when the script runs.
fn certain(word: &Word) -> Option<&str> {
    (word.form == Form::Literal && !word.many && !word.text.contains('/')).then_some(&word.text)
}

fn matches(pattern: &str, text: &str) -> Option<bool> {
    let is_simple = pattern.len() + text.len() < 256
        && pattern.matches('*').count() < 3
        && !pattern.contains(['(', ':', '^', '\\', '<']);
    if !pattern.contains(['*', '?', '[', '(', '<']) {
        return Some(pattern == text);
    }
    Some(glob::Pattern::new(pattern).ok().filter(|_| is_simple)?.matches(text))
}

fn compare(test: &[&str]) -> Option<bool> {
    match *test {
        [text] | ["-n", text] => Some(!text.is_empty()),
        ["-z" | "!", text] => Some(text.is_empty()),
        [left, "=" | "==", right] => Some(left == right),
        [left, "!=", right] => Some(left != right),
        [left, operator, right] => {
            // To `[[`, a leading zero means octal.
            let number = |text: &str| text.parse::<i64>().ok().filter(|n| n.to_string() == text);
            let order = number(left)?.cmp(&number(right)?);
            match operator {
                "-eq" => Some(order.is_eq()),
                "-ne" => Some(order.is_ne()),
                "-lt" => Some(order.is_lt()),
                "-le" => Some(order.is_le()),
                "-gt" => Some(order.is_gt()),
                "-ge" => Some(order.is_ge()),
                _ => None,
            }
        }
        _ => None,
    }
}
