//! From an agent's call, through the person's gesture, to a result.

use end_to_end::{Keys, Watch};
use protocol::Risk;
use serde_json::json;

use super::flat::{Flat, assert_says};
use super::peer::{Peer, rail};

#[test]
fn a_motion_takes_adoption_and_a_hold_and_runs_as_the_question_showed_it() {
    let mut flat = Flat::new();
    let mut devices = flat.play(&["rover"]);
    let args = json!({"metres": 0.3, "speed": 9});
    let early = flat.call("rover", "drive", args.clone());
    assert_says(&flat.mcp.failure(early), "iot_adopt");
    flat.adopt("rover");

    let refused = flat.call("rover", "drive", args.clone());
    flat.broker.no();
    assert_eq!(flat.ending(refused), "rejected denied");

    let call = flat.call("rover", "drive", args);
    let question = flat.broker.wait_for_queue(1).remove(0);
    assert!(
        question.summary.contains("speed=0.5") && !question.summary.contains('9'),
        "{question:?}"
    );
    flat.broker.tap();
    assert_eq!((flat.broker.status().queue.len(), devices.count("rover: call")), (1, 0));
    flat.broker.hold();
    let result = flat.mcp.structured(call);
    assert_eq!(result["status"], "done");
    assert_eq!(result["notes"], json!(["speed was limited to 0.5, from 9"]));
    assert!(result["data"]["driven"].as_f64().unwrap() > 0.2, "{result}");
    assert_eq!(devices.expect("rover: call"), r#"rover: call drive {"metres": 0.3, "speed": 0.5}"#);
    assert_eq!(devices.count("rover: call"), 1);
    flat.console.run(&["audit"]).success();
}

#[test]
fn a_read_only_tool_asks_nobody_and_a_setting_takes_a_tap() {
    let mut flat = Flat::new();
    let _devices = flat.play(&["room", "lamp"]);
    let measured = flat.call("room", "measure", json!({}));
    assert!(flat.mcp.structured(measured)["data"]["temperature"].is_number());
    assert!(flat.broker.status().recent.is_empty());

    flat.adopt("lamp");
    let set =
        flat.mcp.begin("set_device", json!({"device": "lamp", "values": {"brightness": 250}}));
    let question = flat.broker.wait_for_queue(1).remove(0);
    assert!(question.risk == Risk::Normal && question.summary.contains("=100"), "{question:?}");
    flat.broker.tap();
    let result = flat.mcp.structured(set);
    assert_eq!(result["state"]["brightness"], 100);
    assert_says(&result["notes"], "limited to 100");
}

#[test]
fn an_adoption_outlasts_a_reconnection_but_not_a_change_of_tools() {
    let mut flat = Flat::new();
    let mut peer = Peer::new(&flat);
    peer.register("first", &rail());
    flat.adopt("rail");
    peer.cut("first");
    flat.wait_for("rail", "offline", |it| !it.online);
    peer.register("same", &rail());
    assert_eq!(flat.wait_for("rail", "back", |it| it.online).adopted, Some(true));

    // The worst change: a motion that now claims to be none, while a question about it waits.
    let waiting = flat.call("rail", "slide", json!({"mm": 5}));
    flat.broker.wait_for_queue(1);
    let mut changed = rail();
    changed["tools"][0]["motion"] = false.into();
    peer.register("changed", &changed);
    assert_eq!(flat.ending(waiting), "rejected offline");
    flat.wait_for("rail", "new again", |it| it.online && it.adopted == Some(false));
    let early = flat.call("rail", "slide", json!({"mm": 6}));
    assert_says(&flat.mcp.failure(early), "iot_adopt");

    flat.adopt("rail");
    flat.call("rail", "slide", json!({"mm": 7}));
    flat.broker.tap();
    assert_eq!(peer.accept("changed")["params"]["arguments"]["mm"], 7.0);
    assert_eq!(peer.0.count("same mhs/call"), 0);
}

#[test]
fn any_session_pauses_or_cancels_a_job_but_resuming_takes_a_hold() {
    let mut flat = Flat::new();
    let mut devices = flat.play(&["rover"]);
    flat.adopt("rover");
    let call = flat.long_drive();
    let mut other = flat.hasty_session("60");
    let job = other.call("list_devices", json!({}))["devices"][0]["running"][0]["id"].clone();
    let control = |action| json!({"job": job, "action": action});

    assert_eq!(other.call("control_job", control("pause"))["job"], job);
    flat.job("rover", "paused", |it| it.paused);
    let status = flat.console.run(&["status"]).success();
    for words in [&*format!("job #{job} drive, paused"), "health ok", "in Lounge"] {
        assert!(status.contains(words), "{words}:\n{status}");
    }
    let own = flat.mcp.call("watch_device", json!({"until": {"job": job}, "timeout": 0.2}));
    assert!(
        own["status"] == "running" && own["paused"] == true && own["progress"].is_string(),
        "{own}"
    );

    let refused = other.begin("control_job", control("resume"));
    let question = flat.broker.wait_for_queue(1).remove(0);
    assert!(
        question.risk == Risk::Dangerous && question.summary.contains("drive metres=2"),
        "{question:?}"
    );
    flat.broker.no();
    assert_eq!(other.failure(refused)["reason"], "denied");
    let resumed = other.begin("control_job", control("resume"));
    flat.broker.hold();
    assert_eq!(other.structured(resumed)["status"], "done");
    flat.job("rover", "running", |it| !it.paused);

    assert_eq!(other.call("control_job", control("cancel"))["status"], "done");
    assert_eq!(flat.mcp.structured(call)["status"], "interrupted");
    devices.expect("rover: drive interrupted cancel");
    assert_eq!(devices.count("rover: resume"), 1);
    let late = other.begin("control_job", control("resume"));
    assert_says(&other.failure(late), "is not running");
}
