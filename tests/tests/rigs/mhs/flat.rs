//! A console with an MHS hub, and an agent's session.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::rigs::mhs::Example;
use end_to_end::{Broker, Console, Keys, Program, Running, Watch, wait_for};
use protocol::Status;
use protocol::device::Health;
use protocol::status::{Device, Job};
use serde_json::{Value, json};

pub struct Flat {
    pub mcp: Mcp,
    pub bridge: Running,
    pub broker: Broker,
    pub socket: PathBuf,
    pub console: Console,
}

impl Flat {
    pub fn new() -> Self {
        let console = Console::new();
        let (broker, socket) = (console.broker(), console.root().join("mhs.sock"));
        let spec = format!("mhs:{}", socket.display());
        let bridge = Running::start(console.command(Program::Bridge).arg(spec), "");
        wait_for("the hub to listen", || UnixStream::connect(&socket));
        let mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));
        Self { mcp, bridge, broker, socket, console }
    }

    /// Starts these of the example's devices, and waits until they are well.
    #[track_caller]
    pub fn play(&self, devices: &[&str]) -> Example {
        let example = Example::start(&self.console, &self.socket, devices);
        for id in devices {
            self.wait_until_well(id);
        }
        example
    }

    /// A session whose calls give up waiting after `seconds`.
    pub fn hasty_session(&self, seconds: &str) -> Mcp {
        let mut command = self.console.command(Program::Mcp);
        Mcp::start(command.args(["--max-wait", seconds]), NEW, json!({}))
    }

    #[track_caller]
    pub fn wait_for(&self, id: &str, what: &str, so: impl Fn(&Device) -> bool) -> Device {
        let find = |now: &Status| now.devices.iter().find(|it| it.id == id && so(it)).cloned();
        find(&self.broker.wait_for(&format!("{id} to be {what}"), |it| find(it).is_some())).unwrap()
    }

    #[track_caller]
    pub fn wait_until_well(&self, id: &str) -> Device {
        self.wait_for(id, "well", |it| it.vitals.as_ref().is_some_and(|it| it.health == Health::Ok))
    }

    /// Waits for the device's one job to be `so`.
    #[track_caller]
    pub fn job(&self, id: &str, what: &str, so: impl Fn(&Job) -> bool) -> Job {
        self.wait_for(id, what, |it| it.jobs.first().is_some_and(&so)).jobs.remove(0)
    }

    #[track_caller]
    pub fn adopt(&mut self, id: &str) {
        self.wait_for(id, "awaiting adoption", |it| it.online && it.adopted == Some(false));
        let call = self.mcp.begin("iot_adopt", json!({"device": id}));
        self.broker.hold();
        assert_eq!(self.mcp.structured(call)["status"], "done");
    }

    /// Starts a call.
    pub fn call(&mut self, device: &str, tool: &str, args: Value) -> u64 {
        self.mcp.begin("call_device", json!({"device": device, "tool": tool, "args": args}))
    }

    /// Sets the rover off on a drive of 20 s, and gives the call once it is under way.
    #[track_caller]
    pub fn long_drive(&mut self) -> u64 {
        let call = self.call("rover", "drive", json!({"metres": 2, "speed": 0.1}));
        self.broker.hold();
        self.job("rover", "making progress", |job| !job.progress.is_empty());
        call
    }

    /// The `status` and `reason` of a call, whether or not it is an MCP error.
    #[track_caller]
    pub fn ending(&self, call: u64) -> String {
        let result = &self.mcp.result(call)["structuredContent"];
        let words = ["status", "reason"].into_iter().filter_map(|key| result[key].as_str());
        Vec::from_iter(words).join(" ")
    }
}

#[track_caller]
pub fn assert_says(value: &Value, words: &str) {
    assert!(value.to_string().contains(words), "no {words:?} in {value}");
}
