//! Our extension in Pi's folder.

use std::path::PathBuf;

use anyhow::Result;

use super::{FOLDER, Pi};
use crate::install::{Edit, plugin};
use crate::{Agent, Dialect};

impl Agent for Pi {
    fn title(&self) -> &'static str {
        "Pi"
    }

    fn folder(&self) -> Result<PathBuf> {
        FOLDER.absolute()
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        Ok(vec![Edit {
            path: self.folder()?.join("extensions").join("midi-console.js"),
            subject: "extension and MCP server",
            add: |text, commands| {
                plugin::add(text, include_str!("plugin.mjs"), Pi.name(), commands)
            },
            remove: plugin::remove,
            warnings: |_| Vec::new(),
        }])
    }
}
