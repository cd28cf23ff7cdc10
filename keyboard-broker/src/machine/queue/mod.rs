//! Every request that has had no answer yet, from an agent or from the device gate.
//!
//! ```text
//! admit ──▶ waiting ──▶ approved: being logged ──▶ approved: awaits a go-ahead ──▶ yes
//!                                                  (only under a lease)
//! ```
//!
//! A no, a timeout or a stop ends a request at any of these stages (`endings`).
//! The queue keeps two promises:
//!
//! - **Each request gets exactly one answer**, because giving one consumes its [`Asked`].
//! - **A yes is on disk before anyone hears it.** It comes from an [`Approval`] for the front
//!   request, from an earlier yes to the same call (`calls`), from a rule that a hold granted to
//!   its session, or from the person's device policy.

mod asked;
mod calls;
mod dialogs;
mod endings;
mod receipts;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use protocol::device::Lease;
use protocol::status::{Decision, Waiting};
use protocol::{Answer, Call, MAX_WAITING, Origin, Outcome};
use protocol::{Request, RequestId, ServerMessage, Stage};

use super::gestures::{Approval, Pick, Question};
use super::sessions::{Sessions, Waiters};
use super::{ARMS_AFTER_SURPRISE, ClientId, Context, Effect, TICK, Ticket, Time};
use crate::store::audit::{Gesture, Masked, Source};
pub(super) use asked::{Asked, DeviceOrder};
use calls::Calls;
use dialogs::Dialogs;
use receipts::Receipts;

/// A disk that hangs must not keep an approved call waiting, to run at some surprising time.
const RECORD_TIMEOUT: Duration = Duration::from_secs(5);
const NEEDS_KEYS: &str = "this needs keys, and a Buddy or pads have only a yes and a no";
pub(super) const KEYS_IN_USE: &str = "the person is using the keys to drive or supervise a device";

/// `O` is the gate's checked order, which the queue holds until its answer is known.
#[derive(Debug)]
pub(super) struct Queue<O> {
    waiting: VecDeque<Asked<O>>,
    approved: Vec<Approved<O>>,
    /// Newest first.
    recent: VecDeque<Decision>,
    calls: Calls,
    dialogs: Dialogs,
    receipts: Receipts,
    calm_at: Time,
    is_notice_stale: bool,
    last_id: u64,
}

/// A request whose yes does not count yet.
#[derive(Debug)]
struct Approved<O> {
    asked: Asked<O>,
    answer: Answer,
    awaits: Awaited,
}

#[derive(Debug, PartialEq)]
enum Awaited {
    Disk(Ticket),
    GoAhead,
}

/// An order whose yes now counts. The gate carries it out, and then [`Queue::note_outcome`] is due.
pub(super) struct Released<O> {
    pub asked: Asked<O>,
    pub order: O,
    pub answer: Answer,
}

/// What the rest of the machine says about whether a request can be answered now.
#[derive(Clone, Copy)]
pub(super) struct Conditions {
    pub is_stopped: bool,
    pub is_paused: bool,
    pub is_off: bool,
    /// There are keys, or pads for yes and no.
    pub has_input: bool,
    pub has_keys: bool,
    pub has_buddy: bool,
    /// A grant has the keys.
    pub keys_in_use: bool,
}

impl Conditions {
    fn can_answer(self, asked: &Asked<impl DeviceOrder>) -> bool {
        self.has_keys
            || (self.has_input && asked.suits_pads())
            || (self.has_buddy && asked.suits_buttons())
    }

    fn no_input(self) -> Answer {
        Answer::from(Outcome::NoInput).with_note(if self.has_buddy || self.has_input {
            NEEDS_KEYS
        } else {
            ""
        })
    }
}

// Deriving this would ask for a default order.
impl<O> Default for Queue<O> {
    fn default() -> Self {
        let (waiting, approved, recent, calls, dialogs, receipts, calm_at) = Default::default();
        Self {
            waiting,
            approved,
            recent,
            calls,
            dialogs,
            receipts,
            calm_at,
            is_notice_stale: false,
            last_id: 0,
        }
    }
}

/// What is in it.
impl<O: DeviceOrder> Queue<O> {
    pub fn front(&self) -> Option<&Asked<O>> {
        self.waiting.front()
    }

    /// The requests whose yes has yet to take effect.
    pub fn approved(&self) -> impl Iterator<Item = &Asked<O>> {
        self.approved.iter().map(|approved| &approved.asked)
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &Asked<O>> {
        self.waiting.iter().chain(self.approved())
    }

    pub fn waiters(&self) -> Waiters<'_> {
        let at_keys = self.waiting.iter().map(|asked| &*asked.request).collect();
        Waiters { at_keys, in_terminals: self.dialogs.waiting().collect() }
    }

    pub fn recent(&self) -> &VecDeque<Decision> {
        &self.recent
    }

    /// None while a yes that takes the keys is being logged: the next press may be meant to drive.
    pub fn question(&self) -> Option<Question> {
        let is_giving_keys_away = self.approved().any(|asked| asked.has_order(O::takes_keys));
        self.front().filter(|_| !is_giving_keys_away).map(Asked::question)
    }

    pub fn next_deadline(&self, now: Time) -> Option<Time> {
        self.unanswered().map(|asked| asked.deadline).chain(self.front().map(|_| now + TICK)).min()
    }

    pub fn status(&self, now: Time) -> Vec<Waiting> {
        Vec::from_iter(self.waiting.iter().map(|asked| {
            Waiting::default()
                .with_id(asked.id)
                .with_risk(asked.request.risk())
                .with_summary(&asked.masked.headline)
                .with_origin(asked.request.origin.clone())
                .with_time_left_ms(asked.deadline.saturating_sub(now).as_millis() as u64)
        }))
    }
}

/// What the person has seen of the front.
impl<O: DeviceOrder> Queue<O> {
    /// The front request, if it has only just come there. Its wait starts now.
    pub fn announce_front(&mut self, now: Time) -> Option<&Request> {
        let front = self.waiting.front_mut().filter(|front| !front.announced)?;
        front.announced = true;
        if let Some(wait) = front.request.wait_ms {
            front.deadline = front.deadline.min(now.saturating_add(Duration::from_millis(wait)));
        }
        Some(&front.request)
    }

    /// Sends the front request to the back, and says whether there was another to take its place.
    pub fn rotate(&mut self) -> bool {
        let has_next = self.waiting.len() > 1;
        if has_next {
            self.leave_front();
            self.waiting.rotate_left(1);
        }
        has_next
    }

    /// Moves a session's first request to the front, and says whether it was not there already.
    pub fn bring_forward(&mut self, session: &Origin) -> bool {
        let found =
            self.waiting.iter().position(|asked| asked.request.origin.is_same_session(session));
        let Some(at @ 1..) = found else { return false };
        self.leave_front();
        self.waiting.make_contiguous()[..=at].rotate_right(1);
        true
    }

    /// Its wait starts again when it is next at the front.
    fn leave_front(&mut self) {
        if let Some(asked) = self.waiting.front_mut() {
            (asked.announced, asked.deadline) = (false, asked.last_moment());
        }
        self.is_notice_stale = true;
    }

    /// The front is changing, and not by the keys.
    pub fn note_surprise(&mut self, now: Time) {
        (self.calm_at, self.is_notice_stale) = (now + ARMS_AFTER_SURPRISE, true);
    }

    pub fn forget_surprise(&mut self, now: Time) {
        self.calm_at = now;
    }

    /// No request arms before this, even one that has yet to arrive.
    pub fn calm_at(&self) -> Time {
        self.calm_at
    }

    /// Whether the screen's remark on the last press would now seem to be about another request.
    pub fn take_stale_notice(&mut self) -> bool {
        std::mem::take(&mut self.is_notice_stale)
    }
}

/// The way in, and the way of a yes.
impl<O: DeviceOrder> Queue<O> {
    pub fn next_id(&mut self) -> RequestId {
        self.last_id += 1;
        RequestId(self.last_id)
    }

    /// Gives a request its id, and starts its time.
    pub fn number(
        &mut self,
        now: Time,
        client: ClientId,
        request: Request,
        masked: Masked,
        order: Option<O>,
    ) -> Asked<O> {
        let (id, call, deadline) = (self.next_id(), request.call(), now + request.timeout());
        let request = Arc::new(request);
        Asked {
            id,
            client,
            request,
            masked,
            order,
            call,
            arrived: now,
            deadline,
            announced: false,
            is_granting: false,
            is_covered: false,
        }
    }

    pub fn start_call(&mut self, call: Call) {
        self.dialogs.pass(&call.origin);
        self.calls.start(call);
    }

    pub fn send_receipts_to(&mut self, client: ClientId) {
        self.receipts.subscribe(client);
    }

    /// Queues a request, or answers it at once if the keys cannot or need not.
    pub fn admit(
        &mut self,
        cx: &mut Context,
        mut asked: Asked<O>,
        conditions: Conditions,
        sessions: &Sessions,
    ) {
        let mut settlement = None;
        match (&mut asked.call, &asked.request.stage) {
            (Some(_), Some(Stage::Prompt)) if asked.request.prompt_is_first => {}
            (Some(call), Some(Stage::Prompt)) => {
                (call.id, settlement) =
                    self.calls.take_for_prompt(cx.now, call, &asked.request).unwrap_or_default();
            }
            (Some(call), _) => {
                settlement = self.calls.take_early_yes(cx.now, call, &asked.request);
                self.start_call(call.clone());
            }
            (None, _) => {}
        }

        let mut grant = sessions.grant_for(&asked.request);
        // The agent asks about the rest of the line, which takes a tap like any other prompt.
        if grant.is_some() && !asked.is_whole_call() && asked.is_prompt() {
            let request = Arc::make_mut(&mut asked.request);
            (request.danger, request.rule, grant) = (None, None, None);
        }

        // The stop comes first, since it overrules even a yes that was given for this very call.
        let refusal = match settlement {
            _ if conditions.is_stopped => Outcome::Estop.into(),
            Some(earlier) if earlier.answer.is_yes() => {
                return self.await_record(
                    cx,
                    asked,
                    earlier.answer,
                    Source::settled_by(earlier.id),
                );
            }
            Some(earlier) => {
                return self.end(cx, asked, earlier.answer, Source::settled_by(earlier.id));
            }
            None if conditions.is_off && is_left_to_agent(&asked.request) => {
                if asked.is_prompt() { Outcome::HandedBack } else { Outcome::Lifted }.into()
            }
            None if conditions.is_paused => Outcome::Paused.into(),
            None if grant.is_some() => return self.cover(cx, asked, grant),
            None if !conditions.can_answer(&asked) => conditions.no_input(),
            None if conditions.keys_in_use => Answer::from(Outcome::Busy).with_note(KEYS_IN_USE),
            None if self.waiting.len() >= MAX_WAITING => Answer::from(Outcome::Busy)
                .with_note(format!("{MAX_WAITING} requests are waiting already; try again later")),
            None => {
                self.is_notice_stale |= self.waiting.is_empty();
                return self.waiting.push_back(asked);
            }
        };
        self.end(cx, asked, refusal, Source::default());
    }

    /// Answers a request as its session's `grant` allows.
    fn cover(&mut self, cx: &mut Context, mut asked: Asked<O>, grant: Option<RequestId>) {
        let outcome = if asked.is_whole_call() { Outcome::Yes } else { Outcome::Lifted };
        asked.is_covered = true;
        self.await_record(cx, asked, outcome.into(), Source { grant, ..Source::default() });
    }

    /// An agent can raise several prompts at once, and a new grant answers those that it covers.
    fn cover_waiting_prompts(&mut self, cx: &mut Context, sessions: &Sessions) {
        let is_covered = |asked: &Asked<O>| {
            asked.request.danger.is_none() && sessions.grant_for(&asked.request).is_some()
        };
        if self.front().is_some_and(is_covered) {
            self.note_surprise(cx.now);
        }
        while let Some(index) = self.waiting.iter().position(is_covered)
            && let Some(asked) = self.waiting.remove(index)
        {
            let grant = sessions.grant_for(&asked.request);
            self.cover(cx, asked, grant);
        }
    }

    /// An approval names its request, so one for a request that has left approves nothing.
    pub fn approve_front(&mut self, cx: &mut Context, approval: Approval) {
        if self.front().map(Asked::question) == Some(approval.question())
            && let Some(mut asked) = self.waiting.pop_front()
        {
            let chosen = Answer::from(Outcome::Chosen);
            let answer = match approval.pick() {
                Pick::Nothing | Pick::EndFrozen => Outcome::Yes.into(),
                Pick::Option(number) => chosen.with_choice(number),
                Pick::Position(position) => chosen.with_value(asked.value_at(position)),
                Pick::Note(note) => chosen.with_played(note),
            };
            let by = approval.into_source();
            // A Buddy's display has no room for the rule, so its presses grant none.
            asked.is_granting = by.gesture == Some(Gesture::Hold);
            self.await_record(cx, asked, answer, by);
        }
    }

    /// Logs a yes, which counts once [`Self::recorded`] hears that it is on disk.
    pub fn await_record(
        &mut self,
        cx: &mut Context,
        mut asked: Asked<O>,
        answer: Answer,
        by: Source,
    ) {
        let ticket = cx.record_and_confirm(asked.record(cx.now, &answer, by));
        self.receipts.owe(ticket, asked.client, asked.id);
        asked.deadline = asked.deadline.min(cx.now + RECORD_TIMEOUT);
        self.approved.push(Approved { asked, answer, awaits: Awaited::Disk(ticket) });
    }

    /// An entry has been written, or with no `hash` has failed to be.
    pub fn recorded(
        &mut self,
        cx: &mut Context,
        ticket: Ticket,
        hash: Option<String>,
        sessions: &mut Sessions,
    ) -> Option<Released<O>> {
        let on_disk = hash.is_some();
        cx.effects.extend(self.receipts.give(ticket, hash));
        let is_written = |approved: &mut Approved<O>| approved.awaits == Awaited::Disk(ticket);
        let Approved { mut asked, answer, .. } = self.approved.extract_if(.., is_written).next()?;
        if !on_disk {
            let note = "the yes could not be written to the audit log; see `midi-console status`";
            let answer = Answer::from(Outcome::NotRecorded).with_note(note);
            self.end(cx, asked, answer, Source::default());
        } else if asked.has_order(O::is_leased) {
            asked.deadline = cx.now + Lease::GO_WITHIN;
            cx.effects.push(Effect::Tell(asked.client, ServerMessage::Approved { job: asked.id }));
            self.approved.push(Approved { asked, answer, awaits: Awaited::GoAhead });
        } else {
            if let Some(summary) = asked.masked.rule.clone().filter(|_| asked.is_granting) {
                sessions.grant(asked.id, &asked.request, summary);
                self.cover_waiting_prompts(cx, sessions);
            }
            return self.release(cx, asked, answer);
        }
        None
    }

    /// This comes over the socket, but only releases a yes that the keys gave and that is on disk.
    pub fn go_ahead(
        &mut self,
        cx: &mut Context,
        client: ClientId,
        job: RequestId,
    ) -> Option<Released<O>> {
        let is_meant = |Approved { asked, awaits, .. }: &mut Approved<O>| {
            *awaits == Awaited::GoAhead && (asked.client, asked.id) == (client, job)
        };
        let Approved { asked, answer, .. } = self.approved.extract_if(.., is_meant).next()?;
        self.release(cx, asked, answer)
    }

    fn release(
        &mut self,
        cx: &mut Context,
        mut asked: Asked<O>,
        answer: Answer,
    ) -> Option<Released<O>> {
        if let Some(order) = asked.order.take() {
            return Some(Released { asked, order, answer });
        }
        self.deliver(cx, asked, answer);
        None
    }
}

/// Whether the console, while it is off, leaves `request` to the agent. An agent must not use that
/// time to remove the stop, or to stay off for longer.
fn is_left_to_agent(request: &Request) -> bool {
    match (&request.danger, &request.stage) {
        (_, None) => false,
        (Some(danger), _) => danger.each().iter().all(|one| one.kind != "console"),
        (None, stage) => *stage == Some(Stage::Prompt),
    }
}
