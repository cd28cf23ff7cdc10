//! A device whose every word is the test's, for what the example would never do.

use std::path::Path;

use end_to_end::rigs::mhs::{Example, python};
use serde_json::{Value, json};

use super::flat::Flat;

/// Each of its connections has a name, which the methods take first.
pub struct Peer(pub Example);

/// The register document of a camera rail with one motion, `slide`.
pub fn rail() -> Value {
    let mm = json!({"type": "number", "minimum": 0, "maximum": 600});
    json!({
        "protocol": "mhs/v1",
        "device": {"id": "rail", "kind": "slider"},
        "tools": [{
            "name": "slide", "description": "Run the carriage.", "timeout": 60, "motion": true,
            "inputSchema": {"type": "object", "properties": {"mm": mm}, "required": ["mm"]},
        }],
    })
}

impl Peer {
    pub fn new(flat: &Flat) -> Self {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("rigs/mhs/peer.py");
        Self(Example::run(python(&flat.console).arg(script).arg(&flat.socket)))
    }

    pub fn open(&mut self, name: &str, path: &str) {
        self.0.type_line(&format!("open {name} {path}"));
    }

    pub fn text(&mut self, name: &str, frame: impl ToString) {
        self.0.type_line(&format!("text {name} {}", frame.to_string()));
    }

    pub fn binary(&mut self, name: &str, file: &Path) {
        self.0.type_line(&format!("binary {name} {}", file.display()));
    }

    /// Drops the connection with no farewell.
    pub fn cut(&mut self, name: &str) {
        self.0.type_line(&format!("cut {name} "));
    }

    pub fn rpc(&mut self, name: &str, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.text(name, message);
    }

    /// Opens a command channel, and gives the hub's reply to `document`.
    #[track_caller]
    pub fn offer(&mut self, name: &str, document: &Value) -> Value {
        self.open(name, "/ws/mhs");
        self.rpc(name, json!({"id": "r", "method": "mhs/register", "params": document}));
        self.hear(name, "reply")
    }

    #[track_caller]
    pub fn register(&mut self, name: &str, document: &Value) {
        let reply = self.offer(name, document);
        assert!(reply["result"]["session"].is_string(), "{reply}");
        let state = json!({"t": 1, "values": {"problem": null, "faults": []}});
        self.rpc(name, json!({"method": "mhs/state", "params": state}));
    }

    /// Opens the rail's Nerve channel.
    pub fn hello(&mut self, name: &str) {
        self.open(name, "/ws/nerve");
        self.text(name, json!({"type": "hello", "device": "rail"}));
    }

    /// The next request with this method, the next `reply`, or the code that it was `closed` with.
    #[track_caller]
    pub fn hear(&mut self, name: &str, what: &str) -> Value {
        let start = format!("{name} {what} ");
        serde_json::from_str(&self.0.expect(&start)[start.len()..]).unwrap()
    }

    /// Accepts the next call, and gives it.
    #[track_caller]
    pub fn accept(&mut self, name: &str) -> Value {
        let call = self.hear(name, "mhs/call");
        self.rpc(name, json!({"id": call["id"], "result": {"accepted": true}}));
        call
    }

    /// Returns once the hub has read all that was sent, and all that it sent before then is here.
    #[track_caller]
    pub fn ping(&mut self, name: &str) {
        self.rpc(name, json!({"id": "p", "method": "mhs/ping", "params": {}}));
        assert_eq!(self.hear(name, "reply")["result"], json!({}));
    }
}
