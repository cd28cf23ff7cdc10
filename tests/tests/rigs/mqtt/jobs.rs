//! Whole jobs in a home, each for one gesture or none.

use end_to_end::rigs::agent::{Claude, Script, ToolCall};
use end_to_end::rigs::mosquitto::Door;
use end_to_end::{Keys, Program, Running, Watch, wait_until};
use serde_json::json;

use super::house::House;

#[test]
fn ten_lights_are_adopted_by_one_hold_and_go_off_on_one_tap() {
    let mut house = House::new(Door::default(), json!({}));
    let ids = Vec::from_iter((0..10).map(|number| format!("lamp{number}")));
    ids.iter().for_each(|id| house.announce("light", id, json!({})));
    let _bridge = house.bridge(&[]);
    ids.iter().for_each(|id| drop(house.wait_for(id, "online", |lamp| lamp.online)));

    let adoption = house.mcp.begin("iot_adopt", json!({"devices": ids}));
    house.broker.hold();
    assert_eq!(house.mcp.structured(adoption)["status"], "done");

    let steps =
        Vec::from_iter(ids.iter().map(|id| json!({"device": id, "values": {"state": "OFF"}})));
    let call = house.mcp.begin("run_steps", json!({"steps": steps}));
    house.broker.tap();
    ids.iter().for_each(|id| house.answer(id, 1, "OFF"));
    assert_eq!(house.mcp.structured(call)["status"], "done");
    assert!(ids.iter().all(|id| house.commands(id) == ["OFF"]));
    assert_eq!(house.broker.status().recent.len(), 2);
}

#[test]
fn a_person_adopts_and_forgets_a_lamp_by_its_own_name() {
    let mut house = House::new(Door::default(), json!({}));
    house.announce(
        "light",
        "lamp",
        json!({"dev": {"ids": "one", "name": "客厅灯1", "sa": "Küche"}}),
    );
    let _bridge = house.bridge(&[]);
    house.wait_for("1", "online", |lamp| lamp.online);
    assert!(house.console.run(&["devices"]).success().contains("客厅灯1"));

    let mut command = house.console.command(Program::Console);
    let mut adopting = Running::start(command.args(["devices", "adopt", "客厅灯1"]), "");
    house.broker.hold();
    adopting.finish().success();
    let listed = house.mcp.call("list_devices", json!({"type": "light", "room": "küche"}));
    assert_eq!(listed["devices"][0]["adopted"], true);

    house.set("客厅灯1", "ON");
    assert!(house.broker.wait_for_queue(1)[0].summary.contains("客厅灯1"));
    house.console.run(&["devices", "forget", "客厅灯1"]).success();
    house.wait_for("1", "read-only", |lamp| lamp.adopted == Some(false));
    house.broker.wait_for_queue(0);
}

#[test]
fn a_door_wakes_claude_code_after_its_turn_has_ended() {
    let house = House::new(Door::default(), json!({}));
    house.announce("binary_sensor", "door", json!({}));
    house.devices.retain("home/door", "OFF");
    let _bridge = house.bridge(&[]);
    house.wait_for("door", "shut", |door| door.state.get("door") == Some(&json!("OFF")));

    let watch = json!({"device": "door", "until": {"state": "door", "eq": "ON"}, "wait": false});
    let script = Script::new([ToolCall::new("mcp__midi-console__watch_device", watch)]);
    let session = Claude::set_up(&house.console).interactive("manual", script);
    session.complete();
    assert!(session.model.has_heard("Devices behind the MIDI console: door."));
    assert!(!session.model.has_heard("has fired"));

    ["ON", "OFF"].into_iter().for_each(|state| house.devices.publish("home/door", state));
    wait_until("the model to be woken", || session.model.has_heard("has fired"));
    assert_eq!(house.broker.status().fired.len(), 1);
}
