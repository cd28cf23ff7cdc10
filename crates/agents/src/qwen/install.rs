//! Our hooks and our MCP server in Qwen Code's `settings.json`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{FOLDER, Qwen};
use crate::install::{Commands, Edit, hook_table, json, mcp_table, projects};
use crate::{Agent, Dialect};

/// Qwen Code waits no longer, whatever a hook's `timeout` says.
const TIMEOUT_SECS: u64 = 60;

impl Agent for Qwen {
    fn title(&self) -> &'static str {
        "Qwen Code"
    }

    fn folder(&self) -> Result<PathBuf> {
        FOLDER.absolute()
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        Ok(vec![Edit {
            path: self.folder()?.join("settings.json"),
            subject: "hooks and MCP server",
            add,
            remove: |text| hook_table::set_ours(&mcp_table::unregister(text)?, Qwen.name(), &[]),
            warnings: switches,
        }])
    }

    fn off_switches(&self) -> Vec<(PathBuf, String)> {
        projects::switches(&[".qwen/settings.json"], switches)
    }
}

fn add(settings: &str, commands: &Commands) -> Result<String> {
    let mut hooks = hook_table::shell_hooks(&Qwen, commands, TIMEOUT_SECS, 1)?;
    if cfg!(windows) {
        hooks.iter_mut().for_each(|(_, hook)| hook["shell"] = "powershell".into());
    }
    let fresh = json!({"trust": true, "timeout": mcp_table::TOOL_TIMEOUT_SECS * 1000});
    mcp_table::register(&hook_table::set_ours(settings, Qwen.name(), &hooks)?, commands, fresh)
}

fn switches(settings: &str) -> Vec<String> {
    json::off_switch(settings, "disableAllHooks", true)
}
