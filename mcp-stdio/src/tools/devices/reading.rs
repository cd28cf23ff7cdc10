//! How a device is now: its state, and the newest of what it senses.

use std::collections::BTreeMap;

use protocol::device::{Field, Place, Values};
use protocol::{ClientMessage, status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::listing::Shape;
use super::watch::Kept;
use crate::call::Call;
use crate::call::devices::outcome::{Reported, Verdict};
use crate::call::devices::{self, sources};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    device: Option<String>,
    /// Streams to read too, such as a camera; see list_devices
    sources: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Reading {
    device: String,
    online: bool,
    #[serde(flatten)]
    shape: Shape,
    state: Values,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    units: BTreeMap<String, String>,
    /// How old the state is
    age_ms: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Values>")]
    sources: Vec<sources::Sensed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    places: Vec<String>,
    /// Calls under way, whoever made them
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Values>")]
    running: Vec<status::Job>,
    #[serde(flatten)]
    kept: Kept,
}

pub async fn read(call: Call, Read { device, sources }: Read) -> Reported<Reading> {
    let (mut detail, client) = devices::look_up(&call, ClientMessage::Describe { device }).await?;
    let (mut sensed, mut pictures) = Default::default();
    if let Some(wanted) = sources.filter(|ids| !ids.is_empty()) {
        (sensed, pictures) = sources::read(&call, client, &detail.description, wanted).await?;
        // That took a while, and what it read bears on the health.
        let device = Some(detail.status.id);
        (detail, _) = devices::look_up(&call, ClientMessage::Describe { device }).await?;
    }
    let shape = Shape::from(&detail.status);
    let status::Device { id, online, state, jobs, .. } = detail.status;
    let measured = detail.description.fields.into_iter().filter(|field| !field.unit.is_empty());
    let caveat = if online { "" } else { "The device is offline; this is its last known state." };
    let reading = Reading {
        kept: Kept::on(&id, &call.session.devices.tasks),
        device: id,
        online,
        shape,
        state,
        units: measured.map(|Field { name, unit, .. }| (name, unit)).collect(),
        age_ms: detail.age_ms,
        sources: sensed,
        places: detail.description.places.iter().map(place).collect(),
        running: jobs,
    };
    Ok(Verdict::done().saying(caveat).with(reading).showing(pictures))
}

fn place(Place { map, id, name, x, y, .. }: &Place) -> String {
    format!("{id} ({name}) at {x:.2}, {y:.2} m on {map}")
}
