//! Drives one robot. It does no I/O and reads no clock.
//!
//! Feed it commands and messages, call [`Controller::advance`], and take what it has to send and to say.
//! Only `advance` publishes, so a motion with a stop right behind it never leaves.

mod brake;
mod call;
mod session;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use profiles::Robot;
use protocol::device::bridge::Command;
use protocol::device::{Reason, Report, Values};

use self::brake::Brake;
use self::call::Call;
use self::session::{Health, Session};
use super::offer;
use super::velocity::Velocity;
use super::wire::{Incoming, Odometry, Outgoing};
use crate::os::Time;
use crate::runtime::Event;

/// Between velocities.
const PERIOD: Duration = Duration::from_millis(50);
const STATE_WHILE_MOVING: Duration = Duration::from_millis(100);
const STATE_AT_REST: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Controller {
    robot: Robot,
    session: Option<Session>,
    /// As the broker knows it.
    health: Health,
    wheels: Wheels,
    call: Option<Call>,
    stop: Option<Stop>,
    is_latched: bool,
    odometry: Option<(Time, Odometry)>,
    last_state: Option<Time>,
    last_advance: Time,
    events: VecDeque<Event>,
}

#[derive(Debug)]
enum Wheels {
    Idle,
    Driving { velocity: Velocity, next: Time, until: Time },
    Braking(Brake),
}

/// The newest stop, until it is confirmed.
#[derive(Debug)]
struct Stop {
    number: u64,
    has_failed: bool,
}

impl Controller {
    pub fn new(robot: Robot) -> Self {
        Self {
            robot,
            session: None,
            health: Health::Unknown,
            wheels: Wheels::Idle,
            call: None,
            stop: None,
            is_latched: false,
            odometry: None,
            last_state: None,
            last_advance: Time::ZERO,
            events: VecDeque::new(),
        }
    }

    pub fn robot(&self) -> &Robot {
        &self.robot
    }

    pub fn opened(&mut self, now: Time) {
        self.session = Some(Session::new(now));
    }

    pub fn closed(&mut self, now: Time, problem: String) {
        self.session = None;
        self.set_health(now, Health::Offline(problem));
        if let Wheels::Braking(brake) = &mut self.wheels {
            brake.start_over();
        }
    }

    pub fn command(&mut self, now: Time, command: Command) {
        match command {
            Command::Run { job, action, args } => {
                let report = match self.admit(&action, &args) {
                    Err(refusal) => *refusal,
                    Ok(_)
                        if self.call.is_some() || matches!(self.wheels, Wheels::Driving { .. }) =>
                    {
                        Report::rejected(Reason::Busy, "The robot is moving. Wait, or stop it.")
                    }
                    Ok((velocity, time)) => {
                        self.call = Some(Call::new(job, velocity));
                        self.drive(now, velocity, time);
                        Report::running()
                    }
                };
                self.events.push_back(Event::Report(job, report));
            }
            Command::Stream { action, args, .. } => {
                if let Ok((velocity, time)) = self.admit(&action, &args) {
                    self.end_call(
                        now,
                        Report::interrupted(Reason::Manual, "The person took over."),
                    );
                    self.drive(now, velocity, time);
                }
            }
            Command::Stop { stop, emergency, .. } => {
                if let (Some(call), Wheels::Driving { .. }) = (&mut self.call, &self.wheels) {
                    call.cut_by = Some(if emergency { Reason::Estop } else { Reason::Stop });
                }
                self.is_latched |= emergency;
                self.last_state = None;
                self.stop = Some(Stop { number: stop, has_failed: false });
                self.brake(now, emergency);
            }
            Command::Reset => (self.is_latched, self.last_state) = (false, None),
            _ => {}
        }
    }

    pub fn receive(&mut self, now: Time, message: Incoming) {
        let Some(session) = &mut self.session else { return };
        if let Incoming::Odometry(odometry) = message {
            self.odometry = Some((now, odometry));
            if let Some(call) = &mut self.call {
                call.observe(odometry.velocity);
            }
            if let Wheels::Braking(brake) = &mut self.wheels {
                brake.observe(now, odometry.velocity, session);
            }
        }
        session.receive(now, message);
    }

    /// Does all that is due.
    pub fn advance(&mut self, now: Time) {
        self.last_advance = now;
        if let Some(session) = &self.session {
            self.set_health(now, session.health(now, &self.robot));
        }
        if matches!(self.wheels, Wheels::Driving { until, .. } if now >= until) {
            self.brake(now, false);
        }
        self.transmit(now);
        self.judge_braking(now);
        let is_moving = self.odometry.is_some_and(|(_, odometry)| !odometry.velocity.is_rest());
        let gap = if is_moving { STATE_WHILE_MOVING } else { STATE_AT_REST };
        if self.last_state.is_none_or(|last| now >= last + gap) {
            self.report_state(now);
        }
    }

    /// When to advance again. Velocities leave on time, and all else within a [`PERIOD`].
    pub fn deadline(&self) -> Time {
        let due = match (&self.session, &self.wheels) {
            (Some(_), Wheels::Driving { next, until, .. }) => Some(*next.min(until)),
            (Some(_), Wheels::Braking(brake)) => brake.next_zero(),
            _ => None,
        };
        due.unwrap_or(self.last_advance + PERIOD)
    }

    pub fn is_link_dead(&self, now: Time) -> bool {
        self.session.as_ref().is_some_and(|session| session.is_dead(now))
    }

    pub fn poll_transmit(&mut self) -> Option<Outgoing> {
        self.session.as_mut()?.poll_transmit()
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn admit(&self, action: &str, args: &Values) -> Result<(Velocity, Duration), Box<Report>> {
        let (reason, why) = match offer::motion(&self.robot, action, args) {
            None => (Reason::Invalid, "The robot has no such action, or a value is out of range."),
            _ if self.is_latched => (
                Reason::Estop,
                "The robot is latched by an emergency stop. If the console is not stopped, the \
                 person must run `midi-console stop` and clear that with a hold.",
            ),
            _ if self.health != Health::Online => (Reason::Offline, "The robot is offline."),
            _ if self.stop.is_some() => {
                (Reason::Busy, "The robot has not come to rest since the last stop. Wait for that.")
            }
            Some(motion) => return Ok(motion),
        };
        Err(Box::new(Report::rejected(reason, why)))
    }

    fn drive(&mut self, now: Time, velocity: Velocity, time: Duration) {
        // A stream that only repeats itself keeps the beat.
        let next = match self.wheels {
            Wheels::Driving { velocity: same, next, .. } if same == velocity => next,
            _ => now,
        };
        self.wheels = Wheels::Driving { velocity, next, until: now + time };
    }

    fn brake(&mut self, now: Time, is_emergency: bool) {
        let may_have_our_speed = match &self.wheels {
            Wheels::Idle => false,
            Wheels::Driving { .. } => true,
            Wheels::Braking(brake) => brake.insists,
        };
        self.wheels = Wheels::Braking(Brake::new(now, may_have_our_speed || is_emergency));
    }

    fn transmit(&mut self, now: Time) {
        let Some(session) = &mut self.session else { return };
        match &mut self.wheels {
            Wheels::Driving { velocity, next, .. } if now >= *next => {
                session.publish(*velocity);
                *next = now + PERIOD;
            }
            Wheels::Braking(brake) => brake.press(now, session),
            _ => {}
        }
        session.keep_up(now, self.health == Health::Online);
    }

    fn judge_braking(&mut self, now: Time) {
        let Wheels::Braking(brake) = &self.wheels else { return };
        if brake.has_worked() {
            self.wheels = Wheels::Idle;
            self.report_state(now);
            if let Some(call) = self.call.take() {
                self.events.push_back(Event::Report(call.job, call.at_rest()));
            }
            if let Some(Stop { number, .. }) = self.stop.take() {
                self.events.push_back(Event::Stopped(number, None));
            }
        } else if self.session.is_none() {
            self.fail_stop("rosbridge cannot be reached, so no stop can be sent; stop it by hand");
        } else if brake.is_overdue(now) && brake.sees_motion() {
            self.end_call(now, Call::still_moving());
            self.fail_stop("it did not stop: its odometry still shows motion; stop it by hand");
        } else if brake.is_overdue(now) {
            self.end_call(now, Report::unknown("no fresh odometry shows that the robot stopped"));
            self.fail_stop("no fresh odometry shows that it stopped; look at the robot");
        }
    }

    fn fail_stop(&mut self, problem: &str) {
        if let Some(stop) = self.stop.as_mut().filter(|stop| !stop.has_failed) {
            stop.has_failed = true;
            self.events.push_back(Event::Stopped(stop.number, Some(problem.into())));
        }
    }

    fn end_call(&mut self, now: Time, report: Report) {
        if let Some(call) = self.call.take() {
            self.report_state(now);
            self.events.push_back(Event::Report(call.job, report));
        }
    }

    fn set_health(&mut self, now: Time, health: Health) {
        let event = match &health {
            _ if health == self.health => return,
            Health::Unknown => return,
            Health::Online => Event::Online(()),
            Health::Offline(problem) => {
                if matches!(self.wheels, Wheels::Driving { .. }) {
                    self.brake(now, false);
                }
                let cause = "contact with the robot was lost, and it may still be moving";
                self.end_call(now, Report::unknown(cause));
                Event::Offline(problem.clone())
            }
        };
        self.health = health;
        self.events.push_back(event);
        // Registering again clears the state.
        self.report_state(now);
    }

    fn report_state(&mut self, now: Time) {
        let Some((at, Odometry { x, y, heading, velocity })) = self.odometry else { return };
        let rounded = |value: f64| (value * 1000.0).round() / 1000.0;
        let state = [
            ("mode", if self.is_latched { "estop" } else { "run" }.into()),
            ("x", rounded(x).into()),
            ("y", rounded(y).into()),
            ("heading", rounded(heading.sin().atan2(heading.cos()).to_degrees()).into()),
            ("speed", rounded(velocity.speed).into()),
            ("turn_rate", rounded(velocity.turn_rate).into()),
            ("pose_age_ms", (now.saturating_sub(at).as_millis() as u64).into()),
        ];
        self.last_state = Some(now);
        let state = Values::from_iter(state.map(|(name, value)| (name.into(), value)));
        self.events.push_back(Event::State(state));
    }
}
