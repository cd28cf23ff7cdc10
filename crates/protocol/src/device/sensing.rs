//! What a device senses: its streams, and what its bridge makes of them.
//!
//! A device with [`Source`]s has two read actions. [`Source::READ`] takes `sources`, a list of ids,
//! and optionally `fresh: true`, and its `data` is `{"items": [Item]}`. It waits up to 2 s for each
//! source to have data, or with `fresh` for data that came after the call. A source runs until
//! 10 s after its last read. [`Picture::READ`] takes a picture's `id` and a `part`, from 0, and
//! its `data` is `{"base64": TEXT}`. The parts' texts join into the whole picture's.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::{Field, Values};

/// A stream, of which only the newest data is kept.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Source {
    /// Its name.
    pub id: String,
    /// Such as `image`, `values` or `pose`.
    pub kind: String,
    /// In the device's own words.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The members of its data that it declares.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
    /// Its data bears on the device's health, and so it runs while that is watched.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_alerts: bool,
}

impl Source {
    /// The action that reads sources.
    pub const READ: &str = "sources.read";

    /// Whether it gives pictures of its surroundings. The broker treats a read of such a source
    /// as it does [`Picture::TAKE`].
    pub fn is_camera(&self) -> bool {
        matches!(&*self.kind, "image" | "video")
    }
}

/// The newest data of one source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Item {
    /// The source's id.
    pub source: String,
    /// The source's kind.
    pub kind: String,
    /// The data in short, with units and alert levels; or why there is none.
    pub text: String,
    /// How old the data is. None if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_ms: Option<u64>,
    /// The data itself, less any long list. Fields that come one at a time are merged.
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub data: Values,
    /// The picture that came with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<Picture>,
}

/// A picture that its bridge keeps for a few seconds, since it may not fit in one message.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Picture {
    /// Names it in [`Self::READ`].
    pub id: u64,
    /// `image/jpeg` or `image/png`.
    pub mime: String,
    /// How many parts it has.
    pub parts: u32,
}

impl Picture {
    /// The category of a device that has [`Self::TAKE`].
    pub const CAMERA: &str = "camera";
    /// The action that takes a picture, which is then `picture` in its `data`. It may be
    /// declared [free](super::Tier::Free), so that each picture is logged and none is asked about.
    pub const TAKE: &str = "picture.take";
    /// The action that reads one part of a picture.
    pub const READ: &str = "picture.read";
    /// The most bytes in a part. It is a multiple of 3, so that parts join as base64.
    pub const PART_BYTES: usize = 48 * 1024;
    /// A larger picture is not passed on, since models take none.
    pub const MAX_BYTES: usize = 3 * 1024 * 1024;

    /// The picture in the `data` of a [`Self::TAKE`].
    pub fn taken(data: &Values) -> Option<Self> {
        Self::deserialize(data.get("picture")?).ok()
    }

    /// The arguments of each [`Self::READ`] that fetches it. None if no model would take it.
    pub fn reads(&self) -> Option<Vec<Values>> {
        let is_known = matches!(&*self.mime, "image/jpeg" | "image/png");
        let fits =
            (1..=Self::MAX_BYTES.div_ceil(Self::PART_BYTES)).contains(&(self.parts as usize));
        let args = |part: u32| {
            Values::from_iter([("id".into(), self.id.into()), ("part".into(), part.into())])
        };
        (is_known && fits).then(|| (0..self.parts).map(args).collect())
    }

    /// The base64 in the `data` of a [`Self::READ`]. It is checked, since a model's API refuses a
    /// whole conversation that has one bad image in it.
    pub fn part(data: &Values) -> Option<&str> {
        let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
        let text = data.get("base64")?.as_str()?;
        (!text.is_empty() && text.len().is_multiple_of(4) && text.bytes().all(is_digit))
            .then_some(text)
    }
}

/// How a device is, and where.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Vitals {
    /// The worst of what `reasons` lists.
    pub health: Health,
    /// What is wrong, such as a field at its alert level.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// None if the device is not meant to know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
}

/// How well a device is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "what is new goes in `reasons`")]
pub enum Health {
    /// Nothing is known to be wrong.
    Ok,
    /// Something should be looked at.
    Attention,
    /// Something is wrong, or the device cannot be heard.
    #[default]
    #[serde(other)]
    Bad,
}

/// Where a device is on a map.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Position {
    /// How far to believe the rest.
    pub trust: Trust,
    /// The map's id. Empty if the device has never been placed.
    pub map: String,
    /// In metres.
    pub x: f64,
    /// In metres.
    pub y: f64,
    /// In degrees, counter-clockwise from +x.
    pub yaw: f64,
    /// The name of the smallest zone that it is in.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub zone: String,
}

/// How far to believe a [`Position`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "it is a fixed scale")]
pub enum Trust {
    /// It is recent, and the device is sure of it.
    Trusted,
    /// The device doubts it, or it has jumped.
    Uncertain,
    /// There is no recent one.
    #[default]
    #[serde(other)]
    Lost,
}

/// A named place on one of a device's maps: a landmark, or the middle of a zone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Place {
    /// The map's id.
    pub map: String,
    /// Its id on that map.
    pub id: String,
    /// In the device's own words.
    pub name: String,
    /// In metres.
    pub x: f64,
    /// In metres.
    pub y: f64,
}
