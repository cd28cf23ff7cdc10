//! Watches: each waits for a condition on one device, and tells the person when it is met.
//!
//! **A watch sees every state that a bridge reports**, and outlasts the client that made it. One that
//! needs a source reads it again and again, as a client of the gate's own, which keeps it running.

mod condition;

use std::collections::VecDeque;
use std::time::Duration;

use protocol::device::{
    self, Condition, DeviceRequest, Item, JobStatus, Order, Reason, Report, Source, Values,
};
use protocol::{Origin, RequestId, text};
use serde::Deserialize;
use serde_json::json;
use support::mask;

use super::Handler;
use crate::machine::{ClientId, Cue, Effect, Time};

const MAX_OF_SESSION: usize = 20;
const MAX_KEPT: usize = 256;
const MAX_FIRED: usize = 8;
const MAX_SUMMARY: usize = 200;
const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// The least time between two reads of a source.
const SAMPLING: Duration = Duration::from_millis(50);
/// Well within the time for which a source runs after a read.
const KEEPING_ALIVE: Duration = Duration::from_secs(2);
/// Real clients are numbered from 0, and a watch's reads come from this number and above.
const FIRST_READER: u64 = 1 << 62;

#[derive(Debug, Default)]
pub(super) struct Watches {
    kept: Vec<Watch>,
    fired: VecDeque<device::Watch>,
}

#[derive(Debug)]
struct Watch {
    shown: device::Watch,
    client: ClientId,
    device: String,
    until: Condition,
    began: Time,
    ends_at: Time,
    /// Never, while a read is under way or none is needed.
    next_read: Time,
    /// The last data of its source.
    data: Values,
}

impl Watch {
    fn reader(&self) -> ClientId {
        ClientId(FIRST_READER + self.shown.id.0)
    }
}

impl Watches {
    pub fn owns(client: ClientId) -> bool {
        client.0 >= FIRST_READER
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.kept
            .iter()
            .map(|watch| watch.ends_at.min(watch.next_read))
            .filter(|due| *due != Time::MAX)
            .min()
    }

    pub fn kept(&self) -> Vec<device::Watch> {
        self.kept.iter().map(|watch| watch.shown.clone()).collect()
    }

    pub fn fired(&self) -> Vec<device::Watch> {
        self.fired.clone().into()
    }
}

impl Handler<'_> {
    pub(super) fn watch(
        &mut self,
        client: ClientId,
        until: &Condition,
        seconds: Option<f64>,
        request: &DeviceRequest,
    ) {
        let origin = request.origin.clone().displayable();
        let (device, summary) = match self.check_watch(request.device.as_deref(), until, &origin) {
            Ok(found) => found,
            Err((reason, why)) => return self.report(client, Report::rejected(reason, why)),
        };
        let (id, now) = (self.queue.next_id(), self.now);
        let length = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        self.report(client, Report::running().with_job(id).with_device(&device));
        self.gate.watches.kept.push(Watch {
            shown: device::Watch::default().with_id(id).with_summary(summary).with_origin(origin),
            client,
            device: device.clone(),
            until: until.clone(),
            began: now,
            ends_at: length.map_or(Time::MAX, |length| now + length.min(LONGEST)),
            next_read: now,
            data: Values::new(),
        });
        // What is so already is no news to the person.
        for met in self.met_watches_of(&device) {
            self.finish_watch(met, Report::done());
        }
    }

    /// Gives the device's id, and the watch in words.
    fn check_watch(
        &self,
        name: Option<&str>,
        until: &Condition,
        origin: &Origin,
    ) -> Result<(String, String), (Reason, String)> {
        let device = self.gate.registry.find(name).map_err(|why| (Reason::Invalid, why))?;
        let kept = &self.gate.watches.kept;
        let own = kept.iter().filter(|watch| watch.shown.origin.is_same_session(origin)).count();
        if let Some(mistake) =
            condition::mistake(until, &device.detail(self.now, &self.gate.policy))
        {
            return Err((Reason::Invalid, format!("It could never be met: {mistake}.")));
        } else if own >= MAX_OF_SESSION || kept.len() >= MAX_KEPT {
            return Err((
                Reason::Busy,
                "Too many watches are running; end one with unwatch_device.".into(),
            ));
        }
        let words = text::line(&condition::in_words(until), MAX_SUMMARY);
        Ok((device.id().to_owned(), format!("{}: {}", device.title(), mask::secrets(&words))))
    }

    /// To be called whenever the device has changed.
    pub(super) fn check_watches_of(&mut self, id: &str) {
        for watch in self.gate.watches.kept.iter_mut().filter(|watch| watch.device == id) {
            // It may have come back with other sources.
            let is_reading = self.gate.jobs.iter().any(|job| job.client == watch.reader());
            if !is_reading {
                watch.next_read = watch.next_read.min(self.now + KEEPING_ALIVE);
            }
        }
        self.met_watches_of(id).into_iter().for_each(|met| self.fire(met));
    }

    fn met_watches_of(&self, id: &str) -> Vec<RequestId> {
        let mut watches =
            self.gate.watches.kept.iter().filter(|watch| watch.device == id).peekable();
        let Some(device) = watches.peek().and(self.gate.registry.get(id)) else {
            return Vec::new();
        };
        let status = device.status();
        watches
            .filter(|watch| condition::is_met_by(&watch.until, &status))
            .map(|watch| watch.shown.id)
            .collect()
    }

    /// Ends the watches whose time is up, and reads the sources that are due.
    pub fn run_watches(&mut self) {
        let (now, kept) = (self.now, &self.gate.watches.kept);
        for id in Vec::from_iter(
            kept.iter().filter(|watch| watch.ends_at <= now).map(|watch| watch.shown.id),
        ) {
            self.finish_watch(
                id,
                Report::interrupted(Reason::Timeout, "It did not happen in time."),
            );
        }
        let mut reads = Vec::new();
        for watch in self.gate.watches.kept.iter_mut().filter(|watch| watch.next_read <= now) {
            watch.next_read = Time::MAX;
            let Some(device) = self.gate.registry.get(&watch.device) else { continue };
            let sources = condition::sources_for(&watch.until, &device.description);
            let is_free =
                |read| self.gate.policy.tier(device.subject(), read) == device::Tier::Read;
            if !sources.is_empty() && device.description.action(Source::READ).is_some_and(is_free) {
                let args = Values::from_iter([
                    ("sources".into(), json!(sources)),
                    ("fresh".into(), true.into()),
                ]);
                let request = DeviceRequest::new(Order::Call { action: Source::READ.into(), args });
                reads.push((watch.reader(), request.with_device(watch.device.clone())));
            }
        }
        reads.into_iter().for_each(|(reader, request)| self.order(reader, request));
    }

    /// Takes the report on a read that a watch has made.
    pub(super) fn hear_sample(&mut self, reader: ClientId, report: Report) {
        let (now, mut kept) = (self.now, self.gate.watches.kept.iter_mut());
        let Some(watch) = kept.find(|watch| watch.reader() == reader) else { return };
        let (id, is_for_health) = (watch.shown.id, matches!(watch.until, Condition::Health { .. }));
        watch.next_read = match (report.status, report.reason) {
            (JobStatus::Running, _) => return,
            // The source is no longer declared.
            (JobStatus::Rejected, Some(Reason::Invalid)) if !is_for_health => {
                return self.finish_watch(id, report);
            }
            (JobStatus::Done, _) if !is_for_health => now + SAMPLING,
            _ => now + KEEPING_ALIVE,
        };
        let items = report.data.get("items").and_then(|items| Vec::<Item>::deserialize(items).ok());
        // What a source left behind when it last ran says nothing of now.
        let is_new = |age_ms| Duration::from_millis(age_ms) <= now - watch.began + SAMPLING;
        let item = items.into_iter().flatten().find(|item| item.age_ms.is_some_and(is_new));
        let Some(item) = item.filter(|_| !is_for_health) else { return };
        let is_met = condition::is_met_in(&watch.until, &item);
        watch.data = item.data;
        match is_met {
            Ok(true) => self.fire(id),
            Ok(false) => {}
            Err(mistake) => self.finish_watch(
                id,
                Report::rejected(Reason::Invalid, format!("It could never be met: {mistake}.")),
            ),
        }
    }

    /// Removes a watch, and says whether there was one.
    pub(super) fn end_watch(&mut self, id: RequestId) -> bool {
        let is_kept = self.gate.watches.kept.iter().any(|watch| watch.shown.id == id);
        self.finish_watch(id, Report::interrupted(Reason::Stop, "It was removed."));
        is_kept
    }

    fn fire(&mut self, id: RequestId) {
        let Watches { kept, fired } = &mut self.gate.watches;
        fired.extend(
            kept.iter().find(|watch| watch.shown.id == id).map(|watch| watch.shown.clone()),
        );
        if fired.len() > MAX_FIRED {
            fired.pop_front();
        }
        self.cx.effects.push(Effect::Cue(Cue::Chime));
        self.finish_watch(id, Report::done());
    }

    /// The report has the state and the data that met the condition, or else the last ones.
    fn finish_watch(&mut self, id: RequestId, report: Report) {
        let Some(mut watch) =
            self.gate.watches.kept.extract_if(.., |watch| watch.shown.id == id).next()
        else {
            return;
        };
        let status =
            self.gate.registry.get(&watch.device).map(|device| device.status()).unwrap_or_default();
        if matches!(watch.until, Condition::Health { .. } | Condition::Trust { .. }) {
            watch.data = json!(status.vitals).as_object().cloned().unwrap_or_default();
        }
        let report = report.with_job(id).with_device(watch.device).with_state(status.state);
        self.report(watch.client, report.with_data(watch.data));
    }
}
