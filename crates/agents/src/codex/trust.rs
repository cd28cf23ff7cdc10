//! Whether Codex runs the hook that `setup` installed. It runs only one that the person has trusted
//! as it is now, and keeps that trust as a hash in `config.toml`.

use std::fs;
use std::path::Path;

use heck::ToSnakeCase;
use serde_json::{Value, json};

use super::{CONFIG_FILE, Codex, FOLDER, HOOKS_FILE};
use crate::Dialect;
use crate::hook::input::canonical_sha256;
use crate::hook::installed::{for_every_tool, is_relay};
use crate::install::is_our_plugin;

pub fn runs_hook_for(event: &str) -> bool {
    trusted_hook(event).is_some()
}

/// Whether all our hooks are trusted, or else our plugin's were once, which only Codex can check.
pub fn is_recorded(folder: &Path) -> bool {
    let trusts_plugin = |(key, state): (&String, &toml::Value)| {
        is_our_plugin(key) && state.get("trusted_hash").is_some()
    };
    Codex.events().iter().all(|(event, _)| runs_hook_for(event))
        || hook_states(folder).is_some_and(|states| states.iter().any(trusts_plugin))
}

fn hook_states(folder: &Path) -> Option<toml::Table> {
    let config = support::text_file::read(&folder.join(CONFIG_FILE)).ok()?;
    let config: toml::Table = toml::from_str(&config).ok()?;
    config.get("hooks")?.get("state")?.as_table().cloned()
}

fn trusted_hook(event: &str) -> Option<()> {
    let folder = FOLDER.find()?;
    let file = folder.join(HOOKS_FILE).canonicalize().ok()?;
    let hooks: Value = serde_json::from_slice(&fs::read(&file).ok()?).ok()?;
    let (place, hook) = for_every_tool(&hooks, event).find(|(_, hook)| {
        hook["command"].as_str().is_some_and(|line| is_relay(&first_word(line)))
    })?;

    let event = event.to_snake_case();
    let ending = format!(":{event}:{place}");
    let is_its_key = |key: &str| {
        key.strip_suffix(&ending).and_then(|path| fs::canonicalize(path).ok()).as_ref()
            == Some(&file)
    };
    let (_, state) = hook_states(&folder)?.into_iter().find(|(key, _)| is_its_key(key))?;
    let is_enabled = state.get("enabled").and_then(toml::Value::as_bool) != Some(false);
    (is_enabled && state.get("trusted_hash")?.as_str()? == hash(&event, hook)).then_some(())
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

fn hash(event: &str, hook: &Value) -> String {
    let mut identity = json!({"event_name": event, "hooks": [hook]});
    identity["hooks"][0]["async"] = (hook["async"] == true).into();
    format!("sha256:{}", canonical_sha256(&mut identity))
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
