//! The arm's logic, with no I/O and no clock.
//!
//! The bus carries one direction at a time, so it is used in rounds: our writes, a read, and then
//! the six replies. **A goal is only ever worked out from a whole, fresh reading**, so a lost reply
//! pauses a move, and half a second of them ends it.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use protocol::RequestId;
use protocol::device::bridge::Command;
use protocol::device::{JobStatus, Reason, Report, Values};

use super::bus::{self, Packet, Servo};
use super::calibration::Calibration;
use super::motion::Motion;
use super::{JOINTS, offer};
use crate::os::Time;
use crate::runtime::{Event, stop_patience};

const BUSY_ROUND: Duration = Duration::from_millis(20);
const IDLE_ROUND: Duration = Duration::from_millis(200);
const REPLIES: Duration = Duration::from_millis(60);
const SILENCE: Duration = Duration::from_millis(500);
const STATE_EVERY: Duration = Duration::from_millis(100);
const STOP_PATIENCE: Duration = stop_patience(Duration::from_millis(600));
/// About twice the rated current, and half of that at a stall.
const MOST_AMPS: f64 = 1.3;
/// Setting off draws as much for a moment.
const STRAIN: Duration = Duration::from_millis(250);
/// At 70 a servo cuts its own torque.
const MOST_CELSIUS: u8 = 65;
const UNCALIBRATED: &str = "no calibration fits these servos, so it can only be read; run \
    lerobot-calibrate, or give --calibration FILE";

#[derive(Debug, Default)]
pub struct Controller {
    /// Those that may be this arm's.
    pub calibrations: Vec<Calibration>,
    pub events: VecDeque<Event<Option<Calibration>>>,
    pub output: Vec<u8>,
    input: Vec<u8>,
    /// The replies so far, while a round is open.
    round: Option<[Option<Servo>; 6]>,
    /// When to give up on the open round, or to start the next.
    due: Time,
    /// When the first of the rounds that have failed in a row did.
    failing_since: Option<Time>,
    arm: Option<Arm>,
    problem: Option<String>,
    work: Option<Work>,
    /// Where the joints that were stopped are to stay, until each has that goal.
    holds: Vec<(usize, i32)>,
    /// The newest stop's number, and when it counts as failed.
    stop: Option<(u64, Time)>,
    /// The call that a stop has cut short, until that stop is confirmed.
    cut: Option<RequestId>,
    is_latched: bool,
    fault: Option<String>,
    strained_since: [Option<Time>; 6],
    told: (Values, Time),
}

/// The arm as it was last read, while it is online.
#[derive(Debug, Clone, Copy)]
struct Arm {
    servos: [Servo; 6],
    calibration: Option<Calibration>,
}

#[derive(Debug)]
struct Work {
    /// None for a binding's.
    job: Option<RequestId>,
    task: Task,
}

#[derive(Debug)]
enum Task {
    /// Somewhere to go, until the next reading shows from where.
    Aim(Vec<(usize, f64)>),
    Move(Box<Motion>),
    Limp,
}

impl Controller {
    pub fn deadline(&self) -> Time {
        self.stop.map_or(self.due, |(_, failed_at)| failed_at.min(self.due))
    }

    pub fn go_offline(&mut self, problem: String) {
        (self.arm, self.round, self.failing_since) = (None, None, None);
        self.holds.clear();
        self.output.clear();
        self.finish(Report::unknown(&problem));
        if self.problem.replace(problem.clone()).as_ref() != Some(&problem) {
            self.events.push_back(Event::Offline(problem));
        }
    }

    pub fn command(&mut self, now: Time, command: Command) {
        match command {
            Command::Run { job, action, args } => {
                let report = self.begin(now, Some(job), &action, &args);
                self.events.push_back(Event::Report(job, report));
            }
            Command::Stream { action, args, .. } => drop(self.begin(now, None, &action, &args)),
            Command::Stop { stop, emergency, .. } => {
                self.is_latched |= emergency;
                self.stop = Some((stop, now + STOP_PATIENCE));
                if let Some(Work { task: Task::Limp, .. }) = self.work {
                    self.finish(Report::unknown("a stop came while it ran"));
                }
                self.hold();
                self.cut = self.work.take().and_then(|work| work.job).or(self.cut);
            }
            Command::Reset => self.is_latched = false,
            _ => {}
        }
        if self.round.is_none()
            && (self.stop.is_some()
                || matches!(self.work, Some(Work { task: Task::Aim(_) | Task::Limp, .. })))
        {
            self.due = now;
        }
    }

    pub fn receive(&mut self, now: Time, bytes: &[u8]) {
        let Some(round) = &mut self.round else { return };
        self.input.extend(bytes.iter().take(4096usize.saturating_sub(self.input.len())));
        while let Some(Packet { id, parameters, .. }) = Packet::take(&mut self.input) {
            if let Some(slot) = round.get_mut(usize::from(id).wrapping_sub(1)) {
                *slot = Servo::parse(&parameters);
            }
        }
        if let Ok(servos) = Vec::from_iter(round.iter().flatten().copied()).try_into() {
            (self.round, self.failing_since) = (None, None);
            self.take_reading(now, servos);
            let is_busy = self.work.is_some() || self.stop.is_some() || !self.holds.is_empty();
            self.due = now + if is_busy { BUSY_ROUND } else { IDLE_ROUND };
        }
    }

    /// Does all that is due.
    pub fn advance(&mut self, now: Time, is_connected: bool) {
        if let Some((stop, failed_at)) =
            self.stop.as_mut().filter(|(_, failed_at)| *failed_at <= now)
        {
            let problem = self.problem.clone().unwrap_or("a joint is still turning".into());
            self.events.push_back(Event::Stopped(*stop, Some(problem)));
            *failed_at = Time::MAX;
        }
        if now < self.due {
            return;
        }
        if let Some(round) = self.round.take()
            && now >= *self.failing_since.get_or_insert(now) + SILENCE
        {
            let silent = JOINTS[round.iter().position(Option::is_none).unwrap_or_default()];
            self.go_offline(format!("{silent} does not answer; check the arm's power and cables"));
        }
        self.due = now + if is_connected { REPLIES } else { IDLE_ROUND };
        if is_connected {
            self.input.clear();
            self.output.extend(bus::write_goals(self.holds.clone()));
            self.output.extend(bus::read_all());
            self.round = Some([None; 6]);
        }
    }

    fn begin(&mut self, now: Time, job: Option<RequestId>, action: &str, args: &Values) -> Report {
        let Some(Arm { calibration: Some(calibration), servos }) = self.arm else {
            return Report::rejected(Reason::Offline, "The arm is offline, or has no calibration.");
        };
        let task = match offer::targets(&calibration, args) {
            _ if action == offer::LIMP => Task::Limp,
            Some(targets) if action == offer::MOVE => Task::Aim(targets),
            _ => {
                return Report::rejected(
                    Reason::Invalid,
                    "Give at least one joint, within its limits.",
                );
            }
        };
        if self.is_latched {
            return Report::rejected(Reason::Estop, "The emergency stop is latched.");
        } else if self.stop.is_some() {
            return Report::rejected(Reason::Busy, "It has not come to rest since its last stop.");
        } else if job.is_some() && self.work.as_ref().is_some_and(|work| work.job.is_some()) {
            return Report::rejected(Reason::Busy, "It is moving; wait for that to end.");
        } else if let Some(heat) = overheating(&servos).filter(|_| action == offer::MOVE) {
            return Report::rejected(Reason::Failed, format!("{heat}."));
        }
        match (&mut self.work, task) {
            (Some(Work { job: None, task: Task::Move(motion) }), Task::Aim(targets))
                if job.is_none() =>
            {
                motion.aim(now, targets)
            }
            (Some(Work { job: None, task: Task::Aim(waiting) }), Task::Aim(targets))
                if job.is_none() =>
            {
                waiting.extend(targets)
            }
            (_, task) => {
                self.finish(Report::interrupted(
                    Reason::Manual,
                    "The person has taken over by hand.",
                ));
                (self.work, self.fault) = (Some(Work { job, task }), None);
                self.strained_since = [None; 6];
                self.holds.clear();
            }
        }
        Report::running()
    }

    fn take_reading(&mut self, now: Time, servos: [Servo; 6]) {
        let fits = |known: &Calibration| {
            servos.iter().zip(known.0).all(|(servo, joint)| servo.fits(joint))
        };
        let calibration = self.calibrations.iter().copied().find(fits);
        let before = self.arm.replace(Arm { servos, calibration });
        if before.is_none_or(|before| before.calibration != calibration) {
            self.finish(Report::unknown("its calibration has changed"));
            (self.problem, self.told) = Default::default();
            self.fault = calibration.is_none().then(|| UNCALIBRATED.into());
            self.events.push_back(Event::Online(calibration));
        }
        self.holds.retain(|&(joint, goal)| servos[joint].goal != goal);
        let fault = self.collision(now, &servos).or_else(|| overheating(&servos));
        let ending = self.work_on(now, &servos, fault.as_deref());
        self.fault = self.fault.take().or(fault);
        if let Some(failure) = ending.as_ref().filter(|report| report.status != JobStatus::Done) {
            self.hold();
            self.fault = Some(failure.message.clone());
        }
        let is_still = self.holds.is_empty()
            && !servos.iter().any(|servo| servo.has_torque && servo.is_turning);
        let stopped = self.stop.take_if(|_| is_still);
        if self.stop.is_some() && self.holds.is_empty() && self.work.is_none() {
            // Some other program has set it going, or it has come online in the middle of a move.
            self.hold();
        }
        let state = offer::state(&servos, self.is_latched, self.fault.as_deref());
        if state != self.told.0 && (now >= self.told.1 || ending.is_some() || stopped.is_some()) {
            self.events.push_back(Event::State(state.clone()));
            self.told = (state, now + STATE_EVERY);
        }
        ending.into_iter().for_each(|report| self.finish(report));
        if let Some((stop, _)) = stopped {
            self.events.push_back(Event::Stopped(stop, None));
            let report = Report::interrupted(Reason::Stop, "It was halted.");
            self.events.extend(self.cut.take().map(|job| Event::Report(job, report)));
        }
    }

    /// Writes what the work needs next, or gives its result.
    fn work_on(&mut self, now: Time, servos: &[Servo; 6], fault: Option<&str>) -> Option<Report> {
        let task = &mut self.work.as_mut()?.task;
        if let Task::Aim(targets) = task {
            let mut motion = Motion::new(now, servos);
            motion.aim(now, mem::take(targets));
            *task = Task::Move(motion.into());
        }
        let has_torque = servos.map(|servo| servo.has_torque);
        match (task, fault) {
            (Task::Move(_), Some(fault)) => return Some(Report::error(Reason::Failed, fault)),
            (Task::Move(motion), None) => {
                if let Some(ending) = motion.ending(now, servos) {
                    return Some(ending);
                }
                // The torque goes on only once the goals are in, or a joint would leap to an old one.
                let is_aimed = servos
                    .iter()
                    .all(|servo| servo.has_torque || (servo.goal - servo.position).abs() < 100);
                self.output.extend(bus::write_goals(motion.step(now, servos)));
                if is_aimed && has_torque != [true; 6] {
                    self.output.extend(bus::write_torque(true));
                }
            }
            _ if has_torque == [false; 6] => return Some(Report::done()),
            _ => self.output.extend(bus::write_torque(false)),
        }
        None
    }

    /// Keeps each joint that is under way where it is. One at rest is sent nothing, so a gripper
    /// keeps its grip, and a limp arm stays limp.
    fn hold(&mut self) {
        let Some(Arm { servos, .. }) = self.arm else { return };
        let is_ours = |joint| matches!(&self.work, Some(Work { task: Task::Move(motion), .. }) if motion.moves(joint));
        let is_under_way = |&joint: &usize| {
            servos[joint].has_torque
                && servos[joint].goes_to_positions
                && (is_ours(joint) || servos[joint].is_turning)
        };
        self.holds =
            (0..6).filter(is_under_way).map(|joint| (joint, servos[joint].position)).collect();
    }

    fn collision(&mut self, now: Time, servos: &[Servo; 6]) -> Option<String> {
        for (since, servo) in self.strained_since.iter_mut().zip(servos) {
            *since = (servo.amps > MOST_AMPS).then(|| since.unwrap_or(now));
        }
        let joint = self
            .strained_since
            .iter()
            .position(|since| since.is_some_and(|since| now >= since + STRAIN))?;
        Some(format!(
            "{} has hit something, and drew {:.1} A; clear its way, or move it back",
            JOINTS[joint], servos[joint].amps
        ))
    }

    fn finish(&mut self, report: Report) {
        let job = self.work.take().and_then(|work| work.job);
        self.events.extend(job.map(|job| Event::Report(job, report)));
    }
}

fn overheating(servos: &[Servo; 6]) -> Option<String> {
    let (name, servo) =
        JOINTS.iter().zip(servos).find(|(_, servo)| servo.celsius >= MOST_CELSIUS)?;
    Some(format!(
        "{name} has overheated, to {} °C; support the arm, make it limp, and let it cool",
        servo.celsius
    ))
}
