//! A freeze that the broker has not noticed, as when the whole computer sleeps. The real broker
//! would hang up on the bridge, so the test plays its part.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::time::Instant;

use end_to_end::{Console, PATIENCE, Program, PtyBoard, Running, wait_for, wait_until};
use protocol::device::bridge::{Command, FromBridge, SILENCE, ToBridge};
use protocol::{ClientMessage, RequestId, ServerMessage, Welcome, wire};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde_json::json;

#[test]
fn a_bridge_notices_its_own_freeze_and_runs_nothing_from_before() {
    let console = Console::new();
    let (socket, board) = (console.root().join("socket"), PtyBoard::at(console.root().join("car")));
    board.plug();
    let listener = UnixListener::bind(&socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut bridge = console.command(Program::Bridge);
    let bridge = Running::start(bridge.arg(board.port()).arg("--socket").arg(&socket), "");
    let pid = Pid::from_raw(bridge.pid() as i32).unwrap();

    let (stream, _) = wait_for("the bridge to connect", || listener.accept());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let say = |message: ServerMessage| (&stream).write_all(&wire::encode(&message).unwrap()).ok();
    say(ServerMessage::Welcome(Welcome::default()));
    let mut heard = BufReader::new(&stream).lines().map_while(Result::ok).filter_map(|line| {
        let ClientMessage::Bridge(message) = serde_json::from_str(&line).unwrap() else {
            return None;
        };
        if message == FromBridge::Heartbeat {
            say(ServerMessage::Bridge(ToBridge::Heartbeat));
        }
        Some(message)
    });
    assert!(heard.any(|message| matches!(message, FromBridge::State { .. })));

    kill_process(pid, Signal::STOP).unwrap();
    waitpid(Some(pid), WaitOptions::UNTRACED).unwrap();
    let frozen = Instant::now();
    let args = serde_json::from_value(json!({"left": 90, "right": 90, "ms": 500})).unwrap();
    let command = Command::Run { job: RequestId(1), action: "drive".into(), args };
    say(ServerMessage::Bridge(ToBridge::Command { device: "car".into(), command })).unwrap();
    wait_until("the freeze to be a silence", || frozen.elapsed() > SILENCE);
    kill_process(pid, Signal::CONT).unwrap();

    assert!(!heard.any(|message| matches!(message, FromBridge::Report { .. })), "it took the call");
    board.wait_for_request("STOP");
    assert_eq!(board.requests("DRIVE"), [""; 0]);
}
