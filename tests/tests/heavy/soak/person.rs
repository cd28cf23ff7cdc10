//! The person's hands. Every press goes into the history, with bounds that hold on any machine.

use std::time::Duration;

use end_to_end::Keys;
use end_to_end::keys::{NO, YES, note_off, note_on};
use protocol::status::{GrantKind, Phase, Wants};
use protocol::{ClientMessage, Status};

use super::calls::CHECK;
use super::history::{Press, Shown, Touch, text_of};
use super::world::World;

const CONTROL: u8 = 0xB0;
const MOD_WHEEL: u8 = 1;
const SUSTAIN: u8 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Button {
    Yes,
    Slam,
    No,
    Pedal,
}

impl Button {
    fn bytes(self) -> ([u8; 3], [u8; 3]) {
        match self {
            Self::Yes => (note_on(YES), note_off(YES)),
            Self::Slam => ([0x90, YES, 127], note_off(YES)),
            Self::No => (note_on(NO), note_off(NO)),
            Self::Pedal => ([CONTROL, SUSTAIN, 127], [CONTROL, SUSTAIN, 0]),
        }
    }

    fn is_down(self, status: &Status) -> bool {
        status.input.as_ref().is_some_and(|input| match self {
            Self::Pedal => input.pedal_down,
            _ => input.keys_down.contains(&self.bytes().0[1]),
        })
    }
}

/// A press that is under way.
#[must_use]
pub struct Finger {
    button: Button,
    pub press: Press,
    /// The console is counting it towards a hold.
    pub is_holding: bool,
}

impl Finger {
    /// Moves the wheel, presses, and waits until the broker has heard it.
    pub fn down(world: &mut World, button: Button) -> Self {
        let (began, wheel) = (world.now(), world.random.u8(..128));
        world.broker.send(&[[CONTROL, MOD_WHEEL, wheel], button.bytes().0].concat());
        // A press answers only what was shown from its start to its end, so also at this moment.
        let status = world.wait_for("a key to be down", |it| button.is_down(it));
        let touch = match button {
            Button::Yes | Button::Pedal => Touch::Clean,
            Button::Slam => Touch::Slam,
            Button::No => Touch::NotYes,
        };
        let degrees = (10.0 + 160.0 * f64::from(wheel) / 127.0).round() as u8;
        let (frozen, shown) = (Duration::ZERO, shown(&status));
        let press = Press { began, ended: began, frozen, touch, shown, degrees };
        Self { button, press, is_holding: is_in(&status, Phase::Holding) }
    }

    /// Keeps it down for as long as the question asks.
    pub fn hold_on(self, world: &mut World) -> Self {
        if matches!(&self.press.shown, Shown::Request { text, .. } if text.starts_with(CHECK)) {
            world.pass(Duration::from_millis(1700));
        }
        world.wait_for("the hold to end", |it| !is_in(it, Phase::Holding));
        self
    }

    /// Sends something after which this press must not count.
    pub fn spoil(mut self, world: &mut World, midi: &[u8]) -> Self {
        world.broker.send(midi);
        self.press.touch = Touch::NotYes;
        self
    }

    pub fn up(self, world: &mut World) {
        self.lift(world);
        self.finish(world);
    }

    /// Releases it, at once.
    pub fn lift(&self, world: &mut World) {
        world.broker.send(&self.button.bytes().1);
    }

    /// Waits until the broker, which may be a new one, has no such key down.
    pub fn finish(self, world: &mut World) {
        world.wait_for("a key to be up", |it| !self.button.is_down(it));
        let ended = world.now();
        world.history.presses.push(Press { ended, ..self.press });
    }
}

/// Says yes, as it should be said.
pub fn approve(world: &mut World, button: Button) {
    Finger::down(world, button).hold_on(world).up(world);
}

/// Waits a while for a question that is armed. Meanwhile it stands guard or drives, for any who ask.
pub fn next_question(world: &mut World) -> Option<Wants> {
    let awaits_key = |it: &Status| {
        it.grants
            .iter()
            .any(|grant| matches!(grant.kind, GrantKind::AwaitingKey | GrantKind::Teleop))
    };
    let status =
        world.hope_for(Duration::from_secs(4), |it| awaits_key(it) || is_in(it, Phase::Ready))?;
    if awaits_key(&status) {
        let (finger, length) = (Finger::down(world, Button::Yes), world.some(300..900));
        world.pass(length);
        finger.up(world);
        for teleop in status.grants.iter().filter(|grant| grant.kind == GrantKind::Teleop) {
            let halt = ClientMessage::Halt { device: Some(teleop.device.clone()) };
            let _ = world.host.console.client().call(&halt);
        }
        return None;
    }
    status.gesture.map(|gesture| gesture.wants)
}

fn is_in(status: &Status, phase: Phase) -> bool {
    status.gesture.is_some_and(|gesture| gesture.phase == phase)
}

fn shown(status: &Status) -> Shown {
    match status.queue.first().zip(status.front.as_ref()) {
        _ if status.estop => Shown::Stop,
        Some((waiting, front)) => {
            Shown::Request { id: waiting.id.0, text: text_of(&front.summary).into() }
        }
        None => Shown::Nothing,
    }
}
