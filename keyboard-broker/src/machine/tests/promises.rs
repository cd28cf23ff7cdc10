//! Random scripts, with the promises checked after every step by a model that shares no code with
//! the machine.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use protocol::{Outcome, RequestId, Risk};

use super::script::{Disk, Run};
use crate::machine::{Effect, Time};
use crate::store::audit;

const SOCKET: &[&str] = &[
    "ask",
    "ask:danger",
    "ask:choice",
    "ask:2s",
    "ask:value",
    "before:a/push",
    "before:b/push",
    "start:c/push",
    "prompt:push",
    "end:a",
    "leave:1",
    "leave:3",
    "deny:2",
    "back:4",
    "resume",
];
const KEYS: &[&str] = &[
    "down:E4",
    "up:E4",
    "down:G4",
    "up:G4",
    "down:C3",
    "up:C3",
    "down:F#4",
    "up:F#4",
    "down:E4@127",
    "pedal:127",
    "pedal:0",
    "cancel",
    "bend:0",
    "bend:8192",
    "cc:1=99",
];
/// Whole gestures, which single random steps would seldom make.
const GESTURES: &[&str] = &[
    "+1000 down:E4 +50 up:E4 +70",
    "+2200 down:E4 +1600 up:E4 +70",
    "up:G4 up:C3 up:F#4 up:E4 +2200 down:C4 +50 up:C4 +70",
    "down:E4 +1499 up:E4",
    "+400 down:E4 +50 up:E4 +50",
];
const BUDDY: &[&str] = &[
    "buddy",
    "buddy:ble",
    "buddy:plain",
    "buddy:other",
    "lost",
    "beside",
    "beside:off",
    "unplug",
    "late",
    "again",
    "guess:1",
    "B",
];
const PRESSES: &[&str] = &["A", "+899 A", "+2100 A", "+2100 A +2100 A", "+2100 A +1400 A"];
const TIME: &[&str] = &["+1", "+299", "+300", "+1000", "+1500", "+5001", "~900", "~2000", "~9000"];
const FAULTS: &[&str] = &[
    "stop",
    "pause",
    "unplug",
    "plug",
    "plug",
    "sense",
    "disk:full",
    "disk:slow",
    "disk:good",
    "disk:good",
    "down:C3 down:E4 down:G4",
];

pub fn scripts(kinds: &[(u32, &'static [&'static str])]) -> impl Strategy<Value = String> + use<> {
    let kinds =
        kinds.iter().map(|&(weight, steps)| (weight, prop::sample::select(steps))).collect();
    prop::collection::vec(prop::strategy::Union::new_weighted(kinds), 1..60)
        .prop_map(|steps| steps.join(" "))
}

pub fn for_all<S: Strategy>(cases: u32, values: S, test: impl Fn(&S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(60),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&values, |value| {
        test(&value);
        Ok(())
    });
    result.unwrap();
}

/// What the fingers did, as someone watching the keyboard would tell it.
#[derive(Default)]
struct Model {
    unplugged: bool,
    paused: bool,
    down: BTreeSet<String>,
    /// The one button that is down by itself, since when, and the front request at the time.
    press: Option<(String, Time, Option<RequestId>)>,
    /// The last clean release, until anything else goes down: when, its length and its request.
    released: Option<(Time, Time, Option<RequestId>)>,
    front: Option<(RequestId, Time)>,
    /// Yeses sent to the log and not yet delivered.
    logged: BTreeMap<RequestId, Outcome>,
    /// Requests approved by a gesture whose yes no prompt has shared.
    shareable: BTreeSet<RequestId>,
    reset_logged: bool,
    stopped: bool,
    yeses: usize,
    buddy: BuddyModel,
}

/// What was done at the Buddy, as someone watching its display would tell it.
#[derive(Default)]
struct BuddyModel {
    is_trusted: bool,
    beside_keys: bool,
    /// The last press of A that was surely fresh: when, and the front request at the time.
    earlier: Option<(Time, Option<RequestId>)>,
    /// The same, if this step is such a press.
    press: Option<(Time, Option<RequestId>)>,
    /// How many yeses took one press, and how many two.
    yeses: [usize; 2],
}

impl BuddyModel {
    fn watch(&mut self, run: &Run, step: &str, front: Option<RequestId>) {
        self.earlier = self.press.take().or(self.earlier);
        match step {
            "beside" | "beside:off" => self.beside_keys = step == "beside",
            "stop" => self.earlier = None,
            "A" if self.is_trusted && run.buddy.prompt.is_some() => {
                let (_, shown_at) = run.buddy.prompts.last().unwrap();
                let is_fresh = run.now >= *shown_at + Time::from_millis(300 + 600);
                self.press = is_fresh.then_some((run.now, front));
            }
            _ if step == "lost" || step.starts_with("buddy") => {
                (self.is_trusted, self.earlier) = (matches!(step, "buddy" | "buddy:ble"), None);
            }
            _ => {}
        }
    }

    /// The request that this step's press may approve.
    fn approved(&mut self, is_dangerous: bool, has_keys: bool) -> Option<RequestId> {
        let (at, request) = self.press.take().expect("a yes comes only from a fresh press of A");
        let earlier = self.earlier.take();
        if is_dangerous {
            let (first_at, first_request) = earlier.expect("a dangerous yes takes two presses");
            assert!(first_request == request && at >= first_at + Time::from_millis(1500));
            assert!(self.beside_keys || !has_keys, "beside keys it takes the setting");
        }
        self.yeses[usize::from(is_dangerous)] += 1;
        request
    }
}

impl Model {
    fn watch(&mut self, run: &mut Run, step: &str) {
        let (was_stopped, seen) = (self.stopped, run.effects.len());
        self.move_fingers(run.now, step);
        self.buddy.watch(run, step, self.front.map(|(id, _)| id));
        run.step(step);

        let chord = step.starts_with("down") && !self.paused && self.keys_down() >= 3;
        if step == "stop" || chord {
            assert!(run.machine.is_stopped(), "the stop wins");
            (self.stopped, self.reset_logged) = (true, false);
            self.shareable.clear();
        }
        for (at, effect) in &run.effects[seen..] {
            self.check(*at, effect, run);
        }

        let status = run.machine.status();
        assert_eq!(status.estop, self.stopped, "only a logged hold clears a stop");
        assert!(
            !self.stopped || run.answers.iter().all(Option::is_some),
            "a stop leaves nothing waiting"
        );
        assert!(!was_stopped || !self.stopped || status.queue.is_empty());
        assert!(status.queue.is_sorted_by_key(|waiting| waiting.id), "requests keep their order");
        let front = status.queue.first().map(|waiting| waiting.id);
        if front != self.front.map(|(id, _)| id) {
            // It came to the front at some point in this step, so this is the earliest possible.
            let since = run.effects[seen..].first().map_or(run.now, |(at, _)| *at);
            self.front = front.map(|id| (id, since));
        }
    }

    fn move_fingers(&mut self, now: Time, step: &str) {
        let (verb, button) = match step.split('@').next().unwrap() {
            "pedal:127" => ("down", "pedal"),
            "pedal:0" => ("up", "pedal"),
            other => other.split_once(':').unwrap_or((other, "")),
        };
        match verb {
            "down" if !self.unplugged => {
                let is_new = self.down.insert(button.to_owned());
                let alone = is_new && self.keys_down() == usize::from(button != "pedal");
                let armed = self.front.filter(|(_, since)| now >= *since + Time::from_millis(300));
                if is_new || button != "pedal" {
                    self.released = None;
                    self.press =
                        (alone && !["C3", "F#4"].contains(&button) && !step.ends_with("@127"))
                            .then(|| (button.to_owned(), now, armed.map(|(id, _)| id)));
                }
            }
            "up" => {
                self.down.remove(button);
                if let Some((_, since, request)) =
                    self.press.take_if(|(pressed, ..)| pressed == button)
                {
                    self.released = Some((now, now - since, request));
                }
            }
            "cancel" | "plug" | "unplug" => {
                self.unplugged = verb == "unplug" || (self.unplugged && verb == "cancel");
                self.down.clear();
                self.press = None;
            }
            "stop" => (self.press, self.released) = (None, None),
            "pause" | "resume" => self.paused = verb == "pause",
            _ => {}
        }
    }

    fn keys_down(&self) -> usize {
        self.down.iter().filter(|button| *button != "pedal").count()
    }

    fn check(&mut self, at: Time, effect: &Effect, run: &Run) {
        let mut gesture = |shortest| {
            let (since, length, request) =
                self.released.take().expect("a yes comes only from a clean release");
            assert!(at >= since + Time::from_millis(70), "a quiet follows the release");
            assert!(
                (Time::from_millis(shortest)..=Time::from_secs(5)).contains(&length),
                "held {length:?}"
            );
            request
        };
        match effect {
            Effect::Record(audit::Event::Request(record), Some(_)) if is_buddy(&record.source) => {
                let approved = self.buddy.approved(record.risk == Risk::Dangerous, !self.unplugged);
                assert_eq!(approved, Some(record.id), "a yes is for the front request");
                assert_eq!(record.outcome, Outcome::Yes, "a Buddy picks nothing");
                self.shareable.insert(record.id);
                self.logged.insert(record.id, record.outcome);
            }
            Effect::Record(audit::Event::Reset(source), _) if is_buddy(source) => {
                assert_eq!(self.buddy.approved(true, !self.unplugged), None);
                self.reset_logged = true;
            }
            Effect::Record(audit::Event::Request(record), Some(_)) => {
                match record.source.settled_by {
                    Some(earlier) => {
                        assert!(self.shareable.remove(&earlier), "a yes is shared only once")
                    }
                    None => {
                        let shortest = if record.risk == Risk::Dangerous { 1500 } else { 30 };
                        assert_eq!(
                            gesture(shortest),
                            Some(record.id),
                            "a yes is for the armed front request"
                        );
                        self.shareable.insert(record.id);
                    }
                }
                self.logged.insert(record.id, record.outcome);
            }
            Effect::Answer(client, answer)
                if matches!(answer.outcome, Outcome::Yes | Outcome::Chosen) =>
            {
                assert_eq!(self.logged.remove(&RequestId(client.0 + 1)), Some(answer.outcome));
                assert!(
                    run.disk == Disk::Good && !self.stopped,
                    "a yes is on disk, and no stop is latched"
                );
                self.yeses += 1;
            }
            Effect::Record(audit::Event::Reset(_), _) => {
                gesture(1500);
                self.reset_logged = true;
            }
            Effect::Latch(false) => {
                assert!(self.reset_logged && run.disk == Disk::Good);
                self.stopped = false;
            }
            _ => {}
        }
    }
}

fn is_buddy(source: &audit::Source) -> bool {
    source.input.as_ref().is_some_and(|input| input.name != "keys")
}

#[test]
fn every_promise_holds_with_a_buddy() {
    let yeses = Cell::new([0, 0]);
    let kinds =
        [(6, SOCKET), (1, KEYS), (2, GESTURES), (4, BUDDY), (6, PRESSES), (2, TIME), (1, FAULTS)];
    for_all(500, scripts(&kinds), |script| {
        let (mut run, mut model) = (Run::of(""), Model::default());
        for step in ["buddy"].into_iter().chain(script.split(' ')).filter(|step| *step != "sense") {
            model.watch(&mut run, step);
            let status = run.machine.status();
            let is_plain =
                |request: &protocol::Request| request.options.is_empty() && request.scale.is_none();
            let is_answerable =
                |request| !model.unplugged || (status.buddy.is_some() && is_plain(request));
            assert!(status.front.as_ref().is_none_or(is_answerable), "nothing waits in vain");
        }
        let ([once, twice], [more_once, more_twice]) = (yeses.get(), model.buddy.yeses);
        yeses.set([once + more_once, twice + more_twice]);
    });
    assert!(yeses.get().iter().all(|&count| count > 30), "too few yeses to test: {yeses:?}");
}

#[test]
fn every_promise_holds_after_every_step() {
    let yeses = Cell::new(0);
    for_all(
        1500,
        scripts(&[(6, SOCKET), (4, KEYS), (8, GESTURES), (3, TIME), (2, FAULTS)]),
        |script| {
            let (mut run, mut model) = (Run::of(""), Model::default());
            let mut senses = false;
            for step in script.split(' ') {
                // The model does not model silence, so an input that senses is cancelled outright.
                senses |= step == "sense";
                if senses && step.starts_with(['+', '~']) {
                    model.watch(&mut run, "cancel");
                }
                model.watch(&mut run, step);
            }
            run.step("+110000");
            assert!(
                run.answers.iter().all(Option::is_some),
                "every request is answered in the end"
            );
            yeses.set(yeses.get() + model.yeses);
        },
    );
    assert!(yeses.get() > 500, "the scripts must reach a yes often enough to test it: {yeses:?}");
}

#[test]
fn nothing_but_keys_says_yes_or_clears_a_stop() {
    for_all(
        1500,
        scripts(&[
            (6, SOCKET),
            (3, TIME),
            (2, BUDDY),
            (1, &["stop", "pause", "plug", "unplug", "disk:slow", "disk:good"]),
        ]),
        |script| {
            let run = Run::of(script);
            assert!(
                run.answers
                    .iter()
                    .flatten()
                    .all(|answer| !answer.is_yes() && answer.choice.is_none())
            );
            assert_eq!(run.machine.is_stopped(), script.contains("stop"));
        },
    );
}
