//! What the scripted model says, and what it heard back.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

/// The model's last words, once its calls are used up.
pub(super) const FAREWELL: &str = "THE-SCRIPT-IS-OVER";

/// A call to any of the agent's tools. An MCP tool is called by its full name.
#[derive(Debug, Clone)]
pub struct ToolCall {
    pub tool: String,
    pub input: Value,
}

impl ToolCall {
    /// In an input, stands for the plan file that the agent names in its prompt.
    pub const PLAN_FILE: &str = "<plan file>";

    pub fn new(tool: &str, input: Value) -> Self {
        Self { tool: tool.into(), input }
    }
}

/// What the agent told the model about a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

/// The calls that the model makes, one in each reply, whatever their results are.
#[derive(Debug, Clone, Default)]
pub struct Script {
    calls: Vec<ToolCall>,
    subagent_calls: Vec<ToolCall>,
    /// How many calls may be made so far, if the test sets the pace.
    released: Option<Arc<AtomicUsize>>,
}

impl Script {
    /// A conversation whose first message has this in it follows the subagent's calls.
    pub const SUBAGENT_PROMPT: &str = "Follow the script for subagents";

    pub fn new(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        Self { calls: calls.into_iter().collect(), ..Self::default() }
    }

    /// Claude Code's shell tool, once for each command.
    pub fn bash<'a>(commands: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(commands.into_iter().map(|it| ToolCall::new("Bash", json!({ "command": it }))))
    }

    #[must_use]
    pub fn with_subagent(mut self, script: Self) -> Self {
        self.subagent_calls = script.calls;
        self
    }

    /// The model then thinks about each call until [`Self::release`].
    #[must_use]
    pub fn paced(self) -> Self {
        Self { released: Some(Arc::default()), ..self }
    }

    /// Lets the model make one more call, and gives its number.
    pub fn release(&self) -> usize {
        self.released.as_ref().expect("it is paced").fetch_add(1, Ordering::SeqCst)
    }

    /// Waits until the model may reply, in a conversation that has made `made` calls.
    pub(super) fn await_turn(&self, made: usize) {
        if let Some(released) = &self.released {
            crate::wait_until("the next step", || released.load(Ordering::SeqCst) > made);
        }
    }

    /// The next call and its id, in a conversation that has already made `made` calls.
    pub(super) fn next(&self, first_message: &str, made: usize) -> Option<(String, &ToolCall)> {
        let (speaker, calls) = if first_message.contains(Self::SUBAGENT_PROMPT) {
            ("subagent", &self.subagent_calls)
        } else {
            ("main", &self.calls)
        };
        Some((call_id(speaker, made), calls.get(made)?))
    }
}

pub(super) fn call_id(speaker: &str, step: usize) -> String {
    format!("toolu_{speaker}_{step}")
}
