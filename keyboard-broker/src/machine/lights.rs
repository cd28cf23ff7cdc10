//! The lit pads of each controller.
//!
//! **A light message looks like a press**, since both are note-ons. So a controller is first sent a
//! probe, and its pads say yes only once that has not come back. Whatever repeats a message of ours
//! is discarded, and a controller that echoes goes dark and says yes no more.
//!
//! Only what has changed is sent, and nothing while an earlier write is under way, so a slow port
//! builds up no backlog.

use std::collections::BTreeMap;
use std::time::Duration;

use profiles::{Pads, Palette};
use protocol::gestures::HOLD;
use protocol::session::{Colour, Pad};

use super::{Context, Effect, InputId, InputInfo, Time};
use crate::midi_message::{Message, Parser};

const NOTE_ON: u8 = 0x90;
const OFF: u8 = 0;
/// No finger presses this softly, and no pad is ever lit with it otherwise.
const PROBE_COLOUR: u8 = 2;
/// USB answers in milliseconds.
const PROBE_WAIT: Duration = Duration::from_millis(300);
/// A message that comes back later than this, and is no longer lit, is not known again.
const ECHO_WITHIN: Duration = Duration::from_secs(2);
/// A session can go idle with no event.
const LOOK_EVERY: Duration = Duration::from_secs(60);

/// What there is to show.
#[derive(Debug, Default)]
pub(super) struct Picture {
    pub sessions: Vec<Pad>,
    pub is_stopped: bool,
    /// How long a key or a pad has been down, towards a hold.
    pub held: Duration,
}

#[derive(Debug, Default)]
pub(super) struct Lights {
    controllers: BTreeMap<InputId, Controller>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    /// It is as we found it.
    Dark,
    /// Until this time, which is known once the probe has been written.
    Probing(Option<Time>),
    Lit,
    Echoes,
}

#[derive(Debug)]
struct Controller {
    name: String,
    pads: Pads,
    state: State,
    is_writing: bool,
    /// The last message to each pad that is not dark.
    shown: BTreeMap<u8, [u8; 3]>,
    /// The note-ons that were sent lately, each with the time of its writing.
    sent: Vec<(Message, Option<Time>)>,
    /// One repeat can be a press that happens to have a colour's velocity. Two are an echo.
    repeated_at: Option<Time>,
}

impl Lights {
    pub fn connect(&mut self, cx: &mut Context, input: InputId, info: &InputInfo) {
        self.disconnect(cx, input);
        let controller = |pads: &Pads| Controller {
            name: info.name.clone(),
            pads: pads.clone(),
            state: State::Dark,
            is_writing: false,
            shown: BTreeMap::new(),
            sent: Vec::new(),
            repeated_at: None,
        };
        self.controllers
            .extend(info.pads().filter(|_| info.has_lights).map(|pads| (input, controller(pads))));
    }

    pub fn disconnect(&mut self, cx: &mut Context, input: InputId) {
        if let Some(mut controller) = self.controllers.remove(&input) {
            controller.give_back(cx, input, State::Dark);
        }
    }

    pub fn written(&mut self, now: Time, input: InputId) {
        let Some(controller) = self.controllers.get_mut(&input) else { return };
        controller.is_writing = false;
        controller.sent.iter_mut().for_each(|(_, at)| _ = at.get_or_insert(now));
        if controller.state == State::Probing(None) {
            controller.state = State::Probing(Some(now + PROBE_WAIT));
        }
    }

    /// Whether `message` repeats one of ours, and so must not count. It may come back on any input.
    pub fn is_echo(&mut self, cx: &mut Context, from: InputId, message: Message) -> bool {
        let mut is_echo = false;
        for (&input, controller) in &mut self.controllers {
            controller.sent.retain(|(_, at)| at.is_none_or(|at| cx.now < at + ECHO_WITHIN));
            let is_recent = controller.sent.iter().any(|(sent, _)| *sent == message);
            let is_lit = from == input
                && controller.shown.values().any(|light| note_ons(light).eq([message]));
            if !is_recent && !is_lit {
                continue;
            }
            is_echo = true;
            // A Launchkey confirms its change of mode by repeating it.
            if note_ons(&controller.pads.enter.0).any(|handshake| handshake == message) {
                continue;
            }
            let is_second =
                controller.repeated_at.replace(cx.now).is_some_and(|at| cx.now < at + ECHO_WITHIN);
            if is_second || matches!(controller.state, State::Probing(_)) {
                controller.give_back(cx, input, State::Echoes);
            }
        }
        is_echo
    }

    /// Whether a yes pad of this input counts. One that we never write to cannot echo.
    pub fn trust(&self, input: InputId) -> Trust {
        match self.controllers.get(&input).map(|controller| controller.state) {
            None | Some(State::Lit) => Trust::Full,
            Some(State::Dark | State::Probing(_)) => Trust::NotYet,
            Some(State::Echoes) => Trust::Never,
        }
    }

    pub fn next_deadline(&self, now: Time) -> Option<Time> {
        let deadline = |controller: &Controller| match controller.state {
            State::Probing(end) => end,
            State::Lit => Some(now + LOOK_EVERY),
            State::Dark | State::Echoes => None,
        };
        self.controllers.values().filter_map(deadline).min()
    }

    /// Brings each controller up to date. During a pause it is given back to other programs.
    pub fn update(&mut self, cx: &mut Context, is_paused: bool, picture: impl Fn() -> Picture) {
        for (&input, controller) in &mut self.controllers {
            if matches!(controller.state, State::Probing(Some(end)) if end <= cx.now) {
                controller.state = State::Lit;
            }
            let bytes = match controller.state {
                State::Probing(_) | State::Lit if is_paused => {
                    controller.give_back(cx, input, State::Dark);
                    continue;
                }
                _ if is_paused || controller.is_writing => continue,
                State::Dark => {
                    controller.state = State::Probing(None);
                    let probe = controller.steady(controller.pads.sessions[0], PROBE_COLOUR);
                    [controller.pads.enter.0.clone(), controller.show([probe])].concat()
                }
                State::Lit => controller.show(controller.paint(&picture())),
                State::Probing(_) | State::Echoes => continue,
            };
            controller.write(cx, input, bytes);
        }
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        let echoing =
            self.controllers.values().filter(|controller| controller.state == State::Echoes);
        echoing.map(|Controller { name, .. }| {
            format!(
                "\"{name}\" sends back what it is sent, so a light would pass for a press. Its lights \
                 are off, and its pads say no yes. Turn off its MIDI thru, and plug it in again"
            )
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    Full,
    NotYet,
    Never,
}

impl Controller {
    fn paint(&self, picture: &Picture) -> Vec<[u8; 3]> {
        let Pads { sessions, yes, no, progress, colours, pulse_channel, .. } = &self.pads;
        let session = |(number, &note): (usize, &u8)| {
            let pad = picture.sessions.iter().find(|pad| usize::from(pad.number) == number);
            Some(match pad {
                _ if picture.is_stopped => self.steady(note, colours.red),
                Some(pad) if pad.pulses => {
                    [NOTE_ON | (pulse_channel - 1), note, shade(colours, pad.colour)]
                }
                _ => self.steady(note, shade(colours, pad?.colour)),
            })
        };
        let filled = (picture.held.div_duration_f64(HOLD) * progress.len() as f64) as usize;
        let fill = if filled < progress.len() { colours.amber } else { colours.green };
        let marked = [
            (&yes[..], colours.green),
            (no, colours.red),
            (&progress[..filled.min(progress.len())], fill),
        ];
        let marked = marked
            .into_iter()
            .flat_map(|(notes, colour)| notes.iter().map(move |&note| self.steady(note, colour)));
        sessions.iter().enumerate().filter_map(session).chain(marked).collect()
    }

    fn steady(&self, note: u8, colour: u8) -> [u8; 3] {
        [NOTE_ON | (self.pads.steady_channel - 1), note, colour]
    }

    /// The messages that make `lights` all that is lit.
    fn show(&mut self, lights: impl IntoIterator<Item = [u8; 3]>) -> Vec<u8> {
        let wanted = BTreeMap::from_iter(lights.into_iter().map(|light| (light[1], light)));
        let before = std::mem::replace(&mut self.shown, wanted);
        let darkened = before.keys().filter(|note| !self.shown.contains_key(note));
        let changed = self.shown.values().filter(|light| before.get(&light[1]) != Some(light));
        darkened.map(|&note| self.steady(note, OFF)).chain(changed.copied()).flatten().collect()
    }

    /// It does not wait for an earlier write, since the port may be closed next.
    fn give_back(&mut self, cx: &mut Context, input: InputId, state: State) {
        if matches!(self.state, State::Probing(_) | State::Lit) {
            let bytes = [self.show([]), self.pads.leave.0.clone()].concat();
            self.write(cx, input, bytes);
            self.state = state;
        }
    }

    fn write(&mut self, cx: &mut Context, input: InputId, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            self.is_writing = true;
            self.sent.retain(|(_, at)| at.is_none_or(|at| cx.now < at + ECHO_WITHIN));
            self.sent.extend(note_ons(&bytes).map(|message| (message, None)));
            cx.effects.push(Effect::Lights(input, bytes));
        }
    }
}

/// A light that goes off comes back as a release, which says nothing of a pad that is up. No yes
/// pad goes off while it counts.
fn note_ons(bytes: &[u8]) -> impl Iterator<Item = Message> {
    let mut parser = Parser::default();
    let messages = bytes.iter().filter_map(move |&byte| parser.push(byte));
    messages.filter(|message| matches!(message, Message::NoteOn { .. }))
}

fn shade(palette: &Palette, colour: Colour) -> u8 {
    match colour {
        Colour::Blue => palette.blue,
        Colour::Amber => palette.amber,
        Colour::Red => palette.red,
        Colour::Green => palette.green,
        Colour::White => palette.white,
        _ => palette.dim,
    }
}
