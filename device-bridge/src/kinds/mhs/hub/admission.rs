//! The first message of each channel.

use std::sync::Arc;

use protocol::device::bridge::FromBridge;
use protocol::device::{Description, name_mistake};
use protocol::text;
use serde_json::Value;

use super::{Hub, Output, PeerId};
use crate::kinds::mhs::document::{Document, PROTOCOL};
use crate::kinds::mhs::rpc::{self, Close, Incoming};
use crate::kinds::mhs::session::Session;
use crate::kinds::mhs::{offer, validation};
use crate::os::Time;

pub const MOST_DEVICES: usize = 64;

impl Hub {
    pub(super) fn admit(&mut self, now: Time, peer: PeerId, first: Incoming, time: f64) {
        let (request, params) = match first {
            Incoming::Request { id, method, params } if method == "mhs/register" => (id, params),
            other => {
                let id = if let Incoming::Request { id, .. } = other { Some(id) } else { None };
                let why = "the first message must be the request mhs/register";
                let error = rpc::error(id.as_deref(), rpc::NOT_A_REQUEST, why, &[]);
                return self.turn_away(peer, Some(error), Close::BadStart, why);
            }
        };
        if params["protocol"].as_str().is_some_and(|protocol| protocol != PROTOCOL) {
            let why = format!("this hub speaks only {PROTOCOL}");
            let error = rpc::error(Some(&request), rpc::BAD_VERSION, &why, &[]);
            return self.turn_away(peer, Some(error), Close::BadVersion, &why);
        }
        let (document, description) = match self.read(&params) {
            Ok(both) => both,
            Err(problems) => {
                let why = "the register document is not valid";
                let error = rpc::error(Some(&request), rpc::BAD_PARAMS, why, &problems);
                let why = format!("{why}: {}", problems.join("; "));
                return self.turn_away(peer, Some(error), Close::BadStart, &why);
            }
        };
        let id = description.id.clone();
        if !self.make_room(now, &id) {
            let why = format!("{MOST_DEVICES} devices are connected; start a second hub for {id}");
            return self.turn_away(peer, None, Close::Full, &why);
        }

        // Call ids start with it, so that a result of an earlier connection fits no call.
        let token = format!("{:x}.{peer}", time as u64);
        let welcome = rpc::reply(&request, rpc::welcome(&token, time));
        let mut session = Session::new(now, &id, peer, token, Arc::new(document));
        session.out.push(Output::Send(peer, welcome));
        session.change_nerve(self.nerves.get(&id).copied());
        let register =
            FromBridge::Register { description: description.clone().into(), problem: None };
        self.out.push(Output::Broker(register));
        self.sessions.insert(id, (session, description));
    }

    pub(super) fn pair(&mut self, now: Time, peer: PeerId, device: &str) {
        let id = format!("{}{device}", self.prefix);
        // Some may belong to devices that never register.
        if self.nerves.len() >= 2 * MOST_DEVICES && !self.nerves.contains_key(&id) {
            return self.turn_away(peer, None, Close::Full, "too many Nerve channels are open");
        }
        let older = self.nerves.insert(id.clone(), peer);
        self.out.extend(older.map(|older| Output::Close(older, Close::Replaced)));
        if let Some((session, _)) = self.sessions.get_mut(&id) {
            session.at(now).change_nerve(Some(peer));
        }
    }

    fn read(&self, params: &Value) -> Result<(Document, Description), Vec<String>> {
        let document = validation::parse(params)?;
        let id = format!("{}{}", self.prefix, document.device.id);
        if name_mistake(&id).is_some() {
            return Err(vec!["device.id: with the hub's --name it is over 64 characters".into()]);
        }
        let description =
            offer::describe(&document, &id, &self.address).map_err(|problem| vec![problem])?;
        Ok((document, description))
    }

    /// Ends whatever has `id` now, or else forgets the device that has been gone longest.
    fn make_room(&mut self, now: Time, id: &str) -> bool {
        if let Some((mut older, _)) = self.sessions.remove(id) {
            older.at(now).end(Some(Close::Replaced), Close::Replaced.cause());
            self.out.append(&mut older.out);
        }
        self.gone_since.remove(id);
        let is_full = self.sessions.len() + self.gone_since.len() >= MOST_DEVICES;
        let oldest = self.gone_since.iter().min_by_key(|(_, since)| **since).filter(|_| is_full);
        if let Some(device) = self.placeholder.take().or(oldest.map(|(id, _)| id.clone())) {
            self.gone_since.remove(&device);
            self.out.push(Output::Broker(FromBridge::Remove { device }));
        }
        self.sessions.len() < MOST_DEVICES
    }

    fn turn_away(&mut self, peer: PeerId, error: Option<String>, close: Close, why: &str) {
        self.out.extend(error.map(|error| Output::Send(peer, error)));
        self.out.push(Output::Close(peer, close));
        self.out.push(Output::Warn(format!("turned a device away: {}", text::line(why, 2000))));
    }
}
