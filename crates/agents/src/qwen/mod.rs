//! Qwen Code. Its hooks and replies are Claude Code's, but its prompt comes before the hook for the
//! call, and it abandons any hook after a minute.

mod dialect;
mod install;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".qwen", variable: "QWEN_HOME" };

pub struct Qwen;
