//! Hermes Agent. It runs the relay from a plugin of ours, `plugin.py`.

mod dialect;
mod install;
mod yaml;

use crate::folder::Folder;

const FOLDER: Folder = Folder { usual: ".hermes", variable: "HERMES_HOME" };

pub struct Hermes;
