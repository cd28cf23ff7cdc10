//! Edits `{"hooks": {EVENT: [{"hooks": [HOOK]}]}}` in JSON text, leaving the rest as it was typed.

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::{Value, json};

use super::mcp_table::NAME;
use super::{Commands, MARGIN_SECS, is_named, json, shell_line};
use crate::RELAY;
use crate::hook::{Dialect, EventKind};

/// Enough for a hook that waits for no key, though it may have to start the broker.
pub const TELLING_TIMEOUT_SECS: u64 = 15;

/// For a hook that blocks its agent. It leaves time for the requests of four other sessions.
pub const QUEUEING_TIMEOUT_SECS: u64 = 600;

/// The arguments that tell the relay of its hook's `timeout`, if it may wait for a key.
pub fn deadline(timeout: Option<u64>) -> Vec<String> {
    let words = |timeout: u64| ["--deadline".to_owned(), (timeout - MARGIN_SECS).to_string()];
    timeout.into_iter().flat_map(words).collect()
}

/// The hook that runs `command`. It has a `timeout` of its own if the relay may wait for a key.
pub fn hook(mut command: Value, timeout: Option<u64>) -> Value {
    command["timeout"] = timeout.unwrap_or(TELLING_TIMEOUT_SECS).into();
    if timeout.is_some() {
        command["statusMessage"] = "Waiting for the MIDI console".into();
        // Without this, the call runs when the relay is missing, crashes or times out.
        command["onFailure"] = "block".into();
    }
    command
}

/// A hook for each of the agent's events, as a shell line with its timeout in `units` per second.
///
/// It is for agents that run the call when a hook crashes, so the line turns that into a refusal.
pub fn shell_hooks(
    agent: &dyn Dialect,
    commands: &Commands,
    timeout: u64,
    units: u64,
) -> Result<Vec<(&'static str, Value)>> {
    let hook = |&(event, kind): &(&'static str, EventKind)| {
        let timeout = kind.may_ask().then_some(timeout);
        let words = [commands.relay_words(agent.name()), deadline(timeout)].concat();
        let line =
            shell_line::join(&words)? + if kind.may_ask() { shell_line::OR_BLOCK } else { "" };
        let timeout = timeout.unwrap_or(TELLING_TIMEOUT_SECS) * units;
        Ok((event, json!({"type": "command", "name": NAME, "command": line, "timeout": timeout})))
    };
    agent.events().iter().map(hook).collect()
}

/// Makes `wanted`, each with its event, the only hooks in `text` that relay for `agent`.
pub fn set_ours(text: &str, agent: &str, wanted: &[(&str, Value)]) -> Result<String> {
    if is_settled(text, agent, wanted)? {
        return Ok(text.to_owned());
    }
    let edited = json::edit(text, "hooks", |table| {
        remove_outdated(table, agent, wanted);
        for (event, hook) in wanted {
            let groups = table
                .array_value_or_create(event)
                .with_context(|| format!("\"{event}\" under \"hooks\" must be a list"))?;
            if !groups.elements().iter().any(|group| group.to_serde_value() == Some(group_of(hook)))
            {
                groups.append(json::input(&group_of(hook)));
            }
        }
        Ok(())
    })?;
    // Of two equal keys the editor takes the first, and the agent the last.
    ensure!(is_settled(&edited, agent, wanted)?, "a key for hooks appears twice; merge the two");
    Ok(edited)
}

/// Whether our hooks, as the agent would read them, are exactly `wanted`.
fn is_settled(text: &str, agent: &str, wanted: &[(&str, Value)]) -> Result<bool> {
    let table = json::read(text, "hooks")?;
    let groups = |event: &str| table[event].as_array().into_iter().flatten();
    let events = table.as_object().into_iter().flat_map(|table| table.keys());
    let hooks =
        events.flat_map(|event| groups(event)).filter_map(|group| group["hooks"].as_array());
    let is_present =
        |(event, hook): &(&str, Value)| groups(event).any(|group| *group == group_of(hook));
    Ok(hooks.flatten().filter(|hook| is_ours(hook, agent)).count() == wanted.len()
        && wanted.iter().all(is_present))
}

fn remove_outdated(table: &CstObject, agent: &str, wanted: &[(&str, Value)]) {
    for event in table.properties() {
        let Some(groups) = event.array_value() else { continue };
        let name = event.decoded_name().unwrap_or_default();
        let hooks = wanted.iter().filter(|(event, _)| *event == name);
        let mut current = Vec::from_iter(hooks.map(|(_, hook)| group_of(hook)));
        let is_wanted = !current.is_empty();
        let mut removed_a_group = false;
        for group in groups.elements() {
            if current
                .extract_if(.., |wanted| group.to_serde_value().as_ref() == Some(wanted))
                .count()
                > 0
            {
                continue;
            }
            let hooks = group.as_object().and_then(|group| group.array_value("hooks"));
            if hooks.is_some_and(|hooks| remove_ours(&hooks, agent) && hooks.elements().is_empty())
            {
                group.remove();
                removed_a_group = true;
            }
        }
        if removed_a_group && !is_wanted && groups.elements().is_empty() {
            event.remove();
        }
    }
}

/// Says whether there were any.
fn remove_ours(hooks: &CstArray, agent: &str) -> bool {
    let mut ours = hooks.elements();
    ours.retain(|hook| hook.to_serde_value().is_some_and(|hook| is_ours(&hook, agent)));
    let found = !ours.is_empty();
    ours.into_iter().for_each(|hook| hook.remove());
    found
}

/// Whether `hook` runs the relay for `agent` and nothing else, from whatever folder.
fn is_ours(hook: &Value, agent: &str) -> bool {
    let command = hook["command"].as_str().unwrap_or_default();
    let is_relay = |program: &str| is_named(program, RELAY);
    if let Some(arguments) = hook["args"].as_array() {
        return is_relay(command) && arguments.first().is_some_and(|first| first == agent);
    }
    let words = shell_line::split(command);
    matches!(words.as_deref(), Some([program, first, ..]) if is_relay(program) && first == agent)
}

/// A group with no matcher, so that the hook sees every tool.
fn group_of(hook: &Value) -> Value {
    json!({ "hooks": [hook] })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hook(folder: &str) -> Value {
        json!({"command": format!("{folder}/hook-relay"), "args": ["claude"]})
    }

    fn install(text: &str) -> Result<String> {
        set_ours(json::strict(text)?, "claude", &[("PreToolUse", hook("/new"))])
    }

    #[test]
    fn removing_what_was_added_gives_back_the_text() {
        let theirs = "{\n\t\"z\": 1.50,\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t\
                      {\"hooks\": [{\"command\": \"lint\"}]}\n\t\t]\n\t},\n\t\"a\": \"\\u00e9\"\n}";
        for text in [theirs, &theirs.replace('\n', "\r\n"), "{\n    \"model\": \"opus\"\n}\n"] {
            let installed = install(text).unwrap();
            assert!(installed.contains("/new/hook-relay"));
            assert_eq!(install(&installed).unwrap(), installed);
            assert_eq!(set_ours(&installed, "claude", &[]).unwrap(), text);
        }
    }

    #[test]
    fn outdated_narrowed_and_doubled_hooks_of_ours_become_one() {
        let lint = json!({"command": "lint"});
        let before = json!({"hooks": {
            "Stop": [group_of(&hook("/old"))],
            "PreToolUse": [
                {"matcher": "Bash", "hooks": [hook("/new"), lint]},
                {"hooks": [{"command": "'/my tools/hook-relay' claude --timeout 5"}]},
                group_of(&hook("/new")),
                group_of(&hook("/new")),
            ],
        }});
        let after: Value = serde_json::from_str(&install(&before.to_string()).unwrap()).unwrap();
        let groups = json!([{"matcher": "Bash", "hooks": [lint]}, group_of(&hook("/new"))]);
        assert_eq!(after, json!({"hooks": {"PreToolUse": groups}}));
    }

    #[test]
    fn hooks_that_only_look_like_ours_are_not() {
        for command in
            ["my-hook-relay claude", "echo hook-relay claude", "hook-relay claude | tee x"]
        {
            assert!(!is_ours(&json!({ "command": command }), "claude"), "{command}");
        }
        assert!(!is_ours(&json!({"command": "/x/hook-relay", "args": ["slack"]}), "claude"));
    }

    #[test]
    fn a_file_that_the_agent_would_misread_is_refused_with_the_cause() {
        for (text, cause) in [
            ("{\n\"a\": 1,\n}", "line 3"),
            ("{\n// note\n}", "line 2"),
            ("[]", "JSON object"),
            (r#"{"hooks": []}"#, "must be an object"),
            (r#"{"hooks": {"PreToolUse": 1}}"#, "must be a list"),
            (r#"{"hooks": {}, "hooks": {}}"#, "twice"),
        ] {
            let error = install(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
