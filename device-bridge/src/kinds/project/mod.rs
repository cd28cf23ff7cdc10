//! A firmware project as a device. The guards are here and in the gate; toolchains have none.

mod actions;
mod driver;
mod job;
mod offer;
mod target;
mod watch;

pub use self::driver::serve;
