//! Our hooks in Codex's `hooks.json`, and our MCP server in its `config.toml`.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;
use serde_json::json;
use support::text_file;

use super::{CONFIG_FILE, Codex, FOLDER, HOOKS_FILE, config, doctor, trust};
use crate::doctor::Finding;
use crate::install::{Commands, Edit, hook_table, json, projects, shell_line};
use crate::{Agent, Dialect};

/// An administrator's files, which override the person's own.
const MANAGED_FILES: [&str; 2] = ["requirements.toml", "managed_config.toml"];

/// Events that Codex waits only briefly for.
const BRIEF_EVENTS: [&str; 2] = ["Interrupt", "SessionEnd"];
const BRIEF_TIMEOUT_SECS: u64 = 3;

impl Agent for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn folder(&self) -> Result<PathBuf> {
        FOLDER.absolute()
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let hooks = Edit {
            path: self.folder()?.join(HOOKS_FILE),
            subject: "hooks",
            add: with_hooks,
            remove: |text| hook_table::set_ours(text, Codex.name(), &[]),
            warnings: |_| Vec::from_iter(encoding_warning()),
        };
        let server = Edit {
            path: self.folder()?.join(CONFIG_FILE),
            subject: "MCP server",
            add: config::register,
            remove: config::unregister,
            warnings: config::warnings,
        };
        Ok(vec![hooks, server])
    }

    fn has_plugin(&self) -> bool {
        let read = || anyhow::Ok(text_file::read(&self.folder()?.join(CONFIG_FILE))?);
        read().is_ok_and(|text| config::enables_plugin(&text))
    }

    fn step_for_the_person(&self) -> Option<&'static str> {
        let step = "Codex is unguarded until you trust its hooks, and again after any change to \
                    them. Start `codex` and trust them in its review, or type /hooks.";
        let mut asking = self.events().iter().filter(|(_, kind)| kind.may_ask());
        asking.any(|(event, _)| !trust::runs_hook_for(event)).then_some(step)
    }

    fn off_switches(&self) -> Vec<(PathBuf, String)> {
        let read = |file: &PathBuf| text_file::read(file).unwrap_or_default();
        let own = self.folder().map(|folder| read(&folder.join(CONFIG_FILE))).unwrap_or_default();
        let projects = projects::with_current(config::projects(&own)).into_iter();
        let of_projects = projects.map(|project| project.join(FOLDER.usual).join(CONFIG_FILE));
        let managed = MANAGED_FILES.map(|name| managed_folder().join(name));
        projects::switches_in(managed.into_iter().chain(of_projects), config::warnings)
    }

    fn allow_rule(&self, _: &str, command: Option<(&[String], bool)>) -> Option<String> {
        // Its rules allow whatever follows their words, so none fits one exact command.
        let (words, _) = command.filter(|(_, is_open_ended)| *is_open_ended)?;
        let rule = format!(r#"prefix_rule(pattern={}, decision="allow")"#, json!(words));
        Some(format!("{rule} in rules/default.rules, in Codex's folder"))
    }

    fn checks(&self) -> Vec<Finding> {
        vec![self.folder().map_or_else(Finding::failed, |folder| doctor::trust(&folder))]
    }
}

fn managed_folder() -> PathBuf {
    match env::var_os("ProgramData").filter(|_| cfg!(windows)) {
        Some(shared) => PathBuf::from(shared).join("OpenAI").join("Codex"),
        None => "/etc/codex".into(),
    }
}

fn with_hooks(text: &str, commands: &Commands) -> Result<String> {
    let hooks = Codex.events().iter().map(|&(event, kind)| {
        let timeout = kind.may_ask().then_some(hook_table::QUEUEING_TIMEOUT_SECS);
        let words = [commands.relay_words(Codex.name()), hook_table::deadline(timeout)];
        let command = json!({"type": "command", "command": shell_line::join(&words.concat())?});
        let mut hook = hook_table::hook(command, timeout);
        if BRIEF_EVENTS.contains(&event) {
            hook["timeout"] = BRIEF_TIMEOUT_SECS.into();
        }
        Ok((event, hook))
    });
    hook_table::set_ours(json::strict(text)?, Codex.name(), &hooks.collect::<Result<Vec<_>>>()?)
}

/// The text no longer shows how the file was saved, so this looks at its first byte.
fn encoding_warning() -> Option<String> {
    let bytes = fs::read(Codex.folder().ok()?.join(HOOKS_FILE)).ok()?;
    let warning = "Codex ignores a file with a byte-order mark, so the console guards nothing; \
                   save it as UTF-8 without one";
    (!bytes.first()?.is_ascii()).then(|| warning.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_rule_is_suggested_that_allows_more_than_was_approved() {
        let words = ["make".to_owned(), "test".to_owned()];
        let rule = |is_open_ended| Codex.allow_rule("Bash", Some((&words, is_open_ended)));
        assert!(rule(true).unwrap().contains(r#"["make","test"]"#));
        assert_eq!(rule(false), None);
    }
}
