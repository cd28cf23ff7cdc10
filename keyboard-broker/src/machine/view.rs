//! The machine's state as clients see it.

use protocol::device::{Detail, Page, Search};
use protocol::events::KeyEvent;
use protocol::session::Colour;
use protocol::status::Broker;
use protocol::{Refusal, Request, Status};

use super::gestures::keyboard::Keyboard;
use super::{Machine, Time};

impl Machine {
    /// The latest MIDI events that come after `seq`, with their age at `now`.
    pub fn events_after(&self, now: Time, seq: u64) -> Vec<KeyEvent> {
        self.history.after(now, seq)
    }

    pub fn describe(&self, now: Time, device: Option<&str>) -> Result<Detail, Refusal> {
        self.gate.describe(now, device)
    }

    pub fn search(&self, search: &Search) -> Page {
        self.gate.search(search)
    }

    /// The state as of the last event.
    pub fn status(&self) -> Status {
        let (now, inputs) = (self.cx.now, self.gestures.inputs_status());
        let value = self
            .queue
            .front()
            .zip(self.gestures.position)
            .and_then(|(front, at)| front.value_at(at));
        let mut sessions = self.sessions.status(now, &self.queue.waiters());
        for pad in sessions
            .iter_mut()
            .filter_map(|session| session.pad.as_mut())
            .filter(|_| self.is_stopped())
        {
            pad.colour = Colour::Red;
        }
        let mut status = self.gate.status(now);
        status.problems.extend(
            self.gestures.keyboards().filter_map(Keyboard::problem).chain(self.lights.problems()),
        );
        status
            .with_sessions(sessions)
            .with_off_until(self.off_until)
            .with_screen_focused(!self.focused_screens.is_empty())
            .with_estop(self.is_stopped())
            .with_freezing(self.estop.is_freezing)
            .with_frozen(self.estop.frozen().frozen.clone())
            .with_frozen_count(self.estop.frozen().count)
            .with_not_frozen(self.estop.frozen().not_frozen.clone())
            .with_paused(self.gestures.paused)
            .with_input(inputs.first().cloned())
            .with_inputs(inputs)
            .with_buddy(self.buddy.status(now))
            .with_queue(self.queue.status(now))
            .with_front(self.queue.front().map(|asked| Request::clone(&asked.request)))
            .with_gesture(self.gestures.status(now).map(|gesture| gesture.with_value(value)))
            .with_notice(self.buddy.notice().or(self.gestures.notice).map(String::from))
            .with_recent(self.queue.recent().clone())
            .with_broker(Broker::default().with_stop_keys(self.gestures.stop_keys as u8))
    }
}
