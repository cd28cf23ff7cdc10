//! `mcp-stdio` under real clients, on both generations of the protocol.

use end_to_end::mcp::{NEW, OLD};
use end_to_end::{Console, Keys, Program, Watch};
use protocol::Outcome;
use serde_json::{Value, json};

mod python_sdk {
    use end_to_end::rigs::installed;
    use end_to_end::{Running, wait_until};

    use super::*;

    const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/rigs/mcp-sdk/client.py");

    fn start(console: &Console, version: &str, calls: &Value) -> Running {
        let mut python = console.scrubbed(installed("MIDI_CONSOLE_RIG_MCP_SDK"));
        python.args([CLIENT, if version == NEW { "auto" } else { "legacy" }, &calls.to_string()]);
        Running::start(python.arg(Program::Mcp.path()).arg("--home").arg(console.home().path()), "")
    }

    fn reported(output: &str, kind: &str) -> Vec<Value> {
        let events = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter_map(|event| event.get(kind).cloned()).collect()
    }

    #[test]
    fn every_tool_answers_and_a_wait_shows_progress_and_can_be_cancelled() {
        let calls = json!([
            {"tool": "ask_confirm", "arguments": {"question": "Go?"}},
            {"tool": "ask_confirm", "arguments": {"question": "Never mind"}, "cancel": true},
            {"tool": "ask_choice", "arguments": {"question": "Which?", "options": ["a", "b", "c"]}},
            {"tool": "ask_value", "arguments": {"question": "?", "min": 0, "max": 9, "timeout_s": 0.1}},
            {"tool": "wait_for_note", "arguments": {"timeout_s": 0.1}},
            {"tool": "read_controls", "arguments": {}},
            {"tool": "recent_events", "arguments": {}},
            {"tool": "emergency_stop", "arguments": {}},
            {"tool": "console_status", "arguments": {}},
            {"tool": "reset_emergency_stop", "arguments": {}},
        ]);
        for version in [NEW, OLD] {
            let console = Console::new();
            let mut broker = console.broker();
            let mut client = start(&console, version, &calls);
            wait_until("two reports of progress", || client.stdout().matches("s left").count() > 1);
            broker.tap();
            let status = broker.wait_for("the choice alone", |status| {
                status.queue.first().is_some_and(|it| it.summary == "Which?")
            });
            assert_eq!(status.recent[0].answer.outcome, Outcome::Withdrawn);
            broker.tap();
            broker.wait_for("the stop", |status| status.estop);
            broker.hold();

            let output = client.finish().success();
            assert_eq!(reported(&output, "version"), [version]);
            let results = reported(&output, "result");
            assert_eq!([&results[0]["answer"], &results[1]["option"]], ["yes", "c"]);
            assert_eq!([&results[2]["reason"], &results[3]["reason"]], ["timeout"; 2]);
            assert_eq!([&results[7]["estop"], &results[8]["estop"]], [true, false]);
        }
    }

    #[test]
    fn the_device_tools_results_fit_their_schemas() {
        let calls = json!([
            {"tool": "device_send", "arguments": {"command": "LED 0 1 2 3"}},
            {"tool": "list_devices", "arguments": {}},
            {"tool": "device_describe", "arguments": {}},
            {"tool": "watch_device", "arguments": {"until": {"state": "led0", "eq": [1, 2, 3]}}},
            {"tool": "read_device", "arguments": {}},
            {"tool": "unwatch_device", "arguments": {"watch": 2}},
            {"tool": "stop_device", "arguments": {}},
            {"tool": "teleop_stop", "arguments": {}},
            {"tool": "set_device", "arguments": {"values": {"servo0": 999}}},
        ]);
        for version in [NEW, OLD] {
            let console = Console::new();
            console.write_settings("[[devices]]\nspec = \"sim\"\n");
            let mut broker = console.broker();
            broker.wait_for("the simulator", |it| it.devices.iter().any(|it| it.online));
            let mut client = start(&console, version, &calls);
            broker.tap();
            let results = reported(&client.finish().success(), "result");
            let statuses = Vec::from_iter(results.iter().map(|result| &result["status"]));
            assert_eq!(statuses, [&["done"; 8][..], &["rejected"]].concat());
        }
    }

    #[test]
    fn with_no_keyboard_each_question_is_a_dialog() {
        let calls = json!([
            {"tool": "ask_confirm", "arguments": {"question": "Go?", "dangerous": true}, "dialog": "yes"},
            {"tool": "ask_choice", "arguments": {"question": "Which?", "options": ["a", "b"]}, "dialog": "b"},
            {"tool": "ask_value", "arguments": {"question": "How far?", "min": 0, "max": 9}, "dialog": 4},
        ]);
        for version in [NEW, OLD] {
            let output = start(&Console::new(), version, &calls).finish().success();
            assert_eq!(reported(&output, "dialog"), ["DANGEROUS: Go?", "Which?", "How far?"]);
            let results = [
                json!({"answer": "yes", "answered_by": "dialog"}),
                json!({"choice": 2, "option": "b", "answered_by": "dialog"}),
                json!({"value": 4.0, "answered_by": "dialog"}),
            ];
            assert_eq!(reported(&output, "result"), results);
        }
    }
}

mod claude {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use end_to_end::rigs::agent::{Claude, Script, ToolCall};

    use super::*;

    /// Refuses `server/discover`, as an older server would, and then becomes the real one.
    const OLD_SERVER: &str = r#"#!/bin/sh
read -r discover
id=$(printf %s "$discover" | sed -E 's/.*"id":("[^"]*"|[0-9]+).*/\1/')
printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}\n' "$id"
exec mcp-stdio
"#;

    fn confirm(questions: &[&str]) -> Script {
        let call = |it| ToolCall::new("mcp__midi-console__ask_confirm", json!({ "question": it }));
        Script::new(questions.iter().map(call))
    }

    fn in_usual_place() -> Console {
        Console::with_home("user/.local/share/midi-console")
    }

    /// Claude Code after `claude mcp add`, with no hooks of ours.
    fn added_by_hand<'a>(console: &'a Console, version: &str) -> Claude<'a> {
        symlink(Program::Mcp.path(), console.bin().join("mcp-stdio")).unwrap();
        let old_server = console.bin().join("old-server");
        fs::write(&old_server, OLD_SERVER).unwrap();
        fs::set_permissions(old_server, fs::Permissions::from_mode(0o755)).unwrap();

        let claude = Claude::fresh(console);
        let server = if version == NEW { "mcp-stdio" } else { "old-server" };
        claude.run(&["mcp", "add", "midi-console", "--", server]).success();
        let allowed = json!({"permissions": {"allow": ["mcp__midi-console"]}});
        fs::write(console.claude_folder().join("settings.json"), allowed.to_string()).unwrap();
        claude
    }

    #[test]
    fn after_setup_a_question_takes_one_tap_and_needs_no_hook_to_be_allowed() {
        for hooks_are_off in [false, true] {
            let console = Console::new();
            let mut broker = console.broker();
            let claude = Claude::set_up(&console);
            claude.edit_settings(|settings| settings["disableAllHooks"] = hooks_are_off.into());
            let mut session = claude.headless("manual", confirm(&["Ship it?"]));
            let request = broker.wait_for_queue(1).remove(0);
            assert_eq!((&*request.summary, &*request.origin.agent), ("Ship it?", "claude-code"));
            assert_eq!(request.origin.project, console.project().to_string_lossy());
            assert!(!request.origin.session.is_empty());
            broker.tap();
            session.complete();
            assert!(session.model.result(0).text.contains(r#""answer":"yes""#));
        }
    }

    #[test]
    fn progress_is_shown_a_key_answers_and_escape_frees_the_queue() {
        for version in [NEW, OLD] {
            let console = in_usual_place();
            let mut broker = console.broker();
            let script = confirm(&["First?", "Second?"]);
            let session = added_by_hand(&console, version).interactive("manual", script);
            session.terminal.wait_for_text("Waiting for the keyboard");
            broker.no();
            assert_eq!(broker.wait_for_queue(1)[0].summary, "Second?");
            assert!(session.model.result(0).text.contains(r#""answer":"no""#));
            session.terminal.send_keys(&["Escape"]);
            broker.wait_for_queue(0);
            assert_eq!(broker.status().recent[0].answer.outcome, Outcome::Withdrawn);
        }
    }

    #[test]
    fn it_starts_the_broker_and_with_no_keyboard_the_agents_dialog_answers() {
        let reply = json!({"hookSpecificOutput":
            {"hookEventName": "Elicitation", "action": "accept", "content": {"answer": "yes"}}});
        let hook = json!({"type": "command", "command": format!("echo '{reply}'")});
        for version in [NEW, OLD] {
            let console = in_usual_place();
            let claude = added_by_hand(&console, version);
            claude.edit_settings(|it| it["hooks"] = json!({"Elicitation": [{"hooks": [hook]}]}));
            let mut session = claude.headless("manual", confirm(&["Ship it?"]));
            session.complete();
            let result = session.model.result(0).text;
            assert!(result.contains(r#"{"answer":"yes","answered_by":"dialog"}"#), "{result}");
            assert_eq!(console.wait_for_audit()[0]["outcome"], "no_input");
        }
    }
}
