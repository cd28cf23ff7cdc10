//! Codex. It runs the relay from `hooks.json`, or from our plugin, once the person has trusted those
//! hooks. A hook cannot make it ask, so a dangerous call that gets no hold is denied.

mod config;
mod dialect;
mod doctor;
mod install;
mod trust;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".codex", variable: "CODEX_HOME" };
const HOOKS_FILE: &str = "hooks.json";
const CONFIG_FILE: &str = "config.toml";

pub struct Codex;
