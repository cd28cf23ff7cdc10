//! A made-up permission prompt, sent through the real relay. Nothing is run, whatever the answer.

use std::io::Write;
use std::process::{self, Command, Stdio};

use anyhow::{Context, Result};
use protocol::{CallsEnded, ClientMessage, Risk};
use serde_json::{Value, json};
use support::launch;

use crate::broker::Console;
use crate::os;

/// Waits for the answer, and says what an agent would have been told.
pub fn raise(console: &Console, risk: Risk) -> String {
    let reply = relay(console, risk);
    end_session(console, risk);
    reply.map_or_else(|error| format!("The sample failed: {error:#}"), |reply| explain(&reply))
}

/// Takes this screen's samples out of the queue, where they would hold up real requests.
pub fn withdraw(console: &Console) {
    [Risk::Normal, Risk::Dangerous].into_iter().for_each(|risk| end_session(console, risk));
}

fn end_session(console: &Console, risk: Risk) {
    let ended = CallsEnded::default().with_session(session(risk)).with_whole_session(true);
    let _ = console.tell(&ClientMessage::CallsEnded(ended));
}

/// `audit list` and `report` know a sample by how this starts.
fn session(risk: Risk) -> String {
    format!("sample-{}-{risk:?}", process::id())
}

fn relay(console: &Console, risk: Risk) -> Result<Value> {
    let mut relay = Command::new(launch::program("hook-relay"))
        .arg("claude")
        .args(console.relay_arguments()?)
        // Set when the screen was started from an agent's shell, but this is not that agent's call.
        .env_remove("CLAUDE_PID")
        .env_remove("CLAUDE_PROJECT_DIR")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot start hook-relay; install it beside midi-console")?;
    let _tether = os::tether(&relay)?;
    let sent = relay.stdin.take().map(|mut input| writeln!(input, "{}", payload(risk)));
    let reply = relay.wait_with_output()?.stdout;
    sent.transpose()?;
    Ok(serde_json::from_slice(&reply).unwrap_or_default())
}

fn payload(risk: Risk) -> Value {
    let command = match risk {
        Risk::Normal => "npm install left-pad",
        Risk::Dangerous => "cargo test && git push --force origin main",
    };
    json!({
        "hook_event_name": "PermissionRequest",
        "session_id": session(risk),
        "cwd": "/sample/project",
        "permission_mode": "default",
        "tool_name": "Bash",
        "tool_input": {"command": command},
    })
}

fn explain(reply: &Value) -> String {
    let decision = &reply["hookSpecificOutput"]["decision"];
    match (decision["behavior"].as_str(), decision["message"].as_str()) {
        (None, _) => "Sample: no answer, so the agent would show its own prompt.".to_owned(),
        (Some(behavior), None) => format!("Sample: the agent would be told \"{behavior}\"."),
        (Some(behavior), Some(why)) => {
            format!("Sample: the agent would be told \"{behavior}\": {why}")
        }
    }
}
