//! Devices that real programs announce, from discovery to a confirmed write.

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::rigs::mosquitto::{Door, Mosquitto};
use end_to_end::rigs::mqtt_devices::{pump, zigbee2mqtt};
use end_to_end::{Broker, Console, Keys, Program, Watch, wait_until};
use serde_json::{Value, json};

fn session(console: &Console, server: &Mosquitto) -> Mcp {
    let mut command = console.command(Program::Mcp);
    Mcp::start(command.args(["--device", &server.spec()]), NEW, json!({}))
}

fn adopt(mcp: &mut Mcp, broker: &mut Broker, device: &str) {
    let call = mcp.begin("iot_adopt", json!({"device": device}));
    broker.hold();
    assert_eq!(mcp.structured(call)["status"], "done");
}

fn set(mcp: &mut Mcp, device: &str, values: Value) -> u64 {
    mcp.begin("set_device", json!({"device": device, "values": values}))
}

#[test]
fn a_live_switch_is_adopted_and_confirms_a_write() {
    let (console, server) = (Console::new(), Mosquitto::start(Door::default()));
    let (mut broker, pump) = (console.broker(), pump(&console, &server));
    let mut mcp = session(&console, &server);
    let status = broker.wait_for("the pump", |it| it.devices.iter().any(|it| it.adopted.is_some()));
    let id = &status.devices.iter().find(|it| it.adopted.is_some()).unwrap().id;

    let early = set(&mut mcp, id, json!({"state": "ON"}));
    assert!(mcp.failure(early)["message"].as_str().unwrap().contains("iot_adopt"));
    adopt(&mut mcp, &mut broker, id);
    let call = set(&mut mcp, id, json!({"state": "ON"}));
    broker.hold();
    let result = mcp.structured(call);
    assert_eq!([&result["confirmed"], &result["state"]["state"]], [&json!(true), &json!("ON")]);
    assert_eq!(pump.stdout(), "ON\n");
}

#[test]
fn zigbee2mqtts_devices_appear_once_and_an_echo_is_called_an_echo() {
    let (console, server) = (Console::new(), Mosquitto::start(Door::default()));
    let witness = server.client();
    witness.subscribe("zigbee2mqtt/#");
    let (mut broker, program) = (console.broker(), zigbee2mqtt(&console, &server));
    // From then on its discovery is complete, and retained.
    wait_until("Zigbee2MQTT to start", || program.stdout().contains("Zigbee2MQTT started"));
    let mut mcp = session(&console, &server);

    let expected = [("front_door", "lock"), ("hall_ceiling", "light"), ("heater_plug", "switch")];
    broker.wait_for("its three devices", |status| {
        let controllable = status.devices.iter().filter(|it| it.online && it.adopted.is_some());
        controllable.map(|it| (&*it.id, &*it.category)).eq(expected)
    });
    assert_eq!(mcp.call("list_devices", json!({"filter": "plug"}))["total"], 1);

    adopt(&mut mcp, &mut broker, "hall_ceiling");
    let call = set(&mut mcp, "hall_ceiling", json!({"state": "ON", "brightness": 50}));
    broker.tap();
    let result = mcp.structured(call);
    assert_eq!([&result["confirmed"], &result["state"]["state"]], [&json!(true), &json!("ON")]);
    assert!(result["message"].as_str().unwrap().contains("echo"), "{result}");

    // For a lock it waits for the device's own report, which never comes.
    adopt(&mut mcp, &mut broker, "front_door");
    let call = set(&mut mcp, "front_door", json!({"state": "UNLOCK"}));
    broker.hold();
    assert_eq!(mcp.structured(call)["confirmed"], false);
    let commands = witness
        .messages()
        .into_iter()
        .filter(|it| it.topic.starts_with("zigbee2mqtt/front_door/set"));
    assert_eq!(commands.count(), 1);
}

#[test]
fn a_lamp_that_was_adopted_with_release_0_1_0_is_still_adopted() {
    // An adoption is tied to the server's address.
    let settings = "listener 18831 127.0.0.1\nallow_anonymous true";
    let server = Mosquitto::start(Door { settings, ..Door::default() });
    let config = json!({
        "name": null, "cmd_t": "n1/l/set", "stat_t": "n1/l/state",
        "device": {"identifiers": ["0x01"], "name": "Küche 灯"},
    });
    let lamp = server.client();
    lamp.subscribe("n1/l/set");
    lamp.retain("homeassistant/light/n1/l/config", config.to_string());

    let console = Console::stored_by("0.1.0");
    let mut broker = console.broker();
    broker.hold();
    let mut command = console.command(Program::Mcp);
    let mut mcp = Mcp::start(command.args(["--device", "mqtt://127.0.0.1:18831"]), NEW, json!({}));
    let status =
        broker.wait_for("the lamp", |status| status.devices.iter().any(|lamp| lamp.online));
    assert_eq!((&*status.devices[0].id, status.devices[0].adopted), ("k_che", Some(true)));

    let call = set(&mut mcp, "k_che", json!({"state": "ON"}));
    broker.tap();
    lamp.wait_for("n1/l/set", 1);
    lamp.publish("n1/l/state", "ON");
    assert_eq!(mcp.structured(call)["status"], "done");
}
