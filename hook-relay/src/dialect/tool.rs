//! The few shapes that agents' tools come in: what each does, and how it is shown.

use serde_json::{Map, Value};

use crate::danger::Action;
use crate::event::Description;

/// A tool's shape, with the argument that holds its command, path or text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Shell(&'static str),
    PowerShell(&'static str),
    Python(&'static str),
    JavaScript(&'static str),
    Write(&'static str),
    Read(&'static str),
    /// Shows lines of the files below `path` whose names fit the glob in this argument.
    Search(&'static str),
    Patch(&'static str),
    /// Harmless, and best known by this argument.
    Titled(&'static str),
    Plan,
    Questions,
    /// Another server's MCP tool, or one that nothing is known of.
    Other,
}

impl Tool {
    /// The argument in which a dialect puts the address that a running command asks to reach.
    pub const NETWORK_TARGET: &str = "network_target";

    /// What the call would do, for the danger judgement.
    pub fn action<'a>(self, name: &'a str, input: &'a Value) -> Action<'a> {
        let text = |field: &str, action: fn(&'a str) -> Action<'a>| {
            input[field].as_str().map_or(Action::Unreadable, action)
        };
        match self {
            Self::Shell(field) => match input[field].as_array() {
                Some(words) => Action::Arguments(words),
                None => text(field, Action::Shell),
            },
            Self::PowerShell(field) => text(field, Action::PowerShell),
            Self::Python(field) => text(field, |code| Action::Code { interpreter: "python", code }),
            Self::JavaScript(field) => {
                text(field, |code| Action::Code { interpreter: "node", code })
            }
            Self::Write(field) => text(field, Action::Write),
            Self::Read(field) => text(field, Action::Read),
            Self::Patch(field) => text(field, Action::Patch),
            Self::Search(glob) => Action::Search {
                path: input["path"].as_str().unwrap_or("."),
                glob: input[glob].as_str().unwrap_or_default(),
            },
            Self::Titled(_) | Self::Plan | Self::Questions => Action::Other,
            Self::Other => {
                let names = name.strip_prefix("mcp__").and_then(|names| names.split_once("__"));
                names.map_or(Action::Other, |(server, name)| Action::Tool { server, name, input })
            }
        }
    }

    /// The folder that a command names for itself, if it does.
    pub fn folder(self, input: &Value) -> Option<&str> {
        input["workdir"].as_str().filter(|_| matches!(self, Self::Shell(_) | Self::PowerShell(_)))
    }

    /// The call in words. Every argument that changes what it does shows.
    pub fn describe(self, name: &str, input: &Value) -> Description {
        let mut fields = Fields(input.as_object().cloned().unwrap_or_default());
        let main = match self {
            Self::Shell(field)
            | Self::PowerShell(field)
            | Self::Python(field)
            | Self::JavaScript(field) => {
                // The model's account of its command is not evidence.
                fields.text("description");
                // The command stays first, since a model can word its own reason as a target.
                fields.text(field).map(|command| match fields.text(Self::NETWORK_TARGET) {
                    Some(target) => format!("{command}  # asks for network access to {target}"),
                    None => command,
                })
            }
            Self::Write(field) | Self::Read(field) | Self::Titled(field) => {
                fields.text(field).map(|text| format!("{name} {text}"))
            }
            Self::Patch(field) => {
                input[field].as_str().map(|patch| format!("{name} {}", files_in(patch)))
            }
            Self::Plan => Some("Approve the plan".to_owned()),
            Self::Search(_) | Self::Questions | Self::Other => None,
        };
        let Some(summary) = main else {
            return Description { summary: format!("{name} {input}"), detail: String::new() };
        };
        let body = match self {
            Self::Write(_) => fields
                .text("content")
                .or_else(|| fields.text("new_source"))
                .or_else(|| fields.change()),
            Self::Patch(field) => fields.text(field),
            Self::Plan => fields.text("plan"),
            _ => None,
        };
        // Settings go first, where a long body cannot push them out of sight.
        let settings = fields.0.iter().filter(|(name, value)| !is_default(name, value));
        let lines: Vec<_> = settings.map(|(name, value)| format!("{name}: {value}")).collect();
        let parts = [lines.join("\n"), body.unwrap_or_default()];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        Description { summary, detail: parts.join("\n\n") }
    }
}

/// The headings of a patch, such as `Add File: a.txt`.
fn files_in(patch: &str) -> String {
    let headings = patch.lines().filter_map(|line| line.trim().strip_prefix("*** "));
    headings.filter(|heading| heading.contains(':')).collect::<Vec<_>>().join(", ")
}

fn is_default(name: &str, value: &Value) -> bool {
    matches!(name, "replace_all" | "run_in_background" | "dangerouslyDisableSandbox")
        && *value == false
}

/// The arguments that are still to be shown.
struct Fields(Map<String, Value>);

impl Fields {
    fn text(&mut self, name: &str) -> Option<String> {
        let text = self.0.get(name)?.as_str()?.to_owned();
        self.0.shift_remove(name);
        Some(text)
    }

    fn change(&mut self) -> Option<String> {
        let sides = [('-', self.text("old_string")), ('+', self.text("new_string"))];
        let lines = sides.iter().flat_map(|(sign, text)| {
            let text = text.iter().filter(|text| !text.is_empty());
            text.flat_map(|text| text.split('\n')).map(move |line| format!("{sign} {line}"))
        });
        Some(lines.collect::<Vec<_>>().join("\n"))
    }
}
