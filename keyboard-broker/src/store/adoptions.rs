//! `adopted.json`: the discovered devices that the person has allowed agents to change.

use std::collections::BTreeMap;

use protocol::device::Description;
use protocol::{Home, text};
use serde::{Deserialize, Serialize};
use support::home::HomeFiles;
use support::text_file::format_version;

use super::json_file::{self, by_name};

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Adoptions {
    #[serde(deserialize_with = "format_version::<_, FORMAT_VERSION>")]
    version: u32,
    /// Each id with the [`fingerprint`] that was approved.
    #[serde(deserialize_with = "by_name")]
    devices: BTreeMap<String, String>,
}

/// Stands for all that the person approves in adopting a device. None if it needs no adoption.
pub fn fingerprint(device: &Description) -> Option<String> {
    let parts = [&device.kind, &device.address, &device.category, device.wiring.as_ref()?];
    // None of them holds a NUL, since the broker has escaped them.
    Some(text::sha256_hex(parts.map(String::as_str).join("\0").as_bytes()))
}

impl Adoptions {
    pub fn load(home: &Home) -> Result<Self, String> {
        json_file::read(&home.adoptions_file())
    }

    pub fn covers(&self, id: &str, fingerprint: &str) -> bool {
        self.devices.get(id).is_some_and(|approved| approved == fingerprint)
    }

    pub fn insert(&mut self, id: String, fingerprint: String) {
        self.version = FORMAT_VERSION;
        self.devices.insert(id, fingerprint);
    }

    /// Adds one to the file. A file that cannot be read is left as it is.
    pub fn store(home: &Home, id: String, fingerprint: String) -> Result<(), String> {
        let mut adoptions = Self::load(home)?;
        adoptions.insert(id, fingerprint);
        json_file::write(home, &home.adoptions_file(), &adoptions)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Files that people have stored depend on this value.
    #[test]
    fn the_fingerprint_of_format_1_stays_as_it_is() {
        let lamp = Description::default().with_kind("a").with_address("b").with_category("c");
        assert_eq!(fingerprint(&lamp), None);
        assert_eq!(
            fingerprint(&lamp.with_wiring("d".to_owned())).unwrap(),
            "cf92326f85f50aa865be765403a20d1b6772cd24f2628a15b31d53eb9150b043"
        );
    }

    #[test]
    fn storing_keeps_the_others_and_spares_a_broken_file() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        fs::write(home.adoptions_file(), r#"{"version": 1, "devices": {"lamp": "aa"}}"#).unwrap();
        Adoptions::store(&home, "door".into(), "bb".into()).unwrap();
        let stored = Adoptions::load(&home).unwrap();
        assert!(stored.covers("lamp", "aa") && stored.covers("door", "bb"));
        assert!(!stored.covers("door", "aa"));

        fs::write(home.adoptions_file(), "{oops").unwrap();
        assert!(Adoptions::store(&home, "door".into(), "bb".into()).is_err());
        assert_eq!(fs::read_to_string(home.adoptions_file()).unwrap(), "{oops");
    }
}
