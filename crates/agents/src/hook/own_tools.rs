//! Our own MCP tools, which the broker gates itself.

use std::env;
use std::path::Path;

use support::text_file;

use crate::install::json;
use crate::install::mcp_table::NAME;

/// Our MCP server as agents name it: some allow no hyphen, and Claude Code adds a plugin's name.
const SERVERS: [&str; 3] = ["midi-console", "midi_console", "plugin_midi-console_midi-console"];

/// Whether an agent may call a server of this name as it calls ours. It replaces odd characters.
pub fn is_our_name(server: &str) -> bool {
    SERVERS.contains(&server.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").as_str())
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

/// Whether one of a project's `files` lists, under `key`, a server whose tools could pass for ours.
pub fn project_has_namesake(cwd: &Path, files: &[&str], key: &str) -> bool {
    let user = env::home_dir();
    let folders = cwd.ancestors().filter(|folder| Some(*folder) != user.as_deref());
    let paths = folders.flat_map(|folder| files.iter().map(|file| folder.join(file)));
    paths.filter_map(|path| text_file::read(&path).ok()).any(|text| {
        // The agent may be able to read what we cannot.
        let Ok(servers) = json::read(&text, key) else { return true };
        let mut names = servers.as_object().into_iter().flat_map(|servers| servers.keys());
        names.any(|name| name.starts_with("midi"))
    })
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
