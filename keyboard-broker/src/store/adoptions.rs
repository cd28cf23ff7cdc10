//! `adopted.json`: the discovered devices that the person has allowed agents to change.

use std::collections::BTreeMap;

use protocol::device::Description;
use protocol::{Home, text};
use serde::{Deserialize, Serialize};
use support::home::HomeFiles;
use support::text_file::format_version;

use super::json_file::{self, by_name};

const FORMAT_VERSION: u32 = 2;
const MAX_NAME_LETTERS: usize = 48;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Adoptions {
    #[serde(deserialize_with = "format_version::<_, FORMAT_VERSION>")]
    version: u32,
    /// Each id with the [`fingerprint`] that was approved.
    #[serde(deserialize_with = "by_name")]
    devices: BTreeMap<String, String>,
    /// What each was called then. Format 1 has none.
    #[serde(deserialize_with = "by_name")]
    names: BTreeMap<String, Names>,
}

/// A device's name and room, with nothing in them that could pass for a part of a question.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Names {
    pub name: String,
    pub room: String,
}

impl Names {
    pub fn of(device: &Description) -> Self {
        Self { name: cleaned(&device.label), room: cleaned(&device.room) }
    }
}

fn cleaned(name: &str) -> String {
    // Punctuation outside ASCII stays, since it cannot pass for ours and some scripts need their marks.
    let is_break = |letter: char| letter.is_whitespace() || r#"():=,;"\"#.contains(letter);
    let words = Vec::from_iter(name.split(is_break).filter(|word| !word.is_empty()));
    words.join(" ").chars().take(MAX_NAME_LETTERS).collect()
}

/// Stands for all that the person approves in adopting a device. None if it needs no adoption.
pub fn fingerprint(device: &Description) -> Option<String> {
    Some(fingerprint_with(device, device.wiring.as_ref()?))
}

/// As [`fingerprint`], for what release 0.1 showed of the device, if that differs.
pub fn first_fingerprint(device: &Description) -> Option<String> {
    Some(fingerprint_with(device, device.first_wiring.as_ref()?))
}

fn fingerprint_with(device: &Description, wiring: &str) -> String {
    // None of them holds a NUL, since the broker has escaped them.
    text::sha256_hex(
        [&*device.kind, &device.address, &device.category, wiring].join("\0").as_bytes(),
    )
}

impl Adoptions {
    pub fn load(home: &Home) -> Result<Self, String> {
        json_file::read(&home.adoptions_file())
    }

    pub fn covers(&self, id: &str, fingerprint: &str) -> bool {
        self.devices.get(id).is_some_and(|approved| approved == fingerprint)
    }

    /// The ids under which `device` is adopted, with its own first.
    ///
    /// An MQTT device's id comes from its name, but its wiring names its topics, and so tells it
    /// from every other. Two robots of one model have the same wiring.
    pub fn ids_of(&self, device: &Description) -> impl Iterator<Item = &String> {
        let hashes = [fingerprint(device), first_fingerprint(device)];
        let can_be_renamed = device.kind == "mqtt" && device.wiring.is_some();
        let others = self.devices.iter().take_while(move |_| can_be_renamed);
        let entries = self.devices.get_key_value(&device.id).into_iter().chain(others);
        entries
            .filter(move |(_, approved)| hashes.iter().flatten().any(|hash| hash == *approved))
            .map(|(id, _)| id)
    }

    pub fn names(&self, id: &str) -> Option<&Names> {
        self.names.get(id)
    }

    pub fn insert(&mut self, id: String, fingerprint: String, names: Names) {
        self.names.insert(id.clone(), names);
        self.devices.insert(id, fingerprint);
    }

    /// Removes each adoption of `device`, or else the one under its id. Says whether there was any.
    pub fn remove(&mut self, device: &Description) -> bool {
        let mut ids = Vec::from_iter(self.ids_of(device).cloned());
        if ids.is_empty() {
            ids.push(device.id.clone());
        }
        let count = self.devices.len();
        self.names.retain(|id, _| !ids.contains(id));
        self.devices.retain(|id, _| !ids.contains(id));
        self.devices.len() < count
    }

    /// Changes the file. One that cannot be read is left as it is, and so is one whose `change` fails.
    pub fn edit(
        home: &Home,
        change: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut adoptions = Self { version: FORMAT_VERSION, ..Self::load(home)? };
        change(&mut adoptions)?;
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
        let adopt = |adoptions: &mut Adoptions| {
            adoptions.insert("door".into(), "bb".into(), Names::default());
            Ok(())
        };
        Adoptions::edit(&home, adopt).unwrap();
        let stored = Adoptions::load(&home).unwrap();
        assert!(stored.covers("lamp", "aa") && stored.covers("door", "bb"));
        assert!(!stored.covers("door", "aa"));

        fs::write(home.adoptions_file(), "{oops").unwrap();
        assert!(Adoptions::edit(&home, adopt).is_err());
        assert_eq!(fs::read_to_string(home.adoptions_file()).unwrap(), "{oops");
    }

    #[test]
    fn a_renamed_device_is_forgotten_under_every_id_and_only_mqtt_has_such() {
        let heater = Description::default().with_id("new").with_wiring("w".to_owned());
        for (kind, left) in [("mqtt", 0), ("mhs", 1)] {
            let (heater, mut adoptions) = (heater.clone().with_kind(kind), Adoptions::default());
            for id in ["old", "new"] {
                adoptions.insert(id.into(), fingerprint(&heater).unwrap(), Names::default());
            }
            assert!(adoptions.remove(&heater));
            assert_eq!((adoptions.devices.len(), adoptions.ids_of(&heater).count()), (left, 0));
        }
    }
}
