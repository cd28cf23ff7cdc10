//! Our plugin in DSH's folder, and the rows that load it and our MCP server.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Dsh, FOLDER, patch_list};
use crate::install::{ASKING_TIMEOUT_SECS, Commands, Edit, plugin};
use crate::{Agent, Dialect};

const PLUGIN: &str = include_str!("plugin.mjs");
const PLUGIN_FILE: &str = "midi-console.mjs";
const TIMEOUT_MS: u64 = ASKING_TIMEOUT_SECS * 1000;

impl Agent for Dsh {
    fn title(&self) -> &'static str {
        "DSH"
    }

    fn full_title(&self) -> &'static str {
        "DSH, the DeepSeek Harness"
    }

    /// DSH ignores a blank variable, and expands a `~` in it.
    fn folder(&self) -> Result<PathBuf> {
        let moved = FOLDER.moved().filter(|folder| !folder.to_string_lossy().trim().is_empty());
        let folder = moved.unwrap_or_else(|| PathBuf::from("~").join(FOLDER.usual));
        Ok(match folder.strip_prefix("~") {
            Ok(rest) => env::home_dir().context("cannot find your home; set DSH_HOME")?.join(rest),
            Err(_) => path::absolute(folder)?,
        })
    }

    /// The plugin is first: DSH does not start while a row names a missing file.
    fn edits(&self) -> Result<Vec<Edit>> {
        let plugin = Edit {
            path: self.folder()?.join(PLUGIN_FILE),
            subject: "plugin",
            add: |text, commands| plugin::add(text, PLUGIN, Dsh.name(), commands),
            remove: plugin::remove,
            warnings: |_| Vec::new(),
        };
        let rows = Edit {
            path: self.folder()?.join("cordis.patch.yml"),
            subject: "hooks and MCP server",
            add: |text, commands| patch_list::set_ours(text, &entry(commands)),
            remove: patch_list::remove_ours,
            warnings: |_| Vec::new(),
        };
        Ok(vec![plugin, rows])
    }
}

/// Values are written as JSON, which is YAML too. A plugin's name is a URL, and its base is the
/// profile's folder, `profiles/NAME`.
fn entry(commands: &Commands) -> String {
    let (relay, server) = (json!(commands.relay), json!(commands.mcp_server));
    let relay_arguments = json!(commands.relay_arguments(Dsh.name()));
    let server_arguments = json!(commands.arguments);
    format!(
        "\
- insert:
    - id: midi-console-plugin
      name: ../../{PLUGIN_FILE}
      config:
        command: {relay}
        args: {relay_arguments}
        timeoutMs: {TIMEOUT_MS}
    - id: midi-console-mcp
      name: \"@deepseek-ai/dsh-mcp-client\"
      config:
        serverName: midi-console
        transport: stdio
        command: {server}
        args: {server_arguments}
        toolCallTimeoutMs: {TIMEOUT_MS}"
    )
}
