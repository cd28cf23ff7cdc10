//! A home, and all that a broker and a server would have heard from it.

use std::collections::{BTreeMap, BTreeSet};

use protocol::device::{Description, Reason, StopAction, Values};
use serde_json::Value;

use crate::kinds::mqtt::discovery::{Change, Model, Options, Write};

#[derive(Debug, Clone, PartialEq)]
pub struct Listed {
    pub description: Description,
    pub problem: Option<String>,
    pub state: Option<Values>,
}

pub struct Rig {
    pub model: Model,
    pub devices: BTreeMap<String, Listed>,
    pub subscribed: BTreeSet<String>,
    pub complaints: Vec<String>,
    pub registrations: usize,
}

impl Rig {
    pub fn new() -> Self {
        Self::with_all_entities(false)
    }

    pub fn with_all_entities(all_entities: bool) -> Self {
        let model = Model::new(Options {
            address: "mqtt://server".into(),
            discovery_prefix: "homeassistant".into(),
            zigbee_topic: "zigbee2mqtt".into(),
            all_entities,
        });
        let (devices, subscribed, complaints, registrations) = Default::default();
        Self { model, devices, subscribed, complaints, registrations }
    }

    /// A home with the one entity at `place`, such as `lock/door`.
    pub fn of(place: &str, config: Value) -> Self {
        let mut rig = Self::new();
        rig.announce(place, config);
        rig
    }

    pub fn announce(&mut self, place: &str, config: Value) {
        self.retained(&format!("homeassistant/{place}/config"), &config.to_string());
    }

    pub fn withdraw(&mut self, place: &str) {
        self.say(&format!("homeassistant/{place}/config"), "");
    }

    pub fn retained(&mut self, topic: &str, payload: &str) {
        self.model.receive(topic, payload.as_bytes(), true);
        self.poll();
    }

    pub fn say(&mut self, topic: &str, payload: &str) {
        self.model.receive(topic, payload.as_bytes(), false);
        self.poll();
    }

    /// Takes every change, and checks that each makes sense after those before it.
    pub fn poll(&mut self) {
        while let Some(change) = self.model.poll_change() {
            match change {
                Change::Subscribe(topic) => assert!(self.subscribed.insert(topic)),
                Change::Unsubscribe(topic) => assert!(self.subscribed.remove(&topic)),
                Change::Register(description, problem) => {
                    let listed = Listed { description: *description, problem, state: None };
                    let old = self.devices.insert(listed.description.id.clone(), listed.clone());
                    assert_ne!(old.map(|old| Listed { state: None, ..old }), Some(listed));
                    self.registrations += 1;
                }
                Change::State(id, state) => self.devices.get_mut(&id).unwrap().state = Some(state),
                Change::Remove(id) => assert!(self.devices.remove(&id).is_some()),
                Change::Complaint(line) => self.complaints.push(line),
            }
        }
        assert!(self.devices.values().all(|device| device.state.is_some()));
        assert_eq!(self.subscribed, self.model.topics().map(String::from).collect());
    }

    pub fn ids(&self) -> Vec<&str> {
        self.devices.keys().map(String::as_str).collect()
    }

    pub fn description(&self, id: &str) -> &Description {
        &self.devices[id].description
    }

    pub fn actions(&self, id: &str) -> Vec<String> {
        let actions = self.description(id).actions.iter();
        actions.map(|action| format!("{} {}", action.name, action.tier)).collect()
    }

    pub fn wiring(&self, id: &str) -> String {
        self.description(id).wiring.clone().unwrap()
    }

    pub fn state(&self, id: &str) -> Value {
        self.devices[id].state.clone().into()
    }

    pub fn is_online(&self, id: &str) -> bool {
        self.devices[id].problem.is_none()
    }

    pub fn call(&self, id: &str, action: &str, args: Value) -> Result<Write, Reason> {
        self.model
            .write(id, action, args.as_object().unwrap())
            .map_err(|report| report.reason.unwrap())
    }

    pub fn set(&self, id: &str, args: Value) -> Write {
        self.call(id, "set", args).unwrap()
    }

    pub fn stop(&self, id: &str, action: StopAction) -> Vec<String> {
        self.model.stop(id, action).map(|write| sent(&write)).unwrap_or_default()
    }
}

/// Each publish as `TOPIC PAYLOAD`.
pub fn sent(write: &Write) -> Vec<String> {
    write.publishes.iter().map(|(topic, payload)| format!("{topic} {payload}")).collect()
}
