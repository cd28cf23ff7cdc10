//! `look`: a picture from the broker's camera, in the model's words.

use std::time::Duration;

use protocol::client::Client;
use protocol::device::{DeviceRequest, JobStatus, Order, Picture, Values};
use protocol::{Endpoint, Origin};
use serde::Deserialize;
use serde_json::{Value, json};
use support::halting;

use crate::conversation;
use crate::model::{Model, Reply};

#[derive(Debug, Clone)]
pub struct Eyes {
    pub endpoint: Endpoint,
    pub origin: Origin,
    pub model: Model,
}

impl Eyes {
    pub fn look(&self, camera: &str, patience: Duration) -> Result<Reply, String> {
        let call = |action: &str, args: Value| -> Result<Values, String> {
            let order = Order::Call {
                action: action.into(),
                args: args.as_object().cloned().unwrap_or_default(),
            };
            let request = DeviceRequest::new(order)
                .with_device(camera.to_owned())
                .with_origin(self.origin.clone());
            let report = Client::connect(&self.endpoint, "midi-console brain")
                .and_then(|broker| halting::order(broker, request.with_timeout(patience)))
                .map_err(|lost| lost.to_string())?;
            if report.status == JobStatus::Done { Ok(report.data) } else { Err(report.message) }
        };
        let taken = Value::from(call(Picture::TAKE, Value::Null)?);
        let picture = Picture::deserialize(&taken["picture"]).map_err(|error| error.to_string())?;
        let mut base64 = String::new();
        for part in 0..picture.parts.min(Picture::MAX_BYTES.div_ceil(Picture::PART_BYTES) as u32) {
            let data = Value::from(call(Picture::READ, json!({ "id": picture.id, "part": part }))?);
            base64 += data["base64"].as_str().unwrap_or_default();
        }
        self.model
            .ask(conversation::about_picture(&base64), patience)
            .map_err(|failure| failure.message)
    }
}
