//! Stands between the broker, the server and the model of the home. It does no I/O and reads no
//! clock: commands, packets and `now` go in; messages, bytes and one deadline come out.

mod commands;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::mem;

use protocol::device::bridge::FromBridge;
use protocol::device::{Description, StopAction};
use protocol::text;

use super::announcements::Announcements;
use super::call::Call;
use super::decoder::Incoming;
use super::discovery::{Change, Model, Options};
use super::session::{Negotiated, News, Session};
use super::stop::Stop;
use crate::os::Time;

#[derive(Debug, Default)]
pub struct Hub {
    model: Model,
    session: Option<Session>,
    announcements: Announcements,
    /// Stands for the server on the broker's list while there is a problem with it.
    placeholder: Description,
    problem: Option<String>,
    /// A subscription that the server denied on this connection.
    denied: Option<String>,
    /// The actions that move something, by device.
    motions: HashMap<String, Vec<String>>,
    calls: Vec<Call>,
    stops: BTreeMap<String, Stop>,
    outbox: Vec<FromBridge>,
}

impl Hub {
    pub fn new(id: &str, options: Options) -> Self {
        let placeholder = Description::default()
            .with_id(id)
            .with_kind("mqtt")
            .with_address(&options.address)
            .with_stop_action(StopAction::Keep);
        Self { model: Model::new(options), placeholder, ..Self::default() }
    }

    /// Devices stay offline until the server has said what it knows of them now.
    pub fn connect(&mut self, negotiated: Negotiated, now: Time) {
        let session = self.session.insert(Session::new(negotiated, now));
        let topics = self.model.topics().map(String::from);
        let filters = self.model.discovery_filters().into_iter().chain(topics);
        filters.for_each(|filter| session.subscribe(filter));
        self.announcements.doubt_all();
    }

    pub fn disconnect(&mut self, problem: String) {
        (self.session, self.denied) = (None, None);
        self.abandon(|_| true, "the connection to the MQTT server was lost");
        self.model.set_link_problem(Some(problem.clone()));
        self.show_problem(Some(problem));
    }

    /// Takes what one read brought. It fails if the server says goodbye.
    pub fn receive(&mut self, packets: Vec<Incoming>, now: Time) -> Result<(), String> {
        self.session.iter_mut().for_each(|session| session.hear_from_server(now));
        self.model.set_time(now);
        for packet in packets {
            match packet {
                Incoming::Message { topic, payload, is_retained } => {
                    if self.model.is_discovery(&topic) {
                        self.announcements.hear(&topic, &payload);
                    }
                    self.model.receive(&topic, &payload, is_retained);
                }
                Incoming::TooBig { topic, bytes } => {
                    tracing::warn!(
                        "{}: ignored, since it has {bytes} bytes",
                        text::line(&topic, 256)
                    );
                }
                Incoming::Disconnect { code } => {
                    return Err(format!("it hung up with code {code}"));
                }
                reply => {
                    if let Some(news) =
                        self.session.as_mut().and_then(|session| session.take_reply(reply))
                    {
                        self.take_news(news);
                    }
                }
            }
        }
        Ok(())
    }

    /// Passes on what has changed in the home, in about `room` messages, and says if there is more.
    /// The rest waits in the model, where a newer state replaces an older one.
    pub fn pass_on_changes(&mut self, room: usize) -> bool {
        // Retained messages are on their way, and each would register its device once more.
        if self.session.as_ref().is_some_and(Session::is_catching_up) {
            return false;
        }
        while self.outbox.len() < room {
            let Some(change) = self.model.poll_change() else { return false };
            self.apply(change);
        }
        true
    }

    /// The bytes for the server, or why to hang up on it.
    pub fn poll_output(&mut self, now: Time) -> Result<Vec<u8>, &'static str> {
        self.session.as_mut().map_or(Ok(Vec::new()), |session| session.poll_output(now))
    }

    pub fn take_messages(&mut self) -> Vec<FromBridge> {
        mem::take(&mut self.outbox)
    }

    pub fn deadline(&self) -> Option<Time> {
        let calls = self.calls.iter().map(|call| call.due);
        let stops = self.stops.values().filter_map(|stop| stop.due);
        calls.chain(stops).chain(self.session.as_ref().map(Session::deadline)).min()
    }

    fn take_news(&mut self, news: News) {
        match news {
            News::Receipt(ticket, refusal) => {
                let calls = self.calls.iter_mut().map(|call| &mut call.delivery);
                let stops = self.stops.values_mut().filter_map(|stop| stop.delivery.as_mut().ok());
                for delivery in calls.chain(stops) {
                    delivery.take_receipt(ticket, refusal, &mut self.model);
                }
            }
            News::Denied(filter) => _ = self.denied.get_or_insert(filter),
            News::CaughtUp => {
                for topic in self.announcements.take_cleared() {
                    self.model.receive(&topic, &[], true);
                }
                self.model.set_link_problem(None);
                self.show_problem(self.denied.as_ref().map(|filter| {
                    format!(
                        "the MQTT server denied a subscription to {filter}; let this user read it"
                    )
                }));
            }
        }
    }

    fn show_problem(&mut self, problem: Option<String>) {
        if self.problem == problem {
            return;
        }
        problem.iter().for_each(|problem| tracing::warn!("{problem}"));
        self.problem = problem.clone();
        self.outbox.push(match problem {
            Some(_) => {
                FromBridge::Register { description: self.placeholder.clone().into(), problem }
            }
            None => FromBridge::Remove { device: self.placeholder.id.clone() },
        });
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Subscribe(topic) => {
                if let Some(session) = &mut self.session {
                    session.subscribe(topic);
                }
            }
            Change::Unsubscribe(topic) => {
                // Discovery may need the very same subscription.
                if let Some(session) =
                    self.session.as_mut().filter(|_| !self.model.is_discovery(&topic))
                {
                    session.unsubscribe(&topic);
                }
            }
            Change::Register(description, problem) => {
                self.abandon(|id| id == description.id, "the device has changed or gone offline");
                let motions = description.actions.iter().filter(|action| action.moves);
                let motions = motions.map(|action| action.name.clone()).collect();
                self.motions.insert(description.id.clone(), motions);
                self.outbox.push(FromBridge::Register { description, problem });
            }
            Change::State(device, state) => self.outbox.push(FromBridge::State { device, state }),
            Change::Remove(device) => {
                self.abandon(|id| id == device, "the device is no longer announced");
                self.motions.remove(&device);
                self.stops.remove(&device);
                self.outbox.push(FromBridge::Remove { device });
            }
            Change::Complaint(complaint) => tracing::warn!("{complaint}"),
        }
    }
}
