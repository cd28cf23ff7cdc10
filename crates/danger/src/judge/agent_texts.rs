//! Tells whether a change to an agent's skill, command or subagent gives it a new *power*: a hook,
//! a tool that needs no prompt, a server, or a command that runs when the text is loaded.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::arguments::fits;

/// Files that an agent only reads. Any other in a skill's folder may be a script.
pub const TEXT_FILES: &str = "*.md|*.mdx|*.txt|*.rst|*.csv|*.png|*.jpg|*.svg|*.pdf|license*";
/// Keys of the front matter.
const POWER_KEYS: &str = "hooks|*tools|mcp*|permission*|shell";

/// How a call changes a file.
#[derive(Debug, Clone)]
pub enum Change<'a> {
    /// This becomes the whole file.
    Whole(&'a str),
    Appended(&'a str),
    /// Each first text gives way to the second.
    Replaced(Vec<(&'a str, &'a str)>),
    /// Any part of this may go anywhere, as with a patch or a `sed` script.
    Somewhere(&'a str),
}

impl<'a> Change<'a> {
    /// The change in the arguments of a file tool, whichever agent or server it belongs to.
    pub fn of(input: &'a Value) -> Self {
        let text =
            |object: &'a Value, names: &[&str]| names.iter().find_map(|name| object[name].as_str());
        if let Some(whole) = text(input, &["content", "file_text", "contents", "text"]) {
            return Self::Whole(whole);
        }
        let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
        let pairs = edits.iter().filter_map(|edit| {
            let old = text(edit, &["old_string", "old_str", "oldText"]).unwrap_or_default();
            Some((old, text(edit, &["new_string", "new_str", "newText", "insert_text"])?))
        });
        Self::Replaced(pairs.collect())
    }

    /// Whether it gives a power that the file, which now holds `before`, does not have.
    pub fn adds_power(&self, before: &str) -> bool {
        let had = powers(before);
        let adds = |after: &str| !powers(after).is_subset(&had);
        // Where the place is not known, the change may widen a power that is there.
        let may_add = |text: &str| !had.is_empty() || may_name_power(text);
        match self {
            Self::Whole(text) => adds(text),
            Self::Appended(text) => adds(&format!("{before}{text}")),
            Self::Somewhere(text) => may_add(text),
            Self::Replaced(pairs) => {
                let mut text = before.to_owned();
                for (old, new) in pairs {
                    if !old.is_empty() && text.contains(old) {
                        text = text.replace(old, new);
                    } else if may_add(new) {
                        return true;
                    }
                }
                adds(&text)
            }
        }
    }
}

/// The lines of `text` that give a power, each after the key or mark that it stands under.
fn powers(text: &str) -> BTreeSet<(String, &str)> {
    let mut lines = text.trim_start_matches('\u{feff}').trim_start().lines().peekable();
    let mut found = BTreeSet::new();
    if lines.next_if(|line| line.starts_with("---")).is_some() {
        let mut under = None::<(usize, &str)>;
        for line in lines.by_ref().take_while(|line| line.trim_end() != "---") {
            let (content, depth) = (line.trim(), line.len() - line.trim_start().len());
            under = under.filter(|&(its_depth, _)| {
                depth > its_depth || content.is_empty() || content.starts_with(['-', '#'])
            });
            let key = content.split(':').next().unwrap_or_default();
            // YAML has other ways to write a key, which no skill needs.
            let is_power = is_power_key(key)
                || key.starts_with(['{', '?', '<', '!', '&', '*'])
                || (key.starts_with('"') && key.contains('\\'));
            under = under.or(is_power.then_some((depth, key)));
            found.extend(under.map(|(_, key)| (key.to_owned(), content)));
        }
    }
    let mut in_block = false;
    for line in text.lines() {
        if let Some(rest) = line.trim_start().strip_prefix("```") {
            in_block = rest.starts_with('!');
        }
        found.extend((in_block || has_inline_command(line)).then(|| ("!".to_owned(), line)));
    }
    found
}

fn is_power_key(key: &str) -> bool {
    let key = key.trim_matches([' ', '"', '\'']);
    fits(POWER_KEYS, key) && !key.contains(' ') && !fits("disallowed*", key)
}

/// As in ``Status: !`git status` ``, and unlike ``the `!` operator``.
fn has_inline_command(line: &str) -> bool {
    line.match_indices("!`").any(|(at, _)| !line[..at].ends_with('`'))
}

fn may_name_power(text: &str) -> bool {
    let is_in_key = |c: char| c.is_alphanumeric() || "-_\"'".contains(c);
    let mut keys =
        text.split(':').rev().skip(1).filter_map(|before| before.rsplit(|c| !is_in_key(c)).next());
    // Prose has "Tools:" too, but a key starts in lower case.
    keys.any(|key| {
        is_power_key(key.trim_start_matches('-')) && !key.starts_with(char::is_uppercase)
    }) || text.contains("```!")
        || has_inline_command(text)
}
