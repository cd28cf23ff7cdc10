//! The few MQTT packets that the bridge sends, in versions 5 and 3.1.1.

use std::fmt;

use super::login::Login;

pub const CONNECT: u8 = 1;
pub const CONNACK: u8 = 2;
pub const PUBLISH: u8 = 3;
pub const PUBACK: u8 = 4;
pub const SUBSCRIBE: u8 = 8;
pub const SUBACK: u8 = 9;
pub const UNSUBSCRIBE: u8 = 10;
pub const PINGREQ: u8 = 12;
pub const PINGRESP: u8 = 13;
pub const DISCONNECT: u8 = 14;

/// Reason codes from here up are refusals.
pub const FIRST_REFUSAL: u8 = 0x80;
pub const NOT_AUTHORIZED: u8 = 0x87;

const QOS_1: u8 = 0b10;
const KEEP_ALIVE_SECS: u16 = 30;
/// A property list that keeps the server from holding a command over 3 s for an absent device.
const EXPIRES_SOON: [u8; 6] = [5, 0x02, 0, 0, 0, 3];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Version {
    V3 = 4,
    #[default]
    V5 = 5,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::V5 { "MQTT 5" } else { "MQTT 3.1.1" })
    }
}

/// Always with a clean session, so that the server keeps nothing of ours across a disconnect.
pub fn connect(version: Version, client_id: &str, login: &Login) -> Vec<u8> {
    let flags =
        u8::from(login.user.is_some()) << 7 | u8::from(login.password.is_some()) << 6 | 0b10;
    let mut body = Body::default().text("MQTT").bytes(&[version as u8, flags]);
    body = body.number(KEEP_ALIVE_SECS).properties(version, &[0]).text(client_id);
    let fields = login.user.iter().chain(&login.password);
    fields.fold(body, |body, field| body.text(field)).seal(CONNECT, 0)
}

/// A command, which is never retained. With an `id` it is acknowledged.
pub fn publish(version: Version, id: Option<u16>, topic: &str, payload: &str) -> Vec<u8> {
    let body = id.into_iter().fold(Body::default().text(topic), Body::number);
    let body = body.properties(version, &EXPIRES_SOON).bytes(payload.as_bytes());
    body.seal(PUBLISH, id.map_or(0, |_| QOS_1))
}

/// At QoS 0: a server drops what exceeds its queue for QoS 1, and a home has thousands of topics.
pub fn subscribe(version: Version, id: u16, filters: &[String]) -> Vec<u8> {
    let body = Body::default().number(id).properties(version, &[0]);
    filters.iter().fold(body, |body, filter| body.text(filter).bytes(&[0])).seal(SUBSCRIBE, QOS_1)
}

pub fn unsubscribe(version: Version, id: u16, filter: &str) -> Vec<u8> {
    Body::default().number(id).properties(version, &[0]).text(filter).seal(UNSUBSCRIBE, QOS_1)
}

pub fn ping() -> Vec<u8> {
    Body::default().seal(PINGREQ, 0)
}

#[derive(Default)]
struct Body(Vec<u8>);

impl Body {
    fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    fn number(self, number: u16) -> Self {
        self.bytes(&number.to_be_bytes())
    }

    fn text(self, text: &str) -> Self {
        let length = text.len().try_into().expect("topics and logins are bounded when read");
        self.number(length).bytes(text.as_bytes())
    }

    fn properties(self, version: Version, list: &[u8]) -> Self {
        if version == Version::V5 { self.bytes(list) } else { self }
    }

    fn seal(self, kind: u8, flags: u8) -> Vec<u8> {
        let (mut packet, mut length) = (vec![kind << 4 | flags], self.0.len());
        while length > 0x7f {
            packet.push(length as u8 | 0x80);
            length >>= 7;
        }
        packet.push(length as u8);
        packet.extend(self.0);
        packet
    }
}
