//! Our plugin in opencode's folder.

use std::path::PathBuf;

use anyhow::Result;

use super::Opencode;
use crate::folder::Folder;
use crate::install::{Edit, plugin};
use crate::{Agent, Dialect};

/// Where it looks on every platform. Its own variable adds a folder, and does not replace this one.
const CONFIG: Folder = Folder { usual: ".config", variable: "XDG_CONFIG_HOME" };

impl Agent for Opencode {
    fn title(&self) -> &'static str {
        "opencode"
    }

    fn folder(&self) -> Result<PathBuf> {
        Ok(CONFIG.absolute()?.join(self.name()))
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        Ok(vec![Edit {
            path: self.folder()?.join("plugins").join("midi-console.js"),
            subject: "plugin and MCP server",
            add: |text, commands| {
                plugin::add(text, include_str!("plugin.mjs"), Opencode.name(), commands)
            },
            remove: plugin::remove,
            warnings: |_| Vec::new(),
        }])
    }
}
