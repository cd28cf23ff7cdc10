//! Carries out the broker's calls and stops, and answers them.

use protocol::RequestId;
use protocol::device::bridge::{Command, FromBridge};
use protocol::device::{JobStatus, Reason, Report, StopAction, Values};

use super::Hub;
use crate::kinds::mqtt::call::Call;
use crate::kinds::mqtt::delivery::Delivery;
use crate::kinds::mqtt::stop::{Answer, Stop};
use crate::os::Time;

const NO_CONNECTION: &str = "there is no connection to the MQTT server";

impl Hub {
    /// Takes all the commands that wait, so that a stop overtakes the calls before it.
    pub fn command(&mut self, commands: Vec<(String, Command)>, now: Time) {
        self.model.set_time(now);
        let mut runs = Vec::new();
        for (device, command) in commands {
            match command {
                Command::Run { job, action, args } => runs.push((job, device, action, args)),
                Command::Stop { stop, emergency, action } => {
                    let reason = if emergency { Reason::Estop } else { Reason::Stop };
                    for (job, ..) in runs.extract_if(.., |(_, id, ..)| emergency || *id == device) {
                        self.report(
                            job,
                            Report::rejected(reason, "A stop came before it was sent."),
                        );
                    }
                    self.stop(device, stop, action, now);
                }
                // A publish cannot be taken back, and an appliance has no latch to reset.
                _ => {}
            }
        }
        for (job, device, action, args) in runs {
            self.run(job, device, &action, &args, now);
        }
    }

    /// Answers each stop and call that has an answer by now.
    pub fn settle(&mut self, now: Time) {
        let answers = self.stops.iter_mut().filter_map(|(device, stop)| {
            stop.poll(&self.model, now).map(|answer| (device.clone(), stop.number, answer))
        });
        for (device, stop, answer) in Vec::from_iter(answers) {
            if !matches!(answer, Answer::Unconfirmed(_)) {
                self.stops.remove(&device);
            }
            self.pass_on_state_of(&device);
            self.outbox.push(match answer {
                Answer::Confirmed => FromBridge::Stopped { device, stop, problem: None },
                Answer::Idle => FromBridge::Idle { device, stop },
                Answer::Unconfirmed(why) => {
                    FromBridge::Stopped { device, stop, problem: Some(why) }
                }
            });
        }
        while let Some((index, report)) = self.next_report(now) {
            let job = self.calls[index].job;
            if report.status != JobStatus::Running {
                let call = self.calls.remove(index);
                self.pass_on_state_of(&call.device);
            }
            self.report(job, report);
        }
    }

    /// Gives up waiting for the devices that are meant: what they say next is about something else.
    pub(super) fn abandon(&mut self, is_meant: impl Fn(&str) -> bool, cause: &str) {
        for call in Vec::from_iter(self.calls.extract_if(.., |call| is_meant(&call.device))) {
            self.report(call.job, Report::unknown(cause));
        }
        for (_, stop) in self.stops.iter_mut().filter(|(device, _)| is_meant(device)) {
            stop.delivery = Err(cause.into());
        }
    }

    fn run(&mut self, job: RequestId, device: String, action: &str, args: &Values, now: Time) {
        let delivery = match (self.model.write(&device, action, args), &mut self.session) {
            (Ok(write), Some(session)) => Delivery::start(write, &mut self.model, session, now),
            (Ok(_), None) => {
                return self.report(job, Report::rejected(Reason::Offline, NO_CONNECTION));
            }
            (Err(report), _) => return self.report(job, report),
        };
        let moves =
            self.motions.get(&device).is_some_and(|all| all.iter().any(|motion| motion == action));
        // What this call brings about must not pass for a late answer to an old stop.
        if let Some(stop) = self.stops.get_mut(&device) {
            stop.delivery = Err("another command has followed it".into());
        }
        self.calls.push(Call::new(job, device, moves, delivery, now));
    }

    fn stop(&mut self, device: String, number: u64, action: Option<StopAction>, now: Time) {
        let mut is_moving = false;
        for call in self.calls.iter_mut().filter(|call| call.device == device && call.moves) {
            call.cut_short(now);
            is_moving = true;
        }
        let action = action.filter(|action| *action != StopAction::Keep);
        if let Some(action) = action.or(is_moving.then_some(StopAction::Stop)) {
            let delivery = self.model.stop(&device, action).and_then(|write| {
                let session = self.session.as_mut().ok_or(NO_CONNECTION)?;
                Ok(Delivery::start(write, &mut self.model, session, now))
            });
            self.stops.insert(device, Stop::new(number, delivery, now));
        } else if let Some(earlier) = self.stops.get_mut(&device) {
            earlier.stand_in_for(number, now);
        } else {
            self.outbox.push(FromBridge::Stopped { device, stop: number, problem: None });
        }
    }

    fn next_report(&mut self, now: Time) -> Option<(usize, Report)> {
        let mut calls = self.calls.iter_mut().enumerate();
        calls.find_map(|(index, call)| Some((index, call.poll(&self.model, now)?)))
    }

    fn pass_on_state_of(&mut self, device: &str) {
        self.model.hasten(device).into_iter().for_each(|change| self.apply(change));
    }

    fn report(&mut self, job: RequestId, report: Report) {
        self.outbox.push(FromBridge::Report { job, report });
    }
}
