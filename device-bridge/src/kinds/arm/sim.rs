//! Six simulated servos, calibrated, that speak the real bus's packets. They have no weight.

use std::future::pending;
use std::{io, mem};

use protocol::device::Description;

use super::bus::{self, Packet};
use super::calibration::{Calibration, Joint};
use crate::kinds::line::{Board, Wire};
use crate::os::{self, Time};

/// An STS3215's top speed, with no load.
const STEPS_A_SECOND: f64 = 3400.0;

pub const CALIBRATION: Calibration =
    Calibration([joint(1250), joint(1140), joint(1100), joint(1080), joint(1820), joint(600)]);

const fn joint(steps_to_each_side: i32) -> Joint {
    Joint {
        homing_offset: 0,
        range_min: 2048 - steps_to_each_side,
        range_max: 2048 + steps_to_each_side,
    }
}

pub struct Sim;

impl Board for Sim {
    type Wire = Servos;

    fn description(&self) -> Description {
        Description::default()
    }

    async fn open(&self) -> Result<Servos, String> {
        Ok(Servos::new())
    }
}

#[derive(Debug)]
pub struct Servos {
    pub registers: [[u8; bus::READ.end]; 6],
    replies: Vec<u8>,
    now: Time,
}

impl Servos {
    /// As after power-up: limp, in the middle of each range.
    pub fn new() -> Self {
        let mut servos =
            Self { registers: [[0; bus::READ.end]; 6], replies: Vec::new(), now: Time::ZERO };
        for (index, joint) in CALIBRATION.0.into_iter().enumerate() {
            servos.set(index, bus::MIN_POSITION, joint.range_min);
            servos.set(index, bus::MAX_POSITION, joint.range_max);
            servos.set(index, bus::POSITION, 2048);
            servos.registers[index][bus::TEMPERATURE] = 30;
        }
        servos
    }

    pub fn get(&self, joint: usize, register: usize) -> i32 {
        u16::from_le_bytes([self.registers[joint][register], self.registers[joint][register + 1]])
            .into()
    }

    pub fn set(&mut self, joint: usize, register: usize, value: i32) {
        self.registers[joint][register..][..2].copy_from_slice(&(value as u16).to_le_bytes());
    }

    /// Takes whole packets, and gives the replies.
    pub fn exchange(&mut self, now: Time, mut input: Vec<u8>) -> Vec<u8> {
        let most = (now.saturating_sub(self.now).as_secs_f64() * STEPS_A_SECOND) as i32;
        self.now = now;
        for joint in 0..6 {
            let (position, has_torque) =
                (self.get(joint, bus::POSITION), self.registers[joint][bus::TORQUE] == 1);
            let step = if has_torque {
                (self.get(joint, bus::GOAL) - position).clamp(-most, most)
            } else {
                0
            };
            self.set(joint, bus::POSITION, position + step);
            self.set(joint, bus::SPEED, step.abs());
        }
        let mut replies = Vec::new();
        while let Some(Packet { code, parameters, .. }) = Packet::take(&mut input) {
            let [start, size, ref rest @ ..] = parameters[..] else { continue };
            let range = usize::from(start)..usize::from(start + size);
            let is_read = code == bus::SYNC_READ;
            for part in rest.chunks(if is_read { 1 } else { 1 + range.len() }) {
                let registers = &mut self.registers[usize::from(part[0]) - 1][range.clone()];
                match is_read {
                    true => replies.extend(
                        Packet { id: part[0], code: 0, parameters: registers.into() }.bytes(),
                    ),
                    false => registers.copy_from_slice(&part[1..]),
                }
            }
        }
        replies
    }
}

impl Wire for Servos {
    async fn read(&mut self) -> io::Result<Vec<u8>> {
        if self.replies.is_empty() { pending().await } else { Ok(mem::take(&mut self.replies)) }
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let replies = self.exchange(os::now(), bytes.into());
        self.replies.extend(replies);
        Ok(())
    }
}
