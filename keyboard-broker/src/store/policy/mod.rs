//! The person's `iot_policy.json`, which changes what it takes to run a device's actions.

use std::collections::BTreeMap;
use std::path::Path;

use protocol::device::{Action, Description, Picture, Source, StopAction, Tier};
use serde::Deserialize;
use support::text_file::format_version;

mod original;

use super::json_file::{self, by_name};

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    #[serde(deserialize_with = "format_version::<_, 1>")]
    version: u32,
    #[serde(deserialize_with = "by_name")]
    devices: BTreeMap<String, Rules>,
    rules: Vec<GroupRule>,
    /// The Python original's rules.
    entities: BTreeMap<String, original::Entity>,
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

/// For every device of a type, or in a room, or both.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a rule such as {"type": "light", "tier": "free"}"#)]
struct GroupRule {
    #[serde(rename = "type")]
    category: Option<String>,
    room: Option<String>,
    tier: Rule,
}

/// A device, as rules see it.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub device: &'a Description,
    /// Its room when the person adopted it. Only that one can make a call easier, since anyone who
    /// can announce a device can move it.
    pub adopted_room: Option<&'a str>,
    /// Its id when the person adopted it, if it has been renamed since. The rules for that id still
    /// apply. Those for its new one can only add to them, since anyone can rename it too.
    pub former_id: Option<&'a str>,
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

impl Rule {
    /// For an action that is no read.
    fn tier(self) -> Tier {
        match self {
            Self::Free => Tier::Free,
            Self::Tap => Tier::Tap,
            Self::Hold => Tier::Hold,
            Self::Deny | Self::Read => Tier::Deny,
        }
    }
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

    pub fn tier(&self, device: Subject<'_>, action: &Action) -> Tier {
        let is_picture = [Picture::TAKE, Source::READ].contains(&&*action.name);
        // Any client can be a bridge, so no bridge can spare a motion its hold, or make more
        // than a picture free.
        let declared = match action.tier {
            tier if action.moves => tier.max(Tier::Hold),
            Tier::Free if !is_picture || device.device.wiring.is_none() => Tier::Tap,
            tier => tier,
        };
        let is_read = declared == Tier::Read;
        let tier = match self.ruling(device, action, is_read) {
            Some(ruled) if action.firm => ruled.max(declared),
            ruled => ruled.unwrap_or(declared),
        };
        let is_renamed = device.former_id.is_some() && !is_read;
        let added = is_renamed.then(|| self.rule_for(&device.device.id, action, false)).flatten();
        added.map_or(tier, |rule| tier.max(rule.tier()))
    }

    /// The tier of a call that a budget covers.
    pub fn tier_at_least(&self, least: Tier, device: Subject<'_>, action: &Action) -> Tier {
        self.ruling(device, action, false).map_or(least, |ruled| ruled.max(least))
    }

    fn rule_for(&self, id: &str, action: &Action, is_read: bool) -> Option<&Rule> {
        let rules = self.devices.get(id)?;
        let named = rules.actions.get(&action.name).or(rules.actions.get(&action.first_name));
        named.or(rules.tier.as_ref().filter(|_| !is_read))
    }

    /// None if the policy leaves the action as it is.
    fn ruling(&self, subject: Subject<'_>, action: &Action, is_read: bool) -> Option<Tier> {
        match self.rule_for(subject.former_id.unwrap_or(&subject.device.id), action, is_read) {
            Some(Rule::Free | Rule::Read) | None if is_read => None,
            None if self.unreadable => Some(Tier::Deny),
            None => {
                let original = self
                    .entities
                    .get(&action.entity)
                    .and_then(|entity| entity.tier(subject.device, action));
                original.max(self.group_ruling(subject, action))
            }
            Some(rule) => Some(rule.tier()),
        }
    }

    /// The strictest of the rules by type and room that fit.
    fn group_ruling(
        &self,
        Subject { device, adopted_room, .. }: Subject<'_>,
        action: &Action,
    ) -> Option<Tier> {
        let category = device.category_of(action);
        let usual =
            if action.moves { action.tier.max(Tier::Hold) } else { action.tier.max(Tier::Tap) };
        let may_ease = Description::SIMPLE_CATEGORIES.contains(&category) && !action.moves;
        let tier = |rule: &GroupRule| {
            let is_in = |room: &str| {
                rule.room.as_ref().is_none_or(|named| named.to_lowercase() == room.to_lowercase())
            };
            let is_surely_in = is_in(adopted_room.unwrap_or_default());
            let fits = rule.category.as_ref().is_none_or(|named| named == category)
                && (is_surely_in || is_in(&device.room));
            let least = if may_ease && is_surely_in { Tier::Free } else { usual };
            fits.then(|| rule.tier.tier().max(least))
        };
        self.rules.iter().filter_map(tier).max()
    }

    /// What an emergency stop does to an appliance, once it is adopted.
    pub fn stop_action(&self, device: &Description, former_id: Option<&str>) -> Option<StopAction> {
        let under = |id: &str| self.devices.get(id)?.estop;
        let added = under(&device.id).filter(|action| *action == StopAction::Off);
        let rule = added.or(under(former_id.unwrap_or(&device.id)));
        let original = || {
            device
                .actions
                .iter()
                .find_map(|action| self.entities.get(&action.entity)?.stop_action())
        };
        device.stop_action.map(|declared| rule.or_else(original).unwrap_or(declared))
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
        let name = rules.actions.keys().find(|name| {
            device.actions.iter().all(|action| ![&action.name, &action.first_name].contains(name))
        })?;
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

    impl Policy {
        fn tier_of(&self, id: &str, action: &Action) -> Tier {
            self.tier(
                Subject {
                    device: &Description::default().with_id(id),
                    adopted_room: None,
                    former_id: None,
                },
                action,
            )
        }
    }

    #[test]
    fn a_rule_by_type_or_room_eases_only_lights_fans_and_plugs_in_their_adopted_room() {
        let policy = load(
            r#"{"rules": [{"room": "küche", "tier": "free"}, {"type": "lock", "tier": "free"},
            {"type": "light", "room": "Nursery", "tier": "hold"}]}"#,
        )
        .unwrap();
        for (category, usual, rooms, expected) in [
            ("light", Tier::Tap, ("Küche", Some("Küche")), Tier::Free),
            ("switch", Tier::Hold, ("Hall", Some("Küche")), Tier::Free),
            ("light", Tier::Tap, ("Küche", Some("Hall")), Tier::Tap),
            ("light", Tier::Tap, ("Küche", None), Tier::Tap),
            ("light", Tier::Tap, ("Nursery", Some("Küche")), Tier::Hold),
            ("lock", Tier::Hold, ("Küche", Some("Küche")), Tier::Hold),
            ("cover", Tier::Hold, ("Küche", Some("Küche")), Tier::Hold),
            ("climate", Tier::Hold, ("Küche", Some("Küche")), Tier::Hold),
        ] {
            let device = Description::default().with_category("light").with_room(rooms.0);
            let subject = Subject { device: &device, adopted_room: rooms.1, former_id: None };
            assert_eq!(
                policy.tier(subject, &action("set", usual).with_category(category)),
                expected,
                "{category} {rooms:?}"
            );
        }
    }

    #[test]
    fn the_python_originals_file_gives_its_tiers_and_stop_actions() {
        let policy = load(r#"{"entities": {"z2m:Heater": {"tier": "control", "estop": "off", "adopted": true},
            "ha:a1": {"tier": "dangerous", "estop": "hold"}, "z2m:门": {"tier": "control"}, "ha:b": {"tier": "read"}}}"#).unwrap();
        for (entity, category, usual, tier, stop) in [
            ("z2m:Heater", "switch", Tier::Hold, Tier::Tap, StopAction::Off),
            ("ha:a1", "light", Tier::Tap, Tier::Hold, StopAction::Keep),
            ("z2m:门", "lock", Tier::Hold, Tier::Hold, StopAction::Stop),
            ("ha:b", "light", Tier::Tap, Tier::Deny, StopAction::Stop),
            ("", "", Tier::Hold, Tier::Hold, StopAction::Stop),
        ] {
            let set = action("set", usual).with_entity(entity);
            let device = Description::default()
                .with_category(category)
                .with_actions([set.clone()])
                .with_stop_action(StopAction::Stop);
            let subject = Subject { device: &device, adopted_room: None, former_id: None };
            assert_eq!(
                (policy.tier(subject, &set), policy.stop_action(&device, None)),
                (tier, Some(stop)),
                "{entity}"
            );
        }
    }

    fn load(bytes: impl AsRef<[u8]>) -> Result<Policy, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Policy::load(file.path())
    }

    #[test]
    fn the_manuals_example_reads_the_same_however_it_was_saved() {
        let manual = include_str!("../../../../docs/hardware/devices.md");
        let clean = manual.split("```json policy").nth(1).unwrap().split("```").next().unwrap();
        let policy = load(clean).unwrap();
        assert_eq!(policy.tier_of("car", &action("led", Tier::Tap)), Tier::Free);
        assert_eq!(policy.tier_of("arm", &action("led", Tier::Tap)), Tier::Deny);
        assert_eq!(policy.tier_of("other", &action("led", Tier::Tap)), Tier::Tap);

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
            .map(|tier| Policy::unreadable().tier_of("car", &action("a", tier)));
        assert_eq!(tiers, [Tier::Read, Tier::Deny]);
    }
}
