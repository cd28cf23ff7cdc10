//! The agent sessions that have been heard from lately, and what each is doing.
//!
//! **A session keeps its voice, the note on which its requests sound, for as long as it is known.**
//! Whether it is waiting is not stored: that follows from the queue and its dialogs, and so
//! cannot go stale.
//!
//! A session also keeps the rules that holds have granted to it, so they end when it does.

use std::time::Duration;

use protocol::session::{Colour, Pad, Turn};
use protocol::status::{Grant, GrantKind, Session, SessionState};
use protocol::{Origin, Request, RequestId, Risk, Stage};

use super::Time;
use super::cues::{Cue, VOICES, voice_note};

/// Any client can claim a new session, so the quietest makes way beyond this.
const MAX_SESSIONS: usize = 32;
/// An agent that crashes never says that its turn or its session is over.
const IDLE_AFTER: Duration = Duration::from_secs(60 * 60);
const GONE_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
/// After a shorter turn the person is still looking at the terminal.
const WORTH_ANNOUNCING: Duration = Duration::from_secs(10);

#[derive(Debug)]
struct Known {
    /// All that viewers see of it, but for what [`Sessions::status`] works out.
    shown: Session,
    voice: u8,
    heard_at: Time,
    working_since: Option<Time>,
    /// A turn has ended since the person last pressed its pad.
    is_unseen: bool,
    grants: Vec<Granted>,
}

impl Known {
    fn has_pad(&self, number: u8) -> bool {
        self.shown.pad.is_some_and(|pad| pad.number == number)
    }
}

/// Who waits for the person.
#[derive(Default)]
pub(super) struct Waiters<'a> {
    /// Front first.
    pub at_keys: Vec<&'a Request>,
    /// Each with what its dialog asks about.
    pub in_terminals: Vec<(&'a Origin, &'a str)>,
}

/// A rule that a hold has granted.
#[derive(Debug)]
struct Granted {
    /// The request that was held for.
    id: RequestId,
    covers: String,
    risk: Risk,
    /// The same with secrets masked, for lists.
    summary: String,
}

#[derive(Debug, Default)]
pub(super) struct Sessions {
    /// Oldest first.
    known: Vec<Known>,
    announcements: u64,
}

impl Sessions {
    /// Notes that a session is in a turn, and gives its voice.
    pub fn hear(&mut self, now: Time, origin: &Origin) -> u8 {
        let known = self.find_or_add(now, origin);
        known.working_since.get_or_insert(now);
        known.shown.last_message.clear();
        known.is_unseen = false;
        known.voice
    }

    /// Notes that a session is between turns. A subagent's end says nothing of that.
    pub fn rest(&mut self, now: Time, origin: &Origin) {
        self.find_or_add(now, origin).working_since.take_if(|_| origin.subagent.is_empty());
    }

    /// As [`Self::rest`], for news that may come after the session's end.
    pub fn rest_if_known(&mut self, now: Time, origin: &Origin) {
        if self.position(origin).is_some() {
            self.rest(now, origin);
        }
    }

    /// Says whether a turn has ended that is worth announcing.
    pub fn hear_of_turn(&mut self, now: Time, turn: Turn) -> bool {
        // The hooks of Codex's shared server all name the pane that started that server.
        let is_taken = |Known { shown, .. }: &Known| {
            shown.pane == turn.pane && shown.origin.agent == turn.origin.agent
        };
        let pane = (!self.known.iter().any(is_taken)).then_some(turn.pane);
        let Known { shown, working_since, is_unseen, .. } = self.find_or_add(now, &turn.origin);
        shown.branch = turn.branch;
        if let Some(pane) = pane {
            shown.pane = pane;
        }
        if !turn.is_over {
            if shown.title.is_empty() {
                shown.title = turn.line;
            }
            *working_since = None;
            self.hear(now, &turn.origin);
            return false;
        }
        shown.last_message = turn.line;
        *is_unseen |= working_since.is_some();
        working_since.take().is_some_and(|started| now - started >= WORTH_ANNOUNCING)
    }

    /// Marks a session as needing the person, and gives the cue for that.
    pub fn announce(&mut self, now: Time, origin: &Origin) -> Cue {
        self.announcements += 1;
        let number = self.announcements;
        let known = self.find_or_add(now, origin);
        known.shown.announcement = number;
        Cue::Attention { voice: known.voice }
    }

    /// The person has pressed this pad. Gives its session.
    pub fn see(&mut self, number: u8) -> Option<&Origin> {
        let known = self.known.iter_mut().find(|known| known.has_pad(number))?;
        known.is_unseen = false;
        Some(&known.shown.origin)
    }

    pub fn is_working(&self, session: &str) -> bool {
        self.known
            .iter()
            .any(|known| known.shown.origin.session == session && known.working_since.is_some())
    }

    pub fn end(&mut self, session: &str) {
        self.known.retain(|known| known.shown.origin.session != session);
    }

    /// Those of agents, and not of scripts.
    pub fn origins(&self, now: Time) -> Vec<Origin> {
        self.status(now, &Waiters::default()).into_iter().map(|session| session.origin).collect()
    }

    fn position(&self, origin: &Origin) -> Option<usize> {
        self.known.iter().position(|known| known.shown.origin.is_same_session(origin))
    }

    /// A new session gets a voice that as few others have as can be.
    fn find_or_add(&mut self, now: Time, origin: &Origin) -> &mut Known {
        self.known.retain(|known| now - known.heard_at < GONE_AFTER);
        let index = self.position(origin).unwrap_or_else(|| {
            if self.known.len() == MAX_SESSIONS {
                let quietest = (0..MAX_SESSIONS).min_by_key(|&index| self.known[index].heard_at);
                self.known.remove(quietest.unwrap_or_default());
            }
            let users =
                |voice: &u8| self.known.iter().filter(|other| other.voice == *voice).count();
            let voice = (0..VOICES as u8).min_by_key(users).unwrap_or_default();
            let shown = Session::default().with_origin(origin.clone().with_subagent(""));
            let free = (0..).find(|&number| self.known.iter().all(|other| !other.has_pad(number)));
            let pad = free
                .filter(|_| !origin.session.is_empty())
                .map(|number| Pad::default().with_number(number));
            self.known.push(Known {
                shown: shown.with_note(voice_note(voice)).with_pad(pad),
                voice,
                heard_at: now,
                working_since: None,
                is_unseen: false,
                grants: Vec::new(),
            });
            self.known.len() - 1
        });
        self.known[index].heard_at = now;
        &mut self.known[index]
    }

    /// A client with no session, such as a script, is listed only while it waits.
    pub fn status(&self, now: Time, waiters: &Waiters<'_>) -> Vec<Session> {
        let listed = self.known.iter().filter_map(|known| {
            let origin = &known.shown.origin;
            let place =
                waiters.at_keys.iter().position(|request| request.origin.is_same_session(origin));
            let dialog =
                waiters.in_terminals.iter().find(|(other, _)| other.is_same_session(origin));
            let state = match now - known.heard_at {
                _ if place.is_some() => SessionState::Waiting,
                quiet if quiet >= GONE_AFTER || origin.session.is_empty() => return None,
                _ if dialog.is_some() => SessionState::Waiting,
                quiet if known.working_since.is_some() && quiet < IDLE_AFTER => {
                    SessionState::Working
                }
                _ => SessionState::Idle,
            };
            let grants = known.grants.iter().map(|Granted { id, summary, .. }| {
                let grant = Grant::default().with_id(*id).with_kind(GrantKind::Rule);
                grant.with_summary(summary).with_origin(origin.clone())
            });
            let colour = match (place.map(|place| waiters.at_keys[place].risk()), state) {
                (Some(Risk::Dangerous), _) => Colour::Red,
                (Some(Risk::Normal), _) => Colour::Amber,
                (None, SessionState::Waiting) => Colour::White,
                (None, SessionState::Working) => Colour::Blue,
                _ if known.is_unseen => Colour::Green,
                _ => Colour::Dim,
            };
            let pad =
                known.shown.pad.map(|pad| pad.with_colour(colour).with_pulses(place == Some(0)));
            let session = known
                .shown
                .clone()
                .with_pad(pad)
                .with_state(state)
                .with_grants(Vec::from_iter(grants));
            Some(session.with_in_terminal(dialog.map(|(_, summary)| summary.to_string())))
        });
        listed.collect()
    }
}

/// The rules that holds have granted.
impl Sessions {
    /// Grants the rule of `request` to its session. The caller has seen the hold reach the disk.
    pub fn grant(&mut self, id: RequestId, request: &Request, summary: String) {
        if self.grant_for(request).is_none()
            && let Some(rule) = &request.rule
            && let Some(index) = self.position(&request.origin)
        {
            let (covers, risk) = (rule.covers.clone(), request.risk());
            self.known[index].grants.push(Granted { id, covers, risk, summary });
        }
    }

    /// The grant that covers `request`, if its session has one. One for normal calls covers no
    /// dangerous call, whatever its words.
    pub fn grant_for(&self, request: &Request) -> Option<RequestId> {
        let wanted = (&request.rule.as_ref()?.covers, request.risk());
        let grants = &self.known[self.position(&request.origin)?].grants;
        grants.iter().find(|grant| (&grant.covers, grant.risk) == wanted).map(|grant| grant.id)
    }

    pub fn has_grant(&self, id: RequestId) -> bool {
        self.known.iter().flat_map(|known| &known.grants).any(|grant| grant.id == id)
    }

    /// Says whether any has ended.
    pub fn end_grants(&mut self, ends: impl Fn(RequestId, Risk) -> bool) -> bool {
        let ended = |known: &mut Known| {
            known.grants.extract_if(.., |grant| ends(grant.id, grant.risk)).count()
        };
        self.known.iter_mut().map(ended).sum::<usize>() > 0
    }
}

/// Whether a hold may grant the rule of `request`. That takes a session to end with, and either an
/// agent's yes-or-no prompt for a normal call, or a push as the only danger.
pub(super) fn may_offer_rule(request: &Request, for_pushes: bool) -> bool {
    let fits = match request {
        Request { danger: Some(danger), .. } => {
            for_pushes && danger.kind == "git-push" && !danger.grave && danger.all.is_empty()
        }
        Request { rule: Some(rule), stage: Some(Stage::Prompt), scale: None, .. } => {
            rule.whole_call && request.options.is_empty() && !request.any_note
        }
        _ => false,
    };
    fits && !request.origin.session.is_empty()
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
        let voices = "abcdefghai".chars().map(|name| sessions.hear(Time::ZERO, &origin(name)));
        assert_eq!(Vec::from_iter(voices), [0, 1, 2, 3, 4, 5, 6, 7, 0, 0]);
        sessions.end("e");
        assert_eq!(sessions.hear(Time::ZERO, &origin('j')), 4);
    }

    #[test]
    fn a_silent_session_goes_idle_and_then_goes() {
        let mut sessions = Sessions::default();
        sessions.hear(Time::ZERO, &origin('a').with_subagent("helper"));
        let state = |now, at_keys| {
            let waiters = Waiters { at_keys, ..Waiters::default() };
            sessions.status(now, &waiters).first().map(|session| session.state)
        };
        let through_mcp = Request::default().with_origin(origin('a').with_agent("another name"));
        assert_eq!(state(Time::ZERO, vec![&through_mcp]), Some(SessionState::Waiting));
        let states = [Time::ZERO, IDLE_AFTER, GONE_AFTER].map(|now| state(now, vec![]));
        assert_eq!(states, [Some(SessionState::Working), Some(SessionState::Idle), None]);
    }
}
