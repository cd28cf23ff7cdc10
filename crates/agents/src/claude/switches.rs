//! The settings by which Claude Code skips our hooks, and the files besides the person's own that
//! can hold them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use support::text_file;

use crate::install::{MAX_SETTINGS_MIB, projects};

pub const DISABLE: &str = "disableAllHooks";
const MANAGED_ONLY: &str = "allowManagedHooksOnly";
const PLUGINS_ONLY: &str = "strictPluginOnlyCustomization";

const MANAGED_FOLDER: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// `state_file` is `.claude.json`, which lists the projects that Claude Code has been run in.
pub fn in_projects(state_file: &Path) -> Vec<(PathBuf, String)> {
    #[derive(Deserialize)]
    struct State {
        projects: BTreeMap<String, IgnoredAny>,
    }
    let text = text_file::read_up_to(state_file, MAX_SETTINGS_MIB).ok();
    let state = text.and_then(|text| serde_json::from_str::<State>(&text).ok());
    let recorded = state.into_iter().flat_map(|state| state.projects.into_keys());
    let switches = projects::with_current(recorded).into_iter().filter_map(|project| {
        let files = ["settings.json", "settings.local.json"];
        let (file, value) =
            last_set(&files.map(|name| project.join(".claude").join(name)), DISABLE)?;
        let warning = format!(
            "\"{DISABLE}\" is true, so the console guards nothing in that project; remove it"
        );
        (value == true).then_some((file, warning))
    });
    switches.collect()
}

/// An organisation's settings are files on this machine, or a copy in `own_folder` of its server's.
pub fn in_managed_settings(own_folder: &Path, has_plugin: bool) -> Vec<(PathBuf, String)> {
    let folder = Path::new(MANAGED_FOLDER);
    let drop_ins = fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(drop_ins.map(|entry| entry.path()));
    files.retain(|file| file.extension() == Some("json".as_ref()));
    files.sort();
    files.insert(0, folder.join("managed-settings.json"));
    files.push(own_folder.join("remote-settings.json"));

    let keys = [DISABLE, MANAGED_ONLY].into_iter().chain((!has_plugin).then_some(PLUGINS_ONLY));
    let switches = keys.filter_map(|key| {
        let (file, value) = last_set(&files, key)?;
        let lists_hooks = value.as_array().is_some_and(|list| list.contains(&"hooks".into()));
        let warning = format!(
            "\"{key}\" switches our hooks off, so the console guards nothing; ask your \
             administrator to remove it"
        );
        (value == true || lists_hooks).then_some((file, warning))
    });
    switches.collect()
}

/// The value of `key` that counts, which is the last, and its file.
fn last_set(files: &[PathBuf], key: &str) -> Option<(PathBuf, Value)> {
    files.iter().rev().find_map(|file| {
        let settings: Value = serde_json::from_str(&text_file::read(file).ok()?).ok()?;
        Some((file.clone(), settings.get(key)?.clone()))
    })
}
