//! What a new user does first. `tests/packages` runs this on installed programs, with their source gone.

use std::fs;

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::{Console, Finished, Hook, Keys, Program, Watch};
use serde_json::{Value, json};

fn claude_file(console: &Console, name: &str) -> Value {
    serde_json::from_slice(&fs::read(console.claude_folder().join(name)).unwrap()).unwrap()
}

fn set_up() -> Console {
    let console = Console::new();
    fs::create_dir(console.claude_folder()).unwrap();
    midi_console(&console, "setup").success();
    console
}

/// With an empty `PATH`, so that no other program of ours, and no agent, is found.
fn midi_console(console: &Console, command: &str) -> Finished {
    Finished::run(console.command(Program::Console).env("PATH", console.bin()).arg(command))
}

#[test]
fn after_setup_a_tap_approves_a_call_and_the_doctor_is_content() {
    let console = set_up();
    let settings = claude_file(&console, "settings.json");
    let run = |event: &str, payload: Value| {
        let hook = &settings["hooks"][event][0]["hooks"][0];
        Hook::start(&mut console.configured(hook), payload.to_string())
    };
    let call = console.call("touch marker");
    assert_eq!(run("SessionStart", call.event("SessionStart")).reply().0, Value::Null);
    assert!(midi_console(&console, "quit").success().contains("has quit"), "none was started");

    let mut broker = console.broker();
    let hook = run("PermissionRequest", call.permission_request());
    broker.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));
    midi_console(&console, "doctor").success();
    midi_console(&console, "audit").success();
}

#[test]
fn the_mcp_server_that_setup_names_starts_the_simulated_car() {
    let console = set_up();
    let broker = console.broker();
    let server = &claude_file(&console, ".claude.json")["mcpServers"]["midi-console"];
    let mut mcp = Mcp::start(console.configured(server).args(["--device", "sim"]), NEW, json!({}));
    broker.wait_for("the car", |status| status.devices.iter().any(|car| car.online));
    assert!(mcp.call("list_devices", json!({})).to_string().contains("sim"));
}

#[test]
fn the_sketches_are_inside_the_program() {
    let console = Console::new();
    console.run(&["firmware", "--export", "mine"]).success();
    assert!(console.project().join("mine/car/car.ino").is_file());
}

#[test]
fn the_python_originals_commands_say_what_to_run_instead() {
    let console = Console::new();
    for (arguments, instead) in [
        (&["serve", "--device", "sim"][..], "mcp-stdio"),
        (&["daemon"], "midi-console setup"),
        (&["token"], "no token"),
        (&["--mqtt", "home.local"], "--device mqtt://HOST"),
    ] {
        assert!(console.run(arguments).failure().contains(instead), "{arguments:?}");
    }
}
