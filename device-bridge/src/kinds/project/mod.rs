//! A firmware project as a device, whose actions compile it, flash its board and read its port.
//!
//! [`target`] works out the board, the toolchain and the port, and [`offer`] describes them to the
//! broker. The [`driver`] runs each of the [`actions`] as a [`job`] on a thread of its own.
//!
//! The `toolchains` crate guards nothing, so the guards are here and in the broker's gate. A flash
//! is refused if the target is no longer the one that the person approved, and once it has begun
//! to write, nothing interrupts it.

mod actions;
mod driver;
mod job;
mod offer;
mod target;
mod watch;

pub use self::driver::serve;
