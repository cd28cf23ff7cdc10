//! A day with several real sessions, in which the screen must agree with their terminals.

use std::fs;

use end_to_end::rigs::agent::{Claude, Codex, Script, ToolCall};
use end_to_end::{Console, Hook, Keys, Program, Tmux, Watch, wait_until};
use serde_json::{Value, json};

fn made(console: &Console, file: &str) -> bool {
    console.project().join(file).exists()
}

/// Waits until the rows of sessions, oldest first, show these states.
#[track_caller]
fn expect(screen: &Tmux, states: &[&str]) -> String {
    screen.wait_for(&format!("the sessions to be {states:?}"), |shown| {
        let rows = shown.lines().skip(1).zip(1..).zip(states);
        let agrees = |((row, number), state): &((&str, u8), &&str)| {
            // The session's lamp is between the two.
            let rest = row.strip_prefix(&format!(" {number} ")).unwrap_or_default();
            rest.split_once(' ').is_some_and(|(_, rest)| rest.starts_with(**state))
        };
        rows.filter(agrees).count() == states.len()
    })
}

#[test]
fn three_sessions_are_shown_as_their_terminals_are() {
    const KEYS: &str = "waiting: keys";
    const TERMINAL: &str = "waiting: terminal";
    let console = Console::with_a_commit_on("fix");
    let mut broker = console.broker();
    let (claude, codex) = (Claude::set_up(&console), Codex::set_up(&console));
    let screen = Tmux::start(&console.command(Program::Console), 80, 24);
    let front_is = |summary: &str| {
        let is_it = |request: &protocol::Request| request.summary == summary;
        console.wait_for(summary, |status| status.front.as_ref().is_some_and(is_it)).front.unwrap()
    };

    let slow = "touch running; while test -e running; do sleep 0.1; done";
    let first = claude.interactive("manual", Script::bash(["touch one", slow, "touch never"]));
    first.wait_for_dialog();
    expect(&screen, &[KEYS]);
    let status = broker.status();
    assert!(status.queue[0].time_left_ms > 23 * 3_600_000, "it waits as long as the dialog");
    assert_eq!(
        status.sessions[0].name(),
        format!("C4 {} (fix): Follow the script", status.sessions[0].origin.place())
    );

    // Out of order, and ten repeats for one hold.
    let second = claude.interactive("manual", Script::bash(["mkdir -p again"; 10]));
    second.wait_for_dialog();
    let shown = expect(&screen, &[KEYS, KEYS]);
    assert!(shown.contains("Next (1)") && shown.contains("tap  G4 "), "{shown}");
    screen.send_keys(&["Tab"]);
    front_is("mkdir -p again");
    screen.wait_for_text("A hold also allows, in this session: `mkdir -p again`");
    broker.hold_to_grant();
    second.complete();
    expect(&screen, &[KEYS, "idle"]);
    assert!(broker.status().sessions[1].last_message.contains("SCRIPT-IS-OVER"));

    // Codex waits behind the first session for longer than its own wait, and then runs out.
    console.write_settings("[agents.codex]\nwait_seconds = 1\n");
    let third = codex.interactive(Script::new([Codex::asking("touch three")]));
    expect(&screen, &[KEYS, "idle", KEYS]);
    console.wait_for("2 s to pass", |status| status.queue[1].time_left_ms < 588_000);
    broker.tap();
    wait_until("the first command", || made(&console, "one"));
    third.wait_for_dialog();
    expect(&screen, &[KEYS, "idle", TERMINAL]);
    third.answer_yes();
    expect(&screen, &[KEYS, "idle", "idle"]);
    assert!(made(&console, "three"));

    // Handed back, answered in the terminal, and last dismissed there.
    front_is(slow);
    screen.wait_for_text("touch running");
    screen.send_keys(&["h"]);
    let shown = expect(&screen, &[TERMINAL, "idle", "idle"]);
    assert!(shown.contains("Waiting in a terminal"), "{shown}");
    first.answer_yes();
    wait_until("the slow command", || made(&console, "running"));
    expect(&screen, &["working", "idle", "idle"]);
    fs::remove_file(console.project().join("running")).unwrap();
    front_is("touch never");
    first.answer_no();
    screen.resize(140, 45);
    expect(&screen, &["idle", "idle", "idle"]);
    assert!(!made(&console, "never"));

    let listed = || -> Vec<Value> {
        serde_json::from_str(&console.run(&["audit", "list", "--json"]).success()).unwrap()
    };
    wait_until("the last ending", || listed().last().unwrap()["ran"] == false);
    let rows = listed().into_iter().filter(|row| row["grant"].is_null());
    let rows = rows.map(|row| json!([row["summary"], row["outcome"], row["ran"]]));
    let expected = json!([
        ["mkdir -p again", "yes", null],
        ["touch one", "yes", null],
        ["touch three", "timeout", true],
        [slow, "handed_back", true],
        ["touch never", "withdrawn", false],
    ]);
    assert_eq!((Value::from_iter(rows), listed().len()), (expected, 14));
}

#[test]
fn after_the_wait_for_a_hold_the_keys_still_answer_claudes_dialog() {
    let console = Console::with_a_commit_on("main");
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    claude.edit_settings(|settings| {
        let arguments = settings["hooks"]["PreToolUse"][0]["hooks"][0]["args"].as_array_mut();
        *arguments.unwrap().last_mut().unwrap() = "1".into();
    });
    let session = claude.interactive("auto", Script::bash(["git push origin main"]));
    session.wait_for_dialog();
    broker.hold();
    session.complete();
    assert!(console.git("ls-remote origin").contains("refs/heads/main"));
    let listed = console.run(&["audit", "list"]).success();
    assert!(listed.lines().count() == 1 && listed.contains(" yes "), "{listed}");
}

#[test]
fn a_reason_reaches_the_model_and_a_no_can_end_the_turn() {
    let console = Console::new();
    let broker = console.broker();
    let script = Script::bash(["touch one", "touch two", "touch three"]);
    let session = Claude::set_up(&console).interactive("manual", script);
    let screen = Tmux::start(&console.command(Program::Console), 80, 24);

    screen.wait_for_text("│ touch one");
    screen.send_keys(&["r"]);
    screen.wait_for_text("because:");
    screen.send_keys(&["use make, not touch", "Enter"]);
    assert!(session.model.result(0).text.contains("use make, not touch"));
    assert!(!broker.status().estop, "a space in a reason is no stop");

    let id = broker.wait_for_queue(1)[0].id.to_string();
    console.run(&["deny", &id, "--end-turn"]).success();
    session.terminal.wait_for_text("Interrupted");
    expect(&screen, &["idle"]);
    assert_eq!(session.model.calls_made(), 2);
}

#[test]
fn a_question_that_the_keys_cannot_take_shows_as_waiting_in_the_terminal() {
    let console = Console::new();
    let broker = console.broker();
    console.write_settings("[agents.claude]\nanswer_questions = false\n");
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "One"}));
    let question =
        json!({"question": "Colour?", "header": "Pick", "options": options, "multiSelect": false});
    let script = Script::new([ToolCall::new("AskUserQuestion", json!({"questions": [question]}))]);
    let session = Claude::set_up(&console).interactive("manual", script);

    session.terminal.wait_for_text("Blue");
    let asks = |status: &protocol::Status| status.sessions[0].in_terminal.clone();
    let status = broker.wait_for("the question", |status| asks(status).is_some());
    assert_eq!((asks(&status).unwrap().as_str(), status.sessions[0].announcement), ("Colour?", 1));
    session.terminal.send_keys(&["Escape"]);
    broker.wait_for("the turn to end", |status| asks(status).is_none());
}

#[test]
fn while_the_console_is_off_codex_has_only_its_own_prompts() {
    let console = Console::with_a_commit_on("main");
    let mut broker = console.broker();
    let codex = Codex::set_up(&console);
    let script = || Script::new([Codex::unasked("touch tried; git push nowhere main")]);
    console.run(&["off", "--for", "1h"]).success();
    codex.headless(script()).complete();
    assert!(made(&console, "tried"));

    fs::remove_file(console.project().join("tried")).unwrap();
    broker.slap();
    codex.headless(script()).complete();
    assert!(!made(&console, "tried"));
}

#[test]
fn a_key_goes_to_the_pane_of_the_session_that_needs_the_person() {
    let console = Console::new();
    let _broker = console.broker();
    let screen = Tmux::start(&console.command(Program::Console), 80, 24);
    let new_window = ["new-window", "-d", "-P", "-F", "#{socket_path},1,0 #{pane_id}", "cat"];
    let place = screen.run(&new_window);
    let (server, pane) = place.trim().split_once(' ').unwrap();
    let mut payload = console.call("").pre_tool_use();
    payload["hook_event_name"] = "UserPromptSubmit".into();
    let mut relay = console.command(Program::Relay);
    relay.arg("claude").env("TMUX", server).env("TMUX_PANE", pane);
    Hook::start(&mut relay, payload.to_string()).reply();

    expect(&screen, &["working"]);
    screen.send_keys(&["g"]);
    wait_until("the pane", || screen.run(&["display-message", "-p", "#{pane_id}"]).trim() == pane);
}
