//! A controller's lit pads: where they are, and the messages that light them.

use serde::{Deserialize, Serialize};

use crate::data_file::{self, Mistake};

/// Pads are named by their notes. Channels count from 1, as makers' manuals do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pads {
    /// Which of the device's MIDI ports they are on, from 0.
    pub port: u8,
    /// Where presses come from.
    pub channel: u8,
    /// A note-on on one of these lights a pad, with the colour as its velocity.
    pub steady_channel: u8,
    pub pulse_channel: u8,
    #[serde(default)]
    pub colours: Palette,
    /// Gives the pads to us, and gives them back.
    #[serde(default)]
    pub enter: Hex,
    #[serde(default)]
    pub leave: Hex,
    /// In the order in which sessions get them.
    pub sessions: Vec<u8>,
    /// Only a controller with no keys has these.
    #[serde(default)]
    pub yes: Vec<u8>,
    #[serde(default)]
    pub no: Vec<u8>,
    /// They fill up during a hold.
    #[serde(default)]
    pub progress: Vec<u8>,
}

/// The default is the one that Novation and Akai share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Palette {
    pub dim: u8,
    pub white: u8,
    pub red: u8,
    pub amber: u8,
    pub green: u8,
    pub blue: u8,
}

impl Default for Palette {
    fn default() -> Self {
        Self { dim: 1, white: 3, red: 5, amber: 9, green: 21, blue: 45 }
    }
}

/// MIDI messages, written like `9F 0C 7F`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hex(pub Vec<u8>);

impl Pads {
    pub fn all(&self) -> impl Iterator<Item = u8> {
        [&self.sessions, &self.yes, &self.no, &self.progress].into_iter().flatten().copied()
    }

    pub(crate) fn mistake(&self) -> Option<Mistake> {
        let notes = Vec::from_iter(self.all());
        let is_single = |(at, note): (usize, &u8)| *note < 128 && !notes[..at].contains(note);
        let channels = [self.channel, self.steady_channel, self.pulse_channel];
        let Palette { dim, white, red, amber, green, blue } = self.colours;
        let colours = [dim, white, red, amber, green, blue];
        data_file::first_broken([
            (
                "channel",
                channels.iter().all(|channel| (1..=16).contains(channel)),
                "use channels from 1 to 16",
            ),
            (
                "colours",
                colours.iter().all(|colour| (1..128).contains(colour)),
                "use numbers from 1 to 127",
            ),
            (
                "sessions",
                !self.sessions.is_empty() && notes.iter().enumerate().all(is_single),
                "give at least one note, up to 127, and give no pad two jobs",
            ),
            (
                "yes",
                self.yes.is_empty() == self.no.is_empty(),
                "give pads for both yes and no, or for neither",
            ),
            (
                "port",
                self.port > 0 || !self.yes.is_empty(),
                "beside keys, the pads need a port of their own",
            ),
        ])
    }
}

impl TryFrom<String> for Hex {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = text.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).ok());
        let bytes = bytes
            .collect::<Option<Vec<u8>>>()
            .filter(|bytes| bytes.first().is_none_or(|&status| status >= 0x80));
        bytes.map(Self).ok_or(r#"write whole MIDI messages in hex, like "9F 0C 7F""#)
    }
}

impl From<Hex> for String {
    fn from(Hex(bytes): Hex) -> Self {
        Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02X}"))).join(" ")
    }
}
