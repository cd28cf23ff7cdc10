//! Follows the publishes of one call or stop until the server has answered each.

use super::discovery::{Model, Verdict, Write};
use super::packet::NOT_AUTHORIZED;
use super::session::{Session, Ticket};
use crate::os::Time;

#[derive(Debug)]
pub struct Delivery {
    write: Write,
    ticket: Ticket,
    taken: usize,
    refusals: Vec<u8>,
}

#[derive(Debug)]
pub enum Progress {
    OnItsWay,
    Refused(Refusal),
    Taken(Verdict),
}

#[derive(Debug)]
pub struct Refusal {
    code: u8,
    /// The server took some of the publishes.
    pub is_partial: bool,
}

impl Delivery {
    pub fn start(write: Write, model: &mut Model, session: &mut Session, now: Time) -> Self {
        model.note_sent(&write);
        let ticket = session.publish(&write.publishes, now);
        Self { write, ticket, taken: 0, refusals: Vec::new() }
    }

    pub fn take_receipt(&mut self, ticket: Ticket, refusal: Option<u8>, model: &mut Model) {
        if ticket == self.ticket {
            if refusal.is_some() {
                model.note_refused(&self.write);
            }
            self.taken += usize::from(refusal.is_none());
            self.refusals.extend(refusal);
        }
    }

    /// No state counts before the last receipt: until then, a newer one may be behind it.
    pub fn progress(&self, model: &Model) -> Progress {
        match self.refusals.first() {
            _ if self.taken + self.refusals.len() < self.write.publishes.len() => {
                Progress::OnItsWay
            }
            Some(&code) => Progress::Refused(Refusal { code, is_partial: self.taken > 0 }),
            None => Progress::Taken(model.verdict(&self.write)),
        }
    }

    pub fn only_echoes(&self) -> bool {
        self.write.only_echoes
    }

    /// Whether it is a stop with nothing to send, for a cover that only seems to be at rest.
    pub fn is_idle(&self) -> bool {
        self.write.presumes_rest && self.write.publishes.is_empty()
    }

    /// Why a part of a stop was not sent.
    pub fn shortfall(&self) -> Option<&'static str> {
        self.write.shortfall
    }
}

impl Refusal {
    pub fn is_denial(&self) -> bool {
        self.code == NOT_AUTHORIZED
    }

    /// To follow "the" or "The".
    pub fn cause(&self) -> String {
        let what = if self.is_partial { "a part of the command" } else { "the command" };
        match self.is_denial() {
            true => {
                format!("MQTT server denied {what}; its ACL must let this user write the topic")
            }
            false => format!("MQTT server refused {what} with code {}; see its log", self.code),
        }
    }
}
