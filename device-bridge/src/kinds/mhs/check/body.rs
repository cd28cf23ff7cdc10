//! What a device's odometry says about its motion: the only physical fact that a hub has.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct Speed {
    /// In metres a second.
    pub v: f64,
    /// In degrees a second.
    pub w: f64,
}

impl Speed {
    pub fn is_moving(self) -> bool {
        self.v.abs() > 0.02 || self.w.abs() > 1.0
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} m/s and {:.0} deg/s", self.v, self.w)
    }
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct Odometry {
    pub x: f64,
    pub y: f64,
    pub yaw: f64,
    #[serde(flatten)]
    pub speed: Speed,
}

impl Odometry {
    /// The metres and the degrees between two samples.
    pub fn since(self, before: Self) -> (f64, f64) {
        let turn = (self.yaw - before.yaw + 180.0).rem_euclid(360.0) - 180.0;
        ((self.x - before.x).hypot(self.y - before.y), turn.abs())
    }
}

#[derive(Debug, Default)]
pub struct Body {
    /// The id of the odometry source.
    pub source: Option<String>,
    pub latest: Odometry,
    /// When `latest` was captured, on the device's clock.
    pub captured: f64,
    pub samples: u64,
    /// How many of the latest samples in a row show rest.
    pub resting: u32,
    /// The highest speeds since this was last cleared.
    pub top: Speed,
    /// From when any motion is the device's own idea. Unset while some may have been asked for.
    pub idle_from: Option<Instant>,
    pub idle_samples: u64,
    pub unasked: Option<Speed>,
}

impl Body {
    /// Takes any message from the Nerve channel.
    pub fn hear(&mut self, message: &Value, now: Instant) {
        let is_odometry = self.source.as_ref().is_some_and(|id| message["source"] == **id);
        let sample = Odometry::deserialize(&message["data"]).ok().filter(|_| is_odometry);
        let Some((sample, captured)) = sample.zip(message["t"].as_f64()) else { return };
        (self.latest, self.captured) = (sample, captured);
        self.samples += 1;
        self.resting = if self.is_moving() { 0 } else { self.resting.saturating_add(1) };
        let Speed { v, w } = sample.speed;
        self.top = Speed { v: self.top.v.max(v.abs()), w: self.top.w.max(w.abs()) };
        if self.idle_from.is_some_and(|from| now >= from) {
            self.idle_samples += 1;
            if self.is_moving() {
                self.unasked = Some(sample.speed);
            }
        }
    }

    pub fn is_moving(&self) -> bool {
        self.latest.speed.is_moving()
    }
}
