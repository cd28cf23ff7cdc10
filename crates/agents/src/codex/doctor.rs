//! Whether Codex trusts our hooks. It skips one that it does not, and may say nothing.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use protocol::RELEASE;
use serde_json::{Value, json};

use super::{Codex, trust};
use crate::doctor::{Child, Finding};
use crate::install::on_path;
use crate::{Dialect, RELAY};

const PATIENCE: Duration = Duration::from_secs(20);
const REVIEW: &str = "start `codex` and trust them in its review of hooks";

pub fn trust(folder: &Path) -> Finding {
    match list_hooks(folder) {
        Ok(listing) => judge(&listing),
        Err(error) if trust::is_recorded(folder) => Finding::warning(format!(
            "config.toml records trust in our hooks, but Codex could not say whether it still \
             holds ({error}); start `codex` and see that it asks for no review"
        )),
        Err(_) => Finding::failed(format!("config.toml records no trust in our hooks; {REVIEW}")),
    }
}

fn list_hooks(folder: &Path) -> Result<Value> {
    let mut command = Command::new(on_path(Codex.name()).context("it is not on PATH")?);
    let mut server = Child::start(command.arg("app-server").stderr(Stdio::null()), PATIENCE)?;
    let client = json!({"clientInfo": {"name": "midi-console", "version": RELEASE}});
    call(&mut server, "initialize", &client)?;
    server.send(&json!({"method": "initialized"}))?;
    let listing = call(&mut server, "hooks/list", &json!({"cwds": [folder.to_string_lossy()]}))?;
    // Killing npm's launcher would not end the server behind it; the end of its input does.
    let _ = server.finish(|| ());
    Ok(listing)
}

fn call(server: &mut Child, method: &str, params: &Value) -> Result<Value> {
    server.send(&json!({"id": method, "method": method, "params": params}))?;
    while let Some(line) = server.line(|| ())? {
        let reply: Value = serde_json::from_str(&line).unwrap_or_default();
        if reply["id"] == method {
            return reply.get("result").cloned().with_context(|| format!("it refused {method}"));
        }
    }
    bail!("its app-server ended")
}

fn judge(listing: &Value) -> Finding {
    let hooks = items(&listing["data"]).flat_map(|folder| items(&folder["hooks"]));
    let ours: Vec<_> = hooks.filter(|hook| is_ours(hook)).collect();
    let is_trusted = |hook: &Value| hook["trustStatus"] == "trusted";
    let skipped = ours.iter().filter(|hook| !is_trusted(hook) || hook["enabled"] == false).count();
    match (ours.len(), skipped) {
        (0, _) => Finding::failed(
            "it loads none of our hooks; remove `hooks = false` from [features] in its config.toml",
        ),
        (_, 0) => Finding::good("it trusts our hooks"),
        (all, _) => Finding::failed(format!(
            "it skips {skipped} of our {all} hooks as untrusted, changed or disabled; {REVIEW}"
        )),
    }
}

fn is_ours(hook: &Value) -> bool {
    hook["command"].as_str().is_some_and(|command| command.contains(RELAY))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
