//! `buddy.json`: the Buddy that was used first, over Bluetooth and over a serial port.

use protocol::Home;
use serde::{Deserialize, Serialize};
use support::home::HomeFiles;
use support::text_file::format_version;

use crate::machine::Transport;
use crate::store::json_file;

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Pins {
    #[serde(deserialize_with = "format_version::<_, FORMAT_VERSION>")]
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    bluetooth: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    serial: Option<String>,
}

impl Pins {
    fn slot(&mut self, transport: Transport) -> &mut Option<String> {
        match transport {
            Transport::Bluetooth => &mut self.bluetooth,
            Transport::Serial => &mut self.serial,
        }
    }
}

/// A file that cannot be read is an error, or any Buddy could take the pinned one's place.
pub(super) fn load(home: &Home, transport: Transport) -> Result<Option<String>, String> {
    Ok(json_file::read::<Pins>(&home.buddy_file())?.slot(transport).take())
}

pub(super) fn store(home: &Home, transport: Transport, identity: String) -> Result<(), String> {
    let mut pins = Pins { version: FORMAT_VERSION, ..json_file::read(&home.buddy_file())? };
    *pins.slot(transport) = Some(identity);
    json_file::write(home, &home.buddy_file(), &pins)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_transport_has_its_pin_and_a_newer_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        fs::write(home.buddy_file(), r#"{"version": 1, "bluetooth": "AA"}"#).unwrap();
        assert_eq!(load(&home, Transport::Serial), Ok(None));
        store(&home, Transport::Serial, "usb:1".into()).unwrap();
        assert_eq!(load(&home, Transport::Serial), Ok(Some("usb:1".into())));
        assert_eq!(load(&home, Transport::Bluetooth), Ok(Some("AA".into())));

        fs::write(home.buddy_file(), r#"{"version": 2}"#).unwrap();
        assert!(load(&home, Transport::Serial).unwrap_err().contains("upgrade"));
        assert!(store(&home, Transport::Serial, "usb:2".into()).is_err());
        assert_eq!(fs::read_to_string(home.buddy_file()).unwrap(), r#"{"version": 2}"#);
    }
}
