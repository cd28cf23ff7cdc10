//! Claude Code in tmux, where its own dialog is open beside the keys.

use super::*;

#[test]
fn keys_answer_the_agents_own_dialog() {
    let console = Console::new();
    let mut broker = console.broker();
    let script = Script::bash(["touch allowed", "touch denied"]);
    let session = Claude::set_up(&console).interactive("manual", script);

    session.wait_for_dialog();
    broker.tap();
    broker.no();
    session.complete();
    assert!(made(&console, "allowed") && !made(&console, "denied"));
}

#[test]
fn a_push_waits_for_a_hold_in_auto_mode() {
    let console = Console::with_a_commit_on("main");
    let mut broker = console.broker();
    let session = Claude::set_up(&console).interactive("auto", Script::bash([PUSH]));

    session.terminal.wait_for_text("auto mode on");
    broker.tap();
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
    assert!(!pushed(&console));
    broker.hold();
    session.complete();
    assert!(pushed(&console));
}

#[test]
fn one_hold_is_enough_where_a_rule_makes_the_agent_ask_too() {
    let console = Console::with_a_commit_on("main");
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    let rule = json!({ "ask": ["Bash(git push:*)"] });
    claude.edit_settings(|settings| settings["permissions"] = rule);
    let session = claude.interactive("manual", Script::bash([PUSH]));

    broker.hold();
    session.complete();
    assert!(pushed(&console));
}

#[test]
fn after_a_timeout_the_dialog_decides() {
    let console = Console::with_a_commit_on("main");
    let broker = console.broker();
    let claude = Claude::set_up(&console);
    claude.add_relay_options(&["--timeout", "1"]);
    let session = claude.interactive("auto", Script::bash([PUSH]));

    session.wait_for_dialog();
    assert_eq!(outcomes(&broker.status())[0], Outcome::Timeout);
    assert!(!pushed(&console));
    session.answer_yes();
    session.complete();
    assert!(pushed(&console));
}

#[test]
fn a_yes_there_clears_the_queue_while_the_command_still_runs() {
    let console = Console::new();
    let broker = console.broker();
    let command = "touch running; while test -e running; do sleep 0.1; done; touch ended";
    let session = Claude::set_up(&console).interactive("manual", Script::bash([command]));

    broker.wait_for_queue(1);
    session.answer_yes();
    wait_until("the command to start", || made(&console, "running"));
    broker.wait_for_queue(0);
    assert_eq!(outcomes(&broker.status()), [Outcome::Withdrawn]);

    fs::remove_file(console.project().join("running")).unwrap();
    session.complete();
    assert!(made(&console, "ended"));
}

#[test]
fn a_no_there_clears_the_queue() {
    let console = Console::new();
    let broker = console.broker();
    let session = Claude::set_up(&console).interactive("manual", Script::bash(["touch marker"]));

    broker.wait_for_queue(1);
    session.answer_no();
    broker.wait_for_queue(0);
    assert_eq!(outcomes(&broker.status()), [Outcome::Withdrawn]);
    assert!(!made(&console, "marker"));
}

#[test]
fn a_tap_approves_a_plan() {
    let console = Console::new();
    let mut broker = console.broker();
    let plan = json!({ "file_path": ToolCall::PLAN_FILE, "content": "1. Paint the shed\n" });
    let script = Script::new([
        ToolCall::new("Write", plan),
        ToolCall::new("ExitPlanMode", json!({})),
        ToolCall::new("Bash", json!({ "command": "touch painted" })),
    ]);
    let session = Claude::set_up(&console).interactive("plan", script);

    let request = broker.wait_for("the plan", |status| status.front.is_some()).front.unwrap();
    assert_eq!(request.tool, "ExitPlanMode");
    assert!((request.summary + &request.detail).contains("Paint the shed"));
    broker.tap();
    let result = session.model.result(1);
    assert!(!result.is_error && result.text.contains("approved"), "{result:?}");

    broker.tap();
    session.complete();
    assert!(made(&console, "painted"));
}

#[test]
fn white_keys_answer_claudes_own_questions() {
    let console = Console::new();
    let mut broker = console.broker();
    let question = |text: &str, labels: &[&str], multiple: bool| {
        let options: Vec<_> =
            labels.iter().map(|it| json!({ "label": it, "description": "One" })).collect();
        json!({ "question": text, "header": "Pick", "options": options, "multiSelect": multiple })
    };
    let questions = [
        question("Colour?", &["Red", "Blue"], false),
        question("Sizes?", &["Small", "Medium", "Large"], true),
    ];
    let claude = Claude::set_up(&console);
    let script = Script::new([ToolCall::new("AskUserQuestion", json!({ "questions": questions }))]);
    let session = claude.interactive("manual", script);

    // D; then E and C, and F for Done.
    for (answered, note) in [62, 64, 60, 65].into_iter().enumerate() {
        broker.wait_for("the last key to be taken", |status| status.recent.len() == answered);
        broker.play(note);
    }
    let result = session.model.result(0);
    assert!(result.text.contains("Blue") && result.text.contains("Small, Large"), "{result:?}");
    session.complete();
}

#[test]
fn a_subagent_asks_under_its_own_id() {
    let console = Console::new();
    let mut broker = console.broker();
    let task = json!({
        "description": "Make files",
        "prompt": Script::SUBAGENT_PROMPT,
        "subagent_type": "general-purpose",
    });
    let script = Script::new([ToolCall::new("Agent", task)])
        .with_subagent(Script::bash(["touch allowed", "touch denied"]));
    let session = Claude::set_up(&console).interactive("manual", script);

    // The parent's turn ends first, and that must not retire the subagent's request.
    session.complete();
    let request = broker.wait_for_queue(1).remove(0);
    assert_eq!(request.summary, "touch allowed");
    assert!(!request.origin.subagent.is_empty());
    broker.tap();
    broker.no();
    assert!(session.model.subagent_result(1).is_error);
    assert!(made(&console, "allowed") && !made(&console, "denied"));
}

#[test]
fn a_stop_closes_the_dialog_and_ends_the_turn() {
    let console = Console::new();
    let mut broker = console.broker();
    let script = Script::bash(["touch first", "touch second"]);
    let session = Claude::set_up(&console).interactive("manual", script);

    broker.wait_for_queue(1);
    session.wait_for_dialog();
    broker.slap();
    session.terminal.wait_for_text("Interrupted");
    assert_eq!(session.model.calls_made(), 1, "the turn went on");
    assert!(!made(&console, "first"));
}

#[test]
fn when_the_broker_dies_the_dialog_decides() {
    let console = Console::new();
    let mut broker = console.broker();
    let session = Claude::set_up(&console).interactive("manual", Script::bash(["touch marker"]));

    broker.wait_for_queue(1);
    broker.process.kill();
    session.wait_for_dialog();
    assert!(!made(&console, "marker"));
    session.answer_yes();
    session.complete();
    assert!(made(&console, "marker"));
}
