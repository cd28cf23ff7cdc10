//! The agent sessions that have been heard from lately, and what each is doing.
//!
//! **A session keeps its voice, the note on which its requests sound, for as long as it is known.**
//! Whether it is waiting is not stored: that follows from the queue, and so cannot go stale.
//!
//! A session also keeps the rules that holds have granted to it, so they end when it does.

use std::time::Duration;

use protocol::status::{Grant, GrantKind, Session, SessionState};
use protocol::{Origin, Request, RequestId};

use super::Time;
use super::cues::{VOICES, voice_note};

/// Any client can claim a new session, so the quietest makes way beyond this.
const MAX_SESSIONS: usize = 32;
/// An agent that crashes never says that its turn or its session is over.
const IDLE_AFTER: Duration = Duration::from_secs(10 * 60);
const GONE_AFTER: Duration = Duration::from_secs(8 * 60 * 60);

#[derive(Debug)]
struct Known {
    origin: Origin,
    voice: u8,
    heard_at: Time,
    is_working: bool,
    grants: Vec<Granted>,
}

/// A rule that a hold has granted.
#[derive(Debug)]
struct Granted {
    /// The request that was held for.
    id: RequestId,
    covers: String,
    /// The same with secrets masked, for lists.
    summary: String,
}

/// Oldest first.
#[derive(Debug, Default)]
pub(super) struct Sessions(Vec<Known>);

impl Sessions {
    /// Notes that a session is alive, and gives its voice: one that as few others have as can be.
    pub fn hear(&mut self, now: Time, origin: &Origin, is_working: bool) -> u8 {
        self.0.retain(|known| now - known.heard_at < GONE_AFTER);
        if let Some(known) = self.0.iter_mut().find(|known| is_same(&known.origin, origin)) {
            (known.heard_at, known.is_working) = (now, is_working);
            return known.voice;
        }
        if self.0.len() == MAX_SESSIONS {
            let quietest = (0..MAX_SESSIONS).min_by_key(|&index| self.0[index].heard_at);
            self.0.remove(quietest.unwrap_or_default());
        }
        let users = |voice: &u8| self.0.iter().filter(|known| known.voice == *voice).count();
        let voice = (0..VOICES as u8).min_by_key(users).unwrap_or_default();
        self.0.push(Known {
            origin: origin.clone().with_subagent(""),
            voice,
            heard_at: now,
            is_working,
            grants: Vec::new(),
        });
        voice
    }

    pub fn end(&mut self, session: &str) {
        self.0.retain(|known| known.origin.session != session);
    }

    /// Grants the rule of `request` to its session. The caller has seen the hold reach the disk.
    pub fn grant(&mut self, id: RequestId, request: &Request, summary: String) {
        if self.grant_for(request).is_none()
            && let Some(rule) = &request.rule
            && let Some(known) =
                self.0.iter_mut().find(|known| is_same(&known.origin, &request.origin))
        {
            known.grants.push(Granted { id, covers: rule.covers.clone(), summary });
        }
    }

    /// The grant that covers `request`, if its session has one.
    pub fn grant_for(&self, request: &Request) -> Option<RequestId> {
        let rule = request.rule.as_ref()?;
        let known = self.0.iter().find(|known| is_same(&known.origin, &request.origin))?;
        known.grants.iter().find(|grant| grant.covers == rule.covers).map(|grant| grant.id)
    }

    pub fn end_grants(&mut self) {
        self.0.iter_mut().for_each(|known| known.grants.clear());
    }

    /// A client with no session, such as a script, is listed only while it waits.
    pub fn status(&self, now: Time, waiting: &[&Origin]) -> Vec<Session> {
        let listed = self.0.iter().filter_map(|known| {
            let state = match now - known.heard_at {
                _ if waiting.iter().any(|origin| is_same(origin, &known.origin)) => {
                    SessionState::Waiting
                }
                quiet if quiet >= GONE_AFTER || known.origin.session.is_empty() => return None,
                quiet if known.is_working && quiet < IDLE_AFTER => SessionState::Working,
                _ => SessionState::Idle,
            };
            let grants = known.grants.iter().map(|Granted { id, summary, .. }| {
                let grant = Grant::default().with_id(*id).with_kind(GrantKind::Rule);
                grant.with_summary(summary).with_origin(known.origin.clone())
            });
            Some(
                Session::default()
                    .with_grants(Vec::from_iter(grants))
                    .with_origin(known.origin.clone())
                    .with_state(state)
                    .with_note(voice_note(known.voice)),
            )
        });
        listed.collect()
    }
}

/// Whether a hold may grant the rule of `request`. That takes a session to end with, and a push as
/// the only danger.
pub(super) fn may_offer_rule(request: &Request) -> bool {
    let is_mild_push = |danger: &protocol::Danger| {
        danger.kind == "git-push" && !danger.grave && danger.all.is_empty()
    };
    !request.origin.session.is_empty() && request.danger.as_ref().is_some_and(is_mild_push)
}

/// An agent's hooks and its MCP client may give it different names, but the same session id.
fn is_same(a: &Origin, b: &Origin) -> bool {
    (&a.session, &a.machine) == (&b.session, &b.machine)
        && (!a.session.is_empty() || a.agent == b.agent)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(name: char) -> Origin {
        Origin::default().with_session(name)
    }

    #[test]
    fn a_session_keeps_its_voice_and_a_free_one_is_used_first() {
        let mut sessions = Sessions::default();
        let voices: Vec<_> = "abcdefghai"
            .chars()
            .map(|name| sessions.hear(Time::ZERO, &origin(name), true))
            .collect();
        assert_eq!(voices, [0, 1, 2, 3, 4, 5, 6, 7, 0, 0]);
        sessions.end("e");
        assert_eq!(sessions.hear(Time::ZERO, &origin('j'), true), 4);
    }

    #[test]
    fn a_silent_session_goes_idle_and_then_goes() {
        let mut sessions = Sessions::default();
        sessions.hear(Time::ZERO, &origin('a').with_subagent("helper"), true);
        let state = |now, waiting: &[&Origin]| {
            sessions.status(now, waiting).first().map(|session| session.state)
        };
        let through_mcp = origin('a').with_agent("another name");
        assert_eq!(state(Time::ZERO, &[&through_mcp]), Some(SessionState::Waiting));
        let states = [Time::ZERO, IDLE_AFTER, GONE_AFTER].map(|now| state(now, &[]));
        assert_eq!(states, [Some(SessionState::Working), Some(SessionState::Idle), None]);
    }
}
