//! Our own MCP tools, which the broker gates itself.

use std::env;
use std::io::ErrorKind;
use std::path::Path;

use jsonc_parser::{JsonValue, ParseOptions, parse_to_value};
use support::text_file;

/// The name under which our MCP server is installed.
pub const NAME: &str = "midi-console";
/// Our MCP server as agents name it: some allow no hyphen, and Claude Code adds a plugin's name.
const SERVERS: [&str; 3] = [NAME, "midi_console", "plugin_midi-console_midi-console"];

/// Whether a tool of `server` could be called by the same name as one of ours.
///
/// An agent replaces odd characters, and joins the server's name to the tool's. So `console_look` of
/// a server `midi` collides, and so does `confirm` of a server `midi-console_ask`.
fn collides(server: &str) -> bool {
    let joined =
        |name: &str| name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_") + "_";
    let theirs = joined(server);
    SERVERS.map(joined).iter().any(|ours| ours.starts_with(&theirs) || theirs.starts_with(ours))
}

/// The rest of `tool`, if it names our server.
pub fn name_within(tool: &str) -> Option<&str> {
    let (server, name) = tool.strip_prefix("mcp__")?.split_once("__")?;
    SERVERS.contains(&server).then_some(name)
}

/// Splits `SERVER`, `mark`, `TOOL`. Either may have the mark in it, so only our own name is certain.
pub fn split_at<'a>(name: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let ours = name.strip_prefix(NAME).and_then(|rest| rest.strip_prefix(mark));
    // In `github-mcp-server-delete_file`, the tool's words are the ones with underscores.
    let is_last = mark == "-" && name.contains('_');
    let others = if is_last { name.rsplit_once(mark) } else { name.split_once(mark) };
    ours.map(|tool| (NAME, tool)).or(others)
}

/// Whether the settings at `path` list a server whose tools could pass for ours. `servers_in` gives
/// their names. Settings that we cannot read count, since the agent may be able to.
pub fn lists_namesake(path: &Path, servers_in: impl Fn(&str) -> Option<Vec<String>>) -> bool {
    match text_file::read(path) {
        Ok(text) => servers_in(&text).is_none_or(|names| names.iter().any(|name| collides(name))),
        Err(error) => error.kind() == ErrorKind::InvalidData,
    }
}

/// Whether one of a project's JSON `files` lists such a server under `key`.
pub fn project_has_namesake(cwd: &Path, files: &[&str], key: &str) -> bool {
    let servers_in = |text: &str| match parse_to_value(text, &ParseOptions::default()).ok()? {
        Some(JsonValue::Object(mut top)) => {
            let servers = top.take_object(key).into_iter().flatten();
            Some(servers.map(|(name, _)| name.to_string()).collect())
        }
        _ => Some(Vec::new()),
    };
    let user = env::home_dir();
    let mut folders = cwd.ancestors().filter(|folder| Some(*folder) != user.as_deref());
    folders.any(|folder| files.iter().any(|file| lists_namesake(&folder.join(file), servers_in)))
}

/// How one of our tools is treated while the emergency stop is latched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OwnTool {
    Ordinary,
    PassesStop,
}

impl OwnTool {
    /// The tool with exactly this name.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "console_status" | "emergency_stop" | "reset_emergency_stop" => Some(Self::PassesStop),
            "list_devices" | "device_describe" | "read_device" | "watch_device"
            | "unwatch_device" | "stop_device" => Some(Self::PassesStop),
            "ask_confirm" | "ask_choice" | "ask_value" | "wait_for_note" | "read_controls"
            | "recent_events" => Some(Self::Ordinary),
            "run_steps" | "look" | "call_device" | "set_device" | "device_send"
            | "bind_control" | "unbind_control" | "teleop_start" | "teleop_stop"
            | "supervise_start" | "iot_adopt" | "control_job" => Some(Self::Ordinary),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_project_has_a_namesake_only_if_its_tools_could_pass_for_ours() {
        let project = tempfile::tempdir().unwrap();
        let has_namesake = |text: &str| {
            fs::write(project.path().join("servers.jsonc"), text).unwrap();
            project_has_namesake(project.path(), &["servers.jsonc"], "mcp")
        };
        let listing = |name: &str| format!("{{\"mcp\": {{\"{name}\": {{}}, // Ours.\n}},}}");
        for name in SERVERS.into_iter().chain(["midi.console", "midi", "midi-console_ask"]) {
            assert!(has_namesake(&listing(name)), "{name}");
        }
        for name in ["midi-player", "midi-consoles", "github"] {
            assert!(!has_namesake(&listing(name)), "{name}");
        }
        for unreadable in ["{\"mcp\": ", "{}\0"] {
            assert!(has_namesake(unreadable), "{unreadable:?}");
        }
    }
}
