//! How bridges start and end, shown with the simulator.

use std::process::ChildStdin;

use end_to_end::{Console, Finished, Program, Running, Watch, wait_for, wait_until};
use protocol::device::JobStatus;
use serde_json::json;
use support::bridges::Claim;

use super::{Call, device, online, ping, start_bridge};

/// A program that wants the device for as long as it runs.
fn holder(console: &Console, spec: &str) -> (Running, ChildStdin) {
    Running::start_with_pipe(console.command(Program::Mcp).args(["--device", spec]))
}

#[test]
fn it_waits_for_a_broker_and_keeps_the_car_through_a_restart_of_that() {
    let console = Console::new();
    let bridge = start_bridge(&console, "sim");
    wait_until("the bridge to say so", || bridge.stderr().contains("waiting for a broker"));
    assert!(console.try_status().is_err(), "a bridge starts no broker");

    let mut broker = console.broker();
    let car = online(&broker);
    assert_eq!([car.id, car.kind, car.address], ["sim"; 3]);
    let report = Call::approved(&console, &mut broker, "DRIVE 170 170 500").result();
    assert_eq!(report.status, JobStatus::Done, "{report:?}");
    let pose = ["x", "y", "heading"].map(|field| &report.state[field]);
    assert_eq!(json!(pose), json!([0.142, 0.0, 0.0]));

    drop(broker);
    let broker = console.broker();
    assert_eq!(online(&broker).state["x"], 0.142);
    ping(&console);
}

#[test]
fn a_second_bridge_for_an_address_or_an_id_says_so_and_exits() {
    let console = Console::new();
    let broker = console.broker();
    let _first = start_bridge(&console, "sim");
    online(&broker);
    assert!(start_bridge(&console, "sim").finish().failure().contains("already running"));

    let same_id = Finished::run(console.command(Program::Bridge).args(["sim", "--name", "sim"]));
    assert!(same_id.failure().contains("the broker refused the device"));
    ping(&console);
}

#[test]
fn two_holders_share_one_bridge_which_ends_after_the_last() {
    let console = Console::new();
    let mut broker = console.broker();
    let [first, second] = ["sim"; 2].map(|spec| holder(&console, spec));
    online(&broker);
    Call::approved(&console, &mut broker, "DRIVE 170 170 500").result();

    drop(first);
    // A hold and a drive take longer than a bridge outlives its holders.
    let report = Call::approved(&console, &mut broker, "DRIVE 170 170 500").result();
    assert_eq!(report.state["x"], 0.283, "it is the same car: {report:?}");

    drop(second);
    broker.wait_for("the device to be removed", |status| status.devices.is_empty());
    wait_for("its address to be free", || {
        Claim::take(console.home(), "sim").unwrap().ok_or("held")
    });
}

#[test]
fn a_holder_starts_another_bridge_when_one_dies() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut bridge = start_bridge(&console, "sim");
    online(&broker);
    let _holder = holder(&console, "sim");
    Call::approved(&console, &mut broker, "DRIVE 170 170 100").result();

    bridge.kill();
    device(&broker, "a new car", |it| it.online && it.state.get("x") == Some(&json!(0.0)));
}

#[cfg(target_os = "linux")]
#[test]
fn a_symlink_that_appears_later_joins_the_bridge_of_its_target() {
    let console = Console::new();
    let broker = console.broker();
    let board = end_to_end::PtyBoard::at(console.root().join("board"));
    let alias = console.root().join("alias");
    board.plug();
    let _by_port = holder(&console, board.port().to_str().unwrap());
    online(&broker);
    let _by_alias = holder(&console, alias.to_str().unwrap());
    broker.wait_for("the missing port to be listed too", |status| status.devices.len() == 2);

    std::os::unix::fs::symlink(board.port(), &alias).unwrap();
    assert_eq!(online(&broker).id, "board");
    assert_eq!(board.requests("DESCRIBE").len(), 1, "the board was not disturbed");
}
