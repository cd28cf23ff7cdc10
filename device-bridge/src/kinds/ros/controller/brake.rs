//! Bringing the robot to rest, and knowing that it is.

use std::time::Duration;

use super::PERIOD;
use super::session::Session;
use crate::kinds::ros::velocity::Velocity;
use crate::os::Time;
use crate::runtime::stop_patience;

/// ROS may drop any one message.
const ZEROS: u32 = 5;
/// A single reading of rest may come before a speed that is still on its way to the wheels.
const SETTLING: Duration = Duration::from_millis(200);
/// The margin allows for a write to a full socket, and for the pace of the controller.
const STOP_PATIENCE: Duration = stop_patience(Duration::from_millis(500));

#[derive(Debug)]
pub struct Brake {
    began: Time,
    /// Zeros go on until there is rest. Otherwise a few do, and another controller is left alone.
    pub insists: bool,
    progress: Progress,
}

/// What has been done over the present connection.
#[derive(Debug, Default)]
struct Progress {
    zeros: u32,
    next_zero: Time,
    /// The ping behind the first zero. Odometry that comes before its pong is older than that zero.
    ping: Option<u64>,
    is_moving: bool,
    /// The first and the last of the readings that have shown rest since.
    rest: Option<(Time, Time)>,
}

impl Brake {
    pub fn new(now: Time, insists: bool) -> Self {
        Self { began: now, insists, progress: Progress::default() }
    }

    pub fn start_over(&mut self) {
        self.progress = Progress::default();
    }

    pub fn next_zero(&self) -> Option<Time> {
        (self.insists || self.progress.zeros < ZEROS).then_some(self.progress.next_zero)
    }

    pub fn press(&mut self, now: Time, session: &mut Session) {
        if self.next_zero().is_some_and(|due| now >= due) {
            session.publish(Velocity::ZERO);
            self.progress.zeros = self.progress.zeros.saturating_add(1);
            self.progress.next_zero = now + PERIOD;
            self.progress.ping.get_or_insert_with(|| session.ping());
        }
    }

    pub fn observe(&mut self, now: Time, velocity: Velocity, session: &Session) {
        let progress = &mut self.progress;
        if progress.ping.is_some_and(|ping| session.has_delivered(ping)) {
            progress.is_moving = !velocity.is_rest();
            let since = progress.rest.map_or(now, |(since, _)| since);
            progress.rest = velocity.is_rest().then_some((since, now));
        }
    }

    pub fn has_worked(&self) -> bool {
        let Progress { zeros, rest, .. } = self.progress;
        zeros >= ZEROS && rest.is_some_and(|(first, last)| last >= first + SETTLING)
    }

    pub fn is_overdue(&self, now: Time) -> bool {
        now >= self.began + STOP_PATIENCE
    }

    pub fn sees_motion(&self) -> bool {
        self.progress.is_moving
    }
}
