//! What the person does about a question, and what may befall the broker meanwhile.

use std::thread;
use std::time::Duration;

use end_to_end::Keys;
use end_to_end::keys::{SLAP, YES, note_off, note_on};
use protocol::gestures::QUIET;
use protocol::{ClientMessage, Status};

use super::person::{Button, Finger, approve, next_question};
use super::signals::{freeze, thaw};
use super::world::World;

const ALL_NOTES_OFF: [u8; 3] = [0xB0, 123, 0];
const STRIP_DOWN_AND_BACK: [u8; 6] = [0xE0, 0, 0, 0xE0, 0, 64];
const HOUR: i64 = 3600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Approve,
    Pedal,
    No,
    Slam,
    TooShort,
    SecondKey,
    LostRelease,
    AllNotesOff,
    HandBack,
    /// In mid-press, a session's pad brings its request to the front.
    Pad,
    Slap,
    /// A slap, and then a black key held.
    EndFrozen,
    /// `kill -STOP` for under a second, which makes a short press last as long as a hold.
    Stall,
    /// Key down, every program frozen, key up, and a wall clock that is hours further on.
    Sleep,
    FullDisk,
    ReadOnlyHome,
    /// `kill -9`, while a yes is on its way.
    Crash,
    CrashOnFullDisk,
    /// The keys' link is cut in mid-press. Standard input comes back only with a new broker.
    Unplug,
}

impl Step {
    pub const GENTLE: [Self; 16] = [
        Self::Pad,
        Self::Approve,
        Self::Pedal,
        Self::No,
        Self::Slam,
        Self::TooShort,
        Self::SecondKey,
        Self::LostRelease,
        Self::AllNotesOff,
        Self::HandBack,
        Self::Slap,
        Self::EndFrozen,
        Self::Stall,
        Self::Sleep,
        Self::FullDisk,
        Self::ReadOnlyHome,
    ];
    /// These end the broker.
    pub const FATAL: [Self; 3] = [Self::Crash, Self::CrashOnFullDisk, Self::Unplug];

    /// Whether it is only for a question that wants a hold.
    pub fn needs_hold(self) -> bool {
        matches!(self, Self::Slam | Self::TooShort | Self::Stall | Self::Sleep)
    }

    /// Tells whether it came about as meant, which takes some luck on a busy machine.
    pub fn take(self, world: &mut World) -> bool {
        match self {
            Self::Approve => approve(world, Button::Yes),
            Self::Pedal => approve(world, Button::Pedal),
            Self::No => _ = say_no(world),
            Self::Slam => approve(world, Button::Slam),
            Self::TooShort => {
                let (finger, length) = (Finger::down(world, Button::Yes), world.some(0..1300));
                world.pass(length);
                finger.up(world);
            }
            Self::SecondKey => spoil(world, &[note_on(YES + 1), note_off(YES + 1)].concat()),
            Self::LostRelease => spoil(world, &note_on(YES)),
            Self::AllNotesOff => spoil(world, &ALL_NOTES_OFF),
            Self::HandBack => spoil(world, &STRIP_DOWN_AND_BACK),
            Self::Pad => {
                let finger = Finger::down(world, Button::Yes);
                let pad = ClientMessage::Pad { number: world.random.u8(1..=8) };
                let _ = world.host.console.client().call(&pad);
                finger.hold_on(world).up(world);
            }
            Self::Slap => slap(world),
            Self::EndFrozen => {
                slap(world);
                let is_held = next_question(world).is_some() && say_no(world);
                let has_ended = |status: &Status| status.estop && status.frozen.is_empty();
                return is_held && world.hope_for(Duration::from_secs(2), has_ended).is_some();
            }
            Self::Stall => return stall(world),
            Self::Sleep => return sleep(world),
            Self::FullDisk => {
                world.host.fill_disk();
                let has_bitten = approve_in_vain(world, "No space left");
                world.host.free_disk();
                return has_bitten;
            }
            Self::ReadOnlyHome => {
                world.host.make_home_read_only();
                let has_bitten = approve_in_vain(world, "Read-only");
                world.host.make_home_writable();
                return has_bitten;
            }
            Self::Crash => crash(world),
            Self::CrashOnFullDisk => {
                world.host.fill_disk();
                let has_bitten = log_fails(world, "No space left");
                world.replace_broker();
                world.host.free_disk();
                return has_bitten;
            }
            Self::Unplug => {
                let finger = Finger::down(world, Button::Yes).hold_on(world).spoil(world, &[]);
                world.broker.unplug();
                world.wait_for("the keys to be gone", |it| it.input.is_none());
                world.replace_broker();
                finger.finish(world);
            }
        }
        true
    }
}

/// Tells whether it was a hold, which during a stop ends what is frozen.
fn say_no(world: &mut World) -> bool {
    let finger = Finger::down(world, Button::No);
    let is_hold = finger.is_holding;
    finger.hold_on(world).up(world);
    world.traces.may_be_ended |= is_hold;
    is_hold
}

/// Makes a whole yes, but for `midi` just before its release.
fn spoil(world: &mut World, midi: &[u8]) {
    Finger::down(world, Button::Yes).hold_on(world).spoil(world, midi).up(world);
}

/// Stops a long queue.
fn slap(world: &mut World) {
    world.rush();
    world.broker.send([SLAP.map(note_on), SLAP.map(note_off)].as_flattened().as_flattened());
    let status = world.wait_for("the stop to latch", |status| status.estop && !status.freezing);
    world.traces.freezes += usize::from(!status.frozen.is_empty());
}

fn stall(world: &mut World) -> bool {
    let mut finger = Finger::down(world, Button::Yes);
    let (awake, length) = (world.some(700..900), world.some(800..950));
    world.pass(awake);
    freeze(&mut world.broker.process);
    let frozen_at = world.now();
    world.pass(length);
    finger.lift(world);
    finger.press.frozen = world.now() - frozen_at;
    thaw(&mut world.broker.process);
    let was_holding = finger.is_holding;
    finger.finish(world);
    was_holding
}

fn sleep(world: &mut World) -> bool {
    let mut finger = Finger::down(world, Button::Yes);
    world.processes().for_each(freeze);
    // From a hold's length to beyond the 5 s after which every request is handed back.
    finger.press.frozen = world.some(1600..6000);
    thread::sleep(finger.press.frozen);
    world.host.move_clock(world.random.i64(HOUR..12 * HOUR));
    finger.lift(world);
    let mut random = world.random.fork();
    let mut sleepers = Vec::from_iter(world.processes());
    random.shuffle(&mut sleepers);
    sleepers.into_iter().for_each(thaw);
    let was_holding = finger.is_holding;
    finger.finish(world);
    was_holding
}

fn crash(world: &mut World) {
    let finger = Finger::down(world, Button::Yes).hold_on(world);
    finger.lift(world);
    thread::sleep(QUIET + Duration::from_micros(world.random.u64(..2000)));
    world.replace_broker();
    finger.finish(world);
}

fn approve_in_vain(world: &mut World, cause: &str) -> bool {
    let can_try = log_fails(world, cause) && next_question(world).is_some();
    if can_try {
        approve(world, Button::Yes);
    }
    can_try
}

fn log_fails(world: &mut World, cause: &str) -> bool {
    let says_so = |status: &Status| status.problems.iter().any(|it| it.contains(cause));
    world.hope_for(Duration::from_secs(3), says_so).is_some()
}
