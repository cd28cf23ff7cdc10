//! `look`: one picture, from a camera or from a device that has one among its sources.

use protocol::ClientMessage;
use protocol::device::{Picture, Reason, Search};
use schemars::JsonSchema;
use serde::Serialize;

use super::OneDevice;
use crate::call::Call;
use crate::call::devices::outcome::{Reported, Verdict};
use crate::call::devices::{self, sources};

#[derive(Serialize, JsonSchema)]
pub struct Seen {
    device: String,
}

pub async fn look(call: Call, OneDevice { mut device }: OneDevice) -> Reported<Seen> {
    if device.is_none() {
        device = only_camera(&call).await?;
    }
    let (detail, client) = devices::look_up(&call, ClientMessage::Describe { device }).await?;
    let described = detail.description;
    let of_kind = |kind| described.sources.iter().find(|source| source.kind == kind);
    let images = match of_kind("image").or(of_kind("video")) {
        _ if described.action(Picture::TAKE).is_some() => {
            vec![sources::take(&call, client, &described.id).await?]
        }
        Some(source) => {
            match sources::read(&call, client, &described, vec![source.id.clone()]).await? {
                (sensed, images) if images.is_empty() => {
                    let why = String::from_iter(sensed.into_iter().map(|sensed| sensed.text));
                    return Err(Verdict::rejected(
                        Reason::Failed,
                        format!("There is no picture: {why}."),
                    ));
                }
                (_, images) => images,
            }
        }
        None => {
            return Err(Verdict::rejected(
                Reason::Invalid,
                format!(
                    "{} has no camera. The person can connect one with --device camera:SOURCE.",
                    described.id
                ),
            ));
        }
    };
    Ok(Verdict::done().with(Seen { device: described.id }).showing(images))
}

async fn only_camera(call: &Call) -> Result<Option<String>, Verdict> {
    let cameras = ClientMessage::Devices(Search::default().with_category(Picture::CAMERA));
    let page =
        devices::connect(call).await?.call(&cameras).await.and_then(|reply| reply.into_page());
    let only = <[_; 1]>::try_from(page.map_err(Verdict::unreachable)?.devices).ok();
    Ok(only.map(|[camera]| camera.id))
}
