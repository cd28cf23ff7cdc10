//! `budgets.json`: how many more calls each earlier hold allows.

use std::collections::BTreeMap;

use protocol::device::{Action, Description};
use protocol::{Home, text};
use serde::{Deserialize, Serialize};
use support::home::HomeFiles;
use support::text_file::format_version;

use super::json_file;

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    #[serde(deserialize_with = "format_version::<_, FORMAT_VERSION>")]
    version: u32,
    left: BTreeMap<Account, u32>,
}

/// One action of whatever is at one address, on the terms of the notice that the person read.
/// Renaming the device gains it nothing, and pointing it at another board takes another hold.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Account(String);

impl Account {
    pub fn of(device: &Description, action: &Action) -> Self {
        let parts = [&device.kind, &device.address, &action.name, &action.notice];
        Self(text::sha256_hex(parts.map(String::as_str).join("\0").as_bytes()))
    }
}

impl Budgets {
    pub fn load(home: &Home) -> Result<Self, String> {
        json_file::read(&home.budgets_file())
    }

    /// A file that cannot be read is left as it is.
    pub fn store(&self, home: &Home) -> Result<(), String> {
        Self::load(home)?;
        json_file::write(home, &home.budgets_file(), self)
    }

    pub fn left(&self, account: &Account) -> u32 {
        self.left.get(account).copied().unwrap_or(0)
    }

    pub fn set(&mut self, account: Account, left: u32) {
        self.version = FORMAT_VERSION;
        self.left.insert(account, left);
        self.left.retain(|_, left| *left > 0);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Files that people have stored depend on this key.
    #[test]
    fn format_1_is_read_and_a_broken_file_is_spared() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        let key = "cce90fd88e08c70351fa7d87aea3829c2b83d22ae1414eee08d689055e47b068";
        fs::write(home.budgets_file(), format!(r#"{{"version": 1, "left": {{"{key}": 3}}}}"#))
            .unwrap();
        let project = Description::default().with_kind("board").with_address("board:/blink");
        let budgets = Budgets::load(&home).unwrap();
        let flash = Action::default().with_name("flash").with_notice("Uno on COM5");
        assert_eq!(budgets.left(&Account::of(&project, &flash)), 3);

        fs::write(home.budgets_file(), "{oops").unwrap();
        assert!(budgets.store(&home).is_err());
        assert_eq!(fs::read_to_string(home.budgets_file()).unwrap(), "{oops");
    }
}
