//! A console, a server, and devices that the test plays.

use std::fs;

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::rigs::mosquitto::{Door, Mosquitto};
use end_to_end::rigs::mqtt_client::MqttClient;
use end_to_end::{Broker, Console, Keys, Program, Running, Watch};
use protocol::Status;
use protocol::status::Device;
use serde_json::{Value, json};
use support::home::HomeFiles;

pub struct House {
    pub mcp: Mcp,
    pub broker: Broker,
    /// Plays every device: each reports on `home/ID`, and listens on `home/ID/set`.
    pub devices: MqttClient,
    pub server: Mosquitto,
    pub console: Console,
}

impl House {
    /// `rules` are the policy's, by device.
    pub fn new(door: Door<'_>, rules: Value) -> Self {
        let (console, server) = (Console::new(), Mosquitto::start(door));
        console.home().create().unwrap();
        let policy = json!({"devices": rules}).to_string();
        fs::write(console.home().path().join("iot_policy.json"), policy).unwrap();
        let broker = console.broker();
        let mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));
        Self { mcp, broker, devices: listener(&server), server, console }
    }

    pub fn bridge(&self, options: &[&str]) -> Running {
        self.bridge_to(&self.server.spec(), options)
    }

    pub fn bridge_to(&self, spec: &str, options: &[&str]) -> Running {
        Running::start(self.console.command(Program::Bridge).arg(spec).args(options), "")
    }

    pub fn start_server_again(&mut self) {
        self.server.start_again();
        self.devices = listener(&self.server);
    }

    pub fn announce(&self, component: &str, id: &str, mut config: Value) {
        let (command, state) = match component {
            "climate" => ("mode_cmd_t", "mode_stat_t"),
            _ => ("cmd_t", "stat_t"),
        };
        config["name"] = id.into();
        config[command] = format!("home/{id}/set").into();
        config[state] = format!("home/{id}").into();
        self.devices.retain(&format!("homeassistant/{component}/{id}/config"), config.to_string());
    }

    /// Leaves the retained messages of a file in `tests/fixtures/devices` on the server.
    pub fn retain_case(&self, case: &str) {
        let case: Value = serde_json::from_str(case).unwrap();
        for message in case["retained_messages"].as_array().unwrap() {
            let payload = message[1].as_str().map_or_else(|| message[1].to_string(), String::from);
            self.devices.retain(message[0].as_str().unwrap(), payload);
        }
    }

    #[track_caller]
    pub fn wait_for(&self, id: &str, what: &str, so: impl Fn(&Device) -> bool) -> Device {
        let find =
            |status: &Status| status.devices.iter().find(|it| it.id == id && so(it)).cloned();
        find(&self.broker.wait_for(&format!("{id} to be {what}"), |it| find(it).is_some())).unwrap()
    }

    #[track_caller]
    pub fn adopt(&mut self, id: &str) {
        self.wait_for(id, "online", |it| it.online);
        let call = self.mcp.begin("iot_adopt", json!({"device": id}));
        self.broker.hold();
        assert_eq!(self.mcp.structured(call)["status"], "done");
    }

    /// Starts a call.
    pub fn set(&mut self, id: &str, state: &str) -> u64 {
        self.mcp.begin("set_device", json!({"device": id, "values": {"state": state}}))
    }

    /// Waits for a device's `number`th command, and has it report `state`.
    #[track_caller]
    pub fn answer(&self, id: &str, number: usize, state: &str) {
        self.devices.wait_for(&format!("home/{id}/set"), number);
        self.devices.publish(&format!("home/{id}"), state);
    }

    /// Every command that the server has taken for a device.
    pub fn commands(&self, id: &str) -> Vec<String> {
        self.devices.sync();
        self.devices.payloads(&format!("home/{id}/set"))
    }

    /// The status and the reason of a call that fails.
    #[track_caller]
    pub fn failure(&self, call: u64) -> String {
        let result = self.mcp.failure(call);
        ["status", "reason"].map(|key| result[key].as_str().unwrap()).join(" ")
    }
}

/// The rule for a device whose test is not about the question.
pub fn free() -> Value {
    json!({"tier": "free"})
}

fn listener(server: &Mosquitto) -> MqttClient {
    let client = server.client();
    client.subscribe("home/+/set");
    client
}
