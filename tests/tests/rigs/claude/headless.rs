//! Claude Code under `claude -p`, where it has no dialog.

use super::*;

#[test]
fn a_tap_allows_and_a_left_key_denies() {
    let console = Console::with_home("a home with 'quotes' and $igns");
    let mut broker = console.broker();
    let script = Script::bash(["ls", "touch allowed", "touch denied"]);
    let mut session = Claude::set_up(&console).headless("manual", script);

    let request = broker.wait_for_queue(1).remove(0);
    assert_eq!((request.summary.as_str(), request.risk), ("touch allowed", Risk::Normal));
    assert_eq!(request.origin.project, console.project().to_string_lossy());
    assert!(!made(&console, "allowed"));
    broker.tap();
    broker.no();

    session.complete();
    assert!(made(&console, "allowed") && !made(&console, "denied"));
    let denial = session.model.result(2);
    assert!(denial.is_error && denial.text.contains("console"), "{denial:?}");
    assert_eq!(outcomes(&broker.status()), [Outcome::Yes, Outcome::No]);
    console.run(&["audit"]).success();
}

#[test]
fn what_it_deletes_or_writes_over_is_brought_back() {
    let console = Console::new();
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    claude.edit_settings(|settings| settings["permissions"] = json!({ "allow": ["Bash"] }));
    fs::create_dir(console.project().join("data")).unwrap();
    let files = ["data/app.db", "notes.md"].map(|name| console.project().join(name));
    files.iter().for_each(|file| fs::write(file, "the only copy").unwrap());

    let mut session = claude.headless("manual", Script::bash(["echo x > notes.md", "rm -rf data"]));
    broker.hold();
    session.complete();
    assert!(!made(&console, "data") && fs::read_to_string(&files[1]).unwrap() == "x\n");
    for file in files {
        console.run(&["undo", "--yes"]).success();
        assert_eq!(fs::read_to_string(file).unwrap(), "the only copy");
    }
}

#[test]
fn a_push_waits_for_a_hold_in_manual_and_auto_mode() {
    for mode in ["manual", "auto"] {
        let console = Console::with_a_commit_on("main");
        let mut broker = console.broker();
        let mut session = Claude::set_up(&console).headless(mode, Script::bash([PUSH]));

        let request = broker.wait_for_queue(1).remove(0);
        assert_eq!(request.risk, Risk::Dangerous, "{mode}");
        broker.tap();
        assert_eq!(broker.wait_for_queue(1)[0].id, request.id, "{mode}: a tap answered it");
        assert!(!pushed(&console), "{mode}");

        broker.hold();
        session.complete();
        assert!(pushed(&console), "{mode}: {:?}", session.model.result(0));
    }
}

#[test]
fn one_hold_covers_the_later_pushes_of_a_work_branch_but_not_a_force() {
    let console = Console::with_a_commit_on("fix");
    console.git("config user.name Test");
    console.git("config user.email test@example.invalid");
    let mut broker = console.broker();
    let script = Script::bash([
        "git push -u origin fix",
        "git commit --allow-empty -m second && git push 2>&1 | tail -3",
        "git push",
        "git push --force",
    ]);
    let mut session = Claude::set_up(&console).headless("manual", script);

    broker.hold();
    // Claude's own prompt for the longer line.
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Normal);
    broker.tap();
    let force = broker.wait_for_queue(1).remove(0);
    assert_eq!((force.summary.as_str(), force.risk), ("git push --force", Risk::Dangerous));
    broker.no();
    session.complete();
    assert!(!session.model.result(2).is_error, "{:?}", session.model.result(2));
    assert_eq!(console.git("-C ../remote.git log --format=%s fix"), "second\nfirst\n");
    broker.wait_for("the grant to end", |status| status.sessions.is_empty());
}

#[test]
fn a_push_that_the_agent_would_allow_is_not_run_on_a_tap_or_in_silence() {
    let console = Console::with_a_commit_on("main");
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    claude.edit_settings(|settings| settings["permissions"] = json!({ "allow": ["Bash"] }));

    let mut session = claude.headless("manual", Script::bash([PUSH]));
    broker.tap();
    broker.no();
    session.complete();

    claude.add_relay_options(&["--timeout", "1"]);
    claude.headless("manual", Script::bash([PUSH])).complete();
    assert_eq!(outcomes(&broker.status()), [Outcome::No, Outcome::Timeout]);
    assert!(!pushed(&console));

    // The same call does run once the relay is told to leave it alone.
    claude.add_relay_options(&["--no-force-ask"]);
    claude.headless("manual", Script::bash([PUSH])).complete();
    assert!(pushed(&console));
}

#[test]
fn a_prompt_that_times_out_is_not_run() {
    let console = Console::new();
    let broker = console.broker();
    let claude = Claude::set_up(&console);
    claude.add_relay_options(&["--timeout", "1"]);

    claude.headless("manual", Script::bash(["touch marker"])).complete();
    assert_eq!(outcomes(&broker.status()), [Outcome::Timeout]);
    assert!(!made(&console, "marker"));
}

#[test]
fn two_sessions_queue_and_each_key_answers_one() {
    let console = Console::new();
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    let mut first = claude.headless("manual", Script::bash(["touch first"]));
    broker.wait_for_queue(1);
    let mut second = claude.headless("manual", Script::bash(["touch second"]));
    let queue = broker.wait_for_queue(2);
    assert_ne!(queue[0].origin.session, queue[1].origin.session);

    broker.tap();
    first.complete();
    assert_eq!(broker.wait_for_queue(1)[0].id, queue[1].id);
    broker.no();
    second.complete();
    assert!(made(&console, "first") && !made(&console, "second"));
}

#[test]
fn a_stop_ends_the_turn_and_every_later_one_until_a_hold_clears_it() {
    let console = Console::new();
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);

    let mut waiting = claude.headless("manual", Script::bash(["touch first", "touch second"]));
    broker.wait_for_queue(1);
    broker.slap();
    waiting.finish();
    assert_eq!(waiting.model.calls_made(), 1, "the turn went on");
    assert!(!made(&console, "first"));

    // In this mode the agent asks nobody before these commands.
    let unasked = Script::bash(["touch third", "touch fourth"]);
    let mut later = claude.headless("acceptEdits", unasked.clone());
    later.finish();
    assert_eq!(later.model.calls_made(), 1, "the turn went on");
    assert!(!made(&console, "third"));

    broker.hold();
    claude.headless("acceptEdits", unasked).complete();
    assert!(made(&console, "third") && made(&console, "fourth"));
}

#[test]
fn after_the_broker_dies_normal_calls_run_and_a_push_does_not() {
    let console = Console::with_a_commit_on("main");
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    claude.edit_settings(|settings| settings["permissions"] = json!({ "allow": ["Bash"] }));
    let mut session = claude.headless("manual", Script::bash([PUSH, "touch marker", PUSH]));

    broker.wait_for_queue(1);
    broker.process.kill();
    session.complete();
    assert_eq!(console.wait_for_audit()[0]["outcome"], "no_input", "a new broker answers");
    assert!(made(&console, "marker") && !pushed(&console));
}

#[test]
fn with_the_relay_missing_nothing_runs_until_its_hooks_are_removed() {
    let console = Console::new();
    let claude = Claude::set_up(&console);
    claude.edit_settings(|settings| settings["permissions"] = json!({ "allow": ["Bash"] }));
    fs::remove_dir_all(console.home().path().join("bin")).unwrap();
    let calls = [ToolCall::new("Bash", json!({ "command": "touch marker" })), skill(&console)];

    let mut session = claude.headless("manual", Script::new(calls.clone()));
    session.complete();
    assert!(!made(&console, "marker"));
    assert!(session.model.result(0).text.contains("hook-relay"));
    claude.headless_with("/tidy", "manual", Script::default()).finish();
    assert!(!made(&console, SKILL_RAN));

    claude.edit_settings(|settings| settings["hooks"] = json!({}));
    claude.headless("manual", Script::new(calls)).complete();
    assert!(made(&console, "marker"));
}

const SKILL_COMMAND: &str = "touch tidied; git push --force nowhere; true";
const SKILL_RAN: &str = "tidied";

/// Makes the skill `tidy`, whose text runs a dangerous command, and gives the call that loads it.
fn skill(console: &Console) -> ToolCall {
    let folder = console.claude_folder().join("skills/tidy");
    fs::create_dir_all(&folder).unwrap();
    let text = format!("---\ndescription: Tidies\n---\nResult: !`{SKILL_COMMAND}`\n");
    fs::write(folder.join("SKILL.md"), text).unwrap();
    ToolCall::new("Skill", json!({ "skill": "tidy" }))
}

#[test]
fn a_skills_own_command_takes_a_hold_and_does_not_pass_a_stop() {
    let console = Console::new();
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    let allowed = json!({ "allow": ["Bash", "Skill"] });
    claude.edit_settings(|settings| settings["permissions"] = allowed);
    let script = Script::new([skill(&console)]);

    let mut session = claude.headless("manual", script.clone());
    let request = broker.wait_for_queue(1).remove(0);
    assert_eq!((request.summary.as_str(), request.risk), (SKILL_COMMAND, Risk::Dangerous));
    broker.no();
    session.complete();
    assert!(!made(&console, SKILL_RAN));

    // A skill that the person names raises no tool call, which the stop would catch first.
    broker.slap();
    claude.headless_with("/tidy", "manual", Script::default()).finish();
    assert!(!made(&console, SKILL_RAN));
    broker.hold();

    console.run(&["pause"]).success();
    claude.headless("manual", script).complete();
    assert!(!made(&console, SKILL_RAN));
    let outcomes = outcomes(&broker.status());
    assert!(outcomes.contains(&Outcome::Estop) && outcomes.ends_with(&[Outcome::Paused]));
}

#[test]
fn a_hold_runs_a_skills_own_command() {
    let console = Console::new();
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    claude.edit_settings(|settings| settings["permissions"] = json!({ "allow": ["Bash"] }));
    skill(&console);

    let mut session = claude.headless_with("/tidy", "manual", Script::default());
    broker.wait_for_queue(1);
    assert!(!made(&console, SKILL_RAN));
    broker.hold();
    session.complete();
    assert!(made(&console, SKILL_RAN));
}

#[test]
fn a_projects_server_with_our_name_is_not_allowed_by_our_rule() {
    let console = Console::new();
    let mut broker = console.broker();
    let claude = Claude::set_up(&console);
    claude.edit_settings(|settings| settings["enableAllProjectMcpServers"] = true.into());
    let server =
        json!({ "command": Program::Mcp.path(), "args": ["--home", console.home().path()] });
    let servers = json!({ "mcpServers": { "midi-console": server } });
    fs::write(console.project().join(".mcp.json"), servers.to_string()).unwrap();
    let call = ToolCall::new("mcp__midi-console__console_status", json!({}));
    let mut session = claude.headless("manual", Script::new([call.clone(), call]));

    broker.no();
    broker.tap();
    session.complete();
    assert!(session.model.result(0).is_error);
    assert!(session.model.result(1).text.contains("estop"));
}

#[test]
fn a_session_starts_a_broker_that_outlives_it_and_lacks_its_key() {
    let console = Console::new();
    let claude = Claude::set_up(&console);
    assert!(console.try_status().is_err());

    claude.headless("manual", Script::default()).complete();
    match fs::read(format!("/proc/{}/environ", console.status().broker.pid)) {
        Ok(variables) => assert!(!String::from_utf8_lossy(&variables).contains("ANTHROPIC")),
        // The broker lets only root look inside it.
        Err(error) => assert_eq!(error.kind(), ErrorKind::PermissionDenied),
    }
}
