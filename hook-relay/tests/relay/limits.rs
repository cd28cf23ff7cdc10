//! The relay replies in time and within its memory, whatever it is given.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use support::latch;

use super::{BEFORE, Rig, effect, payload};

const RELAY: &str = env!("CARGO_BIN_EXE_hook-relay");

/// The reply of `relay`, whose input is left open if it `stalls`.
fn reply_of(mut relay: Command, rig: &Rig, payload: &str, stalls: bool) -> Value {
    relay.args(["claude", "--home"]).arg(rig.folder.path());
    let mut relay = relay.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = relay.stdin.take().unwrap();
    // A relay that has given up reads no more.
    let _ = input.write_all(payload.as_bytes());
    let _open = stalls.then_some(input);
    let output = relay.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_stalled_read_ends_in_a_reply_that_heeds_the_stop() {
    let rig = Rig::new(&[]);
    latch::set(&rig.home()).unwrap();
    let mut relay = Command::new(RELAY);
    relay.args(["--timeout", "0.1"]);
    assert_eq!(effect(&reply_of(relay, &rig, "{", true)), "stop");
}

#[test]
fn too_many_values_are_refused_and_commas_in_text_are_not() {
    let (rig, mut call) = (Rig::new(&[]), payload(BEFORE));
    call["tool_input"]["description"] = "\\\",[{".repeat(30_000).into();
    assert_eq!(effect(&rig.run(&call)), "nothing");
    call["tool_input"]["rows"] = json!(vec![0; 30_000]);
    assert!(rig.run(&call).to_string().contains("over 25,000 values"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_lack_of_memory_ends_in_a_reply() {
    let call = super::push(BEFORE).to_string();
    for (megabytes, filler, cause) in [
        (256, format!("[{}0]", r#"{"a":1},"#.repeat(1 << 20)), "25,000 values"),
        (112, format!("\"{}\"", "a".repeat(60 << 20)), "out of memory"),
    ] {
        let mut relay = Command::new("sh");
        relay.args(["-c", &format!("ulimit -v {}; exec \"$0\" \"$@\"", megabytes * 1024), RELAY]);
        let call = call.replace(r#""command":"#, &format!(r#""rows":{filler},"command":"#));
        let reply = reply_of(relay, &Rig::new(&[]), &call, false);
        assert_eq!(effect(&reply), "ask");
        assert!(reply.to_string().contains(cause), "{reply}");
    }
}
