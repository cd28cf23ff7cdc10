//! Where a device is, and how far to believe that.

use protocol::device::{Position, Trust};
use protocol::text;

use super::Session;
use super::feeds::Feed;
use super::vitals::SILENT;
use crate::kinds::mhs::document::Localization;

impl Session {
    pub(super) fn position(&self) -> Option<Position> {
        let mut position = match (self.document.localization, &self.document.placement) {
            (Localization::None, _) => return None,
            (Localization::Fixed, Some(at)) => {
                placed(&at.map, at.x, at.y, at.yaw).with_trust(Trust::Trusted)
            }
            _ => {
                let poses = self.feeds.all.values().filter(|feed| feed.source.kind == "pose");
                let newest = poses.max_by_key(|feed| feed.captured);
                newest.and_then(|feed| self.located(feed)).unwrap_or_default()
            }
        };
        if self.ended.is_some() {
            position.trust = Trust::Lost;
        }
        position.zone = self.zone(&position).unwrap_or_default();
        Some(position)
    }

    fn located(&self, feed: &Feed) -> Option<Position> {
        let (pose, age) = (feed.newest.as_ref()?, self.now.saturating_sub(feed.captured));
        let variance = |index: usize| pose.data.get("cov")?.get(index)?.as_f64();
        let error = variance(0).zip(variance(4)).map(|(x, y)| x.max(y).sqrt());
        let is_vague = error.zip(feed.source.max_error_m).is_some_and(|(error, most)| error > most);
        let is_sure = pose.data.get("ok")? == true && !is_vague && !feed.has_jumped;
        let trust = match () {
            () if age >= SILENT || self.nerve.is_none() => Trust::Lost,
            () if is_sure && age <= feed.shelf_life()? => Trust::Trusted,
            () => Trust::Uncertain,
        };
        let map = pose.data.get("map")?.as_str()?;
        Some(
            placed(map, pose.number("x")?, pose.number("y")?, pose.number("yaw")?)
                .with_trust(trust),
        )
    }

    fn zone(&self, at: &Position) -> Option<String> {
        let map = self.document.maps.iter().find(|map| map.id == at.map)?;
        let zones = map.places.iter().filter_map(|place| Some((place, place.points.as_deref()?)));
        let around = zones.filter(|(_, points)| contains(points, at.x, at.y));
        let (smallest, _) = around.min_by(|a, b| area(a.1).total_cmp(&area(b.1)))?;
        Some(text::line(&smallest.name, 128))
    }
}

/// Rounded, so that noise is no news.
fn placed(map: &str, x: f64, y: f64, yaw: f64) -> Position {
    let rounded =
        |value: f64| if value.abs() < 1e12 { (value * 100.0).round() / 100.0 } else { value };
    let position = Position::default().with_map(text::line(map, 64));
    position.with_x(rounded(x)).with_y(rounded(y)).with_yaw(rounded(yaw))
}

fn edges(points: &[[f64; 2]]) -> impl Iterator<Item = (&[f64; 2], &[f64; 2])> {
    points.iter().zip(points.iter().cycle().skip(1))
}

fn contains(points: &[[f64; 2]], x: f64, y: f64) -> bool {
    let crossed = edges(points)
        .filter(|(a, b)| (a[1] > y) != (b[1] > y))
        .filter(|(a, b)| x < a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1]));
    crossed.count() % 2 == 1
}

fn area(points: &[[f64; 2]]) -> f64 {
    edges(points).map(|(a, b)| a[0] * b[1] - b[0] * a[1]).sum::<f64>().abs() / 2.0
}
