//! What calls and stops publish, and what confirms them.

use protocol::device::{Reason, StopAction};
use serde_json::{Value, json};

use super::rig::{Rig, sent};
use crate::kinds::mqtt::discovery::Verdict;

/// The device `it`, which is commanded on `set` and reports on `state`.
fn with_entity(platform: &str, mut config: Value) -> Rig {
    let topics = [("cmd_t", "set"), ("stat_t", "state")];
    for (key, topic) in topics {
        config.as_object_mut().unwrap().entry(key).or_insert(topic.into());
    }
    Rig::of(&format!("{platform}/it"), config)
}

/// The device `it`, with an entity of each of `platforms` that has topics of that name. A
/// cover is opening.
fn with_all(platforms: &[&str]) -> Rig {
    let component = |&name: &&str| {
        let state = format!("{name}/state");
        (name.to_owned(), json!({"p": name, "cmd_t": name, "mode_cmd_t": name, "stat_t": state}))
    };
    let components = Value::Object(platforms.iter().map(component).collect());
    let device = json!({"dev": {"ids": "1", "name": "It"}, "cmps": components});
    let mut rig = Rig::of("device/it", device);
    rig.say("cover/state", "opening");
    rig
}

#[test]
fn only_a_fresh_live_message_confirms() {
    let mut rig = with_entity("lock", json!({}));
    rig.say("state", "LOCKED");
    let write = rig.set("it", json!({"state": "LOCK"}));
    assert_eq!((sent(&write), write.only_echoes), (vec!["set LOCK".into()], false));
    assert_eq!(rig.model.verdict(&write), Verdict::NoWord);
    rig.retained("state", "LOCKED");
    assert_eq!(rig.model.verdict(&write), Verdict::NoWord);
    for (payload, verdict, shown) in [
        ("LOCKING", Verdict::Differs, json!("LOCKING")),
        ("JAMMED", Verdict::Differs, json!("JAMMED")),
        // Our word for it, but not this device's.
        ("LOCK", Verdict::Differs, Value::Null),
        ("LOCKED", Verdict::Confirmed, json!("LOCK")),
    ] {
        rig.say("state", payload);
        assert_eq!((rig.model.verdict(&write), &rig.state("it")["state"]), (verdict, &shown));
    }
}

#[test]
fn a_message_about_something_else_is_no_word() {
    let mut rig = with_entity("switch", json!({"val_tpl": "{{ value_json.on | default('ON') }}"}));
    rig.say("state", r#"{"on": "ON"}"#);
    let write = rig.set("it", json!({"state": "ON"}));
    for payload in [r#"{"power": 3}"#, "ON", r#"{"on": null}"#] {
        rig.say("state", payload);
        assert_eq!(rig.model.verdict(&write), Verdict::NoWord, "{payload}");
    }
}

#[test]
fn some_devices_can_never_confirm() {
    for config in [
        json!({"stat_t": null}),
        json!({"stat_t": "set"}),
        json!({"val_tpl": "{{ value[:2] }}"}),
        json!({"stat_on": "ON", "stat_off": "ON"}),
    ] {
        let mut rig = with_entity("switch", config.clone());
        let write = rig.set("it", json!({"state": "ON"}));
        rig.say("set", "ON");
        rig.say("state", "ON");
        assert_eq!(rig.model.verdict(&write), Verdict::CannotTell, "{config}");
    }
}

#[test]
fn an_offline_device_is_switched_off_but_confirms_nothing() {
    let mut rig = with_entity("switch", json!({"avty_t": "lwt"}));
    let write = rig.model.stop("it", StopAction::Off).unwrap();
    assert_eq!(sent(&write), ["set OFF"]);
    rig.say("state", "OFF");
    assert_eq!(rig.model.verdict(&write), Verdict::NoWord);
}

#[test]
fn an_unsupported_command_template_leaves_it_read_only() {
    let rig = with_entity("lock", json!({"cmd_tpl": "{{ value }} {{ code }}"}));
    assert!(rig.actions("it").is_empty());
    assert!(rig.description("it").fields[0].description.contains("unsupported template"));
}

#[test]
fn arguments_are_checked_again() {
    let rig = with_entity("light", json!({"schema": "json", "brightness": true, "bri_scl": 100}));
    for args in [
        json!({}),
        json!({"state": "TOGGLE"}),
        json!({"state": "ON", "colour": 1}),
        json!({"state": "OFF", "brightness": 5}),
        json!({"brightness": 101}),
        json!({"brightness": 1.5}),
        json!({"brightness": "5"}),
    ] {
        assert_eq!(rig.call("it", "set", args.clone()).unwrap_err(), Reason::Invalid, "{args}");
    }
    assert_eq!(rig.call("it", "open", json!({"state": "ON"})).unwrap_err(), Reason::Invalid);
}

#[test]
fn every_value_of_a_call_must_show() {
    let mut rig = with_entity("light", json!({"schema": "json", "sup_clrm": ["brightness"]}));
    let write = rig.set("it", json!({"state": "ON", "brightness": 99}));
    assert_eq!(sent(&write), [r#"set {"state":"ON","brightness":99}"#]);
    for (payload, verdict) in [
        (r#"{"state":"ON"}"#, Verdict::NoWord),
        (r#"{"state":"OFF","brightness":99}"#, Verdict::Differs),
        (r#"{"state":"ON","brightness":98}"#, Verdict::Differs),
        (r#"{"state":"ON","brightness":99.0}"#, Verdict::Confirmed),
    ] {
        rig.say("state", payload);
        assert_eq!(rig.model.verdict(&write), verdict, "{payload}");
    }
}

#[test]
fn a_position_is_a_percentage_of_the_devices_own_range() {
    let range =
        json!({"stat_t": null, "set_pos_t": "to", "pos_t": "at", "pos_open": 0, "pos_clsd": 200});
    let mut rig = with_entity("cover", range);
    let (quarter, open) = (json!({"position": 25}), json!({"state": "OPEN"}));
    let (quarter, open) = (rig.set("it", quarter), rig.set("it", open));
    assert_eq!(sent(&quarter), ["to 150"]);
    rig.say("at", "150");
    assert_eq!(rig.model.verdict(&quarter), Verdict::Confirmed);
    assert_eq!(rig.model.verdict(&open), Verdict::Differs);
    rig.say("at", "0");
    assert_eq!(rig.model.verdict(&open), Verdict::Confirmed);
}

#[test]
fn heating_takes_a_mode_and_a_temperature_in_its_range() {
    let config =
        json!({"mode_cmd_t": "m", "temp_cmd_t": "t", "temp_stat_t": "is", "max_temp": "25"});
    let mut rig = with_entity("climate", config);
    let both = rig.set("it", json!({"temperature": 21, "mode": "heat"}));
    assert_eq!(sent(&both), ["m heat", "t 21"]);
    assert!(rig.call("it", "set", json!({"temperature": 25.5})).is_err());
    let write = rig.set("it", json!({"temperature": 21.3}));
    rig.say("is", "21.299999");
    assert_eq!(rig.model.verdict(&write), Verdict::Confirmed);
    rig.say("is", "21.29");
    assert_eq!(rig.model.verdict(&write), Verdict::Differs);
}

#[test]
fn off_locks_and_closes_and_a_stop_is_only_for_covers() {
    let rig = with_all(&["lock", "cover", "valve", "light", "switch", "button", "vacuum", "siren"]);
    assert_eq!(rig.stop("it", StopAction::Stop), ["cover STOP"]);
    assert_eq!(
        rig.stop("it", StopAction::Off),
        ["lock LOCK", "cover STOP", "valve CLOSE", "light OFF", "switch OFF"]
    );
}

#[test]
fn beside_heating_off_leaves_lights_and_locks_alone() {
    let rig = with_all(&["lock", "cover", "climate", "water_heater", "light"]);
    assert_eq!(rig.description("it").stop_action, Some(StopAction::Off));
    assert_eq!(rig.stop("it", StopAction::Off), ["cover STOP", "climate off", "water_heater off"]);
    assert_eq!(rig.stop("it", StopAction::Stop), ["cover STOP"]);
}

#[test]
fn a_stop_is_never_a_toggle_or_a_guess() {
    for (platform, config) in [
        ("cover", json!({"pl_open": "PULSE", "pl_cls": "PULSE", "pl_stop": "PULSE"})),
        ("cover", json!({"pl_stop": null})),
        ("cover", json!({"pl_stop": "Toggle"})),
        ("lock", json!({"pl_lock": "1", "pl_unlk": "1"})),
        ("valve", json!({"pl_open": "1", "pl_cls": "1"})),
        ("fan", json!({"pl_off": "TOGGLE"})),
        ("climate", json!({"mode_cmd_t": "set", "modes": ["heat"]})),
    ] {
        let mut rig = with_entity(platform, config.clone());
        rig.say("state", "opening");
        let stop = rig.model.stop("it", StopAction::Off).unwrap();
        assert!(stop.publishes.is_empty() && stop.shortfall.is_some(), "{config}");
        assert!(rig.description("it").on_estop.contains(match platform {
            "cover" => "run on",
            _ => "stays",
        }));
    }
}

#[test]
fn covers_that_share_one_button_have_it_pressed_once() {
    let cover = json!({"cmd_t": "set", "stat_t": "state", "dev": {"ids": "1", "name": "It"}});
    let mut rig = Rig::of("cover/left", cover.clone());
    rig.announce("cover/right", cover);
    rig.say("state", "opening");
    assert_eq!(rig.stop("it", StopAction::Stop), ["set STOP"]);
}

#[test]
fn a_stop_that_misses_a_part_is_never_confirmed() {
    let mut rig = with_entity("cover", json!({"name": "it", "dev": {"ids": "1", "name": "It"}}));
    rig.say("state", "opening");
    let whole = rig.model.stop("it", StopAction::Stop).unwrap();
    rig.announce(
        "cover/other",
        json!({"cmd_t": "b", "pl_stop": null, "stat_t": "c", "dev": {"ids": "1"}}),
    );
    rig.say("c", "opening");
    let partial = rig.model.stop("it", StopAction::Stop).unwrap();
    rig.say("state", "stopped");
    assert_eq!(rig.model.verdict(&whole), Verdict::Confirmed);
    assert_eq!(rig.model.verdict(&partial), Verdict::CannotTell);
}
