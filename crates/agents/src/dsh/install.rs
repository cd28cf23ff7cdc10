//! Our plugin in DSH's folder, and the rows that load it and our MCP server.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Dsh, FOLDER, patch_list};
use crate::install::{ASKING_TIMEOUT_SECS, Commands, Edit};
use crate::{Agent, Dialect};

const PLUGIN: &str = include_str!("plugin.mjs");
const PLUGIN_FILE: &str = "midi-console.mjs";
/// How every version of the plugin starts.
const PLUGIN_MARK: &str = "// The MIDI console's plugin for DSH.";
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
            add: |text, _| with_plugin(text),
            remove: |text| Ok(if text.starts_with(PLUGIN_MARK) { "" } else { text }.to_owned()),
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

fn with_plugin(text: &str) -> Result<String> {
    ensure!(text.is_empty() || text.starts_with(PLUGIN_MARK), "it is not our plugin; rename it");
    Ok(PLUGIN.to_owned())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_plugin_is_replaced() {
        assert_eq!(with_plugin(PLUGIN).unwrap(), PLUGIN);
        assert!(with_plugin("export function apply() {}").is_err());
    }
}
