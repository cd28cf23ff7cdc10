//! The device gate on the bare socket, and the person's files that steer it.

use std::fs;

use end_to_end::orders::{result, send};
use end_to_end::{Console, Keys, Watch, wait_until};
use protocol::device::{DeviceRequest, JobStatus, Order, Reason, Tier};
use protocol::{ClientMessage, Outcome};
use support::home::HomeFiles;

const WITH_CAR: &str = "[[devices]]\nspec = 'sim'\nname = 'car'\n";

fn wait_for_car(console: &Console) {
    console
        .wait_for("the car", |status| status.devices.iter().any(|it| it.id == "car" && it.online));
}

fn led_tier(console: &Console) -> Tier {
    let reply = console.client().call(&ClientMessage::Describe { device: None }).unwrap();
    reply.into_device().unwrap().description.action("led").unwrap().tier
}

#[test]
fn a_device_in_the_settings_comes_and_goes_with_its_entry() {
    let console = Console::new();
    console.write_settings(WITH_CAR);
    let mut broker = console.broker();
    wait_for_car(&console);

    let led = send(&console, "LED 0 1 2 3");
    broker.tap();
    assert_eq!(result(led).state["led0"], serde_json::json!([1, 2, 3]));

    console.write_settings("[[devices]]\nspec = 'pigeon://loft'\n");
    let status =
        console.wait_for("the edit", |it| it.devices.is_empty() && !it.problems.is_empty());
    assert!(status.problems[0].contains("pigeon"), "{:?}", status.problems);
}

#[test]
fn a_broken_policy_allows_nothing_new() {
    let console = Console::new();
    console.write_settings(WITH_CAR);
    let write = |policy: &str| fs::write(console.home().policy_file(), policy).unwrap();
    write(r#"{"devices": {"car": {"tier": "deny"},}}"#);
    let _broker = console.broker();
    wait_for_car(&console);
    assert!(console.status().problems[0].contains("remove the comma"));
    assert_eq!(result(send(&console, "LED 0 1 1 1")).reason, Some(Reason::Denied));
    assert_eq!(result(send(&console, "STATE")).status, JobStatus::Done);

    write(r#"{"devices": {"car": {"actions": {"led": "free"}}}}"#);
    wait_until("the mended policy", || led_tier(&console) == Tier::Free);
    assert_eq!(result(send(&console, "LED 0 1 1 1")).status, JobStatus::Done);
    let entry = console.audit().pop().unwrap();
    assert_eq!([&entry["outcome"], &entry["rule"], &entry["device"]], ["yes", "free", "car"]);

    write("{");
    console.wait_for("the mistake", |it| it.problems.iter().any(|it| it.contains("old rules")));
    assert_eq!(led_tier(&console), Tier::Free);
}

#[test]
fn a_device_that_connects_during_a_stop_is_stopped_and_a_hold_resets_it() {
    let console = Console::new();
    console.run(&["stop"]).success();
    console.write_settings(WITH_CAR);
    let mut broker = console.broker();
    let wait_for_mode = |is_latched: bool| {
        console.wait_for("the board's latch", |status| {
            let mode = status.devices.first().and_then(|car| car.state.get("mode"));
            mode.is_some_and(|mode| (mode == "estop") == is_latched)
        })
    };
    wait_for_mode(true);
    broker.hold();
    wait_for_mode(false);
}

#[test]
fn while_the_keys_drive_a_hook_goes_back_to_the_terminal_and_a_question_gets_busy() {
    let console = Console::new();
    console.write_settings(WITH_CAR);
    let mut broker = console.broker();
    wait_for_car(&console);
    let mut driver = console.client();
    driver.send(&DeviceRequest::new(Order::Teleop).into()).unwrap();
    broker.hold();
    broker.wait_for("teleop", |status| status.grants.len() == 1);

    assert_eq!(
        console.relay(&console.call("touch a").permission_request()).reply().decision(),
        None
    );
    assert_eq!(
        console.relay(&console.call("git push").pre_tool_use()).reply().decision(),
        Some("ask")
    );
    assert_eq!(console.ask(protocol::Request::new("test", "Now?")).answer().outcome, Outcome::Busy);
    drop(driver);
    broker.wait_for("teleop to end with its client", |status| status.grants.is_empty());
}
