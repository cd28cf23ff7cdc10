//! Brings the device to rest, between steps and at the end.

use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::Probe;
use crate::kinds::mhs::check::report::Status;
use crate::kinds::mhs::check::{Miss, Outcome, REPLY_WITHIN, SETTLE};
use crate::kinds::mhs::rpc::Close;

impl Probe {
    /// Gives the calls that the device says it stopped.
    pub async fn stop(&mut self) -> Outcome<Vec<Value>> {
        self.release();
        let id = self.request("mhs/stop", json!({}));
        let rule = if self.is_registered() { "CTL-4" } else { "CTL-2" };
        let stopped = self.reply(rule, "mhs/stop", &id).await.and_then(|reply| {
            let fault = || Miss::Fail("CTL-3", format!("mhs/stop gave {reply}"));
            reply["stopped"].as_array().cloned().ok_or_else(fault)
        });
        self.is_stopped = stopped.is_ok();
        if matches!(stopped, Err(Miss::Fail(..))) {
            self.bar_for_failing_to_stop();
        }
        stopped
    }

    fn bar_for_failing_to_stop(&mut self) {
        self.barred.get_or_insert("a stop did not work, so nothing more is moved or changed");
    }

    fn release(&mut self) {
        if let (Some(held), Some(nerve)) = (self.held.take(), &self.nerve) {
            let names = held.axes.as_object().into_iter().flatten().map(|(name, _)| (name, 0));
            nerve.send(&json!({"type": "manual", "axes": Value::from_iter(names)}));
        }
    }

    /// Ends all that was asked for, waiting for nothing. A stop covers only motion.
    pub(super) fn halt(&mut self) {
        self.release();
        self.request("mhs/stop", json!({}));
        for call in self.open_calls() {
            self.request("mhs/cancel", json!({"call": call}));
        }
    }

    fn open_calls(&self) -> Vec<String> {
        let open = self.observer.calls.iter().filter(|(_, call)| call.is_open());
        open.map(|(id, _)| id.clone()).collect()
    }

    /// Leaves the device at rest and with no call, whatever a step has left it doing.
    pub async fn settle(&mut self) {
        let has_moved = self.body.idle_from.is_none();
        let is_busy = self.is_acting || !self.open_calls().is_empty();
        if !self.is_registered() || !(has_moved || is_busy || self.body.is_moving()) {
            return;
        }
        self.halt();
        self.is_acting = false;
        let stopped = self.stop().await.map(drop);
        self.conclude(&[], stopped);
        let goes_on = self.body.is_moving() && self.rest(Instant::now(), SETTLE).await == Ok(None);
        if goes_on {
            let speed = self.body.latest.speed;
            self.report().fail("SAFE-1", format!("it went on at {speed} after a stop"));
        }
        if goes_on || !self.is_stopped {
            // All that is left: a device halts itself when it loses its hub.
            self.bar_for_failing_to_stop();
            self.is_stopped = false;
            return self.close_command(Close::GoingAway);
        }
        if has_moved {
            // Odometry from before the stop may still be on its way.
            self.body.idle_from = Some(Instant::now() + SETTLE);
        }
        let _ = self.wait(REPLY_WITHIN, |probe| !probe.observer.has_running_call()).await;
    }

    /// The end of every check, however it went. Says whether the device confirmed the stop.
    pub async fn wind_down(&mut self) -> bool {
        self.is_acting = false;
        if self.command.is_none() && !self.is_stopped && !self.is_replaced {
            let _ = self.wait(REPLY_WITHIN, |probe| probe.command.is_some()).await;
        }
        if let Some(command) = &self.command {
            command.listen(true);
            self.halt();
            if let Some(values) = self.undo.take()
                && self.set(values.clone()).await.is_err()
            {
                let left = format!("a setting was changed and not put back; it was {values}");
                self.report().note("STATE-3", Status::Warn, left);
            }
            self.is_acting = false;
            let stopped = self.stop().await.map(drop);
            self.conclude(&[], stopped);
        }
        let code = if self.is_replaced { Close::Replaced } else { Close::GoingAway };
        for peer in [self.command.take(), self.nerve.take()].into_iter().flatten() {
            let _ = timeout(REPLY_WITHIN, peer.close(code)).await;
        }
        self.is_stopped
    }
}
