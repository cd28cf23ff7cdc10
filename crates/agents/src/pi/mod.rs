//! Pi. It runs the relay from an extension of ours, `plugin.mjs`, which also adds the MCP server.
//! Pi has no prompts of its own, so the console is its only gate.

mod dialect;
mod install;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".pi/agent", variable: "PI_CODING_AGENT_DIR" };

pub struct Pi;
