//! Keeps the sessions busy.

use std::time::Duration;

use fastrand::Rng;

use super::calls::{Call, Calls, Errand};
use super::history::{Ask, Time};
use super::host::Host;
use super::sessions::{Session, Told, Verdict};

pub const SESSIONS: usize = 50;
/// Were there no limit, all would soon wait for the one person, and nothing else would happen.
const USUALLY_ASKING: usize = 4;
const LONGEST_PAUSE_MS: u64 = 5000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Resting,
    Working,
    /// Every session asks, with no pause.
    Rushing,
}

pub struct Agents {
    pub sessions: Vec<Session>,
    pub pace: Pace,
    /// What the soak still has to see succeed. Sessions favour it.
    pub wanted: Vec<Errand>,
    plans: Vec<Plan>,
    calls: Calls,
    random: Rng,
}

/// A session's next call.
struct Plan {
    due: Time,
    sequel: Option<Box<Call>>,
}

impl Agents {
    pub fn start(host: &Host, mut random: Rng) -> Self {
        let sessions = (0..SESSIONS).map(|it| Session::start(host, format!("session-{it}")));
        Self {
            sessions: sessions.collect(),
            pace: Pace::Resting,
            wanted: Vec::new(),
            plans: (0..SESSIONS).map(|_| Plan { due: pause(&mut random), sequel: None }).collect(),
            calls: Calls::new(host.console.project()),
            random,
        }
    }

    /// What the sessions have been told since the last look.
    pub fn news(&mut self, now: Time) -> Vec<Told> {
        let mut news = Vec::new();
        for (session, plan) in self.sessions.iter_mut().zip(&mut self.plans) {
            for mut told in session.news() {
                let is_granted = matches!(told.verdict, Verdict::Allowed | Verdict::Ran);
                let sequel = told.sequel.take().filter(|_| is_granted);
                let delay = sequel.as_ref().map_or_else(|| pause(&mut self.random), |it| it.delay);
                *plan = Plan { due: now + delay, sequel };
                news.push(told);
            }
        }
        news
    }

    /// Makes the next call that is due. Only one, so that a slow machine gets fewer.
    pub fn work(&mut self, host: &Host, now: Time) -> Option<Ask> {
        let is_due = |index: usize| match self.pace {
            Pace::Resting => false,
            Pace::Working => self.plans[index].due <= now,
            Pace::Rushing => true,
        };
        let ready = (0..SESSIONS).filter(|&it| is_due(it) && self.sessions[it].is_idle());
        let index =
            ready.min_by_key(|&it| (self.plans[it].sequel.is_none(), self.plans[it].due))?;
        let session = self.sessions[index].name.clone();
        let sequel = self.plans[index].sequel.take();
        let call = sequel.map_or_else(|| self.next_call(&session), |call| *call);
        let ask = Ask { at: now, session, text: call.text.clone(), needs: call.needs };
        self.sessions[index].begin(host, call);
        Some(ask)
    }

    fn next_call(&mut self, session: &str) -> Call {
        let asking = self.sessions.iter().filter(|it| it.is_asking()).count();
        let errands: &[Errand] = match self.pace {
            Pace::Working if asking >= USUALLY_ASKING => &Errand::UNASKED,
            _ if !self.wanted.is_empty() && self.random.u8(..3) > 0 => &self.wanted,
            _ => &Errand::ASKED,
        };
        let errand = *self.random.choice(errands).unwrap();
        self.calls.make(errand, session, &mut self.random)
    }
}

fn pause(random: &mut Rng) -> Duration {
    Duration::from_millis(random.u64(..LONGEST_PAUSE_MS))
}
