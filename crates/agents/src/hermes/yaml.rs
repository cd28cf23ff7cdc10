//! Edits YAML line by line, so that comments and order stay. A parser checks every result.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use yaml_rust2::{Yaml, YamlLoader};

const INDENT: usize = 2;

/// The value at `path`, or null.
pub fn get(text: &str, path: &[&str]) -> Result<Value> {
    Ok(at(&parse(text)?, path).clone())
}

/// Gives `path` a value. Null removes it, and with it any table that it leaves empty.
pub fn set(text: &str, path: &[&str], value: &Value) -> Result<String> {
    let mut wanted = parse(text)?;
    if at(&wanted, path) == value {
        return Ok(text.to_owned());
    }
    let mut lines = Lines::of(text);
    let edited = put(&mut wanted, path, value).and_then(|()| {
        if value.is_null() {
            let is_gone = |depth: &usize| at(&wanted, &path[..*depth]).is_null();
            lines.remove(&path[..(1..path.len()).find(is_gone).unwrap_or(path.len())])?;
        } else {
            lines.write(path, value)?;
        }
        Some(lines.text()).filter(|edited| parse(edited).is_ok_and(|parsed| parsed == wanted))
    });
    edited.with_context(|| {
        let change =
            if value.is_null() { "remove it".into() } else { format!("set it to {value}") };
        format!(
            "cannot edit `{}` safely; write the tables above it with one key on each line, and no \
             braces, anchors or `<<`, or {change} yourself",
            path.join(".")
        )
    })
}

fn at<'a>(root: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(root, |table, key| &table[key])
}

/// What [`set`] is to do, on parsed values.
fn put(slot: &mut Value, path: &[&str], value: &Value) -> Option<()> {
    let Some((&key, rest)) = path.split_first() else {
        slot.clone_from(value);
        return Some(());
    };
    if slot.is_null() {
        *slot = json!({});
    }
    // A new key would hide one that is merged in.
    let table = slot.as_object_mut().filter(|table| !table.contains_key("<<"))?;
    put(table.entry(key).or_insert(Value::Null), rest, value)?;
    if table[key].is_null() {
        table.shift_remove(key);
    }
    if table.is_empty() {
        *slot = Value::Null;
    }
    Some(())
}

fn parse(text: &str) -> Result<Value> {
    match YamlLoader::load_from_str(text).context("it is not valid YAML; correct it")?.as_slice() {
        [] => Ok(Value::Null),
        [document] => Ok(to_json(document)),
        _ => bail!("it has several YAML documents; keep one"),
    }
}

fn to_json(yaml: &Yaml) -> Value {
    let name = |key: &Yaml| key.as_str().map_or_else(|| format!("{key:?}"), Into::into);
    match yaml {
        Yaml::Hash(table) => table.iter().map(|(key, value)| (name(key), to_json(value))).collect(),
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        Yaml::String(text) => text.as_str().into(),
        Yaml::Real(_) => yaml.as_f64().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(truth) => (*truth).into(),
        Yaml::Alias(_) | Yaml::Null | Yaml::BadValue => Value::Null,
    }
}

/// The list at `path`, which may be missing.
pub fn get_list(text: &str, path: &[&str]) -> Result<Vec<Value>> {
    let list = get(text, path)?;
    ensure!(list.is_array() || list.is_null(), "`{}` must be a list", path.join("."));
    Ok(list.as_array().cloned().unwrap_or_default())
}

/// A file's lines, each with its own ending.
struct Lines {
    lines: Vec<String>,
    newline: &'static str,
}

impl Lines {
    fn of(text: &str) -> Self {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut lines: Vec<String> = text.split_inclusive('\n').map(Into::into).collect();
        if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
            last.push_str(newline);
        }
        Self { lines, newline }
    }

    fn text(&self) -> String {
        self.lines.concat()
    }

    fn write(&mut self, path: &[&str], value: &Value) -> Option<()> {
        let entry = self.find_or_add(path)?;
        let body = self.content(entry.start + 1..entry.end);
        match value.as_array() {
            Some(items) if !body.is_empty() && body.iter().all(|&n| self.item(n).is_some()) => {
                self.write_items(&body, items);
            }
            _ => {
                self.erase(&body);
                self.set_inline(entry.start, &format!(" {value}"))?;
            }
        }
        Some(())
    }

    /// Makes the list on the lines in `body` hold `items`, and keeps the lines that it can.
    fn write_items(&mut self, body: &[usize], items: &[Value]) {
        let (margin, end) = (indent(&self.lines[body[0]]), body[body.len() - 1] + 1);
        let mut items = items.iter().peekable();
        let mut unwanted = body.to_vec();
        unwanted.retain(|&n| items.next_if(|item| self.item(n).as_ref() == Some(item)).is_none());
        let added = items.map(|item| format!("{:margin$}- {item}{}", "", self.newline));
        self.lines.splice(end..end, added);
        self.erase(&unwanted);
    }

    fn remove(&mut self, path: &[&str]) -> Option<()> {
        let mut table = 0..self.lines.len();
        let mut entry = table.clone();
        for key in path {
            entry = self.find(table, key)?;
            table = entry.start + 1..entry.end;
        }
        self.erase(&self.content(entry));
        Some(())
    }

    /// The lines of the key at `path` and its value.
    fn find_or_add(&mut self, path: &[&str]) -> Option<Range<usize>> {
        let (key, parents) = path.split_last()?;
        let (table, usual_margin) = if parents.is_empty() {
            (0..self.lines.len(), 0)
        } else {
            let parent = self.find_or_add(parents)?;
            // It may say `{}` or `null`. If it says more, the check at the end fails.
            self.set_inline(parent.start, "")?;
            (parent.start + 1..parent.end, indent(&self.lines[parent.start]) + INDENT)
        };
        self.find(table.clone(), key).or_else(|| {
            let sibling = self.content(table.clone()).first().copied();
            let margin = sibling.map_or(usual_margin, |n| indent(&self.lines[n]));
            self.lines.insert(table.end, format!("{:margin$}{key}:{}", "", self.newline));
            Some(table.end..table.end + 1)
        })
    }

    fn find(&self, table: Range<usize>, key: &str) -> Option<Range<usize>> {
        let content = self.content(table);
        let margin = indent(&self.lines[*content.first()?]);
        // A list may be as far left as its key.
        let is_key = |n: usize| {
            indent(&self.lines[n]) <= margin && !self.lines[n].trim_start().starts_with("- ")
        };
        let is_named = |n: usize| {
            let name = self.lines[n].split_once(':').map(|(name, _)| name.trim());
            name.is_some_and(|name| name.trim_matches(['"', '\'']) == key)
        };
        let mut rest = content.into_iter().skip_while(|&n| !(is_key(n) && is_named(n)));
        let start = rest.next()?;
        Some(start..rest.take_while(|&n| !is_key(n)).last().unwrap_or(start) + 1)
    }

    /// Those of the lines that are not blank, a comment or the start of the document.
    fn content(&self, lines: Range<usize>) -> Vec<usize> {
        let is_content = |&n: &usize| !["", "---"].contains(&split_comment(&self.lines[n]).0);
        lines.filter(is_content).collect()
    }

    fn item(&self, line: usize) -> Option<Value> {
        parse(self.lines[line].trim()).ok()?.get(0).cloned()
    }

    /// Replaces what follows the key on a line, up to any comment.
    fn set_inline(&mut self, line: usize, value: &str) -> Option<()> {
        let (code, comment) = split_comment(&self.lines[line]);
        self.lines[line] = format!("{}:{value}{comment}", code.split_once(':')?.0);
        Some(())
    }

    /// Takes out the lines, but not their comments.
    fn erase(&mut self, lines: &[usize]) {
        for &n in lines {
            let (code, comment) = split_comment(&self.lines[n]);
            let (margin, comment) = (indent(code), comment.trim_start());
            self.lines[n] =
                if comment.is_empty() { String::new() } else { " ".repeat(margin) + comment };
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// A line's YAML, and the rest: spaces, any comment and the line's ending.
fn split_comment(line: &str) -> (&str, &str) {
    // Within quotes, what comes before a `#` does not parse.
    let starts_comment = |code: &&str| {
        (code.is_empty() || code.ends_with([' ', '\t'])) && parse(code.trim()).is_ok()
    };
    let code = line.match_indices('#').map(|(at, _)| &line[..at]).find(starts_comment);
    line.split_at(code.unwrap_or(line).trim_end().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATH: [&str; 2] = ["plugins", "enabled"];

    #[test]
    fn a_list_is_changed_in_the_style_that_it_has() {
        for (before, after) in [
            ("", "plugins:\n  enabled: [\"a\",\"b\"]\n"),
            ("x: 1", "x: 1\nplugins:\n  enabled: [\"a\",\"b\"]\n"),
            ("plugins: {} # c\r\n", "plugins: # c\r\n  enabled: [\"a\",\"b\"]\r\n"),
            ("plugins:\n  enabled: [a] # c\n", "plugins:\n  enabled: [\"a\",\"b\"] # c\n"),
            (
                "---\n'plugins':\n    x: '# d'\n# c\ny: 1\n",
                "---\n'plugins':\n    x: '# d'\n    enabled: [\"a\",\"b\"]\n# c\ny: 1\n",
            ),
            (
                "plugins:\n  enabled:\n  - a # c\n  - z # d\n  x: 1\n",
                "plugins:\n  enabled:\n  - a # c\n  # d\n  - \"b\"\n  x: 1\n",
            ),
        ] {
            assert_eq!(set(before, &PATH, &json!(["a", "b"])).unwrap(), after);
        }
    }

    #[test]
    fn a_removal_takes_emptied_tables_and_leaves_comments() {
        let text = "x: 1\nplugins: # c\n  # d\n  enabled:\n    - a\ny: 2\n";
        assert_eq!(set(text, &PATH, &Value::Null).unwrap(), "x: 1\n# c\n  # d\ny: 2\n");
    }

    #[test]
    fn what_cannot_be_edited_safely_is_refused() {
        for (text, cause) in [
            ("plugins: {x: 1}\n", "cannot edit `plugins.enabled` safely"),
            ("plugins: &p\n  x: 1\ncopy: *p\n", "safely"),
            ("p: &p\n  enabled: [z]\nplugins:\n  <<: *p\n", "safely"),
            ("plugins: 3\n", "safely"),
            ("plugins:\nplugins:\n", "not valid YAML"),
            ("x: [\n", "not valid YAML"),
            ("x: 1\n---\ny: 2\n", "several"),
        ] {
            let error = set(text, &PATH, &json!(["a"])).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
