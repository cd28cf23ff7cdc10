//! The pictures that reads have named, kept while their parts are fetched.

use std::collections::VecDeque;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use protocol::device::{Action, Picture, Reason, Report, Tier, Values};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Bytes;

use crate::os::Time;

const KEPT_FOR: Duration = Duration::from_secs(10);
const MOST: usize = 32;
const MOST_BYTES: usize = 8 * Picture::MAX_BYTES;

#[derive(Debug)]
pub struct PictureCache {
    last_id: u64,
    /// The one that was used longest ago comes first.
    kept: VecDeque<Kept>,
}

#[derive(Debug)]
struct Kept {
    id: u64,
    bytes: Bytes,
    used: Time,
}

impl PictureCache {
    /// Each connection has ids of its own, so that no picture is made of parts of two.
    pub fn new(connection: u64) -> Self {
        Self { last_id: connection << 24, kept: VecDeque::new() }
    }

    pub fn keep(&mut self, now: Time, (mime, bytes): &(&str, Bytes)) -> Picture {
        let id = self.touch(now, |kept| kept.bytes.as_ptr() == bytes.as_ptr()).map(|kept| kept.id);
        let id = id.unwrap_or_else(|| {
            self.last_id += 1;
            self.kept.push_back(Kept { id: self.last_id, bytes: bytes.clone(), used: now });
            self.last_id
        });
        while self.kept.len() > MOST
            || self.kept.iter().map(|kept| kept.bytes.len()).sum::<usize>() > MOST_BYTES
        {
            self.kept.pop_front();
        }
        let parts = bytes.len().div_ceil(Picture::PART_BYTES) as u32;
        Picture::default().with_id(id).with_mime(*mime).with_parts(parts)
    }

    /// The action that [`part`](Self::part) answers.
    pub fn action() -> Action {
        let properties = json!({"id": {"type": "integer"}, "part": {"type": "integer"}});
        (Action::default().with_name(Picture::READ).with_tier(Tier::Read).with_timeout_ms(3000_u64))
            .with_description("Gives one part of a picture, as base64.")
            .with_schema(
                json!({"type": "object", "properties": properties, "required": ["id", "part"]}),
            )
    }

    pub fn part(&mut self, now: Time, args: &Values) -> Report {
        let [id, part] = ["id", "part"].map(|key| args.get(key).and_then(Value::as_u64));
        let Some(kept) = self.touch(now, |kept| Some(kept.id) == id) else {
            return Report::rejected(
                Reason::Invalid,
                "That picture is gone. Read its source again.",
            );
        };
        let part = part
            .and_then(|index| kept.bytes.chunks(Picture::PART_BYTES).nth(index.try_into().ok()?));
        match part.map(|part| BASE64_STANDARD.encode(part)) {
            Some(text) => {
                Report::done().with_data(Values::from_iter([("base64".into(), text.into())]))
            }
            None => Report::rejected(Reason::Invalid, "It has no such part. They count from 0."),
        }
    }

    pub fn forget_old(&mut self, now: Time) {
        self.kept.retain(|kept| now < kept.used + KEPT_FOR);
    }

    fn touch(&mut self, now: Time, is_meant: impl Fn(&Kept) -> bool) -> Option<&Kept> {
        let kept = self.kept.remove(self.kept.iter().position(is_meant)?)?;
        self.kept.push_back(Kept { used: now, ..kept });
        self.kept.back()
    }
}
