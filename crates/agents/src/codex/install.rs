//! Codex.

mod config;

use std::path::{self, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use protocol::Request;
use serde_json::json;
use support::text_file;

use super::{Edit, Integration, projects};
use crate::setup::programs::Commands;
use crate::setup::{hook_table, shell_line};

const NAME: &str = "codex";
const HOOKS_FILE: &str = "hooks.json";
const CONFIG_FILE: &str = "config.toml";
/// An administrator's files, which override the person's own.
const MANAGED_FILES: [&str; 2] = ["requirements.toml", "managed_config.toml"];

/// Events at which the relay may wait for a key.
const ASKING: [&str; 2] = ["PreToolUse", "PermissionRequest"];
/// Events that start the broker, or tell it what a session does.
const TELLING: [&str; 3] = ["PostToolUse", "Stop", "SessionStart"];
/// Events that Codex waits only briefly for.
const PARTING: [&str; 2] = ["Interrupt", "SessionEnd"];

/// The relay gives up first, so that the agent's own prompt can take over.
const ASKING_TIMEOUT_SECS: u64 = Request::DEFAULT_TIMEOUT.as_secs() + 10;
const TELLING_TIMEOUT_SECS: u64 = 15;
const PARTING_TIMEOUT_SECS: u64 = 3;

pub struct Codex;

impl Integration for Codex {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn folder(&self) -> Result<PathBuf> {
        match env::var_os("CODEX_HOME").filter(|value| !value.is_empty()) {
            Some(chosen) => Ok(path::absolute(chosen)?),
            None => {
                let user = env::home_dir().context("cannot find your home folder; set CODEX_HOME");
                Ok(user?.join(".codex"))
            }
        }
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let hooks = Edit {
            path: self.folder()?.join(HOOKS_FILE),
            subject: "hooks",
            add: with_hooks,
            remove: |text| hook_table::set_ours(text, NAME, &[]),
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
        (!ASKING.into_iter().all(hook_relay::codex_runs_hook_for)).then_some(step)
    }

    fn off_switches(&self) -> Vec<(PathBuf, String)> {
        let read = |file: &PathBuf| text_file::read(file).unwrap_or_default();
        let own = self.folder().map(|folder| read(&folder.join(CONFIG_FILE))).unwrap_or_default();
        let projects = projects::with_current(config::projects(&own)).into_iter();
        let of_projects = projects.map(|project| project.join(".codex").join(CONFIG_FILE));
        let managed = MANAGED_FILES.map(|name| managed_folder().join(name));
        let switches = managed.into_iter().chain(of_projects).flat_map(|file| {
            config::warnings(&read(&file)).into_iter().map(move |warning| (file.clone(), warning))
        });
        switches.collect()
    }
}

fn managed_folder() -> PathBuf {
    match env::var_os("ProgramData").filter(|_| cfg!(windows)) {
        Some(shared) => PathBuf::from(shared).join("OpenAI").join("Codex"),
        None => "/etc/codex".into(),
    }
}

fn with_hooks(text: &str, commands: &Commands) -> Result<String> {
    let words = [&[commands.relay.clone(), NAME.to_owned()], &commands.arguments[..]].concat();
    let line = shell_line::join(&words)?;
    let hook = |timeout: u64| json!({"type": "command", "command": line, "timeout": timeout});
    let mut asking = hook(ASKING_TIMEOUT_SECS);
    asking["statusMessage"] = "Waiting for the MIDI console".into();
    // Without this, the call runs when the relay is missing, crashes or times out.
    asking["onFailure"] = "block".into();
    let asking = ASKING.map(|event| (event, asking.clone()));
    let telling = TELLING.map(|event| (event, hook(TELLING_TIMEOUT_SECS)));
    let parting = PARTING.map(|event| (event, hook(PARTING_TIMEOUT_SECS)));
    hook_table::set_ours(text, NAME, &[&asking[..], &telling, &parting].concat())
}

/// The text no longer shows how the file was saved, so this looks at its first byte.
fn encoding_warning() -> Option<String> {
    let bytes = fs::read(Codex.folder().ok()?.join(HOOKS_FILE)).ok()?;
    let warning = "Codex ignores a file with a byte-order mark, so the console guards nothing; \
                   save it as UTF-8 without one";
    (!bytes.first()?.is_ascii()).then(|| warning.to_owned())
}
