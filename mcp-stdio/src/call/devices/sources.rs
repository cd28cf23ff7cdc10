//! Reads a device's streams, and puts its pictures together.

use protocol::Origin;
use protocol::client::{AsyncClient, Error};
use protocol::device::{
    Description, DeviceRequest, Item, JobStatus, Order, Picture, Reason, Report, Source, Values,
};
use rmcp::model::ContentBlock;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::is_final;
use super::outcome::Verdict;
use crate::call::Call;

/// What a model is told of one source.
#[derive(Debug, Serialize)]
pub struct Sensed {
    source: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    age_ms: Option<u64>,
    /// Which of the result's images is its own, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<usize>,
}

/// Whether only this module should call `action`. A picture as text would flood a model.
pub fn is_own(action: &str) -> bool {
    [Source::READ, Picture::READ, Picture::TAKE].iter().any(|own| own.eq_ignore_ascii_case(action))
}

/// The newest of each source, and the images that go with them.
pub async fn read(
    call: &Call,
    client: AsyncClient,
    device: &Description,
    mut wanted: Vec<String>,
) -> Result<(Vec<Sensed>, Vec<ContentBlock>), Verdict> {
    for id in &wanted {
        device.source(id).map_err(Verdict::invalid)?;
    }
    wanted.sort_unstable();
    wanted.dedup();
    let mut reader = Reader::new(call, client, &device.id);
    let reading = async {
        let (mut sensed, mut images) = (Vec::new(), Vec::new());
        for Item { source, mut text, age_ms, picture, .. } in reader.items(&wanted).await? {
            let mut image = None;
            if let Some(picture) = picture {
                match reader.image(&picture).await {
                    Ok(block) => {
                        images.push(block);
                        image = Some(images.len());
                    }
                    Err(failure) => text += &format!(" (no picture: {})", failure.message),
                }
            }
            sensed.push(Sensed { source, text, age_ms, image });
        }
        Ok((sensed, images))
    };
    wait(call, "the device's sources", "The sources were not read in time.", reading).await
}

/// Has a camera take one picture.
pub async fn take(call: &Call, client: AsyncClient, camera: &str) -> Result<ContentBlock, Verdict> {
    let mut reader = Reader::new(call, client, camera);
    let taking = async {
        let data = reader.run(Picture::TAKE, Values::new()).await?;
        reader.image(&Picture::taken(&data).ok_or_else(|| garbled("a picture"))?).await
    };
    wait(call, "the camera", "No picture came in time.", taking).await
}

async fn wait<T>(
    call: &Call,
    what: &str,
    too_late: &str,
    work: impl Future<Output = Result<T, Box<Report>>>,
) -> Result<T, Verdict> {
    match call.wait(what, async { Ok(work.await) }).await {
        Ok(result) => result.map_err(|report| Verdict::of(&report)),
        Err(_) => Err(Verdict::rejected(Reason::Timeout, too_late)),
    }
}

/// A connection on which one device is read. An error is the report that says why it was not.
struct Reader {
    client: AsyncClient,
    device: String,
    origin: Origin,
}

impl Reader {
    fn new(call: &Call, client: AsyncClient, device: &str) -> Self {
        Self { client, device: device.to_owned(), origin: call.origin() }
    }

    async fn items(&mut self, ids: &[String]) -> Result<Vec<Item>, Box<Report>> {
        let args = [("sources".into(), json!(ids)), ("fresh".into(), json!(false))];
        let data = self.run(Source::READ, Values::from_iter(args)).await?;
        Vec::deserialize(data.get("items").unwrap_or(&Value::Null)).map_err(|_| garbled("data"))
    }

    async fn image(&mut self, picture: &Picture) -> Result<ContentBlock, Box<Report>> {
        let mut base64 = String::new();
        for args in picture.reads().ok_or_else(|| garbled("a picture"))? {
            let data = self.run(Picture::READ, args).await?;
            base64 += Picture::part(&data).ok_or_else(|| garbled("a picture"))?;
        }
        Ok(ContentBlock::image(base64, &picture.mime))
    }

    async fn run(&mut self, action: &str, args: Values) -> Result<Values, Box<Report>> {
        let request = DeviceRequest::new(Order::Call { action: action.to_owned(), args })
            .with_device(self.device.clone())
            .with_origin(self.origin.clone());
        let running = async {
            self.client.send(&request.into()).await?;
            loop {
                let report = self.client.receive().await?.into_report()?;
                if is_final(&report) {
                    return Ok::<_, Error>(report);
                }
            }
        };
        match running.await {
            Ok(report) if report.status == JobStatus::Done => Ok(report.data),
            Ok(report) => Err(report.into()),
            Err(lost) => {
                Err(Report::error(Reason::Offline, format!("Nothing was read: {lost}.")).into())
            }
        }
    }
}

fn garbled(what: &str) -> Box<Report> {
    let message = format!("The bridge sent {what} that cannot be read. Is it of this release?");
    Report::error(Reason::Failed, message).into()
}
