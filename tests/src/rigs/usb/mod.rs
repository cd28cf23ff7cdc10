//! A USB keyboard, plugged into a real Linux kernel in QEMU.

mod keyboard;
mod machine;
pub mod user;

pub use keyboard::{Product, UsbKeyboard};
pub use machine::Machine;
pub use user::{Job, User};
