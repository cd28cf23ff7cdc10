//! Where a simulated car is, and where it has been.

use std::collections::{HashMap, VecDeque};

use protocol::status::Device;

/// About ten metres of road.
const MAX_POINTS: usize = 1000;
/// In metres: less would not show.
const SHORTEST_STEP: f64 = 0.01;
/// In metres. Any client can register a device, and drawing needs numbers that stay finite.
const FARTHEST: f64 = 1e6;

pub type Point = (f64, f64);

#[derive(Debug, Clone, Copy)]
pub struct Pose {
    /// In metres.
    pub at: Point,
    /// In degrees, counter-clockwise from +x.
    pub heading: f64,
}

impl Pose {
    pub fn of(device: &Device) -> Option<Self> {
        let number =
            |field| device.state.get(field)?.as_f64().filter(|number| number.abs() < FARTHEST);
        let pose = Self { at: (number("x")?, number("y")?), heading: number("heading")? };
        (device.kind == "sim" && device.online).then_some(pose)
    }
}

/// By device id, oldest point first.
#[derive(Debug, Default)]
pub struct Trails(HashMap<String, VecDeque<Point>>);

impl Trails {
    /// A simulator that goes away starts afresh, so its trail goes too.
    pub fn extend(&mut self, devices: &[Device]) {
        let mut earlier = std::mem::take(&mut self.0);
        for (id, pose) in devices.iter().filter_map(|device| Some((&device.id, Pose::of(device)?)))
        {
            let mut trail = earlier.remove(id).unwrap_or_default();
            let (x, y) = pose.at;
            if trail.back().is_none_or(|last| (x - last.0).hypot(y - last.1) >= SHORTEST_STEP) {
                trail.push_back(pose.at);
            }
            trail.drain(..trail.len().saturating_sub(MAX_POINTS));
            self.0.insert(id.clone(), trail);
        }
    }

    pub fn of(&self, id: &str) -> Vec<Point> {
        self.0.get(id).into_iter().flatten().copied().collect()
    }
}
