//! Gemini CLI. It runs the relay from an extension of ours, since it drops the hooks in its settings
//! in a folder that is not trusted. A hook cannot answer its prompts.

mod dialect;
mod install;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".gemini", variable: "GEMINI_CLI_HOME" };

pub struct Gemini;
