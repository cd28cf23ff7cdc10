//! Asks the model, and makes of its reply a plan, a step or a correction.

use std::time::Duration;

use protocol::text;

use super::{Awaited, Effect, Machine};
use crate::milestone::{Ending, Milestone};
use crate::model::{Failure, Reply};
use crate::status::RunStatus;
use crate::tools;

const MAX_SIGHT: usize = 500;
const MAX_RETRIES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// The time budget ends a stall. The request itself is dropped this much later.
const OVERRUN: Duration = Duration::from_secs(1);

const TOOLS_DROPPED: &str = "The server may be dropping the tools. Start llama.cpp with --jinja \
    and a chat template that has tools (--chat-template-file), or use a model trained to call them.";
const CUT_MARK: &str = "\n[The server cut the plan off here.]";
const OUT_OF_ROOM: &str =
    "The server cut it short; give it a larger context, or try --no-thinking.";

/// What has gone wrong since the model last did well.
#[derive(Debug, Default)]
pub(super) struct Attempts {
    retries: u32,
    last_was_unusable: bool,
    /// Once a call has come, the server is known to pass tools on.
    has_seen_call: bool,
}

impl Machine {
    pub(super) fn think(&mut self) {
        let request = self.conversation.request();
        self.ask_model(Awaited::Model, |patience| Effect::AskModel { request, patience });
    }

    pub(super) fn look(&mut self, camera: String) {
        self.ask_model(Awaited::Sight, |patience| Effect::Look { camera, patience });
    }

    /// A look that fails is the model's to deal with, and does not end the run.
    pub(super) fn hear_sight(&mut self, sight: Result<Reply, String>) {
        if !self.is_going() || !matches!(self.awaited, Awaited::Sight) {
            return;
        }
        self.spent.model_calls += 1;
        self.pass(Milestone::Thought(sight.clone().map(|reply| reply.usage)));
        match sight {
            Ok(reply) => self.saw(text::line(&reply.text, MAX_SIGHT)),
            Err(why) => self.refuse(format!("Nothing was seen. {why}")),
        }
    }

    fn ask_model(&mut self, awaited: Awaited, effect: impl FnOnce(Duration) -> Effect) {
        let most = self.budgets.max_model_calls;
        if self.spent.model_calls >= most {
            let message = format!("It has had its {most} model calls; see --max-model-calls.");
            self.end(Ending::new(RunStatus::Budget, message));
        }
        self.awaited = Awaited::Nothing;
        if self.is_going() {
            let patience = self.time_is_up_at().saturating_sub(self.now) + OVERRUN;
            self.pass(Milestone::Thinking);
            self.effects.push(effect(patience));
            self.awaited = awaited;
        }
    }

    pub(super) fn retry_if_due(&mut self) {
        if matches!(self.awaited, Awaited::Retry(at) if at <= self.now) {
            self.think();
        }
    }

    pub(super) fn hear_model(&mut self, reply: Result<Reply, Failure>) {
        if !self.is_going() || !matches!(self.awaited, Awaited::Model) {
            return;
        }
        let mut reply = match reply {
            Ok(reply) => reply,
            Err(failure) => return self.retry_or_end(failure),
        };
        self.pass(Milestone::Thought(Ok(reply.usage.clone())));
        self.spent.model_calls += 1;
        self.attempts.retries = 0;
        self.attempts.has_seen_call |= !reply.calls.is_empty();
        if let Some(call) = reply.calls.first_mut().filter(|call| call.id.is_empty()) {
            call.id = format!("call{:05}", self.spent.model_calls);
        }
        let used = match self.conversation.is_planning() {
            true => self.use_as_plan(&reply),
            false => self.use_as_step(&reply),
        };
        let last_was_unusable =
            std::mem::replace(&mut self.attempts.last_was_unusable, used.is_err());
        if let Err(fault) = used {
            self.pass(Milestone::Unusable(fault.clone()));
            if last_was_unusable {
                return self.give_up_on(&reply, &fault);
            }
            self.conversation.hear(&reply, None);
            self.conversation.correct(&fault);
            self.think();
        }
    }

    fn use_as_plan(&mut self, reply: &Reply) -> Result<(), String> {
        if reply.text.is_empty() {
            return Err("the reply has no plan".into());
        }
        self.conversation.hear(reply, None);
        let mark = if reply.is_cut() { CUT_MARK } else { "" };
        self.put_plan(&format!("{}{mark}", reply.text));
        Ok(())
    }

    fn use_as_step(&mut self, reply: &Reply) -> Result<(), String> {
        let call = reply.calls.first().ok_or("the reply has no tool call")?;
        let offered = || tools::offered(self.brief.camera.is_some());
        let tool = offered().find(|tool| tool.name == call.tool).ok_or_else(|| {
            let names = Vec::from_iter(offered().map(|tool| tool.name)).join(", ");
            format!("there is no tool `{}`, only {names}", text::line(&call.tool, 64))
        })?;
        let args = call.args.as_ref().ok_or("the call's arguments are not a JSON object")?;
        self.conversation.hear(reply, Some((call, args)));
        self.take_step(tool, args, &call.id, reply.calls.len() - 1);
        Ok(())
    }

    fn give_up_on(&mut self, reply: &Reply, fault: &str) {
        let advice = match self.attempts.has_seen_call || self.conversation.is_planning() {
            _ if reply.is_cut() && reply.text.is_empty() => OUT_OF_ROOM,
            true => "Try a more capable model.",
            false => TOOLS_DROPPED,
        };
        self.end(Ending::failed(format!("Two replies in a row were unusable: {fault}. {advice}")));
    }

    fn retry_or_end(&mut self, Failure { message, retry_after, .. }: Failure) {
        self.pass(Milestone::Thought(Err(message.clone())));
        let pause = retry_after.map(|least| least.max(FIRST_PAUSE * (1 << self.attempts.retries)));
        match pause.map(|pause| self.now.saturating_add(pause)) {
            Some(at) if self.attempts.retries < MAX_RETRIES && at < self.time_is_up_at() => {
                self.attempts.retries += 1;
                self.awaited = Awaited::Retry(at);
                self.pass(Milestone::Retrying { cause: message, pause: at - self.now });
            }
            _ => self.end(Ending { by_server: true, ..Ending::failed(message) }),
        }
    }
}
