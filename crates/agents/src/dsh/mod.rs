//! DSH, the DeepSeek Harness. It runs the relay from a plugin of ours, `plugin.mjs`.

mod dialect;
mod install;
mod patch_list;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".dsh", variable: "DSH_HOME" };

pub struct Dsh;
