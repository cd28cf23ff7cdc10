//! Connections: forwarded, cut, replaced and refused.

use std::fs;

use end_to_end::rigs::ssh::Sshd;
use end_to_end::rigs::{installed, mhs};
use end_to_end::{Console, Keys, Watch, wait_until};
use serde_json::{Value, json};

use super::flat::{Flat, assert_says};
use super::peer::{Peer, rail};

#[test]
fn a_robot_behind_ssh_dials_its_own_port_and_a_cut_is_unknown() {
    let (mut flat, robot) = (Flat::new(), Console::new());
    let (python, play) = (installed("MIDI_CONSOLE_RIG_WEBSOCKETS"), mhs::folder().join("play.py"));
    let command = format!("'{}' '{}' ws://127.0.0.1:4180 rover", python.display(), play.display());
    let (sshd, socket) = (Sshd::new(&robot), flat.socket.clone());
    let link = sshd.run_behind_port(4180, &socket, &command);
    assert!(link.is_granted());
    flat.wait_until_well("rover");
    flat.adopt("rover");
    let turn = flat.call("rover", "turn", json!({"degrees": 20}));
    flat.broker.hold();
    assert_eq!(flat.ending(turn), "done");
    let look = flat.mcp.begin("read_device", json!({"sources": ["camera"]}));
    assert_eq!(flat.mcp.result(look)["content"][0]["mimeType"], "image/png");

    let drive = flat.long_drive();
    drop(link);
    assert_eq!(flat.ending(drive), "error unknown");
    flat.wait_for("rover", "offline", |it| !it.online);

    let link = sshd.run_behind_port(4180, &socket, &command);
    flat.wait_until_well("rover");
    flat.mcp.call("stop_device", json!({}));
    wait_until("the stop to be printed", || link.output().contains("rover: stop"));
    assert!(!link.output().contains("rover: call"), "{}", link.output());
}

/// The rail, on its connection `old`, with a call that has just had its hold.
fn approved_slide() -> (Flat, Peer, u64) {
    let mut flat = Flat::new();
    let mut peer = Peer::new(&flat);
    peer.register("old", &rail());
    flat.adopt("rail");
    let call = flat.call("rail", "slide", json!({"mm": 5}));
    flat.broker.hold();
    (flat, peer, call)
}

#[test]
fn a_call_that_is_cut_off_before_its_reply_is_unknown_and_never_sent_again() {
    let (flat, mut peer, call) = approved_slide();
    peer.hear("old", "mhs/call");
    peer.cut("old");
    assert_eq!(flat.ending(call), "error unknown");
    flat.wait_for("rail", "offline", |it| !it.online);

    peer.register("new", &rail());
    flat.wait_until_well("rail");
    peer.ping("new");
    assert_eq!(peer.0.count("new mhs/call"), 0);
}

#[test]
fn a_newer_connection_replaces_a_device_and_cannot_finish_its_call() {
    let (flat, mut peer, call) = approved_slide();
    let sent = peer.accept("old");

    peer.register("new", &rail());
    peer.rpc(
        "new",
        json!({"method": "mhs/result", "params": {"call": sent["id"], "status": "done"}}),
    );
    assert_eq!(peer.hear("old", "closed"), 4001);
    assert_eq!(flat.ending(call), "error unknown");
    peer.ping("new");
    assert_eq!(peer.0.count("new mhs/call"), 0);
    assert_eq!(flat.broker.status().device_count, 1);
}

#[test]
fn a_bad_registration_is_told_why_and_harms_no_live_device() {
    let flat = Flat::new();
    let mut peer = Peer::new(&flat);
    peer.register("live", &rail());
    let with = |pointer: &str, value: Value| {
        let mut document = rail();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        document.pointer_mut(parent).unwrap()[key] = value;
        document
    };
    let twice = json!([rail()["tools"][0], rail()["tools"][0]]);
    let cases = [
        (with("/protocol", json!("mhs/v2")), -32001, 4003, "mhs/v1"),
        (with("/device/id", json!("Rail 2")), -32602, 4002, "id"),
        (with("/tools", twice), -32602, 4002, "slide"),
        (with("/tools/0/uses", json!(["carriage"])), -32602, 4002, "carriage"),
        (with("/tools/0/inputSchema/title", json!("Slide")), -32602, 4002, "title"),
        (with("/localization", json!("fixed")), -32602, 4002, "placement"),
    ];
    for (index, (document, error, close, cause)) in cases.into_iter().enumerate() {
        let name = format!("bad{index}");
        let reply = peer.offer(&name, &document);
        assert_eq!(reply["error"]["code"], error, "{reply}");
        assert_says(&reply["error"], cause);
        assert_eq!(peer.hear(&name, "closed"), close, "{reply}");
    }
    peer.open("hasty", "/ws/mhs");
    peer.rpc("hasty", json!({"id": "p", "method": "mhs/ping", "params": {}}));
    assert_eq!(peer.hear("hasty", "closed"), 4002);

    peer.ping("live");
    flat.wait_until_well("rail");
    assert_eq!(flat.broker.status().device_count, 1);
}

#[test]
fn a_frame_over_its_limit_closes_its_channel_and_no_other() {
    const KIB: usize = 1024;
    let mut flat = Flat::new();
    let mut peer = Peer::new(&flat);
    let mut document = rail();
    document["sources"] = json!([{"id": "eye", "kind": "image", "description": "Ahead", "hz": 1}]);
    peer.register("command", &document);
    let padded = |bytes: usize| {
        let ping =
            json!({"jsonrpc": "2.0", "id": "p", "method": "mhs/ping", "params": {}}).to_string();
        format!("{ping}{}", " ".repeat(bytes - ping.len()))
    };

    peer.hello("text");
    peer.text("text", padded(KIB * KIB + 1));
    assert_eq!(peer.hear("text", "closed"), 1009);
    let file = flat.console.root().join("frame");
    fs::write(&file, vec![0; 16 * KIB * KIB + 1]).unwrap();
    peer.hello("binary");
    peer.binary("binary", &file);
    // The hub may hang up in the middle of the frame, and the sender then never reads the code.
    let code = peer.hear("binary", "closed");
    assert!(code == 1009 || code == 1006, "{code}");

    peer.text("command", padded(64 * KIB));
    assert_eq!(peer.hear("command", "reply")["result"], json!({}));
    peer.text("command", padded(64 * KIB + 1));
    assert_eq!(peer.hear("command", "closed"), 1009);
    flat.wait_for("rail", "offline", |it| !it.online);
    assert!(flat.bridge.is_running());
}

#[test]
fn the_bridge_has_no_socket_but_unix_ones() {
    let flat = Flat::new();
    let _devices = flat.play(&["rover"]);
    let process = format!("/proc/{}", flat.bridge.pid());
    let files = fs::read_dir(format!("{process}/fd")).unwrap();
    let sockets = Vec::from_iter(files.filter_map(|file| {
        let target = fs::read_link(file.ok()?.path()).ok()?;
        Some(target.to_str()?.strip_prefix("socket:[")?.trim_end_matches(']').to_owned())
    }));
    assert!(sockets.len() >= 4, "a listener, two channels and the broker: {sockets:?}");
    let unix = fs::read_to_string(format!("{process}/net/unix")).unwrap();
    let inodes = Vec::from_iter(unix.lines().filter_map(|line| line.split_whitespace().nth(6)));
    assert!(sockets.iter().all(|it| inodes.contains(&it.as_str())), "{sockets:?} in\n{unix}");
}
