//! Shows a change to a settings file without the rest of it, which holds other programs' tokens.

use std::collections::HashSet;

use protocol::text;
use support::diff::{self, DiffTag};
use support::mask;

const MAX_LINE: usize = 4096;
const QUOTES: [char; 2] = ['"', '\''];

/// The lines that go and come, with no context. It is safe to print.
pub(super) fn show(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    // A neighbour that only gains or loses a comma has not changed.
    let [old_bare, new_bare] = [&old, &new]
        .map(|lines| Vec::from_iter(lines.iter().map(|line| line.trim_end_matches(','))));
    let changes = diff::lines(&old_bare, &new_bare);
    let changes = Vec::from_iter(changes.iter().filter(|change| change.tag() != DiffTag::Equal));
    let gone = strings(changes.iter().flat_map(|change| &old[change.old_range()]));
    let come = strings(changes.iter().flat_map(|change| &new[change.new_range()]));
    let unchanged = &gone & &come;

    let mut shown = Vec::new();
    for change in changes {
        shown.push(format!("@@ line {} @@", change.new_range().start + 1));
        for (sign, lines) in [('-', &old[change.old_range()]), ('+', &new[change.new_range()])] {
            for line in lines {
                let line = mask::secrets(&without(&unchanged, line)).replace('\t', "    ");
                shown.push(format!("{sign}{}", text::line(&line, MAX_LINE)));
            }
        }
    }
    shown.join("\n")
}

fn strings<'a>(lines: impl Iterator<Item = &'a &'a str>) -> HashSet<&'a str> {
    lines.flat_map(|line| line.split(QUOTES)).collect()
}

/// A line that changes may also hold the person's own values, as in a file that is all one line.
fn without(unchanged: &HashSet<&str>, line: &str) -> String {
    let mut pieces = line.split_inclusive(QUOTES).peekable();
    let mut shown = String::new();
    while let Some(piece) = pieces.next() {
        let string = piece.trim_end_matches(QUOTES);
        let is_key = pieces.peek().is_some_and(|next| next.starts_with(':'));
        if !is_key && unchanged.contains(string) && string.contains(char::is_alphanumeric) {
            shown.extend(["…", &piece[string.len()..]]);
        } else {
            shown.push_str(piece);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_changes_is_shown() {
        let theirs = r#"  "theirs": {"env": {"ANY": "letmein"}}"#;
        let (old, new) = (format!("{{\n{theirs}\n}}"), format!("{{\n{theirs},\n  \"ours\": 1\n}}"));
        assert_eq!(show(&old, &new), "@@ line 3 @@\n+  \"ours\": 1");
        assert_eq!(
            show(r#"{"a":"letmein"}"#, r#"{"a":"letmein","b":"ws://robot/?token=letmein"}"#),
            "@@ line 1 @@\n-{\"a\":\"…\"}\n+{\"a\":\"…\",\"b\":\"ws://robot/?token=***\"}"
        );
    }
}
