//! What every format of discovery is read into.

use protocol::device::Tier;
use serde_json::Value;

use super::availability::Availability;
use super::feeds::{Feed, Feeds};
use super::point::Point;
use super::topics::is_within;

/// What one discovery message says of one device. A device may have many.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Announcement {
    /// Announcements that share any of these are of one device.
    pub aliases: Vec<String>,
    pub name: String,
    pub model: String,
    pub room: String,
    pub entities: Vec<Entity>,
    /// The topic below which this is the whole story, if it is in the device's own format.
    pub territory: Option<String>,
}

impl Announcement {
    /// How much of a limit it takes up. Even an empty one takes some.
    pub fn weight(&self) -> usize {
        self.entities.len().max(1)
    }
}

/// One function of a device, such as a relay or a thermometer.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entity {
    pub category: Category,
    /// What its field and its action are named after. Unlike the label, it is not edited.
    pub key: String,
    pub label: String,
    /// What the Python original called it.
    pub original_id: String,
    pub points: Vec<Point>,
    pub availability: Availability,
    /// It is for configuration or diagnosis.
    pub is_auxiliary: bool,
    /// Its state may be no more than the last command.
    pub only_echoes: bool,
}

impl Entity {
    pub fn new(category: Category, key: &str, points: impl IntoIterator<Item = Point>) -> Self {
        let points = points.into_iter().filter(|point| !point.is_void()).collect();
        Self { category, key: key.into(), points, ..Self::default() }
    }

    pub fn point(&self, name: &str) -> Option<&Point> {
        self.points.iter().find(|point| point.name == name)
    }

    /// What the point `name` last reported, or null.
    pub fn value(&self, name: &str, feeds: &Feeds) -> Value {
        let reading = self.point(name).and_then(|point| point.reading.as_ref());
        reading.map(|reading| reading.value(feeds)).unwrap_or_default()
    }

    pub fn is_controllable(&self) -> bool {
        self.command_topics().next().is_some()
    }

    /// Whether it can be controlled, and release 0.1 could not do that.
    pub fn is_new(&self) -> bool {
        self.is_controllable()
            && self.points.iter().all(|point| point.control.is_none() || point.is_new)
    }

    pub fn command_topics(&self) -> impl Iterator<Item = &str> {
        self.points.iter().filter_map(|point| Some(point.control.as_ref()?.topic.as_str()))
    }

    /// Where its state and its availability are read.
    pub fn feeds(&self) -> impl Iterator<Item = &Feed> {
        self.points.iter().flat_map(Point::feeds).chain(self.availability.feeds())
    }

    /// Whether all its commands go to `territory` or below, or with none, its state comes from there.
    pub fn lies_in(&self, territory: &str) -> bool {
        let is_inside = |topic: &str| is_within(topic, territory);
        if self.is_controllable() {
            self.command_topics().all(is_inside)
        } else {
            self.points.iter().flat_map(Point::feeds).all(|feed| is_inside(&feed.topic))
        }
    }
}

/// The type of an entity. The first that a device can control is its main one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Lock,
    Cover,
    Valve,
    Climate,
    WaterHeater,
    Fan,
    Light,
    Switch,
    Scene,
    Sensor,
    #[default]
    Other,
}

impl Category {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lock => "lock",
            Self::Cover => "cover",
            Self::Valve => "valve",
            Self::Climate => "climate",
            Self::WaterHeater => "water_heater",
            Self::Fan => "fan",
            Self::Light => "light",
            Self::Switch => "switch",
            Self::Scene => "scene",
            Self::Sensor => "sensor",
            Self::Other => "other",
        }
    }

    /// What it takes to change one.
    pub fn tier(self) -> Tier {
        match self {
            Self::Fan | Self::Light => Tier::Tap,
            Self::Lock | Self::Cover | Self::Valve | Self::Switch => Tier::Hold,
            Self::Climate | Self::WaterHeater => Tier::Hold,
            // Discovery does not say what a scene does, and it may open a door.
            Self::Scene => Tier::Hold,
            Self::Sensor | Self::Other => Tier::Deny,
        }
    }

    pub fn heats(self) -> bool {
        matches!(self, Self::Climate | Self::WaterHeater)
    }
}
