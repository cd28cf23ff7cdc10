//! How well a device is.

use std::collections::BTreeMap;
use std::time::Duration;

use protocol::device::{Health, Values, Vitals};
use protocol::text;
use serde_json::Value;

use super::Session;
use super::feeds::Feed;
use crate::kinds::mhs::document::Field;
use crate::kinds::mhs::summary;

pub const SILENT: Duration = Duration::from_secs(10);
/// The two channels open one after the other.
const NERVE_WITHIN: Duration = Duration::from_secs(2);
const SLOW: Duration = Duration::from_secs(1);
const LONGEST_REASON: usize = 200;

type Finding = (Health, String);

impl Session {
    pub(super) fn vitals(&self) -> Vitals {
        let mut found = match &self.ended {
            Some(_) => vec![(Health::Bad, "it is not connected".into())],
            None => self.findings(),
        };
        found.sort_by_key(|(level, _)| std::cmp::Reverse(*level));
        let reason = |(_, why): &Finding| text::line(why, LONGEST_REASON);
        Vitals::default()
            .with_health(found.first().map_or(Health::Ok, |(level, _)| *level))
            .with_reasons(Vec::from_iter(found.iter().map(reason)))
            .with_position(self.position())
    }

    fn findings(&self) -> Vec<Finding> {
        let state = &self.state.values;
        let mut found = Vec::from_iter(alerts(&self.document.state, state));
        let faults = state.get("faults").and_then(Value::as_array).into_iter().flatten();
        let said = state.get("problem").into_iter().chain(faults).filter_map(Value::as_str);
        found.extend(said.map(|words| (Health::Attention, format!("it reports: {words}"))));
        if self.feeds.round_trip > SLOW {
            found.push((Health::Attention, "it takes over 1 s to answer".into()));
        }
        let lacks_nerve = self.document.needs_nerve() && self.nerve.is_none();
        if lacks_nerve && self.now >= self.nerve_since + NERVE_WITHIN {
            found.push((Health::Bad, "its Nerve channel is not open".into()));
        }
        for feed in self.feeds.all.values() {
            let is_current = feed.on_since.is_some() || self.now < feed.captured + SILENT;
            if let Some(sample) = feed.newest.as_ref().filter(|_| is_current) {
                found.extend(alerts(&feed.source.fields, &sample.data));
            }
            found.extend(self.silence(feed).filter(|_| !lacks_nerve));
        }
        found
    }

    fn silence(&self, feed: &Feed) -> Option<Finding> {
        let heard = feed.newest.as_ref().map(|sample| sample.received).unwrap_or_default();
        let (quiet, id) = (self.now.saturating_sub(heard.max(feed.on_since?)), &feed.source.id);
        (quiet > feed.shelf_life()?).then(|| match quiet >= SILENT {
            true => (Health::Bad, format!("its source {id} has been silent for over 10 s")),
            false => (Health::Attention, format!("its source {id} is late")),
        })
    }
}

fn alerts(fields: &BTreeMap<String, Field>, values: &Values) -> impl Iterator<Item = Finding> {
    fields.iter().filter_map(|(name, field)| {
        let value = values.get(name)?;
        Some((summary::alert(field, value)?.0, summary::reading(name, field, value)))
    })
}
