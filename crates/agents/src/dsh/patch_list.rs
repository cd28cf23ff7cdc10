//! Our entry in DSH's YAML list of patches. It lies between two comments; no other line is touched.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use yaml_rust2::{Yaml, YamlLoader};

const BEGIN: &str = "# midi-console: begin. `midi-console setup` rewrites these lines.";
const END: &str = "# midi-console: end";
/// Every row that we insert has an id that starts so.
const OUR_IDS: &str = "midi-console-";
const EMPTY_LIST: &str = "[]";

/// Puts `entry` where ours is now, or else last.
pub fn set_ours(text: &str, entry: &str) -> Result<String> {
    let ours = our_lines(text)?;
    let place = ours.clone().unwrap_or(text.len()..text.len());
    let (mut before, after) = (text[..place.start].to_owned(), &text[place.end..]);
    let theirs = their_entries(&[&before, after].concat())?;

    let opening = lines(&before).find(|(_, line)| is_content(line));
    if let Some((start, line)) = opening
        && line.trim_start().starts_with(EMPTY_LIST)
    {
        let rest = line.trim_start()[EMPTY_LIST.len()..].trim_start().to_owned();
        before.replace_range(start..start + line.len(), &rest);
    }
    let newline = newline_of(text);
    if !before.is_empty() && !before.ends_with('\n') {
        before += newline;
    }
    let first = text.lines().find(|line| is_content(line)).unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start().len()];
    let block = [BEGIN].into_iter().chain(entry.lines()).chain([END]);
    let block: String = block.flat_map(|line| [indent, line, newline]).collect();
    let edited = [&before, &block, after].concat();

    let is_sound = entries(&edited).is_ok_and(|all| {
        all.len() == theirs.len() + 1 && all.iter().filter(|entry| !is_ours(entry)).eq(&theirs)
    });
    ensure!(is_sound, "cannot add to this list; start each entry with `- ` on a line of its own");
    Ok(edited)
}

pub fn remove_ours(text: &str) -> Result<String> {
    let Some(ours) = our_lines(text)? else {
        // The plugin's file must stay while any row names it.
        if text.contains(OUR_IDS) {
            their_entries(text)?;
        }
        return Ok(text.to_owned());
    };
    let mut rest = [&text[..ours.start], &text[ours.end..]].concat();
    their_entries(&rest)?;
    // DSH does not start if the file holds no list.
    if !rest.lines().any(is_content) {
        rest.insert_str(ours.start, &[EMPTY_LIST, newline_of(text)].concat());
    }
    Ok(rest)
}

fn our_lines(text: &str) -> Result<Option<Range<usize>>> {
    let find = |mark| lines(text).find(|(_, line)| line.trim() == mark);
    match (find(BEGIN), find(END)) {
        (None, None) => Ok(None),
        (Some((start, _)), Some((last, line))) if start < last => {
            Ok(Some(start..last + line.len()))
        }
        _ => {
            bail!("one of the two `# midi-console` comments is gone; delete the rest of our entry")
        }
    }
}

fn their_entries(text: &str) -> Result<Vec<Yaml>> {
    let entries = entries(text)?;
    ensure!(
        !entries.iter().any(is_ours),
        "a `{OUR_IDS}` row is outside the `# midi-console` comments; delete it and try again"
    );
    Ok(entries)
}

fn entries(text: &str) -> Result<Vec<Yaml>> {
    let documents = YamlLoader::load_from_str(text).context("it is not valid YAML; correct it")?;
    match documents.as_slice() {
        [] | [Yaml::Null | Yaml::BadValue] => Ok(Vec::new()),
        [Yaml::Array(entries)] => Ok(entries.clone()),
        _ => bail!("it must be one YAML list; correct it"),
    }
}

fn is_ours(entry: &Yaml) -> bool {
    let mut rows = entry["insert"].as_vec().into_iter().flatten();
    rows.any(|row| row["id"].as_str().is_some_and(|id| id.starts_with(OUR_IDS)))
}

/// Each line, with its ending and where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    })
}

fn is_content(line: &str) -> bool {
    let line = line.trim();
    !(line.is_empty() || line.starts_with(['#', '%']) || line.starts_with("---"))
}

fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = "- insert:\n    - id: midi-console-plugin";

    #[test]
    fn an_entry_is_added_once_and_leaves_no_trace() {
        for text in [
            "[]\n",
            "# Mine\n[]\n",
            "---\n[]\n",
            "# Mine\r\n- id: a # why\r\n  disabled: !!js process.env.A\r\n",
            "  - insert:\n      - {id: b, name: ./b.mjs}\n\n# Last\n",
        ] {
            let added = set_ours(text, ENTRY).unwrap();
            assert_eq!(entries(&added).unwrap().iter().filter(|entry| is_ours(entry)).count(), 1);
            assert_eq!(added.contains("end\r\n"), text.contains('\r'));
            assert_eq!(set_ours(&added, ENTRY).unwrap(), added);
            assert_eq!(remove_ours(&added).unwrap(), text);
        }
    }

    #[test]
    fn later_entries_stay_after_ours_and_a_list_always_remains() {
        let text = set_ours("", ENTRY).unwrap() + "- id: midi-console-plugin\n  disabled: true\n";
        assert_eq!(set_ours(&text, ENTRY).unwrap(), text);
        let commented = set_ours("[] # Mine", ENTRY).unwrap();
        assert_eq!(remove_ours(&commented).unwrap(), "# Mine\n[]\n");
    }

    #[test]
    fn a_file_that_cannot_be_edited_safely_is_refused() {
        for (text, cause) in [
            ("- [", "not valid YAML"),
            ("a: 1\n", "one YAML list"),
            ("[{id: a}]\n", "a line of its own"),
            (ENTRY, "outside"),
            (BEGIN, "is gone"),
        ] {
            let error = set_ours(text, ENTRY).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
        assert!(remove_ours(ENTRY).is_err());
    }
}
