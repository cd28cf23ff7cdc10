//! DSH, the DeepSeek Harness.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use hook_relay::DSH_PLUGIN;
use protocol::Request;
use serde_json::json;

use super::{Edit, Integration};
use crate::setup::patch_list;
use crate::setup::programs::Commands;

const NAME: &str = "dsh";
const PLUGIN_FILE: &str = "midi-console.mjs";
/// How every version of the plugin starts.
const PLUGIN_MARK: &str = "// The MIDI console's plugin for DSH.";
/// Our programs have to give up first, so that they can say why.
const TIMEOUT_MS: u64 = (Request::DEFAULT_TIMEOUT.as_secs() + 10) * 1000;

pub struct Dsh;

impl Integration for Dsh {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "DSH"
    }

    fn folder(&self) -> Result<PathBuf> {
        let chosen = env::var_os("DSH_HOME").filter(|it| !it.to_string_lossy().trim().is_empty());
        let folder = PathBuf::from(chosen.unwrap_or_else(|| "~/.dsh".into()));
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
    Ok(DSH_PLUGIN.to_owned())
}

/// Values are written as JSON, which is YAML too. A plugin's name is a URL, and its base is the
/// profile's folder, `profiles/NAME`.
fn entry(commands: &Commands) -> String {
    let (relay, server) = (json!(commands.relay), json!(commands.mcp_server));
    let relay_arguments = json!([&[NAME.to_owned()], &commands.arguments[..]].concat());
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
        assert_eq!(with_plugin(DSH_PLUGIN).unwrap(), DSH_PLUGIN);
        assert!(with_plugin("export function apply() {}").is_err());
    }
}
