//! What one connection has asked of the server, and has yet to hear. It does no I/O.
//!
//! It ends with its connection, and so does every command in it: none is ever sent again.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::time::Duration;

use protocol::device::bridge::RESPONSE;
use protocol::text;

use super::decoder::Incoming;
use super::packet::{self, FIRST_REFUSAL, Version};
use crate::os::Time;

const PING_EVERY: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const FILTERS_PER_PACKET: usize = 200;

/// What was agreed at the login.
#[derive(Debug, Clone, Copy, Default)]
pub struct Negotiated {
    pub version: Version,
    /// How many publishes may await a PUBACK. With 0, commands go at QoS 0 and a ping follows:
    /// a PUBACK of MQTT 3.1.1 says no more, and a server would keep QoS 1 for an absent device.
    pub window: u16,
}

/// Names the publishes of one call or stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(u64);

#[derive(Debug, PartialEq)]
pub enum News {
    /// The server has taken one publish, or has refused it with this code.
    Receipt(Ticket, Option<u8>),
    /// The retained messages of every subscription so far have come.
    CaughtUp,
    /// A subscription was denied, and this says which.
    Denied(String),
}

#[derive(Debug)]
enum Ping {
    KeepAlive,
    AfterSubscribing,
    AfterPublishing(Ticket, Time),
}

#[derive(Debug)]
struct Command {
    ticket: Ticket,
    due: Time,
    topic: String,
    payload: String,
}

#[derive(Debug, Default)]
pub struct Session {
    negotiated: Negotiated,
    output: Vec<u8>,
    last_id: u16,
    last_ticket: u64,
    /// Those that the window has no room for yet.
    held: VecDeque<Command>,
    published: HashMap<u16, Command>,
    wanted: Vec<String>,
    subscribing: HashMap<u16, Vec<String>>,
    pings: VecDeque<Ping>,
    next_ping: Time,
    last_heard: Time,
}

impl Session {
    pub fn new(negotiated: Negotiated, now: Time) -> Self {
        Self { negotiated, next_ping: now + PING_EVERY, last_heard: now, ..Self::default() }
    }

    /// Each publish gets one [`News::Receipt`].
    pub fn publish(&mut self, publishes: &[(String, String)], now: Time) -> Ticket {
        self.last_ticket += 1;
        let (ticket, due) = (Ticket(self.last_ticket), now + RESPONSE);
        let command = |(topic, payload)| Command { ticket, due, topic, payload };
        self.held.extend(publishes.iter().cloned().map(command));
        ticket
    }

    pub fn subscribe(&mut self, filter: String) {
        self.wanted.push(filter);
    }

    pub fn unsubscribe(&mut self, filter: &str) {
        self.send_subscriptions();
        let id = self.next_id();
        self.output.extend(packet::unsubscribe(self.negotiated.version, id, filter));
    }

    pub fn is_catching_up(&self) -> bool {
        !self.wanted.is_empty()
            || self.pings.iter().any(|ping| matches!(ping, Ping::AfterSubscribing))
    }

    /// Notes that bytes have come, even if they complete no packet.
    pub fn hear_from_server(&mut self, now: Time) {
        self.last_heard = now;
    }

    pub fn take_reply(&mut self, reply: Incoming) -> Option<News> {
        match reply {
            Incoming::PubAck { id, code } => {
                let refusal = (code >= FIRST_REFUSAL).then_some(code);
                Some(News::Receipt(self.published.remove(&id)?.ticket, refusal))
            }
            Incoming::SubAck { id, codes } => {
                let mut answers = self.subscribing.remove(&id)?.into_iter().zip(codes);
                let (filter, _) = answers.find(|(_, code)| *code >= FIRST_REFUSAL)?;
                Some(News::Denied(text::line(&filter, 256)))
            }
            Incoming::Pong => match self.pings.pop_front()? {
                Ping::AfterPublishing(ticket, _) => Some(News::Receipt(ticket, None)),
                Ping::AfterSubscribing => (!self.is_catching_up()).then_some(News::CaughtUp),
                Ping::KeepAlive => None,
            },
            _ => None,
        }
    }

    /// The bytes to send now, or why to hang up: a command that is stuck must not arrive later.
    pub fn poll_output(&mut self, now: Time) -> Result<Vec<u8>, &'static str> {
        if self.oldest_command().is_some_and(|due| due <= now) {
            return Err("it did not take a command within 2 s");
        }
        if self.last_heard + LONGEST_SILENCE <= now {
            return Err("it has gone silent");
        }
        self.send_commands();
        self.send_subscriptions();
        if self.next_ping <= now {
            self.next_ping = now + PING_EVERY;
            self.ping(Ping::KeepAlive);
        }
        Ok(mem::take(&mut self.output))
    }

    pub fn deadline(&self) -> Time {
        let routine = self.next_ping.min(self.last_heard + LONGEST_SILENCE);
        self.oldest_command().map_or(routine, |due| due.min(routine))
    }

    fn oldest_command(&self) -> Option<Time> {
        let pinged = self.pings.iter().filter_map(|ping| match ping {
            Ping::AfterPublishing(_, due) => Some(*due),
            _ => None,
        });
        let commands = self.held.iter().chain(self.published.values());
        commands.map(|command| command.due).chain(pinged).min()
    }

    fn send_commands(&mut self) {
        let Negotiated { version, window } = self.negotiated;
        while (window == 0 || self.published.len() < window.into())
            && let Some(command) = self.held.pop_front()
        {
            let id = (window > 0).then(|| self.next_id());
            self.output.extend(packet::publish(version, id, &command.topic, &command.payload));
            match id {
                Some(id) => drop(self.published.insert(id, command)),
                None => self.ping(Ping::AfterPublishing(command.ticket, command.due)),
            }
        }
    }

    fn send_subscriptions(&mut self) {
        if self.wanted.is_empty() {
            return;
        }
        for filters in mem::take(&mut self.wanted).chunks(FILTERS_PER_PACKET) {
            let id = self.next_id();
            self.output.extend(packet::subscribe(self.negotiated.version, id, filters));
            self.subscribing.insert(id, filters.into());
        }
        self.ping(Ping::AfterSubscribing);
    }

    /// A server answers in order, so the reply says that all before it has been dealt with.
    fn ping(&mut self, purpose: Ping) {
        self.output.extend(packet::ping());
        self.pings.push_back(purpose);
    }

    fn next_id(&mut self) -> u16 {
        self.last_id = self.last_id % u16::MAX + 1;
        self.last_id
    }
}
