//! Our hooks in Claude Code's `settings.json`, and our MCP server in `.claude.json`.

use std::path::PathBuf;

use anyhow::Result;
use protocol::Request;
use serde_json::json;
use support::text_file;

use super::{Claude, FOLDER, SETTINGS, switches};
use crate::doctor::Probe;
use crate::hook::{EventKind, Moment};
use crate::install::{Commands, Edit, hook_table, is_our_plugin, json, mcp_table};
use crate::{Agent, Dialect};

impl Agent for Claude {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn folder(&self) -> Result<PathBuf> {
        FOLDER.absolute()
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let settings = Edit {
            path: self.folder()?.join(SETTINGS),
            subject: "hooks",
            add: |text, commands| mcp_table::set_approved(&with_hooks(text, commands)?, true),
            remove: |text| {
                mcp_table::set_approved(&hook_table::set_ours(text, Claude.name(), &[])?, false)
            },
            warnings: |text| json::off_switch(text, switches::DISABLE, true),
        };
        let servers = Edit {
            path: state_file()?,
            subject: "MCP server",
            add: |text, commands| {
                mcp_table::register(json::strict(text)?, commands, json!({"type": "stdio"}))
            },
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
        [managed, switches::in_projects(&state_file)].concat()
    }

    fn allow_rule(&self, tool: &str, command: Option<(&[String], bool)>) -> Option<String> {
        let rule = match command {
            Some((words, is_open_ended)) => {
                let line = shlex::try_join(words.iter().map(String::as_str)).ok()?;
                format!("{tool}({line}{})", if is_open_ended { " *" } else { "" })
            }
            None => tool.starts_with("mcp__").then(|| tool.to_owned())?,
        };
        Some(format!("{} under permissions.allow in .claude/settings.local.json", json!(rule)))
    }

    fn probe(&self) -> Option<&'static dyn Probe> {
        Some(&Claude)
    }
}

/// By default it is beside the agent's folder, not in it.
fn state_file() -> Result<PathBuf> {
    let (folder, name) = (FOLDER.absolute()?, ".claude.json");
    Ok(if FOLDER.moved().is_some() { folder.join(name) } else { folder.with_file_name(name) })
}

fn with_hooks(settings: &str, commands: &Commands) -> Result<String> {
    let hooks = Claude.events().iter().map(|&(event, kind)| {
        let timeout = match kind {
            // The dialog is open meanwhile, so a long wait holds nothing up.
            EventKind::Call(Moment::Prompt) => Some(Request::LONGEST_TIMEOUT.as_secs()),
            _ => kind.may_ask().then_some(hook_table::QUEUEING_TIMEOUT_SECS),
        };
        let arguments = [commands.relay_arguments(Claude.name()), hook_table::deadline(timeout)];
        // With `args` no shell is involved, so no path needs quoting.
        let command =
            json!({"type": "command", "command": commands.relay, "args": arguments.concat()});
        (event, hook_table::hook(command, timeout))
    });
    // It runs in the background, and wakes the model by its exit status.
    let day = Request::LONGEST_TIMEOUT.as_secs();
    let arguments = [
        commands.relay_arguments(Claude.name()),
        vec!["--wake".into()],
        hook_table::deadline(Some(day)),
    ];
    let wake = json!({"type": "command", "command": commands.relay, "args": arguments.concat(), "timeout": day, "asyncRewake": true});
    hook_table::set_ours(
        json::strict(settings)?,
        Claude.name(),
        &Vec::from_iter(hooks.chain([("Stop", wake)])),
    )
}
