//! Whether an agent also runs the hook that `midi-console setup` installed.
//!
//! The plugin's hook then stands aside, so that one call needs one gesture. Any doubt counts as no:
//! asking twice is better than not asking.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

pub fn in_claude(event: &str) -> Option<()> {
    let file = folder("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json");
    let settings: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    let is_ours = |hook: &Value| {
        hook["args"][0] == "claude" && hook["command"].as_str().is_some_and(is_relay)
    };
    for_every_tool(&settings, event).any(|(_, hook)| is_ours(hook)).then_some(())
}

/// Codex runs only a hook that the person has trusted as it is now.
pub fn codex_runs_hook_for(event: &str) -> bool {
    in_codex(event).is_some()
}

fn in_codex(event: &str) -> Option<()> {
    let folder = folder("CODEX_HOME", ".codex")?;
    let file = folder.join("hooks.json").canonicalize().ok()?;
    let hooks: Value = serde_json::from_slice(&fs::read(&file).ok()?).ok()?;
    let (place, hook) = for_every_tool(&hooks, event).find(|(_, hook)| {
        hook["command"].as_str().is_some_and(|line| is_relay(&first_word(line)))
    })?;

    let config = support::text_file::read(&folder.join("config.toml")).ok()?;
    let config: toml::Table = toml::from_str(&config).ok()?;
    let event = snake_case(event);
    let ending = format!(":{event}:{place}");
    let is_its_key = |key: &str| {
        key.strip_suffix(&ending).and_then(|path| fs::canonicalize(path).ok()).as_ref()
            == Some(&file)
    };
    let mut states = config.get("hooks")?.get("state")?.as_table()?.iter();
    let (_, state) = states.find(|(key, _)| is_its_key(key))?;
    let is_enabled = state.get("enabled").and_then(toml::Value::as_bool) != Some(false);
    (is_enabled && state.get("trusted_hash")?.as_str()? == codex_hash(&event, hook)).then_some(())
}

/// An agent's own folder.
pub fn folder(variable: &str, usual: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(usual)))
}

/// The event's hooks that have no matcher, each with its place as `GROUP:INDEX`.
fn for_every_tool<'a>(file: &'a Value, event: &str) -> impl Iterator<Item = (String, &'a Value)> {
    let items = |list: &'a Value| list.as_array().into_iter().flatten().enumerate();
    let groups = items(&file["hooks"][event]).filter(|(_, group)| group["matcher"].is_null());
    groups.flat_map(move |(number, group)| {
        items(&group["hooks"]).map(move |(index, hook)| (format!("{number}:{index}"), hook))
    })
}

fn is_relay(program: &str) -> bool {
    let program = Path::new(program);
    program.is_absolute() && program.file_stem() == Some("hook-relay".as_ref()) && program.is_file()
}

/// Of a line for a POSIX shell or PowerShell. A word with escapes comes out as no file's name.
fn first_word(line: &str) -> String {
    let (mut word, mut quote) = (String::new(), None);
    for letter in line.trim_start_matches("& ").chars() {
        match (quote, letter) {
            (None, ' ') => break,
            (None, '\'' | '"') => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            _ => word.push(letter),
        }
    }
    word
}

fn codex_hash(event: &str, hook: &Value) -> String {
    let mut identity = json!({"event_name": event, "hooks": [hook]});
    identity["hooks"][0]["async"] = (hook["async"] == true).into();
    format!("sha256:{}", crate::payload::canonical_sha256(&mut identity))
}

/// An event's name as Codex's keys spell it.
pub fn snake_case(event: &str) -> String {
    let letters = event.char_indices().flat_map(|(at, letter)| {
        let gap = (at > 0 && letter.is_ascii_uppercase()).then_some('_');
        gap.into_iter().chain([letter.to_ascii_lowercase()])
    });
    letters.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_is_read_from_either_shells_line() {
        assert_eq!(first_word("/bin/hook-relay codex"), "/bin/hook-relay");
        assert_eq!(
            first_word(r#""/Zoë's tools"'/$x/hook-relay' codex"#),
            "/Zoë's tools/$x/hook-relay"
        );
        assert_eq!(
            first_word(r"& 'C:\my tools\hook-relay.exe' codex"),
            r"C:\my tools\hook-relay.exe"
        );
    }
}
