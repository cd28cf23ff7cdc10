//! A command that the person has declared normal, such as `git push origin feature/*`.

use glob::Pattern;

use crate::arguments::{among, fits};
use crate::invocation::{Invocation, Word};
use crate::paths::disk_pattern::name_pattern;

/// The options of `git push` that change neither where it goes nor what it may overwrite.
pub const MILD_PUSH_OPTIONS: &str = "-u|--set-upstream|-v|--verbose|-q|--quiet|-n|--dry-run|--progress|\
    --porcelain|--atomic|--no-verify";
/// What makes other programs force or delete.
const HARSH_OPTIONS: &str = "--force*|--delete*|--prune*|--mirror";

#[derive(Debug, Clone)]
pub struct NormalRule(Vec<Pattern>);

impl NormalRule {
    pub fn new(rule: &str) -> Self {
        Self(rule.split_whitespace().map(name_pattern).collect())
    }

    /// Whether the call is the rule's, word for word. A last `*` stands for any more words.
    pub fn fits(&self, call: Invocation<'_>) -> bool {
        let is_open = self.0.len() > 1 && self.0.last().is_some_and(|last| last.as_str() == "*");
        let fixed = &self.0[..self.0.len() - usize::from(is_open)];
        let Some((start, more)) = call.argv.split_at_checked(fixed.len()) else { return false };
        let is_push = is_git_push(call);
        let fits = |(pattern, word): (&Pattern, &Word)| {
            pattern.as_str() == word.text
                || (pattern.matches(&word.text) && may_stand_for(pattern.as_str(), word, is_push))
        };
        fixed.iter().zip(start).all(fits)
            && more.iter().all(|word| is_open && may_stand_for("*", word, is_push))
    }

    pub fn has_wildcard(&self) -> bool {
        self.0.iter().any(|pattern| pattern.as_str().contains('*'))
    }
}

/// A wildcard stands for a name. It never adds a force, a delete or a way out of a folder.
fn may_stand_for(pattern: &str, word: &Word, is_push: bool) -> bool {
    let text = word.text.as_str();
    let adds = |mark: char| text.matches(mark).count() > pattern.matches(mark).count();
    let is_harsh = match text.chars().next() {
        Some('-') if pattern.contains('=') => false,
        Some('-') if is_push => !among(MILD_PUSH_OPTIONS, text),
        Some('-') => fits(HARSH_OPTIONS, text),
        // In `+from:to` the plus forces, and the colon names another branch or deletes one.
        first => is_push && (adds(':') || (first == Some('+') && !pattern.starts_with('+'))),
    };
    word.is_known() && !is_harsh && !text.split(['/', '\\']).any(|name| name == "..")
}

pub fn is_git_push(call: Invocation<'_>) -> bool {
    call.program() == "git" && call.argv.iter().any(|word| word.text == "push")
}
