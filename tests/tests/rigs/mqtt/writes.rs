use end_to_end::Watch;
use end_to_end::rigs::mosquitto::Door;
use serde_json::json;

use super::house::{House, free};

#[test]
fn a_restart_in_mid_write_is_unknown_and_nothing_is_sent_afterwards() {
    let mut house = House::new(Door::default(), json!({"door": free()}));
    house.announce("lock", "door", json!({}));
    house.announce("light", "lamp", json!({}));
    let _bridge = house.bridge(&[]);
    house.adopt("door");
    let call = house.set("door", "UNLOCK");
    house.devices.wait_for("home/door/set", 1);
    house.server.stop();
    assert_eq!(house.failure(call), "error unknown");
    house.wait_for("door", "offline", |it| !it.online);
    let call = house.set("door", "UNLOCK");
    assert_eq!(house.failure(call), "rejected offline");

    house.start_server_again();
    house.wait_for("door", "online", |it| it.online);
    let call = house.set("door", "LOCK");
    house.answer("door", 1, "LOCKED");
    assert_eq!(house.mcp.structured(call)["confirmed"], true);
    assert_eq!(house.commands("door"), ["LOCK"]);

    house.devices.retain("homeassistant/light/lamp/config", "");
    house.broker.wait_for("the lamp to go", |it| it.devices.len() == 1);
}

#[test]
fn adoption_outlives_the_broker_but_not_a_change_of_wiring() {
    let mut house = House::new(Door::default(), json!({"plug": free()}));
    house.announce("switch", "plug", json!({}));
    let _bridge = house.bridge(&[]);
    house.adopt("plug");
    house.broker.process.kill();
    house.broker = house.console.broker();
    house.wait_for("plug", "still adopted", |it| it.online && it.adopted == Some(true));
    let call = house.set("plug", "ON");
    house.answer("plug", 1, "ON");
    assert_eq!(house.mcp.structured(call)["confirmed"], true);

    house.announce("switch", "plug", json!({"pl_on": "UNLOCK"}));
    house.wait_for("plug", "no longer adopted", |it| it.adopted == Some(false));
    let call = house.set("plug", "ON");
    assert_eq!(house.failure(call), "rejected denied");
    assert_eq!(house.commands("plug"), ["ON"]);
}

#[test]
fn a_device_that_disobeys_is_not_confirmed_and_one_that_is_offline_is_refused() {
    let mut house = House::new(Door::default(), json!({"door": free()}));
    house.announce("lock", "door", json!({"avty_t": "online/door"}));
    house.devices.retain("online/door", "online");
    let _bridge = house.bridge(&[]);
    house.adopt("door");
    let call = house.set("door", "LOCK");
    house.answer("door", 1, "JAMMED");
    let result = house.mcp.structured(call);
    assert_eq!(
        [&result["confirmed"], &result["state"]["state"]],
        [&json!(false), &json!("JAMMED")]
    );

    house.devices.retain("online/door", "offline");
    house.wait_for("door", "offline", |it| !it.online);
    let call = house.set("door", "UNLOCK");
    assert_eq!(house.failure(call), "rejected offline");
    assert_eq!(house.commands("door"), ["LOCK"]);
}
