//! An agent's session: an MCP server for as long as it lasts, and a relay for each hook.

use std::collections::HashMap;

use end_to_end::mcp::{self, Mcp};
use end_to_end::{Hook, Program, Running};
use serde_json::{Value, json};

use super::calls::{Call, Route};
use super::history::Needs;
use super::host::Host;

pub struct Session {
    pub name: String,
    server: Mcp,
    /// The call that it waits for.
    current: Option<(Call, Pending)>,
    /// The texts of calls that it has cancelled, by id. Their results may be on the way.
    cancelled: HashMap<u64, String>,
}

enum Pending {
    Hook(Hook),
    Tool(u64),
}

/// What the agent was told of a call.
pub struct Told {
    pub session: String,
    pub text: String,
    pub verdict: Verdict,
    pub sequel: Option<Box<Call>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Allowed,
    Ran,
    Rejected,
    Other,
}

impl Session {
    pub fn start(host: &Host, name: String) -> Self {
        let mut command = host.command(Program::Mcp);
        // With `--socket` it starts no broker of its own, which would have no keys.
        command.arg("--socket").arg(protocol::transport::address(host.console.home()));
        command.env("CLAUDE_CODE_SESSION_ID", &name);
        let server = Mcp::start(&mut command, mcp::NEW, json!({}));
        Self { name, server, current: None, cancelled: HashMap::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.current.is_none()
    }

    pub fn is_asking(&self) -> bool {
        self.current.as_ref().is_some_and(|(call, _)| call.needs != Needs::Nothing)
    }

    pub fn server(&mut self) -> &mut Running {
        &mut self.server.process
    }

    pub fn processes(&mut self) -> impl Iterator<Item = &mut Running> {
        let relay = match &mut self.current {
            Some((_, Pending::Hook(hook))) => Some(&mut hook.process),
            _ => None,
        };
        relay.into_iter().chain([&mut self.server.process])
    }

    pub fn begin(&mut self, host: &Host, call: Call) {
        let pending = match &call.route {
            Route::Hook(payload) => {
                let mut relay = host.command(Program::Relay);
                Pending::Hook(Hook::start(relay.arg("claude"), payload.to_string()))
            }
            Route::Tool(tool, arguments) => {
                Pending::Tool(self.server.begin(tool, arguments.clone()))
            }
        };
        self.current = Some((call, pending));
    }

    /// Kills its relay, or cancels its tool call.
    pub fn give_up(&mut self) {
        if let Some((call, Pending::Tool(id))) = self.current.take() {
            self.server.cancel(id);
            self.cancelled.insert(id, call.text);
        }
    }

    /// What it has been told since the last look.
    pub fn news(&mut self) -> Vec<Told> {
        assert!(self.server().is_running(), "a server has died: {}", self.server().finish());
        let lines = self.server.process.take_lines();
        let messages = lines.lines().map(|line| serde_json::from_str(line).expect("only JSON"));
        let mut news = Vec::from_iter(messages.filter_map(|message| self.hear_server(&message)));
        news.extend(self.hear_relay());
        news
    }

    fn hear_server(&mut self, message: &Value) -> Option<Told> {
        let id = message["id"].as_u64()?;
        let result = &message["result"]["structuredContent"];
        let verdict = match result["answer"].as_str().or(result["status"].as_str()) {
            Some("yes") => Verdict::Allowed,
            Some("done" | "running") => Verdict::Ran,
            Some("rejected") => Verdict::Rejected,
            _ => Verdict::Other,
        };
        match self.current.take_if(|it| matches!(it.1, Pending::Tool(own) if own == id)) {
            Some((Call { text, sequel, .. }, _)) => {
                Some(Told { session: self.name.clone(), text, verdict, sequel })
            }
            None => Some(Told {
                session: self.name.clone(),
                text: self.cancelled.remove(&id)?,
                verdict,
                sequel: None,
            }),
        }
    }

    fn hear_relay(&mut self) -> Option<Told> {
        let has_exited = |(_, pending): &mut (Call, Pending)| match pending {
            Pending::Hook(hook) => !hook.process.is_running(),
            Pending::Tool(_) => false,
        };
        let (call, Pending::Hook(hook)) = self.current.take_if(has_exited)? else { return None };
        let verdict = match hook.reply().decision() {
            Some("allow") => Verdict::Allowed,
            Some(_) => Verdict::Other,
            None => Verdict::Ran,
        };
        Some(Told { session: self.name.clone(), text: call.text, verdict, sequel: call.sequel })
    }
}
