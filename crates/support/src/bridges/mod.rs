//! One `device-bridge` for each device, for as long as anyone wants it.
//!
//! It all rests on file locks in the home, which the OS frees however a process ends. Those who
//! want a device share one lock ([`Wanted`]), and its bridge has another to itself ([`Claim`]).

mod camera;
mod claim;
mod device;
mod files;
mod server;
mod spec;
mod wanted;

pub use camera::Camera;
pub use claim::Claim;
pub use device::Device;
pub use server::{Server, Service};
pub use spec::{Port, SIMULATOR, Spec, address};
pub use wanted::Wanted;

/// The bridge's program. The error that it exits with starts with this and a colon.
pub const PROGRAM: &str = "device-bridge";
