//! Home Assistant's discovery: a message for each entity, or one for a whole device.

pub mod config;
mod lights;
mod platforms;
mod points;

use serde_json::Value;

use self::config::Config;
use super::{identifier_alias, ieee_alias, mac_alias, malformed};
use crate::kinds::mqtt::discovery::availability::{Availability, Rule, Signal};
use crate::kinds::mqtt::discovery::entity::{Announcement, Category, Entity};
use crate::kinds::mqtt::discovery::sources::MAX_DEVICE_ENTITIES;
use crate::kinds::mqtt::discovery::topics::is_within;

const MAX_PAYLOAD: usize = 256;
const MAX_SIGNALS: usize = 8;
/// What is shared is copied into every component.
const MAX_SHARED: usize = 4096;

/// None for a message that changes nothing.
pub fn read(
    topic: &str,
    component: &str,
    object: &str,
    payload: &str,
    zigbee_topic: &str,
) -> Result<Option<Announcement>, String> {
    let mut config = Config::new(serde_json::from_str(payload).map_err(malformed)?);
    if config.is_set("migrate_discovery") {
        return Ok(None);
    }
    let device = config.take_child("device");
    let is_from =
        |prefix| device.texts("identifiers").any(|identifier| identifier.starts_with(prefix));
    let (is_zigbee, is_hub) = (is_from("zigbee2mqtt_"), is_from("zigbee2mqtt_bridge"));
    let mut entities = Vec::new();
    for (platform, key, config) in components(component, object, config)? {
        let mut entity = entity(&platform, &key, &config)?;
        let is_relayed =
            is_zigbee || entity.command_topics().any(|command| is_within(command, zigbee_topic));
        entity.only_echoes |= is_relayed && entity.category != Category::Lock;
        entity.is_auxiliary |= is_hub;
        entities.push(entity);
    }
    let mut aliases = aliases(&device);
    if aliases.is_empty() {
        aliases.push(format!("topic:{topic}"));
    }
    let name = device.text("name").unwrap_or_default();
    let model = ["manufacturer", "model"].into_iter().filter_map(|key| device.text(key));
    let model = Vec::from_iter(model).join(" ");
    let room = device.text("suggested_area").unwrap_or_default();
    Ok(Some(Announcement { aliases, name, model, room, entities, territory: None }))
}

/// The platform, the key and the configuration of each entity in a message.
pub fn components(
    component: &str,
    object: &str,
    mut config: Config,
) -> Result<Vec<(String, String, Config)>, String> {
    if component != "device" {
        return Ok(vec![(component.into(), object.into(), config)]);
    }
    let components = config.take_object("components");
    if !(1..=MAX_DEVICE_ENTITIES).contains(&components.len()) {
        return Err(format!("it needs 1 to {MAX_DEVICE_ENTITIES} components"));
    }
    if config.shared_bytes() > MAX_SHARED {
        return Err("the options that its components share are too long".into());
    }
    let mut found = Vec::new();
    for (key, keys) in components {
        let mut own = Config::new(serde_json::from_value(keys).map_err(malformed)?);
        let platform = own.text("platform").ok_or("a component has no platform")?;
        // A platform and nothing else is a removal.
        if own.key_count() > 1 {
            own.inherit(&config);
            found.push((platform, key, own));
        }
    }
    Ok(found)
}

fn entity(platform: &str, key: &str, config: &Config) -> Result<Entity, String> {
    if config.has_payload_over(MAX_PAYLOAD) {
        return Err(format!("it has a payload of over {MAX_PAYLOAD} bytes"));
    }
    let (category, points) = platforms::read(platform, config);
    let original_id = format!("ha:{}", config.text("unique_id").as_deref().unwrap_or(key));
    // Zigbee2MQTT calls the left half of a switch `switch_left`.
    let key = key.strip_prefix(&format!("{platform}_")).unwrap_or(key);
    let is_battery = category == Category::Sensor
        && config.text("device_class").is_some_and(|class| class == "battery");
    let entity = Entity {
        label: config.text("name").unwrap_or_default(),
        original_id,
        availability: availability(config)?,
        is_auxiliary: !is_battery
            && config.text("entity_category").is_some_and(|category| !category.is_empty()),
        only_echoes: config.is_set("optimistic"),
        ..Entity::new(category, key, points)
    };
    if entity.points.is_empty() && category != Category::Other {
        return Err(format!("its {} has no topic", category.name()));
    }
    Ok(entity)
}

fn availability(config: &Config) -> Result<Availability, String> {
    if config.list("availability").len() > MAX_SIGNALS {
        return Err(format!("it has over {MAX_SIGNALS} availability topics"));
    }
    let signal = |config: &Config, topic, template| {
        let word =
            |key, default| config.text_or(key, default).filter(|word| word.len() <= MAX_PAYLOAD);
        let readable = || {
            Some(Signal {
                feed: points::feed(config, topic, template)?,
                online: word("payload_available", "online")?,
                offline: word("payload_not_available", "offline")?,
            })
        };
        config.topic(topic).map(|_| readable())
    };
    let listed =
        config.availability().filter_map(|entry| signal(&entry, "topic", "value_template"));
    let single = signal(config, "availability_topic", "availability_template");
    let rule = match config.text("availability_mode").as_deref() {
        Some("all") => Rule::All,
        Some("any") => Rule::Any,
        _ => Rule::Latest,
    };
    let signals = Vec::from_iter(listed.chain(single));
    let has_unreadable = signals.contains(&None);
    Ok(Availability { signals: signals.into_iter().flatten().collect(), rule, has_unreadable })
}

fn aliases(device: &Config) -> Vec<String> {
    let identifiers =
        device.texts("identifiers").filter(|identifier| !identifier.is_empty()).map(|identifier| {
            let ieee = identifier.strip_prefix("zigbee2mqtt_").and_then(ieee_alias);
            ieee.or_else(|| mac_alias(&identifier)).unwrap_or_else(|| identifier_alias(&identifier))
        });
    let connection = |pair: &Value| {
        let (kind, address) =
            (pair[0].as_str()?, pair[1].as_str().filter(|text| !text.is_empty())?);
        let known = mac_alias(address).or_else(|| ieee_alias(address));
        Some(known.unwrap_or_else(|| format!("link:{kind}:{address}")))
    };
    let connections = device.list("connections").iter().filter_map(connection);
    let mut aliases = Vec::from_iter(identifiers.chain(connections));
    aliases.sort();
    aliases.dedup();
    aliases
}
