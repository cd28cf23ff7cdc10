//! One device, from its registration to the end of its command channel. It does no I/O.
//!
//! Nothing outlives a session, so nothing meant for one connection can reach the next.

mod calls;
mod control;
mod feeds;
mod grants;
mod outcome;
mod position;
mod state;
mod stop;
mod vitals;

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use protocol::RequestId;
use protocol::device::bridge::{Command, FromBridge, RESPONSE};
use protocol::device::{JobControl, Picture, Reason, Report, Source, Values};
use serde_json::{Value, json};

use self::calls::Call;
use self::feeds::Feeds;
use self::grants::Grants;
use self::state::State;
use self::stop::Stop;
use super::SET;
use super::document::Document;
use super::events::{Output, PeerId};
use super::listener::MAX_COMMAND;
use super::rpc::{self, Close, Incoming};
use crate::os::Time;
use crate::pictures::PictureCache;

/// Calls and requests. Stops and cancels are sent however many there are.
const MOST_OPEN: usize = 64;

#[derive(Debug)]
pub struct Session {
    pub peer: PeerId,
    pub out: Vec<Output>,
    /// Why it is over, once it is.
    pub ended: Option<String>,
    id: String,
    token: String,
    document: Arc<Document>,
    now: Time,
    nerve: Option<PeerId>,
    /// When `nerve` last changed.
    nerve_since: Time,
    last_request: u64,
    /// Each request that awaits its reply, calls aside, and when it was sent.
    asked: BTreeMap<String, (Time, Purpose)>,
    calls: BTreeMap<String, Call>,
    stop: Option<Stop>,
    grants: Grants,
    state: State,
    feeds: Feeds,
    pictures: PictureCache,
}

/// Whom a call or a setting is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Owner {
    Job(RequestId),
    Grant(RequestId),
    /// Its result has been given, or is not wanted.
    Nobody,
}

#[derive(Debug)]
enum Purpose {
    Set { owner: Owner, names: Vec<String> },
    Control { owner: Owner, call: String, how: JobControl },
    Stop,
    Configure,
    Time,
}

impl Session {
    pub fn new(now: Time, id: &str, peer: PeerId, token: String, document: Arc<Document>) -> Self {
        Self {
            peer,
            out: Vec::new(),
            ended: None,
            id: id.into(),
            token,
            now,
            nerve: None,
            nerve_since: now,
            last_request: 0,
            asked: BTreeMap::new(),
            calls: BTreeMap::new(),
            stop: None,
            grants: Grants::default(),
            state: State::new(now),
            feeds: Feeds::new(&document),
            pictures: PictureCache::new(peer),
            document,
        }
    }

    pub fn at(&mut self, now: Time) -> &mut Self {
        self.now = now;
        self
    }

    /// `coming_stop` says that a stop waits behind this command, and whether it is an emergency.
    pub fn command(&mut self, command: Command, coming_stop: Option<bool>) {
        let is_overtaken = coming_stop.is_some_and(|emergency| emergency || self.moves(&command));
        match command {
            Command::Stop { stop, emergency, .. } => self.stop(stop, emergency),
            Command::Cancel { job } => self.control(Owner::Nobody, job, JobControl::Cancel),
            Command::Run { job, action, args } if action == Source::READ => self.read(job, &args),
            Command::Run { job, action, args } if action == Picture::READ => {
                let report = self.pictures.part(self.now, &args);
                self.report(Owner::Job(job), report);
            }
            Command::Run { job, .. } | Command::Control { job, how: JobControl::Resume, .. }
                if is_overtaken =>
            {
                let reason = if coming_stop == Some(true) { Reason::Estop } else { Reason::Stop };
                self.report(Owner::Job(job), Report::rejected(reason, "A stop overtook it."));
            }
            Command::Run { job, action, args } => self.run(Owner::Job(job), &action, args),
            Command::Control { job, target, how } => self.control(Owner::Job(job), target, how),
            Command::Stream { grant, action, args } if !is_overtaken => {
                self.stream(grant, &action, args);
            }
            _ => {}
        }
    }

    pub fn hear(&mut self, message: Incoming) {
        match message {
            Incoming::Reply { id, result } => match self.asked.remove(&id) {
                Some((sent, purpose)) => self.answered(&id, sent, purpose, result),
                None => self.call_answered(&id, result),
            },
            Incoming::Notification { method, params } => match method.as_str() {
                "mhs/state" => self.note_state(&params["values"]),
                "mhs/progress" => self.note_progress(&params),
                "mhs/result" => self.note_result(&params),
                _ => {}
            },
            Incoming::Request { id, method, .. } => self.send(match method.as_str() {
                "mhs/ping" => rpc::reply(&id, json!({})),
                "mhs/register" => {
                    rpc::error(Some(&id), rpc::NOT_A_REQUEST, "reconnect to register anew", &[])
                }
                _ => rpc::error(Some(&id), rpc::UNKNOWN_METHOD, "a hub has no such method", &[]),
            }),
            Incoming::Faulty(code, why) => self.send(rpc::error(None, code, why, &[])),
        }
        self.follow_up();
    }

    pub fn change_nerve(&mut self, nerve: Option<PeerId>) {
        (self.nerve, self.nerve_since) = (nerve, self.now);
        self.grants.interrupt();
        if let Some(nerve) = nerve {
            self.out.push(Output::Declare(nerve, Some(self.document.clone())));
            self.configure(true);
        }
        self.state.hurry(self.now);
    }

    pub fn deadline(&self) -> Time {
        let replies = self.asked.values().map(|(sent, _)| *sent + RESPONSE);
        let others = replies.chain(self.calls.values().filter_map(|call| call.due));
        let others = others.chain(self.stop.as_ref().and_then(|stop| stop.due));
        others.chain(self.feeds.deadline()).fold(self.state.due, Time::min)
    }

    pub fn advance(&mut self) {
        let now = self.now;
        let is_late = |(_, (sent, _)): &(String, (Time, Purpose))| *sent + RESPONSE <= now;
        let late: BTreeMap<_, _>;
        (late, self.asked) = mem::take(&mut self.asked).into_iter().partition(is_late);
        for (id, (sent, purpose)) in late {
            self.answered(&id, sent, purpose, None);
        }
        self.expire_calls();
        self.answer_reads();
        self.follow_up();
        if self.state.due <= now && self.ended.is_none() {
            self.configure(false);
            self.mind_clock();
            self.pictures.forget_old(now);
            self.publish();
        }
    }

    /// Closes the command channel if it is still open. What was under way is never sent again.
    pub fn end(&mut self, close: Option<Close>, cause: &str) {
        if self.ended.is_some() {
            return;
        }
        self.out.extend(close.map(|close| Output::Close(self.peer, close)));
        self.release();
        self.out.extend(self.nerve.take().map(|nerve| Output::Declare(nerve, None)));
        self.out.push(Output::Warn(format!("lost {}: {cause}", self.id)));
        self.fail_stop(cause.into());
        self.stop = None;
        for call in mem::take(&mut self.calls).into_values() {
            self.report(call.owner, Report::unknown(cause));
        }
        for (_, purpose) in mem::take(&mut self.asked).into_values() {
            if let Purpose::Set { owner, .. } | Purpose::Control { owner, .. } = purpose {
                self.report(owner, Report::unknown(cause));
            }
        }
        let report = Report::error(Reason::Offline, format!("{} was lost: {cause}.", self.id));
        self.end_reads(|_| true, &report);
        self.ended = Some(cause.into());
    }

    fn moves(&self, command: &Command) -> bool {
        match command {
            Command::Run { action, .. } => self.tool(action).is_some_and(|tool| tool.motion),
            _ => true,
        }
    }

    fn run(&mut self, owner: Owner, action: &str, args: Values) {
        if self.calls.len() + self.asked.len() >= MOST_OPEN {
            let why = format!("{} has {MOST_OPEN} calls open. Wait, or restart it.", self.id);
            self.report(owner, Report::rejected(Reason::Busy, why));
        } else if json!(args).to_string().len() > MAX_COMMAND - 256 {
            let why = "The arguments are over MHS's limit of 64 KiB. Send less.";
            self.report(owner, Report::rejected(Reason::Invalid, why));
        } else if action == SET {
            let names = args.keys().cloned().collect();
            self.ask("mhs/set", json!({"values": args}), Purpose::Set { owner, names });
        } else {
            self.call(owner, action, args);
        }
    }

    /// With no `result`, the reply is an error or is overdue.
    fn answered(&mut self, id: &str, sent: Time, purpose: Purpose, result: Option<Value>) {
        let result = result.unwrap_or_default();
        match purpose {
            Purpose::Set { owner, names } => {
                self.note_state(&result["values"]);
                self.conclude(owner, outcome::of_setting(&names, &result));
            }
            Purpose::Control { owner, call, how } => self.controlled(owner, &call, how, &result),
            Purpose::Stop => self.stop_answered(id, &result),
            Purpose::Configure => self.feeds.configured(&result),
            Purpose::Time => self.feeds.set_clock(sent, self.now, result["t"].as_f64()),
        }
    }

    /// Does what was waiting for a call or a request to end.
    fn follow_up(&mut self) {
        if self.ended.is_none() {
            self.settle_stop();
            self.send_streams();
        }
    }

    fn ask(&mut self, method: &str, params: Value, purpose: Purpose) -> String {
        let id = self.request(method, params);
        self.asked.insert(id.clone(), (self.now, purpose));
        id
    }

    fn request(&mut self, method: &str, params: Value) -> String {
        self.last_request += 1;
        let id = format!("{}-{}", self.token, self.last_request);
        self.send(rpc::request(&id, method, params));
        id
    }

    fn send(&mut self, message: String) {
        self.out.push(Output::Send(self.peer, message));
    }

    /// A result comes with the state that it left.
    fn conclude(&mut self, owner: Owner, report: Report) {
        if matches!(owner, Owner::Job(_)) {
            self.publish_state();
        }
        self.report(owner, report);
    }

    fn report(&mut self, owner: Owner, report: Report) {
        if let Owner::Job(job) = owner {
            self.out.push(Output::Broker(FromBridge::Report { job, report }));
        }
    }
}
