//! Our plugin's folder, and its place and our MCP server's in Hermes's `config.yaml`.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{FOLDER, Hermes, yaml};
use crate::install::{Commands, Edit, is_named, mcp_table};
use crate::{Agent, Dialect, MCP_SERVER};

const PLUGIN: &str = include_str!("plugin.py");
/// The name of our plugin, its approval transport and our MCP server.
const OURS: &str = "midi-console";

const MANIFEST: &str = concat!(
    "name: midi-console\ndescription: Approve and stop tool calls from a MIDI keyboard\nversion: ",
    env!("CARGO_PKG_VERSION"),
    "\n"
);

const ENABLED: &[&str] = &["plugins", "enabled"];
const DISABLED: &[&str] = &["plugins", "disabled"];
const SERVER: &[&str] = &["mcp_servers", OURS];
const SERVER_COMMAND: &[&str] = &["mcp_servers", OURS, "command"];
const SERVER_ARGUMENTS: &[&str] = &["mcp_servers", OURS, "args"];
const TRANSPORT: &[&str] = &["security", "approval", "transport"];
const FALLBACK: &[&str] = &["security", "approval", "transport_fallback"];

impl Agent for Hermes {
    fn title(&self) -> &'static str {
        "Hermes"
    }

    fn full_title(&self) -> &'static str {
        "Hermes Agent"
    }

    /// On Windows it is among the local application data, and has no dot.
    fn folder(&self) -> Result<PathBuf> {
        if !cfg!(windows) || FOLDER.moved().is_some() {
            return FOLDER.absolute();
        }
        let local =
            env::var_os("LOCALAPPDATA").filter(|value| !value.is_empty()).map(PathBuf::from);
        let local = local.or_else(|| Some(env::home_dir()?.join("AppData").join("Local")));
        Ok(local.context("cannot find your home folder; set HERMES_HOME")?.join(self.name()))
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let folder = self.folder()?;
        let whole_file = |name, subject, add| {
            Edit::whole_file(folder.join("plugins").join(OURS).join(name), subject, add)
        };
        Ok(vec![
            whole_file("relay.json", "relay command", |_, commands| Ok(relay_file(commands))),
            whole_file("__init__.py", "plugin", |_, _| Ok(PLUGIN.into())),
            whole_file("plugin.yaml", "plugin manifest", |_, _| Ok(MANIFEST.into())),
            Edit {
                path: folder.join("config.yaml"),
                subject: "plugin entry and MCP server",
                add: |text, commands| choose_transport(&register(&enable(text)?, commands)?),
                remove: |text| drop_transport(&unregister(&disable(text)?)?),
                warnings,
            },
        ])
    }
}

fn relay_file(commands: &Commands) -> String {
    let command = commands.relay_words(Hermes.name());
    format!("{:#}\n", json!({"version": 1, "command": command}))
}

fn enable(text: &str) -> Result<String> {
    let mut plugins = yaml::get_list(text, ENABLED)?;
    if !plugins.contains(&OURS.into()) {
        plugins.push(OURS.into());
    }
    yaml::set(text, ENABLED, &plugins.into())
}

fn disable(text: &str) -> Result<String> {
    if !is_listed(text, ENABLED) {
        return Ok(text.to_owned());
    }
    let mut plugins = yaml::get_list(text, ENABLED)?;
    plugins.retain(|name| name != OURS);
    yaml::set(text, ENABLED, &Some(plugins).filter(|rest| !rest.is_empty()).into())
}

fn is_listed(text: &str, path: &[&str]) -> bool {
    yaml::get_list(text, path).is_ok_and(|names| names.contains(&OURS.into()))
}

/// Keeps what the person added to the entry, such as `--max-wait` or a timeout.
fn register(text: &str, commands: &Commands) -> Result<String> {
    ensure!(
        yaml::get(text, SERVER)?.is_null() || has_our_server(text)?,
        "another MCP server is called {OURS}; rename or remove it"
    );
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let present: Vec<String> = yaml::get_list(text, SERVER_ARGUMENTS)?.iter().map(word).collect();
    let own_options = mcp_table::own_options(present.iter().map(String::as_str));
    let text = yaml::set(text, SERVER_COMMAND, &commands.mcp_server.as_str().into())?;
    yaml::set(&text, SERVER_ARGUMENTS, &[commands.arguments.clone(), own_options].concat().into())
}

fn unregister(text: &str) -> Result<String> {
    if has_our_server(text)? { yaml::set(text, SERVER, &Value::Null) } else { Ok(text.to_owned()) }
}

fn has_our_server(text: &str) -> Result<bool> {
    let command = yaml::get(text, SERVER_COMMAND)?;
    Ok(command.as_str().is_some_and(|path| is_named(path, MCP_SERVER)))
}

/// A Hermes without approval transports ignores this. The person's own choices stay.
fn choose_transport(text: &str) -> Result<String> {
    if !yaml::get(text, TRANSPORT)?.is_null() {
        return Ok(text.to_owned());
    }
    let text = yaml::set(text, TRANSPORT, &OURS.into())?;
    if yaml::get(&text, FALLBACK)?.is_null() {
        return yaml::set(&text, FALLBACK, &"builtin".into());
    }
    Ok(text)
}

fn drop_transport(text: &str) -> Result<String> {
    if yaml::get(text, TRANSPORT)? != OURS {
        return Ok(text.to_owned());
    }
    let text = yaml::set(text, TRANSPORT, &Value::Null)?;
    if yaml::get(&text, FALLBACK)? == "builtin" {
        return yaml::set(&text, FALLBACK, &Value::Null);
    }
    Ok(text)
}

fn warnings(text: &str) -> Vec<String> {
    let mut warnings = Vec::new();
    if is_listed(text, DISABLED) {
        warnings.push(format!(
            "the plugin is disabled, so the console guards nothing; run `hermes plugins enable {OURS}`"
        ));
    }
    if yaml::get(text, TRANSPORT).is_ok_and(|name| name.is_string() && name != OURS) {
        warnings.push(format!(
            "prompts go to another transport; for the keys, set security.approval.transport to {OURS}"
        ));
    }
    warnings
}
