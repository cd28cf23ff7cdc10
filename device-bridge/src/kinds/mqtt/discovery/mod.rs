//! A [`Model`] of the devices on an MQTT server, with no I/O and no clock: messages go in, and
//! [`Change`]s come out.
//!
//! 1. [`formats`] reads a discovery message of Home Assistant, Zigbee2MQTT or Tasmota into an
//!    announcement. That lists [entities](entity), such as a light, each with [points](point), such
//!    as its brightness.
//! 2. [`sources`] groups the announcements that are of one physical [`device`].
//! 3. The [`roster`] gives each device an id, follows its topics through [`feeds`], and works out
//!    what the broker has yet to be told.
//! 4. [`mod@write`] turns a call into publishes, and judges whether the state has shown it since.
//! 5. [`motion`] follows what is moving, which decides what a [`stop`] may send.
//!
//! Anyone who can publish on the server writes this input, so its sizes, topics and names are all
//! checked, and no template is ever run.

mod availability;
mod complaints;
mod device;
mod entity;
mod feeds;
mod formats;
mod ids;
mod motion;
mod names;
mod offer;
mod point;
mod roster;
mod sources;
mod stop;
mod template;
#[cfg(test)]
mod tests;
mod topics;
mod wiring;
mod write;

use protocol::device::{Description, Reason, Report, StopAction, Values};
use protocol::text;

use self::complaints::Complaints;
use self::roster::Roster;
use self::sources::Sources;
pub use self::write::{Verdict, Write};
use crate::os::Time;

const MAX_STATE_PAYLOAD: usize = 256 * 1024;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The server, with no secrets, for each device's description.
    pub address: String,
    /// Where Home Assistant's discovery is, usually `homeassistant`.
    pub discovery_prefix: String,
    /// Zigbee2MQTT's base topic, usually `zigbee2mqtt`.
    pub zigbee_topic: String,
    /// Also shows configuration and diagnostic entities, read-only.
    pub all_entities: bool,
}

/// Something for the server, the broker or the log to hear.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Subscribe(String),
    Unsubscribe(String),
    /// A device, and why it is offline if it is. Its `State` comes next.
    Register(Box<Description>, Option<String>),
    State(String, Values),
    Remove(String),
    /// The one line that a bad message costs, safe to show.
    Complaint(String),
}

#[derive(Debug, Default)]
pub struct Model {
    options: Options,
    reader: formats::Reader,
    sources: Sources,
    roster: Roster,
    complaints: Complaints,
}

impl Model {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// The fixed filters that discovery needs.
    pub fn discovery_filters(&self) -> Vec<String> {
        self.options.filters()
    }

    /// Every state and availability topic now in use, to subscribe again after a reconnect.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.roster.feeds().topics()
    }

    pub fn is_discovery(&self, topic: &str) -> bool {
        self.options.discovery(topic).is_some()
    }

    /// Dates the messages and the commands that follow.
    pub fn set_time(&mut self, now: Time) {
        self.roster.motions.set_time(now);
    }

    pub fn receive(&mut self, topic: &str, payload: &[u8], retained: bool) {
        let outcome = match self.options.discovery(topic) {
            Some(format) => {
                self.reader.read(format, (topic, payload), &self.options, &mut self.sources)
            }
            None => self.roster.feeds().matching(topic).iter().try_for_each(|followed| {
                let payload = formats::text_of(payload, MAX_STATE_PAYLOAD)?;
                self.roster.hear(followed, payload, retained);
                Ok(())
            }),
        };
        if let Err(mistake) = outcome {
            self.complaints.make(topic, payload, &format!("ignored, since {mistake}"));
        }
    }

    /// Changes are merged until they are polled, so that a burst registers each device once.
    pub fn poll_change(&mut self) -> Option<Change> {
        let changed = self.sources.take_changed();
        if !changed.is_empty() {
            self.roster.rebuild(changed, &self.sources, &self.options, &mut self.complaints);
        }
        self.roster.poll_change().or_else(|| self.complaints.pop().map(Change::Complaint))
    }

    /// The changes that bring the broker up to date on `device`, ahead of other devices' turns.
    pub fn hasten(&mut self, device: &str) -> Vec<Change> {
        self.roster.hasten(device)
    }

    /// A problem with the server's link makes every device offline until it is None again.
    pub fn set_link_problem(&mut self, problem: Option<String>) {
        self.roster.set_link_problem(problem);
    }

    /// What to publish for a call, or why not.
    #[expect(clippy::result_large_err, reason = "the report is sent on, and a call is rare")]
    pub fn write(&self, device: &str, action: &str, args: &Values) -> Result<Write, Report> {
        let offline = |why: &str| Report::rejected(Reason::Offline, about(device, why));
        let invalid = |why: &str| Report::rejected(Reason::Invalid, about(device, why));
        let parts = &self.roster.reachable(device).map_err(offline)?.parts;
        let part = parts.iter().find(|part| part.action.as_deref() == Some(action));
        let entity = part.ok_or_else(|| invalid("it has no such action"))?.entity();
        let feeds = self.roster.feeds();
        if let Some(problem) = entity.availability.problem(feeds) {
            return Err(offline(problem));
        }
        let mut write = Write::new(feeds.now());
        write.add(entity, args, feeds).map_err(|mistake| invalid(&mistake))?;
        Ok(write)
    }

    /// What to publish for a stop action, which may be nothing, or why the device cannot do it.
    /// A device that is said to be offline is switched off all the same.
    pub fn stop(&self, device: &str, action: StopAction) -> Result<Write, String> {
        let roster = &self.roster;
        stop::write(roster.reachable(device)?, action, roster.feeds(), &roster.motions)
    }

    /// Must follow each write that is published, since the next stop depends on it.
    pub fn note_sent(&mut self, write: &Write) {
        for (motor, effect) in &write.effects {
            self.roster.motions.note_sent(motor, *effect);
        }
    }

    pub fn note_refused(&mut self, write: &Write) {
        write.effects.iter().for_each(|(motor, _)| self.roster.motions.note_refused(motor));
    }

    /// Judges only by messages that are not retained and came after `write` was made.
    pub fn verdict(&self, write: &Write) -> Verdict {
        write.verdict(self.roster.feeds())
    }
}

fn about(device: &str, why: &str) -> String {
    format!("Nothing was sent to {}: {why}.", text::line(device, 100))
}
