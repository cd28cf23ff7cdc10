//! Reads each format of discovery into announcements, under the same rules.

pub mod home_assistant;
mod tasmota;
mod zigbee;

use std::collections::HashSet;

use protocol::text;

use super::Options;
use super::entity::{Announcement, Entity};
use super::sources::{Source, Sources};
use super::topics::{self, Discovery};

const MAX_MESSAGE: usize = 256 * 1024;
/// Zigbee2MQTT lists all its devices in one message, at about 5 KB each.
const MAX_LIST: usize = 16 * 1024 * 1024;
const MAX_ALIASES: usize = 8;
const MAX_NAME: usize = 128;

#[derive(Debug, Default)]
pub struct Reader {
    tasmota: tasmota::Boards,
}

impl Reader {
    /// Applies a discovery message to `sources`. What is refused leaves them as they were.
    pub fn read(
        &mut self,
        format: Discovery,
        (topic, payload): (&str, &[u8]),
        options: &Options,
        sources: &mut Sources,
    ) -> Result<(), String> {
        if let Some(mistake) = topics::mistake(topic) {
            return Err(format!("its topic {mistake}"));
        }
        let mut replace = |source, announcement| match announcement {
            Some(announcement) => sources.insert(source, vetted(announcement, options)?),
            None => {
                sources.remove(&source);
                Ok(())
            }
        };
        match format {
            Discovery::Zigbee => read_list(text_of(payload, MAX_LIST)?, options, sources),
            Discovery::Tasmota { board, is_sensors } => {
                let announce = |found| replace(Source::Tasmota(board.into()), found);
                self.tasmota.read(board, is_sensors, payload, announce)
            }
            Discovery::HomeAssistant { .. } if payload.is_empty() => {
                replace(Source::Topic(topic.into()), None)
            }
            Discovery::HomeAssistant { component, object } => {
                let (payload, zigbee) = (text_of(payload, MAX_MESSAGE)?, &options.zigbee_topic);
                let announcement = home_assistant::read(topic, component, object, payload, zigbee)?;
                announcement
                    .map_or(Ok(()), |found| replace(Source::Topic(topic.into()), Some(found)))
            }
        }
    }
}

pub fn text_of(payload: &[u8], max_bytes: usize) -> Result<&str, String> {
    if payload.len() > max_bytes {
        return Err(format!("it is over {} KiB", max_bytes / 1024));
    }
    str::from_utf8(payload).map_err(|_| "it is not UTF-8".into())
}

/// One bad entry in Zigbee2MQTT's list does not cost the others.
fn read_list(payload: &str, options: &Options, sources: &mut Sources) -> Result<(), String> {
    let (mut listed, mut first_mistake) = (HashSet::new(), None);
    for (index, entry) in zigbee::entries(payload)?.into_iter().enumerate() {
        let outcome = zigbee::read(entry, &options.zigbee_topic).and_then(|(address, found)| {
            let source = Source::Zigbee(address.into());
            listed.insert(source.clone());
            sources.insert(source, vetted(found, options)?)
        });
        if let Err(mistake) = outcome {
            first_mistake.get_or_insert(format!("{mistake} (only its entry {})", index + 1));
        }
    }
    let is_gone =
        |source: &&Source| matches!(source, Source::Zigbee(_)) && !listed.contains(source);
    for source in Vec::from_iter(sources.all().filter(is_gone).cloned()) {
        sources.remove(&source);
    }
    first_mistake.map_or(Ok(()), Err)
}

/// `announcement` with only what is to be shown and with its names cleaned, or why it is refused.
fn vetted(mut announcement: Announcement, options: &Options) -> Result<Announcement, String> {
    let Announcement { aliases, name, model, room, entities, territory } = &mut announcement;
    if aliases.len() > MAX_ALIASES || aliases.iter().any(|alias| alias.len() > 4 * MAX_NAME) {
        return Err("its device's identifiers are too many or too long".into());
    }
    entities.retain(|entity| options.all_entities || !entity.is_auxiliary);
    for entity in entities.iter_mut() {
        if entity.is_auxiliary {
            entity.points.retain(|point| point.reading.is_some() || point.is_unsupported);
            entity.points.iter_mut().for_each(|point| point.control = None);
        }
        check_topics(entity, options)?;
        entity.key = text::line(&entity.key, MAX_NAME);
        entity.label = text::line(&entity.label, MAX_NAME);
    }
    entities.retain(|entity| !entity.points.is_empty());
    territory.take_if(|_| entities.is_empty());
    *name = text::line(name.trim(), MAX_NAME);
    *model = text::line(model.trim(), MAX_NAME);
    *room = text::line(room.trim(), MAX_NAME);
    Ok(announcement)
}

/// The alias of a MAC address in any spelling, if `text` is one.
fn mac_alias(text: &str) -> Option<String> {
    hex_digits(&text.replace([':', '-'], ""), 12).map(|digits| format!("mac:{digits}"))
}

/// The alias of a Zigbee device's IEEE address, if `text` is one.
fn ieee_alias(text: &str) -> Option<String> {
    hex_digits(text.strip_prefix("0x")?, 16).map(|digits| format!("0x{digits}"))
}

fn identifier_alias(identifier: &str) -> String {
    format!("id:{identifier}")
}

fn hex_digits(text: &str, count: usize) -> Option<String> {
    let is_hex = text.len() == count && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex.then(|| text.to_ascii_lowercase())
}

fn malformed(error: serde_json::Error) -> String {
    format!("it is malformed: {error}")
}

/// Refuses an entity with a topic that could end the connection or reach beyond a device.
fn check_topics(entity: &Entity, options: &Options) -> Result<(), String> {
    let refuse = |topic, why| Err(format!("the topic \"{}\" {why}", text::line(topic, 120)));
    for topic in entity.command_topics().chain(entity.feeds().map(|feed| &*feed.topic)) {
        // With a wildcard, some other device's message could confirm a command.
        let check = if entity.is_controllable() { topics::mistake } else { topics::filter_mistake };
        if let Some(mistake) = check(topic) {
            return refuse(topic, mistake);
        }
        if options.discovery(topic).is_some() {
            return refuse(topic, "belongs to discovery");
        }
    }
    match entity.command_topics().find(|topic| options.is_administrative(topic)) {
        Some(topic) => refuse(topic, "commands a hub and not a device"),
        None => Ok(()),
    }
}
