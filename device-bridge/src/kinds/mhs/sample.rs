//! Reduces a Nerve message to something small, on the thread that read it.

use std::mem;

use protocol::device::{Picture, Values};
use protocol::text;
use serde::Deserialize;
use serde_json::Value;
use tokio_tungstenite::tungstenite::Bytes;

use super::document::{Document, Source};
use crate::os::Time;
use crate::pictures::ffmpeg;

const LONGEST_LIST: usize = 32;
const LONGEST_TEXT: usize = 1024;
const MOST_BYTES: usize = 8 * 1024;

#[derive(Debug, Deserialize)]
pub struct Data {
    #[serde(rename = "type")]
    kind: String,
    source: String,
    t: f64,
    data: Values,
    /// A binary frame follows.
    #[serde(default)]
    pub bin: bool,
}

#[derive(Debug, Clone)]
pub struct Sample {
    pub source: String,
    pub received: Time,
    /// On the device's clock.
    pub t: f64,
    pub data: Values,
    /// It holds only the fields that have changed.
    is_partial: bool,
    /// With its MIME type.
    pub picture: Option<(&'static str, Bytes)>,
    /// An H.264 keyframe that has yet to be made the picture.
    pub keyframe: Option<Bytes>,
    /// What was left out, and why.
    pub remark: String,
}

impl Sample {
    /// None if the message is undeclared or does not fit its kind.
    pub fn of(
        message: Data,
        binary: Option<Bytes>,
        document: &Document,
        now: Time,
    ) -> Option<Self> {
        let source = document.source(&message.source).filter(|_| message.kind == "data")?;
        let mut sample = Self {
            source: message.source,
            received: now,
            t: message.t,
            data: message.data,
            is_partial: matches!(source.kind.as_str(), "values" | "switch"),
            picture: None,
            keyframe: None,
            remark: String::new(),
        };
        sample.digest(source, binary)?;
        sample.shorten();
        Some(sample)
    }

    /// Takes over what `older` said and this does not.
    pub fn succeed(&mut self, older: Self) {
        if self.is_partial {
            let newer = mem::replace(&mut self.data, older.data);
            self.data.extend(newer);
        }
    }

    /// Makes its keyframe, if it has one, its picture.
    pub async fn decoded(mut self) -> Self {
        if let Some(keyframe) = self.keyframe.take() {
            match ffmpeg::decode(keyframe).await {
                Ok(bytes) => self.keep_picture(bytes),
                Err(problem) => self.remark = problem,
            }
        }
        self
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.data.get(key)?.as_f64()
    }

    fn digest(&mut self, source: &Source, binary: Option<Bytes>) -> Option<()> {
        match source.kind.as_str() {
            "values" | "switch" => {
                self.data
                    .retain(|name, value| source.fields.get(name).is_some_and(|f| f.admits(value)));
            }
            "image" | "grid" => self.keep_picture(binary?),
            // Any other frame holds only what has changed.
            "video" => {
                self.keyframe = Some(binary.filter(|_| self.data.get("key") == Some(&true.into()))?)
            }
            "pose" => {
                let is_placed = ["x", "y", "yaw"].iter().all(|key| self.number(key).is_some());
                let has_rest =
                    self.data.get("map")?.is_string() && self.data.get("ok")?.is_boolean();
                (is_placed && has_rest).then_some(())?;
            }
            "scan" => self.find_nearest()?,
            "detections" => {
                let items = self.data.get_mut("items")?.as_array_mut()?;
                let confidence = |item: &Value| item["conf"].as_f64().unwrap_or_default();
                items.sort_by(|a, b| confidence(b).total_cmp(&confidence(a)));
                if items.len() > LONGEST_LIST {
                    self.remark = format!("the {LONGEST_LIST} surest of {}", items.len());
                    items.truncate(LONGEST_LIST);
                }
            }
            _ => {
                let size =
                    binary.map(|bytes| format!("{} bytes of binary data left out", bytes.len()));
                self.remark = size.unwrap_or_default();
            }
        }
        Some(())
    }

    fn keep_picture(&mut self, bytes: Bytes) {
        let mime = match *bytes {
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            _ => return self.remark = "the picture is left out, being neither JPEG nor PNG".into(),
        };
        if bytes.len() > Picture::MAX_BYTES {
            self.remark = "the picture is left out, being over 3 MiB; have it sent smaller".into();
        } else {
            self.picture = Some((mime, bytes));
        }
    }

    fn find_nearest(&mut self) -> Option<()> {
        let (first, step) = (self.number("angle_min")?, self.number("angle_inc")?);
        let ranges = self.data.get("ranges")?.as_array()?;
        let echoes =
            ranges.iter().enumerate().filter_map(|(index, range)| Some((index, range.as_f64()?)));
        let (rays, nearest) = (ranges.len(), echoes.min_by(|a, b| a.1.total_cmp(&b.1)));
        self.data.insert("rays".into(), rays.into());
        if let Some((index, metres)) = nearest {
            self.data.insert("nearest".into(), metres.into());
            self.data.insert("nearest_angle".into(), (first + step * index as f64).into());
        }
        Some(())
    }

    fn shorten(&mut self) {
        let (count, mut room) = (self.data.len(), MOST_BYTES);
        self.data.retain(|name, value| {
            match value {
                Value::Array(items) if items.len() > LONGEST_LIST => return false,
                Value::String(words) if words.len() > LONGEST_TEXT => {
                    *words = text::block(words, LONGEST_TEXT);
                }
                _ => {}
            }
            let left = room.checked_sub(name.len() + value.to_string().len() + 4);
            room = left.unwrap_or(room);
            left.is_some()
        });
        if self.data.len() < count && self.remark.is_empty() {
            self.remark = "long lists left out".into();
        }
    }
}
