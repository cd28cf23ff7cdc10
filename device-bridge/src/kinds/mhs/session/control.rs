//! Pausing, resuming and cancelling one call.

use protocol::RequestId;
use protocol::device::{JobControl, Reason, Report};
use serde_json::{Value, json};

use super::calls::Stage;
use super::{MOST_OPEN, Owner, Purpose, Session};
use crate::kinds::mhs::rpc::Close;

impl Session {
    pub(super) fn control(&mut self, owner: Owner, target: RequestId, how: JobControl) {
        let cancelled = Report::interrupted(Reason::Stop, "It was cancelled.");
        if how == JobControl::Cancel && self.end_reads(|job| job == target, &cancelled) {
            return self.report(owner, Report::done());
        }
        let found = self.calls.iter().find(|(_, call)| call.owner == Owner::Job(target));
        let refusal = match found.map(|(id, call)| (id.clone(), call)) {
            None => "That job is not running on this device. It may have just ended.",
            Some((id, _)) if how == JobControl::Cancel => {
                return self.cancel(owner, &id, Reason::Stop);
            }
            Some((_, call)) if !call.pausable => "That tool cannot be paused. Cancel it instead.",
            Some((_, call)) if call.cut.is_some() && how == JobControl::Resume => {
                "That job has been told to end. Call the tool again."
            }
            Some(_) if self.asked.len() >= MOST_OPEN => "The device is behind. Try again later.",
            Some((call, _)) => {
                let method = if how == JobControl::Pause { "mhs/pause" } else { "mhs/resume" };
                self.ask(method, json!({"call": call}), Purpose::Control { owner, call, how });
                return;
            }
        };
        self.report(owner, Report::rejected(Reason::Invalid, refusal));
    }

    pub(super) fn cancel(&mut self, owner: Owner, id: &str, reason: Reason) {
        if let Some(call) = self.calls.get_mut(id).filter(|call| call.cut != Some(Reason::Estop)) {
            call.cut = Some(reason);
        }
        let purpose = Purpose::Control { owner, call: id.into(), how: JobControl::Cancel };
        self.ask("mhs/cancel", json!({"call": id}), purpose);
    }

    pub(super) fn controlled(&mut self, owner: Owner, id: &str, how: JobControl, reply: &Value) {
        let word = match how {
            JobControl::Pause => "paused",
            JobControl::Resume => "resumed",
            JobControl::Cancel => "cancelled",
        };
        let report = match reply[word].as_bool() {
            Some(true) => Report::done(),
            Some(false) => {
                let why = format!("The device says that the job cannot be {word} now, or is over.");
                Report::rejected(Reason::Invalid, why)
            }
            None => Report::unknown("the device gave no valid answer in 2 s"),
        };
        match (how, reply[word].as_bool(), self.calls.get_mut(id)) {
            (JobControl::Cancel, None, _) => {
                self.end(Some(Close::Unanswered), "it did not answer a cancel, so the hub hung up");
            }
            (JobControl::Cancel, Some(true), Some(call)) => call.note_ended(self.now),
            // It never answered the call, and now says that it knows nothing of it.
            (JobControl::Cancel, Some(false), Some(call))
                if call.stage == Stage::Sent
                    && call.owner == Owner::Nobody
                    && call.due.is_none() =>
            {
                self.calls.remove(id);
            }
            (_, Some(true), _) => self.note_pause(id, how == JobControl::Pause),
            _ => {}
        }
        self.report(owner, report);
    }
}
