//! Sources, pictures, health and watches.

use std::fs;
use std::time::SystemTime;

use end_to_end::rigs::mhs::Example;
use end_to_end::{Finished, wait_for};
use serde_json::{Value, json};

use super::flat::{Flat, assert_says};
use super::peer::{Peer, rail};

/// Waits until the hub's last word on a source is that it is to be `on`.
#[track_caller]
fn wait_for_switch(devices: &Example, device: &str, source: &str, on: bool) {
    wait_for(&format!("{source} to be on: {on}"), || {
        let said = switches(devices, device, source);
        (said.last() == Some(&on)).then_some(()).ok_or_else(|| format!("{said:?}"))
    });
}

fn switches(devices: &Example, device: &str, source: &str) -> Vec<bool> {
    let start = format!("{device}: configure ");
    let switch = |line: &String| {
        serde_json::from_str::<Value>(line.strip_prefix(&start)?).unwrap()[source]["on"].as_bool()
    };
    devices.lines().iter().filter_map(switch).collect()
}

#[test]
fn an_agent_is_told_health_position_places_units_and_schemas() {
    let mut flat = Flat::new();
    let mut devices = flat.play(&["rover", "room"]);
    let listed = flat.mcp.call("list_devices", json!({"filter": "rover"}))["devices"][0].clone();
    assert_eq!(listed["health"], "ok");
    assert_eq!(listed["sources"], json!(["camera", "pose", "odometry"]));
    let described = flat.mcp.call("device_describe", json!({"device": "rover"}));
    let actions = described["actions"].as_array().unwrap();
    let drive = actions.iter().find(|it| it["name"] == "drive").unwrap();
    assert_eq!(drive["schema"]["properties"]["metres"]["maximum"], 2);
    assert!(!described["actions"].to_string().contains(".read"), "{described}");
    assert_eq!(described["sources"][0]["kind"], "image");

    let rover = flat.mcp.call("read_device", json!({"device": "rover", "sources": ["pose"]}));
    assert_eq!(rover["units"], json!({"battery": "%", "motor_heat": "°C"}));
    assert_says(&rover["places"], "sofa (Sofa) at 2.00, 1.00 m on flat");

    devices.type_line("overheat room");
    devices.expect("room: overheated");
    let room = flat.mcp.call("read_device", json!({"device": "room", "sources": ["air"]}));
    assert_eq!([&room["position"]["zone"], &room["position"]["trust"]], ["Kitchen", "trusted"]);
    for words in ["°C", "ppm", "bad"] {
        assert_says(&room["sources"][0]["text"], words);
    }
    let wrong = flat.mcp.begin("read_device", json!({"device": "room", "sources": ["eye"]}));
    assert_says(&flat.mcp.failure(wrong), "it has air");
}

#[test]
fn a_picture_of_many_parts_arrives_whole_as_an_image_and_never_as_text() {
    let mut flat = Flat::new();
    let mut peer = Peer::new(&flat);
    let mut document = rail();
    document["sources"] = json!([{"id": "eye", "kind": "image", "description": "Ahead", "hz": 1}]);
    peer.register("command", &document);
    peer.hello("nerve");
    flat.wait_until_well("rail");
    let early = flat.mcp.begin("look", json!({}));
    assert_says(&flat.mcp.failure(early), "iot_adopt");
    flat.adopt("rail");
    let file = flat.console.root().join("frame.jpg");
    let filling = (0..200_000_u32).map(|index| (index % 251) as u8);
    fs::write(&file, Vec::from_iter([0xff, 0xd8, 0xff, 0xe0].into_iter().chain(filling))).unwrap();
    let base64 = Finished::run(flat.console.scrubbed("base64").arg("-w0").arg(&file)).success();

    let read = flat.mcp.begin("read_device", json!({"sources": ["eye"]}));
    while peer.hear("command", "mhs/configure")["params"]["sources"]["eye"]["on"] != true {}
    let t = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let size = json!({"w": 640, "h": 480});
    peer.text(
        "nerve",
        json!({"type": "data", "source": "eye", "seq": 1, "t": t, "data": size, "bin": true}),
    );
    peer.binary("nerve", &file);

    let mut result = flat.mcp.result(read);
    assert_eq!(result["structuredContent"]["sources"][0]["image"], 1, "{result}");
    let image = result["content"][0].take();
    assert!(image == json!({"type": "image", "mimeType": "image/jpeg", "data": base64}));
    assert!(result.to_string().len() < 2000, "{result}");
    let raw = flat.call("rail", "picture.read", json!({"id": 1, "part": 0}));
    assert_says(&flat.mcp.failure(raw), "read_device");
}

#[test]
fn look_gives_the_newest_keyframe_of_a_video_and_a_watch_finds_a_label_or_words() {
    let mut flat = Flat::new();
    let (mut peer, mut document) = (Peer::new(&flat), rail());
    let model = json!({"name": "tiny", "version": "1"});
    document["sources"] = json!([
        {"id": "film", "kind": "video", "description": "Ahead", "hz": 25, "codec": "h264", "gop_s": 1},
        {"id": "things", "kind": "detections", "description": "Seen", "of": "film", "hz": 1, "model": model},
        {"id": "ears", "kind": "text", "description": "Heard"},
    ]);
    peer.register("command", &document);
    peer.hello("nerve");
    flat.wait_until_well("rail");
    flat.adopt("rail");
    let file = flat.console.root().join("key.h264");
    let encode =
        "-v error -f lavfi -i testsrc=size=320x240 -frames:v 1 -pix_fmt yuv420p -c:v libx264";
    Finished::run(flat.console.scrubbed("ffmpeg").args(encode.split(' ')).arg(&file)).success();
    let send_when_on = |peer: &mut Peer, source: &str, data: Value| {
        while peer.hear("command", "mhs/configure")["params"]["sources"][source]["on"] != true {}
        let t = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        peer.text("nerve", json!({"type": "data", "source": source, "seq": 1, "t": t, "data": data, "bin": source == "film"}));
    };

    let look = flat.mcp.begin("look", json!({}));
    send_when_on(&mut peer, "film", json!({"key": true, "w": 320, "h": 240}));
    peer.binary("nerve", &file);
    let mut result = flat.mcp.result(look);
    // On a busy machine, decoding outlasts one read's wait.
    let picture = wait_for("the picture", || {
        result["content"][0]["data"].as_str().map(String::from).ok_or_else(|| {
            let again = flat.mcp.begin("look", json!({}));
            std::mem::replace(&mut result, flat.mcp.result(again)).to_string()
        })
    });
    assert_eq!(crate::camera::size_of(&flat.console, &picture), "320,240");

    for (until, data) in [
        (
            json!({"source": "things", "has": "cat"}),
            json!({"items": [{"label": "Cat", "conf": 0.9}]}),
        ),
        (
            json!({"source": "ears", "says": "help"}),
            json!({"text": "Please HELP me", "final": true}),
        ),
    ] {
        let watch = flat.mcp.begin("watch_device", json!({"until": until}));
        send_when_on(&mut peer, until["source"].as_str().unwrap(), data);
        assert_eq!(flat.mcp.structured(watch)["status"], "done", "{until}");
    }
}

#[test]
fn a_source_runs_only_while_it_is_read_or_watched() {
    let mut flat = Flat::new();
    let devices = flat.play(&["rover", "room"]);
    for (device, source) in [("rover", "camera"), ("room", "air")] {
        wait_for_switch(&devices, device, source, false);
    }
    flat.adopt("rover");
    let never = json!({"source": "air", "field": "co2", "gt": 5000});
    flat.mcp.begin("watch_device", json!({"device": "room", "until": never}));
    wait_for_switch(&devices, "room", "air", true);
    let read = flat.mcp.begin("read_device", json!({"device": "rover", "sources": ["camera"]}));
    assert_says(&flat.mcp.result(read)["content"][0]["data"], "\"iVBORw0KGgo");
    wait_for_switch(&devices, "rover", "camera", true);

    // The watch began first, and outlasts what one read keeps running.
    wait_for_switch(&devices, "rover", "camera", false);
    assert_eq!(switches(&devices, "room", "air"), [false, true]);
    assert!(!switches(&devices, "rover", "odometry").contains(&true));
    flat.mcp.call("unwatch_device", json!({"watch": 2}));
    wait_for_switch(&devices, "room", "air", false);
}

#[test]
fn watches_wait_for_state_a_sources_field_health_and_trust() {
    let mut flat = Flat::new();
    let mut devices = flat.play(&["rover", "room", "arm"]);
    let mut mcp = flat.hasty_session("1");
    let placed =
        flat.mcp.call("watch_device", json!({"device": "rover", "until": {"trust": "trusted"}}));
    assert_eq!(placed["status"], "done");
    let watches = [
        ("room", json!({"source": "air", "field": "temperature", "gt": 40})),
        ("arm", json!({"state": "motor_heat", "gt": 90})),
        ("arm", json!({"health": "bad"})),
        ("rover", json!({"trust": "uncertain"})),
    ];
    let calls = watches.map(|(device, until)| {
        mcp.begin("watch_device", json!({"device": device, "until": until}))
    });
    let begun = calls.map(|call| mcp.structured(call));
    assert!(begun.iter().all(|it| it["status"] == "running"), "{begun:?}");

    for line in ["overheat room", "overheat arm", "lose rover"] {
        devices.type_line(line);
    }
    let [air, heat, health, trust] = begun.map(|watch| {
        wait_for("the watch to end", || {
            let seen = mcp.call("watch_device", json!({"until": {"watch": watch["watch"]}}));
            if seen["status"] == "done" { Ok(seen) } else { Err(seen) }
        })
    });
    assert!(air["data"]["temperature"].as_f64().unwrap() > 40.0, "{air}");
    assert_eq!(heat["state"]["motor_heat"], 95);
    assert_says(&health["data"]["reasons"], "motor_heat");
    assert_eq!(trust["data"]["position"]["trust"], "uncertain");

    for (device, until, cause) in [
        ("room", json!({"source": "air", "field": "dust", "gt": 1}), "it has co2, humidity"),
        ("room", json!({"source": "air", "field": "co2", "eq": "high"}), "of that type"),
        ("rover", json!({"source": "odometry", "field": "speed", "gt": 1}), "it has v, w, x"),
    ] {
        let call = flat.mcp.begin("watch_device", json!({"device": device, "until": until}));
        assert_says(&flat.mcp.failure(call), cause);
    }
}
