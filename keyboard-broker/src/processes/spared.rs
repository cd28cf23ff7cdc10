//! The programs that a stop treats apart, by their plain names. Most are left running.

pub const BRIDGE: &str = "device-bridge";
const OURS: [&str; 5] = ["midi-console", "keyboard-broker", "hook-relay", "mcp-stdio", BRIDGE];

/// An agent opens an editor for the person, or starts a terminal that the person then works in.
/// Linux cuts a name at 15 bytes.
const EDITORS_AND_TERMINALS: &str = "vi vim nvim gvim nano pico emacs emacsclient hx helix micro \
    kak code code-insiders codium cursor windsurf zed zed-editor subl sublime_text gedit kate \
    notepad notepad++ idea pycharm tmux screen zellij xterm konsole kitty alacritty foot ghostty \
    wezterm-gui gnome-terminal gnome-terminal- ptyxis terminal iterm2 conhost openconsole \
    windowsterminal mintty sshd";

/// Once one of these has left the agent's tree, it serves all of the person's programs.
const SHARED: &str = "ssh ssh-agent gpg-agent dbus-daemon firefox firefox-bin firefox-esr chrome \
    chromium chromium-browse brave msedge";

/// Servers between a bridge and its hardware. One that is frozen passes on no stop.
const LINK_SERVERS: [&str; 3] = ["mosquitto", "ser2net", "socat"];
/// The same, for those that an interpreter runs. Each is part of the command line.
const LINK_SCRIPTS: [&str; 3] = ["rosbridge_", "zigbee2mqtt", "zwave-js"];

/// What agents start a command with. `cmd` is not among them: on Windows it starts MCP servers.
const COMMAND_STARTERS: &str =
    "sh bash dash zsh fish pwsh powershell bwrap sandbox-exec codex codex-linux-san";

const CONTAINER_CLIENTS: [&str; 5] = ["docker", "docker-compose", "podman", "nerdctl", "wsl"];
const REMOTE_CLIENTS: [&str; 3] = ["ssh", "mosh-client", "kubectl"];

pub fn is_ours(name: &str) -> bool {
    OURS.contains(&name)
}

pub fn is_the_persons(name: &str, is_in_tree: bool) -> bool {
    is_among(EDITORS_AND_TERMINALS, name) || (!is_in_tree && is_among(SHARED, name))
}

pub fn runs_commands(name: &str) -> bool {
    is_among(COMMAND_STARTERS, name)
}

pub fn is_link_server(name: &str, command: &[String]) -> bool {
    let is_script = |word: &String| LINK_SCRIPTS.iter().any(|script| word.contains(script));
    LINK_SERVERS.contains(&name) || command.iter().take(2).any(is_script)
}

/// Where the work of a client goes on when the client is frozen.
pub fn works_elsewhere(name: &str) -> Option<&'static str> {
    let container = CONTAINER_CLIENTS.contains(&name).then_some("in a container");
    container.or(REMOTE_CLIENTS.contains(&name).then_some("on another machine"))
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}
