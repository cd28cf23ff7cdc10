//! Feetech's packets, and the registers of an STS3215 that we use.
//!
//! A packet is `FF FF ID LENGTH CODE PARAMETERS CHECKSUM`. We send only the two instructions that
//! address several servos at once. A write gets no reply, and a read gets one from each servo.

use std::ops::Range;

use super::calibration::Joint;

pub const SYNC_READ: u8 = 0x82;
pub const SYNC_WRITE: u8 = 0x83;
const EVERYONE: u8 = 0xfe;
const HEADER: [u8; 2] = [0xff, 0xff];

pub const MIN_POSITION: usize = 9;
pub const MAX_POSITION: usize = 11;
const HOMING_OFFSET: usize = 31;
const MODE: usize = 33;
pub const TORQUE: usize = 40;
pub const GOAL: usize = 42;
pub const POSITION: usize = 56;
pub const SPEED: usize = 58;
pub const TEMPERATURE: usize = 63;
pub const CURRENT: usize = 69;

/// What is read of each servo in every round.
pub const READ: Range<usize> = MIN_POSITION..CURRENT + 2;
const AMPS_PER_UNIT: f64 = 0.0065;

/// What a servo has said of itself. Positions are in steps, of which a turn has 4096.
#[derive(Debug, Clone, Copy)]
pub struct Servo {
    /// The calibration that LeRobot has stored in it.
    pub stored: Joint,
    /// In any other mode, a goal is a speed or a distance.
    pub goes_to_positions: bool,
    pub has_torque: bool,
    pub goal: i32,
    pub position: i32,
    pub is_turning: bool,
    pub celsius: u8,
    pub amps: f64,
}

impl Servo {
    /// Whether `joint` is its own calibration, and one by which it can be moved.
    pub fn fits(&self, joint: Joint) -> bool {
        joint == self.stored && self.goes_to_positions && joint.reach() > 0.0
    }

    /// None unless `data` is the whole of [`READ`].
    pub fn parse(data: &[u8]) -> Option<Self> {
        let byte = |register: usize| data[register - READ.start];
        let word = |register| i32::from(u16::from_le_bytes([byte(register), byte(register + 1)]));
        // A negative number has its size in the low bits, and one bit for its sign.
        let signed = |register, sign_bit: u8| {
            let size = word(register) & ((1 << sign_bit) - 1);
            if word(register) >> sign_bit & 1 == 1 { -size } else { size }
        };
        (data.len() == READ.len()).then(|| Self {
            stored: Joint {
                homing_offset: signed(HOMING_OFFSET, 11),
                range_min: word(MIN_POSITION),
                range_max: word(MAX_POSITION),
            },
            goes_to_positions: byte(MODE) == 0,
            has_torque: byte(TORQUE) == 1,
            goal: signed(GOAL, 15),
            position: signed(POSITION, 15),
            is_turning: signed(SPEED, 15) != 0,
            celsius: byte(TEMPERATURE),
            amps: f64::from(signed(CURRENT, 15).abs()) * AMPS_PER_UNIT,
        })
    }
}

pub struct Packet {
    pub id: u8,
    /// An instruction, or in a reply the servo's alarms.
    pub code: u8,
    pub parameters: Vec<u8>,
}

impl Packet {
    pub fn bytes(&self) -> Vec<u8> {
        let body =
            [&[self.id, self.parameters.len() as u8 + 2, self.code], &self.parameters[..]].concat();
        [&HEADER, &body[..], &[checksum(&body)]].concat()
    }

    /// Takes the first whole packet out of `input`, along with any noise before it.
    pub fn take(input: &mut Vec<u8>) -> Option<Self> {
        let at = |start: usize| {
            let [id @ ..=EVERYONE, length, ..] = *input[start..].strip_prefix(&HEADER)? else {
                return None;
            };
            let end = start + 4 + usize::from(length);
            let [_, _, code, ref parameters @ .., sum] = *input.get(start + 2..end)? else {
                return None;
            };
            let is_whole = sum == checksum(&input[start + 2..end - 1]);
            is_whole.then(|| (end, Self { id, code, parameters: parameters.into() }))
        };
        let (end, packet) = (0..input.len()).find_map(at)?;
        input.drain(..end);
        Some(packet)
    }
}

pub fn read_all() -> Vec<u8> {
    let parameters = vec![READ.start as u8, READ.len() as u8, 1, 2, 3, 4, 5, 6];
    Packet { id: EVERYONE, code: SYNC_READ, parameters }.bytes()
}

/// Gives each of these joints its goal. Some firmware then switches the torque on by itself.
pub fn write_goals(goals: impl IntoIterator<Item = (usize, i32)>) -> Vec<u8> {
    write(
        GOAL,
        goals.into_iter().map(|(joint, goal)| (joint, (goal.clamp(0, 4095) as u16).to_le_bytes())),
    )
}

pub fn write_torque(is_on: bool) -> Vec<u8> {
    write(TORQUE, (0..6).map(|joint| (joint, [is_on.into()])))
}

/// Nothing at all if there are no `values`.
fn write<const SIZE: usize>(
    register: usize,
    values: impl Iterator<Item = (usize, [u8; SIZE])>,
) -> Vec<u8> {
    let mut parameters = vec![register as u8, SIZE as u8];
    parameters.extend(values.flat_map(|(joint, value)| [joint as u8 + 1].into_iter().chain(value)));
    if parameters.len() == 2 {
        Vec::new()
    } else {
        Packet { id: EVERYONE, code: SYNC_WRITE, parameters }.bytes()
    }
}

fn checksum(body: &[u8]) -> u8 {
    !body.iter().fold(0, |sum: u8, byte| sum.wrapping_add(*byte))
}
