use end_to_end::Keys;
use end_to_end::rigs::mosquitto::Door;
use protocol::status::Confirmation;
use serde_json::json;

use super::house::{House, free};

#[test]
fn an_emergency_stop_gives_each_adopted_device_its_own_action() {
    let mut house = House::new(Door::default(), json!({"iron": {"estop": "off"}}));
    let adopted =
        [("climate", "heating"), ("cover", "blind"), ("light", "lamp"), ("light", "iron")];
    let _bridge = house.bridge(&[]);
    house.announce("climate", "neighbour", json!({}));
    for (component, id) in adopted {
        house.announce(component, id, json!({}));
        house.adopt(id);
    }

    house.devices.publish("home/blind", "closing");
    house.wait_for("blind", "closing", |blind| blind.state["state"] == "CLOSING");
    house.broker.slap();
    house.answer("heating", 1, "off");
    house.answer("blind", 1, "stopped");
    for id in ["heating", "blind"] {
        house.wait_for(id, "confirmed", |it| it.stop == Some(Confirmation::Confirmed));
    }
    house.wait_for("iron", "not confirmed", |it| it.stop == Some(Confirmation::Unconfirmed));
    house.answer("iron", 1, "OFF");
    house.wait_for("iron", "confirmed late", |it| it.stop == Some(Confirmation::Confirmed));

    let call = house.set("lamp", "ON");
    assert_eq!(house.failure(call), "rejected estop");
    house.devices.publish("home/lamp", "ON");
    let lit = json!({"device": "lamp", "until": {"state": "state", "eq": "ON"}});
    assert_eq!(house.mcp.call("watch_device", lit)["status"], "done");
    let sent =
        ["heating", "blind", "iron", "lamp", "neighbour"].map(|id| house.commands(id).join(" "));
    assert_eq!(sent, ["off", "STOP", "OFF", "", ""]);
}

#[test]
fn no_stop_starts_a_cover_at_rest_and_each_result_gives_its_real_cause() {
    let mut house = House::new(Door::default(), json!({"heating": {"estop": "keep"}}));
    let commands = ["shed/door/command", "rts/3/dir/set", "zigbee2mqtt/Hall radiator/set"];
    commands.iter().for_each(|topic| house.devices.subscribe(topic));
    for case in [
        include_str!("../../../fixtures/devices/mqtt-one-relay-garage-at-rest.json"),
        include_str!("../../../fixtures/devices/mqtt-radio-blind-at-rest.json"),
        include_str!("../../../fixtures/devices/mqtt-radiator-valve-without-off.json"),
    ] {
        house.retain_case(case);
    }
    house.announce("climate", "heating", json!({}));
    let _bridge = house.bridge(&[]);
    ["shed_door", "radio_blind", "hall_radiator"].into_iter().for_each(|id| house.adopt(id));
    for id in ["hall_radiator", "heating"] {
        let described = house.mcp.call("device_describe", json!({"device": id}));
        assert!(described["on_estop"].as_str().unwrap().contains("stays"), "{described}");
    }

    assert_eq!(house.mcp.call("stop_device", json!({}))["status"], "done");
    let stopped = house.mcp.call("emergency_stop", json!({}));
    let mut answers = stopped["devices"].as_array().unwrap().clone();
    answers.sort_by_key(|answer| answer["device"].to_string());
    let cause = "it has no command that only switches it off";
    let expected = [
        json!({"device": "hall_radiator", "confirmed": false, "note": cause}),
        json!({"device": "radio_blind", "confirmed": true}),
        json!({"device": "shed_door", "confirmed": true}),
    ];
    assert_eq!(answers, expected);
    assert!(house.console.run(&["stop"]).to_string().contains(cause));
    house.devices.sync();
    assert!(commands.iter().all(|topic| house.devices.payloads(topic).is_empty()));

    house.devices.publish("shed/door/state", "opening");
    house.wait_for("shed_door", "opening", |door| door.state["state"] == "OPENING");
    for _ in 0..2 {
        house.mcp.call("emergency_stop", json!({}));
    }
    house.devices.sync();
    assert_eq!(house.devices.payloads(commands[0]), ["STOP"]);
}

#[test]
fn a_lost_broker_or_keyboard_stops_our_cover_and_switches_nothing_off() {
    let mut house = House::new(Door::default(), json!({"blind": free()}));
    let _bridge = house.bridge(&[]);
    for (component, id) in [("climate", "heating"), ("cover", "blind")] {
        house.announce(component, id, json!({}));
        house.adopt(id);
    }

    house.set("blind", "OPEN");
    house.answer("blind", 1, "opening");
    house.broker.process.kill();
    house.answer("blind", 2, "stopped");

    house.broker = house.console.broker();
    house.wait_for("blind", "online", |it| it.online);
    let call = house.set("blind", "CLOSE");
    house.answer("blind", 3, "closing");
    house.broker.unplug();
    house.answer("blind", 4, "stopped");
    assert_eq!(house.mcp.result(call)["structuredContent"]["reason"], "no_input");
    assert_eq!(house.commands("blind"), ["OPEN", "STOP", "CLOSE", "STOP"]);
    assert!(house.commands("heating").is_empty());
}
