//! Wakes a session when one of its jobs or watches has ended.
//!
//! The session's MCP server says what the model has yet to read, and a hook waits here after each
//! turn. **Only that session is woken, once for each piece of news, and never for or during a stop.**

use protocol::ServerMessage;
use protocol::device::News;

use super::sessions::Sessions;
use super::{ClientId, Context, Effect};

const MAX_SESSIONS: usize = 64;
const MAX_NEWS: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Inboxes(Vec<Inbox>);

#[derive(Debug, Default)]
struct Inbox {
    session: String,
    /// Each with whether the session has been woken for it, or is not to be.
    ended: Vec<(News, bool)>,
    expects_more: bool,
    waiter: Option<ClientId>,
}

impl Inboxes {
    pub fn replace(&mut self, session: String, ended: Vec<News>, expects_more: bool) {
        let old =
            self.0.extract_if(.., |inbox| inbox.session == session).next().unwrap_or_default();
        let is_told =
            |news: &News| old.ended.iter().any(|(known, is_told)| known == news && *is_told);
        let ended =
            ended.into_iter().take(MAX_NEWS).map(|news| (news.clone(), is_told(&news))).collect();
        if self.0.len() < MAX_SESSIONS {
            self.0.push(Inbox { session, ended, expects_more, waiter: old.waiter });
        }
    }

    /// Makes `client` the one that waits for the session's news.
    pub fn wait(&mut self, cx: &mut Context, client: ClientId, session: &str) {
        let inbox = self.0.iter_mut().find(|inbox| inbox.session == session);
        let dismissed = inbox.map_or(Some(client), |inbox| inbox.waiter.replace(client));
        cx.effects.extend(dismissed.map(|client| tell(client, Vec::new())));
    }

    pub fn forget_client(&mut self, client: ClientId) {
        self.0.iter_mut().for_each(|inbox| _ = inbox.waiter.take_if(|waiter| *waiter == client));
    }

    pub fn end_session(&mut self, session: &str) {
        self.replace(session.to_owned(), Vec::new(), false);
    }

    /// Answers each waiter that has news, or nothing more to wait for.
    pub fn deliver(&mut self, cx: &mut Context, sessions: &Sessions, is_stopped: bool) {
        for inbox in &mut self.0 {
            inbox.ended.iter_mut().for_each(|(_, is_told)| *is_told |= is_stopped);
            let untold = inbox.ended.iter().filter(|(_, is_told)| !is_told);
            let untold = Vec::from_iter(untold.map(|(news, _)| news.clone()));
            let is_due = if untold.is_empty() {
                !inbox.expects_more
            } else {
                !sessions.is_working(&inbox.session)
            };
            if let Some(waiter) = inbox.waiter.take_if(|_| is_due) {
                inbox.ended.iter_mut().for_each(|(_, is_told)| *is_told = true);
                cx.effects.push(tell(waiter, untold));
            }
        }
        self.0.retain(|inbox| inbox.expects_more || !inbox.ended.is_empty());
    }
}

fn tell(client: ClientId, ended: Vec<News>) -> Effect {
    Effect::Tell(client, ServerMessage::News { ended })
}
