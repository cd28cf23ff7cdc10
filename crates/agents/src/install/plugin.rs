//! Makes one file of a JavaScript plugin and the code that all of them share.

use anyhow::{Result, ensure};
use serde_json::json;

use super::Commands;
use super::hook_table::{QUEUEING_TIMEOUT_SECS, deadline};

const SHARED: &str = include_str!("relay.mjs");
/// The shared code replaces the line of a plugin that names this.
const IMPORT: &str = "../install/relay.mjs";
/// What stands in a plugin for the commands that `setup` fills in.
const PLACEHOLDER: &str = "JSON.parse(\"null\")";
/// How every version of every plugin starts.
const MARK: &str = "// The MIDI console's plugin for ";

/// The file for the plugin of `agent`, in place of the text that is `present`.
pub fn add(present: &str, source: &str, agent: &str, commands: &Commands) -> Result<String> {
    ensure!(present.is_empty() || present.starts_with(MARK), "it is not our plugin; rename it");
    let arguments = [commands.relay_arguments(agent), deadline(Some(QUEUEING_TIMEOUT_SECS))];
    let relay = json!({"command": commands.relay, "args": arguments.concat(), "timeoutMs": QUEUEING_TIMEOUT_SECS * 1000});
    let server = json!({"command": commands.mcp_server, "args": commands.arguments});
    let filled =
        source.replace(PLACEHOLDER, &json!({"relay": relay, "server": server}).to_string());
    // opencode runs everything that a plugin's file exports.
    let shared = SHARED.replace("\nexport ", "\n");
    Ok(filled
        .split_inclusive('\n')
        .map(|line| if line.contains(IMPORT) { &shared } else { line })
        .collect())
}

pub fn remove(text: &str) -> Result<String> {
    Ok(if text.starts_with(MARK) { "" } else { text }.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_plugin_is_replaced_or_removed() {
        let source = include_str!("../pi/plugin.mjs");
        let install = |present| add(present, source, "pi", &Commands::default());
        let ours = install("").unwrap();
        assert!(ours.contains("class Relay") && !ours.contains(PLACEHOLDER));
        assert_eq!(install(&ours).unwrap(), ours);
        let theirs = "export default () => {}";
        assert!(install(theirs).is_err());
        assert_eq!([&ours, theirs].map(|text| remove(text).unwrap()), ["", theirs]);
    }
}
