//! Hermes Agent: a plugin's folder, and its place and our MCP server's in `config.yaml`.

mod yaml;

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Edit, Integration};
use crate::setup::mcp_table;
use crate::setup::programs::{self, Commands, MCP_SERVER};

const NAME: &str = "hermes";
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

pub struct Hermes;

impl Integration for Hermes {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Hermes"
    }

    fn folder(&self) -> Result<PathBuf> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let user = || env::home_dir().context("cannot find your home folder; set HERMES_HOME");
        Ok(match (variable("HERMES_HOME"), variable("LOCALAPPDATA")) {
            (Some(chosen), _) => path::absolute(chosen)?,
            _ if !cfg!(windows) => user()?.join(".hermes"),
            (None, Some(local)) => PathBuf::from(local).join(NAME),
            (None, None) => user()?.join("AppData").join("Local").join(NAME),
        })
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let folder = self.folder()?;
        let whole_file = |name, subject, add| Edit {
            path: folder.join("plugins").join(OURS).join(name),
            subject,
            add,
            remove: |_| Ok(String::new()),
            warnings: |_| Vec::new(),
        };
        Ok(vec![
            whole_file("relay.json", "relay command", |_, commands| Ok(relay_file(commands))),
            whole_file("__init__.py", "plugin", |_, _| Ok(hook_relay::HERMES_PLUGIN.into())),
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
    let command = [&[commands.relay.clone(), NAME.into()], &commands.arguments[..]].concat();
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
    let word = |it: &Value| it.as_str().map_or_else(|| it.to_string(), Into::into);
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
    Ok(command.as_str().is_some_and(|path| programs::is_named(path, MCP_SERVER)))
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
