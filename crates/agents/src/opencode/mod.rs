//! opencode. It runs the relay from a plugin of ours, `plugin.mjs`, which also adds the MCP server.

mod dialect;
mod install;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".config/opencode", variable: "OPENCODE_CONFIG_DIR" };

pub struct Opencode;
