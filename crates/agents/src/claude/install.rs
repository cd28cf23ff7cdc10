//! Claude Code.

mod switches;

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use protocol::Request;
use serde_json::json;
use support::text_file;

use super::{Edit, Integration, is_our_plugin};
use crate::setup::programs::Commands;
use crate::setup::{hook_table, json, mcp_table};

const NAME: &str = "claude";
const SETTINGS: &str = "settings.json";

/// Events at which the relay may wait for a key.
const ASKING: [&str; 3] = ["PreToolUse", "PreSkillShellCommand", "PermissionRequest"];
/// Events that start the broker, tell it what a session does, or retire a request that was answered in the terminal.
const TELLING: [&str; 7] = [
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PermissionDenied",
    "Stop",
    "SessionStart",
    "SessionEnd",
];

/// The relay gives up first, so that the agent's own prompt can take over.
const ASKING_TIMEOUT_SECS: u64 = Request::DEFAULT_TIMEOUT.as_secs() + 10;
const TELLING_TIMEOUT_SECS: u64 = 15;

pub struct Claude;

impl Integration for Claude {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn folder(&self) -> Result<PathBuf> {
        chosen_folder()?.map_or_else(|| Ok(user_folder()?.join(".claude")), Ok)
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let settings = Edit {
            path: self.folder()?.join(SETTINGS),
            subject: "hooks",
            add: |text, commands| mcp_table::set_approved(&with_hooks(text, commands)?, true),
            remove: |text| mcp_table::set_approved(&hook_table::set_ours(text, NAME, &[])?, false),
            warnings: switches::in_own_settings,
        };
        let servers = Edit {
            path: state_file()?,
            subject: "MCP server",
            add: mcp_table::register,
            remove: mcp_table::unregister,
            warnings: |_| Vec::new(),
        };
        Ok(vec![settings, servers])
    }

    fn has_plugin(&self) -> bool {
        let read =
            || json::read(&text_file::read(&self.folder()?.join(SETTINGS))?, "enabledPlugins");
        let plugins = read().unwrap_or_default();
        plugins.as_object().into_iter().flatten().any(|(id, on)| is_our_plugin(id) && on == true)
    }

    fn off_switches(&self) -> Vec<(PathBuf, String)> {
        let (Ok(folder), Ok(state_file)) = (self.folder(), state_file()) else { return Vec::new() };
        let managed = switches::in_managed_settings(&folder, self.has_plugin());
        [managed, switches::in_projects(state_file)].concat()
    }
}

/// By default it is beside the agent's folder, not in it.
fn state_file() -> Result<PathBuf> {
    Ok(chosen_folder()?.map_or_else(user_folder, Ok)?.join(".claude.json"))
}

fn chosen_folder() -> Result<Option<PathBuf>> {
    let folder = env::var_os("CLAUDE_CONFIG_DIR").filter(|value| !value.is_empty());
    Ok(folder.map(path::absolute).transpose()?)
}

fn user_folder() -> Result<PathBuf> {
    env::home_dir().context("cannot find your home folder; set CLAUDE_CONFIG_DIR")
}

fn with_hooks(settings: &str, commands: &Commands) -> Result<String> {
    let arguments = [&[NAME.to_owned()], &commands.arguments[..]].concat();
    // With `args` no shell is involved, so no path needs quoting.
    let hook = |timeout: u64| json!({"type": "command", "command": commands.relay, "args": arguments, "timeout": timeout});
    let mut asking = hook(ASKING_TIMEOUT_SECS);
    asking["statusMessage"] = "Waiting for the MIDI console".into();
    // Without this, the call runs when the relay is missing, crashes or times out.
    asking["onFailure"] = "block".into();
    let asking = ASKING.map(|event| (event, asking.clone()));
    let telling = TELLING.map(|event| (event, hook(TELLING_TIMEOUT_SECS)));
    hook_table::set_ours(settings, NAME, &[&asking[..], &telling].concat())
}
