//! One call, from its arrival to its one result.

use std::time::Duration;

use protocol::device::{Reason, Report, Values};
use protocol::{RequestId, text};

use super::outlet::{Number, Outlet};
use crate::kinds::line::call::{Call, Effect};
use crate::kinds::line::capabilities::Capabilities;
use crate::kinds::line::frame::{self, Reply};
use crate::kinds::line::state::{Mode, State};
use crate::os::Time;

/// A command that has not left by then never does, so none runs long after its approval.
pub const SEND_WITHIN: Duration = Duration::from_millis(700);
/// From a call's arrival. It leaves time to tell the broker within its own limit.
const REPLY_WITHIN: Duration = Duration::from_millis(1700);
/// How long a result waits for a fresh state to go ahead of it.
const STATE_WITHIN: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub struct Job {
    pub id: RequestId,
    pub call: Call,
    pub arrived: Time,
    /// When the present stage runs out.
    pub deadline: Time,
    stage: Stage,
}

/// A job only ever moves down this list, so it is sent at most once.
#[derive(Debug)]
enum Stage {
    Queued,
    Sent(Number),
    Running(Number),
    /// It has its result, and waits for a state that was asked for as this number or later.
    Ending(Number, Box<Report>),
    Over,
}

impl Job {
    pub fn new(now: Time, id: RequestId, call: Call) -> Self {
        Self { id, call, arrived: now, deadline: now + SEND_WITHIN, stage: Stage::Queued }
    }

    pub fn is_queued(&self) -> bool {
        matches!(self.stage, Stage::Queued)
    }

    /// Whether the board has it, or may have, and it has no result yet.
    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, Stage::Sent(_) | Stage::Running(_))
    }

    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running(_))
    }

    pub fn awaits_state(&self) -> bool {
        matches!(self.stage, Stage::Running(_) | Stage::Ending(..))
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Over)
    }

    pub fn was_sent_as(&self, number: Number) -> bool {
        matches!(self.stage, Stage::Sent(sent) if sent == number)
    }

    pub fn send(&mut self, out: &mut Outlet) -> String {
        (self.stage, self.deadline) = (Stage::Sent(out.upcoming()), self.arrived + REPLY_WITHIN);
        out.line(&self.call.line)
    }

    pub fn take_reply(&mut self, now: Time, reply: Reply, board: &Capabilities, out: &mut Outlet) {
        match (reply, self.call.effect) {
            (Err(error), _) => self.finish(refused_by_board(&error), out),
            (Ok(payload), Effect::Read) => self.finish(reading(&payload, board), out),
            (Ok(_), Effect::Led) => {
                out.report(self.id, Report::running());
                self.end(now, Report::done(), out);
            }
            (Ok(_), Effect::Drive | Effect::Servo { .. }) => {
                out.report(self.id, Report::running());
                // Before the broker's own limit, so that the motion is halted and explained.
                self.deadline = now + self.call.timeout - STATE_WITHIN;
                self.stage = Stage::Running(out.upcoming());
            }
        }
    }

    /// Looks for its end in a `state` that was asked for as `number`.
    pub fn take_state(&mut self, number: Number, state: &State, out: &mut Outlet) {
        let result = match &self.stage {
            Stage::Ending(since, result) if number >= *since => Some(*result.clone()),
            Stage::Running(since) if number >= *since => outcome(self.call.effect, state),
            _ => None,
        };
        result.into_iter().for_each(|result| self.finish(result, out));
    }

    /// Settles its result, which goes out after the next state.
    pub fn end(&mut self, now: Time, result: Report, out: &Outlet) {
        (self.stage, self.deadline) =
            (Stage::Ending(out.upcoming(), result.into()), now + STATE_WITHIN);
    }

    /// Gives its result now.
    pub fn finish(&mut self, result: Report, out: &mut Outlet) {
        self.stage = Stage::Over;
        out.report(self.id, result);
    }

    /// Ends it now, with as much as is known, because of `cause`.
    pub fn give_up(&mut self, cause: &str, out: &mut Outlet) {
        let result = match &self.stage {
            Stage::Over => return,
            Stage::Ending(_, result) => *result.clone(),
            Stage::Queued => {
                Report::rejected(Reason::Offline, format!("It was not sent: {cause}."))
            }
            _ if self.call.effect == Effect::Read => {
                Report::error(Reason::Offline, format!("It got no answer: {cause}."))
            }
            _ => Report::unknown(cause),
        };
        self.finish(result, out);
    }

    /// Ends it because its [`deadline`](Self::deadline) has passed.
    pub fn expire(&mut self, out: &mut Outlet) {
        match self.stage {
            Stage::Queued => {
                let why = "The board could not take the call in time. Try again.";
                self.finish(Report::rejected(Reason::Busy, why), out);
            }
            Stage::Running(_) => {
                let why = "The motion did not end in time, so the board was told to stop.";
                self.finish(Report::error(Reason::Failed, why), out);
            }
            _ => self.give_up("the board's reply did not arrive", out),
        }
    }
}

/// The result of a running motion, if `state` shows that it has one.
fn outcome(effect: Effect, state: &State) -> Option<Report> {
    match (state.mode, effect) {
        (Mode::Estop, _) => Some(stopped(true)),
        (Mode::Safe, _) => Some(fell_back()),
        (Mode::Run, Effect::Servo { index, degrees }) => match state.servos[index] {
            [_, target] if target != degrees => Some(overtaken()),
            [angle, _] => (angle == degrees).then(Report::done),
        },
        (Mode::Run, _) => (!state.is_driving()).then(Report::done),
    }
}

fn reading(payload: &str, board: &Capabilities) -> Report {
    let data = match (State::parse(payload, board), Capabilities::parse(payload)) {
        (Some(state), _) => state.values(board),
        (_, Ok(described)) => {
            serde_json::to_value(described).and_then(serde_json::from_value).unwrap_or_default()
        }
        _ => Values::from_iter([("reply".into(), text::line(payload, 300).into())]),
    };
    Report::done().with_data(data)
}

fn refused_by_board(error: &str) -> Report {
    let said = format!("The board refused it: {}.", text::line(error, 200));
    match frame::code(error) {
        "ESTOP" => refused_by_latch(),
        "RATE" => Report::rejected(Reason::Busy, format!("{said} Try again.")),
        "RANGE" | "NO_MOTOR" => Report::rejected(Reason::Invalid, said),
        _ => Report::rejected(Reason::Failed, format!("{said} Check its cable and its firmware.")),
    }
}

pub fn refused_by_latch() -> Report {
    let why = "The board's own emergency stop is latched. To clear it, the person runs \
               `midi-console stop` and then clears that stop with a hold.";
    Report::rejected(Reason::Estop, why)
}

pub fn stopped(emergency: bool) -> Report {
    match emergency {
        true => Report::interrupted(Reason::Estop, "The emergency stop ended it."),
        false => Report::interrupted(Reason::Stop, "A halt ended it."),
    }
}

pub fn fell_back() -> Report {
    let why = "The board stopped hearing its bridge and went to its safe state. Check the link.";
    Report::interrupted(Reason::Offline, why)
}

pub fn overtaken() -> Report {
    Report::interrupted(Reason::Manual, "The person took over by hand.")
}
