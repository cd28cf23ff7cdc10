//! A request's way through the machine: in, waiting, approved, and out with exactly one answer.

pub(super) mod calls;
pub(super) mod receipts;

use std::sync::Arc;
use std::time::Duration;

use protocol::device::Lease;
use protocol::status::Decision;
use protocol::{Answer, Call, MAX_WAITING, Outcome, Request, RequestId, ServerMessage, Stage};

use super::buddy::suits_buttons;
use super::devices::{Errand, KEYS_IN_USE};
use super::gestures::meaning::Pick;
use super::gestures::{Approval, Question};
use super::{ARMS_AFTER_SURPRISE, ClientId, Cue, Effect, Machine, Ticket, Time};
use crate::store::audit::{self, Gesture, Masked, Source};

/// A disk that hangs must not keep an approved call waiting, to run at some surprising time.
const RECORD_TIMEOUT: Duration = Duration::from_secs(5);
const NEEDS_KEYS: &str = "this needs keys, and the Buddy has only a yes and a no";
const RECENT_KEPT: usize = 20;

#[derive(Debug)]
pub(super) struct Asked {
    pub id: RequestId,
    pub client: ClientId,
    pub request: Arc<Request>,
    pub masked: Masked,
    pub call: Option<Call>,
    pub deadline: Time,
    /// It has reached the front, so the person should hear how it ends.
    pub announced: bool,
    /// Present when the device gate asks, and then acts on the answer itself.
    pub errand: Option<Errand>,
}

impl Asked {
    pub fn question(&self) -> Question {
        match &*self.request {
            Request { danger: Some(_), .. } => Question::Hold(self.id),
            Request { scale: Some(_), .. } => Question::Value(self.id),
            Request { any_note: true, .. } => Question::Note(self.id),
            Request { options, .. } if options.is_empty() => Question::Tap(self.id),
            Request { options, .. } => Question::Choice(self.id, options.len() as u8),
        }
    }

    /// The number at `position`, if this asks for one.
    pub fn value_at(&self, position: f64) -> Option<f64> {
        self.request.scale.as_ref().map(|scale| scale.at(position))
    }

    fn record(&self, answer: &Answer, by: Source) -> audit::Event {
        let device = self.errand.as_ref().map(|errand| errand.device.as_str());
        audit::Event::request(self.id, &self.request, &self.masked, device, answer, by)
    }
}

#[derive(Debug)]
pub(super) struct Approved {
    asked: Asked,
    answer: Answer,
    awaits: Awaited,
}

#[derive(Debug, PartialEq)]
enum Awaited {
    Disk(Ticket),
    GoAhead,
}

impl Machine {
    /// Every request that has had no answer yet.
    pub(super) fn asked(&self) -> impl Iterator<Item = &Asked> {
        self.queue.iter().chain(self.approved())
    }

    /// The requests whose yes has yet to take effect.
    pub(super) fn approved(&self) -> impl Iterator<Item = &Asked> {
        self.approved.iter().map(|approved| &approved.asked)
    }

    pub(super) fn next_id(&mut self) -> RequestId {
        self.last_id += 1;
        RequestId(self.last_id)
    }

    /// Gives a request its id, and starts its time.
    pub(super) fn number(
        &mut self,
        client: ClientId,
        request: Request,
        masked: Masked,
        errand: Option<Errand>,
    ) -> Asked {
        self.sessions.hear(self.now, &request.origin, true);
        Asked {
            id: self.next_id(),
            client,
            masked,
            call: request.call(),
            deadline: self.now + request.timeout(),
            request: Arc::new(request),
            announced: false,
            errand,
        }
    }

    /// Queues a request, or answers it at once if the keys cannot.
    pub(super) fn admit(&mut self, mut asked: Asked) {
        let mut settlement = None;
        match (&mut asked.call, &asked.request.stage) {
            (Some(call), Some(Stage::Prompt)) => {
                (call.id, settlement) =
                    self.calls.take_for_prompt(self.now, call, &asked.request).unwrap_or_default();
            }
            (Some(call), _) => self.calls.start(call.clone()),
            (None, _) => {}
        }

        let refusal = match settlement {
            _ if self.is_stopped() => Outcome::Estop.into(),
            Some(earlier) if earlier.answer.is_yes() => {
                return self.await_record(asked, earlier.answer, Source::settled_by(earlier.id));
            }
            Some(earlier) => {
                return self.end(asked, earlier.answer, Source::settled_by(earlier.id));
            }
            None if self.gestures.paused => Outcome::Paused.into(),
            None if !self.can_answer(&asked) => self.no_input(),
            None if self.keys_in_use() => Answer::from(Outcome::Busy).with_note(KEYS_IN_USE),
            None if self.queue.len() >= MAX_WAITING => Answer::from(Outcome::Busy)
                .with_note(format!("{MAX_WAITING} requests are waiting already; try again later")),
            None => return self.enqueue(asked),
        };
        self.end(asked, refusal, Source::default());
    }

    fn can_answer(&self, asked: &Asked) -> bool {
        self.has_keys() || (self.buddy.is_input() && suits_buttons(asked))
    }

    fn no_input(&self) -> Answer {
        let note = if self.buddy.is_input() { NEEDS_KEYS } else { "" };
        Answer::from(Outcome::NoInput).with_note(note)
    }

    /// Ends the requests that no input which is left can approve.
    pub(super) fn end_unanswerable(&mut self) {
        let stranded = self.queue.iter().filter(|asked| !self.can_answer(asked));
        let stranded: Vec<RequestId> = stranded.map(|asked| asked.id).collect();
        self.end_where(|asked| stranded.contains(&asked.id), self.no_input(), &Source::default());
    }

    fn enqueue(&mut self, asked: Asked) {
        if self.queue.is_empty() {
            self.gestures.notice = None;
        }
        self.queue.push_back(asked);
    }

    pub(super) fn approve_front(&mut self, approval: Approval) {
        if self.queue.front().map(Asked::question) == Some(approval.question())
            && let Some(asked) = self.queue.pop_front()
        {
            let chosen = Answer::from(Outcome::Chosen);
            let answer = match approval.pick() {
                Pick::Nothing => Outcome::Yes.into(),
                Pick::Option(number) => chosen.with_choice(number),
                Pick::Position(position) => chosen.with_value(asked.value_at(position)),
                Pick::Note(note) => chosen.with_played(note),
            };
            self.await_record(asked, answer, approval.into_source());
        }
    }

    pub(super) fn await_record(&mut self, mut asked: Asked, answer: Answer, by: Source) {
        let ticket = self.record_and_confirm(asked.record(&answer, by));
        self.receipts.owe(ticket, asked.client, asked.id);
        asked.deadline = asked.deadline.min(self.now + RECORD_TIMEOUT);
        self.approved.push(Approved { asked, answer, awaits: Awaited::Disk(ticket) });
    }

    pub(super) fn deliver_approved(&mut self, ticket: Ticket, on_disk: bool) {
        let is_written = |it: &mut Approved| it.awaits == Awaited::Disk(ticket);
        let written = self.approved.extract_if(.., is_written).next();
        let Some(Approved { mut asked, answer, .. }) = written else { return };
        if !on_disk {
            let note = "the yes could not be written to the audit log; see `midi-console status`";
            self.end(asked, Answer::from(Outcome::NotRecorded).with_note(note), Source::default());
        } else if asked.errand.as_ref().is_some_and(|errand| errand.is_leased) {
            asked.deadline = self.now + Lease::GO_WITHIN;
            self.effects
                .push(Effect::Tell(asked.client, ServerMessage::Approved { job: asked.id }));
            self.approved.push(Approved { asked, answer, awaits: Awaited::GoAhead });
        } else {
            self.deliver(asked, answer);
        }
    }

    /// This only releases a yes that the keys gave, and that is on disk.
    pub(super) fn go_ahead(&mut self, client: ClientId, job: RequestId) {
        let is_meant = |it: &mut Approved| {
            it.awaits == Awaited::GoAhead && (it.asked.client, it.asked.id) == (client, job)
        };
        let meant = self.approved.extract_if(.., is_meant).next();
        if let Some(Approved { asked, answer, .. }) = meant {
            self.deliver(asked, answer);
        }
    }

    /// Ends the front request on a gesture, so the one behind it comes as no surprise.
    pub(super) fn end_front(&mut self, outcome: Outcome, by: Source) {
        if let Some(asked) = self.queue.pop_front() {
            let note = if by.gesture == Some(Gesture::Slam) { "the key was slammed" } else { "" };
            self.end(asked, Answer::from(outcome).with_note(note), by);
        }
    }

    /// Ends every request that still needs keys.
    pub(super) fn end_queue(&mut self, answer: impl Into<Answer>, by: &Source) {
        let queued: Vec<RequestId> = self.queue.iter().map(|asked| asked.id).collect();
        self.end_where(|asked| queued.contains(&asked.id), answer, by);
    }

    /// Ends requests other than by a gesture, even those whose yes has yet to take effect.
    pub(super) fn end_where(
        &mut self,
        ends: impl Fn(&Asked) -> bool,
        answer: impl Into<Answer>,
        by: &Source,
    ) {
        let answer = answer.into();
        if self.queue.front().is_some_and(&ends) {
            self.calm_at = self.now + ARMS_AFTER_SURPRISE;
            self.gestures.notice = None;
        }
        let mut ending: Vec<Asked> =
            self.approved.extract_if(.., |it| ends(&it.asked)).map(|it| it.asked).collect();
        while let Some(index) = self.queue.iter().position(&ends) {
            ending.extend(self.queue.remove(index));
        }
        for asked in ending {
            self.end(asked, answer.clone(), by.clone());
        }
    }

    /// Gives an answer that is not a yes, and so does not wait for the disk.
    pub(super) fn end(&mut self, asked: Asked, answer: Answer, by: Source) {
        let (record, client, id) = (asked.record(&answer, by), asked.client, asked.id);
        self.deliver(asked, answer);
        if self.receipts.are_wanted_by(client) {
            let ticket = self.record_and_confirm(record);
            self.receipts.owe(ticket, client, id);
        } else {
            self.effects.push(Effect::Record(record, None));
        }
    }

    fn deliver(&mut self, mut asked: Asked, answer: Answer) {
        if let (Some(call), Some(Stage::BeforeCall { .. })) = (&asked.call, &asked.request.stage) {
            self.calls.settle(self.now, call, asked.id, &asked.request, &answer);
        }
        // One prompt may be several choices, and each should leave when the call ends.
        if let (Some(call), Some(Stage::Prompt), Outcome::Chosen) =
            (&asked.call, &asked.request.stage, answer.outcome)
        {
            self.calls.start(call.clone());
        }
        match asked.errand.take() {
            Some(errand) => self.conclude(&asked, errand, &answer),
            None => self.effects.push(Effect::Answer(asked.client, answer.clone())),
        }
        let cue = match answer.outcome {
            Outcome::Yes | Outcome::Chosen => Some(Cue::Yes),
            Outcome::No | Outcome::NotRecorded => Some(Cue::No),
            Outcome::Timeout => Some(Cue::Timeout),
            _ => None,
        };
        self.effects.extend(cue.filter(|_| asked.announced).map(Effect::Cue));
        let decision = Decision::default()
            .with_id(asked.id)
            .with_risk(asked.request.risk())
            .with_summary(asked.masked.headline)
            .with_origin(asked.request.origin.clone())
            .with_answer(answer);
        self.recent.push_front(decision);
        self.recent.truncate(RECENT_KEPT);
    }
}
