//! The core and the physics, kept in step.

use std::time::Duration;
use std::{iter, mem};

use crate::Pose;
use crate::ffi::Core;

/// A car that runs the real firmware. It does no I/O and reads no clock.
#[derive(Debug)]
pub struct Simulator {
    core: Core,
    now_ms: u128,
    pose: Pose,
    output: Vec<u8>,
}

impl Simulator {
    /// A car that powered up at time zero, and has `! BOOT` waiting in its output.
    pub fn new() -> Self {
        let mut car =
            Self { core: Core::new(), now_ms: 0, pose: Pose::default(), output: Vec::new() };
        car.collect_output();
        car
    }

    /// Runs up to `now` since power-up, in whole milliseconds. The outcome does not depend on how
    /// the time is divided between calls, and a time that has passed changes nothing.
    pub fn advance(&mut self, now: Duration) {
        while self.now_ms < now.as_millis() {
            if self.core.is_settled() {
                self.now_ms = now.as_millis();
            } else {
                self.pose.drive(self.core.motors(), 0.001);
                self.now_ms += 1;
            }
            // Cut to 32 bits, so that it wraps around like a real board's clock.
            self.core.advance(self.now_ms as u32);
        }
        self.collect_output();
    }

    /// Hands the board bytes from the host, at the time of the last [`advance`](Self::advance).
    pub fn receive(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.core.receive(byte);
            self.collect_output();
        }
    }

    /// The lines that the board has sent since the last call.
    pub fn take_output(&mut self) -> Vec<u8> {
        mem::take(&mut self.output)
    }

    pub fn pose(&self) -> Pose {
        self.pose
    }

    /// Where each servo is now, in degrees.
    pub fn servos(&self) -> [f64; 2] {
        self.core.servo_millidegrees().map(|angle| f64::from(angle) / 1000.0)
    }

    /// The LED's red, green and blue.
    pub fn led(&self) -> [u8; 3] {
        self.core.led()
    }

    /// Whether a wheel or a servo is turning. The watchdog can run out while none is.
    pub fn is_moving(&self) -> bool {
        self.core.is_moving()
    }

    fn collect_output(&mut self) {
        self.output.extend(iter::from_fn(|| self.core.take_byte()));
    }
}

impl Default for Simulator {
    fn default() -> Self {
        Self::new()
    }
}
