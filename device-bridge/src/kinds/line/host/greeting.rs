//! The handshake: `HELLO`, `DESCRIBE` and `STATE`, each repeated until it is answered.

use std::time::Duration;

use super::outlet::{Number, Outlet};
use crate::kinds::line::capabilities::{self, Capabilities};
use crate::kinds::line::frame::Reply;
use crate::kinds::line::state::State;
use crate::os::Time;

const REPEAT: Duration = Duration::from_millis(250);
/// A board that resets when its port is opened takes up to 2 s.
const PATIENCE: Duration = Duration::from_secs(4);

#[derive(Debug)]
pub struct Greeting {
    step: Step,
    /// The first request of this step. A late reply to any since then is as good as a prompt one.
    first_sent: Option<Number>,
    next_try: Time,
    /// None once a problem has been named.
    overdue_at: Option<Time>,
}

#[derive(Debug)]
enum Step {
    Hello,
    Describe,
    State(Capabilities),
}

impl Greeting {
    pub fn new(now: Time) -> Self {
        Self {
            step: Step::Hello,
            first_sent: None,
            next_try: now,
            overdue_at: Some(now + PATIENCE),
        }
    }

    /// The board has just booted.
    pub fn start_over(&mut self, now: Time) {
        self.go_to(now, Step::Hello);
    }

    pub fn transmit(&mut self, now: Time, out: &mut Outlet) -> Option<String> {
        (now >= self.next_try).then(|| {
            self.next_try = now + REPEAT;
            self.first_sent.get_or_insert(out.upcoming());
            out.line(self.verb())
        })
    }

    /// Gives the board once it is known, or why it cannot be used. The greeting then goes on,
    /// since the line may only have been garbled.
    pub fn take_reply(
        &mut self,
        now: Time,
        number: Number,
        reply: Reply,
    ) -> Result<Option<(Capabilities, State)>, String> {
        let is_awaited = self.first_sent.is_some_and(|first| number >= first);
        let Some(payload) = reply.ok().filter(|payload| is_awaited && !payload.is_empty()) else {
            return Ok(None);
        };
        let next = match &self.step {
            Step::Hello => capabilities::check_hello(&payload).map(|()| Step::Describe),
            Step::Describe => Capabilities::parse(&payload).map(Step::State),
            Step::State(board) => match State::parse(&payload, board) {
                Some(state) => return Ok(Some((board.clone(), state))),
                None => Err(
                    "the board's STATE lacks a part that its DESCRIBE lists; correct its firmware"
                        .into(),
                ),
            },
        };
        let next = next.inspect_err(|_| self.overdue_at = None)?;
        self.go_to(now, next);
        Ok(None)
    }

    /// Gives the problem, once, when the board has had its time.
    pub fn expire(&mut self, now: Time) -> Option<String> {
        self.overdue_at.take_if(|time| now >= *time).map(|_| {
            let fix = "check its power, the baud rate, and that it runs this project's firmware";
            format!("the board does not answer {}; {fix}", self.verb())
        })
    }

    pub fn expiry(&self) -> Time {
        self.overdue_at.unwrap_or(Time::MAX)
    }

    pub fn next_line(&self) -> Time {
        self.next_try
    }

    fn go_to(&mut self, now: Time, step: Step) {
        (self.step, self.first_sent, self.next_try) = (step, None, now);
    }

    fn verb(&self) -> &'static str {
        match self.step {
            Step::Hello => "HELLO",
            Step::Describe => "DESCRIBE",
            Step::State(_) => "STATE",
        }
    }
}
