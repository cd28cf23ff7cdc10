//! How Windows' and macOS's facts about a port become an identity. It is tested on every OS.

#[cfg(any(target_os = "macos", test))]
mod core_midi;
#[cfg(any(windows, test))]
mod interface_path;

#[cfg(target_os = "macos")]
pub(super) use core_midi::{Claim, UsbDevice, confirm};
#[cfg(windows)]
pub(super) use interface_path::InterfacePath;
