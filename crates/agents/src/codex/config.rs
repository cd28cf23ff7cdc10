//! Our MCP server in Codex's `config.toml`. Trust in hooks is kept there too, and is never ours to write.

use anyhow::{Context, Result, anyhow, ensure};
use support::diff::{self, DiffTag};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use crate::MCP_SERVER;
use crate::install::mcp_table::{NAME, TOOL_TIMEOUT_SECS, own_options};
use crate::install::{Commands, is_named, is_our_plugin};

const SERVERS: &str = "mcp_servers";
/// The feature's name, and an older one that Codex still obeys.
const HOOK_SWITCHES: [&str; 2] = ["hooks", "codex_hooks"];
const MANAGED_ONLY: &str = "allow_managed_hooks_only";

/// Keeps what the person added to the entry or changed in it, such as `--max-wait` or a timeout.
pub fn register(text: &str, commands: &Commands) -> Result<String> {
    edit(text, |config| {
        let mut no_servers = Table::new();
        no_servers.set_implicit(true);
        let servers = config.entry(SERVERS).or_insert(no_servers.into()).as_table_like_mut();
        let servers = servers.with_context(|| format!("{SERVERS} must be a table"))?;
        match servers.get(NAME) {
            None => drop(servers.insert(NAME, Table::new().into())),
            Some(entry) => {
                ensure!(is_ours(entry), "another MCP server is called {NAME}; rename or remove it");
            }
        }
        let entry = servers.get_mut(NAME).and_then(Item::as_table_like_mut);
        fill(entry.with_context(|| format!("{SERVERS}.{NAME} must be a table"))?, commands);
        Ok(())
    })
}

pub fn unregister(text: &str) -> Result<String> {
    edit(text, |config| {
        // A table that only ours implied is not written once it is empty.
        if let Some(servers) = config.get_mut(SERVERS).and_then(Item::as_table_like_mut)
            && servers.get(NAME).is_some_and(is_ours)
        {
            servers.remove(NAME);
        }
        Ok(())
    })
}

pub fn warnings(text: &str) -> Vec<String> {
    let config = parse(text).unwrap_or_default();
    let flag = |name| config.get("features")?.get(name)?.as_bool();
    let off = HOOK_SWITCHES.into_iter().filter(|name| flag(*name) == Some(false));
    let is_managed_only = config.get(MANAGED_ONLY).and_then(Item::as_bool) == Some(true);
    off.map(|name| format!("`{name}` is false under [features]"))
        .chain(is_managed_only.then(|| format!("`{MANAGED_ONLY}` is true")))
        .map(|cause| format!("{cause}, so the console guards nothing; remove it"))
        .collect()
}

/// The folders that Codex has been run in.
pub fn projects(text: &str) -> Vec<String> {
    let config = parse(text).unwrap_or_default();
    let projects = config.get("projects").and_then(Item::as_table_like);
    projects.into_iter().flat_map(TableLike::iter).map(|(folder, _)| folder.to_owned()).collect()
}

pub fn enables_plugin(text: &str) -> bool {
    let config = parse(text).unwrap_or_default();
    let plugins = config.get("plugins").and_then(Item::as_table_like);
    plugins.into_iter().flat_map(TableLike::iter).any(|(id, plugin)| {
        is_our_plugin(id) && plugin.get("enabled").and_then(Item::as_bool) != Some(false)
    })
}

fn fill(entry: &mut dyn TableLike, commands: &Commands) {
    if entry.get("command").and_then(Item::as_str) != Some(&commands.mcp_server) {
        entry.insert("command", value(&commands.mcp_server));
    }
    let present = entry.get("args").and_then(Item::as_array);
    let present: Option<Vec<_>> =
        present.map(|words| words.iter().filter_map(|word| word.as_str()).collect());
    let own = own_options(present.iter().flatten().copied());
    let wanted = [commands.arguments.clone(), own].concat();
    if present.is_none_or(|present| present != wanted) {
        entry.insert("args", value(Array::from_iter(wanted)));
    }
    // The broker gates our tools itself.
    entry.entry("default_tools_approval_mode").or_insert(value("approve"));
    entry.entry("tool_timeout_sec").or_insert(value(TOOL_TIMEOUT_SECS as i64));
}

fn is_ours(entry: &Item) -> bool {
    let command = entry.get("command").and_then(Item::as_str);
    command.is_some_and(|path| is_named(path, MCP_SERVER))
}

fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|fault: toml_edit::TomlError| {
        let before = fault.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let (line, cause) = (before.matches('\n').count() + 1, fault.message());
        anyhow!("it is not valid TOML: {cause} at line {line}; mend that and try again")
    })
}

fn edit(text: &str, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let mut config = parse(text)?;
    let before = config.to_string();
    change(&mut config)?;
    let after = config.to_string();
    Ok(if after == before { text.to_owned() } else { with_line_ends_of(text, &after) })
}

/// The editor ends every line in LF. Old lines get their own ending back, and new ones the file's.
fn with_line_ends_of(original: &str, edited: &str) -> String {
    let ending = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let typed: Vec<_> = original.split_inclusive('\n').collect();
    let (old, new) = (Vec::from_iter(original.lines()), Vec::from_iter(edited.lines()));
    let mut text = String::new();
    for step in diff::lines(&old, &new) {
        let lines = match step.tag() {
            DiffTag::Equal => &typed[step.old_range()],
            _ => &new[step.new_range()],
        };
        for &line in lines {
            text.extend([line, if line.ends_with('\n') { "" } else { ending }]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(text: &str) -> Result<String> {
        let arguments = vec!["--home".into(), r"C:\Zoë's".into()];
        register(text, &Commands { arguments, ..Commands::default() })
    }

    #[test]
    fn removing_what_was_added_gives_back_the_text() {
        let theirs = "# Mine\nmodel  = 'x' # why\n\n[mcp_servers.docs]\ncommand = \"d\"\n\n\
                      [tui]\nnote = \"\"\"\na\n\"\"\"\n# The end\n";
        let (crlf, mixed) = (theirs.replace('\n', "\r\n"), theirs.replacen('\n', "\r\n", 2));
        let (dotted, inline) = ("mcp_servers.docs.command = 'd'\n", "mcp_servers = {}\n");
        for text in [theirs, &crlf, &mixed, dotted, inline, "[mcp_servers]\n", "# Only this\n", ""]
        {
            let installed = install(text).unwrap();
            let entry = &parse(&installed).unwrap()[SERVERS][NAME];
            assert_eq!(entry["args"][1].as_str(), Some(r"C:\Zoë's"), "{installed}");
            assert_eq!(entry["default_tools_approval_mode"].as_str(), Some("approve"));
            assert_eq!(install(&installed).unwrap(), installed);
            assert_eq!(unregister(&installed).unwrap(), text);
        }
        assert!(!install(&crlf).unwrap().replace("\r\n", "").contains('\n'));
    }

    #[test]
    fn the_persons_own_options_survive_an_update() {
        let before = "[mcp_servers.midi-console]\ncommand = '/old/mcp-stdio'\n\
                      args = ['--home', '/old', '--max-wait', '10']\ntool_timeout_sec = 20 # Mine\n";
        let after = install(before).unwrap();
        assert!(
            after.contains("\"--max-wait\", \"10\"]\ntool_timeout_sec = 20 # Mine\n"),
            "{after}"
        );
        assert!(!after.contains("/old"), "{after}");
    }

    #[test]
    fn what_cannot_be_edited_is_refused_with_the_cause() {
        let namesake = "[mcp_servers.midi-console]\ncommand = 'other'\n";
        for (text, cause) in [
            (namesake, "rename or remove"),
            ("a = 1\nb = \n", "line 2"),
            ("mcp_servers = 1\n", "must be a table"),
        ] {
            let error = install(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
        assert_eq!(unregister(namesake).unwrap(), namesake);
    }

    #[test]
    fn hooks_that_are_switched_off_get_a_warning() {
        assert_eq!(warnings("[features]\nhooks = false\n").len(), 1);
        assert_eq!(warnings("features.codex_hooks = false\n").len(), 1);
        assert!(warnings("[features]\nhooks = true\n").is_empty() && warnings("").is_empty());
    }
}
