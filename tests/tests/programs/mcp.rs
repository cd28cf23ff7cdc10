//! `mcp-stdio`, spoken to in plain JSON-RPC.

use end_to_end::mcp::{Mcp, NEW, OLD};
use end_to_end::{ClaudeCall, Console, Finished, Keys, Program, Watch, wait_until};
use protocol::status::Phase;
use protocol::{ClientMessage, Outcome, Risk};
use serde_json::{Value, json};
use support::latch;

fn start(console: &Console, version: &str, options: &[&str]) -> Mcp {
    Mcp::start(console.command(Program::Mcp).args(options), version, json!({}))
}

fn with_dialogs(console: &Console, version: &str, options: &[&str]) -> Mcp {
    Mcp::start(console.command(Program::Mcp).args(options), version, json!({"elicitation": {}}))
}

fn go() -> Value {
    json!({"question": "Go?"})
}

fn verdict(result: &Value) -> (&str, &str) {
    (result["answer"].as_str().unwrap(), result["reason"].as_str().unwrap_or_default())
}

#[test]
fn every_version_gets_instructions_and_the_groups_that_were_named() {
    let console = Console::new();
    let _broker = console.broker();
    for (version, options, count) in [
        (NEW, &[][..], 27),
        (OLD, &["--tools", "ask"], 3),
        ("2025-06-18", &["--tools", "keys,console,keys"], 6),
        ("2024-11-05", &["--tools", "devices,manual"], 18),
    ] {
        let mut mcp = start(&console, version, options);
        assert!(mcp.greeting.to_string().contains(version), "{}", mcp.greeting);
        assert!(mcp.greeting["instructions"].as_str().unwrap().contains("right half"));
        let id = mcp.request("tools/list", json!({}));
        assert_eq!(mcp.result(id)["tools"].as_array().unwrap().len(), count);
    }
}

#[test]
fn the_relay_knows_every_tool_and_lets_only_reading_and_stopping_past_a_stop() {
    let console = Console::new();
    let _broker = console.broker();
    let mut mcp = start(&console, NEW, &[]);
    let id = mcp.request("tools/list", json!({}));
    let tools = mcp.result(id)["tools"].as_array().unwrap().clone();
    let names = Vec::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap()));
    let is_allowed = |name: &&str| {
        let call =
            ClaudeCall::new(&console.project(), &format!("mcp__midi-console__{name}"), json!({}));
        let mut prompt = call.permission_request();
        prompt["mcp_server"] = json!({"name": "midi-console", "source": "user"});
        console.relay(&prompt).reply().decision() == Some("allow")
    };

    // While paused, a tool that the relay does not know goes back to the agent's own prompt.
    console.run(&["pause"]).success();
    assert_eq!(Vec::from_iter(names.iter().copied().filter(is_allowed)), names);
    console.run(&["stop"]).success();
    assert_eq!(
        Vec::from_iter(names.into_iter().filter(is_allowed)).join(" "),
        "console_status emergency_stop reset_emergency_stop list_devices device_describe \
         read_device stop_device watch_device unwatch_device"
    );
}

#[test]
fn a_mistake_on_the_command_line_names_its_fix() {
    let run = |options| Finished::run(Console::new().command(Program::Mcp).args(options)).failure();
    assert!(run(["--tools", "asks"]).contains("ask, keys, console"));
    assert!(run(["--max-wait", "0"]).contains("above 0"));
}

#[test]
fn bad_arguments_are_named_and_reach_no_queue() {
    let console = Console::new();
    let broker = console.broker();
    let mut mcp = start(&console, NEW, &[]);
    for (tool, arguments, cause) in [
        ("ask_confirm", json!({}), "missing field `question`"),
        ("ask_confirm", json!({"question": " "}), "question must"),
        ("ask_confirm", json!({"question": "?", "danger": true}), "`dangerous`"),
        ("ask_confirm", json!({"question": "?", "dangerous": "yes"}), "dangerous: invalid type"),
        ("ask_confirm", json!({"question": "?", "timeout_s": -1}), "timeout_s must"),
        ("ask_choice", json!({"question": "?", "options": []}), "1 to 7"),
        ("ask_choice", json!({"question": "?", "options": vec!["a"; 8]}), "1 to 7"),
        ("ask_choice", json!({"question": "?", "options": ["a", "a"]}), "differ"),
        ("ask_value", json!({"question": "?", "min": 2, "max": 1}), "less than max"),
        ("ask_value", json!({"question": "?", "min": 0, "max": 1, "step": 0}), "step must"),
        ("recent_events", json!({"n": 0}), "n must"),
    ] {
        let id = mcp.begin(tool, arguments);
        let result = mcp.result(id);
        assert!(result["isError"] == true && result.to_string().contains(cause), "{result}");
    }
    assert!(broker.status().recent.is_empty());
}

#[test]
fn a_tap_confirms_but_a_dangerous_question_needs_a_hold() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut command = console.command(Program::Mcp);
    let mut mcp = Mcp::start(command.env("CLAUDE_CODE_SESSION_ID", "s1"), NEW, json!({}));

    let id = mcp.begin("ask_confirm", go());
    let origin = broker.wait_for_queue(1).remove(0).origin;
    assert_eq!((&*origin.agent, &*origin.session), ("test-client", "s1"));
    assert!(origin.project.ends_with("project"), "{origin:?}");
    broker.tap();
    assert_eq!(mcp.structured(id), json!({"answer": "yes", "answered_by": "keyboard"}));

    let id = mcp.begin("ask_confirm", go());
    broker.no();
    assert_eq!(verdict(&mcp.structured(id)), ("no", "declined"));

    let id = mcp.begin("ask_confirm", json!({"question": "Wipe?", "dangerous": true}));
    broker.tap();
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
    broker.hold();
    assert_eq!(mcp.structured(id)["answer"], "yes");
}

#[test]
fn keys_give_a_choice_a_value_and_a_note() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut mcp = start(&console, OLD, &[]);

    let id = mcp.begin("ask_choice", json!({"question": "?", "options": ["a", "b"]}));
    broker.play(62);
    assert_eq!(mcp.structured(id), json!({"choice": 2, "option": "b", "answered_by": "keyboard"}));

    let id = mcp.begin("ask_value", json!({"question": "?", "min": 10, "max": 20, "step": 2.5}));
    broker.wait_for_phase(Phase::Ready);
    broker.send(&[0xb0, 1, 96]);
    broker.tap();
    assert_eq!(mcp.structured(id)["value"], 17.5);

    let id = mcp.begin("wait_for_note", json!({}));
    broker.play(54);
    let played = json!({"note": 54, "name": "F#3", "velocity": 80, "answered_by": "keyboard"});
    assert_eq!(mcp.structured(id), played);

    broker.down(60);
    broker.wait_for("a key to be down", |it| it.inputs[0].keys_down == [60]);
    let controls = mcp.call("read_controls", json!({}));
    assert_eq!(controls["held_keys"], json!([60]));
    assert!(controls["controls"].as_object().unwrap().values().any(|it| it == 96), "{controls}");
    let events = mcp.call("recent_events", json!({"n": 2}))["events"].clone();
    assert_eq!([&events[0]["kind"], &events[1]["kind"]], ["note_off", "note_on"]);
    assert!(events[2].is_null());
}

#[test]
fn max_wait_caps_a_longer_timeout() {
    let console = Console::new();
    let _broker = console.broker();
    let mut mcp = start(&console, NEW, &["--max-wait", "0.2"]);
    let result = mcp.call("ask_confirm", json!({"question": "Go?", "timeout_s": 1e300}));
    assert_eq!(verdict(&result), ("timeout", "timeout"));
}

#[test]
fn a_wait_reports_progress_and_leaves_the_queue_with_its_call_or_its_client() {
    let console = Console::new();
    let broker = console.broker();
    let (mut one, mut other) = (start(&console, NEW, &[]), start(&console, OLD, &[]));
    let id = one.begin("ask_confirm", go());
    let left = other.begin("ask_confirm", go());
    broker.wait_for_queue(2);
    let progress = one.wait_for("progress", |it| it["method"] == "notifications/progress");
    assert_eq!(progress["params"]["progressToken"], id);

    one.cancel(id);
    broker.wait_for_queue(1);
    other.hang_up();
    other.process.finish().success();
    // A wait that outlived the input would have been cut off with no result.
    assert_eq!(verdict(&other.structured(left)), ("busy", "unavailable"));
    let ended = broker.wait_for("both to end", |status| status.recent.len() == 2).recent;
    assert!(ended.iter().all(|it| it.answer.outcome == Outcome::Withdrawn), "{ended:?}");
}

#[test]
fn it_starts_a_broker_for_a_new_call_but_not_behind_one_that_was_waiting() {
    let console = Console::new();
    let _broker = console.broker();
    let mut mcp = with_dialogs(&console, NEW, &[]);
    let id = mcp.begin("ask_confirm", go());
    console.wait_for_queue(1);
    console.run(&["quit"]).success();
    assert_eq!(fill(&mut mcp, NEW, id, accept("yes"), || ())["answered_by"], "dialog");
    assert!(console.try_status().is_err());

    assert_eq!(mcp.call("console_status", json!({}))["input"], Value::Null);
    assert!(console.try_status().is_ok());
}

#[test]
fn with_no_keyboard_and_no_dialog_the_answer_says_what_to_do() {
    let console = Console::new();
    let mut mcp = start(&console, OLD, &[]);
    console.status();
    let result = mcp.call("ask_confirm", go());
    assert_eq!(verdict(&result), ("busy", "no_input"));
    assert!(result["message"].as_str().unwrap().contains("Ask in the conversation"));
}

#[test]
fn a_forwarded_broker_is_never_started_or_stood_in_for() {
    let (there, here) = (Console::new(), Console::new());
    let socket = protocol::transport::address(there.home());
    let mut mcp = with_dialogs(&here, NEW, &["--socket", socket.to_str().unwrap()]);
    assert_eq!(verdict(&mcp.call("ask_confirm", go())), ("busy", "unavailable"));
    let id = mcp.begin("emergency_stop", json!({}));
    assert!(mcp.result(id).to_string().contains("NOT stopped"));
    assert!(!here.home().path().exists() && there.try_status().is_err());

    let _broker = there.broker();
    mcp.call("emergency_stop", json!({}));
    assert!(there.status().estop);
}

#[test]
fn the_stop_ends_questions_and_only_a_hold_clears_it_even_across_a_restart() {
    let console = Console::new();
    let broker = console.broker();
    let mut mcp = with_dialogs(&console, NEW, &[]);
    let asked = mcp.begin("ask_confirm", go());
    broker.wait_for_queue(1);
    assert_eq!(mcp.call("emergency_stop", json!({}))["estop"], true);
    assert_eq!(verdict(&mcp.structured(asked)), ("estop", "estop"));
    let unheld = mcp.call("reset_emergency_stop", json!({"timeout_s": 0.1}));
    assert!(unheld["estop"] == true && unheld["reason"] == "timeout", "{unheld}");

    let reset = mcp.begin("reset_emergency_stop", json!({}));
    mcp.wait_for("progress", |it| it["params"]["progressToken"] == reset);
    wait_until("the latch to reach the disk", || latch::is_set(console.home()));
    drop(broker);
    let mut broker = console.broker();
    broker.hold();
    assert_eq!(mcp.structured(reset), json!({"estop": false}));
    assert!(!latch::is_set(console.home()));
}

#[test]
fn the_stop_needs_no_broker_and_no_dialog_clears_it() {
    let console = Console::new();
    let mut mcp = with_dialogs(&console, NEW, &[]);
    mcp.call("console_status", json!({}));
    console.run(&["quit"]).success();
    assert!(mcp.call("emergency_stop", json!({})).to_string().contains("on disk"));
    assert!(latch::is_set(console.home()));
    let reset = mcp.call("reset_emergency_stop", json!({}));
    assert!(reset["estop"] == true && reset["reason"] == "no_input", "{reset}");
    assert_eq!(verdict(&mcp.call("ask_confirm", go())), ("estop", "estop"));
}

#[cfg(unix)]
#[test]
fn the_stop_works_on_a_frozen_broker_and_outlasts_its_call() {
    use rustix::process::{Pid, Signal, kill_process};

    let console = Console::new();
    let broker = console.broker();
    let mut mcp = start(&console, NEW, &[]);
    kill_process(Pid::from_raw(broker.process.pid() as i32).unwrap(), Signal::STOP).unwrap();
    let id = mcp.begin("emergency_stop", json!({}));
    mcp.cancel(id);
    mcp.hang_up();
    mcp.process.finish().success();
    assert!(latch::is_set(console.home()));
}

fn accept(answer: &str) -> Value {
    json!({"action": "accept", "content": {"answer": answer}})
}

fn retry(mcp: &mut Mcp, arguments: Value, state: &Value, response: Value) -> u64 {
    let call = json!({"name": "ask_confirm", "arguments": arguments, "requestState": state,
        "inputResponses": {"question": response}});
    mcp.request("tools/call", call)
}

/// Answers the dialog that call `id` raises for [`go`], after `meanwhile`, and gives the result.
fn fill(mcp: &mut Mcp, version: &str, id: u64, response: Value, meanwhile: impl Fn()) -> Value {
    if version == NEW {
        let dialog = mcp.result(id);
        assert_eq!(dialog["inputRequests"]["question"]["params"]["message"], "Go?", "{dialog}");
        meanwhile();
        let id = retry(mcp, go(), &dialog["requestState"], response);
        return mcp.structured(id);
    }
    let dialog = mcp.wait_for("a dialog", |it| it["method"] == "elicitation/create");
    meanwhile();
    mcp.send(json!({"id": dialog["id"], "result": response}));
    mcp.structured(id)
}

#[test]
fn a_hand_back_or_a_pause_goes_to_the_dialog() {
    for version in [NEW, OLD] {
        let console = Console::new();
        let broker = console.broker();
        let mut mcp = with_dialogs(&console, version, &[]);
        let id = mcp.begin("ask_confirm", go());
        let waiting = broker.wait_for_queue(1).remove(0);
        console.client().call(&ClientMessage::HandBack { id: waiting.id }).unwrap();
        let result = fill(&mut mcp, version, id, accept("yes"), || ());
        assert_eq!(result, json!({"answer": "yes", "answered_by": "dialog"}));

        console.run(&["pause"]).success();
        let mut mcp = with_dialogs(&console, version, &[]);
        let id = mcp.begin("ask_confirm", go());
        let result = fill(&mut mcp, version, id, json!({"action": "cancel"}), || ());
        assert_eq!(verdict(&result), ("timeout", "dismissed"));
    }
}

#[test]
fn a_stop_that_comes_while_a_dialog_is_open_wins() {
    for (version, broker_quits) in [(NEW, false), (NEW, true), (OLD, false), (OLD, true)] {
        let console = Console::new();
        let _broker = console.broker();
        console.run(&["pause"]).success();
        let mut mcp = with_dialogs(&console, version, &[]);
        let id = mcp.begin("ask_confirm", go());
        let result = fill(&mut mcp, version, id, accept("yes"), || {
            if broker_quits {
                console.run(&["quit"]).success();
            }
            console.run(&["stop"]).success();
        });
        assert_eq!(verdict(&result), ("estop", "estop"), "{version}");
    }
}

#[test]
fn a_response_counts_once_and_only_for_the_question_that_was_shown() {
    let console = Console::new();
    let _broker = console.broker();
    console.run(&["pause"]).success();
    let mut mcp = with_dialogs(&console, NEW, &[]);
    let [used, other] = [(); 2].map(|()| {
        let id = mcp.begin("ask_confirm", go());
        mcp.result(id)["requestState"].clone()
    });
    let id = retry(&mut mcp, go(), &used, accept("yes"));
    assert_eq!(mcp.structured(id)["answer"], "yes");

    let dangerous = json!({"question": "Go?", "dangerous": true});
    for (arguments, state) in [(go(), used), (go(), json!("made up")), (dangerous, other)] {
        let id = retry(&mut mcp, arguments, &state, accept("yes"));
        assert_eq!(mcp.result(id)["resultType"], "input_required", "{state}");
    }
}

#[test]
fn a_dialog_that_nobody_answers_is_taken_down() {
    let console = Console::new();
    let _broker = console.broker();
    console.run(&["pause"]).success();
    let mut mcp = with_dialogs(&console, OLD, &[]);
    let id = mcp.begin("ask_confirm", go());
    let dialog = mcp.wait_for("a dialog", |it| it["method"] == "elicitation/create");
    mcp.cancel(id);
    let cancelled = mcp.wait_for("its end", |it| it["method"] == "notifications/cancelled");
    assert_eq!(cancelled["params"]["requestId"], dialog["id"]);
    let result = mcp.call("ask_confirm", json!({"question": "Go?", "timeout_s": 0.2}));
    assert_eq!(verdict(&result), ("timeout", "timeout"));
}
