//! Takes one call from its proposal to the state that follows it.

use protocol::ClientMessage;
use protocol::device::{DeviceRequest, Halted, JobStatus, Order, Report, Tier, Values};
use serde_json::{Value, json};

use super::{Awaited, Course, Machine};
use crate::conversation::Conversation;
use crate::milestone::{Ending, Milestone};
use crate::status::RunStatus;
use crate::tools::{Intent, Tool};

const READ_STATE: &str = "state";

/// A call that the model awaits the result of.
#[derive(Debug)]
pub(super) struct Step {
    call_id: String,
    /// How many more calls its reply had.
    ignored: usize,
    /// What the camera showed, if it was a look.
    seen: Option<String>,
}

impl Machine {
    pub(super) fn take_step(&mut self, tool: &Tool, args: &Values, call_id: &str, ignored: usize) {
        let (intent, most) = (tool.check(args), self.budgets.max_actions);
        let args = match &intent {
            Ok(Intent::Finish(summary)) => return self.end(Ending::new(RunStatus::Done, summary)),
            Ok(Intent::Act(_)) if self.spent.actions >= most => {
                let message = format!("It has had its {most} actions; see --max-actions.");
                return self.end(Ending::new(RunStatus::Budget, message));
            }
            Ok(Intent::Act(checked)) => checked.clone(),
            _ => args.clone(),
        };
        let (name, call_id) = (tool.name.to_owned(), call_id.to_owned());
        self.step = Some(Step { call_id: call_id.clone(), ignored, seen: None });
        self.pass(Milestone::Proposed { tool: name, args, call_id });
        match intent {
            Ok(Intent::Act(args)) => {
                self.spent.actions += 1;
                let fence = self.lease.as_ref().map(|lease| lease.fence);
                self.put(self.order(tool.name, args).with_fence(fence).into());
            }
            Ok(Intent::Stop) => self.halt(),
            Ok(Intent::Look) => self.look(self.brief.camera.clone().unwrap_or_default()),
            Ok(_) => self.observe(),
            Err(mistake) => self.refuse(format!("Not sent: {mistake}.")),
        }
    }

    fn order(&self, action: &str, args: Values) -> DeviceRequest {
        DeviceRequest::new(Order::Call { action: action.to_owned(), args })
            .with_device(self.device.id.clone())
            .with_origin(self.origin.clone())
    }

    pub(super) fn refuse(&mut self, why: String) {
        self.spent.refused_calls += 1;
        self.pass(Milestone::Refused(why.clone()));
        self.give_result(json!({ "status": "rejected", "message": why }));
    }

    /// The only place where a command is let go.
    pub(super) fn go_ahead(&mut self) {
        if let Awaited::Commit(job) = self.awaited
            && self.is_going()
        {
            self.send(ClientMessage::Go { job });
            self.awaited = Awaited::Result;
        }
    }

    pub(super) fn replied(&mut self, report: Report) {
        self.awaited = Awaited::Nothing;
        self.pass(Milestone::Replied(report.clone().into()));
        if report.status != JobStatus::Done {
            self.end(Ending::after(&report));
        }
        if self.is_going() {
            self.observe();
        } else if matches!(report.status, JobStatus::Done | JobStatus::Interrupted) {
            // There is no time for a fresh read, but the device has said how it ended.
            self.pass(Milestone::Observed(report.state));
        }
    }

    pub(super) fn saw(&mut self, words: String) {
        self.pass(Milestone::Saw(words.clone()));
        self.step.iter_mut().for_each(|step| step.seen = Some(words.clone()));
        self.observe();
    }

    pub(super) fn halt(&mut self) {
        self.send_halt();
        self.awaited = Awaited::Halt;
    }

    pub(super) fn halted(&mut self, answer: Option<Halted>) {
        let answer = answer.unwrap_or_else(|| self.no_answer());
        match (&mut self.course, &self.awaited) {
            (Course::Closing { ending, .. }, _) => ending.halt = Some(answer),
            (_, Awaited::Halt) if answer.confirmed => self.observe(),
            (_, Awaited::Halt) => self.end(Ending::failed("The device did not confirm a halt.")),
            _ => {}
        }
    }

    pub(super) fn observe(&mut self) {
        self.pass(Milestone::Observing);
        self.send(match self.device.action(READ_STATE) {
            Some(read) if read.tier == Tier::Read => self.order(READ_STATE, Values::new()).into(),
            _ => ClientMessage::Describe { device: Some(self.device.id.clone()) },
        });
        self.awaited = Awaited::State;
    }

    pub(super) fn read(&mut self, report: Report) {
        match report.status {
            JobStatus::Done => self.observed(report.state),
            _ => self.end(Ending::failed(format!("The state cannot be read. {}", report.message))),
        }
    }

    pub(super) fn observed(&mut self, state: Values) {
        self.pass(Milestone::Observed(state.clone()));
        let most = self.budgets.max_actions;
        if self.step.is_none() {
            self.conversation = Conversation::open(&self.brief, &self.device, &state, most);
        }
        let actions_left = most - self.spent.actions;
        self.give_result(json!({ "status": "done", "state": state, "actions_left": actions_left }));
    }

    fn give_result(&mut self, mut result: Value) {
        if let Some(Step { call_id, ignored, seen }) = self.step.take() {
            if let Some(words) = seen {
                result["seen"] = words.into();
            }
            if ignored > 0 {
                result["note"] = "Only your first call was taken. Make one call a turn.".into();
            }
            self.conversation.give_result(&call_id, &result);
        }
        self.think();
    }
}
