//! How requests leave the queue. None that ends with no yes waits for the disk.

use protocol::session::{Dialog, DialogState};
use protocol::status::Decision;
use protocol::{Answer, Call, CallsEnded, Origin, Outcome, ServerMessage, Stage};

use super::{Asked, Conditions, DeviceOrder, Queue, calls};
use crate::machine::{ClientId, Context, Cue, Effect};
use crate::store::audit::{self, Gesture, Source};

const RECENT_KEPT: usize = 20;

impl<O: DeviceOrder> Queue<O> {
    /// Ends the front request on a gesture, so the one behind it comes as no surprise.
    pub fn end_front(&mut self, cx: &mut Context, outcome: Outcome, by: Source) {
        if let Some(asked) = self.waiting.pop_front() {
            let note = if by.gesture == Some(Gesture::Slam) { "the key was slammed" } else { "" };
            self.end(cx, asked, Answer::from(outcome).with_note(note), by);
        }
    }

    pub fn expire(&mut self, cx: &mut Context) {
        let now = cx.now;
        self.end_where(cx, |asked| asked.deadline <= now, Outcome::Timeout);
    }

    /// Says whose turn has ended with the client, if any. Agents end a hook that waits for the
    /// person when the person dismisses the dialog, or interrupts the turn.
    pub fn forget_client(&mut self, cx: &mut Context, client: ClientId) -> Option<Origin> {
        self.receipts.forget(client);
        let is_hook = |asked: &&Asked<O>| asked.client == client && asked.call.is_some();
        let hook =
            self.unanswered().find(is_hook).map(|asked| (asked.id, asked.request.origin.clone()));
        self.end_where(cx, |asked| asked.client == client, Outcome::Withdrawn);
        let Some((id, origin)) = hook else { return self.dialogs.dismiss(cx, client) };
        let ending = audit::Event::Ended { id, ran: Some(false), origin: origin.clone() };
        cx.effects.push(Effect::Record(ending, None));
        Some(origin)
    }

    pub fn end_calls(&mut self, cx: &mut Context, ended: &CallsEnded) {
        self.calls.end(ended);
        self.withdraw_calls(cx, |call| calls::has_ended(ended, call));
        self.dialogs.end_calls(cx, ended);
    }

    pub fn end_turn(&mut self, cx: &mut Context, origin: &Origin) {
        self.dialogs.end_turn(cx, origin);
    }

    /// Says whether the dialog is news: open, and about a call that never came to the keys.
    pub fn hear_of_dialog(&mut self, cx: &mut Context, client: ClientId, dialog: &Dialog) -> bool {
        let is_open = dialog.state != DialogState::Answered;
        let is_news = is_open && !self.dialogs.has(&dialog.call);
        if is_news {
            let id = self.calls.id_of(&dialog.call).unwrap_or(&dialog.call.id);
            self.dialogs.open(dialog.call.clone().with_id(id), None, dialog.summary.clone());
        } else if !is_open {
            self.withdraw_calls(cx, |call| calls::is_identical(call, &dialog.call));
        }
        self.dialogs.update(client, dialog);
        is_news
    }

    /// Ends requests that the person has answered in the agent's own dialog.
    fn withdraw_calls(&mut self, cx: &mut Context, is_over: impl Fn(&Call) -> bool) {
        let ends = |asked: &Asked<O>| asked.call.as_ref().is_some_and(&is_over);
        let prompts =
            self.waiting.iter().chain(self.approved.iter().map(|approved| &approved.asked));
        for asked in prompts.filter(|asked| asked.is_prompt() && ends(asked)) {
            let call = asked.call.clone().unwrap_or_default();
            self.dialogs.open(call, Some(asked.id), asked.masked.headline.clone());
        }
        self.end_where(cx, ends, Outcome::Withdrawn);
    }

    /// No yes from before a stop carries over to a prompt after it.
    pub fn end_for_stop(&mut self, cx: &mut Context, by: &Source) {
        self.end_by(cx, |_| true, Outcome::Estop, by);
        self.calls.void_settlements();
    }

    /// Ends the requests that no input which is left can approve.
    pub fn end_unanswerable(&mut self, cx: &mut Context, conditions: Conditions) {
        self.end_waiting(cx, |asked| !conditions.can_answer(asked), conditions.no_input());
    }

    /// As [`Self::end_where`], but spares those that have their yes, and so need no more keys.
    pub fn end_waiting(
        &mut self,
        cx: &mut Context,
        ends: impl Fn(&Asked<O>) -> bool,
        answer: impl Into<Answer>,
    ) {
        let spared = Vec::from_iter(self.approved().map(|asked| asked.id));
        self.end_where(cx, |asked| ends(asked) && !spared.contains(&asked.id), answer);
    }

    /// As [`Self::end_by`], for the broker's own reasons.
    pub fn end_where(
        &mut self,
        cx: &mut Context,
        ends: impl Fn(&Asked<O>) -> bool,
        answer: impl Into<Answer>,
    ) {
        self.end_by(cx, ends, answer, &Source::default());
    }

    /// Ends requests other than by a gesture, even those whose yes has yet to take effect.
    pub fn end_by(
        &mut self,
        cx: &mut Context,
        ends: impl Fn(&Asked<O>) -> bool,
        answer: impl Into<Answer>,
        by: &Source,
    ) {
        let answer = answer.into();
        if self.front().is_some_and(&ends) {
            self.note_surprise(cx.now);
        }
        let approved = self.approved.extract_if(.., |approved| ends(&approved.asked));
        let mut ending = Vec::from_iter(approved.map(|approved| approved.asked));
        while let Some(index) = self.waiting.iter().position(&ends) {
            ending.extend(self.waiting.remove(index));
        }
        for asked in ending {
            self.end(cx, asked, answer.clone(), by.clone());
        }
    }

    /// Answers first and logs second, so that a slow disk delays no refusal.
    pub fn end(&mut self, cx: &mut Context, asked: Asked<O>, answer: Answer, by: Source) {
        let (record, client, id) = (asked.record(cx.now, &answer, by), asked.client, asked.id);
        self.deliver(cx, asked, answer);
        if self.receipts.are_wanted_by(client) {
            self.receipts.owe(cx.record_and_confirm(record), client, id);
        } else {
            cx.effects.push(Effect::Record(record, None));
        }
    }

    pub(super) fn deliver(&mut self, cx: &mut Context, asked: Asked<O>, answer: Answer) {
        match (&asked.call, &asked.request.stage, answer.outcome) {
            // Any client can put a granted rule on any text. That must answer no other request,
            // so the prompt that follows is covered by its own rule or not at all.
            _ if asked.is_covered => {}
            (Some(call), Some(Stage::BeforeCall { .. }), _) => {
                self.calls.settle(cx.now, call, asked.id, &asked.request, &answer)
            }
            // One prompt may be several choices, and each should leave when the call ends.
            (Some(call), Some(Stage::Prompt), Outcome::Chosen) => self.calls.start(call.clone()),
            (Some(call), Some(Stage::Prompt), Outcome::Yes)
                if asked.request.prompt_is_first && asked.request.danger.is_some() =>
            {
                self.calls.keep_early_yes(cx.now, call, asked.id, &asked.request)
            }
            (_, _, Outcome::Yes | Outcome::No | Outcome::Estop | Outcome::Withdrawn) => {}
            (Some(call), Some(Stage::Prompt), _) => {
                self.dialogs.open(call.clone(), Some(asked.id), asked.masked.headline.clone())
            }
            _ => {}
        }
        cx.effects.push(match &asked.order {
            Some(order) => {
                let report = order.refusal(&answer).with_device(order.device()).with_job(asked.id);
                Effect::Tell(asked.client, ServerMessage::Report(report.into()))
            }
            None => Effect::Answer(asked.client, answer.clone()),
        });
        self.note_outcome(cx, asked, answer);
    }

    /// Lets the person hear and see how a request has ended.
    pub fn note_outcome(&mut self, cx: &mut Context, asked: Asked<O>, answer: Answer) {
        let cue = match answer.outcome {
            Outcome::Yes | Outcome::Chosen => Some(Cue::Yes),
            Outcome::No | Outcome::NotRecorded => Some(Cue::No),
            Outcome::Timeout => Some(Cue::Timeout),
            _ => None,
        };
        cx.effects.extend(cue.filter(|_| asked.announced).map(Effect::Cue));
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
