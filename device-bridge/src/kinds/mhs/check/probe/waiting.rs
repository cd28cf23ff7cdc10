//! Waits for the device, and gives up if the console is stopped meanwhile.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::Probe;
use crate::kinds::mhs::check::{Miss, Outcome, REPLY_WITHIN, skip};

/// How often the console's stop is looked at while the device may be acting.
const LOOK_EVERY: Duration = Duration::from_millis(20);
const RESTING_SAMPLES: u32 = 3;

impl Probe {
    pub async fn result(&mut self, call: &str, within: Duration) -> Outcome<Option<Value>> {
        self.wait(within, |probe| !probe.observer.calls[call].is_open()).await?;
        if !self.is_registered() {
            return Err(skip("the link was lost"));
        }
        Ok(self.observer.calls[call].result.clone())
    }

    /// How long after `since` the device was seen at rest, unless it still moves after `limit`.
    pub async fn rest(&mut self, since: Instant, limit: Duration) -> Outcome<Option<Duration>> {
        self.body.resting = 0;
        let left = limit.saturating_sub(since.elapsed());
        if !self.wait(left, |probe| probe.body.resting >= RESTING_SAMPLES).await? {
            // The device's own clock tells a late halt from a sample that was read late.
            let now = self.clock().await?;
            if !self.wait(REPLY_WITHIN, |probe| probe.body.captured >= now).await? {
                return Err(Miss::Manual(
                    "its odometry fell silent; watch whether it halts".into(),
                ));
            }
        }
        Ok((!self.body.is_moving()).then(|| since.elapsed()))
    }

    pub async fn pause(&mut self, time: Duration) -> Outcome {
        self.wait(time, |_| false).await.map(drop)
    }

    /// Listens until `is_so`. The device is not on the broker, so a stop is passed on from here.
    pub async fn wait(&mut self, within: Duration, is_so: impl Fn(&Self) -> bool) -> Outcome<bool> {
        let until = Instant::now() + within;
        loop {
            if self.is_acting
                && let Err(stopped) = self.consent()
            {
                self.is_acting = false;
                self.halt();
                return Err(stopped);
            }
            // One more look follows the deadline, which may have passed while this process slept.
            let is_last = Instant::now() >= until;
            let look = Instant::now() + LOOK_EVERY;
            while Instant::now() < look {
                if is_so(self) {
                    return Ok(true);
                }
                self.listen(look).await;
            }
            if is_last {
                return Ok(is_so(self));
            }
        }
    }
}
