//! One request in the queue.

use std::sync::Arc;

use protocol::device::Report;
use protocol::{Answer, Call, Request, RequestId, Stage};

use crate::machine::gestures::Question;
use crate::machine::{ClientId, Time};
use crate::store::audit::{self, Masked, RequestRecord, Source};

/// All that the queue knows of the order behind a question from the device gate.
pub(in crate::machine) trait DeviceOrder {
    fn device(&self) -> &str;
    /// It takes keys to stop it or to work it, so a Buddy cannot approve it.
    fn needs_keys(&self) -> bool;
    /// Its yes gives the keys another meaning.
    fn takes_keys(&self) -> bool;
    /// It was ordered under a lease, so its yes waits for the holder's go-ahead.
    fn is_leased(&self) -> bool;
    /// What its client is told when the answer is not a yes.
    fn refusal(&self, answer: &Answer) -> Report;
}

#[derive(Debug)]
pub(in crate::machine) struct Asked<O> {
    pub id: RequestId,
    pub client: ClientId,
    pub request: Arc<Request>,
    pub masked: Masked,
    /// Present when the device gate asks.
    pub order: Option<O>,
    pub(super) call: Option<Call>,
    pub(super) arrived: Time,
    pub(super) deadline: Time,
    /// It is at the front, or was when it was answered, so the person should hear how it ends.
    pub(super) announced: bool,
    /// It was approved by a hold on the keys, which also grants its rule.
    pub(super) is_granting: bool,
    /// A grant answers it, so nobody has seen it.
    pub(super) is_covered: bool,
}

impl<O: DeviceOrder> Asked<O> {
    pub fn question(&self) -> Question {
        match &*self.request {
            Request { danger: Some(_), .. } => Question::Hold(self.id),
            Request { scale: Some(_), .. } => Question::Value(self.id),
            Request { any_note: true, .. } => Question::Note(self.id),
            Request { rule: Some(_), .. } => Question::TapOrHold(self.id),
            Request { options, .. } if options.is_empty() => Question::Tap(self.id),
            Request { options, .. } => Question::Choice(self.id, options.len() as u8),
        }
    }

    /// The number at `position`, if this asks for one.
    pub fn value_at(&self, position: f64) -> Option<f64> {
        self.request.scale.as_ref().map(|scale| scale.at(position))
    }

    /// Whether a Buddy's two buttons are enough to approve it.
    pub fn suits_buttons(&self) -> bool {
        self.suits_pads() && !self.has_order(O::needs_keys)
    }

    /// Whether a tap or a hold is enough.
    pub fn suits_pads(&self) -> bool {
        matches!(self.question(), Question::Tap(_) | Question::TapOrHold(_) | Question::Hold(_))
    }

    pub fn has_order(&self, fits: impl Fn(&O) -> bool) -> bool {
        self.order.as_ref().is_some_and(fits)
    }

    /// When its client stops waiting, wherever it is in the queue.
    pub(super) fn last_moment(&self) -> Time {
        self.arrived + self.request.timeout()
    }

    /// Whether its rule covers all that the call does.
    pub(super) fn is_whole_call(&self) -> bool {
        self.request.rule.as_ref().is_some_and(|rule| rule.whole_call)
    }

    /// Whether it is the agent's own prompt.
    pub(super) fn is_prompt(&self) -> bool {
        self.request.stage == Some(Stage::Prompt)
    }

    pub(super) fn record(&self, now: Time, answer: &Answer, by: Source) -> audit::Event {
        // For an agent that has no ids, the relay gives the input's hash. That does not tell one
        // call from its twin, and a guess at a secret could be checked against it.
        let is_agents_own = |id: &String| !id.is_empty() && *id != self.request.input_sha256;
        audit::Event::Request(Box::new(RequestRecord {
            granted: self.masked.rule.clone().filter(|_| self.is_granting && answer.is_yes()),
            waited_ms: Some((now - self.arrived).as_millis() as u64),
            call: self.call.as_ref().map(|call| call.id.clone()).filter(is_agents_own),
            device: self.order.as_ref().map(|order| order.device().to_owned()),
            ..RequestRecord::new(self.id, &self.request, &self.masked, answer, by)
        }))
    }
}
