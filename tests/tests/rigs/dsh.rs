//! The real DSH, with the plugin that `midi-console setup` installs.
//!
//! A denied call does not make the agent fail, so each test looks at what the command did.

use std::fs;
use std::os::unix::fs::symlink;

use end_to_end::rigs::agent::{Dsh, DshSession, Script, ToolCall};
use end_to_end::{Console, Keys, Watch};
use protocol::{Outcome, Risk, Status};
use serde_json::json;

/// DSH's sandbox is on, and it asks before a call leaves it.
const SANDBOXED: &str = "workspace-write";
/// DSH has no sandbox, and asks nothing.
const UNGUARDED: &str = "danger-full-access";

fn console() -> Console {
    Console::with_home("the cönsole")
}

fn touch(file: &str) -> ToolCall {
    ToolCall::new("bash", json!({ "command": format!("touch {file}"), "description": "Touch" }))
}

/// The project is no repository, so the push fails and only the file tells that the call ran.
fn dangerous(file: &str) -> ToolCall {
    touch(&format!("{file}; git push --force"))
}

fn write(file: &str) -> ToolCall {
    ToolCall::new("write", json!({ "file_path": file, "content": "text" }))
}

/// The same call outside the sandbox, for which DSH raises its own prompt.
fn escalated(mut call: ToolCall) -> ToolCall {
    call.input["sandbox_permissions"] = UNGUARDED.into();
    call.input["justification"] = "It needs more".into();
    call
}

fn made(console: &Console) -> Vec<String> {
    let entries = fs::read_dir(console.project()).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

fn edit_patches(dsh: &Dsh<'_>, old: &str, new: &str) {
    let file = dsh.folder().join("cordis.patch.yml");
    let text = fs::read_to_string(&file).unwrap();
    assert!(text.contains(old), "{text}");
    fs::write(file, text.replace(old, new)).unwrap();
}

/// Which of three calls came as far as DSH's own card, which the headless profile lacks.
fn left_to_dsh(session: &DshSession) -> [bool; 3] {
    [0, 1, 2].map(|step| session.model.result(step).text.contains("no approval channel"))
}

fn outcomes(status: &Status) -> Vec<Outcome> {
    status.recent.iter().rev().map(|decision| decision.answer.outcome).collect()
}

#[test]
fn each_call_takes_one_gesture_and_an_interrupt_withdraws_the_last() {
    let console = console();
    let mut broker = console.broker();
    let script = Script::new([
        write("unasked"),
        escalated(touch("tapped")),
        escalated(write("denied")),
        escalated(dangerous("held")),
        dangerous("refused"),
        ToolCall::new("mcp__midi-console__ask_confirm", json!({ "question": "Go on?" })),
        dangerous("interrupted"),
    ]);
    let mut session = Dsh::set_up(&console).headless(SANDBOXED, script);

    let request = broker.wait_for_queue(1).remove(0);
    assert_eq!((request.summary.as_str(), request.risk), ("touch tapped", Risk::Normal));
    assert_eq!(request.origin.agent, "dsh");
    assert_eq!(request.origin.project, console.project().to_string_lossy());
    assert_eq!(made(&console), ["unasked"]);
    broker.tap();
    broker.no();
    assert_ne!(broker.wait_for_queue(1)[0].risk, Risk::Normal);
    broker.hold();
    broker.no();
    assert!(session.model.result(4).text.contains("denied this at the MIDI console"));
    assert_eq!(broker.wait_for_queue(1)[0].summary, "Go on?");
    broker.tap();
    assert!(session.model.result(5).text.contains("yes"));

    broker.wait_for_queue(1);
    session.interrupt();
    broker.wait_for_queue(0);
    session.finish();
    assert_eq!(outcomes(&broker.status()).last(), Some(&Outcome::Withdrawn));
    assert_eq!(made(&console), ["held", "tapped", "unasked"]);
}

#[test]
fn with_no_sandbox_a_hold_is_still_needed_and_a_stop_ends_every_turn() {
    let console = console();
    let mut broker = console.broker();
    let dsh = Dsh::set_up(&console);
    let script = Script::new([dangerous("held"), dangerous("stopped"), touch("later")]);
    let mut session = dsh.headless(UNGUARDED, script);
    broker.hold();
    broker.wait_for_queue(1);
    broker.slap();
    session.finish();
    assert_eq!(session.model.calls_made(), 2);

    let mut session = dsh.headless(UNGUARDED, Script::new([touch("latched"), touch("later")]));
    session.finish();
    assert_eq!(session.model.calls_made(), 1);
    assert_eq!(made(&console), ["held"]);
}

#[test]
fn when_nobody_answers_or_the_broker_or_relay_is_gone_dsh_is_left_to_ask() {
    let console = console();
    let mut broker = console.broker();
    let dsh = Dsh::set_up(&console);
    edit_patches(&dsh, r#""dsh","#, r#""dsh","--timeout","1","#);
    let calls = [escalated(touch("prompted")), dangerous("dangerous"), write("ordinary")];
    let run = || {
        let mut session = dsh.headless(SANDBOXED, Script::new(calls.clone()));
        session.complete();
        left_to_dsh(&session)
    };
    let take_ordinary = || {
        assert_eq!(made(&console), ["ordinary"]);
        fs::remove_file(console.project().join("ordinary")).unwrap();
    };

    assert_eq!(run(), [true, true, false]);
    assert_eq!(outcomes(&broker.status())[..2], [Outcome::Timeout; 2]);
    take_ordinary();

    // With its program gone, nothing can start the broker again.
    let programs = console.home().path().join("bin");
    fs::remove_file(programs.join("keyboard-broker")).unwrap();
    broker.process.kill();
    assert_eq!(run(), [true, true, false]);
    assert!(console.try_status().is_err());
    take_ordinary();

    fs::remove_file(programs.join("hook-relay")).unwrap();
    assert_eq!(run(), [true; 3]);
    assert_eq!(made(&console), [""; 0]);
}

#[test]
fn a_relay_that_crashes_babbles_or_hangs_lets_nothing_through() {
    let console = console();
    let dsh = Dsh::set_up(&console);
    let relay = r#"#!/bin/sh
        case $(cat) in
            *crashed*) echo '{"decision": "allow"}'; exit 1 ;;
            *babbled*) echo '{"decision": "yes"}' ;;
            *pre-execute*hung*) exec tail -f /dev/null ;;
        esac"#;
    fs::write(console.home().path().join("bin/hook-relay"), relay).unwrap();
    edit_patches(&dsh, "timeoutMs: 120000", "timeoutMs: 2000");

    let script = Script::new(["crashed", "babbled", "hung"].map(write));
    let mut session = dsh.headless(SANDBOXED, script);
    session.complete();
    assert_eq!(left_to_dsh(&session), [true; 3]);
    assert_eq!(made(&console), [""; 0]);
}

#[test]
fn after_uninstall_the_files_are_as_they_were_and_dsh_starts() {
    let console = console();
    let dsh = Dsh::fresh(&console);
    let (link, file) = (dsh.folder().join("cordis.patch.yml"), console.root().join("dotfile.yml"));
    let theirs = "\u{feff}# Mine\r\n- id: tool-web # Offline\r\n  disabled: !!js Boolean(1)";
    fs::write(&file, theirs).unwrap();
    symlink(&file, &link).unwrap();
    let in_order = |output: String, first: &str, second: &str| {
        assert!(output.find(first).unwrap() < output.find(second).unwrap(), "{output}");
    };

    in_order(dsh.run_console(&["setup"]).success(), "midi-console.mjs", "cordis.patch.yml");
    let installed = fs::read_to_string(&file).unwrap();
    assert!(installed.starts_with(theirs) && installed.ends_with("end\r\n"), "{installed}");
    assert_eq!(dsh.run_console(&["setup"]).success().matches("up to date").count(), 2);

    let output = dsh.run_console(&["hooks", "uninstall", "dsh"]).success();
    in_order(output, "cordis.patch.yml", "midi-console.mjs");
    assert_eq!(fs::read_to_string(&file).unwrap(), theirs);
    assert!(link.is_symlink() && !dsh.folder().join("midi-console.mjs").exists());
    dsh.headless(UNGUARDED, Script::new([dangerous("unguarded")])).complete();
    assert_eq!(made(&console), ["unguarded"]);
}
