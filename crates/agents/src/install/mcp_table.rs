//! Registers our MCP server under `mcpServers`, and approves its tools under `permissions`.

use anyhow::{Context, Result, ensure};
use protocol::Request;
use serde_json::Value;

use super::{Commands, is_named, json};
use crate::MCP_SERVER;
pub use crate::hook::own_tools::NAME;

const ALL_OUR_TOOLS: &str = "mcp__midi-console";
const SERVERS: &str = "mcpServers";
const PERMISSIONS: &str = "permissions";

/// The options that say where the console is, which are ours to keep up to date.
const PLACE_FLAGS: [&str; 2] = ["--home", "--socket"];

/// Longer than any `--max-wait`, so that our server is the one to say that time ran out.
pub const TOOL_TIMEOUT_SECS: u64 = Request::LONGEST_TIMEOUT.as_secs() + 10;

/// Keeps what the person added to the entry, such as `--max-wait` or a timeout. A new entry starts as
/// `fresh`.
pub fn register(text: &str, commands: &Commands, fresh: Value) -> Result<String> {
    let mut entry = entry(text)?;
    if entry.is_null() {
        entry = fresh;
    } else {
        ensure!(is_ours(&entry), "another MCP server is called {NAME}; rename or remove it");
    }
    entry["command"] = commands.mcp_server.clone().into();
    let present = entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    entry["args"] = [commands.arguments.clone(), own_options(present)].concat().into();
    set_entry(text, &entry)
}

pub fn unregister(text: &str) -> Result<String> {
    if is_ours(&entry(text)?) { set_entry(text, &Value::Null) } else { Ok(text.to_owned()) }
}

/// Adds or removes the rule by which our tools raise no prompt.
pub fn set_approved(text: &str, approved: bool) -> Result<String> {
    let is_settled = |text: &str| {
        let rules = &json::read(text, PERMISSIONS)?["allow"];
        anyhow::Ok(
            rules.as_array().is_some_and(|rules| rules.contains(&ALL_OUR_TOOLS.into())) == approved,
        )
    };
    if is_settled(text)? {
        return Ok(text.to_owned());
    }
    let edited = json::edit(text, PERMISSIONS, |permissions| {
        let rules = permissions
            .array_value_or_create("allow")
            .context("\"allow\" under \"permissions\" must be a list")?;
        if approved {
            rules.append(ALL_OUR_TOOLS.into());
        } else {
            let mut ours = rules.elements();
            ours.retain(|rule| rule.to_serde_value() == Some(ALL_OUR_TOOLS.into()));
            ours.into_iter().for_each(|rule| rule.remove());
        }
        if let Some(empty) = permissions.get("allow").filter(|_| rules.elements().is_empty()) {
            empty.remove();
        }
        Ok(())
    })?;
    ensure!(is_settled(&edited)?, "a key for permissions appears twice; merge the two");
    Ok(edited)
}

fn entry(text: &str) -> Result<Value> {
    Ok(json::read(text, SERVERS)?[NAME].clone())
}

/// Null removes it.
fn set_entry(text: &str, wanted: &Value) -> Result<String> {
    if entry(text)? == *wanted {
        return Ok(text.to_owned());
    }
    let edited = json::edit(text, SERVERS, |servers| {
        match servers.get(NAME) {
            Some(present) if wanted.is_null() => present.remove(),
            Some(present) => present.set_value(json::input(wanted)),
            None => drop(servers.append(NAME, json::input(wanted))),
        }
        Ok(())
    })?;
    ensure!(entry(&edited)? == *wanted, "a key for MCP servers appears twice; merge the two");
    Ok(edited)
}

fn is_ours(entry: &Value) -> bool {
    entry["command"].as_str().is_some_and(|path| is_named(path, MCP_SERVER))
}

/// Those of the server's `arguments` that the person added.
pub fn own_options<'a>(mut arguments: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut kept = Vec::new();
    while let Some(argument) = arguments.next() {
        if PLACE_FLAGS.contains(&argument) {
            arguments.next();
        } else if !argument.split_once('=').is_some_and(|(flag, _)| PLACE_FLAGS.contains(&flag)) {
            kept.push(argument.to_owned());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn install(text: &str) -> Result<String> {
        let arguments = vec!["--home".into(), "/h".into()];
        register(text, &Commands { arguments, ..Commands::default() }, json!({}))
    }

    #[test]
    fn removing_what_was_added_gives_back_the_text() {
        // JavaScript writes half a surrogate pair where it has cut a string.
        let theirs = "{\n  \"z\": [\"\\ud83d\", 1e999],\n  \"mcpServers\": {\n    \"x\": {}\n  },\n  \
                      \"permissions\": {\n    \"allow\": [\"Read\"]\n  },\n  \"a\": {\n    \"b\": 1.50\n  }\n}";
        let commented = "// Für mich\n{\n  \"a\": { /* é */ },\n  // b\n  \"b\": \"http://b\"\n}\n";
        for text in [theirs, &theirs.replace('\n', "\r\n"), commented] {
            let installed = install(text).unwrap();
            assert_eq!(entry(&installed).unwrap()["args"], json!(["--home", "/h"]));
            assert_eq!(install(&installed).unwrap(), installed);
            assert_eq!(unregister(&installed).unwrap(), text);

            let approved = set_approved(text, true).unwrap();
            assert!(approved.contains(ALL_OUR_TOOLS));
            assert_eq!(set_approved(&approved, true).unwrap(), approved);
            assert_eq!(set_approved(&approved, false).unwrap(), text);
        }
    }

    #[test]
    fn the_persons_own_options_survive_an_update() {
        let arguments = ["--home", "/old", "--max-wait", "10", "--socket=/s"];
        let before = json!({SERVERS: {NAME: {"command": "/old/mcp-stdio", "args": arguments, "timeout": 9}}});
        assert_eq!(
            entry(&install(&before.to_string()).unwrap()).unwrap(),
            json!({"command": "mcp-stdio", "args": ["--home", "/h", "--max-wait", "10"], "timeout": 9})
        );
    }

    #[test]
    fn another_server_with_our_name_is_neither_replaced_nor_removed() {
        let theirs = json!({SERVERS: {NAME: {"command": "other"}}}).to_string();
        assert!(install(&theirs).unwrap_err().to_string().contains("rename or remove"));
        assert_eq!(unregister(&theirs).unwrap(), theirs);
    }

    #[test]
    fn a_file_that_the_agent_would_misread_is_refused_with_the_cause() {
        for (text, cause) in [
            ("{\n\"a\": [1,]\n}", "line 2"),
            ("[]", "JSON object"),
            (r#"{"mcpServers": []}"#, "must be an object"),
            (r#"{"mcpServers": {}, "mcpServers": {}}"#, "twice"),
        ] {
            let error = install(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
