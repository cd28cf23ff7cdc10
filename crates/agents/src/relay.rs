//! The command line of `hook-relay`, as data.
//!
//! The relay does without clap, so as to start quickly, and prints its [`help`] from this. The
//! console makes the relay's man page and completions from the same rows.

use std::fmt::Write;

pub const ABOUT: &str = "Relays one hook call of an agent, read from standard input, to the keys";
pub const DETAIL: &str = "Agents run it. `midi-console setup` puts it into their hooks.";

/// A long option.
pub struct Flag {
    pub name: &'static str,
    /// What its value is called, if it takes one.
    pub value: Option<&'static str>,
    /// In lines that fit beside the names on a terminal of 80 columns.
    pub help: &'static [&'static str],
}

pub const FLAGS: &[Flag] = &[
    Flag {
        name: "deadline",
        value: Some("SECS"),
        help: &["The longest that the hook may take [default: 110]"],
    },
    Flag {
        name: "timeout",
        value: Some("SECS"),
        help: &[
            "How long to wait for a key, from the start, wherever",
            "the request is in the queue",
        ],
    },
    Flag {
        name: "no-force-ask",
        value: None,
        help: &["Leave calls alone until the agent itself asks"],
    },
    Flag {
        name: "answer-questions",
        value: None,
        help: &[
            "Answer Claude Code's multiple-choice questions with",
            "white keys, whatever config.toml says",
        ],
    },
    Flag {
        name: "wake",
        value: None,
        help: &[
            "After a turn, wait for a device job or a watch",
            "to end, and then exit with status 2",
        ],
    },
    Flag {
        name: "plugin",
        value: Some("EVENT"),
        help: &[
            "As the plugin's hook: do nothing if the hook from",
            "`midi-console setup` takes this event",
        ],
    },
    Flag {
        name: "home",
        value: Some("DIR"),
        help: &[
            "The folder for settings, state, the socket and the",
            "audit log [env: MIDI_CONSOLE_HOME]",
        ],
    },
    Flag {
        name: "socket",
        value: Some("PATH"),
        help: &["Use a broker on another machine, through this", "forwarded socket"],
    },
];

/// What `hook-relay --help` prints, laid out as clap does for the other programs.
pub fn help() -> String {
    let agents = crate::names().join("|");
    let mut text =
        format!("{ABOUT}\n\n{DETAIL}\n\nUsage: hook-relay {agents} [OPTIONS]\n\nOptions:");
    let mut row = |names: &str, help: &str| _ = write!(text, "\n  {names:<24}{help}");
    for Flag { name, value, help } in FLAGS {
        let value = value.map(|value| format!(" <{value}>")).unwrap_or_default();
        row(&format!("    --{name}{value}"), help[0]);
        help[1..].iter().for_each(|line| row("", line));
    }
    row("-h, --help", "Print help");
    row("-V, --version", "Print version");
    text
}
