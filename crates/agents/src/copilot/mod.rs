//! GitHub Copilot CLI. It runs the relay from a hook file of ours.
//!
//! Its `permissionRequest` hook also fires for calls that it would never ask about, so the keys answer
//! none of its prompts. A notification says when a real one is open.

mod dialect;
mod install;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".copilot", variable: "COPILOT_HOME" };

pub struct Copilot;
