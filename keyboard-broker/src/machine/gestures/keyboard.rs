//! One input: which of its keys are down, and what each one means under its profile.

use std::collections::{BTreeMap, BTreeSet};

use profiles::{Control, Layout, Profile};
use protocol::gestures::{SENSING_TIMEOUT, SLAM_VELOCITY};
use protocol::status;

use crate::machine::lights::Trust;
use crate::machine::{InputInfo, Time};
use crate::midi_message::{Message, PEDAL_DOWN_FROM, PEDAL_UP_BELOW};

/// Channel 10, counted from 0.
const PAD_CHANNEL: u8 = 9;
/// Distances from an end. They are far apart, so that a trembling finger reaches it only once.
const STRIP_REACHES_END: u16 = 256;
const STRIP_LEAVES_END: u16 = 4096;
const BEND_AT_REST: u16 = 8192;
const MAX_CONTROLS_SHOWN: usize = 128;
const BEND_MAX: u16 = 16383;

/// A key, a pad or the pedal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::machine) enum Button {
    Key { note: u8, channel: u8 },
    Pad(u8),
    Pedal,
}

impl Button {
    pub fn is_c(self) -> bool {
        matches!(self, Self::Key { note, .. } if white_key_number(note) == Some(1))
    }
}

/// What a message did to the input.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::machine) enum Touch {
    Down {
        button: Button,
        velocity: u8,
    },
    /// A note-on for a key that is down already: its note-off was lost, or no finger is on it.
    DownAgain,
    Up(Button),
    /// A strip or knob is now this far along, from 0 to 1. The pitch strip may have hit its bottom.
    Slid {
        control: Control,
        position: f64,
        /// The end that the pitch strip has just reached.
        reached: Option<End>,
    },
    /// The pitch strip has jumped back to its middle, as it does when the finger lifts.
    Rested,
    Cancelled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::machine) enum End {
    Bottom,
    Top,
}

/// What a key says to a yes-or-no question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::machine) enum Side {
    Yes,
    No,
    /// A white key left of the split, or a pad that is not marked.
    Neither,
}

#[derive(Debug)]
pub(in crate::machine) struct Keyboard {
    pub info: InputInfo,
    keys_down: BTreeSet<Button>,
    pedal_down: bool,
    strip_at: Option<End>,
    controls: BTreeMap<Control, u16>,
    /// A keyboard that has sent active sensing counts as gone if it is silent until this time.
    pub silent_at: Option<Time>,
    /// That time has come, and it has not been heard since.
    pub has_lapsed: bool,
    pub trust: Trust,
    /// Whether a note has come on the channel of drum pads, and whether one has come on another.
    has_sent_drums: bool,
    has_sent_keys: bool,
}

impl Keyboard {
    pub fn new(info: InputInfo) -> Self {
        Self {
            info,
            keys_down: BTreeSet::new(),
            pedal_down: false,
            strip_at: None,
            controls: BTreeMap::new(),
            silent_at: None,
            has_lapsed: false,
            trust: Trust::NotYet,
            has_sent_drums: false,
            has_sent_keys: false,
        }
    }

    pub fn hear(&mut self, now: Time, message: Message) -> Option<Touch> {
        self.has_lapsed &= message == Message::CancelKeys;
        if self.silent_at.is_some() || message == Message::ActiveSensing {
            self.silent_at = Some(now + SENSING_TIMEOUT);
        }
        let has_keys = self.info.has_keys();
        let counts = |channel| has_keys && (channel != PAD_CHANNEL || self.info.profile.use_pads);
        match message {
            Message::NoteOn { channel, note, velocity } => {
                let pad = self.pad(channel, note);
                let button = pad.or(counts(channel).then_some(Button::Key { note, channel }));
                self.has_sent_drums |= has_keys && button.is_none();
                self.has_sent_keys |= button.is_some() && pad.is_none();
                let button = button?;
                Some(if self.keys_down.insert(button) {
                    Touch::Down { button, velocity }
                } else {
                    Touch::DownAgain
                })
            }
            Message::NoteOff { channel, note } => {
                let button = self.pad(channel, note).unwrap_or(Button::Key { note, channel });
                self.keys_down.remove(&button).then_some(Touch::Up(button))
            }
            Message::ControlChange { channel, number, value } if counts(channel) => {
                self.move_control(number, value)
            }
            Message::PitchBend { channel, value } if counts(channel) => {
                let (end, distance) = match value < BEND_AT_REST {
                    true => (End::Bottom, value),
                    false => (End::Top, BEND_MAX - value),
                };
                let was_there = self.strip_at == Some(end);
                let reach = if was_there { STRIP_LEAVES_END } else { STRIP_REACHES_END };
                self.strip_at = (distance < reach).then_some(end);
                self.controls.insert(Control::PitchBend, value);
                let position = f64::from(value) / f64::from(BEND_MAX);
                let reached = self.strip_at.filter(|_| !was_there);
                let slid = Touch::Slid { control: Control::PitchBend, position, reached };
                Some(if value == BEND_AT_REST { Touch::Rested } else { slid })
            }
            Message::CancelKeys => {
                self.keys_down.clear();
                self.pedal_down = false;
                Some(Touch::Cancelled)
            }
            _ => None,
        }
    }

    /// On a controller with no keys every pad counts, since any three are a stop.
    fn pad(&self, channel: u8, note: u8) -> Option<Button> {
        let pads = self.info.pads().filter(|pads| pads.channel == channel + 1)?;
        (!self.info.profile.has_keys() || pads.sessions.contains(&note))
            .then_some(Button::Pad(note))
    }

    /// The number of the session's pad, if `button` is one.
    pub fn session_pad(&self, button: Button) -> Option<u8> {
        let sessions = &self.info.pads()?.sessions;
        Some(sessions.iter().position(|&note| button == Button::Pad(note))? as u8)
    }

    /// Whether it can ever say yes.
    pub fn can_answer(&self) -> bool {
        self.info.has_keys() || (!self.info.profile.has_keys() && self.trust != Trust::Never)
    }

    pub fn problem(&self) -> Option<String> {
        (self.has_sent_drums && !self.has_sent_keys).then(|| {
            format!(
                "\"{}\" has sent notes only on channel 10, where drum pads send, and they do not count. If those \
                 were its keys, set it to another channel, or run `midi-console learn --wizard --out mine.json --use`",
                self.info.name
            )
        })
    }

    fn move_control(&mut self, number: u8, value: u8) -> Option<Touch> {
        self.controls.insert(Control::Change(number), value.into());
        let profile = &self.info.profile;
        if profile.pedal() == Some(number) {
            return self.move_pedal(if profile.reversed_pedal { 127 - value } else { value });
        }
        let (control, position) = (Control::Change(number), f64::from(value) / 127.0);
        is_slider(profile, control).then_some(Touch::Slid { control, position, reached: None })
    }

    pub fn is_down(&self, button: Button) -> bool {
        if button == Button::Pedal { self.pedal_down } else { self.keys_down.contains(&button) }
    }

    /// Where the pitch strip is, from -1 to 1.
    pub fn bend(&self) -> f64 {
        let value = self.controls.get(&Control::PitchBend).unwrap_or(&BEND_AT_REST);
        f64::from(*value) / f64::from(BEND_AT_REST) - 1.0
    }

    /// By the split note, even in the layout that goes by colours alone.
    pub fn is_on_right_half(&self, note: u8) -> bool {
        note >= self.info.profile.split_note
    }

    pub fn is_slam(&self, velocity: u8) -> bool {
        velocity >= SLAM_VELOCITY && !self.info.profile.fixed_velocity && self.info.has_keys()
    }

    fn move_pedal(&mut self, value: u8) -> Option<Touch> {
        let was_down = self.pedal_down;
        self.pedal_down = value >= if was_down { PEDAL_UP_BELOW } else { PEDAL_DOWN_FROM };
        match (was_down, self.pedal_down) {
            (false, true) => Some(Touch::Down { button: Button::Pedal, velocity: 0 }),
            (true, false) => Some(Touch::Up(Button::Pedal)),
            _ => None,
        }
    }

    /// Keys and pads.
    pub fn count_down(&self) -> usize {
        self.keys_down.len()
    }

    fn notes_down(&self) -> impl Iterator<Item = u8> {
        self.keys_down.iter().filter_map(|button| match button {
            Button::Key { note, .. } => Some(*note),
            Button::Pad(_) | Button::Pedal => None,
        })
    }

    /// Octave buttons move every note and send nothing, so a key's colour is all that is sure.
    /// That is why a no goes by colour alone: no shift can turn it into a yes.
    pub fn side(&self, button: Button) -> Side {
        match (button, self.info.pads()) {
            (Button::Key { note, .. }, _) if white_key_number(note).is_none() => Side::No,
            (Button::Key { note, .. }, _) if self.split().is_some_and(|split| note < split) => {
                Side::Neither
            }
            (Button::Key { .. } | Button::Pedal, _) => Side::Yes,
            (Button::Pad(note), Some(pads)) if pads.no.contains(&note) => Side::No,
            (Button::Pad(note), Some(pads))
                if pads.yes.contains(&note) && self.trust == Trust::Full =>
            {
                Side::Yes
            }
            (Button::Pad(_), _) => Side::Neither,
        }
    }

    fn split(&self) -> Option<u8> {
        let profile = &self.info.profile;
        (profile.layout == Layout::Halves && self.info.has_keys()).then_some(profile.split_note)
    }

    pub fn status(&self) -> status::Input {
        let controls = self.info.profile.controls.iter().take(MAX_CONTROLS_SHOWN);
        let controls = controls.map(|(name, control)| {
            (protocol::text::line(name, 64), self.controls.get(control).copied())
        });
        status::Input::default()
            .with_name(&self.info.name)
            .with_verified(self.info.verified)
            .with_on_screen(self.info.on_screen)
            .with_pads_only(!self.info.has_keys())
            .with_profile(protocol::text::line(&self.info.profile.name, 200))
            .with_split_note(self.split())
            .with_range(self.info.profile.range)
            .with_keys_down(self.notes_down().collect::<Vec<_>>())
            .with_pedal_down(self.pedal_down)
            .with_controls(controls.collect::<BTreeMap<_, _>>())
    }
}

/// Whether a control is a strip or knob. The rest are switches, or the fine halves of others.
pub(in crate::machine) fn is_slider(profile: &Profile, control: Control) -> bool {
    match control {
        Control::Change(number) if profile.pedal() == Some(number) => false,
        Control::PitchBend | Control::Change(1..=31 | 70..=95 | 102..) => true,
        Control::Change(64..70) => false,
        Control::Change(_) => profile.controls.values().any(|named| *named == control),
    }
}

/// 1 for C up to 7 for B, in any octave; none for a black key.
pub(in crate::machine) fn white_key_number(note: u8) -> Option<u8> {
    [0, 2, 4, 5, 7, 9, 11]
        .into_iter()
        .zip(1..)
        .find(|(step, _)| *step == note % 12)
        .map(|(_, number)| number)
}
