//! Our marketplace plugin, which names no path: it relies on `PATH` and the console's usual home.

use std::fs;
use std::path::{Path, PathBuf};

use agents::doctor::Finding;
use agents::{MCP_SERVER, RELAY, install};
use anyhow::{Context, Result};
use protocol::Home;
use serde_json::Value;
use support::text_file;

use super::programs::check_release;
use crate::broker::Console;
use crate::setup::inspect::Found;

/// `is_alone` when `setup` has added nothing to this agent.
pub fn findings(console: &Console, found: &Found, is_alone: bool) -> Vec<Finding> {
    let agent = found.agent.name();
    let is_usual = Home::locate(None).is_ok_and(|home| home == console.home);
    let place = if !is_alone {
        Finding::warning(format!(
            "the plugin is enabled beside what `setup` adds, and one is enough; remove the \
             plugin, or run `midi-console hooks uninstall {agent}`"
        ))
    } else if is_outdated(found) {
        Finding::failed(format!(
            "the plugin is out of date, and lets a call run when its hook fails; remove and add \
             it again with `{agent} plugin`, or remove it and run `midi-console setup`"
        ))
    } else if is_usual && console.forwarded().is_none() {
        Finding::good("hooks and MCP server from the plugin")
    } else {
        Finding::failed(format!(
            "the plugin knows of no --home or --socket; remove it, and run `midi-console hooks \
             install {agent}` with them"
        ))
    };
    [place].into_iter().chain([RELAY, MCP_SERVER].map(|name| on_path(name).into())).collect()
}

/// An agent runs its own copy, in `plugins/cache/MARKETPLACE/PLUGIN/VERSION`, which upgrading the
/// programs does not touch. It may keep older copies beside the one in use.
fn is_outdated(found: &Found) -> bool {
    let marketplaces = folders_in(&found.folder.join("plugins/cache"));
    let copies = marketplaces.iter().flat_map(|market| folders_in(&market.join("midi-console")));
    let is_current = |copy: PathBuf| {
        let text =
            text_file::read(&copy.join(found.agent.name()).join("hooks.json")).unwrap_or_default();
        let file: Value = serde_json::from_str(&text).unwrap_or_default();
        file["hooks"]["PreToolUse"][0]["hooks"][0]["onFailure"] == "block"
            && file["hooks"]["UserPromptSubmit"].is_array()
    };
    // With no copy, the plugin runs from its source.
    copies.map(is_current).max() == Some(false)
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn on_path(name: &str) -> Result<String> {
    let path = install::on_path(name)
        .with_context(|| format!("the plugin cannot find {name}; put its folder on PATH"))?;
    Ok(format!("the plugin runs {}", check_release(&path.to_string_lossy())?))
}
