//! Judges each message on the command channel as it comes, whatever step is under way.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::REPLY_WITHIN;
use super::report::Report;
use crate::kinds::mhs::document::{Document, FieldType, Tool};

#[derive(Debug)]
pub struct Call {
    pub tool: Tool,
    pub sent: Instant,
    pub accepted: Option<bool>,
    pub result: Option<Value>,
    /// It belongs to an earlier connection.
    is_old: bool,
    progress: u32,
}

impl Call {
    pub fn is_open(&self) -> bool {
        !self.is_old && self.accepted != Some(false) && self.result.is_none()
    }
}

#[derive(Debug, Default)]
pub struct Observer {
    pub report: Report,
    /// Set while the device is registered.
    pub device: Option<Document>,
    pub calls: HashMap<String, Call>,
    /// Each request that was sent, and its reply once that has come.
    pub replies: HashMap<String, Option<Value>>,
    /// The connection's first state message, and its state now.
    pub first_state: Option<Map<String, Value>>,
    pub state: Map<String, Value>,
    pub has_pinged: bool,
}

impl Observer {
    pub fn expect_call(&mut self, id: &str, tool: &Tool, sent: Instant) {
        let tool = tool.clone();
        let call = Call { tool, sent, accepted: None, result: None, is_old: false, progress: 0 };
        self.calls.insert(id.into(), call);
    }

    pub fn has_running_call(&self) -> bool {
        self.calls.values().any(|call| call.is_open() && call.accepted.is_some())
    }

    pub fn link_ended(&mut self) {
        (self.device, self.first_state) = (None, None);
        self.calls.values_mut().for_each(|call| call.is_old = true);
    }

    /// Judges the frame of a request or a notification.
    pub fn envelope(&mut self, message: &Value) {
        if message["jsonrpc"] != "2.0" || !message["params"].is_object() {
            self.report.fail("MSG-1", format!("not JSON-RPC 2.0 with object params: {message}"));
        }
        let is_request =
            ["mhs/register", "mhs/ping"].iter().any(|method| message["method"] == *method);
        if is_request && message["id"].as_str().is_none_or(str::is_empty) {
            self.report.fail("MSG-2", format!("a request had the id {}", message["id"]));
        }
    }

    /// Gives the answer, if the message needs one.
    pub fn hear(&mut self, message: Value, now: Instant) -> Option<Value> {
        let Some(method) = message["method"].as_str() else {
            self.reply(message, now);
            return None;
        };
        self.envelope(&message);
        if self.device.is_none() {
            self.report.fail("CONN-3", format!("it sent {method} before it was registered"));
            return None;
        }
        let params = &message["params"];
        match method {
            "mhs/ping" => {
                self.has_pinged = true;
                return Some(json!({"jsonrpc": "2.0", "id": message["id"], "result": {}}));
            }
            "mhs/state" => self.state(params),
            "mhs/progress" => self.progress(params, now),
            "mhs/result" => self.result(params),
            "mhs/register" => self.report.fail("REG-3", "it registered twice on one connection"),
            _ => self.report.fail("MSG-1", format!("it sent the unknown method {method}")),
        }
        None
    }

    fn reply(&mut self, message: Value, now: Instant) {
        let has_one_body = message["result"].is_object() != message["error"].is_object();
        if message["jsonrpc"] != "2.0" || !has_one_body {
            return self.report.fail("MSG-1", format!("not one JSON-RPC 2.0 object: {message}"));
        }
        let id = message["id"].as_str().unwrap_or_default();
        let Some(slot @ None) = self.replies.get_mut(id) else {
            return self.report.fail("MSG-2", format!("a reply to no open request: {message}"));
        };
        *slot = Some(message.clone());
        let Some(call) = self.calls.get_mut(id) else { return };
        let reply = &message["result"];
        call.accepted = Some(reply["accepted"] == true);
        if reply["accepted"] == false && reply["status"] == "rejected" {
            self.reason(reply, &["invalid", "busy", "unsafe"]);
        } else if reply["accepted"] != true {
            return self.report.fail("CALL-2", format!("neither accepted nor rejected: {message}"));
        }
        if now - self.calls[id].sent <= REPLY_WITHIN {
            self.report.pass("CALL-2", "each call was answered in time");
        }
    }

    fn reason(&mut self, outcome: &Value, allowed: &[&str]) {
        let (status, reason) = (&outcome["status"], &outcome["reason"]);
        let is_allowed = |reason: &str| allowed.contains(&reason) || reason.starts_with("x_");
        if reason.as_str().is_some_and(is_allowed) {
            self.report.pass("RES-1", "each reason was one that a device may give");
        } else {
            self.report.fail("RES-1", format!("the status {status} had the reason {reason}"));
        }
    }

    fn state(&mut self, params: &Value) {
        let (Some(values), true) = (params["values"].as_object(), params["t"].is_number()) else {
            return self.report.fail("STATE-2", format!("a state lacks t or values: {params}"));
        };
        self.first_state.get_or_insert_with(|| values.clone());
        for (name, value) in values {
            let field = self.device.as_ref().and_then(|device| device.state.get(name));
            let fits = match (name.as_str(), field) {
                (_, Some(field)) if field.kind == FieldType::Integer && value.is_f64() => false,
                (_, Some(field)) => field.admits(value),
                ("problem", _) => value.is_null() || value.is_string(),
                ("faults", _) => {
                    value.as_array().is_some_and(|all| all.iter().all(Value::is_string))
                }
                _ => false,
            };
            if fits {
                self.state.insert(name.clone(), value.clone());
            } else {
                self.report.fail("STATE-2", format!("{name} = {value} fits no declared field"));
            }
        }
    }

    /// The call that a notification names, if that is running.
    fn running(&mut self, what: &str, params: &Value) -> Option<&mut Call> {
        let call = params["call"].as_str().and_then(|id| self.calls.get_mut(id));
        let (id, fault) = match call {
            None => ("CALL-5", "that was never made"),
            Some(Call { is_old: true, .. }) => ("CONN-7", "of the old connection"),
            Some(Call { accepted: None | Some(false), .. }) => ("CALL-5", "it had not accepted"),
            Some(Call { result: Some(_), .. }) => ("CALL-5", "that already had its result"),
            Some(call) => return Some(call),
        };
        self.report.fail(id, format!("it sent {what} for a call {fault}"));
        None
    }

    fn progress(&mut self, params: &Value, now: Instant) {
        let Some(call) = self.running("progress", params) else { return };
        call.progress += 1;
        // Counted from the call's start, since a busy computer reads messages in bunches.
        let (count, seconds) = (call.progress, (now - call.sent).as_secs_f64());
        if f64::from(count) > 2.0 * seconds + 2.0 {
            self.report.fail("CALL-4", format!("{count} in the first {seconds:.1} s of a call"));
        } else {
            self.report.pass("CALL-4", "no call averaged more");
        }
    }

    fn result(&mut self, params: &Value) {
        let Some(call) = self.running("a result", params) else { return };
        call.result = Some(params.clone());
        match params["status"].as_str() {
            Some("done") => {}
            Some("interrupted") => {
                self.reason(params, &["stop", "cancel", "manual", "estop", "pause_timeout"]);
            }
            Some("error") => {
                self.reason(params, &["dependency", "timeout", "stuck", "unreachable", "failed"]);
            }
            _ => self.report.fail("CALL-5", format!("a result's status was {}", params["status"])),
        }
        if self.device.as_ref().is_some_and(|document| document.device.mobile) {
            let odometry = &params["after"]["odometry"];
            if ["x", "y", "yaw"].iter().all(|key| odometry[key].is_number()) {
                self.report.pass("7.3", "each one did");
            } else {
                self.report.fail("7.3", format!("a result had no after.odometry: {params}"));
            }
        }
    }
}
