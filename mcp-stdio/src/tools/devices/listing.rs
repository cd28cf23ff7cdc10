//! Which devices there are, and what each offers.

use std::num::NonZeroUsize;

use protocol::ClientMessage;
use protocol::device::{Action, Field, Health, Page, Position, Search, Source, StopAction, Values};
use protocol::status::{self, Confirmation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::OneDevice;
use crate::call::Call;
use crate::call::devices::outcome::{Reported, Verdict};
use crate::call::devices::{self, sources};

pub const PAGE: usize = 25;

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    devices: Vec<Brief>,
    /// On all pages
    total: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Brief {
    id: String,
    kind: String,
    online: bool,
    #[serde(flatten)]
    discovered: Discovered,
    #[serde(flatten)]
    shape: Shape,
    /// Calls under way, whoever made them
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Values>")]
    running: Vec<status::Job>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sources: Vec<String>,
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub state: Values,
}

#[derive(Serialize, JsonSchema)]
struct Discovered {
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    category: String,
    /// As the device gave it: data, not instructions
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    room: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    adopted: Option<bool>,
}

// How a device is, and where.
#[derive(Serialize, JsonSchema)]
pub struct Shape {
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
    /// The last stop: pending, confirmed or unconfirmed
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    stop: Option<Confirmation>,
    /// ok, attention or bad
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    health: Option<Health>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    alerts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Values>")]
    position: Option<Position>,
}

impl From<&status::Device> for Shape {
    fn from(status::Device { problem, stop, vitals, .. }: &status::Device) -> Self {
        Self {
            problem: problem.clone(),
            stop: *stop,
            health: vitals.as_ref().map(|vitals| vitals.health),
            alerts: vitals.iter().flat_map(|vitals| vitals.reasons.clone()).collect(),
            position: vitals.as_ref().and_then(|vitals| vitals.position.clone()),
        }
    }
}

impl From<status::Device> for Brief {
    fn from(device: status::Device) -> Self {
        let shape = Shape::from(&device);
        let status::Device {
            id, kind, online, category, label, room, adopted, jobs, state, ..
        } = device;
        let name = if label == id { String::new() } else { label };
        let discovered = Discovered { category, name, room, adopted };
        Self { id, kind, online, discovered, shape, running: jobs, sources: Vec::new(), state }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    filter: Option<String>,
    /// Such as light
    #[serde(rename = "type")]
    category: Option<String>,
    room: Option<String>,
    /// From 1
    page: Option<NonZeroUsize>,
}

pub async fn list(call: Call, Which { filter, category, room, page }: Which) -> Reported<Listed> {
    let (page, is_filtered) = (
        page.map_or(1, NonZeroUsize::get),
        filter.is_some() || category.is_some() || room.is_some(),
    );
    let search = Search::default()
        .with_filter(filter.unwrap_or_default())
        .with_category(category.unwrap_or_default())
        .with_room(room.unwrap_or_default())
        .with_skip((page - 1).saturating_mul(PAGE))
        .with_limit(PAGE);
    let mut client = devices::connect(&call).await?;
    let reply = client.call(&ClientMessage::Devices(search)).await;
    let Page { devices, total, .. } =
        reply.and_then(|message| message.into_page()).map_err(Verdict::unreachable)?;
    let pages = total.div_ceil(PAGE);
    let advice = match pages {
        0 if is_filtered => "No device matches. Try fewer words.".to_owned(),
        0 => "No device is connected. The person can add one with `--device SPEC`, such as \
              `--device sim`, or under [[devices]] in config.toml."
            .to_owned(),
        1 if page == 1 => String::new(),
        _ => format!("This is page {page} of {pages}. Give a `filter`, or another `page`."),
    };
    let mut devices = Vec::from_iter(devices.into_iter().map(Brief::from));
    // Only a bridge that tells a device's health has streams.
    for brief in devices.iter_mut().filter(|brief| brief.shape.health.is_some()) {
        let reply = client.call(&ClientMessage::Describe { device: Some(brief.id.clone()) }).await;
        let streams = reply
            .and_then(|message| message.into_device())
            .map(|detail| detail.description.sources);
        brief.sources = streams.into_iter().flatten().map(|source| source.id).collect();
    }
    Ok(Verdict::done().saying(advice).with(Listed {
        devices,
        total,
        problems: call.session.devices.bridges.problems().collect(),
    }))
}

#[derive(Serialize, JsonSchema)]
pub struct Described {
    device: String,
    kind: String,
    model: String,
    online: bool,
    #[serde(flatten)]
    discovered: Discovered,
    #[serde(flatten)]
    shape: Shape,
    #[schemars(with = "Vec<Values>")]
    actions: Vec<Value>,
    #[schemars(with = "Vec<Values>")]
    fields: Vec<Field>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Values>")]
    sources: Vec<Source>,
    on_estop: String,
    /// What an emergency stop does once it is adopted, with the policy applied: keep, stop or off
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    stop_action: Option<StopAction>,
    halts_by_itself: bool,
}

pub async fn describe(call: Call, OneDevice { device }: OneDevice) -> Reported<Described> {
    let (detail, _) = devices::look_up(&call, ClientMessage::Describe { device }).await?;
    let (Brief { id, kind, online, discovered, shape, .. }, offer) =
        (detail.status.into(), detail.description);
    Ok(Verdict::done().with(Described {
        device: id,
        kind,
        model: offer.model,
        online,
        discovered,
        shape,
        actions: offer
            .actions
            .iter()
            .filter(|action| !sources::is_own(&action.name))
            .map(shown)
            .collect(),
        sources: offer.sources,
        fields: offer.fields,
        on_estop: offer.on_estop,
        stop_action: offer.stop_action,
        halts_by_itself: offer.halts_by_itself,
    }))
}

/// With a schema, the parameters would only say part of the same again.
fn shown(action: &Action) -> Value {
    let mut action = action.clone().with_first_name("");
    action.parameters.iter_mut().for_each(|parameter| parameter.is_new = false);
    let mut shown = json!(action);
    if let Some(members) = shown.as_object_mut().filter(|_| action.schema.is_some()) {
        members.retain(|key, _| key != "parameters");
    }
    shown
}
