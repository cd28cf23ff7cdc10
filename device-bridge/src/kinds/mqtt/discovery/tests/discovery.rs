//! Which devices there are, under which ids, and what a bad message costs.

use protocol::device::{Reason, StopAction};
use serde_json::{Value, json};

use super::rig::{Rig, sent};

fn part_of(device: &str, name: &str, topic: &str) -> Value {
    json!({"~": topic, "cmd_t": "~/set", "stat_t": "~", "dev": {"ids": device, "name": name}})
}

#[test]
fn the_tier_and_the_stop_follow_the_type() {
    for (platform, tier, stop) in [
        ("light", "tap", StopAction::Keep),
        ("fan", "tap", StopAction::Keep),
        ("lock", "hold", StopAction::Keep),
        ("switch", "hold", StopAction::Keep),
        ("valve", "hold", StopAction::Keep),
        ("cover", "hold", StopAction::Stop),
        ("climate", "hold", StopAction::Off),
        ("water_heater", "hold", StopAction::Off),
        ("number", "deny", StopAction::Keep),
        ("button", "deny", StopAction::Keep),
    ] {
        let rig = Rig::of(&format!("{platform}/it"), json!({"cmd_t": "a", "mode_cmd_t": "b"}));
        assert_eq!(rig.actions("it"), [format!("set {tier}")], "{platform}");
        assert_eq!(rig.description("it").stop_action, Some(stop), "{platform}");
        assert_eq!(rig.description("it").moves(), platform == "cover");
    }
    for platform in ["sensor", "alarm_control_panel"] {
        let rig = Rig::of(&format!("{platform}/it"), json!({"cmd_t": "a", "stat_t": "b"}));
        assert!(rig.actions("it").is_empty() && rig.description("it").wiring.is_none());
    }
}

#[test]
fn further_entities_get_their_own_action_and_a_shortcut() {
    let mut rig = Rig::of("light/porch", part_of("1", "Shed", "porch"));
    rig.announce("lock/gate", part_of("1", "Shed", "gate"));
    assert_eq!(rig.actions("shed"), ["set hold", "set_porch tap"]);
    let fields = &rig.description("shed").fields;
    assert_eq!((&*fields[0].name, &fields[0].set_by), ("state", &None));
    assert_eq!(fields[1].set_by.as_ref().unwrap().action, "set_porch");
    assert_eq!(
        rig.wiring("shed"),
        "set (lock)
  state goes to 'gate/set': 'LOCK', 'UNLOCK'
    read from payload of 'gate': LOCK='LOCKED', UNLOCK='UNLOCKED', 'LOCKING', 'UNLOCKING', 'JAMMED'
set_porch (light)
  state goes to 'porch/set': 'ON', 'OFF'
    read from payload of 'porch': 'ON', 'OFF'"
    );
    let shown = format!("\n{}\n```", rig.wiring("shed"));
    assert!(include_str!("../../../../../../docs/hardware/mqtt-devices.md").contains(&shown));
}

#[test]
fn the_wiring_follows_types_topics_and_payloads_but_not_names() {
    let mut rig = Rig::of("switch/a", part_of("1", "Pump", "pump"));
    let wiring = rig.wiring("pump");
    for (key, value, is_rewired) in [
        ("name", json!("Other"), false),
        ("dev", json!({"ids": "1", "name": "Other"}), false),
        ("cmd_t", json!("door/set"), true),
        ("stat_t", json!("door"), true),
        ("pl_on", json!("UNLOCK"), true),
        ("stat_off", json!("0"), true),
        ("val_tpl", json!("{{ value_json.x }}"), true),
        ("cmd_tpl", json!("x{{ value }}"), true),
    ] {
        let mut config = part_of("1", "Pump", "pump");
        config[key] = value;
        rig.announce("switch/a", config);
        assert_eq!(rig.wiring("pump") != wiring, is_rewired, "{key}");
    }
    rig.withdraw("switch/a");
    rig.announce("light/a", part_of("1", "Pump", "pump"));
    assert_ne!(rig.wiring("pump"), wiring);
}

#[test]
fn nothing_is_sent_by_a_wiring_that_the_broker_has_not_been_told() {
    let mut rig = Rig::of("switch/a", part_of("1", "Pump", "pump"));
    let rewired = part_of("1", "Pump", "door").to_string();
    rig.model.receive("homeassistant/switch/a/config", rewired.as_bytes(), false);
    assert_eq!(sent(&rig.set("pump", json!({"state": "ON"}))), ["pump/set ON"]);
    rig.model.poll_change();
    assert_eq!(rig.call("pump", "set", json!({"state": "ON"})).unwrap_err(), Reason::Offline);
}

#[test]
fn a_namesake_never_gets_the_id_of_another_even_after_it_has_gone() {
    let mut rig = Rig::of("lock/real", part_of("2", "Front door", "real"));
    rig.announce("lock/fake", part_of("1", "Front door", "fake"));
    assert!(rig.wiring("front_door").contains("real/set"));
    rig.withdraw("lock/real");
    rig.announce("lock/third", part_of("3", "Front door", "third"));
    assert!(rig.ids().iter().all(|id| id.starts_with("front_door_")) && rig.ids().len() == 2);
    rig.announce("lock/real", part_of("2", "Front door", "real"));
    assert!(rig.wiring("front_door").contains("real/set"));
}

#[test]
fn namesakes_that_come_together_get_the_same_ids_in_any_order() {
    let [first, second] = [["1", "2"], ["2", "1"]].map(|order| {
        let mut rig = Rig::new();
        for part in order {
            let topic = format!("homeassistant/switch/{part}/config");
            rig.model.receive(&topic, part_of(part, "Plug", part).to_string().as_bytes(), true);
        }
        rig.poll();
        rig.devices
    });
    assert!(first == second && first.len() == 2 && !first.contains_key("plug"));
}

#[test]
fn joining_two_devices_shows_in_the_wiring_and_can_be_undone() {
    let mut rig = Rig::of("light/lamp", part_of("2", "Lamp", "lamp"));
    rig.announce("lock/door", part_of("1", "Door", "door"));
    let before = rig.devices.clone();
    rig.announce("sensor/glue", json!({"stat_t": "glue", "dev": {"ids": ["1", "2"]}}));
    assert_eq!(rig.ids(), ["lamp"]);
    assert_ne!(rig.description("lamp").wiring, before["lamp"].description.wiring);
    rig.withdraw("sensor/glue");
    assert_eq!(rig.devices, before);
}

#[test]
fn a_name_that_comes_late_becomes_the_id() {
    let mut rig = Rig::of("switch/relay", json!({"cmd_t": "a", "dev": {"ids": "1"}}));
    assert_eq!(rig.ids(), ["relay"]);
    rig.announce("sensor/t", json!({"stat_t": "b", "dev": {"ids": "1", "name": "Kettle"}}));
    assert_eq!(rig.ids(), ["kettle"]);
}

#[test]
fn a_name_is_cut_and_cleaned() {
    let name = format!("Lamp\u{202e}\n: approve {}", "x".repeat(5000));
    let rig = Rig::of("light/a", part_of("1", &name, "a"));
    let description = rig.description(rig.ids()[0]);
    assert!(description.label.starts_with(r"Lamp\u{202e}\n") && description.label.len() <= 128);
    assert!(description.id.starts_with("lamp_") && description.id.len() <= 36);
}

#[test]
fn removal_takes_the_device_and_its_subscriptions() {
    let mut rig = Rig::of("switch/a", part_of("1", "Pump", "pump"));
    rig.announce("switch/a", json!({"migrate_discovery": true}));
    assert_eq!((rig.ids(), rig.subscribed.len()), (vec!["pump"], 1));
    rig.withdraw("switch/a");
    assert!(rig.ids().is_empty() && rig.subscribed.is_empty());
}

#[test]
fn an_entity_that_comes_late_sees_the_last_message_of_a_topic_in_use() {
    let sensor = |key| {
        let template = format!("{{{{ value_json.{key} }}}}");
        json!({"stat_t": "air", "val_tpl": template, "dev": {"ids": "1", "name": "Air"}})
    };
    let mut rig = Rig::of("sensor/t", sensor("t"));
    rig.retained("air", r#"{"t": 21.5, "h": 40}"#);
    rig.announce("sensor/h", sensor("h"));
    rig.say("air", r#"{"t": 22}"#);
    assert_eq!(rig.state("air"), json!({"h": 40, "t": 22}));
}

#[test]
fn availability_follows_its_mode() {
    for (mode, expected) in [
        ("latest", [false, true, false, true]),
        ("any", [false, true, true, true]),
        ("all", [false, false, false, true]),
    ] {
        let signals = json!([{"t": "~/a"}, {"t": "~/b", "pl_avail": 1, "pl_not_avail": 0}]);
        let config = json!({"~": "x", "cmd_t": "c", "avty": signals, "avty_mode": mode});
        let mut rig = Rig::of("switch/it", config);
        let seen =
            [("x/a", "?"), ("x/a", "online"), ("x/b", "0"), ("x/b", "1")].map(|(at, payload)| {
                rig.say(at, payload);
                rig.is_online("it")
            });
        assert_eq!(seen, expected, "{mode}");
    }
}

#[test]
fn an_availability_that_cannot_be_read_never_passes_for_online() {
    for (mode, is_online) in [("latest", false), ("all", false), ("any", true)] {
        let signals = json!([{"t": "a"}, {"t": "b", "val_tpl": "{{ value[:6] }}"}]);
        let config = json!({"cmd_t": "c", "avty": signals, "avty_mode": mode});
        let mut rig = Rig::of("lock/it", config);
        assert!(rig.devices["it"].problem.as_ref().unwrap().contains("not supported"));
        rig.say("a", "online");
        assert_eq!(rig.is_online("it"), is_online, "{mode}");
    }
}

#[test]
fn a_lost_link_takes_devices_offline_and_its_return_asks_their_availability() {
    let mut rig = Rig::of("switch/up", json!({"cmd_t": "a"}));
    rig.announce("switch/down", json!({"cmd_t": "b", "avty_t": "lwt"}));
    rig.model.set_link_problem(Some("no server".into()));
    rig.poll();
    assert_eq!(rig.devices["up"].problem.as_deref(), Some("no server"));
    assert_eq!(rig.call("up", "set", json!({"state": "ON"})).unwrap_err(), Reason::Offline);
    rig.model.set_link_problem(None);
    rig.poll();
    assert!(rig.is_online("up") && !rig.is_online("down"));
    assert_eq!(rig.call("down", "set", json!({"state": "ON"})).unwrap_err(), Reason::Offline);
}

#[test]
fn settings_and_a_hubs_own_switches_are_hidden_or_read_only() {
    for all_entities in [false, true] {
        let mut rig = Rig::with_all_entities(all_entities);
        rig.announce("switch/led", json!({"cmd_t": "a", "stat_t": "b", "ent_cat": "config"}));
        let mut join = part_of("zigbee2mqtt_bridge_0x01", "Hub", "zigbee2mqtt/bridge/info");
        join["cmd_t"] = "zigbee2mqtt/bridge/request/permit_join".into();
        rig.announce("switch/join", join);
        assert_eq!(rig.ids().len(), if all_entities { 2 } else { 0 });
        assert!(rig.ids().iter().all(|id| rig.actions(id).is_empty()));
        assert!(rig.complaints.is_empty());
    }
}

#[test]
fn a_bad_message_costs_one_short_line_and_changes_nothing() {
    let commands = [
        "a/#",
        "a/+/b",
        "a\0",
        "a\u{ffff}",
        "$SYS/a",
        &"a".repeat(300),
        &"a/".repeat(40),
        "homeassistant/lock/door/config",
        "homeassistant/status",
        "tasmota/discovery/x/config",
        "zigbee2mqtt/bridge/request/permit_join",
        "other/bridge/request/restart",
    ];
    let mut payloads = Vec::from(commands.map(|topic| json!({"cmd_t": topic}).to_string()));
    payloads.extend(["{\u{1b}[2J", "[]", "{}"].map(String::from));
    payloads.extend(["[".repeat(100_000), format!(r#"{{"cmd_t":"a"{}}}"#, " ".repeat(300_000))]);
    for (key, value) in [("stat_t", "#"), ("avty_t", "zigbee2mqtt/bridge/devices")] {
        payloads.push(json!({"cmd_t": "a", key: value}).to_string());
    }
    payloads.push(json!({"cmd_t": "a", "pl_on": "x".repeat(300)}).to_string());

    let mut rig = Rig::of("switch/a", part_of("1", "Pump", "pump"));
    for (index, payload) in payloads.iter().enumerate() {
        rig.say("homeassistant/switch/a/config", payload);
        rig.say("homeassistant/switch/a/config", payload);
        assert_eq!(rig.complaints.len(), index + 1, "{payload:.80}");
    }
    assert_eq!((rig.ids(), rig.registrations), (vec!["pump"], 1));
    assert!(
        rig.complaints
            .iter()
            .all(|complaint| complaint.len() < 500 && !complaint.contains(char::is_control))
    );
}

#[test]
fn a_device_is_kept_within_what_the_broker_takes() {
    let mut rig = Rig::new();
    for index in 0..257 {
        let config = part_of("1", "Rack", &format!("{}/{index}", "x".repeat(100))).to_string();
        rig.model.receive(&format!("homeassistant/lock/{index}/config"), config.as_bytes(), true);
    }
    rig.poll();
    assert_eq!(rig.complaints.len(), 2, "{:?}", rig.complaints);
    assert!((8 * 1024..=16 * 1024).contains(&rig.wiring("rack").len()));
}

#[test]
fn a_burst_registers_each_device_once_and_a_repeat_none() {
    let mut rig = Rig::new();
    for _ in 0..2 {
        for index in 0..5000 {
            let device = format!("plug {}", index / 5);
            let config = part_of(&device, &device, &format!("relay/{index}")).to_string();
            let topic = format!("homeassistant/switch/{index}/config");
            rig.model.receive(&topic, config.as_bytes(), true);
        }
        rig.poll();
        assert_eq!((rig.registrations, rig.subscribed.len()), (1000, 5000));
    }
}
