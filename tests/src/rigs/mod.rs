//! The real things that `tests/run` installs.

pub mod agent;
pub mod desktop;
pub mod mhs;
pub mod mosquitto;
pub mod mqtt_client;
pub mod mqtt_devices;
pub mod otel_tui;
pub mod ssh;
pub mod uno;
pub mod usb;

use std::env;
use std::path::PathBuf;

use crate::programs::helper_folder;

/// Where `tests/run` put a rig.
#[track_caller]
pub fn installed(variable: &str) -> PathBuf {
    match env::var_os(variable) {
        Some(path) => path.into(),
        None => panic!("{variable} is not set; run this test through tests/run"),
    }
}
