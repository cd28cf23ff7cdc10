//! Turns a MIDI byte stream into messages.

use protocol::events::{EventKind, KeyEvent};

/// Far apart, so that a pedal that streams values around the middle does not flutter.
pub const PEDAL_DOWN_FROM: u8 = 64;
pub const PEDAL_UP_BELOW: u8 = 32;

/// The messages that the console has a use for. Channels count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Message {
    NoteOn {
        channel: u8,
        note: u8,
        velocity: u8,
    },
    NoteOff {
        channel: u8,
        note: u8,
    },
    ControlChange {
        channel: u8,
        number: u8,
        value: u8,
    },
    /// From 0 to 16383, at rest at 8192.
    PitchBend {
        channel: u8,
        value: u16,
    },
    /// "All notes off" or one of its kin: every key is up, but none was released.
    CancelKeys,
    ActiveSensing,
}

impl Message {
    /// The message as clients see it. Active sensing is not worth telling.
    pub fn to_event(self) -> Option<KeyEvent> {
        let (kind, channel, number, value) = match self {
            Self::NoteOn { channel, note, velocity } => {
                (EventKind::NoteOn, channel, note, velocity.into())
            }
            Self::NoteOff { channel, note } => (EventKind::NoteOff, channel, note, 0),
            Self::ControlChange { channel, number, value } => {
                (EventKind::Control, channel, number, value.into())
            }
            Self::PitchBend { channel, value } => (EventKind::PitchBend, channel, 0, value),
            Self::CancelKeys => (EventKind::AllNotesOff, 0, 0, 0),
            Self::ActiveSensing => return None,
        };
        Some(
            KeyEvent::default()
                .with_kind(kind)
                .with_channel(channel + 1)
                .with_number(number)
                .with_value(value),
        )
    }
}

/// Keeps running status, and a message that is split between reads.
#[derive(Debug, Default)]
pub struct Parser {
    /// None inside SysEx and other system messages, whose data is skipped.
    status: Option<u8>,
    first_data: Option<u8>,
}

impl Parser {
    pub fn push(&mut self, byte: u8) -> Option<Message> {
        match byte {
            0xFF => {
                *self = Self::default();
                Some(Message::CancelKeys)
            }
            // Real-time bytes may fall inside any other message.
            0xFE => Some(Message::ActiveSensing),
            0xF8.. => None,
            0x80.. => {
                *self = Self { status: (byte < 0xF0).then_some(byte), first_data: None };
                None
            }
            _ => self.data(byte),
        }
    }

    fn data(&mut self, byte: u8) -> Option<Message> {
        let status = self.status?;
        let Some(first) = self.first_data.take() else {
            self.first_data = Some(byte);
            return None;
        };
        let channel = status & 0x0F;
        match (status & 0xF0, first, byte) {
            (0x80, note, _) | (0x90, note, 0) => Some(Message::NoteOff { channel, note }),
            (0x90, note, velocity) => Some(Message::NoteOn { channel, note, velocity }),
            // 122 is local control, the one channel mode that leaves notes alone.
            (0xB0, 120 | 121 | 123.., _) => Some(Message::CancelKeys),
            (0xB0, number, value) => Some(Message::ControlChange { channel, number, value }),
            (0xE0, low, high) => {
                Some(Message::PitchBend { channel, value: u16::from(high) << 7 | u16::from(low) })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Message::*;
    use super::*;

    const ON: Message = NoteOn { channel: 0, note: 64, velocity: 80 };
    const OFF: Message = NoteOff { channel: 0, note: 64 };

    fn parse(bytes: &[u8]) -> Vec<Message> {
        let mut parser = Parser::default();
        bytes.iter().filter_map(|&byte| parser.push(byte)).collect()
    }

    #[test]
    fn running_status_and_velocity_zero() {
        assert_eq!(parse(&[0x90, 64, 80, 64, 0, 64, 80, 0x80, 64, 9]), [ON, OFF, ON, OFF]);
    }

    #[test]
    fn real_time_bytes_inside_a_message() {
        assert_eq!(parse(&[0x90, 0xF8, 64, 0xFE, 80]), [ActiveSensing, ON]);
    }

    #[test]
    fn data_of_other_messages_is_never_a_note() {
        for other in [
            &[0xF0, 64, 0, 64, 0, 0xF7, 64, 0][..],
            &[0xF2, 64, 0],
            &[0xD0, 64, 0, 64],
            &[0xA0, 64, 0],
        ] {
            assert_eq!(parse(&[&[0x90, 64, 80], other, &[0x80, 64, 0]].concat()), [ON, OFF]);
        }
        assert_eq!(parse(&[64, 80, 0x90, 64, 0x90, 64, 80]), [ON]);
    }

    #[test]
    fn channel_modes_and_bends() {
        let parsed = parse(&[0xB0, 120, 0, 123, 0, 0xFF, 0xE1, 0, 64]);
        assert_eq!(
            parsed,
            [CancelKeys, CancelKeys, CancelKeys, PitchBend { channel: 1, value: 8192 }]
        );
    }
}
