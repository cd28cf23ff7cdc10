//! Calls of a device's tools. Each is sent once, and gets one result.

use std::mem;
use std::time::Duration;

use protocol::device::bridge::RESPONSE;
use protocol::device::{JobStatus, Reason, Report, Values};
use serde_json::{Value, json};

use super::{Owner, Session, outcome};
use crate::kinds::mhs::document::Tool;
use crate::kinds::mhs::offer;
use crate::os::Time;

/// A call that may be running. One that was given up on stays, for a stop to find.
#[derive(Debug)]
pub struct Call {
    pub owner: Owner,
    pub tool: String,
    pub moves: bool,
    pub only_reads: bool,
    pub pausable: bool,
    pub stage: Stage,
    /// None while it is paused, and when nothing more can be done about it.
    pub due: Option<Time>,
    /// Why the hub has told the device to end it.
    pub cut: Option<Reason>,
    allowance: Duration,
    /// The newest that the broker has yet to hear.
    progress: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Sent,
    Running,
    Paused,
    /// The device has said that it ended it. The result is still to come.
    Ended,
}

impl Call {
    pub fn note_ended(&mut self, now: Time) {
        if self.stage != Stage::Ended {
            (self.stage, self.due) = (Stage::Ended, Some(now + RESPONSE));
        }
    }
}

impl Session {
    pub(super) fn tool(&self, action: &str) -> Option<&Tool> {
        let name = action.strip_suffix(".tool").unwrap_or(action);
        self.document.tool(name).filter(|tool| offer::action_name(tool) == action)
    }

    pub(super) fn call(&mut self, owner: Owner, action: &str, args: Values) {
        let Some(tool) = self.tool(action) else {
            let why = format!("{} has no such tool. List its actions.", self.id);
            return self.report(owner, Report::rejected(Reason::Invalid, why));
        };
        let call = Call {
            owner,
            tool: tool.name.clone(),
            moves: tool.motion,
            only_reads: tool.only_reads(),
            pausable: tool.pausable,
            stage: Stage::Sent,
            due: Some(self.now + RESPONSE),
            cut: None,
            allowance: offer::allowance(tool),
            progress: None,
        };
        let id = self.request("mhs/call", json!({"name": call.tool, "arguments": args}));
        self.calls.insert(id, call);
    }

    pub(super) fn call_answered(&mut self, id: &str, reply: Option<Value>) {
        let Some(call) = self.calls.get_mut(id).filter(|call| call.stage == Stage::Sent) else {
            return;
        };
        let (owner, reply) = (call.owner, reply.unwrap_or_default());
        match reply["accepted"].as_bool() {
            Some(true) => {
                (call.stage, call.due) = (Stage::Running, Some(self.now + call.allowance));
                let is_unwanted = call.cut.is_some();
                self.report(owner, Report::running());
                if is_unwanted {
                    self.end_latecomer(id);
                }
            }
            Some(false) => {
                self.calls.remove(id);
                self.report(owner, outcome::of_refusal(&reply));
            }
            None => self.give_up(id, "the device neither accepted nor rejected the call"),
        }
    }

    pub(super) fn note_progress(&mut self, progress: &Value) {
        let id = progress["call"].as_str().unwrap_or_default();
        if let Some(state @ ("paused" | "running")) = progress["state"].as_str() {
            self.note_pause(id, state == "paused");
        }
        if let Some((call, words)) = self.calls.get_mut(id).zip(outcome::of_progress(progress)) {
            call.progress = Some(words);
            self.state.hurry(self.now);
        }
    }

    /// A call's time stands still in a pause, and starts afresh after it.
    pub(super) fn note_pause(&mut self, id: &str, paused: bool) {
        let Some(call) = self.calls.get_mut(id).filter(|call| call.pausable) else { return };
        (call.stage, call.due) = match (call.stage, paused) {
            (Stage::Running, true) => (Stage::Paused, None),
            (Stage::Paused, false) => (Stage::Running, Some(self.now + call.allowance)),
            _ => return,
        };
        let (owner, words) = (call.owner, if paused { "paused" } else { "resumed" });
        self.report(owner, Report::running().with_paused(paused).with_message(words));
    }

    pub(super) fn publish_progress(&mut self) {
        let under_way = |call: &&mut Call| matches!(call.stage, Stage::Running | Stage::Paused);
        let news = self.calls.values_mut().filter(under_way).filter_map(|call| {
            let report = Report::running().with_paused(call.stage == Stage::Paused);
            Some((call.owner, report.with_message(call.progress.take()?)))
        });
        for (owner, report) in Vec::from_iter(news) {
            self.report(owner, report);
        }
    }

    pub(super) fn note_result(&mut self, result: &Value) {
        let id = result["call"].as_str().unwrap_or_default();
        let Some(mut report) = outcome::of_result(result) else {
            return self.give_up(id, "the device's result has no valid status");
        };
        let Some(call) = self.calls.remove(id) else { return };
        if report.status == JobStatus::Interrupted && call.cut == Some(Reason::Estop) {
            report.reason = call.cut;
            report.message.insert_str(0, "The emergency stop ended it. Tell the person. ");
        }
        self.conclude(call.owner, report);
    }

    pub(super) fn expire_calls(&mut self) {
        let late =
            self.calls.iter().filter(|(_, call)| call.due.is_some_and(|due| due <= self.now));
        for id in Vec::from_iter(late.map(|(id, _)| id.clone())) {
            let Some(call) = self.calls.get_mut(&id) else { continue };
            match call.stage {
                Stage::Ended => {
                    let (owner, reason) = (call.owner, call.cut.unwrap_or(Reason::Stop));
                    self.calls.remove(&id);
                    self.conclude(owner, Report::interrupted(reason, "The device has ended it."));
                }
                // The standard's last resort, when a cancel has brought no result.
                _ if call.owner == Owner::Nobody => {
                    call.due = None;
                    if call.only_reads {
                        self.calls.remove(&id);
                    }
                    self.send_stop();
                }
                Stage::Sent => self.give_up(&id, "the device did not answer the call in 2 s"),
                _ => self.give_up(&id, "the device gave no result within the tool's timeout"),
            }
        }
    }

    /// Says that the outcome is unknown, and does what can be done to end the call.
    fn give_up(&mut self, id: &str, cause: &str) {
        let Some(call) = self.calls.get_mut(id).filter(|call| call.owner != Owner::Nobody) else {
            return;
        };
        let (owner, moves) = (mem::replace(&mut call.owner, Owner::Nobody), call.moves);
        call.due = Some(self.now + RESPONSE);
        if moves {
            self.send_stop();
        }
        self.cancel(Owner::Nobody, id, Reason::Stop);
        self.conclude(owner, Report::unknown(cause));
    }
}
