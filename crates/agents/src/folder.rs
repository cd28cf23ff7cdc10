//! Whether a project brings an MCP server of its own under our name, where the agent does not say.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use support::text_file;

use super::installed::folder;
use crate::own_tools;

/// Whether the project enables a plugin of our name that the person's own settings do not.
pub fn has_claude_plugin(cwd: &Path) -> bool {
    let plugins = |folder: PathBuf| {
        let text = text_file::read(&folder.join("settings.json")).unwrap_or_default();
        serde_json::from_str::<Value>(&text).unwrap_or_default()["enabledPlugins"].clone()
    };
    let own = folder("CLAUDE_CONFIG_DIR", ".claude").map(plugins).unwrap_or_default();
    project_folders(cwd, ".claude").map(plugins).any(|enabled| {
        let mut enabled = enabled.as_object().into_iter().flatten().filter(|(_, on)| **on != false);
        enabled.any(|(id, _)| id.starts_with("midi-console@") && own[id] != true)
    })
}

/// Whether the project has an entry of our name. Codex lays it over the person's, key by key.
pub fn has_codex_server(cwd: &Path) -> bool {
    let own = folder("CODEX_HOME", ".codex").and_then(|own| fs::canonicalize(own).ok());
    let mut folders = project_folders(cwd, ".codex").filter(|folder| Some(folder) != own.as_ref());
    folders.any(|folder| {
        let text = text_file::read(&folder.join("config.toml")).unwrap_or_default();
        // Codex may be able to read what we cannot.
        let Ok(config) = toml::from_str::<toml::Table>(&text) else { return true };
        let servers = config.get("mcp_servers").and_then(toml::Value::as_table);
        servers.is_some_and(|servers| servers.keys().any(|name| own_tools::is_our_name(name)))
    })
}

/// The real paths of the folders called `name` in `cwd` and above, but for the user's own.
fn project_folders(cwd: &Path, name: &str) -> impl Iterator<Item = PathBuf> {
    let users = env::home_dir().and_then(|home| fs::canonicalize(home.join(name)).ok());
    let folders = cwd.ancestors().filter_map(move |above| fs::canonicalize(above.join(name)).ok());
    folders.filter(move |folder| Some(folder) != users.as_ref())
}
