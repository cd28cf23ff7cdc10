//! One connection to rosbridge: whether it lives, and whether a robot is behind it.

use std::collections::VecDeque;
use std::time::Duration;

use profiles::Robot;
use protocol::text;

use crate::kinds::ros::velocity::Velocity;
use crate::kinds::ros::wire::{Incoming, Outgoing};
use crate::os::Time;

const ROUND: Duration = Duration::from_secs(1);
/// How long rosapi and the first odometry are waited for.
const GREETING: Duration = Duration::from_secs(2);
/// Long enough for ROS to join a subscription to its publisher.
const SUBSCRIBE_ANEW: Duration = Duration::from_secs(5);
const STALE_ODOMETRY: Duration = Duration::from_secs(1);
/// Longer than [`STALE_ODOMETRY`], so that zeros follow any speeds that are stuck on their way.
const DEAD_LINK: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq)]
pub enum Health {
    Unknown,
    Online,
    Offline(String),
}

#[derive(Debug, Default)]
pub struct Session {
    outbox: VecDeque<Outgoing>,
    opened: Time,
    subscribed: Time,
    next_round: Time,
    last_odometry: Option<Time>,
    last_pong: Time,
    pings: u64,
    pongs: u64,
    has_advertised: bool,
    open_questions: u8,
    has_had_answers: bool,
    topic_type: Option<String>,
    listeners: Option<usize>,
}

impl Session {
    pub fn new(now: Time) -> Self {
        Self { opened: now, subscribed: now, last_pong: now, ..Self::default() }
    }

    pub fn receive(&mut self, now: Time, message: Incoming) {
        let is_answer = matches!(message, Incoming::Type(_) | Incoming::Listeners(_));
        match message {
            Incoming::Odometry(_) => self.last_odometry = Some(now),
            Incoming::Pong(ping) if ping <= self.pings => {
                (self.pongs, self.last_pong) = (ping, now)
            }
            Incoming::Pong(_) => {}
            Incoming::Type(name) => self.topic_type = name.filter(|name| !name.is_empty()),
            Incoming::Listeners(count) => self.listeners = count,
        }
        if is_answer {
            self.open_questions = self.open_questions.saturating_sub(1);
            self.has_had_answers |= self.open_questions == 0;
        }
    }

    pub fn health(&self, now: Time, robot: &Robot) -> Health {
        let Robot { command_topic, feedback_topic, .. } = robot;
        let ours = robot.command_type.name();
        let is_ours = |name: &&str| name.replace("/msg/", "/") == ours.replace("/msg/", "/");
        let has_odometry = self.last_odometry.is_some_and(|at| now < at + STALE_ODOMETRY);
        if let Some(theirs) = self.topic_type.as_deref().filter(|name| !is_ours(name)) {
            let theirs = text::line(theirs, 100);
            Health::Offline(format!(
                "{command_topic} takes {theirs}, not {ours}; start the bridge again with the robot \
                 or the command_type that fits (tb3-humble is plain, tb3-jazzy is stamped)"
            ))
        } else if self.listeners == Some(0) {
            Health::Offline(format!(
                "nothing listens on {command_topic}; start the robot's driver, or correct command_topic"
            ))
        } else if now < self.opened + GREETING
            && !(self.has_had_answers && self.last_odometry.is_some())
        {
            Health::Unknown
        } else if has_odometry {
            Health::Online
        } else {
            Health::Offline(format!(
                "no odometry arrives on {feedback_topic}; check the network and the robot's driver, \
                 or correct feedback_topic"
            ))
        }
    }

    /// Pings once a second, and looks for a robot that is not online.
    pub fn keep_up(&mut self, now: Time, is_online: bool) {
        if is_online {
            // Early, since ROS takes a moment to join a new publisher to its listeners.
            self.advertise();
        }
        if now < self.next_round {
            return;
        }
        self.next_round = now + ROUND;
        self.ping();
        // A server may hold a stop behind a service call, so a robot that can move gets none.
        if is_online {
            return;
        }
        // rosbridge picks a subscription's quality of service when it is made. One that was made
        // before the robot started may never match it, and only a new one is picked anew.
        if now >= self.subscribed.max(self.last_odometry.unwrap_or_default()) + SUBSCRIBE_ANEW {
            self.subscribed = now;
            self.outbox.push_back(Outgoing::Unsubscribe);
        }
        self.outbox.push_back(Outgoing::Subscribe);
        if self.open_questions == 0 {
            // Once we have advertised, the answer could be our own type.
            if !self.has_advertised {
                self.ask(Outgoing::AskType);
            }
            self.ask(Outgoing::AskListeners);
        }
    }

    fn ask(&mut self, question: Outgoing) {
        self.open_questions += 1;
        self.outbox.push_back(question);
    }

    fn advertise(&mut self) {
        if !std::mem::replace(&mut self.has_advertised, true) {
            self.outbox.push_back(Outgoing::Advertise);
        }
    }

    pub fn publish(&mut self, velocity: Velocity) {
        self.advertise();
        self.outbox.push_back(Outgoing::Publish(velocity));
    }

    /// Gives a number for [`Session::has_delivered`].
    pub fn ping(&mut self) -> u64 {
        self.pings += 1;
        self.outbox.push_back(Outgoing::Ping(self.pings));
        self.pings
    }

    /// Whether the server has all that was sent before that ping.
    pub fn has_delivered(&self, ping: u64) -> bool {
        self.pongs >= ping
    }

    pub fn is_dead(&self, now: Time) -> bool {
        now >= self.last_pong + DEAD_LINK
    }

    pub fn poll_transmit(&mut self) -> Option<Outgoing> {
        self.outbox.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscription_that_brings_nothing_is_made_anew() {
        let mut session = Session::new(Time::ZERO);
        let unsubscribes = |second: &u64| {
            session.keep_up(Time::from_secs(*second), false);
            session.outbox.drain(..).any(|message| message == Outgoing::Unsubscribe)
        };
        assert_eq!(Vec::from_iter((0..12).filter(unsubscribes)), [5, 10]);
    }
}
