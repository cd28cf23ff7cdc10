//! The person's `iot_policy.json`, which changes what it takes to run a device's actions.

use std::collections::BTreeMap;
use std::path::Path;

use protocol::device::{Action, Description, StopAction, Tier};
use serde::Deserialize;
use support::text_file::format_version;

use super::json_file::{self, by_name};

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    #[serde(deserialize_with = "format_version::<_, 1>")]
    version: u32,
    #[serde(deserialize_with = "by_name")]
    devices: BTreeMap<String, Rules>,
    /// The file has never been read, and may well deny something.
    #[serde(skip)]
    unreadable: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = r#"rules such as {"tier": "deny"}"#)]
struct Rules {
    /// For every action that is not named, and is not a read.
    tier: Option<Rule>,
    estop: Option<StopAction>,
    #[serde(deserialize_with = "by_name")]
    actions: BTreeMap<String, Rule>,
}

/// A [`Tier`] as the person writes it. Here a slip is an error.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rule {
    Free,
    /// Only reads run: this cannot make anything else one.
    Read,
    Tap,
    Hold,
    Deny,
}

impl Policy {
    /// No file means no rules.
    pub fn load(path: &Path) -> Result<Self, String> {
        json_file::read(path)
    }

    /// Stands in for a file that is broken from the start. It allows reads and nothing else.
    pub fn unreadable() -> Self {
        Self { unreadable: true, ..Self::default() }
    }

    pub fn tier(&self, device: &str, action: &Action) -> Tier {
        // Any client can be a bridge, so no bridge can spare a motion its hold, or make anything free.
        let declared = match action.tier {
            tier if action.moves => tier.max(Tier::Hold),
            Tier::Free => Tier::Tap,
            tier => tier,
        };
        let is_read = declared == Tier::Read;
        match self.ruling(device, action, is_read) {
            Some(ruled) if action.firm => ruled.max(declared),
            ruled => ruled.unwrap_or(declared),
        }
    }

    /// The tier of a call that a budget covers.
    pub fn tier_at_least(&self, least: Tier, device: &str, action: &Action) -> Tier {
        self.ruling(device, action, false).map_or(least, |ruled| ruled.max(least))
    }

    /// None if the policy leaves the action as it is.
    fn ruling(&self, device: &str, action: &Action, is_read: bool) -> Option<Tier> {
        let rule = self.devices.get(device).and_then(|rules| {
            rules.actions.get(&action.name).or(rules.tier.as_ref().filter(|_| !is_read))
        });
        match rule {
            Some(Rule::Free | Rule::Read) | None if is_read => None,
            None => self.unreadable.then_some(Tier::Deny),
            Some(Rule::Free) => Some(Tier::Free),
            Some(Rule::Tap) => Some(Tier::Tap),
            Some(Rule::Hold) => Some(Tier::Hold),
            Some(Rule::Deny | Rule::Read) => Some(Tier::Deny),
        }
    }

    /// What an emergency stop does to an appliance, once it is adopted.
    pub fn stop_action(&self, device: &Description) -> Option<StopAction> {
        let rule = self.devices.get(&device.id).and_then(|rules| rules.estop);
        device.stop_action.map(|declared| rule.unwrap_or(declared))
    }

    /// A misspelt rule protects nothing, and the person should know.
    pub fn mistake_about(&self, device: &Description) -> Option<String> {
        let id = &device.id;
        let (written, rules) =
            self.devices.iter().find(|(name, _)| name.eq_ignore_ascii_case(id))?;
        if !self.devices.contains_key(id) {
            return Some(format!(
                "iot_policy.json has rules for {written}; the device is called {id}"
            ));
        }
        if rules.estop.is_some() && device.stop_action.is_none() {
            return Some(format!(
                "iot_policy.json cannot change how {id} stops; remove its \"estop\""
            ));
        }
        let name = rules.actions.keys().find(|name| device.action(name).is_none())?;
        Some(format!(
            "iot_policy.json has a rule for {name}, but {id} has no such action; check its spelling"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn action(name: &str, tier: Tier) -> Action {
        Action::default().with_name(name).with_tier(tier)
    }

    fn load(bytes: impl AsRef<[u8]>) -> Result<Policy, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Policy::load(file.path())
    }

    #[test]
    fn the_manuals_example_reads_the_same_however_it_was_saved() {
        let manual = include_str!("../../../docs/hardware/devices.md");
        let clean = manual.split("```json policy").nth(1).unwrap().split("```").next().unwrap();
        let policy = load(clean).unwrap();
        assert_eq!(policy.tier("car", &action("led", Tier::Tap)), Tier::Free);
        assert_eq!(policy.tier("arm", &action("led", Tier::Tap)), Tier::Deny);
        assert_eq!(policy.tier("other", &action("led", Tier::Tap)), Tier::Tap);

        let notepad = format!("\u{feff}{}", clean.lines().collect::<Vec<_>>().join("\r\n"));
        assert_eq!(load(&notepad).unwrap(), policy);
        let utf16 = Vec::from_iter(notepad.encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(load(utf16).unwrap(), policy);
    }

    #[test]
    fn a_mistake_names_its_fix() {
        for (source, fix) in [
            (r#"{"devices": {"car": {"tier": "never"}}}"#, "`hold`, `deny`"),
            (r#"{"devices": {"car": "deny"}}"#, r#"such as {"tier": "deny"}"#),
            (r#"{"devices": {"car": {"drive": "deny"}}}"#, "`tier`, `estop`, `actions`"),
            (r#"{"devices": {"car": {"tier": "deny"}, "car": {}}}"#, "named twice"),
            (r#"{"devices": {"car ": {}}}"#, "letters, digits"),
            (r#"{"devices": {},}"#, "remove the comma"),
            (r#"{"car": {}}"#, "`devices`"),
            (r#"{"version": 2}"#, "upgrade"),
            ("", "delete it"),
        ] {
            let mistake = load(source).unwrap_err();
            assert!(mistake.contains(fix), "{mistake}");
        }
    }

    #[test]
    fn a_rule_that_fits_nothing_is_pointed_out() {
        let car = Description::default().with_id("car").with_actions([action("drive", Tier::Hold)]);
        let mistake = |source| load(source).unwrap().mistake_about(&car);
        assert_eq!(mistake(r#"{"devices": {"car": {"actions": {"drive": "deny"}}}}"#), None);
        assert!(mistake(r#"{"devices": {"car": {"actions": {"DRIVE": "deny"}}}}"#).is_some());
        assert!(mistake(r#"{"devices": {"car": {"estop": "keep"}}}"#).is_some());
        assert!(mistake(r#"{"devices": {"Car": {"tier": "deny"}}}"#).is_some());
    }

    #[test]
    fn a_policy_that_was_never_read_allows_only_reads() {
        let tiers = [Tier::Read, Tier::Tap]
            .map(|tier| Policy::unreadable().tier("car", &action("a", tier)));
        assert_eq!(tiers, [Tier::Read, Tier::Deny]);
    }
}
