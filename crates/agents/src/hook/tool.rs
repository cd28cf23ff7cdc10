//! The few shapes that agents' tools come in: and how a call of each is shown.

use std::fmt::Write;

use serde_json::Value;

/// A call as the person sees it.
pub struct Description {
    pub summary: String,
    pub detail: String,
}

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
    /// Dangerous whatever else its arguments say.
    Harmful(Harm),
    /// Harmless, and best known by this argument.
    Titled(&'static str),
    Plan,
    Questions,
    /// Another server's MCP tool, or one that nothing is known of.
    Other,
}

/// What an agent's own tool does that no command or path shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    DiscardsWorktree,
    SchedulesScript,
}

impl Tool {
    /// The argument in which a dialect puts the address that a running command asks to reach.
    pub const NETWORK_TARGET: &str = "network_target";

    /// The folder that a command names for itself, if it does.
    pub fn folder(self, input: &Value) -> Option<&str> {
        input["workdir"].as_str().filter(|_| matches!(self, Self::Shell(_) | Self::PowerShell(_)))
    }

    /// The call in words. Every argument that changes what it does shows.
    pub fn describe(self, name: &str, input: &Value) -> Description {
        let mut fields = Fields(input.as_object().into_iter().flatten().collect());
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
                    None => command.to_owned(),
                })
            }
            Self::Write(field) | Self::Read(field) | Self::Titled(field) => {
                fields.text(field).map(|text| format!("{name} {text}"))
            }
            Self::Patch(field) => {
                input[field].as_str().map(|patch| format!("{name} {}", files_in(patch)))
            }
            Self::Plan => Some("Approve the plan".to_owned()),
            Self::Search(_) | Self::Harmful(_) | Self::Questions | Self::Other => None,
        };
        let Some(summary) = main else {
            return Description { summary: format!("{name} {input}"), detail: String::new() };
        };
        let body = match self {
            Self::Write(_) => fields.text("content").or_else(|| fields.text("new_source")),
            Self::Patch(field) => fields.text(field),
            Self::Plan => fields.text("plan"),
            _ => None,
        };
        let change = match (self, body) {
            (Self::Write(_), None) => {
                [("- ", fields.text("old_string")), ("+ ", fields.text("new_string"))]
            }
            _ => Default::default(),
        };
        // Settings go first, where a long body cannot push them out of sight.
        let mut detail = String::new();
        for (name, value) in fields.0.iter().filter(|(name, value)| !is_default(name, value)) {
            let _ = writeln!(detail, "{name}: {value}");
        }
        detail.extend((!detail.is_empty()).then_some('\n'));
        detail.extend(body);
        for (sign, text) in change {
            let lines =
                text.iter().filter(|text| !text.is_empty()).flat_map(|text| text.split('\n'));
            detail.extend(lines.flat_map(|line| [sign, line, "\n"]));
        }
        if body.is_none_or(str::is_empty) {
            detail.truncate(detail.trim_end_matches('\n').len());
        }
        Description { summary, detail }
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
struct Fields<'a>(Vec<(&'a String, &'a Value)>);

impl<'a> Fields<'a> {
    fn text(&mut self, name: &str) -> Option<&'a str> {
        let at = self.0.iter().position(|(key, value)| *key == name && value.is_string())?;
        self.0.remove(at).1.as_str()
    }
}
