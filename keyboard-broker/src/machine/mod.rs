//! The broker's decisions, with no I/O and no clock.
//!
//! Events and the time go in; effects and the next deadline come out.

mod buddy;
mod cues;
mod devices;
mod estop;
mod events;
mod gestures;
mod history;
mod queue;
mod sessions;
#[cfg(test)]
mod tests;
mod view;

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use profiles::Control;
use protocol::status::Decision;
use protocol::{Outcome, RequestId};
use support::settings;

use crate::store::audit::{self, Source};
use buddy::Buddy;
pub use buddy::{BuddyEvent, BuddyOrder, LinkInfo, Refusal, Transport};
pub use cues::Cue;
pub use devices::Adoption;
use devices::{Errand, Gate, Reply};
use estop::Stop;
pub use events::{ClientId, Effect, Event, InputId, Ticket};
pub use gestures::keyboard::InputInfo;
use gestures::keyboard::Touch;
use gestures::{Gestures, Question, Said};
use history::History;
use queue::calls::{self, Calls};
use queue::receipts::Receipts;
use queue::{Approved, Asked};
use sessions::Sessions;

/// Time since some fixed moment, on a clock that never jumps back and runs on during sleep.
pub type Time = Duration;

const ARMS_AFTER: Duration = Duration::from_millis(300);
/// After the front request vanishes, the person may already be reaching for a key.
const ARMS_AFTER_SURPRISE: Duration = Duration::from_millis(1500);
/// While anything waits the machine asks to be woken this often, and so can tell when it was not.
const TICK: Duration = Duration::from_millis(250);
/// After a gap this long, the keys that arrive next may have been pressed at any time in it.
const STALL: Duration = Duration::from_secs(1);
/// After a gap this long, whoever comes back no longer expects the waiting requests.
const SLEEP: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub struct Machine {
    now: Time,
    gestures: Gestures,
    buddy: Buddy,
    stop: Stop,
    queue: VecDeque<Asked>,
    /// Requests whose yes does not count yet: it is being written down, or awaits a go-ahead.
    approved: Vec<Approved>,
    receipts: Receipts,
    calls: Calls,
    gate: Gate,
    recent: VecDeque<Decision>,
    history: History,
    sessions: Sessions,
    paused_for_good: bool,
    borrowers: HashSet<ClientId>,
    focused_screens: HashSet<ClientId>,
    /// No request arms before this, even one that has yet to arrive.
    calm_at: Time,
    last_id: u64,
    last_ticket: u64,
    effects: Vec<Effect>,
}

impl Machine {
    pub fn new() -> Self {
        let mut machine = Self::default();
        machine.gestures.stop_keys = settings::Keyboard::default().stop_keys as usize;
        machine
    }

    /// Takes one event, and returns what is to be done about it, in order.
    pub fn handle(&mut self, now: Time, event: Event) -> Vec<Effect> {
        if !matches!(event, Event::FinishStop(_)) {
            self.advance(now);
        }
        match event {
            Event::Tick => {}
            Event::Connected(input, info) => self.gestures.connect(self.now, input, *info),
            Event::Disconnected(input) => {
                self.gestures.disconnect(self.now, input);
                self.forget_deflections();
                self.end_unanswerable();
            }
            Event::ProfileChanged(input, profile) => {
                self.gestures.change_profile(self.now, input, *profile)
            }
            Event::Midi(input, message) => {
                self.history.push(self.now, message);
                if let Some(touch) = self.gestures.feel(self.now, input, message) {
                    self.route(input, touch);
                }
            }
            Event::Buddy(event) => self.hear_buddy(event),
            Event::Ask(client, request, masked) => {
                let asked = self.number(client, *request, *masked, None);
                self.admit(asked);
            }
            Event::ClientLeft(client) => {
                self.receipts.forget(client);
                self.borrowers.remove(&client);
                self.focused_screens.remove(&client);
                self.end_where(|it| it.client == client, Outcome::Withdrawn, &Source::default());
                self.leave_devices(client);
            }
            Event::CallStarted(call) => {
                self.sessions.hear(self.now, &call.origin, true);
                self.calls.start(*call);
            }
            Event::Idle(origin) => _ = self.sessions.hear(self.now, &origin, false),
            Event::CallsEnded(ended) => {
                self.calls.end(&ended);
                if ended.whole_session {
                    self.sessions.end(&ended.session);
                }
                self.effects.extend(ended.refused.then_some(Effect::Cue(Cue::No)));
                let is_over = |asked: &Asked| {
                    asked.call.as_ref().is_some_and(|call| calls::has_ended(&ended, call))
                };
                self.end_where(is_over, Outcome::Withdrawn, &Source::default());
            }
            Event::Deny(id, by) => self.end_where(|asked| asked.id == id, Outcome::No, &by),
            Event::HandBack(id, by) => {
                self.end_where(|asked| asked.id == id, Outcome::HandedBack, &by)
            }
            Event::Stop(by) => self.latch(by),
            Event::FinishStop(by) => self.finish_stop(by),
            Event::SetPaused(paused) => {
                if paused {
                    self.gestures.ask_for_c();
                }
                self.paused_for_good = paused;
                self.borrowers.retain(|_| paused);
            }
            Event::Borrow(client) => _ = self.borrowers.insert(client),
            Event::Focus(client, true) => _ = self.focused_screens.insert(client),
            Event::Focus(client, false) => _ = self.focused_screens.remove(&client),
            Event::SetStopKeys(count) => self.gestures.stop_keys = count as usize,
            Event::SetBuddyDangerous(may) => self.buddy.dangerous_beside_keys = may,
            Event::Order(client, request, by) => self.order(client, *request, by),
            Event::Halt(client, device) => self.halt(client, Reply::Halted, device.as_deref()),
            Event::Follow(client, device) => self.follow(client, device.as_deref()),
            Event::Lease(client, device, origin) => self.lease(client, device.as_deref(), *origin),
            Event::Renew(client, fence) => self.renew(client, fence),
            Event::Go(client, job) => self.go_ahead(client, job),
            Event::Bridge(client, message) => self.hear_bridge(client, message),
            Event::SetPolicy(policy) => self.set_policy(policy),
            Event::SetAdoptions(adoptions) => self.set_adoptions(adoptions),
            Event::SetBudgets(budgets) => self.set_budgets(budgets),
            Event::Adopted(adoption, stored) => self.report_adoption(adoption, stored),
            Event::Recorded { ticket, hash } => {
                let on_disk = hash.is_some();
                self.effects.extend(self.receipts.give(ticket, hash));
                match self.stop == Stop::Clearing(ticket) {
                    true => self.finish_reset(on_disk),
                    false => self.deliver_approved(ticket, on_disk),
                }
            }
            Event::ShuttingDown => {
                self.end_where(|_| true, Outcome::HandedBack, &Source::default());
                self.paused_for_good = true;
            }
        }
        if matches!(self.effects.last(), Some(Effect::GiveWay(..))) {
            return std::mem::take(&mut self.effects);
        }
        self.set_paused(self.paused_for_good || !self.borrowers.is_empty());
        self.mind_stop_button();
        self.put_question();
        self.run_grants();
        self.update_buddy();
        std::mem::take(&mut self.effects)
    }

    /// When to send [`Event::Tick`], if nothing else has happened by then.
    pub fn next_deadline(&self) -> Option<Time> {
        let tick = (!self.queue.is_empty()).then(|| self.now + TICK);
        let timeouts = self.asked().map(|asked| asked.deadline);
        let others = [tick, self.gestures.next_deadline(self.now), self.devices_deadline()];
        let buddy = self.buddy.next_deadline(self.now);
        timeouts.chain(others.into_iter().flatten()).chain(buddy).min()
    }

    pub fn is_waiting(&self, id: RequestId) -> bool {
        self.asked().any(|asked| asked.id == id)
    }

    fn has_keys(&self) -> bool {
        self.gestures.keyboards().next().is_some()
    }

    fn asks_for_number(&self) -> bool {
        matches!(self.gestures.question(), Some(Question::Value(_)))
    }

    fn has_stop_button(&self) -> bool {
        self.live_keyboards() > 0 && !self.gestures.paused
    }

    fn live_keyboards(&self) -> usize {
        self.gestures.keyboards().filter(|keyboard| !keyboard.has_lapsed).count()
    }

    fn advance(&mut self, now: Time) {
        let gap = now.saturating_sub(self.now);
        self.now += gap;
        let (now, were_live) = (self.now, self.live_keyboards());
        self.effects.extend(self.gestures.advance(now).map(Effect::Cue));
        if self.live_keyboards() < were_live {
            self.forget_deflections();
        }
        self.end_where(|asked| asked.deadline <= now, Outcome::Timeout, &Source::default());
        if gap > SLEEP {
            self.end_where(|_| true, Outcome::HandedBack, &Source::default());
        } else if gap > STALL && (!self.queue.is_empty() || self.gestures.is_pressed()) {
            self.gestures.put(now, self.gestures.question(), now + ARMS_AFTER_SURPRISE);
        }
        self.advance_devices(gap > STALL);
        self.put_question();
        // Last, so that a timeout, a stall or a stop has had its chance to void the press.
        if let Some(yes) = self.gestures.take_yes(now) {
            self.obey(yes);
            self.put_question();
        }
        self.advance_buddy(gap > STALL);
    }

    /// Points the keys at whatever is now at the front.
    fn put_question(&mut self) {
        let is_giving_keys_away =
            self.approved().any(|it| it.errand.as_ref().is_some_and(Errand::takes_keys));
        let question = match self.stop {
            Stop::Clear if is_giving_keys_away => None,
            Stop::Clear => self.queue.front().map(Asked::question),
            Stop::Latched => Some(Question::Reset),
            Stop::Clearing(_) => None,
        };
        if question != self.gestures.question() {
            self.gestures.put(self.now, question, self.calm_at.max(self.now + ARMS_AFTER));
        }
        if let Some(front) = self.queue.front_mut().filter(|front| !front.announced) {
            front.announced = true;
            let (risk, voice) =
                (front.request.risk(), self.sessions.hear(self.now, &front.request.origin, true));
            self.effects.push(Effect::Cue(Cue::Request { risk, voice }));
        }
    }

    /// Gives a touch to the question, or to a grant that has its strip or the keys.
    fn route(&mut self, input: InputId, touch: Touch) {
        if matches!(touch, Touch::Cancelled) {
            self.forget_deflections();
        }
        let is_bound = match touch {
            _ if self.asks_for_number() => false,
            Touch::Slid { control, position, .. } => self.slide(control, position),
            Touch::Rested => self.slide(Control::PitchBend, 0.5),
            _ => false,
        };
        if is_bound {
            return;
        }
        match self.gestures.read(self.now, input, touch) {
            Some(said) => self.obey(said),
            None => self.press(input, touch),
        }
    }

    fn obey(&mut self, said: Said) {
        match said {
            Said::Yes(approval) if approval.question() == Question::Reset => {
                self.begin_reset(approval)
            }
            Said::Yes(approval) => self.approve_front(approval),
            Said::No(by) => self.end_front(Outcome::No, by),
            Said::HandBack(by) => self.end_front(Outcome::HandedBack, by),
            Said::Stop(by) => self.latch(by),
        }
    }

    /// Logs something, and asks to be told once it is on disk.
    fn record_and_confirm(&mut self, event: audit::Event) -> Ticket {
        self.last_ticket += 1;
        self.effects.push(Effect::Record(event, Some(Ticket(self.last_ticket))));
        Ticket(self.last_ticket)
    }

    fn set_paused(&mut self, paused: bool) {
        if paused != self.gestures.paused {
            self.gestures.paused = paused;
            self.effects.push(Effect::Pause(paused));
            self.end_queue(Outcome::Paused, &Source::default());
            self.gestures.put(self.now, self.gestures.question(), self.now);
        }
    }
}
