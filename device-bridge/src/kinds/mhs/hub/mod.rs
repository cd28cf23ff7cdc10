//! Which device is on which connection. It does no I/O and reads no clock.

mod admission;

use std::collections::BTreeMap;
use std::mem;

use protocol::device::bridge::{Command, FromBridge};
use protocol::device::{Description, Reason, Report};

use super::KIND;
use super::events::{Event, Output, PeerId};
use super::session::Session;
use crate::os::Time;

#[derive(Debug)]
pub struct Hub {
    /// Goes before each device's own id.
    prefix: String,
    address: String,
    /// Stands for the hub on the broker's list until a device has come.
    placeholder: Option<String>,
    /// These three are by the broker's id.
    sessions: BTreeMap<String, (Session, Description)>,
    gone_since: BTreeMap<String, Time>,
    nerves: BTreeMap<String, PeerId>,
    out: Vec<Output>,
}

impl Hub {
    pub fn new(name: Option<&str>, address: &str) -> Self {
        let id = name.unwrap_or(KIND);
        let description = Description::default().with_id(id).with_kind(KIND).with_address(address);
        let problem = "no MHS device has dialled in yet; start one, or check its ssh -R";
        let register =
            FromBridge::Register { description: description.into(), problem: Some(problem.into()) };
        Self {
            prefix: name.map(|name| format!("{name}.")).unwrap_or_default(),
            address: address.into(),
            placeholder: Some(id.into()),
            sessions: BTreeMap::new(),
            gone_since: BTreeMap::new(),
            nerves: BTreeMap::new(),
            out: vec![Output::Broker(register)],
        }
    }

    /// Takes all the commands that are waiting, since a stop overtakes those before it.
    pub fn command(&mut self, now: Time, commands: Vec<(String, Command)>) {
        for (index, (id, command)) in commands.iter().enumerate() {
            let stops = commands[index..].iter().filter_map(|(other, later)| match later {
                Command::Stop { emergency, .. } if other == id => Some(*emergency),
                _ => None,
            });
            match self.sessions.get_mut(id) {
                Some((session, _)) => session.at(now).command(command.clone(), stops.max()),
                None => self.out.extend(offline(id, command).map(Output::Broker)),
            }
        }
        self.collect(now);
    }

    pub fn handle(&mut self, now: Time, event: Event) {
        match event {
            Event::Dialled(peer, first, time) => self.admit(now, peer, first, time),
            Event::Hello(peer, device) => self.pair(now, peer, &device),
            Event::Heard(peer, message) => {
                if let Some(session) = self.on(peer) {
                    session.at(now).hear(message);
                }
            }
            Event::Sensed(peer, samples) => {
                if let Some(session) = self.on_nerve(peer) {
                    session.at(now).sense(samples);
                }
            }
            Event::Lost(peer, cause) => {
                if let Some(session) = self.on(peer) {
                    session.at(now).end(None, &cause);
                }
                if let Some(session) = self.on_nerve(peer) {
                    session.at(now).change_nerve(None);
                }
                self.nerves.retain(|_, nerve| *nerve != peer);
            }
        }
        self.collect(now);
    }

    pub fn deadline(&self) -> Option<Time> {
        self.sessions.values().map(|(session, _)| session.deadline()).min()
    }

    pub fn advance(&mut self, now: Time) {
        let sessions = self.sessions.values_mut().map(|(session, _)| session);
        let due = sessions.filter(|session| session.deadline() <= now);
        due.for_each(|session| session.at(now).advance());
        self.collect(now);
    }

    pub fn take_output(&mut self) -> Vec<Output> {
        mem::take(&mut self.out)
    }

    fn on(&mut self, peer: PeerId) -> Option<&mut Session> {
        self.sessions.values_mut().map(|(session, _)| session).find(|session| session.peer == peer)
    }

    fn on_nerve(&mut self, peer: PeerId) -> Option<&mut Session> {
        let (id, _) = self.nerves.iter().find(|(_, nerve)| **nerve == peer)?;
        Some(&mut self.sessions.get_mut(id)?.0)
    }

    /// Gathers what the sessions have said, and shows those that have ended as offline.
    fn collect(&mut self, now: Time) {
        self.sessions.retain(|id, (session, description)| {
            self.out.append(&mut session.out);
            let Some(cause) = &session.ended else { return true };
            let problem = format!("{cause}; it is back when it dials in again");
            let (description, problem) = (mem::take(description).into(), Some(problem));
            self.out.push(Output::Broker(FromBridge::Register { description, problem }));
            self.out.extend(session.last_words().map(Output::Broker));
            self.gone_since.insert(id.clone(), now);
            false
        });
    }
}

fn offline(id: &str, command: &Command) -> Option<FromBridge> {
    match *command {
        Command::Run { job, .. } | Command::Control { job, .. } => {
            let why = format!("{id} is not connected. Try again when it has dialled in.");
            Some(FromBridge::Report { job, report: Report::rejected(Reason::Offline, why) })
        }
        Command::Stop { stop, .. } => {
            let problem = Some("it is not connected".into());
            Some(FromBridge::Stopped { device: id.into(), stop, problem })
        }
        _ => None,
    }
}
