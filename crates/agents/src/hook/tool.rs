//! The few shapes that agents' tools come in: and how a call of each is shown.

use std::fmt::Write;

use serde_json::Value;

/// A call as the person sees it.
pub struct Description {
    pub summary: String,
    pub detail: String,
}

/// What a file tool would do to the file at `path`.
pub struct Change<'a> {
    pub path: &'a str,
    /// In order.
    pub edits: Vec<Edit<'a>>,
}

pub enum Edit<'a> {
    /// The file's new text.
    Whole(&'a str),
    Part {
        old: &'a str,
        new: &'a str,
        everywhere: bool,
    },
}

impl<'a> Edit<'a> {
    /// Takes the arguments that make an edit out of `fields`. If they make none, all stay.
    fn take(fields: &mut Fields<'a>) -> Option<Self> {
        let mut rest = Fields(fields.0.clone());
        let whole = rest.first_text(&["content", "contents", "file_text"]);
        let edit = whole.map(Self::Whole).or_else(|| {
            let old = rest.first_text(&["old_string", "old_str", "oldString", "oldText"])?;
            let new = rest.first_text(&["new_string", "new_str", "newString", "newText"])?;
            let everywhere = rest.0.iter().any(|(name, value)| {
                ["replace_all", "replaceAll", "allow_multiple"].contains(&name.as_str())
                    && **value == true
            });
            Some(Self::Part { old, new, everywhere })
        })?;
        *fields = rest;
        Some(edit)
    }

    /// As [`Self::take`], also for a list of edits.
    fn take_all(fields: &mut Fields<'a>) -> Option<Vec<Self>> {
        Self::take(fields).map(|edit| vec![edit]).or_else(|| {
            let at = fields.0.iter().position(|(name, _)| *name == "edits")?;
            let list = fields.0[at].1.as_array()?.iter();
            let edits =
                list.map(|edit| Self::take(&mut Fields::of(edit))).collect::<Option<_>>()?;
            fields.0.remove(at);
            Some(edits)
        })
    }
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
    /// Reads every file that fits one of the globs in this list.
    ReadAll(&'static str),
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

    /// A tool that runs its `command` in the platform's usual shell.
    pub const SYSTEM_SHELL: Self =
        if cfg!(windows) { Self::PowerShell("command") } else { Self::Shell("command") };

    /// The folder that a command names for itself, if it does.
    pub fn folder(self, input: &Value) -> Option<&str> {
        let named = ["workdir", "dir_path", "directory", "cwd"].map(|name| input[name].as_str());
        let folder = named.into_iter().flatten().find(|folder| !folder.is_empty());
        folder.filter(|_| matches!(self, Self::Shell(_) | Self::PowerShell(_)))
    }

    pub fn change(self, input: &Value) -> Option<Change<'_>> {
        let Self::Write(field) = self else { return None };
        Some(Change {
            path: input[field].as_str()?,
            edits: Edit::take_all(&mut Fields::of(input))?,
        })
    }

    /// The call in words. Every argument that changes what it does shows, here or in its [`Change`].
    pub fn describe(self, name: &str, input: &Value) -> Description {
        let mut fields = Fields::of(input);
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
            Self::Questions => input["questions"][0]["question"].as_str().map(String::from),
            Self::ReadAll(_) | Self::Search(_) | Self::Harmful(_) | Self::Other => None,
        };
        let Some(summary) = main else {
            return Description { summary: format!("{name} {input}"), detail: String::new() };
        };
        let body = match self {
            Self::Write(_) if Edit::take_all(&mut fields).is_none() => fields.text("new_source"),
            Self::Patch(field) => fields.text(field),
            Self::Plan => fields.text("plan"),
            _ => None,
        };
        // Settings go first, where a long body cannot push them out of sight.
        let mut detail = String::new();
        for (name, value) in fields.0.iter().filter(|(name, value)| !is_default(name, value)) {
            let _ = writeln!(detail, "{name}: {value}");
        }
        detail.extend((!detail.is_empty()).then_some('\n'));
        detail.extend(body);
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
    matches!(
        name,
        "replace_all" | "run_in_background" | "is_background" | "dangerouslyDisableSandbox"
    ) && *value == false
}

/// The arguments that are still to be shown.
struct Fields<'a>(Vec<(&'a String, &'a Value)>);

impl<'a> Fields<'a> {
    fn of(input: &'a Value) -> Self {
        Self(input.as_object().into_iter().flatten().collect())
    }

    fn first_text(&mut self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| self.text(name))
    }

    fn text(&mut self, name: &str) -> Option<&'a str> {
        let at = self.0.iter().position(|(key, value)| *key == name && value.is_string())?;
        self.0.remove(at).1.as_str()
    }
}
