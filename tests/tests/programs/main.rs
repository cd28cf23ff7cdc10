//! Our programs, run as a user runs them. Plain `cargo test` runs these on every system.
//!
//! A few modules also have tests behind the `rigs` feature, which share their helpers.

mod arm;
mod ask;
mod audit;
mod brain;
mod bridge;
#[cfg(target_os = "linux")]
mod buddy;
#[cfg(unix)]
mod doctor;
mod eval;
mod first_use;
mod freeze;
mod gate;
mod json;
mod keys;
mod learn;
#[cfg(unix)]
mod manual;
mod mcp;
mod mcp_devices;
mod mcp_setup;
#[cfg(unix)]
mod pushes;
mod relay;
mod ros;
mod service;
mod sessions;
mod setup;
mod socket;
mod teleop;
mod undo;
#[cfg(windows)]
mod windows;
mod years;
