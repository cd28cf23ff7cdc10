//! A board that is online: its calls, its heartbeat and its state, all under its rate.

use std::time::Duration;

use protocol::RequestId;
use protocol::device::{Action, Reason, Report, Values};

use super::Event;
use super::job::{self, Job, SEND_WITHIN};
use super::outlet::{Number, Outlet};
use crate::kinds::line::call::{Call, Effect};
use crate::kinds::line::capabilities::Capabilities;
use crate::kinds::line::frame::Reply;
use crate::kinds::line::offer;
use crate::kinds::line::state::{Mode, State};
use crate::os::Time;

const HEARTBEAT: Duration = Duration::from_millis(300);
const POLL_WHILE_MOVING: Duration = Duration::from_millis(50);
const POLL_AT_REST: Duration = Duration::from_secs(1);
/// A board that answers nothing for this long is offline.
const SILENCE: Duration = Duration::from_secs(2);
const RESET_REPEAT: Duration = Duration::from_millis(100);
/// The most lines a second, however many the board would take.
const FASTEST_RATE: u32 = 100;

#[derive(Debug)]
pub struct Session {
    board: Capabilities,
    actions: Vec<Action>,
    state: State,
    /// A state that was asked for before this request is out of date.
    fresh_from: Number,
    /// The last motion that was sent, until `state` shows it.
    unseen_motion: Option<Number>,
    jobs: Vec<Job>,
    streams: Vec<Stream>,
    reset: Option<Reset>,
    next_heartbeat: Time,
    next_poll: Time,
    /// No line but a stop leaves before this.
    next_slot: Time,
    unanswered_since: Option<Time>,
}

/// The newest command of a grant.
#[derive(Debug)]
struct Stream {
    grant: RequestId,
    call: Call,
    waiting_since: Time,
    stale_at: Time,
}

/// The person's `RESET`, until the board acknowledges it.
#[derive(Debug)]
struct Reset {
    sent: Vec<Number>,
    next_try: Time,
    stale_at: Time,
}

/// What may be sent next. Of two that have waited equally long, the earlier here goes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Reset,
    Job(usize),
    Stream(usize),
    Poll,
    Heartbeat,
}

#[must_use]
pub struct Expired {
    /// A motion may be running that no call accounts for any more.
    pub needs_halt: bool,
}

impl Session {
    pub fn begin(now: Time, board: Capabilities, state: State, out: &mut Outlet) -> Self {
        out.tell(Event::Online(board.clone()));
        out.tell(Event::State(state.values(&board)));
        Self {
            actions: offer::actions(&board),
            board,
            state,
            fresh_from: out.upcoming(),
            unseen_motion: None,
            jobs: Vec::new(),
            streams: Vec::new(),
            reset: None,
            next_heartbeat: now + HEARTBEAT,
            next_poll: now + POLL_AT_REST,
            next_slot: now,
            unanswered_since: None,
        }
    }

    pub fn run(&mut self, now: Time, id: RequestId, action: &str, args: &Values, out: &mut Outlet) {
        let call = match Call::check(&self.actions, action, args) {
            Ok(call) => call,
            Err(mistake) => return out.report(id, Report::rejected(Reason::Invalid, mistake)),
        };
        let mut open = self.jobs.iter().filter(|job| job.is_queued() || job.is_under_way());
        if open.any(|job| job.call.effect.collides_with(call.effect)) {
            let why = "Another call is moving that part. Wait for it to end, or stop the device.";
            return out.report(id, Report::rejected(Reason::Busy, why));
        }
        self.jobs.push(Job::new(now, id, call));
    }

    pub fn stream(&mut self, now: Time, grant: RequestId, action: &str, args: &Values) {
        let Ok(call) = Call::check(&self.actions, action, args) else { return };
        let stale_at = now + SEND_WITHIN;
        match self.streams.iter_mut().find(|stream| stream.grant == grant) {
            Some(older) => (older.call, older.stale_at) = (call, stale_at),
            None => self.streams.push(Stream { grant, call, waiting_since: now, stale_at }),
        }
    }

    pub fn cancel(&mut self, id: RequestId, out: &mut Outlet) {
        for job in self.jobs.iter_mut().filter(|job| job.id == id && job.is_queued()) {
            job.finish(Report::rejected(Reason::Stop, "Its caller left before it was sent."), out);
        }
    }

    pub fn reset(&mut self, now: Time) {
        self.reset = Some(Reset { sent: Vec::new(), next_try: now, stale_at: now + SILENCE });
    }

    /// A stop is on its way, and nothing that waited before it may follow it.
    pub fn drop_queued(&mut self, emergency: bool, out: &mut Outlet) {
        let is_barred = |effect: Effect| effect.moves() || (emergency && effect != Effect::Read);
        let reason = if emergency { Reason::Estop } else { Reason::Stop };
        for job in self.jobs.iter_mut().filter(|job| job.is_queued() && is_barred(job.call.effect))
        {
            job.finish(Report::rejected(reason, "A stop came before it was sent."), out);
        }
        self.streams.retain(|stream| !is_barred(stream.call.effect));
        self.reset.take_if(|_| emergency);
    }

    /// The board has acknowledged a stop.
    pub fn stopped(&mut self, now: Time, emergency: bool, out: &Outlet) {
        for job in self.motions_under_way() {
            // Replies come in order, so one that has not come by now was lost.
            let lost = || Report::unknown("the board's reply was lost, and it has stopped since");
            job.end(now, if job.is_running() { job::stopped(emergency) } else { lost() }, out);
        }
        if emergency {
            self.state.mode = Mode::Estop;
        }
        (self.unanswered_since, self.fresh_from) = (None, out.upcoming());
        self.poll_by(now);
    }

    pub fn stop_failed(&mut self, out: &mut Outlet) {
        let cause = "the board has not acknowledged the stop";
        self.motions_under_way().for_each(|job| job.give_up(cause, out));
    }

    pub fn watchdog_fired(&mut self, now: Time, out: &Outlet) {
        let running = self.jobs.iter_mut().filter(|job| job.is_running());
        running.for_each(|job| job.end(now, job::fell_back(), out));
        self.poll_by(now);
    }

    /// One that comes before a drive's `OK` belongs to an earlier drive.
    pub fn drive_done(&mut self, now: Time, out: &Outlet) {
        let is_it = |job: &&mut Job| job.is_running() && job.call.effect == Effect::Drive;
        self.jobs.iter_mut().filter(is_it).for_each(|job| job.end(now, Report::done(), out));
        self.poll_by(now);
    }

    pub fn take_reply(&mut self, now: Time, number: Number, reply: Reply, out: &mut Outlet) {
        self.unanswered_since = None;
        if let Some(state) = reply.as_ref().ok().and_then(|text| State::parse(text, &self.board)) {
            self.take_state(now, number, state, out);
        }
        if self.reset.take_if(|reset| reply.is_ok() && reset.sent.contains(&number)).is_some() {
            if self.state.mode == Mode::Estop {
                self.state.mode = Mode::Safe;
            }
            self.fresh_from = out.upcoming();
            self.poll_by(now);
        }
        if let Some(job) = self.jobs.iter_mut().find(|job| job.was_sent_as(number)) {
            job.take_reply(now, reply, &self.board, out);
            if job.awaits_state() {
                self.poll_by(now);
            }
        }
    }

    /// Ends every call, since the board is offline.
    pub fn abandon(mut self, problem: &str, out: &mut Outlet) {
        self.jobs.iter_mut().for_each(|job| job.give_up(problem, out));
    }

    pub fn may_be_moving(&self) -> bool {
        self.unseen_motion.is_some() || self.state.is_moving()
    }

    pub fn is_silent(&self, now: Time) -> bool {
        self.unanswered_since.is_some_and(|since| now >= since + SILENCE)
    }

    pub fn expire(&mut self, now: Time, out: &mut Outlet) -> Expired {
        let mut needs_halt = false;
        for job in self.jobs.iter_mut().filter(|job| !job.is_over() && now >= job.deadline) {
            needs_halt |= job.is_under_way() && job.call.effect.moves();
            job.expire(out);
        }
        self.jobs.retain(|job| !job.is_over());
        self.streams.retain(|stream| now < stream.stale_at);
        self.reset.take_if(|reset| now >= reset.stale_at);
        Expired { needs_halt }
    }

    pub fn expiry(&self) -> Time {
        let jobs = self.jobs.iter().filter(|job| !job.is_over()).map(|job| job.deadline);
        jobs.chain(self.unanswered_since.map(|since| since + SILENCE)).min().unwrap_or(Time::MAX)
    }

    pub fn next_line(&self) -> Time {
        self.next_turn().0.max(self.next_slot)
    }

    pub fn transmit(&mut self, now: Time, out: &mut Outlet) -> Option<String> {
        if self.state.mode == Mode::Estop && self.reset.is_none() {
            self.refuse_while_latched(out);
        }
        if now < self.next_line() {
            return None;
        }
        // Four fifths of the rate, which keeps the board's burst whole for a stop.
        self.next_slot =
            now + Duration::from_millis(1250) / self.board.max_rate_hz.min(FASTEST_RATE);
        self.unanswered_since.get_or_insert(now);
        Some(match self.next_turn().1 {
            Turn::Reset => {
                let reset = self.reset.as_mut()?;
                reset.next_try = now + RESET_REPEAT;
                reset.sent.push(out.upcoming());
                out.line("RESET")
            }
            Turn::Job(index) => {
                self.expect(now, self.jobs[index].call.effect, out);
                self.jobs[index].send(out)
            }
            Turn::Stream(index) => {
                let call = self.streams.remove(index).call;
                let collides = |job: &&mut Job| job.call.effect.collides_with(call.effect);
                for job in self.motions_under_way().filter(collides) {
                    job.end(now, job::overtaken(), out);
                }
                self.expect(now, call.effect, out);
                out.line(&call.line)
            }
            Turn::Poll => {
                let is_busy = self.may_be_moving() || self.jobs.iter().any(Job::awaits_state);
                self.next_poll = now + if is_busy { POLL_WHILE_MOVING } else { POLL_AT_REST };
                out.line("STATE")
            }
            Turn::Heartbeat => {
                self.next_heartbeat = now + HEARTBEAT.min(self.board.watchdog() / 3);
                out.line("HB")
            }
        })
    }

    /// Whatever has waited longest, so that no flood of one sort starves another.
    fn next_turn(&self) -> (Time, Turn) {
        let routine = (self.next_poll, Turn::Poll).min((self.next_heartbeat, Turn::Heartbeat));
        if let Some(reset) = &self.reset {
            return routine.min((reset.next_try, Turn::Reset));
        }
        let jobs = self.jobs.iter().enumerate().filter(|(_, job)| job.is_queued());
        let jobs = jobs.map(|(index, job)| (job.arrived, Turn::Job(index)));
        let streams = self.streams.iter().enumerate();
        let streams = streams.map(|(index, stream)| (stream.waiting_since, Turn::Stream(index)));
        jobs.chain(streams).fold(routine, Ord::min)
    }

    fn take_state(&mut self, now: Time, number: Number, state: State, out: &mut Outlet) {
        if number < self.fresh_from {
            return;
        }
        out.tell(Event::State(state.values(&self.board)));
        self.jobs.iter_mut().for_each(|job| job.take_state(number, &state, out));
        if state.is_moving() {
            self.poll_by(now + POLL_WHILE_MOVING);
        }
        self.unseen_motion.take_if(|motion| *motion < number);
        (self.state, self.fresh_from) = (state, number);
    }

    /// A line with this `effect` is about to leave.
    fn expect(&mut self, now: Time, effect: Effect, out: &Outlet) {
        if effect != Effect::Read {
            self.poll_by(now + POLL_WHILE_MOVING);
        }
        if effect.moves() {
            self.unseen_motion = Some(out.upcoming());
        }
    }

    fn refuse_while_latched(&mut self, out: &mut Outlet) {
        let is_barred = |job: &&mut Job| job.is_queued() && job.call.effect != Effect::Read;
        self.jobs
            .iter_mut()
            .filter(is_barred)
            .for_each(|job| job.finish(job::refused_by_latch(), out));
        self.streams.clear();
    }

    fn poll_by(&mut self, time: Time) {
        self.next_poll = self.next_poll.min(time);
    }

    fn motions_under_way(&mut self) -> impl Iterator<Item = &mut Job> {
        self.jobs.iter_mut().filter(|job| job.is_under_way() && job.call.effect.moves())
    }
}
