//! The host as a state machine: bytes, commands and the time go in; lines, events and one deadline
//! come out. It does no I/O and reads no clock.
//!
//! A [`Greeting`] finds out what the board is, a [`Session`] then runs calls on it, and a [`Stop`]
//! silences both until the board has acknowledged it.

mod greeting;
mod job;
mod outlet;
mod session;
mod stop;
#[cfg(test)]
mod tests;

use protocol::device::bridge::Command;
use protocol::device::{Reason, Report};

use self::greeting::Greeting;
use self::outlet::Outlet;
use self::session::Session;
pub use self::stop::STOP_PATIENCE;
use self::stop::Stop;
use super::capabilities::Capabilities;
use super::frame::{Frame, Reader, Reply};
use super::state::Mode;
use crate::os::Time;

pub type Event = crate::runtime::Event<Capabilities>;

#[derive(Debug)]
pub struct Host {
    phase: Phase,
    stop: Option<Stop>,
    /// Why the board is offline, once that has been said.
    problem: Option<String>,
    reader: Reader,
    out: Outlet,
}

#[derive(Debug)]
enum Phase {
    Closed,
    Greeting(Greeting),
    Online(Box<Session>),
}

impl Host {
    /// A host with no port yet. `seed` decides its first request id.
    pub fn new(seed: u64) -> Self {
        let (reader, out) = (Reader::default(), Outlet::new(seed));
        Self { phase: Phase::Closed, stop: None, problem: None, reader, out }
    }

    pub fn opened(&mut self, now: Time) {
        self.reader = Reader::default();
        self.phase = Phase::Greeting(Greeting::new(now));
    }

    /// The port was lost, or could not be opened.
    pub fn closed(&mut self, now: Time, problem: String) {
        self.go_offline(now, Phase::Closed, problem);
        self.fail_stop_if_closed();
    }

    pub fn command(&mut self, now: Time, command: Command) {
        let is_latching = self.stop.as_ref().is_some_and(Stop::is_emergency);
        match (command, &mut self.phase) {
            (Command::Stop { stop, emergency, .. }, _) => {
                self.begin_stop(now, Some(stop), emergency)
            }
            (Command::Reset, phase) => {
                self.stop.iter_mut().for_each(Stop::clear_emergency);
                if let Phase::Online(session) = phase {
                    session.reset(now);
                }
            }
            (Command::Run { job, .. }, Phase::Online(_)) if is_latching => {
                self.out.report(job, job::refused_by_latch());
            }
            (Command::Run { job, action, args }, Phase::Online(session)) => {
                session.run(now, job, &action, &args, &mut self.out);
            }
            (Command::Run { job, .. }, _) => {
                let problem = self.problem.as_deref().unwrap_or("it has not answered yet");
                let why = format!("The board is offline: {problem}.");
                self.out.report(job, Report::rejected(Reason::Offline, why));
            }
            (Command::Stream { grant, action, args }, Phase::Online(session)) if !is_latching => {
                session.stream(now, grant, &action, &args);
            }
            (Command::Cancel { job }, Phase::Online(session)) => session.cancel(job, &mut self.out),
            _ => {}
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_some()
    }

    pub fn receive(&mut self, now: Time, bytes: &[u8]) {
        for frame in self.reader.read(bytes) {
            match (frame, &mut self.phase) {
                (Frame::Reply { id, reply }, _) => self.take_reply(now, id, reply),
                (Frame::Boot, Phase::Greeting(greeting)) => greeting.start_over(now),
                (Frame::Boot, Phase::Online(_)) => {
                    self.greet_again(
                        now,
                        "the board restarted; if it keeps doing so, check its power",
                    );
                }
                (Frame::LinkLost, Phase::Online(_)) => {
                    self.greet_again(
                        now,
                        "the radio link was lost; switch the car on, or bring it nearer",
                    );
                }
                (Frame::Watchdog, Phase::Online(session)) => session.watchdog_fired(now, &self.out),
                (Frame::DriveDone, Phase::Online(session)) => session.drive_done(now, &self.out),
                _ => {}
            }
        }
    }

    /// Acts on the time, and gives the line to write now, if there is one. Call it after any
    /// input, and at the [`deadline`](Self::deadline).
    pub fn poll_transmit(&mut self, now: Time) -> Option<String> {
        self.expire(now);
        match (&mut self.stop, &mut self.phase) {
            (_, Phase::Closed) => None,
            (Some(stop), _) => stop.transmit(now, &mut self.out),
            (None, Phase::Greeting(greeting)) => greeting.transmit(now, &mut self.out),
            (None, Phase::Online(session)) => session.transmit(now, &mut self.out),
        }
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.out.next_event()
    }

    /// When there is next something to do.
    pub fn deadline(&self) -> Time {
        let (expiry, next_line) = match &self.phase {
            Phase::Closed => return Time::MAX,
            Phase::Greeting(greeting) => (greeting.expiry(), greeting.next_line()),
            Phase::Online(session) => (session.expiry(), session.next_line()),
        };
        expiry.min(self.stop.as_ref().map_or(next_line, Stop::deadline))
    }

    fn expire(&mut self, now: Time) {
        match &mut self.phase {
            Phase::Closed => {}
            Phase::Greeting(greeting) => {
                if let Some(problem) = greeting.expire(now) {
                    self.announce(problem);
                }
            }
            Phase::Online(session) if session.is_silent(now) => {
                self.greet_again(now, "the board has stopped answering; check its power and cable");
            }
            Phase::Online(session) => {
                if session.expire(now, &mut self.out).needs_halt {
                    self.halt(now);
                }
            }
        }
        if let Some(stop) = self.stop.as_mut().filter(|stop| stop.is_overdue(now)) {
            stop.fail("the board has not acknowledged the stop; cut its power", &mut self.out);
            if let Phase::Online(session) = &mut self.phase {
                session.stop_failed(&mut self.out);
            }
        }
    }

    fn take_reply(&mut self, now: Time, id: u16, reply: Reply) {
        let Some(number) = self.out.number_of(id) else { return };
        if let Some(stop) = self.stop.take_if(|stop| reply.is_ok() && stop.was_sent_as(number)) {
            if let Phase::Online(session) = &mut self.phase {
                session.stopped(now, stop.is_emergency(), &self.out);
            }
            return stop.confirm(&mut self.out);
        }
        match &mut self.phase {
            Phase::Closed => {}
            Phase::Online(session) => session.take_reply(now, number, reply, &mut self.out),
            Phase::Greeting(greeting) => match greeting.take_reply(now, number, reply) {
                Ok(None) => {}
                Ok(Some((board, state))) => {
                    // An earlier host left it moving, and our heartbeats would keep it so.
                    let was_left_moving = state.mode == Mode::Run && state.is_moving();
                    self.problem = None;
                    self.phase =
                        Phase::Online(Session::begin(now, board, state, &mut self.out).into());
                    if was_left_moving {
                        self.halt(now);
                    }
                }
                Err(problem) => self.announce(problem),
            },
        }
    }

    /// A stop of the host's own.
    pub fn halt(&mut self, now: Time) {
        if self.stop.is_none() {
            self.begin_stop(now, None, false);
        }
    }

    fn begin_stop(&mut self, now: Time, number: Option<u64>, emergency: bool) {
        // A halt must not replace an emergency stop that has yet to arrive.
        let emergency = emergency || self.stop.as_ref().is_some_and(Stop::is_emergency);
        self.stop = Some(Stop::new(now, number, emergency));
        if let Phase::Online(session) = &mut self.phase {
            session.drop_queued(emergency, &mut self.out);
        }
        self.fail_stop_if_closed();
    }

    fn fail_stop_if_closed(&mut self) {
        if let (Phase::Closed, Some(stop)) = (&self.phase, &mut self.stop) {
            stop.fail(self.problem.as_deref().unwrap_or("its port is not open"), &mut self.out);
        }
    }

    fn greet_again(&mut self, now: Time, problem: &str) {
        self.go_offline(now, Phase::Greeting(Greeting::new(now)), problem.into());
    }

    fn go_offline(&mut self, now: Time, next: Phase, problem: String) {
        if let Phase::Online(session) = std::mem::replace(&mut self.phase, next) {
            // A board that cannot answer may still hear, and a greeting feeds its watchdog.
            if session.may_be_moving() {
                self.halt(now);
            }
            session.abandon(&problem, &mut self.out);
        }
        self.announce(problem);
    }

    fn announce(&mut self, problem: String) {
        if self.problem.as_ref() != Some(&problem) {
            self.out.tell(Event::Offline(problem.clone()));
            self.problem = Some(problem);
        }
    }
}
