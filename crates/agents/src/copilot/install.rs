//! Our hook file in Copilot's folder, and our MCP server in its `mcp-config.json`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Copilot, FOLDER};
use crate::install::hook_table::{self, QUEUEING_TIMEOUT_SECS, TELLING_TIMEOUT_SECS};
use crate::install::{Commands, Edit, json, mcp_table, projects};
use crate::{Agent, Dialect};

const PROJECT_SETTINGS: [&str; 2] =
    [".github/copilot/settings.json", ".github/copilot/settings.local.json"];

impl Agent for Copilot {
    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn full_title(&self) -> &'static str {
        "GitHub Copilot CLI"
    }

    fn folder(&self) -> Result<PathBuf> {
        FOLDER.absolute()
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let hooks = self.folder()?.join("hooks").join("midi-console.json");
        let server = Edit {
            path: self.folder()?.join("mcp-config.json"),
            subject: "MCP server",
            add: |text, commands| {
                let timeout = mcp_table::TOOL_TIMEOUT_SECS * 1000;
                let fresh = json!({"type": "local", "tools": ["*"], "timeout": timeout});
                mcp_table::register(json::strict(text)?, commands, fresh)
            },
            remove: mcp_table::unregister,
            warnings: |_| Vec::new(),
        };
        Ok(vec![Edit::whole_file(hooks, "hooks", |_, commands| Ok(hook_file(commands))), server])
    }

    fn off_switches(&self) -> Vec<(PathBuf, String)> {
        let switch = |text: &str| json::off_switch(text, "disableAllHooks", true);
        let own = ["settings.json", "config.json"].map(|name| Some(self.folder().ok()?.join(name)));
        [
            projects::switches_in(own.into_iter().flatten(), switch),
            projects::switches(&PROJECT_SETTINGS, switch),
        ]
        .concat()
    }
}

fn hook_file(commands: &Commands) -> String {
    let hooks = Copilot.events().iter().map(|&(event, kind)| {
        let timeout = kind.may_ask().then_some(QUEUEING_TIMEOUT_SECS);
        let arguments = [commands.relay_arguments(Copilot.name()), hook_table::deadline(timeout)];
        let timeout = timeout.unwrap_or(TELLING_TIMEOUT_SECS);
        let hook = json!({"type": "command", "exec": commands.relay, "args": arguments.concat(), "timeoutSec": timeout});
        (event, json!([hook]))
    });
    format!("{:#}\n", json!({"version": 1, "hooks": Value::from_iter(hooks)}))
}
