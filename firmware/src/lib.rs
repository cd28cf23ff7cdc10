//! The firmware's own C core in a simulated car. Internal to midi-agent-console: this library may
//! change at any time.
//!
//! ```
//! use std::time::Duration;
//!
//! let mut car = midi_console_firmware::Simulator::new();
//! assert!(car.take_output().starts_with(b"! BOOT"));
//! car.receive(b"1 DRIVE 120 120 500\n");
//! car.advance(Duration::from_millis(600));
//! assert_eq!(car.take_output(), b"1 OK\n! DRIVE_DONE\n");
//! assert!((car.pose().x - 0.1).abs() < 1e-9);
//! ```

mod ffi;
mod physics;
mod simulator;
mod sketches;

pub use physics::{Pose, SPEED_PER_PWM, TRACK};
pub use simulator::Simulator;
pub use sketches::SKETCH_FILES;
