//! Turns the server's bytes into packets. A message that is too big is skipped as it arrives.

use super::packet::{CONNACK, DISCONNECT, PINGRESP, PUBACK, PUBLISH, SUBACK, Version};

/// Room for the largest message that discovery reads, with its topic.
const MAX_PACKET: usize = 17 * 1024 * 1024;
/// Holds any topic, and any packet that is not a message.
const MAX_HEAD: usize = 128 * 1024;
const RECEIVE_MAXIMUM: u8 = 0x21;
const MAXIMUM_QOS: u8 = 0x24;

#[derive(Debug, Clone, PartialEq)]
pub enum Incoming {
    /// `window` is how many publishes may await their acknowledgement; 0 if none is given any.
    ConnAck {
        code: u8,
        window: u16,
    },
    Message {
        topic: String,
        payload: Vec<u8>,
        is_retained: bool,
    },
    TooBig {
        topic: String,
        bytes: usize,
    },
    PubAck {
        id: u16,
        code: u8,
    },
    SubAck {
        id: u16,
        codes: Vec<u8>,
    },
    Pong,
    Disconnect {
        code: u8,
    },
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Malformed;

#[derive(Debug)]
pub struct Decoder {
    version: Version,
    buffer: Vec<u8>,
    /// Where the next packet starts. It is beyond the buffer while one is skipped.
    start: usize,
}

impl Decoder {
    pub fn new(version: Version) -> Self {
        Self { version, buffer: Vec::new(), start: 0 }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.extend(bytes);
        let used = self.start.min(self.buffer.len());
        if used > 0 {
            self.buffer.drain(..used);
            self.buffer.shrink_to(MAX_HEAD);
            self.start -= used;
        }
    }

    pub fn next(&mut self) -> Result<Option<Incoming>, Malformed> {
        let waiting = self.buffer.get(self.start..).unwrap_or_default();
        let mut reader = Reader(waiting);
        let Some((header, length)) = reader.byte().zip(reader.length()) else {
            return if waiting.len() < 5 { Ok(None) } else { Err(Malformed) };
        };
        if header >> 4 != PUBLISH && length > MAX_HEAD {
            return Err(Malformed);
        }
        let (header_bytes, is_too_big) = (waiting.len() - reader.0.len(), length > MAX_PACKET);
        let Some(body) = reader.take(if is_too_big { MAX_HEAD } else { length }) else {
            return Ok(None);
        };
        let packet = match is_too_big {
            true => Reader(body).text().map(|topic| Incoming::TooBig { topic, bytes: length }),
            false => parse(self.version, header, Reader(body)),
        };
        self.start += header_bytes + length;
        packet.map(Some).ok_or(Malformed)
    }
}

fn parse(version: Version, header: u8, mut body: Reader<'_>) -> Option<Incoming> {
    Some(match header >> 4 {
        CONNACK => {
            let code = body.take(2)?[1];
            // A refusal may be in the older version's form, which has no properties.
            let has_window = code == 0 && version == Version::V5;
            let window = if has_window { window(body.properties(version)?)? } else { 0 };
            Incoming::ConnAck { code, window }
        }
        PUBLISH => {
            let (topic, has_id) = (body.text()?, header & 0b110 != 0);
            body.take(if has_id { 2 } else { 0 })?;
            body.properties(version)?;
            Incoming::Message { topic, payload: body.0.into(), is_retained: header & 1 != 0 }
        }
        PUBACK => Incoming::PubAck { id: body.number()?, code: body.byte().unwrap_or(0) },
        SUBACK => {
            let id = body.number()?;
            body.properties(version)?;
            Incoming::SubAck { id, codes: body.0.into() }
        }
        PINGRESP => Incoming::Pong,
        DISCONNECT => Incoming::Disconnect { code: body.byte().unwrap_or(0) },
        _ => Incoming::Other,
    })
}

/// A property's id gives its size, so each that a CONNACK may hold has to be known to be skipped.
fn window(mut properties: Reader<'_>) -> Option<u16> {
    let mut window = u16::MAX;
    while let Some(id) = properties.byte() {
        match id {
            RECEIVE_MAXIMUM => window = window.min(properties.number()?),
            MAXIMUM_QOS => window = if properties.byte()? == 0 { 0 } else { window },
            0x25 | 0x28..=0x2a => _ = properties.take(1)?,
            0x13 | 0x22 => _ = properties.take(2)?,
            0x11 | 0x27 => _ = properties.take(4)?,
            0x12 | 0x15 | 0x16 | 0x1a | 0x1c | 0x1f => _ = properties.text()?,
            0x26 => _ = (properties.text()?, properties.text()?),
            _ => return None,
        }
    }
    Some(window)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn byte(&mut self) -> Option<u8> {
        Some(self.take(1)?[0])
    }

    fn number(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes([self.byte()?, self.byte()?]))
    }

    fn length(&mut self) -> Option<usize> {
        let mut length = 0;
        for shift in [0, 7, 14, 21] {
            let byte = self.byte()?;
            length |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(length);
            }
        }
        None
    }

    fn text(&mut self) -> Option<String> {
        let length = self.number()?.into();
        Some(String::from_utf8_lossy(self.take(length)?).into())
    }

    fn properties(&mut self, version: Version) -> Option<Self> {
        let length = if version == Version::V5 { self.length()? } else { 0 };
        self.take(length).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::kinds::mqtt::packet;

    fn decode(version: Version, bytes: &[u8], chunk: usize) -> Result<Vec<Incoming>, Malformed> {
        let (mut decoder, mut packets) = (Decoder::new(version), Vec::new());
        for chunk in bytes.chunks(chunk) {
            decoder.feed(chunk);
            while let Some(packet) = decoder.next()? {
                packets.push(packet);
            }
            assert!(decoder.buffer.len() < 2 * MAX_HEAD);
        }
        Ok(packets)
    }

    #[test]
    fn a_huge_message_is_skipped_and_not_stored() {
        let huge = packet::publish(Version::V3, None, "big", &"x".repeat(MAX_PACKET));
        let packets = decode(Version::V3, &[huge, vec![0xd0, 0]].concat(), 50_000);
        let too_big = Incoming::TooBig { topic: "big".into(), bytes: MAX_PACKET + 5 };
        assert_eq!(packets, Ok(vec![too_big, Incoming::Pong]));
    }

    #[test]
    fn a_greeting_gives_the_window_or_an_old_servers_refusal() {
        for (bytes, code, window) in [
            (&[0x20, 9, 0, 0, 6, 0x22, 0, 10, 0x21, 0, 20][..], 0, 20),
            (&[0x20, 8, 0, 0, 5, 0x24, 0, 0x21, 0, 20], 0, 0),
            (&[0x20, 2, 0, 1], 1, 0),
        ] {
            assert_eq!(decode(Version::V5, bytes, 1), Ok(vec![Incoming::ConnAck { code, window }]));
        }
    }

    proptest! {
        #[test]
        fn a_message_survives_any_cutting(payload in ".{0,200}", id: Option<u16>, chunk in 1..99usize) {
            for version in [Version::V3, Version::V5] {
                let bytes = packet::publish(version, id, "a/b", &payload);
                let (topic, payload) = ("a/b".into(), payload.clone().into());
                let message = Incoming::Message { topic, payload, is_retained: false };
                prop_assert_eq!(decode(version, &bytes, chunk), Ok(vec![message]));
            }
        }

        #[test]
        fn noise_reads_the_same_however_it_is_cut(noise: Vec<u8>, chunk in 1..9usize) {
            prop_assert_eq!(decode(Version::V5, &noise, chunk), decode(Version::V5, &noise, 999));
        }
    }
}
