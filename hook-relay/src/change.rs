//! Shows what a file tool would do to its file, as the lines that change and those around them.

use std::fmt::Write;
use std::io::ErrorKind;
use std::path::Path;

use agents::hook::{Change, Edit};
use danger::{Action, Place};
use support::diff::{self, ChangeTag, DiffableStr};
use support::{mask, text_file};

const CONTEXT_LINES: usize = 2;

/// `change` in words, for an agent that works in the folder `cwd`.
pub fn show(Change { path, edits }: &Change<'_>, cwd: &Path, place: &Place) -> String {
    let file = text_file::read(&cwd.join(path));
    let is_new = file.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    // Any client can read a request, so it must not quote a file that takes a hold to read.
    let before = file.ok().filter(|_| danger::judge(Action::Read(path), place).is_none());
    let after = before.clone().and_then(|text| edits.iter().try_fold(text, apply));
    match (&edits[..], before.zip(after)) {
        ([Edit::Whole(_)], Some((old, new))) => diff("Overwrites the file", &old, &new, true),
        (_, Some((old, new))) => diff("Edits the file", &old, &new, true),
        (edits, None) => {
            let shown = edits.iter().map(|edit| match edit {
                Edit::Whole(text) if is_new => diff("Creates the file", "", text, false),
                Edit::Whole(text) => diff("Overwrites the file, not shown here", "", text, false),
                Edit::Part { old, new, everywhere } => {
                    let verb =
                        if *everywhere { "Edits every such place" } else { "Edits the file" };
                    diff(verb, &format!("{old}\n"), &format!("{new}\n"), false)
                }
            });
            Vec::from_iter(shown).join("\n")
        }
    }
}

/// None unless it is certain where the edit applies.
fn apply(text: String, edit: &Edit<'_>) -> Option<String> {
    match *edit {
        Edit::Whole(new) => Some(new.to_owned()),
        Edit::Part { old, new, everywhere } => {
            let count = if old.is_empty() { 0 } else { text.matches(old).count() };
            let fits = count.saturating_mul(new.len()) <= 1 << 20;
            (fits && (count == 1 || (everywhere && count > 1))).then(|| text.replace(old, new))
        }
    }
}

/// Lines that come from the disk have their secrets masked. The agent's own are shown as they are.
fn diff(verb: &str, old: &str, new: &str, is_from_disk: bool) -> String {
    let (old, new) = (old.tokenize_lines(), new.tokenize_lines());
    let (mut body, mut added, mut removed) = (String::new(), 0, 0);
    for hunk in diff::group_diff_ops(diff::lines(&old, &new), CONTEXT_LINES) {
        let _ = match hunk.first().filter(|_| is_from_disk) {
            Some(first) => write!(body, "\n@@ line {}", first.new_range().start + 1),
            None if body.is_empty() => Ok(()),
            None => write!(body, "\n@@"),
        };
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            // A carriage return alone stays, and is shown escaped, since it ends no line for a shell.
            let line = change.value().lines().next().unwrap_or_default();
            added += usize::from(change.tag() == ChangeTag::Insert);
            removed += usize::from(change.tag() == ChangeTag::Delete);
            let _ = match is_from_disk && change.tag() != ChangeTag::Insert {
                true => write!(body, "\n{} {}", change.tag(), mask::secrets(line)),
                false => write!(body, "\n{} {line}", change.tag()),
            };
        }
    }
    format!("{verb}: +{added} -{removed}{body}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(path: &str, edit: Edit<'_>) -> String {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.txt", ".env"] {
            std::fs::write(folder.path().join(name), "1\n2\n3\n4\n5\nTOKEN=hunter2\n7\n").unwrap();
        }
        show(&Change { path, edits: vec![edit] }, folder.path(), &Place::new(folder.path(), None))
    }

    #[test]
    fn only_the_changed_lines_and_their_neighbours_are_shown() {
        let part = |old, new| Edit::Part { old, new, everywhere: false };
        assert_eq!(
            shown("a.txt", part("1\n2\n3\n4\n5", "1\n2\n3\n4!\n5")),
            "Edits the file: +1 -1\n@@ line 2\n  2\n  3\n- 4\n+ 4!\n  5\n  TOKEN=***"
        );
        assert_eq!(shown("a.txt", part("x\ny", "x\nz")), "Edits the file: +1 -1\n  x\n- y\n+ z");
        assert!(shown("a.txt", Edit::Whole("1\n")).starts_with("Overwrites the file: +0 -6\n"));
        assert!(shown("b.txt", Edit::Whole("a\r# b\r\n")).ends_with("+ a\r\n+ # b"));
        assert_eq!(shown("b.txt", Edit::Whole("1\n")), "Creates the file: +1 -0\n+ 1");
        assert_eq!(
            shown(".env", Edit::Whole("A")),
            "Overwrites the file, not shown here: +1 -0\n+ A"
        );
    }
}
