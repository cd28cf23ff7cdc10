//! Which topics carry discovery, and which ones a discovered entity may use.

use super::Options;

const MAX_BYTES: usize = 256;
const MAX_LEVELS: usize = 32;
const TASMOTA: &str = "tasmota/discovery";

/// A topic that carries discovery.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Discovery<'a> {
    HomeAssistant { component: &'a str, object: &'a str },
    Zigbee,
    Tasmota { board: &'a str, is_sensors: bool },
}

impl Options {
    pub(super) fn filters(&self) -> Vec<String> {
        vec![
            format!("{}/bridge/devices", self.zigbee_topic),
            format!("{TASMOTA}/+/config"),
            format!("{TASMOTA}/+/sensors"),
            format!("{}/+/+/config", self.discovery_prefix),
            format!("{}/+/+/+/config", self.discovery_prefix),
        ]
    }

    pub(super) fn discovery<'a>(&self, topic: &'a str) -> Option<Discovery<'a>> {
        if below(topic, &self.zigbee_topic) == Some("bridge/devices") {
            return Some(Discovery::Zigbee);
        }
        if let Some((board, half @ ("config" | "sensors"))) =
            below(topic, TASMOTA).and_then(|rest| rest.split_once('/'))
        {
            return Some(Discovery::Tasmota { board, is_sensors: half == "sensors" });
        }
        let topic = topic.strip_suffix("/config")?;
        match Vec::from_iter(below(topic, &self.discovery_prefix)?.splitn(4, '/'))[..] {
            [component, object] | [component, _, object] => {
                Some(Discovery::HomeAssistant { component, object })
            }
            _ => None,
        }
    }

    /// Whether a command on `topic` would reach a hub, such as Zigbee2MQTT itself.
    pub(super) fn is_administrative(&self, topic: &str) -> bool {
        below(topic, &self.zigbee_topic).is_some_and(|rest| is_within(rest, "bridge"))
            // A second Zigbee2MQTT has a base topic that we were not told.
            || topic.contains("/bridge/request/")
            || is_within(topic, TASMOTA)
            || below(topic, &self.discovery_prefix) == Some("status")
    }
}

pub fn mistake(topic: &str) -> Option<&'static str> {
    // MQTT lets a server hang up on control characters and on Unicode's noncharacters.
    let is_barred = |c: char| {
        c.is_control() || ('\u{fdd0}'..='\u{fdef}').contains(&c) || u32::from(c) & 0xfffe == 0xfffe
    };
    if topic.is_empty() {
        Some("is empty")
    } else if topic.len() > MAX_BYTES || topic.split('/').count() > MAX_LEVELS {
        Some("is too long")
    } else if topic.contains(['+', '#']) {
        Some("has a wildcard")
    } else if topic.starts_with('$') {
        Some("belongs to the server")
    } else {
        topic.contains(is_barred).then_some("has a character that MQTT does not allow")
    }
}

/// Like [`mistake`], for a sensor's state. A `+` may stand for any level but the last, which keeps
/// the filter narrow.
pub fn filter_mistake(filter: &str) -> Option<&'static str> {
    let Some((head, last)) = filter.rsplit_once('/') else { return mistake(filter) };
    let levels = head.split('/').map(|level| if level == "+" { "x" } else { level });
    mistake(&Vec::from_iter(levels.chain([last])).join("/"))
}

pub fn matches(filter: &str, topic: &str) -> bool {
    let mut levels = topic.split('/');
    filter
        .split('/')
        .all(|wanted| levels.next().is_some_and(|level| wanted == "+" || wanted == level))
        && levels.next().is_none()
}

pub fn last_level(topic: &str) -> &str {
    topic.rsplit('/').next().unwrap_or_default()
}

/// Whether `topic` is `base` or below it.
pub fn is_within(topic: &str, base: &str) -> bool {
    topic == base || below(topic, base).is_some()
}

fn below<'a>(topic: &'a str, base: &str) -> Option<&'a str> {
    topic.strip_prefix(base)?.strip_prefix('/')
}
