//! Reads the rules in a policy that the Python midi-agent-console wrote.

use std::collections::BTreeMap;

use protocol::device::StopAction;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use support::bridges::slug;

use super::{Rule, Rules};

/// Its `adopted` is not read, since an adoption takes a hold here.
#[derive(Deserialize)]
struct Entity {
    tier: Option<String>,
    estop: Option<StopAction>,
}

/// By the id that each entity has here: `z2m:heater_plug` is `heater_plug`.
pub(super) fn entities<'de, D: Deserializer<'de>>(
    source: D,
) -> Result<BTreeMap<String, Rules>, D::Error> {
    let mut all = BTreeMap::new();
    for (key, Entity { tier, estop }) in BTreeMap::<String, Entity>::deserialize(source)? {
        let (format, name) = key.split_once(':').unwrap_or(("", &key));
        // Home Assistant's ids start with their type, as in `light.desk`.
        let name =
            if format == "z2m" { name } else { name.rsplit(['.', '/']).next().unwrap_or(name) };
        // A word that is not known may well have been meant to forbid.
        let tier = tier.map(|word| match word.as_str() {
            "normal" => Rule::Tap,
            "dangerous" => Rule::Hold,
            _ => Rule::deserialize(serde_json::Value::from(word)).unwrap_or(Rule::Deny),
        });
        let id = slug(name).unwrap_or_default();
        if all.insert(id.clone(), Rules { tier, estop, actions: BTreeMap::new() }).is_some() {
            return Err(D::Error::custom(format!(
                "two entities are both called \"{id}\" here; keep one"
            )));
        }
    }
    Ok(all)
}
