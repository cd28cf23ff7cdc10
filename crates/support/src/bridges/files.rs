//! The files that a home keeps for one address.

use std::path::PathBuf;

use protocol::{Home, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Files {
    /// Locked by all who want the device.
    pub wanted: PathBuf,
    /// Locked by its bridge alone.
    pub claimed: PathBuf,
    pub log: PathBuf,
}

impl Files {
    pub fn of(home: &Home, address: &str) -> Self {
        let last_part = address.rsplit(['/', '\\']).next().unwrap_or_default();
        let hint: String = last_part.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
        let stem = format!("{hint}-{}", &text::sha256_hex(address.as_bytes())[..12]);
        let path = |extension| home.path().join("bridges").join(format!("{stem}.{extension}"));
        Self { wanted: path("wanted"), claimed: path("lock"), log: path("log") }
    }
}
