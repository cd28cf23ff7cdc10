//! Sources: which of them run, their newest data, and the reads that wait for it.

use std::collections::BTreeMap;
use std::time::Duration;

use protocol::RequestId;
use protocol::device::{Item, Reason, Report, Values};
use serde_json::{Value, json};

use super::{MOST_OPEN, Owner, Purpose, Session};
use crate::kinds::mhs::document::{Document, Source};
use crate::kinds::mhs::offer::{MOST_SOURCES_READ, kind_name};
use crate::kinds::mhs::sample::Sample;
use crate::kinds::mhs::summary;
use crate::os::Time;

const WAIT: Duration = Duration::from_secs(2);
const LINGER: Duration = Duration::from_secs(10);
const CLOCK_EVERY: Duration = Duration::from_secs(10);
/// A slower answer says too little about the device's clock.
const CLOCK_WITHIN: Duration = Duration::from_millis(500);
/// For a pose that nobody reads, and for a source that declares no rate.
const SLOW_HZ: f64 = 1.0;
/// How far a pose may shift beyond what the top speed explains, as when it corrects itself.
const JUMP_METRES: f64 = 1.0;

#[derive(Debug)]
pub struct Feeds {
    pub all: BTreeMap<String, Feed>,
    pub round_trip: Duration,
    /// The device's clock less ours, in seconds.
    offset: Option<f64>,
    next_clock: Time,
    reads: Vec<Read>,
}

#[derive(Debug)]
pub struct Feed {
    pub source: Source,
    pub newest: Option<Sample>,
    /// When `newest` was captured, on our clock.
    pub captured: Time,
    /// A pose that is too far from the one before it.
    pub has_jumped: bool,
    /// Since when it has been asked to run.
    pub on_since: Option<Time>,
    /// The rate that was asked for, and the one that the device chose.
    asked_hz: Option<f64>,
    applied_hz: Option<f64>,
    wanted_until: Time,
}

#[derive(Debug)]
struct Read {
    job: RequestId,
    due: Time,
    /// Each source, and how new its data has to be.
    sources: Vec<(String, Time)>,
}

impl Feed {
    /// How old its data can get while it runs. None if it only speaks when something happens.
    pub fn shelf_life(&self) -> Option<Duration> {
        let is_eventful =
            matches!(self.source.kind.as_str(), "switch" | "text" | "transcript" | "grid");
        let is_steady = !is_eventful && (self.source.hz.is_some() || self.source.kind == "pose");
        let hz = self.applied_hz.or(self.asked_hz).or(self.source.hz).unwrap_or(SLOW_HZ);
        is_steady.then(|| Duration::from_secs_f64((3.0 / hz).clamp(2.0, 86_400.0)))
    }

    fn demand(&self, now: Time) -> Option<f64> {
        let top = self.source.hz.unwrap_or(SLOW_HZ);
        match self.source.kind.as_str() {
            _ if now < self.wanted_until => Some(top),
            "pose" => Some(top.min(SLOW_HZ)),
            _ => None,
        }
    }

    fn has_data_since(&self, since: Time) -> bool {
        self.newest.as_ref().is_some_and(|sample| sample.received >= since)
    }
}

impl Feeds {
    pub fn new(document: &Document) -> Self {
        let feed = |source: &Source| Feed {
            source: source.clone(),
            newest: None,
            captured: Time::ZERO,
            has_jumped: false,
            on_since: None,
            asked_hz: None,
            applied_hz: None,
            wanted_until: Time::ZERO,
        };
        let all = document.sources.iter().map(|source| (source.id.clone(), feed(source))).collect();
        let (round_trip, offset, next_clock, reads) = Default::default();
        Self { all, round_trip, offset, next_clock, reads }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.reads.iter().map(|read| read.due).min()
    }

    pub fn configured(&mut self, reply: &Value) {
        for (id, feed) in &mut self.all {
            let applied = reply["sources"][id]["hz"].as_f64().filter(|hz| *hz > 0.0);
            feed.applied_hz = applied.or(feed.applied_hz);
        }
    }

    pub fn set_clock(&mut self, sent: Time, now: Time, t: Option<f64>) {
        self.round_trip = now - sent;
        if let Some(t) = t.filter(|_| self.round_trip <= CLOCK_WITHIN) {
            self.offset = Some(t - (sent + self.round_trip / 2).as_secs_f64());
        }
    }
}

impl Session {
    pub fn sense(&mut self, samples: Vec<Sample>) {
        for mut sample in samples {
            let Some(feed) = self.feeds.all.get_mut(&sample.source) else { continue };
            // Data that has sat in a slow link is older than its arrival says.
            let ours = self.feeds.offset.map(|offset| (sample.t - offset).max(0.0));
            let captured = ours.and_then(|seconds| Time::try_from_secs_f64(seconds).ok());
            feed.captured = captured.unwrap_or(Time::MAX).min(sample.received);
            if let Some(older) = feed.newest.take() {
                let top_speed = self.document.profile.max_speed;
                feed.has_jumped =
                    feed.source.kind == "pose" && has_jumped(&older, &sample, top_speed);
                sample.succeed(older);
            }
            feed.newest = Some(sample);
        }
        self.answer_reads();
        self.state.hurry(self.now);
    }

    pub(super) fn read(&mut self, job: RequestId, args: &Values) {
        let owner = Owner::Job(job);
        let ids = args.get("sources").and_then(Value::as_array).into_iter().flatten();
        let ids = Vec::from_iter(ids.map(|id| id.as_str().unwrap_or_default()));
        if !(1..=MOST_SOURCES_READ).contains(&ids.len())
            || !ids.iter().all(|id| self.feeds.all.contains_key(*id))
        {
            let all = Vec::from_iter(self.feeds.all.keys().map(String::as_str)).join(", ");
            let why = format!("Name 1 to {MOST_SOURCES_READ} of its sources: {all}.");
            return self.report(owner, Report::rejected(Reason::Invalid, why));
        }
        if self.feeds.reads.len() >= MOST_OPEN {
            return self
                .report(owner, Report::rejected(Reason::Busy, "Too many reads are waiting."));
        }
        let (now, is_fresh) = (self.now, args.get("fresh").is_some_and(|fresh| fresh == true));
        let mut sources = Vec::new();
        for id in ids {
            let Some(feed) = self.feeds.all.get_mut(id) else { continue };
            feed.wanted_until = now + LINGER;
            let since = match (feed.on_since, feed.shelf_life()) {
                (Some(on), Some(life)) if !is_fresh => on.max(now.saturating_sub(life)),
                (Some(_), None) if !is_fresh => Time::ZERO,
                _ => now + Duration::from_nanos(1),
            };
            sources.push((id.to_owned(), since));
        }
        self.feeds.reads.push(Read { job, due: now + WAIT, sources });
        self.configure(false);
        self.answer_reads();
        if self.feeds.reads.iter().any(|read| read.job == job) {
            self.report(owner, Report::running());
        }
    }

    pub(super) fn answer_reads(&mut self) {
        let is_there = |(id, since): &(String, Time)| {
            self.feeds.all.get(id).is_none_or(|feed| feed.has_data_since(*since))
        };
        let is_ready = |read: &mut Read| read.due <= self.now || read.sources.iter().all(is_there);
        for read in Vec::from_iter(self.feeds.reads.extract_if(.., is_ready)) {
            let items = Vec::from_iter(read.sources.iter().filter_map(|(id, _)| self.item(id)));
            let data = Values::from_iter([("items".into(), json!(items))]);
            self.report(Owner::Job(read.job), Report::done().with_data(data));
        }
    }

    /// Says whether there was one.
    pub(super) fn end_reads(&mut self, ends: impl Fn(RequestId) -> bool, report: &Report) -> bool {
        let ended = Vec::from_iter(self.feeds.reads.extract_if(.., |read| ends(read.job)));
        ended.iter().for_each(|read| self.report(Owner::Job(read.job), report.clone()));
        !ended.is_empty()
    }

    /// Tells the device of each change in demand, or of all of it.
    pub(super) fn configure(&mut self, all: bool) {
        let mut changes = Values::new();
        for (id, feed) in self.feeds.all.iter_mut().filter(|_| self.nerve.is_some()) {
            let demand = feed.demand(self.now);
            if all || demand != feed.asked_hz {
                feed.on_since = demand.map(|_| feed.on_since.filter(|_| !all).unwrap_or(self.now));
                (feed.asked_hz, feed.applied_hz) = (demand, None);
                let setting =
                    demand.map_or(json!({"on": false}), |hz| json!({"on": true, "hz": hz}));
                changes.insert(id.clone(), setting);
            }
        }
        if !changes.is_empty() {
            self.ask("mhs/configure", json!({"sources": changes}), Purpose::Configure);
        }
    }

    pub(super) fn mind_clock(&mut self) {
        if !self.feeds.all.is_empty() && self.feeds.next_clock <= self.now {
            self.feeds.next_clock = self.now + CLOCK_EVERY;
            self.ask("mhs/time", json!({}), Purpose::Time);
        }
    }

    fn item(&mut self, id: &str) -> Option<Item> {
        let feed = self.feeds.all.get(id)?;
        let item = Item::default().with_source(id).with_kind(kind_name(&feed.source.kind));
        Some(match &feed.newest {
            Some(sample) => item
                .with_text(summary::of(&feed.source, sample))
                .with_age_ms(self.now.saturating_sub(feed.captured).as_millis() as u64)
                .with_data(sample.data.clone())
                .with_picture(
                    sample.picture.as_ref().map(|picture| self.pictures.keep(self.now, picture)),
                ),
            None if self.nerve.is_none() => {
                item.with_text("no data: the device has not opened its Nerve channel")
            }
            None => item.with_text("no data in 2 s; it stays on for a while, so read it again"),
        })
    }
}

/// Whether two poses are further apart than the device could have gone, if it says how fast it is.
fn has_jumped(older: &Sample, newer: &Sample, top_speed: Option<f64>) -> bool {
    let step = |key| newer.number(key).zip(older.number(key)).map_or(0.0, |(to, from)| to - from);
    let reach = top_speed.map(|speed| JUMP_METRES + speed * (newer.t - older.t).max(0.0));
    older.data.get("map") == newer.data.get("map")
        && reach.is_some_and(|reach| step("x").hypot(step("y")) > reach)
}
