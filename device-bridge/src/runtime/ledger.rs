//! The devices, calls and stops that are open between the kind and the broker. It does no I/O.
//!
//! A broker may restart at any time, and the kind is not told. The ledger registers each device
//! again with its last state. It also renumbers calls and stops: a new broker counts from the start
//! again, so the kind gets numbers that never repeat, and a late answer to one broker cannot pass
//! for an answer to the next.

use std::collections::{BTreeMap, VecDeque};

use protocol::RequestId;
use protocol::device::bridge::{Command, FromBridge};
use protocol::device::{Description, JobStatus, Picture, Values, Vitals};

/// How often to try to register a device. The broker may refuse it only because it has yet to
/// notice that our own last connection has ended.
pub const MOST_REFUSALS: u32 = 6;

#[derive(Debug, Default)]
pub struct Ledger {
    devices: BTreeMap<String, Device>,
    /// By our ids.
    jobs: BTreeMap<RequestId, Job>,
    last_number: u64,
    unanswered: Unanswered,
    /// None while there is no broker.
    outbox: Option<VecDeque<FromBridge>>,
    /// Parts of pictures, which go when nothing else waits.
    bulk: VecDeque<FromBridge>,
}

#[derive(Debug)]
struct Job {
    brokers: RequestId,
    /// The device to cancel it on, for a call that a halt does not end.
    cancel_on: Option<String>,
    is_bulk: bool,
    is_cancelled: bool,
}

#[derive(Debug, Default)]
struct Device {
    description: Box<Description>,
    problem: Option<String>,
    state: Option<Values>,
    vitals: Option<Box<Vitals>>,
    stop: Option<Stop>,
    refusals: u32,
    awaits_retry: bool,
}

/// How many registrations the broker has yet to answer, by device.
#[derive(Debug, Default)]
struct Unanswered(BTreeMap<String, u32>);

impl Unanswered {
    fn note(&mut self, message: &FromBridge) {
        if let FromBridge::Register { description, .. } = message
            && description.is_acknowledged()
        {
            *self.0.entry(description.id.clone()).or_default() += 1;
        }
    }
}

/// A device's newest stop, until it is confirmed.
#[derive(Debug, Clone, Copy)]
struct Stop {
    ours: u64,
    brokers: Option<u64>,
    has_failed: bool,
}

impl Ledger {
    /// A broker has answered, and needs to be told of every device.
    pub fn connect(&mut self) {
        self.devices.values_mut().for_each(|device| device.refusals = 0);
        self.unanswered = Unanswered::default();
        let introductions = self.devices.values_mut().flat_map(Device::introduction);
        self.outbox =
            Some(introductions.inspect(|message| self.unanswered.note(message)).collect());
    }

    /// The broker is gone, and all that it asked for is forgotten.
    pub fn disconnect(&mut self) {
        self.outbox = None;
        self.bulk.clear();
        self.jobs.clear();
        let stops = self.devices.values_mut().filter_map(|device| device.stop.as_mut());
        stops.for_each(|stop| stop.brokers = None);
    }

    /// A halt for each device that moves, and then a cancel for each call that moves nothing.
    pub fn halts(&mut self) -> Vec<(String, Command)> {
        let moving = self.devices.iter_mut().filter(|(_, device)| device.description.moves());
        let halt = |(id, device): (&String, &mut Device)| {
            self.last_number += 1;
            let brokers = device.stop.and_then(|stop| stop.brokers);
            device.stop = Some(Stop { ours: self.last_number, brokers, has_failed: false });
            (id.clone(), Command::Stop { stop: self.last_number, emergency: false, action: None })
        };
        let cancels = self.jobs.iter_mut().filter_map(|(ours, job)| {
            let device = job.cancel_on.take()?;
            job.is_cancelled = true;
            Some((device, Command::Cancel { job: *ours }))
        });
        moving.map(halt).chain(cancels).collect()
    }

    /// Whether any device has yet to answer a stop, or to end a call that a halt cancelled.
    pub fn is_stopping(&self) -> bool {
        self.devices.values().any(|device| device.stop.is_some_and(|stop| !stop.has_failed))
            || self.jobs.values().any(|job| job.is_cancelled)
    }

    /// One that has not confirmed its halt stays on the broker's list, as offline.
    pub fn remove_those_at_rest(&mut self) {
        let at_rest = self.devices.iter().filter(|(_, device)| device.stop.is_none());
        for device in Vec::from_iter(at_rest.map(|(id, _)| id.clone())) {
            self.pass_up(FromBridge::Remove { device });
        }
    }

    /// The broker's `command` as the kind is to get it.
    pub fn pass_down(&mut self, id: String, mut command: Command) -> Option<(String, Command)> {
        // It was meant for an earlier wiring. The broker ends such a call when it reads the new
        // one, and repeats a stop that still applies.
        if self.unanswered.0.contains_key(&id) {
            return None;
        }
        let device = self.devices.get_mut(&id)?;
        self.last_number += 1;
        let ours = self.last_number;
        let find = |id| Some(*self.jobs.iter().find(|(_, job)| job.brokers == id)?.0);
        let renumber = |job: &mut RequestId, cancel_on, is_bulk| {
            let brokers = std::mem::replace(job, RequestId(ours));
            Job { brokers, cancel_on, is_bulk, is_cancelled: false }
        };
        match &mut command {
            Command::Run { job, action, .. } => {
                let moves = device.description.action(action).is_some_and(|action| action.moves);
                let job = renumber(job, (!moves).then(|| id.clone()), action == Picture::READ);
                self.jobs.insert(RequestId(ours), job);
            }
            Command::Control { job, target, .. } => {
                // Our numbers start at 1, so the kind rejects one whose target is over.
                *target = find(*target).unwrap_or(RequestId(0));
                self.jobs.insert(RequestId(ours), renumber(job, None, false));
            }
            Command::Cancel { job } => *job = find(*job)?,
            Command::Stop { stop, .. } => {
                let brokers = Some(std::mem::replace(stop, ours));
                device.stop = Some(Stop { ours, brokers, has_failed: false });
            }
            _ => {}
        }
        Some((id, command))
    }

    /// Notes the kind's `message`, and queues it if it concerns the present broker.
    pub fn pass_up(&mut self, mut message: FromBridge) {
        let is_bulk = matches!(&message, FromBridge::Report { job, .. }
            if self.jobs.get(job).is_some_and(|job| job.is_bulk));
        if self.note(&mut message).is_some()
            && let Some(outbox) = &mut self.outbox
        {
            self.unanswered.note(&message);
            if is_bulk { &mut self.bulk } else { outbox }.push_back(message);
        }
    }

    /// Records `message`, and puts the broker's numbers in it. None if the broker is not to get it.
    fn note(&mut self, message: &mut FromBridge) -> Option<()> {
        match message {
            FromBridge::Register { description, problem } => {
                let device = self.devices.entry(description.id.clone()).or_default();
                let (description, problem) = (description.clone(), problem.clone());
                *device = Device { description, problem, stop: device.stop, ..Device::default() };
            }
            FromBridge::Remove { device } => drop(self.devices.remove(device)?),
            FromBridge::State { device, state } => {
                self.devices.get_mut(device)?.state = Some(state.clone());
            }
            FromBridge::Vitals { device, vitals } => {
                self.devices.get_mut(device)?.vitals = Some(vitals.clone());
            }
            FromBridge::Report { job, report } if report.status == JobStatus::Running => {
                *job = self.jobs.get(job)?.brokers;
            }
            FromBridge::Report { job, .. } => *job = self.jobs.remove(job)?.brokers,
            FromBridge::Stopped { device, stop, problem } => {
                let device = self.devices.get_mut(device)?;
                let newest = device.stop.filter(|newest| newest.ours == *stop)?;
                device.stop = problem.is_some().then_some(Stop { has_failed: true, ..newest });
                *stop = newest.brokers?;
            }
            FromBridge::Idle { device, stop } => {
                let newest = &mut self.devices.get_mut(device)?.stop;
                *stop = newest.take_if(|newest| newest.ours == *stop)?.brokers?;
            }
            _ => {}
        }
        Some(())
    }

    /// Notes that the broker has answered one registration of a device.
    pub fn acknowledge(&mut self, id: &str) {
        if let Some((id, count @ 2..)) = self.unanswered.0.remove_entry(id) {
            self.unanswered.0.insert(id, count - 1);
        }
    }

    /// Notes that the broker did not take a device, and says how often that has happened.
    pub fn refuse(&mut self, id: &str) -> u32 {
        self.acknowledge(id);
        self.devices.get_mut(id).map_or(0, |device| {
            device.refusals += 1;
            device.awaits_retry = device.refusals < MOST_REFUSALS;
            device.refusals
        })
    }

    /// Queues a heartbeat, and another try for each device that was refused.
    pub fn beat(&mut self) {
        let Some(outbox) = &mut self.outbox else { return };
        outbox.push_front(FromBridge::Heartbeat);
        let refused = self.devices.values_mut().filter(|device| device.awaits_retry);
        outbox.extend(
            refused.flat_map(Device::introduction).inspect(|message| self.unanswered.note(message)),
        );
    }

    pub fn has_outgoing(&self) -> bool {
        self.outbox.as_ref().is_some_and(|outbox| !outbox.is_empty() || !self.bulk.is_empty())
    }

    pub fn has_only_bulk(&self) -> bool {
        !self.bulk.is_empty() && self.outbox.as_ref().is_some_and(VecDeque::is_empty)
    }

    pub fn next_outgoing(&mut self) -> Option<FromBridge> {
        self.outbox.as_mut()?.pop_front().or_else(|| self.bulk.pop_front())
    }
}

impl Device {
    /// The messages that tell a broker all that is known of the device.
    fn introduction(&mut self) -> impl Iterator<Item = FromBridge> {
        self.awaits_retry = false;
        let (description, problem) = (self.description.clone(), self.problem.clone());
        let id = || description.id.clone();
        let state = self.state.clone().map(|state| FromBridge::State { device: id(), state });
        let vitals = self.vitals.clone().map(|vitals| FromBridge::Vitals { device: id(), vitals });
        [FromBridge::Register { description, problem }].into_iter().chain(state).chain(vitals)
    }
}

#[cfg(test)]
mod tests {
    use protocol::device::{Action, JobControl, Report};

    use super::*;

    fn with_car_and_lamp() -> Ledger {
        let mut ledger = Ledger::default();
        for (id, moves) in [("car", true), ("lamp", false)] {
            let actions = [Action::default().with_moves(moves)];
            let description = Description::default().with_id(id).with_actions(actions).into();
            ledger.pass_up(FromBridge::Register { description, problem: None });
        }
        ledger.connect();
        assert_eq!(sent(&mut ledger).len(), 2);
        ledger
    }

    fn sent(ledger: &mut Ledger) -> Vec<FromBridge> {
        std::iter::from_fn(|| ledger.next_outgoing()).collect()
    }

    /// What a kind says when it has carried out `command`.
    fn answer((device, command): (String, Command)) -> FromBridge {
        match command {
            Command::Run { job, .. } => FromBridge::Report { job, report: Report::done() },
            Command::Stop { stop, .. } => FromBridge::Stopped { device, stop, problem: None },
            other => panic!("{other:?} has no answer"),
        }
    }

    #[test]
    fn an_answer_to_one_broker_never_reaches_the_next() {
        let run = Command::Run { job: RequestId(1), action: "drive".into(), args: Values::new() };
        for command in [run, Command::Stop { stop: 1, emergency: true, action: None }] {
            let mut ledger = with_car_and_lamp();
            let old = ledger.pass_down("car".into(), command.clone()).unwrap();
            ledger.disconnect();
            ledger.connect();
            sent(&mut ledger);
            let new = ledger.pass_down("car".into(), command.clone()).unwrap();

            ledger.pass_up(answer(old));
            assert_eq!(sent(&mut ledger), []);
            ledger.pass_up(answer(new.clone()));
            ledger.pass_up(answer(new));
            assert_eq!(sent(&mut ledger), [answer(("car".into(), command))]);
        }
    }

    #[test]
    fn a_command_that_crosses_a_new_wiring_never_reaches_the_kind() {
        let mut ledger = with_car_and_lamp();
        for wiring in ["to the lamp", "to the door"] {
            let lamp = Description::default().with_id("lamp").with_wiring(wiring.to_owned());
            ledger.pass_up(FromBridge::Register { description: lamp.into(), problem: None });
        }
        let run = Command::Run { job: RequestId(1), action: "set".into(), args: Values::new() };
        for _ in 0..2 {
            assert_eq!(ledger.pass_down("lamp".into(), run.clone()), None);
            ledger.acknowledge("lamp");
        }
        assert!(ledger.pass_down("lamp".into(), run).is_some());
    }

    #[test]
    fn only_what_moves_is_halted_and_the_broker_is_not_told() {
        let mut ledger = with_car_and_lamp();
        let [halt] = ledger.halts().try_into().unwrap();
        assert!(halt.0 == "car" && ledger.is_stopping());
        ledger.remove_those_at_rest();
        assert_eq!(sent(&mut ledger), [FromBridge::Remove { device: "lamp".into() }]);
        ledger.pass_up(answer(halt));
        assert!(!ledger.is_stopping() && !ledger.has_outgoing());
    }

    fn run(ledger: &mut Ledger, job: u64, action: &str) -> (String, Command) {
        let run = Command::Run { job: RequestId(job), action: action.into(), args: Values::new() };
        ledger.pass_down("lamp".into(), run).unwrap()
    }

    #[test]
    fn a_halt_cancels_the_calls_that_move_nothing_and_waits_for_their_end() {
        let mut ledger = with_car_and_lamp();
        let call = run(&mut ledger, 70, "heat");
        let [halt, cancel] = ledger.halts().try_into().unwrap();
        assert_eq!(cancel, ("lamp".into(), Command::Cancel { job: RequestId(1) }));
        ledger.pass_up(answer(halt));
        assert!(ledger.is_stopping());
        ledger.pass_up(answer(call));
        assert!(!ledger.is_stopping());
    }

    #[test]
    fn a_control_gets_our_numbers_and_never_hits_another_call() {
        let mut ledger = with_car_and_lamp();
        run(&mut ledger, 70, "heat");
        let control = |job, target| {
            let (job, target) = (RequestId(job), RequestId(target));
            ("lamp".to_owned(), Command::Control { job, target, how: JobControl::Pause })
        };
        for ((id, command), ours) in
            [(control(71, 70), control(2, 1)), (control(72, 1), control(3, 0))]
        {
            assert_eq!(ledger.pass_down(id, command), Some(ours));
        }
        let done = |job| FromBridge::Report { job: RequestId(job), report: Report::done() };
        ledger.pass_up(done(2));
        assert_eq!(sent(&mut ledger), [done(71)]);
    }

    #[test]
    fn a_stops_answer_overtakes_the_parts_of_a_picture() {
        let mut ledger = with_car_and_lamp();
        let part = run(&mut ledger, 70, Picture::READ);
        let stop = Command::Stop { stop: 9, emergency: true, action: None };
        let stop = ledger.pass_down("car".into(), stop).unwrap();
        [part, stop].into_iter().for_each(|command| ledger.pass_up(answer(command)));
        let order = sent(&mut ledger);
        assert!(matches!(order[..], [FromBridge::Stopped { .. }, FromBridge::Report { .. }]));
    }

    #[test]
    fn a_new_broker_hears_the_vitals() {
        let mut ledger = with_car_and_lamp();
        let vitals = FromBridge::Vitals { device: "lamp".into(), vitals: Box::default() };
        ledger.pass_up(vitals.clone());
        ledger.disconnect();
        ledger.connect();
        assert_eq!(sent(&mut ledger).last(), Some(&vitals));
    }

    #[test]
    fn a_refused_device_is_tried_again_but_not_for_ever() {
        let mut ledger = with_car_and_lamp();
        while ledger.refuse("lamp") < MOST_REFUSALS {
            ledger.beat();
            assert!(matches!(sent(&mut ledger)[..], [_, FromBridge::Register { .. }]));
        }
        ledger.beat();
        assert_eq!(sent(&mut ledger), [FromBridge::Heartbeat]);
    }
}
