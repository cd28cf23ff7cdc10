//! The broker's decisions, with no I/O and no clock.
//!
//! # Principles
//!
//! - **Events and the time go in; effects and one deadline come out.** So each timing rule is a
//!   one-line test in virtual time (see `tests`).
//! - **Only `gestures` can build an `Approval`**, and no event from the socket leads there.
//! - **A yes waits for the disk; a no and a stop wait for nothing.**
//! - **Doubt is never a yes.** After a stall, a lost input or a surprise, a press under way is void.
//! - **Each part keeps its own state, and [`Machine`] routes between them.** A part imports only
//!   those above it in this list:
//!
//! | part | what it keeps |
//! |---|---|
//! | `lights` | what each controller's pads show, and whether it echoes |
//! | `gestures` | the keys that are down, and the one question that they are being asked |
//! | `sessions` | the agent sessions that were heard from lately, and the rules granted to them |
//! | `news` | what each session has yet to hear of its jobs and watches |
//! | `estop` | whether the emergency stop is latched, and what it has frozen |
//! | `queue` | every request that has had no answer yet, and those left to an agent's own dialog |
//! | `buddy` | the link to a Buddy, and the prompt on its display |
//! | `devices` | the device gate: devices, running calls, watches, grants and leases |
//!
//! # A dangerous request, from start to end
//!
//! 1. A relay asks about `git push --force`. [`Event::Ask`] puts it in the queue.
//! 2. It is at the front, so the keys are asked `Question::Hold`, and [`Effect::Cue`] sounds a
//!    warning. The question arms 300 ms later: a key that was already on its way down is no answer.
//! 3. The person holds a yes key for 1.5 s and lets go ([`Event::Midi`]). Nothing is decided yet,
//!    since the next 70 ms could still show that this was the start of a slap.
//! 4. [`Event::Tick`] ends that quiet, and `gestures` builds an `Approval`. The queue sets the
//!    request aside and emits [`Effect::Record`]. A stop or a timeout can still end it.
//! 5. [`Event::Recorded`] says that the entry is on disk. Only now does [`Effect::Answer`] say yes.

mod buddy;
mod cues;
mod devices;
mod estop;
mod events;
mod gestures;
mod history;
mod lights;
mod news;
mod queue;
mod sessions;
#[cfg(test)]
mod tests;
mod view;

use std::collections::HashSet;
use std::time::Duration;

use profiles::Control;
use protocol::{Answer, Origin, Outcome, RequestId, Risk};

use crate::store::audit::{self, Source};
use buddy::{Buddy, Scene};
pub use cues::{Cue, voice_note};
use devices::{CheckedOrder, Gate, Reply};
use estop::Estop;
use events::Context;
pub use events::{
    Adoption, BuddyCommand, BuddyEvent, ClientId, Effect, Event, FreezeCommand, FreezeReport,
    InputId, InputInfo, LinkInfo, LinkRefusal, Part, Ticket, Time, Transport,
};
use gestures::keyboard::Touch;
use gestures::{Gestures, Pick, Question, Said};
use history::History;
use lights::{Lights, Picture};
use news::Inboxes;
use queue::{Asked, Conditions, Queue, Released};
use sessions::Sessions;

/// A new question takes no press for this long, so that one meant for the last cannot answer it.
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
    cx: Context,
    lights: Lights,
    gestures: Gestures,
    sessions: Sessions,
    inboxes: Inboxes,
    estop: Estop,
    queue: Queue<CheckedOrder>,
    buddy: Buddy,
    gate: Gate,
    history: History,
    /// The keyboard is paused while this is set, or while any client has borrowed it.
    paused_until_resumed: bool,
    borrowers: HashSet<ClientId>,
    focused_screens: HashSet<ClientId>,
    /// The person's settings say that each push takes its own hold.
    push_grants_off: bool,
    off_until: Option<u64>,
}

impl Machine {
    /// Every lease's fence will be above `last_fence`, so that they go on rising after a restart.
    pub fn new(last_fence: u64) -> Self {
        Self { gestures: Gestures::new(), gate: Gate::new(last_fence), ..Self::default() }
    }

    /// Takes one event, and returns what is to be done about it, in order.
    ///
    /// The work has three steps:
    ///
    /// 1. `advance` lets time pass. Whatever fell due before the event happens before it, so a
    ///    key that comes late cannot answer a request that has timed out.
    /// 2. `route` gives the event to the part that it concerns.
    /// 3. `reconcile` brings the parts back in line with one another. Doing that after every event
    ///    means that no arm of `route` has to know what else its change affects.
    ///
    /// A stop that has hardware to tell is cut in two. The first half ends at step 2, so that
    /// nothing delays those messages. [`Event::FinishStop`] is the second half, and skips step 1:
    /// a press that became complete in between must not count.
    pub fn handle(&mut self, now: Time, event: Event) -> Vec<Effect> {
        if !matches!(event, Event::FinishStop(_)) {
            self.advance(now);
        }
        self.route(event);
        if !matches!(self.cx.effects.last(), Some(Effect::GiveWay(..))) {
            self.reconcile();
        }
        std::mem::take(&mut self.cx.effects)
    }

    /// When to send [`Event::Tick`], if nothing else has happened by then.
    pub fn next_deadline(&self) -> Option<Time> {
        let Self { cx: Context { now, .. }, queue, gestures, gate, buddy, lights, .. } = self;
        let inputs =
            [gestures.next_deadline(*now), buddy.next_deadline(*now), lights.next_deadline(*now)];
        let work = [queue.next_deadline(*now), gate.next_deadline(*now)];
        inputs.into_iter().chain(work).flatten().min()
    }

    pub fn is_waiting(&self, id: RequestId) -> bool {
        self.queue.unanswered().any(|asked| asked.id == id)
    }

    pub fn has_grant(&self, id: RequestId) -> bool {
        self.sessions.has_grant(id)
    }

    pub fn is_stopped(&self) -> bool {
        self.estop.is_latched()
    }

    fn advance(&mut self, now: Time) {
        let gap = now.saturating_sub(self.cx.now);
        self.cx.now += gap;
        let (now, were_live) = (self.cx.now, self.gestures.live_keyboards());
        self.cx.effects.extend(self.gestures.advance(now).map(Effect::Cue));
        if self.gestures.live_keyboards() < were_live {
            self.gate.forget_deflections();
        }
        self.queue.expire(&mut self.cx);
        // A long gap is a stall only if the machine had asked to be woken in it.
        if gap > SLEEP {
            self.queue.end_where(&mut self.cx, |_| true, Outcome::HandedBack);
        } else if gap > STALL && (self.queue.front().is_some() || self.gestures.is_pressed()) {
            self.gestures.put(now, self.gestures.question(), now + ARMS_AFTER_SURPRISE);
        }
        self.devices().advance(gap > STALL);
        self.put_question();
        // Only now, so that a timeout, a stall or a stop has had its chance to void the press.
        if let Some(yes) = self.gestures.take_yes(now) {
            self.act_on(yes);
            self.put_question();
        }
        if self.buddy.close_if_silent(&mut self.cx) {
            self.end_unanswerable();
            self.put_question();
        }
        if gap > STALL && (self.queue.front().is_some() || self.buddy.awaits_second_press()) {
            self.buddy.void(now);
        }
        self.put_buddy_question();
    }

    fn route(&mut self, event: Event) {
        let (now, cx) = (self.cx.now, &mut self.cx);
        match event {
            Event::Tick => {}

            Event::Connected(input, info) => self.connect(input, *info),
            Event::Closing(input) => {
                self.lights.disconnect(cx, input);
                self.gestures.close(input);
            }
            Event::LightsWritten(input) => self.lights.written(now, input),
            Event::Disconnected(input) => {
                self.lights.disconnect(cx, input);
                self.gestures.disconnect(now, input);
                self.gate.forget_deflections();
                self.end_unanswerable();
            }
            Event::ProfileChanged(input, profile) => {
                if let Some(keyboard) = self.gestures.keyboard(input) {
                    self.connect(input, InputInfo { profile: *profile, ..keyboard.info.clone() });
                }
            }
            Event::Midi(input, message) => {
                if self.lights.is_echo(cx, input, message) {
                    self.gestures.trust_pads(now, &self.lights);
                    return self.end_unanswerable();
                }
                self.history.push(now, message);
                if let Some(touch) = self.gestures.track(now, input, message) {
                    self.route_touch(input, touch);
                }
            }
            Event::Buddy(event) => match self.buddy.hear(cx, event) {
                Some(said) => {
                    // Whoever is at the keys did not see this coming.
                    self.queue.note_surprise(now);
                    self.act_on(said);
                }
                // The link may have closed.
                None => self.end_unanswerable(),
            },

            Event::Ask(client, mut request, mut masked) => {
                if !sessions::may_offer_rule(&request, !self.push_grants_off) {
                    (request.rule, masked.rule) = (None, None);
                }
                self.sessions.hear(now, &request.origin);
                let asked = self.queue.number(now, client, *request, *masked, None);
                let conditions = self.conditions();
                self.queue.admit(&mut self.cx, asked, conditions, &self.sessions);
            }
            Event::Deny { id, by, end_turn } => {
                let note = by.reason.as_ref().map(|reason| format!("The reason given: {reason}"));
                let no = Answer::from(Outcome::No).with_note(note.unwrap_or_default());
                self.queue.end_by(cx, |asked| asked.id == id, no.with_end_turn(end_turn), &by);
            }
            Event::Next => {
                if self.queue.rotate() {
                    self.queue.note_surprise(now);
                }
            }
            Event::Pad(number) => {
                if self.press_pad(number) {
                    self.queue.note_surprise(now);
                }
            }
            Event::Revoke(by) => {
                if self.sessions.end_grants(|id, _| by.grant.is_none_or(|named| named == id)) {
                    cx.effects.push(Effect::Record(audit::Event::Revoke(by), None));
                }
            }
            Event::HandBack(id, by) => {
                self.queue.end_by(cx, |asked| asked.id == id, Outcome::HandedBack, &by)
            }
            Event::ClientLeft(client) => {
                self.borrowers.remove(&client);
                self.inboxes.forget_client(client);
                self.focused_screens.remove(&client);
                if let Some(interrupted) = self.queue.forget_client(cx, client) {
                    self.sessions.rest_if_known(now, &interrupted);
                }
                self.devices().forget_client(client);
            }
            Event::CallStarted(call) => {
                self.sessions.hear(now, &call.origin);
                self.queue.start_call(*call);
            }
            Event::Idle(origin) => {
                self.queue.end_turn(cx, &origin);
                self.sessions.rest(now, &origin);
            }
            Event::Turn(turn) => {
                let origin = turn.origin.clone();
                self.queue.end_turn(cx, &origin);
                if self.sessions.hear_of_turn(now, *turn) {
                    self.announce(&origin);
                }
            }
            Event::Dialog(client, dialog) => {
                if self.queue.hear_of_dialog(cx, client, &dialog) {
                    self.announce(&dialog.call.origin);
                }
            }
            Event::CallsEnded(ended) => {
                if ended.whole_session {
                    self.sessions.end(&ended.session);
                    self.inboxes.end_session(&ended.session);
                }
                cx.effects.extend(ended.refused.then_some(Effect::Cue(Cue::No)));
                self.queue.end_calls(cx, &ended);
            }
            Event::Recorded { ticket, hash } => {
                match self.estop.finish_reset(ticket, hash.is_some()) {
                    Some(Ok(())) => self.resume_after_stop(),
                    Some(Err(notice)) => self.gestures.notice = Some(notice),
                    None => {
                        let released = self.queue.recorded(cx, ticket, hash, &mut self.sessions);
                        self.carry_out(released);
                    }
                }
            }

            Event::Stop(by) => self.stop(by),
            Event::FinishStop(by) => self.finish_stop(by),
            Event::Frozen(report) => {
                self.gestures.can_end_frozen = report.count > 0;
                self.estop.hear_of_frozen(report);
            }
            Event::SetPaused(paused) => {
                if paused {
                    self.gestures.ask_for_c();
                }
                self.paused_until_resumed = paused;
                self.borrowers.retain(|_| paused);
            }
            Event::Borrow(client) => _ = self.borrowers.insert(client),
            Event::Focus(client, true) => _ = self.focused_screens.insert(client),
            Event::Focus(client, false) => _ = self.focused_screens.remove(&client),
            Event::SetStopKeys(count) => self.gestures.stop_keys = count as usize,
            Event::SetOffUntil(until) => self.set_off_until(until),
            Event::SetBuddyDangerous(may) => self.buddy.dangerous_beside_keys = may,
            Event::SetPushGrants(are_on) => self.push_grants_off = !are_on,
            Event::ShuttingDown => {
                self.queue.end_where(cx, |_| true, Outcome::HandedBack);
                self.paused_until_resumed = true;
            }

            Event::Order(client, request, by) => {
                if self.gate.is_estop(&request) {
                    self.begin_stop();
                    self.finish_stop(by);
                }
                self.devices().order(client, *request);
            }
            Event::Go(client, job) => {
                let released = self.queue.go_ahead(cx, client, job);
                self.carry_out(released);
            }
            Event::Halt(client, id) => self.devices().halt(client, Reply::Halted, id.as_deref()),
            Event::Follow(client, device) => self.devices().follow(client, device.as_deref()),
            Event::Lease(client, id, origin) => {
                self.devices().lease(client, id.as_deref(), *origin)
            }
            Event::Renew(client, fence) => self.devices().renew(client, fence),
            Event::Bridge(client, message) => self.devices().hear_bridge(client, message),
            Event::News(session, ended, expects_more) => {
                self.inboxes.replace(session, ended, expects_more)
            }
            Event::AwaitNews(client, session) => self.inboxes.wait(cx, client, &session),
            Event::SetPolicy(policy) => self.devices().set_policy(policy),
            Event::SetAdoptions(adoptions) => self.devices().set_adoptions(adoptions),
            Event::SetBudgets(budgets) => self.devices().set_budgets(budgets),
            Event::Adopted(adoption, stored) => self.devices().report_adoption(adoption, stored),
        }
    }

    /// Each step reads what the steps before it may have changed.
    fn reconcile(&mut self) {
        // This also ends the grant of a request that was waiting when the setting changed.
        let (is_off, pushes_are_off) = (self.off_until.is_some(), self.push_grants_off);
        self.sessions.end_grants(|_, risk| is_off || (pushes_are_off && risk == Risk::Dangerous));
        // A pause takes the keys away...
        self.set_paused(self.paused_until_resumed || !self.borrowers.is_empty());
        // ...and nothing may move without keys to stop it. Either step can end the front request.
        self.devices().halt_if_stop_button_lost();
        self.devices().run_sequences();
        self.devices().run_watches();
        self.inboxes.deliver(&mut self.cx, &self.sessions, self.estop.is_latched());
        self.put_question();
        // A question that asks for a number takes the strips from the grants.
        self.devices().run_grants();
        // The Buddy shows the outcome of all that.
        self.put_buddy_question();
        self.buddy.update(&mut self.cx, |now| Scene {
            is_stopped: self.estop.is_latched(),
            frozen: self.estop.frozen().count,
            is_paused: self.gestures.paused,
            sessions: self.sessions.status(now, &self.queue.waiters()),
            recent: self.queue.recent(),
            front: self.queue.front().map(|asked| &*asked.request),
        });
        // And so do the pads.
        let now = self.cx.now;
        self.lights.update(&mut self.cx, self.gestures.paused, || Picture {
            sessions: self
                .sessions
                .status(now, &self.queue.waiters())
                .iter()
                .filter_map(|session| session.pad)
                .collect(),
            is_stopped: self.estop.is_latched(),
            held: self.gestures.held_towards_hold(),
        });
        self.gestures.trust_pads(now, &self.lights);
    }

    fn connect(&mut self, input: InputId, info: InputInfo) {
        self.lights.connect(&mut self.cx, input, &info);
        self.gestures.connect(self.cx.now, input, info);
    }

    /// Says whether that has changed the front request.
    fn press_pad(&mut self, number: u8) -> bool {
        self.sessions.see(number).is_some_and(|origin| self.queue.bring_forward(origin))
    }

    /// The device gate, with the other parts that it needs.
    fn devices(&mut self) -> devices::Handler<'_> {
        let conditions = self.conditions();
        let Self { gate, cx, queue, gestures, sessions, .. } = self;
        devices::Handler { now: cx.now, conditions, gate, cx, queue, gestures, sessions }
    }

    fn conditions(&self) -> Conditions {
        Conditions {
            is_stopped: self.is_stopped(),
            is_paused: self.gestures.paused,
            is_off: self.off_until.is_some(),
            has_input: self.gestures.can_answer(),
            has_keys: self.gestures.keyboards().any(|keyboard| keyboard.info.has_keys()),
            has_buddy: self.buddy.is_input(),
            keys_in_use: self.gate.keys_in_use(),
        }
    }

    fn end_unanswerable(&mut self) {
        let conditions = self.conditions();
        self.queue.end_unanswerable(&mut self.cx, conditions);
    }

    /// Points the keys at the stop if it is latched, and otherwise at the front request.
    fn put_question(&mut self) {
        let now = self.cx.now;
        if self.queue.take_stale_notice() {
            self.gestures.notice = None;
        }
        let question =
            if self.is_stopped() { self.estop.question() } else { self.queue.question() };
        if question != self.gestures.question() {
            self.gestures.put(now, question, self.queue.calm_at().max(now + ARMS_AFTER));
        }
        if let Some(front) = self.queue.announce_front(now) {
            let voice = self.sessions.hear(now, &front.origin);
            self.cx.effects.push(Effect::Cue(match front.is_grave() {
                true => Cue::Grave { voice },
                false => Cue::Request { risk: front.risk(), voice },
            }));
        }
    }

    fn put_buddy_question(&mut self) {
        let suits_buttons = self.queue.front().is_some_and(Asked::suits_buttons);
        self.buddy.put(self.cx.now, &self.gestures, suits_buttons);
    }

    /// A strip that a grant uses is that grant's alone. Any other touch goes to the question
    /// first, so that a slap is a stop even while a grant has the keys.
    fn route_touch(&mut self, input: InputId, touch: Touch) {
        let now = self.cx.now;
        if matches!(touch, Touch::Cancelled) {
            self.gate.forget_deflections();
        }
        let is_bound = match touch {
            _ if self.gestures.asks_for_number() => false,
            Touch::Slid { control, position, .. } => self.gate.slide(now, control, position),
            Touch::Rested => self.gate.slide(now, Control::PitchBend, 0.5),
            _ => false,
        };
        if is_bound {
            return;
        }
        match self.gestures.read(now, input, touch) {
            Some(said) => self.act_on(said),
            None => self.devices().press(input, touch),
        }
    }

    fn act_on(&mut self, said: Said) {
        let cx = &mut self.cx;
        match said {
            Said::Yes(approval) if approval.pick() == Pick::EndFrozen => {
                self.estop.end_frozen(cx, approval);
                // The hold that clears the stop is a new one, and arms afresh.
                self.gestures.put(cx.now, Some(Question::Reset), cx.now);
                self.buddy.void(cx.now);
            }
            Said::Yes(approval) if approval.question() == Question::Reset => {
                self.estop.begin_reset(cx, approval)
            }
            Said::Yes(approval) => self.queue.approve_front(cx, approval),
            Said::No(by) => self.queue.end_front(cx, Outcome::No, by),
            Said::HandBack(by) => self.queue.end_front(cx, Outcome::HandedBack, by),
            Said::Next => _ = self.queue.rotate(),
            Said::Pad(number) => _ = self.press_pad(number),
            Said::Stop(by) => self.stop(by),
        }
    }

    fn carry_out(&mut self, released: Option<Released<CheckedOrder>>) {
        if let Some(Released { asked, order, answer }) = released {
            self.devices().carry_out(&asked, order);
            self.queue.note_outcome(&mut self.cx, asked, answer);
        }
    }

    fn stop(&mut self, by: Source) {
        match self.begin_stop() {
            0 => self.finish_stop(by),
            told => self.cx.effects.push(Effect::GiveWay(estop::head_start(told), by)),
        }
    }

    /// The urgent half of a stop. Says how many pieces of hardware are being told.
    fn begin_stop(&mut self) -> usize {
        self.estop.latch();
        self.devices().stop_hardware()
    }

    fn finish_stop(&mut self, by: Source) {
        self.estop.freeze(&mut self.cx, &self.sessions);
        self.devices().stop_simulators_and_grants();
        let record = Effect::Record(audit::Event::Stop(by.clone()), None);
        self.cx.effects.extend([Effect::Latch(true), Effect::Cue(Cue::Stop), record]);
        // Before the leases, whose end would give their orders another outcome than "stopped".
        self.queue.end_for_stop(&mut self.cx, &by);
        self.devices().end_leases_for_stop();
        self.sessions.end_grants(|_, _| true);
        // Even if it was latched already: a hold under way must not clear this stop.
        self.gestures.put(self.cx.now, Some(Question::Reset), self.cx.now);
        self.buddy.void(self.cx.now);
    }

    fn resume_after_stop(&mut self) {
        self.queue.forget_surprise(self.cx.now);
        self.devices().reset_devices();
        let resume = Effect::Freezer(FreezeCommand::Resume);
        self.cx.effects.extend([resume, Effect::Latch(false), Effect::Cue(Cue::Yes)]);
    }

    /// Whoever has switched the console off does not want to hear from it.
    fn announce(&mut self, origin: &Origin) {
        if self.off_until.is_none() {
            self.cx.effects.push(Effect::Cue(self.sessions.announce(self.cx.now, origin)));
        }
    }

    fn set_off_until(&mut self, until: Option<u64>) {
        self.off_until = until;
        let time = until.and_then(|until| jiff::Timestamp::from_second(until as i64).ok());
        let event = time.map_or(audit::Event::On, |until| audit::Event::Off { until });
        self.cx.effects.push(Effect::Record(event, None));
        let is_from_hook = |asked: &Asked<_>| until.is_some() && asked.request.stage.is_some();
        self.queue.end_waiting(&mut self.cx, is_from_hook, Outcome::HandedBack);
    }

    fn set_paused(&mut self, paused: bool) {
        if paused != self.gestures.paused {
            self.gestures.paused = paused;
            self.cx.effects.push(Effect::Pause(paused));
            self.queue.end_waiting(&mut self.cx, |_| true, Outcome::Paused);
            self.gestures.put(self.cx.now, self.gestures.question(), self.cx.now);
        }
    }
}
