//! `look`: a picture from the broker's camera, in the model's words.

use std::time::Duration;

use protocol::client::Client;
use protocol::device::{DeviceRequest, JobStatus, Order, Picture, Values};
use protocol::{Endpoint, Origin};
use support::wait;

use crate::conversation;
use crate::model::{Model, Reply};

const GARBLED: &str = "The bridge sent a picture that cannot be read.";

#[derive(Debug, Clone)]
pub struct Eyes {
    pub endpoint: Endpoint,
    pub origin: Origin,
    pub model: Model,
}

impl Eyes {
    pub fn look(&self, camera: &str, patience: Duration) -> Result<Reply, String> {
        let call = |action: &str, args: Values| -> Result<Values, String> {
            let order = Order::Call { action: action.into(), args };
            let request = DeviceRequest::new(order)
                .with_device(camera.to_owned())
                .with_origin(self.origin.clone());
            let report = Client::connect(&self.endpoint, "midi-console brain")
                .and_then(|broker| wait::for_result(broker, request.with_timeout(patience)))
                .map_err(|lost| lost.to_string())?;
            if report.status == JobStatus::Done { Ok(report.data) } else { Err(report.message) }
        };
        let picture = Picture::taken(&call(Picture::TAKE, Values::new())?).ok_or(GARBLED)?;
        let mut base64 = String::new();
        for args in picture.reads().ok_or(GARBLED)? {
            base64 += Picture::part(&call(Picture::READ, args)?).ok_or(GARBLED)?;
        }
        self.model
            .ask(conversation::about_picture(&base64), patience)
            .map_err(|failure| failure.message)
    }
}
