//! JSON-RPC as MHS has it: one object a frame, with string ids.

use protocol::device::Values;
use serde_json::{Value, json};
use support::bridges::PROGRAM;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;

pub const UNPARSABLE: i32 = -32700;
pub const NOT_A_REQUEST: i32 = -32600;
pub const UNKNOWN_METHOD: i32 = -32601;
pub const BAD_PARAMS: i32 = -32602;
pub const BAD_VERSION: i32 = -32001;

/// Why the hub closes a channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Close {
    GoingAway = 1001,
    TooLarge = 1009,
    Unanswered = 1011,
    Full = 1013,
    Replaced = 4001,
    BadStart = 4002,
    BadVersion = 4003,
}

impl Close {
    pub fn cause(self) -> &'static str {
        match self {
            Self::GoingAway => "the hub is going away",
            Self::TooLarge => "it sent a frame over MHS's size limit",
            Self::Unanswered => "it did not answer",
            Self::Full => "the hub is full",
            Self::Replaced => "another connection has taken its id",
            Self::BadStart => "its first message was missing or not valid",
            Self::BadVersion => "its protocol version is not supported",
        }
    }

    pub fn frame(self) -> CloseFrame {
        CloseFrame { code: (self as u16).into(), reason: self.cause().into() }
    }
}

#[derive(Debug)]
pub enum Incoming {
    Request {
        id: String,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// An error has no `result`.
    Reply {
        id: String,
        result: Option<Value>,
    },
    /// It gets this error.
    Faulty(i32, &'static str),
}

impl Incoming {
    pub fn parse(text: &str) -> Self {
        let mut message = match serde_json::from_str(text) {
            Ok(Value::Object(message)) if message.get("jsonrpc") == Some(&json!("2.0")) => message,
            Ok(_) => return Self::Faulty(NOT_A_REQUEST, "send one JSON-RPC 2.0 object a frame"),
            Err(_) => return Self::Faulty(UNPARSABLE, "the frame is not JSON"),
        };
        let params = message.remove("params").unwrap_or_else(|| Values::new().into());
        match (message.remove("id"), message.remove("method")) {
            (Some(Value::String(id)), Some(Value::String(method))) if !id.is_empty() => {
                Self::Request { id, method, params }
            }
            (None, Some(Value::String(method))) => Self::Notification { method, params },
            // Errors are never answered, or two peers could trade them for ever.
            (id, None) if message.contains_key("error") => {
                let id = id.as_ref().and_then(Value::as_str).unwrap_or_default();
                Self::Reply { id: id.into(), result: None }
            }
            (Some(Value::String(id)), None) => Self::Reply { id, result: message.remove("result") },
            _ => Self::Faulty(NOT_A_REQUEST, "an id and a method must be non-empty strings"),
        }
    }
}

pub fn request(id: &str, method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
}

pub fn reply(id: &str, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string()
}

/// The result of `mhs/register`. `time` is in Unix seconds.
pub fn welcome(session: &str, time: f64) -> Value {
    let hub = json!({"name": PROGRAM, "version": env!("CARGO_PKG_VERSION")});
    json!({"session": session, "hub": hub, "time": time})
}

pub fn error(id: Option<&str>, code: i32, message: &str, problems: &[String]) -> String {
    let mut error = json!({"code": code, "message": message});
    if !problems.is_empty() {
        error["data"] = json!({"problems": problems});
    }
    json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()
}
