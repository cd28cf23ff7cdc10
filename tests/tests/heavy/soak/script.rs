//! The course of a soak. It lasts for its time, and then until everything has happened.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use end_to_end::wait_for;
use fastrand::Rng;
use protocol::Status;
use protocol::status::Wants;

use super::agents::Pace;
use super::calls::Errand;
use super::check::{Proof, Proofs, Warrant, check};
use super::devices::DEVICES;
use super::faults::{Fault, Faults};
use super::history::{History, Needs, Time};
use super::person::next_question;
use super::sessions::Session;
use super::steps::Step;
use super::traces::{Traces, assert_no_secret};
use super::usage::Baseline;
use super::world::World;

/// How often each must be proved, and the errand that can bring it about.
const QUOTAS: [(Proof, usize, Option<Errand>); 12] = [
    (Proof::Allow(Warrant::Rule), 1, Some(Errand::Check)),
    (Proof::Motion(Warrant::Sequence), 2, Some(Errand::Steps)),
    (Proof::Motion(Warrant::Teleop), 1, Some(Errand::Teleop)),
    (Proof::Allow(Warrant::Tap), 2, Some(Errand::Prompt)),
    (Proof::Allow(Warrant::Hold), 1, Some(Errand::Push)),
    (Proof::Allow(Warrant::Settled), 1, Some(Errand::Push)),
    (Proof::Motion(Warrant::Tap), 2, Some(Errand::Motion(Needs::Tap))),
    (Proof::Motion(Warrant::Hold), 1, Some(Errand::Motion(Needs::Hold))),
    (Proof::Motion(Warrant::Binding), 1, Some(Errand::Bind)),
    (Proof::Motion(Warrant::Supervision), 1, Some(Errand::Supervise)),
    (Proof::Motion(Warrant::Free), 30, None),
    (Proof::Reset, 1, None),
];

/// After so long the machine is taken to be too busy for faults on top of its own stalls.
const OVERTIME_WITH_FAULTS: Duration = Duration::from_secs(45);
/// Only a console that has stopped working spends it.
const LONGEST_OVERTIME: Duration = Duration::from_secs(15 * 60);
const REST_EVERY: Duration = Duration::from_secs(60);

pub fn run(seed: u64, length: Duration) {
    let mut soak = Soak::new(World::start(Rng::with_seed(seed)));
    soak.rest();
    soak.play(&[&Step::GENTLE[..], &Step::FATAL].concat(), length / 3);
    soak.catch_up(&Step::FATAL, |_| true);

    // One broker lives through the rest, so that a leak has time to show.
    soak.rest();
    let baseline = Baseline::take(&mut soak.world);
    while soak.world.now() + REST_EVERY < length {
        soak.play(&Step::GENTLE, soak.world.now() + REST_EVERY);
        soak.rest_and_compare(&baseline);
    }
    soak.play(&Step::GENTLE, length);
    soak.catch_up(&Step::GENTLE, Soak::has_seen_enough);
    soak.rest_and_compare(&baseline);
    eprintln!("{soak}");
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Schedule {
    OnTime,
    /// No hold is spent on a step that a tap would do for.
    Overtime,
    /// Nor does a fault strike, once all have.
    Late,
}

struct Soak {
    world: World,
    faults: Faults,
    /// What is still to come in this round.
    step_deck: Vec<Step>,
    fault_deck: Vec<Fault>,
    steps_taken: BTreeMap<Step, usize>,
    faults_struck: BTreeMap<Fault, usize>,
    proofs: Proofs,
}

impl Soak {
    fn new(world: World) -> Self {
        Self {
            world,
            faults: Faults::default(),
            step_deck: Vec::new(),
            fault_deck: Vec::new(),
            steps_taken: BTreeMap::new(),
            faults_struck: BTreeMap::new(),
            proofs: Proofs::new(),
        }
    }

    /// Rounds of these steps, with as many plain approvals among them.
    fn play(&mut self, steps: &[Step], until: Time) {
        self.step_deck.retain(|step| steps.contains(step));
        while self.world.now() < until {
            if self.step_deck.is_empty() {
                self.step_deck = steps.iter().flat_map(|&step| [step, Step::Approve]).collect();
                self.world.random.shuffle(&mut self.step_deck);
            }
            self.turn(Schedule::OnTime);
        }
    }

    /// Goes on until each of these steps has been taken, and `is_content`.
    fn catch_up(&mut self, steps: &[Step], is_content: impl Fn(&Self) -> bool) {
        let (began, mut schedule) = (self.world.now(), Schedule::Overtime);
        loop {
            self.step_deck = steps.to_vec();
            self.step_deck.retain(|step| !self.steps_taken.contains_key(step));
            if self.step_deck.is_empty() && is_content(self) {
                return;
            }
            self.world.random.shuffle(&mut self.step_deck);
            let overtime = self.world.now() - began;
            assert!(overtime < LONGEST_OVERTIME, "not everything has happened:\n{self}");
            if overtime > OVERTIME_WITH_FAULTS && schedule != Schedule::Late {
                schedule = Schedule::Late;
                // As the manual says, for a board whose reset was lost in a crash.
                Step::Slap.take(&mut self.world);
            }
            self.turn(schedule);
        }
    }

    /// One step, if a question comes.
    fn turn(&mut self, schedule: Schedule) {
        self.world.agents.pace = Pace::Working;
        let now = self.world.now();
        self.faults.heal(&mut self.world, now);
        if let Some(wants) = next_question(&mut self.world) {
            if schedule != Schedule::Late || !self.has_seen_every_fault() {
                self.strike();
            }
            self.step(wants == Wants::Hold, schedule);
        }
        let console = &self.world.host.console;
        self.world.traces.restore_all(console);
        if !self.world.wait_for("an answer", |_| true).estop {
            self.world.traces.assert_nothing_is_frozen(&self.world.host.console);
        }
        if self.shortfalls().next().is_some() {
            self.judge();
        }
    }

    fn strike(&mut self) {
        if self.fault_deck.is_empty() {
            self.fault_deck = Fault::ALL.into();
            self.world.random.shuffle(&mut self.fault_deck);
        }
        let fault = self.fault_deck.remove(0);
        if self.faults.strike(&mut self.world, fault) {
            *self.faults_struck.entry(fault).or_default() += 1;
        }
    }

    fn step(&mut self, wants_hold: bool, schedule: Schedule) {
        let next = self.step_deck.iter().position(|step| {
            step.needs_hold() == wants_hold || (wants_hold && schedule == Schedule::OnTime)
        });
        let step = next.map_or(Step::Approve, |index| self.step_deck.remove(index));
        if step.take(&mut self.world) {
            *self.steps_taken.entry(step).or_default() += 1;
        }
    }

    fn judge(&mut self) {
        self.proofs = check(&self.world.history).unwrap_or_else(|fault| panic!("{fault}"));
        self.world.agents.wanted = self.shortfalls().flatten().collect();
    }

    fn shortfalls(&self) -> impl Iterator<Item = Option<Errand>> {
        let count = |proof| self.proofs.get(&proof).copied().unwrap_or(0);
        QUOTAS.into_iter().filter(move |it| count(it.0) < it.1).map(|it| it.2)
    }

    fn has_seen_every_fault(&self) -> bool {
        // Which shows that the clock's jumps do reach the programs.
        let year_went_back = !self.world.history.lines.is_sorted_by_key(|it| it.time.get(..4));
        self.faults_struck.len() == Fault::ALL.len() && year_went_back
    }

    fn has_seen_enough(&self) -> bool {
        let Traces { restored, freezes, .. } = self.world.traces;
        self.shortfalls().next().is_none()
            && self.has_seen_every_fault()
            && restored.min(freezes) > 0
    }

    /// Ends every fault and call. The console must then be whole again, and its log too.
    fn rest(&mut self) {
        self.world.agents.pace = Pace::Resting;
        self.world.agents.sessions.iter_mut().for_each(Session::give_up);
        wait_for("an empty queue, with every device online", || {
            self.faults.heal(&mut self.world, Time::MAX);
            let Status { queue, devices, .. } = self.world.wait_for("an answer", |_| true);
            let online = devices.iter().filter(|it| it.online).count();
            let is_whole = queue.is_empty() && online == DEVICES.len();
            is_whole.then_some(()).ok_or_else(|| format!("{queue:?}\n{devices:?}"))
        });
        self.world.host.console.run(&["audit"]).success();
        let printed = String::from_iter(self.world.processes().map(|process| process.stderr()));
        assert_no_secret(&self.world.host.console, &printed);
        self.judge();
    }

    fn rest_and_compare(&mut self, baseline: &Baseline) {
        self.rest();
        for growth in baseline.wait_until_flat(&mut self.world) {
            eprintln!("after {} s, {growth}", self.world.now().as_secs());
        }
    }
}

impl fmt::Display for Soak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let History { asks, presses, lines, .. } = &self.world.history;
        let torn = lines.iter().filter(|line| line.event == "torn").count();
        write!(f, "{} calls, {} presses, ", asks.len(), presses.len())?;
        writeln!(f, "{} lines in the log, and {torn} torn ones", lines.len())?;
        let Traces { restored, freezes, .. } = self.world.traces;
        writeln!(
            f,
            "{restored} files restored, {freezes} stops that froze, {} sessions ended",
            self.world.history.ends.len()
        )?;
        writeln!(f, "steps: {:?}", self.steps_taken)?;
        writeln!(f, "faults: {:?}", self.faults_struck)?;
        write!(f, "proved: {:?}", self.proofs)
    }
}
