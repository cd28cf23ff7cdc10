//! Tells the danger judgement what a tool call would do.

use agents::hook::Tool;
use danger::Action;
use serde_json::Value;

/// What a call of the tool `name`, which has this `shape`, would do.
pub fn of<'a>(shape: Tool, name: &'a str, input: &'a Value) -> Action<'a> {
    let text = |field: &str, action: fn(&'a str) -> Action<'a>| {
        input[field].as_str().map_or(Action::Unreadable, action)
    };
    match shape {
        Tool::Shell(field) => match input[field].as_array() {
            Some(words) => Action::Arguments(words),
            None => text(field, Action::Shell),
        },
        Tool::PowerShell(field) => text(field, Action::PowerShell),
        Tool::Python(field) => text(field, |code| Action::Code { interpreter: "python", code }),
        Tool::JavaScript(field) => text(field, |code| Action::Code { interpreter: "node", code }),
        Tool::Write(field) => {
            input[field].as_str().map_or(Action::Unreadable, |path| Action::Write(path, input))
        }
        Tool::Harmful(harm) => Action::Harm(harm, name),
        Tool::Read(field) => text(field, Action::Read),
        Tool::ReadAll(field) => {
            input[field].as_array().map_or(Action::Unreadable, |globs| Action::ReadAll(globs))
        }
        Tool::Patch(field) => text(field, Action::Patch),
        Tool::Search(glob) => Action::Search {
            pattern: input["pattern"].as_str().unwrap_or_default(),
            path: input["path"].as_str().or(input["dir_path"].as_str()).unwrap_or("."),
            glob: input[glob].as_str().unwrap_or_default(),
        },
        Tool::Titled(_) | Tool::Plan | Tool::Questions => Action::Other,
        Tool::Other => {
            let names = name.strip_prefix("mcp__").and_then(|names| names.split_once("__"));
            names.map_or(Action::Other, |(server, name)| Action::Tool { server, name, input })
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_tool_is_read_as_what_it_does() {
        fn action<'a>(name: &'a str, input: &'a Value) -> Action<'a> {
            let claude = agents::named("claude").unwrap();
            of(claude.tool(name, input), name, input)
        }
        let grep = json!({"path": ".env", "output_mode": "content"});
        assert!(matches!(action("Grep", &grep), Action::Search { path: ".env", .. }));
        assert!(matches!(action("Grep", &json!({"path": ".env"})), Action::Other));
        assert!(matches!(action("Read", &json!({"file_path": "a"})), Action::Read("a")));
        assert!(matches!(action("Bash", &json!({"command": ["ls"]})), Action::Arguments([_])));
        assert!(matches!(action("mcp__a__b", &json!({})), Action::Tool { name: "b", .. }));
    }
}
