//! Which devices there are, under which ids, and what a bad message costs.

use protocol::device::{Reason, StopAction};
use serde_json::{Value, json};

use super::rig::{Bench, sent};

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
        let bench = Bench::of(&format!("{platform}/it"), json!({"cmd_t": "a", "mode_cmd_t": "b"}));
        assert_eq!(bench.actions("it"), [format!("set {tier}")], "{platform}");
        assert_eq!(bench.description("it").stop_action, Some(stop), "{platform}");
        assert_eq!(bench.description("it").moves(), platform == "cover");
    }
    for platform in ["sensor", "alarm_control_panel"] {
        let bench = Bench::of(&format!("{platform}/it"), json!({"cmd_t": "a", "stat_t": "b"}));
        assert!(bench.actions("it").is_empty() && bench.description("it").wiring.is_none());
    }
}

#[test]
fn further_entities_get_their_own_action_and_a_shortcut() {
    let mut bench = Bench::of("light/porch", part_of("1", "Shed", "porch"));
    bench.announce("lock/gate", part_of("1", "Shed", "gate"));
    assert_eq!(bench.actions("shed"), ["set hold", "set_porch tap"]);
    let fields = &bench.description("shed").fields;
    assert_eq!((&*fields[0].name, &fields[0].set_by), ("state", &None));
    assert_eq!(fields[1].set_by.as_ref().unwrap().action, "set_porch");
    assert_eq!(
        bench.wiring("shed"),
        "set (lock)
  state goes to 'gate/set': 'LOCK', 'UNLOCK'
    read from payload of 'gate': LOCK='LOCKED', UNLOCK='UNLOCKED', 'LOCKING', 'UNLOCKING', 'JAMMED'
set_porch (light)
  state goes to 'porch/set': 'ON', 'OFF'
    read from payload of 'porch': 'ON', 'OFF'"
    );
    let shown = format!("\n{}\n```", bench.wiring("shed"));
    assert!(include_str!("../../../../../../docs/hardware/mqtt-devices.md").contains(&shown));
}

#[test]
fn the_wiring_follows_types_topics_and_payloads_but_not_names() {
    let mut bench = Bench::of("switch/a", part_of("1", "Pump", "pump"));
    let wiring = bench.wiring("pump");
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
        bench.announce("switch/a", config);
        assert_eq!(bench.wiring("pump") != wiring, is_rewired, "{key}");
    }
    bench.withdraw("switch/a");
    bench.announce("light/a", part_of("1", "Pump", "pump"));
    assert_ne!(bench.wiring("pump"), wiring);
}

#[test]
fn nothing_is_sent_by_a_wiring_that_the_broker_has_not_been_told() {
    let mut bench = Bench::of("switch/a", part_of("1", "Pump", "pump"));
    let rewired = part_of("1", "Pump", "door").to_string();
    bench.home.receive("homeassistant/switch/a/config", rewired.as_bytes(), false);
    assert_eq!(sent(&bench.set("pump", json!({"state": "ON"}))), ["pump/set ON"]);
    bench.home.poll_change();
    assert_eq!(bench.call("pump", "set", json!({"state": "ON"})).unwrap_err(), Reason::Offline);
}

#[test]
fn a_namesake_never_gets_the_id_of_another_even_after_it_has_gone() {
    let mut bench = Bench::of("lock/real", part_of("2", "Front door", "real"));
    bench.announce("lock/fake", part_of("1", "Front door", "fake"));
    assert!(bench.wiring("front_door").contains("real/set"));
    bench.withdraw("lock/real");
    bench.announce("lock/third", part_of("3", "Front door", "third"));
    assert!(bench.ids().iter().all(|id| id.starts_with("front_door_")) && bench.ids().len() == 2);
    bench.announce("lock/real", part_of("2", "Front door", "real"));
    assert!(bench.wiring("front_door").contains("real/set"));
}

#[test]
fn namesakes_that_come_together_get_the_same_ids_in_any_order() {
    let [first, second] = [["1", "2"], ["2", "1"]].map(|order| {
        let mut bench = Bench::new();
        for it in order {
            let topic = format!("homeassistant/switch/{it}/config");
            bench.home.receive(&topic, part_of(it, "Plug", it).to_string().as_bytes(), true);
        }
        bench.poll();
        bench.devices
    });
    assert!(first == second && first.len() == 2 && !first.contains_key("plug"));
}

#[test]
fn joining_two_devices_shows_in_the_wiring_and_can_be_undone() {
    let mut bench = Bench::of("light/lamp", part_of("2", "Lamp", "lamp"));
    bench.announce("lock/door", part_of("1", "Door", "door"));
    let before = bench.devices.clone();
    bench.announce("sensor/glue", json!({"stat_t": "glue", "dev": {"ids": ["1", "2"]}}));
    assert_eq!(bench.ids(), ["lamp"]);
    assert_ne!(bench.description("lamp").wiring, before["lamp"].description.wiring);
    bench.withdraw("sensor/glue");
    assert_eq!(bench.devices, before);
}

#[test]
fn a_name_that_comes_late_becomes_the_id() {
    let mut bench = Bench::of("switch/relay", json!({"cmd_t": "a", "dev": {"ids": "1"}}));
    assert_eq!(bench.ids(), ["relay"]);
    bench.announce("sensor/t", json!({"stat_t": "b", "dev": {"ids": "1", "name": "Kettle"}}));
    assert_eq!(bench.ids(), ["kettle"]);
}

#[test]
fn a_name_is_cut_and_cleaned() {
    let name = format!("Lamp\u{202e}\n: approve {}", "x".repeat(5000));
    let bench = Bench::of("light/a", part_of("1", &name, "a"));
    let description = bench.description(bench.ids()[0]);
    assert!(description.label.starts_with(r"Lamp\u{202e}\n") && description.label.len() <= 128);
    assert!(description.id.starts_with("lamp_") && description.id.len() <= 36);
}

#[test]
fn removal_takes_the_device_and_its_subscriptions() {
    let mut bench = Bench::of("switch/a", part_of("1", "Pump", "pump"));
    bench.announce("switch/a", json!({"migrate_discovery": true}));
    assert_eq!((bench.ids(), bench.subscribed.len()), (vec!["pump"], 1));
    bench.withdraw("switch/a");
    assert!(bench.ids().is_empty() && bench.subscribed.is_empty());
}

#[test]
fn an_entity_that_comes_late_sees_the_last_message_of_a_topic_in_use() {
    let sensor = |key| {
        let template = format!("{{{{ value_json.{key} }}}}");
        json!({"stat_t": "air", "val_tpl": template, "dev": {"ids": "1", "name": "Air"}})
    };
    let mut bench = Bench::of("sensor/t", sensor("t"));
    bench.retained("air", r#"{"t": 21.5, "h": 40}"#);
    bench.announce("sensor/h", sensor("h"));
    bench.say("air", r#"{"t": 22}"#);
    assert_eq!(bench.state("air"), json!({"h": 40, "t": 22}));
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
        let mut bench = Bench::of("switch/it", config);
        let seen = [("x/a", "?"), ("x/a", "online"), ("x/b", "0"), ("x/b", "1")].map(|(at, it)| {
            bench.say(at, it);
            bench.is_online("it")
        });
        assert_eq!(seen, expected, "{mode}");
    }
}

#[test]
fn an_availability_that_cannot_be_read_never_passes_for_online() {
    for (mode, is_online) in [("latest", false), ("all", false), ("any", true)] {
        let signals = json!([{"t": "a"}, {"t": "b", "val_tpl": "{{ value[:6] }}"}]);
        let config = json!({"cmd_t": "c", "avty": signals, "avty_mode": mode});
        let mut bench = Bench::of("lock/it", config);
        assert!(bench.devices["it"].problem.as_ref().unwrap().contains("not supported"));
        bench.say("a", "online");
        assert_eq!(bench.is_online("it"), is_online, "{mode}");
    }
}

#[test]
fn a_lost_link_takes_devices_offline_and_its_return_asks_their_availability() {
    let mut bench = Bench::of("switch/up", json!({"cmd_t": "a"}));
    bench.announce("switch/down", json!({"cmd_t": "b", "avty_t": "lwt"}));
    bench.home.set_link_problem(Some("no server".into()));
    bench.poll();
    assert_eq!(bench.devices["up"].problem.as_deref(), Some("no server"));
    assert_eq!(bench.call("up", "set", json!({"state": "ON"})).unwrap_err(), Reason::Offline);
    bench.home.set_link_problem(None);
    bench.poll();
    assert!(bench.is_online("up") && !bench.is_online("down"));
    assert_eq!(bench.call("down", "set", json!({"state": "ON"})).unwrap_err(), Reason::Offline);
}

#[test]
fn settings_and_a_hubs_own_switches_are_hidden_or_read_only() {
    for all_entities in [false, true] {
        let mut bench = Bench::with_all_entities(all_entities);
        bench.announce("switch/led", json!({"cmd_t": "a", "stat_t": "b", "ent_cat": "config"}));
        let mut join = part_of("zigbee2mqtt_bridge_0x01", "Hub", "zigbee2mqtt/bridge/info");
        join["cmd_t"] = "zigbee2mqtt/bridge/request/permit_join".into();
        bench.announce("switch/join", join);
        assert_eq!(bench.ids().len(), if all_entities { 2 } else { 0 });
        assert!(bench.ids().iter().all(|id| bench.actions(id).is_empty()));
        assert!(bench.complaints.is_empty());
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

    let mut bench = Bench::of("switch/a", part_of("1", "Pump", "pump"));
    for (index, payload) in payloads.iter().enumerate() {
        bench.say("homeassistant/switch/a/config", payload);
        bench.say("homeassistant/switch/a/config", payload);
        assert_eq!(bench.complaints.len(), index + 1, "{payload:.80}");
    }
    assert_eq!((bench.ids(), bench.registrations), (vec!["pump"], 1));
    assert!(bench.complaints.iter().all(|it| it.len() < 500 && !it.contains(char::is_control)));
}

#[test]
fn a_device_is_kept_within_what_the_broker_takes() {
    let mut bench = Bench::new();
    for index in 0..257 {
        let config = part_of("1", "Rack", &format!("{}/{index}", "x".repeat(100))).to_string();
        bench.home.receive(&format!("homeassistant/lock/{index}/config"), config.as_bytes(), true);
    }
    bench.poll();
    assert_eq!(bench.complaints.len(), 2, "{:?}", bench.complaints);
    assert!((8 * 1024..=16 * 1024).contains(&bench.wiring("rack").len()));
}

#[test]
fn a_burst_registers_each_device_once_and_a_repeat_none() {
    let mut bench = Bench::new();
    for _ in 0..2 {
        for index in 0..5000 {
            let device = format!("plug {}", index / 5);
            let config = part_of(&device, &device, &format!("relay/{index}")).to_string();
            let topic = format!("homeassistant/switch/{index}/config");
            bench.home.receive(&topic, config.as_bytes(), true);
        }
        bench.poll();
        assert_eq!((bench.registrations, bench.subscribed.len()), (1000, 5000));
    }
}
