//! `midi-console teleop` with no terminal, and what the other commands say of devices.

use end_to_end::keys::YES;
use end_to_end::{Broker, Console, Keys, Program, Running, Watch};

fn driving(console: &Console, broker: &mut Broker, device: &str) -> Running {
    let mut command = console.command(Program::Console);
    let teleop = Running::start(command.args(["teleop", "--device", device]), "");
    broker.hold();
    broker.wait_for("teleop", |it| !it.grants.is_empty());
    broker.down(YES);
    broker.wait_for("the wheels to turn", |it| it.devices[0].state["left"] != 0);
    teleop
}

#[test]
fn it_drives_a_configured_device_until_a_stop_and_says_why_it_ended() {
    let console = Console::new();
    console.write_settings("[[devices]]\nspec = \"sim\"\nname = \"car\"\n");
    let mut broker = console.broker();
    let mut teleop = driving(&console, &mut broker, "car");
    let status = console.run(&["status"]).success();
    assert!(status.contains("car (sim, online)") && status.contains("by hand"), "{status}");

    assert!(console.run(&["stop"]).success().contains("car: stop confirmed."));
    let said = teleop.finish().success();
    assert!(said.contains("emergency stop") && said.contains("car: stop confirmed."), "{said}");
    let log = console.run(&["audit", "list"]).success();
    assert!(log.contains("midi-console: car: drive it by hand"), "{log}");
}

#[test]
fn losing_the_broker_is_not_called_a_stop() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut teleop = driving(&console, &mut broker, "sim");
    broker.process.kill();
    assert!(teleop.finish().failure().contains("no stop is confirmed"));
    assert!(console.run(&["stop"]).success().contains("No device has confirmed it"));
}

#[test]
fn it_says_why_it_did_not_start() {
    let console = Console::new();
    let mut broker = console.broker();
    assert!(console.run(&["teleop"]).failure().contains("teleop --device sim"));
    assert!(console.run(&["teleop", "--device", "simm"]).failure().contains("simm"));

    let mut command = console.command(Program::Console);
    let mut teleop = Running::start(command.args(["teleop", "--device", "sim"]), "");
    broker.no();
    assert!(teleop.finish().failure().contains("teleop did not start"));

    broker.slap();
    let said = console.run(&["teleop", "--device", "sim"]).failure();
    assert!(said.contains("a hold clears it") && !said.contains("the person"), "{said}");
}
