//! The real Hermes, answered by a Buddy on a pty and by nothing else.

use std::fs;

use end_to_end::Console;
use end_to_end::rigs::agent::{Hermes, Script, ToolCall};
use serde_json::json;

use super::{broker_for_buddy, plugged_in};

#[test]
fn it_allows_denies_and_takes_two_presses_for_a_dangerous_call() {
    let console = Console::new();
    console.write_settings("[danger]\ndangerous_commands = [\"touch precious*\"]\n");
    let buddy = plugged_in(&console);
    let _broker = broker_for_buddy(&console);
    let calls = ["allowed", "denied", "precious"].map(|file| {
        ToolCall::new("terminal", json!({ "command": format!("bash -c 'touch {file}'") }))
    });
    let (_model, screen) = Hermes::set_up(&console, "manual").interactive(Script::new(calls));
    screen.wait_for_text("❯");
    screen.send_keys(&["go"]);
    screen.wait_for_text("❯ go");
    screen.send_keys(&["Enter"]);

    buddy.wait_for_prompt(&console, "touch allowed");
    buddy.press_a();
    buddy.wait_for_prompt(&console, "touch denied");
    buddy.press_b();
    assert!(buddy.wait_for_prompt(&console, "touch precious").tool.starts_with("1/2"));
    buddy.press_a();
    buddy.wait_for_prompt(&console, "2/2");
    assert!(!console.project().join("precious").exists());
    buddy.press_a();
    screen.wait_for_text(Hermes::FAREWELL);

    let mut made =
        Vec::from_iter(fs::read_dir(console.project()).unwrap().map(|it| it.unwrap().file_name()));
    made.sort();
    assert_eq!(made, ["allowed", "precious"]);
}
