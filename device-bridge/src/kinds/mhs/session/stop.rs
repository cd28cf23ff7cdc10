//! Halts and emergency stops. Only the device's own words confirm one.

use std::collections::BTreeSet;
use std::time::Duration;

use protocol::device::bridge::FromBridge;
use protocol::device::{JobControl, Reason};
use serde_json::{Value, json};

use super::calls::{Call, Stage};
use super::{Owner, Purpose, Session};
use crate::kinds::mhs::events::Output;
use crate::kinds::mhs::rpc::Close;
use crate::os::Time;
use crate::runtime::stop_patience;

/// No write can hold this kind up, so a small margin will do.
const STOP_PATIENCE: Duration = stop_patience(Duration::from_millis(200));

/// The newest stop, until it is confirmed.
#[derive(Debug)]
pub struct Stop {
    number: u64,
    /// Our request, until the device has answered it.
    request: Option<String>,
    /// The calls that have to end, also for earlier stops.
    calls: BTreeSet<String>,
    /// None once the broker has heard that it is not confirmed.
    pub due: Option<Time>,
}

impl Session {
    pub(super) fn stop(&mut self, number: u64, emergency: bool) {
        let request = Some(self.send_stop());
        let mut calls = self.stop.take().map(|stop| stop.calls).unwrap_or_default();
        let reason = if emergency { Reason::Estop } else { Reason::Stop };
        let mut uncovered = Vec::new();
        for (id, call) in self.calls.iter_mut().filter(|(_, call)| emergency || call.moves) {
            call.cut = call.cut.filter(|_| !emergency).or(Some(reason));
            // A read that runs on is no danger, and must not make the stop look unconfirmed.
            calls.extend((!call.only_reads).then(|| id.clone()));
            uncovered.extend((!call.moves && call.stage != Stage::Ended).then(|| id.clone()));
        }
        uncovered.iter().for_each(|id| self.cancel(Owner::Nobody, id, reason));
        self.stop = Some(Stop { number, request, calls, due: Some(self.now + STOP_PATIENCE) });
    }

    pub(super) fn send_stop(&mut self) -> String {
        let id = self.ask("mhs/stop", json!({}), Purpose::Stop);
        self.release();
        id
    }

    pub(super) fn stop_answered(&mut self, request: &str, reply: &Value) {
        let Some(stopped) = reply["stopped"].as_array() else {
            // Losing the channel is what makes a device halt by itself.
            return self
                .end(Some(Close::Unanswered), "it did not answer a stop, so the hub hung up");
        };
        for (id, call) in &mut self.calls {
            // Long given up on, so the device may have forgotten it.
            let is_stale = call.moves && call.owner == Owner::Nobody && call.due.is_none();
            if is_stale || stopped.iter().any(|ended| ended == id) {
                call.note_ended(self.now);
            }
        }
        let Some(stop) = &mut self.stop else { return };
        if stop.request.take_if(|id| id == request).is_some() {
            let runs_on =
                |call: &Call| call.moves && matches!(call.stage, Stage::Running | Stage::Paused);
            let missed = stop.calls.iter().filter(|id| self.calls.get(*id).is_some_and(runs_on));
            for id in Vec::from_iter(missed.cloned()) {
                self.cancel(Owner::Nobody, &id, Reason::Stop);
            }
        }
    }

    /// A device may take in a call only after it has answered what was meant to end it.
    pub(super) fn end_latecomer(&mut self, id: &str) {
        let moves = self.calls.get(id).is_some_and(|call| call.moves);
        let is_covered = self.asked.values().any(|(_, purpose)| match purpose {
            Purpose::Stop => moves,
            Purpose::Control { call, how: JobControl::Cancel, .. } => call == id,
            _ => false,
        });
        match (is_covered, moves) {
            (true, _) => {}
            (false, true) => drop(self.send_stop()),
            (false, false) => self.cancel(Owner::Nobody, id, Reason::Stop),
        }
    }

    pub(super) fn settle_stop(&mut self) {
        let Some(stop) = &self.stop else { return };
        let open = stop.calls.iter().filter_map(|id| self.calls.get(id));
        let open = open.filter(|call| call.stage != Stage::Ended);
        let tools = Vec::from_iter(open.map(|call| call.tool.as_str())).join(", ");
        let is_late = stop.due.is_some_and(|due| due <= self.now);
        match (stop.request.is_some(), tools.is_empty()) {
            (false, true) => {
                let (device, stop) = (self.id.clone(), stop.number);
                self.stop = None;
                self.out.push(Output::Broker(FromBridge::Stopped { device, stop, problem: None }));
            }
            (true, _) if is_late => self.fail_stop("it has not answered the stop".into()),
            (false, false) if is_late => {
                self.fail_stop(format!("it answered, but has not ended its call of {tools}"));
            }
            _ => {}
        }
    }

    pub(super) fn fail_stop(&mut self, problem: String) {
        if let Some(stop) = self.stop.as_mut().filter(|stop| stop.due.is_some()) {
            stop.due = None;
            let (device, stop, problem) = (self.id.clone(), stop.number, Some(problem));
            self.out.push(Output::Broker(FromBridge::Stopped { device, stop, problem }));
        }
    }
}
