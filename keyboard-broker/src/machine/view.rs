//! The machine's state as clients see it.

use protocol::events::KeyEvent;
use protocol::status::{Broker, Waiting};
use protocol::{Request, Status};

use super::{Machine, Time};

impl Machine {
    /// The latest MIDI events that come after `seq`, with their age at `now`.
    pub fn events_after(&self, now: Time, seq: u64) -> Vec<KeyEvent> {
        self.history.after(now, seq)
    }

    /// The state as of the last event.
    pub fn status(&self) -> Status {
        let inputs = self.gestures.inputs_status();
        let queue = self.queue.iter().map(|asked| {
            Waiting::default()
                .with_id(asked.id)
                .with_risk(asked.request.risk())
                .with_summary(&asked.masked.headline)
                .with_origin(asked.request.origin.clone())
                .with_time_left_ms(asked.deadline.saturating_sub(self.now).as_millis() as u64)
        });
        let value = self
            .queue
            .front()
            .zip(self.gestures.position)
            .and_then(|(front, at)| front.value_at(at));
        let waiting: Vec<_> = self.queue.iter().map(|asked| &asked.request.origin).collect();
        self.with_devices(Status::default())
            .with_sessions(self.sessions.status(self.now, &waiting))
            .with_screen_focused(!self.focused_screens.is_empty())
            .with_estop(self.is_stopped())
            .with_paused(self.gestures.paused)
            .with_input(inputs.first().cloned())
            .with_inputs(inputs)
            .with_buddy(self.buddy.status(self.now))
            .with_queue(queue.collect::<Vec<_>>())
            .with_front(self.queue.front().map(|asked| Request::clone(&asked.request)))
            .with_gesture(self.gestures.status(self.now).map(|gesture| gesture.with_value(value)))
            .with_notice(self.buddy.notice().or(self.gestures.notice).map(String::from))
            .with_recent(self.recent.clone())
            .with_broker(Broker::default().with_stop_keys(self.gestures.stop_keys as u8))
    }
}
