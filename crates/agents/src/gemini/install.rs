//! Our extension in Gemini's folder, and our MCP server in its `settings.json`.

use std::path::{self, PathBuf};

use anyhow::Result;
use protocol::RELEASE;
use serde_json::json;

use super::{FOLDER, Gemini};
use crate::install::mcp_table::{self, NAME};
use crate::install::{Commands, Edit, hook_table, json, projects};
use crate::{Agent, Dialect};

impl Agent for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    /// The variable stands for the person's own folder, and not for Gemini's.
    fn folder(&self) -> Result<PathBuf> {
        FOLDER
            .moved()
            .map_or_else(|| FOLDER.absolute(), |user| Ok(path::absolute(user)?.join(FOLDER.usual)))
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let extension = self.folder()?.join("extensions").join(NAME);
        let manifest = |_: &str, _: &Commands| {
            Ok(format!("{:#}\n", json!({"name": NAME, "version": RELEASE})))
        };
        // An extension may not mark its own server as trusted.
        let server = Edit {
            path: self.folder()?.join("settings.json"),
            subject: "MCP server",
            add: |text, commands| {
                let fresh = json!({"trust": true, "timeout": mcp_table::TOOL_TIMEOUT_SECS * 1000});
                mcp_table::register(text, commands, fresh)
            },
            remove: mcp_table::unregister,
            warnings: switches,
        };
        Ok(vec![
            Edit::whole_file(extension.join("hooks").join("hooks.json"), "hooks", hook_file),
            Edit::whole_file(extension.join("gemini-extension.json"), "extension", manifest),
            server,
        ])
    }

    fn off_switches(&self) -> Vec<(PathBuf, String)> {
        let choices =
            self.folder().map(|folder| folder.join("extensions").join("extension-enablement.json"));
        let disabled = projects::switches_in(choices, |text| {
            let overrides = json::read(text, NAME).unwrap_or_default()["overrides"].to_string();
            let warning = format!(
                "our extension is disabled, so the console guards nothing there; run `gemini extensions enable {NAME}`"
            );
            Vec::from_iter(overrides.contains("\"!").then_some(warning))
        });
        [disabled, projects::switches(&[".gemini/settings.json"], switches)].concat()
    }
}

fn hook_file(_: &str, commands: &Commands) -> Result<String> {
    let hooks =
        hook_table::shell_hooks(&Gemini, commands, hook_table::QUEUEING_TIMEOUT_SECS, 1000)?;
    hook_table::set_ours("", Gemini.name(), &hooks)
}

fn switches(settings: &str) -> Vec<String> {
    let mut warnings = json::off_switch(settings, "hooksConfig.enabled", false);
    let disabled = json::read(settings, "hooksConfig").unwrap_or_default()["disabled"].take();
    if disabled.as_array().is_some_and(|names| names.contains(&NAME.into())) {
        warnings.push(format!("our hooks are disabled, so the console guards nothing; type `/hooks enable {NAME}` in Gemini"));
    }
    warnings
}
