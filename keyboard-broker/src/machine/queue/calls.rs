//! The agents' open tool calls.
//!
//! An agent's permission prompt does not say which call it is for. This finds the call, so that
//! the prompt leaves the queue when the call ends, and so that one call needs only one gesture.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use protocol::{Answer, Call, CallsEnded, Danger, Outcome, Request, RequestId, Stage};

use crate::machine::Time;

/// Agents that crash never end their calls, so the oldest are forgotten.
const MAX_OPEN: usize = 1024;
/// An agent raises its prompt straight after the hook, so an older yes is for something else.
const SETTLES_FOR: Duration = Duration::from_secs(5);
/// An agent that prompts first has a whole batch approved before it starts any call.
const EARLY_YES_LASTS: Duration = Duration::from_secs(30);

/// The outcome given before a call, which the prompt for that call shares.
#[derive(Debug)]
pub(super) struct Settlement {
    pub id: RequestId,
    pub answer: Answer,
    request: Arc<Request>,
    lapses_at: Time,
}

impl Settlement {
    /// Whether it was given at a prompt that came before the call.
    fn is_early(&self) -> bool {
        self.request.stage == Some(Stage::Prompt)
    }
}

#[derive(Debug)]
struct Open {
    call: Call,
    /// The person has said yes or no to it.
    decided: bool,
    settlement: Option<Settlement>,
}

/// Calls that have started and not yet raised a prompt, oldest first.
#[derive(Debug, Default)]
pub(super) struct Calls(VecDeque<Open>);

impl Calls {
    pub fn start(&mut self, call: Call) {
        self.0.retain(|open| !is_same(&open.call, &call));
        for open in &mut self.0 {
            open.settlement
                .take_if(|earlier| !earlier.is_early() && is_identical(&open.call, &call));
        }
        if self.0.len() == MAX_OPEN {
            self.0.pop_front();
        }
        self.0.push_back(Open { call, decided: false, settlement: None });
    }

    /// Keeps the outcome of a request that was raised before `call`.
    pub fn settle(
        &mut self,
        now: Time,
        call: &Call,
        id: RequestId,
        request: &Arc<Request>,
        answer: &Answer,
    ) {
        let Some(index) = self.0.iter().position(|open| is_same(&open.call, call)) else { return };
        if matches!(answer.outcome, Outcome::Withdrawn | Outcome::Estop) {
            self.0.remove(index);
            return;
        }
        for open in &mut self.0 {
            open.settlement.take_if(|old| old.lapses_at < now);
        }
        let (answer, request) = (answer.clone(), Arc::clone(request));
        self.0[index].decided = matches!(answer.outcome, Outcome::Yes | Outcome::No);
        self.0[index].settlement =
            Some(Settlement { id, answer, request, lapses_at: now + SETTLES_FOR });
    }

    /// Takes the call that a prompt is for: its id, and its outcome if that still holds.
    pub fn take_for_prompt(
        &mut self,
        now: Time,
        call: &Call,
        prompt: &Request,
    ) -> Option<(String, Option<Settlement>)> {
        let newest = self.0.iter().rposition(|open| is_identical(&open.call, call))?;
        let open = self.0.remove(newest)?;
        // The prompt may really be for that twin, which nobody has approved.
        let has_undecided_twin =
            self.0.iter().any(|twin| !twin.decided && is_identical(&twin.call, call));
        let settlement = open.settlement.filter(|earlier| {
            // The keys go on working for as long as the agent's dialog is open.
            let gets_more_time = prompt.beside_dialog && earlier.answer.outcome == Outcome::Timeout;
            now <= earlier.lapses_at
                && !gets_more_time
                && !earlier.is_early()
                && !has_undecided_twin
                && looks_the_same(&earlier.request, prompt)
        });
        Some((open.call.id, settlement))
    }

    /// Keeps a yes at a prompt, for an agent that has yet to ask about the call itself.
    pub fn keep_early_yes(
        &mut self,
        now: Time,
        call: &Call,
        id: RequestId,
        request: &Arc<Request>,
    ) {
        // An id that no agent gives, so that it is not taken for a call that has started.
        self.start(call.clone().with_id(format!("prompt {id}")));
        if let Some(open) = self.0.back_mut() {
            let (answer, request) = (Outcome::Yes.into(), Arc::clone(request));
            open.settlement =
                Some(Settlement { id, answer, request, lapses_at: now + EARLY_YES_LASTS });
        }
    }

    /// Uses up the yes that [`Self::keep_early_yes`] has for this call.
    pub fn take_early_yes(
        &mut self,
        now: Time,
        call: &Call,
        request: &Request,
    ) -> Option<Settlement> {
        let mut twins = self.0.iter_mut().filter(|open| is_identical(&open.call, call));
        let earlier =
            twins.find_map(|open| open.settlement.take_if(|earlier| earlier.is_early()))?;
        (now <= earlier.lapses_at && looks_the_same(&earlier.request, request)).then_some(earlier)
    }

    /// The id of the latest call that is like `call`.
    pub fn id_of(&self, call: &Call) -> Option<&str> {
        self.0.iter().rfind(|open| is_identical(&open.call, call)).map(|open| &*open.call.id)
    }

    pub fn end(&mut self, ended: &CallsEnded) {
        self.0.retain(|open| !has_ended(ended, &open.call));
    }

    pub fn void_settlements(&mut self) {
        for open in &mut self.0 {
            open.settlement = None;
        }
    }
}

pub(super) fn has_ended(ended: &CallsEnded, call: &Call) -> bool {
    ended.session == call.origin.session && (ended.whole_session || ended.ids.contains(&call.id))
}

/// The id goes first, as it tells most calls apart, and a relay waits while all are compared.
fn is_same(a: &Call, b: &Call) -> bool {
    (&a.id, &a.origin.session, &a.origin.agent) == (&b.id, &b.origin.session, &b.origin.agent)
}

pub(super) fn is_identical(a: &Call, b: &Call) -> bool {
    (&a.input_sha256, &a.tool, &a.origin) == (&b.input_sha256, &b.tool, &b.origin)
}

/// Any client can claim any hash, so a yes carries over only to what the person really saw.
fn looks_the_same(a: &Request, b: &Request) -> bool {
    let shown = |request: &Request| {
        // The same command can gain a danger, as when its script is edited. The loss is left out:
        // it is counted against a clock, so two counts of one folder can differ.
        let dangers = request.danger.iter().flat_map(Danger::each).cloned();
        let dangers =
            Vec::from_iter(dangers.map(|danger| (danger.kind, danger.reason, danger.part)));
        (dangers, request.any_note, request.scale.clone(), request.options.clone())
    };
    (&a.summary, &a.detail, shown(a)) == (&b.summary, &b.detail, shown(b))
}
