//! Our own MCP tools, which the broker gates itself.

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
            "call_device" | "set_device" | "device_send" | "bind_control" | "unbind_control"
            | "teleop_start" | "teleop_stop" | "supervise_start" | "iot_adopt" | "control_job" => {
                Some(Self::Ordinary)
            }
            _ => None,
        }
    }
}
