//! The environment of our programs in the background.

use std::env;
use std::ffi::OsString;

/// A broker with this variable set plays no sound and shows no notification.
pub const NO_DESKTOP: &str = "MIDI_CONSOLE_NO_DESKTOP";

/// What a background program keeps of its starter's environment. An agent's API keys are not its business.
pub(crate) const KEPT_VARIABLES: [&str; 16] = [
    NO_DESKTOP,
    "HOME",
    "PATH",
    "LANG",
    "TZ",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "PULSE_SERVER",
    "SystemRoot",
    "USERPROFILE",
    "LOCALAPPDATA",
    "TEMP",
    "TMP",
    // Where LeRobot keeps an arm's calibration.
    "HF_LEROBOT_CALIBRATION",
    "HF_LEROBOT_HOME",
    "HF_HOME",
];

pub(crate) fn kept<'a>() -> impl Iterator<Item = (&'a str, OsString)> {
    KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, env::var_os(name)?)))
}
