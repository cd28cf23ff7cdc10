//! Keyboards, robots and boards as data, so that a new one needs a JSON file and no code.
//! This library is internal to midi-agent-console, and may change at any time.
//!
//! | type | describes | built in from | used by |
//! |---|---|---|---|
//! | [`Profile`] | a keyboard: its USB ids, its split, its [`Control`]s and its [`Pads`] | `keyboards/` | the broker |
//! | [`Robot`] | a ROS 2 robot: its topics and limits | `robots/` | the bridge |
//! | [`Board`] | a microcontroller: how to build for it and flash it | `boards/` | the toolchains |
//!
//! **A file with a mistake is refused whole**, with its line and the fix. `data_file` does that for
//! all three, and reads a person's file just as it reads a built-in one.

mod board;
mod control;
mod data_file;
mod keyboard;
mod pads;
mod robot;
mod usb;

pub use board::{Avr, Board, Chip};
pub use control::Control;
pub use data_file::Error;
pub use keyboard::{Layout, Profile};
pub use pads::{Pads, Palette};
pub use robot::{CommandType, FeedbackType, Robot};
pub use usb::{UsbId, UsbPattern};
