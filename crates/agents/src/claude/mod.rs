//! Claude Code. It runs the relay from hooks in `settings.json`, or from our plugin, and shows its
//! own dialog while a hook waits.

mod dialect;
mod doctor;
mod install;
mod questions;
mod status_file;
mod switches;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".claude", variable: "CLAUDE_CONFIG_DIR" };
const SETTINGS: &str = "settings.json";

pub struct Claude;
