//! Prompts that the keys have left to an agent's own dialog.
//!
//! Agents do not say what the person answers there. So a dialog counts as open until its call or
//! its turn ends, unless a relay watches it. How the call ended then goes into the audit log.

use protocol::session::{Dialog, DialogState};
use protocol::{Call, CallsEnded, Origin, RequestId};

use super::calls::{has_ended, is_identical};
use crate::machine::{ClientId, Context, Effect};
use crate::store::audit;

/// Agents that crash never end their calls, so the oldest are forgotten.
const MAX_KEPT: usize = 256;

#[derive(Debug)]
struct Left {
    call: Call,
    /// None if it never came to the keys, and so has no entry in the log.
    request: Option<RequestId>,
    summary: String,
    state: DialogState,
    watcher: Option<ClientId>,
}

/// Oldest first.
#[derive(Debug, Default)]
pub(super) struct Dialogs(Vec<Left>);

impl Dialogs {
    /// `summary` has its secrets masked.
    pub fn open(&mut self, call: Call, request: Option<RequestId>, summary: String) {
        if self.0.len() == MAX_KEPT {
            self.0.remove(0);
        }
        self.0.push(Left { call, request, summary, state: DialogState::Open, watcher: None });
    }

    /// A notice that names no tool is about any dialog that its session has open.
    pub fn has(&self, call: &Call) -> bool {
        let is_meant = |(origin, _): (&Origin, _)| origin.is_same_session(&call.origin);
        self.0.iter().any(|left| left.is_open_for(call))
            || (call.tool.is_empty() && self.waiting().any(is_meant))
    }

    pub fn update(&mut self, client: ClientId, Dialog { call, state, .. }: &Dialog) {
        if let Some(left) = self.0.iter_mut().rfind(|left| left.is_open_for(call)) {
            left.state = *state;
            left.watcher = (*state == DialogState::Watched).then_some(client);
        }
    }

    /// An agent that makes a new call is past its dialogs, although it may not have said so.
    pub fn pass(&mut self, origin: &Origin) {
        let is_passed = |left: &&mut Left| left.watcher.is_none() && left.is_from(origin);
        self.0.iter_mut().filter(is_passed).for_each(|left| left.state = DialogState::Answered);
    }

    /// Whose each open dialog is, and what it asks about.
    pub fn waiting(&self) -> impl Iterator<Item = (&Origin, &str)> {
        let open = self.0.iter().filter(|left| left.state != DialogState::Answered);
        open.map(|left| (&left.call.origin, left.summary.as_str()))
    }

    /// Ends the dialog that `client` watched, and says whose it was.
    pub fn dismiss(&mut self, cx: &mut Context, client: ClientId) -> Option<Origin> {
        let is_watched = |left: &Left| left.watcher == Some(client);
        let origin = self.0.iter().find(|left| is_watched(left))?.call.origin.clone();
        self.end(cx, is_watched, Some(false));
        Some(origin)
    }

    pub fn end_calls(&mut self, cx: &mut Context, ended: &CallsEnded) {
        self.end(cx, |left| has_ended(ended, &left.call), ended.ran);
        // A prompt that matched no call would otherwise stay until the turn ends.
        self.end(
            cx,
            |left| left.call.id.is_empty() && left.call.origin.session == ended.session,
            None,
        );
    }

    /// A subagent's dialog can outlast its parent's turn.
    pub fn end_turn(&mut self, cx: &mut Context, origin: &Origin) {
        self.end(cx, |left| left.is_from(origin), None);
    }

    fn end(&mut self, cx: &mut Context, ends: impl Fn(&Left) -> bool, ran: Option<bool>) {
        for Left { call, request, .. } in self.0.extract_if(.., |left| ends(left)) {
            let ending = request.map(|id| audit::Event::Ended { id, ran, origin: call.origin });
            cx.effects.extend(ending.map(|ending| Effect::Record(ending, None)));
        }
    }
}

impl Left {
    fn is_from(&self, origin: &Origin) -> bool {
        self.call.origin.is_same_session(origin) && self.call.origin.subagent == origin.subagent
    }

    fn is_open_for(&self, call: &Call) -> bool {
        self.state != DialogState::Answered && is_identical(&self.call, call)
    }
}
