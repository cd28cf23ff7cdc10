//! Manual axes and writable fields under the person's hand.

use end_to_end::Keys;
use end_to_end::keys::YES;
use serde_json::{Value, json};

use super::flat::Flat;

const BLACK: u8 = 66;
const BEND_UP: [u8; 3] = [0xe0, 0x7f, 0x7f];
const BEND_MIDDLE: [u8; 3] = [0xe0, 0, 0x40];
const MOD_STRIP_TOP: [u8; 3] = [0xb0, 1, 127];
const REST: &str = "rover: manual forward=0 turn=0";

#[track_caller]
fn grant(flat: &mut Flat, tool: &str, arguments: Value) {
    let call = flat.mcp.begin(tool, arguments);
    flat.broker.hold();
    assert_eq!(flat.ending(call), "running");
}

#[test]
fn teleop_streams_the_axes_while_a_key_is_down_and_zeros_on_release() {
    let mut flat = Flat::new();
    let mut devices = flat.play(&["rover"]);
    flat.adopt("rover");
    let by_agent = flat.call("rover", "manual", json!({"forward": 0.5}));
    assert!(flat.ending(by_agent).starts_with("rejected"));
    grant(&mut flat, "teleop_start", json!({}));

    flat.broker.send(&[0x90, YES, 127]);
    devices.expect("rover: manual forward=0.5 turn=0");
    // That takes twice the deadman's time, so the axes must have been sent again and again.
    let far = json!({"source": "odometry", "field": "x", "gt": 0.5});
    assert_eq!(flat.mcp.call("watch_device", json!({"until": far}))["status"], "done");
    flat.broker.up(YES);
    devices.expect(REST);

    flat.broker.down(BLACK);
    devices.expect("rover: manual forward=-0.");
    flat.broker.up(BLACK);
    devices.expect(REST);
    flat.broker.send(&BEND_UP);
    devices.expect("rover: manual forward=0 turn=-");
    flat.broker.send(&BEND_MIDDLE);
    devices.expect(REST);

    flat.broker.down(YES);
    devices.expect("rover: manual forward=0.4");
    let ended = flat.mcp.call("teleop_stop", json!({}));
    assert_eq!(ended["devices"], json!([{"device": "rover", "confirmed": true}]));
    let still = json!({"source": "odometry", "field": "v", "eq": 0});
    assert_eq!(flat.mcp.call("watch_device", json!({"until": still}))["status"], "done");
    assert_eq!(devices.count("rover: deadman"), 0, "{:?}", devices.lines());
}

#[test]
fn a_strip_binds_to_an_axis_and_to_a_writable_field() {
    let mut flat = Flat::new();
    let mut devices = flat.play(&["rover", "lamp"]);
    flat.adopt("rover");
    flat.adopt("lamp");
    for (device, control, template) in
        [("lamp", "mod_strip", "SET brightness={v}"), ("rover", "pitch_strip", "MANUAL turn={v}")]
    {
        let binding = json!({"device": device, "control": control, "template": template});
        grant(&mut flat, "bind_control", binding);
    }
    flat.broker.send(&MOD_STRIP_TOP);
    assert_eq!(devices.expect("lamp: set"), r#"lamp: set {"brightness": 100}"#);
    flat.wait_for("lamp", "bright", |it| it.state["brightness"] == 100);

    flat.broker.send(&BEND_UP);
    devices.expect("rover: manual forward=0 turn=90");
    flat.broker.send(&BEND_MIDDLE);
    devices.expect(REST);
    assert_eq!(flat.mcp.call("unbind_control", json!({}))["status"], "done");
}
