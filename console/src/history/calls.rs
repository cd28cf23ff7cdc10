//! Joins the entries about one tool call, and says how the call ended.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use keyboard_broker::audit::{Entry, Event, RequestRecord};
use protocol::events::note_name;
use protocol::{Outcome, RequestId};

/// A stop or a hang-up that overtakes a yes is logged at once. An older entry with the same id is
/// from an earlier broker.
const OVERTAKEN_WITHIN: SignedDuration = SignedDuration::from_secs(10);

/// One line of the history.
pub enum Row {
    Call(Box<Call>),
    Other(Box<Entry>),
}

pub struct Call {
    /// Of the entry in `record`.
    pub seq: u64,
    pub time: Timestamp,
    /// The entry that counted, with the time that the call waited in all.
    pub record: RequestRecord,
    /// If it was left to the agent and is over: whether it ran, where the agent said.
    pub ending: Option<Option<bool>>,
}

impl Call {
    /// The screen and `doctor` raise samples, which run nothing.
    pub fn is_sample(&self) -> bool {
        ["sample-", "doctor-"].iter().any(|start| self.record.origin.session.starts_with(start))
    }

    /// Whether it needed the person.
    pub fn was_asked(&self) -> bool {
        let RequestRecord { source, outcome, .. } = &self.record;
        let is_automatic =
            source.grant.is_some() || source.rule.is_some() || source.budget.is_some();
        !is_automatic && *outcome != Outcome::Lifted
    }

    pub fn is_approved(&self) -> bool {
        self.record.outcome == Outcome::Yes || self.ending == Some(Some(true))
    }

    /// What the keys answered.
    pub fn answer(&self) -> String {
        let RequestRecord { choice, value, note, outcome, .. } = &self.record;
        let picked = choice.map(|number| format!("option {number}"));
        let picked = picked.or(value.map(|value| value.to_string())).or(note.map(note_name));
        picked.unwrap_or_else(|| outcome.to_string())
    }

    /// What happened then, if the keys did not decide.
    pub fn ending_in_words(&self) -> Option<&'static str> {
        Some(match self.ending? {
            Some(true) => "approved in the terminal, and ran",
            Some(false) => "not approved in the terminal, and did not run",
            None => "left to the terminal; the agent did not say whether it ran",
        })
    }
}

/// `entries` in their order, with each call where its first entry was.
pub fn join(entries: Vec<Entry>) -> Vec<Row> {
    let mut rows = Vec::new();
    // Where each call is, by its session and either a request's id or the agent's own id.
    let mut by_request = HashMap::<(String, RequestId), usize>::new();
    let mut by_call = HashMap::new();
    for entry in entries {
        match entry.event {
            Event::Request(record) => {
                let request = |id| (record.origin.session.clone(), id);
                // One prompt may be several choices.
                let call = (record.call.clone().filter(|_| record.outcome != Outcome::Chosen))
                    .map(|id| (record.origin.session.clone(), id, record.summary.clone()));
                let is_overtaken = |at: &&usize| {
                    matches!(&rows[**at], Row::Call(earlier) if earlier.record.summary == record.summary
                        && earlier.record.source.gesture.is_some()
                        && earlier.is_approved()
                        && record.outcome != Outcome::Yes
                        && entry.time.duration_since(earlier.time) < OVERTAKEN_WITHIN)
                };
                let earlier =
                    (record.source.settled_by.and_then(|id| by_request.get(&request(id))))
                        .or_else(|| by_call.get(call.as_ref()?))
                        .or_else(|| by_request.get(&request(record.id)).filter(is_overtaken));
                let at = earlier.copied().unwrap_or(rows.len());
                by_request.insert(request(record.id), at);
                by_call.extend(call.map(|call| (call, at)));
                let later =
                    Call { seq: entry.seq, time: entry.time, record: *record, ending: None };
                match rows.get_mut(at) {
                    Some(Row::Call(earlier)) => earlier.go_on_with(later),
                    _ => rows.push(Row::Call(later.into())),
                }
            }
            Event::Ended { id, ran, origin } => {
                let row = by_request.get(&(origin.session, id)).and_then(|&at| rows.get_mut(at));
                if let Some(Row::Call(call)) = row {
                    call.ending = Some(ran);
                }
            }
            _ => rows.push(Row::Other(entry.into())),
        }
    }
    rows
}

impl Call {
    fn go_on_with(&mut self, mut later: Self) {
        // A prompt that shares an earlier outcome adds nothing.
        if later.record.source.settled_by.is_some() && later.record.outcome == self.record.outcome {
            return;
        }
        if let (Some(before), Some(waited)) = (self.record.waited_ms, &mut later.record.waited_ms)
            && later.record.id != self.record.id
        {
            *waited += before;
        }
        *self = later;
    }
}
