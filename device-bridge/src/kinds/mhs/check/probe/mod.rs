//! Plays the hub. All that can change the device goes through [`Probe::consent`].

mod links;
mod stopping;
mod waiting;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::body::{Body, Speed};
use super::ids::Id;
use super::observer::Observer;
use super::report::{Report, Status};
use super::samples::Leg;
use super::wire::{Arrival, Peer};
use super::{Miss, Outcome, REPLY_WITHIN, require, skip};
use crate::kinds::check_limits::CheckLimits;
use crate::kinds::mhs::document::Tool;
use crate::kinds::mhs::listener::Listener;

const LATCHED: &str = "the console's emergency stop is latched; clear it with a hold";

/// Manual input that is repeated for as long as the probe waits.
struct RepeatedInput {
    axes: Value,
    every: Duration,
    next: Instant,
}

/// A register request that has yet to be answered.
pub struct Dialled {
    pub at: Instant,
    pub request: Value,
}

pub struct Probe {
    pub observer: Observer,
    pub body: Body,
    pub dialled: Option<Dialled>,
    /// Which sample the next motion is.
    pub leg: Leg,
    /// How long the first motion tool's sample call runs when left alone, and how fast.
    pub full_run: Option<(Duration, Speed)>,
    /// The `values` that put back what a set has changed.
    pub undo: Option<Value>,
    listener: Listener,
    greetings: JoinSet<Option<Arrival>>,
    wanted: Option<String>,
    command: Option<Peer>,
    nerve: Option<Peer>,
    held: Option<RepeatedInput>,
    limits: CheckLimits,
    /// Something was asked for since the last stop.
    is_acting: bool,
    /// Why nothing more may be asked for. Clearing the console's stop does not resume the check.
    barred: Option<&'static str>,
    /// The device has confirmed a stop, and was asked for nothing since.
    is_stopped: bool,
    is_replaced: bool,
}

impl Probe {
    pub fn new(listener: Listener, limits: CheckLimits, wanted: Option<String>) -> Self {
        Self {
            observer: Observer::default(),
            body: Body::default(),
            dialled: None,
            leg: Leg::Out,
            full_run: None,
            undo: None,
            listener,
            greetings: JoinSet::new(),
            wanted,
            command: None,
            nerve: None,
            held: None,
            limits,
            is_acting: false,
            barred: None,
            is_stopped: true,
            is_replaced: false,
        }
    }

    pub fn report(&mut self) -> &mut Report {
        &mut self.observer.report
    }

    pub fn into_report(self) -> Report {
        self.observer.report
    }

    /// Notes why a step ended early. `ids` are those that it was testing.
    pub fn conclude(&mut self, ids: &[Id], outcome: Outcome) {
        let (status, why) = match outcome {
            Ok(()) => return,
            Err(Miss::Fail(id, why)) => {
                self.report().fail(id, why);
                (Status::Skip, format!("{id} failed"))
            }
            Err(Miss::Manual(why)) => (Status::Manual, why),
            Err(Miss::Skip(why)) => (Status::Skip, why),
        };
        ids.iter().for_each(|id| self.observer.report.note(id, status, &why));
    }

    // Consent, and what needs it.

    pub fn consent(&mut self) -> Outcome {
        if !self.limits.may_move {
            return Err(skip("it moves or changes the device; make that safe, and pass --move"));
        }
        if self.barred.is_none() && (self.limits.console_is_stopped)() {
            self.barred = Some(LATCHED);
        }
        self.barred.map_or(Ok(()), |why| Err(skip(why)))
    }

    pub fn may_call(&mut self, tool: &Tool) -> Outcome {
        if tool.only_reads() { Ok(()) } else { self.consent() }
    }

    fn act(&mut self, moves: bool) -> Outcome {
        self.consent()?;
        (self.is_acting, self.is_stopped) = (true, false);
        if moves {
            self.body.idle_from = None;
        }
        Ok(())
    }

    /// Gives the call's id and its reply. Bad arguments need consent too: a device may obey them.
    pub async fn call(&mut self, tool: &Tool, arguments: Value) -> Outcome<(String, Value)> {
        if !tool.only_reads() {
            self.act(tool.motion)?;
        }
        let id = self.request("mhs/call", json!({"name": tool.name, "arguments": arguments}));
        self.observer.expect_call(&id, tool, Instant::now());
        let reply = self.reply("CALL-2", "mhs/call", &id).await;
        if matches!(reply, Err(Miss::Fail(..))) {
            // It may be running all the same.
            self.barred
                .get_or_insert("a call was not answered, so nothing more is moved or changed");
        }
        Ok((id, reply?))
    }

    pub async fn set(&mut self, values: Value) -> Outcome<Value> {
        self.act(false)?;
        self.ask("STATE-3", "mhs/set", json!({"values": values})).await
    }

    /// Sends `axes` at `rate_hz` from now on.
    pub fn hold(&mut self, axes: Value, rate_hz: f64) -> Outcome {
        self.act(true)?;
        let every = Duration::from_secs_f64(1.0 / rate_hz.clamp(0.5, 100.0));
        self.held = Some(RepeatedInput { axes, every, next: Instant::now() });
        Ok(())
    }

    /// Ends the input without a word, as a crashed hub would.
    pub fn fall_silent(&mut self) {
        self.held = None;
    }

    // What changes nothing.

    /// A set that does no harm even if the device takes it.
    pub async fn set_problem(&mut self) -> Outcome<Value> {
        self.ask("STATE-3", "mhs/set", json!({"values": {"problem": 1}})).await
    }

    pub async fn cancel(&mut self, call: &str) -> Outcome<Value> {
        self.ask("CTL-1", "mhs/cancel", json!({"call": call})).await
    }

    pub async fn configure(&mut self, sources: Value) -> Outcome<Value> {
        self.ask("STR-4", "mhs/configure", json!({"sources": sources})).await
    }

    /// Reads the device's clock, with a key that it cannot know.
    pub async fn clock(&mut self) -> Outcome<f64> {
        let reply = self.ask("MSG-6", "mhs/time", json!({"x_unknown": true})).await?;
        reply["t"].as_f64().ok_or_else(|| Miss::Fail("MSG-6", format!("mhs/time gave {reply}")))
    }

    fn request(&mut self, method: &str, params: Value) -> String {
        let id = format!("c{}", self.observer.replies.len());
        self.observer.replies.insert(id.clone(), None);
        if let Some(command) = &self.command {
            command.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        }
        id
    }

    /// `rule` is what silence or an error breaks.
    async fn ask(&mut self, rule: Id, method: &str, params: Value) -> Outcome<Value> {
        let id = self.request(method, params);
        self.reply(rule, method, &id).await
    }

    async fn reply(&mut self, rule: Id, method: &str, id: &str) -> Outcome<Value> {
        let is_over =
            |probe: &Self| probe.observer.replies[id].is_some() || probe.command.is_none();
        self.wait(REPLY_WITHIN, is_over).await?;
        match &self.observer.replies[id] {
            None if self.command.is_none() => Err(skip("the link was lost")),
            None => Err(Miss::Fail(rule, format!("{method} got no reply in 2 s"))),
            Some(reply) => {
                let error = &reply["error"];
                require(error.is_null(), rule, format!("{method} got the error {error}"))?;
                Ok(reply["result"].clone())
            }
        }
    }
}
