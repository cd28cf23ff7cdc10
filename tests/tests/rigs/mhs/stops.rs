//! Halts and the emergency stop.

use end_to_end::{Keys, Watch};
use protocol::status::Confirmation;
use serde_json::json;

use super::flat::{Flat, assert_says};
use super::peer::{Peer, rail};

#[test]
fn a_halt_ends_only_motion_and_so_does_a_caller_that_leaves() {
    let mut flat = Flat::new();
    let mut devices = flat.play(&["rover", "lamp"]);
    flat.adopt("rover");
    flat.adopt("lamp");
    flat.call("lamp", "blink", json!({"seconds": 60}));
    flat.broker.tap();
    let drive = flat.long_drive();

    let halted = flat.mcp.call("stop_device", json!({}));
    assert_eq!(halted["devices"], json!([{"device": "rover", "confirmed": true}]));
    assert_eq!(flat.ending(drive), "interrupted stop");
    devices.expect("rover: drive interrupted stop");
    assert!(!flat.broker.status().estop);

    flat.long_drive();
    assert_eq!(devices.count("lamp: blink"), 0, "it has not ended");
    flat.mcp.hang_up();
    devices.expect("rover: drive interrupted");
    devices.expect("lamp: blink interrupted cancel");
}

#[test]
fn the_emergency_stop_ends_every_call_latches_and_says_who_did_not_confirm() {
    let mut flat = Flat::new();
    let mut devices = flat.play(&["rover", "lamp"]);
    let mut silent = Peer::new(&flat);
    silent.register("rail", &rail());
    for id in ["rover", "lamp", "rail"] {
        flat.adopt(id);
    }
    let blink = flat.call("lamp", "blink", json!({"seconds": 60}));
    flat.broker.tap();
    let slide = flat.call("rail", "slide", json!({"mm": 600}));
    flat.broker.hold();
    silent.accept("rail");
    let drive = flat.long_drive();

    let stop = flat.mcp.begin("emergency_stop", json!({}));
    let answers = flat.mcp.result(stop)["structuredContent"]["devices"].clone();
    let confirmed = |id: &str| {
        answers
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["device"] == id)
            .map(|it| it["confirmed"] == true)
    };
    assert_eq!(
        ["rover", "lamp", "rail"].map(confirmed),
        [true, true, false].map(Some),
        "{answers}"
    );
    assert_eq!([drive, blink].map(|call| flat.ending(call)), ["interrupted estop"; 2]);
    assert_eq!(flat.ending(slide), "error unknown");
    devices.expect("rover: drive interrupted stop");
    devices.expect("lamp: blink interrupted cancel");
    silent.hear("rail", "mhs/stop");
    // Hanging up is all that is left, since a device then halts by itself.
    silent.hear("rail", "closed");
    flat.wait_for("rail", "unconfirmed", |it| it.stop == Some(Confirmation::Unconfirmed));

    // The devices themselves would move again at once.
    let barred = flat.call("rover", "turn", json!({"degrees": 5}));
    assert_eq!(flat.ending(barred), "rejected estop");
    let seen = flat.mcp.call("read_device", json!({"device": "rover", "sources": ["odometry"]}));
    assert_says(&seen["sources"], "age_ms");
    flat.broker.hold();
    assert_eq!(devices.count("rover: call"), 1);
    let turn = flat.call("rover", "turn", json!({"degrees": 5}));
    flat.broker.hold();
    assert_eq!(flat.ending(turn), "done");
}
