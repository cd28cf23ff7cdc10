//! The real Codex, with the hooks and the MCP server that `midi-console setup` installs.
//!
//! A denied call does not make the agent fail, so each test looks at what the command did.

use std::fs;
use std::os::unix::fs::symlink;

use end_to_end::rigs::agent::{Claude, Codex, Script, ToolCall};
use end_to_end::{Console, Keys, Watch};
use protocol::{Outcome, Risk, Status};
use serde_json::json;

/// Dangerous, yet inside Codex's own sandbox, which would run it unasked.
const DANGEROUS: &str = "touch pushing && git push --force origin main";
const DANGEROUS_RAN: &str = "pushing";

fn console() -> Console {
    Console::with_home("Zoë's R&D $home")
}

fn made(console: &Console, file: &str) -> bool {
    console.project().join(file).exists()
}

fn outcomes(status: &Status) -> Vec<Outcome> {
    status.recent.iter().rev().map(|decision| decision.answer.outcome).collect()
}

#[test]
fn a_tap_allows_a_left_key_denies_and_one_hold_settles_a_dangerous_call_and_its_prompt() {
    let console = console();
    let mut broker = console.broker();
    let asking = ["touch allowed", "touch denied", DANGEROUS].map(Codex::asking);
    let script = Script::new([Codex::unasked("touch unasked")].into_iter().chain(asking));
    let mut session = Codex::set_up(&console).headless(script);

    let request = broker.wait_for_queue(1).remove(0);
    assert_eq!((request.summary.as_str(), request.risk), ("touch allowed", Risk::Normal));
    assert_eq!(request.origin.agent, "codex");
    assert!(made(&console, "unasked") && !made(&console, "allowed"));
    broker.tap();
    broker.no();

    let request = broker.wait_for_queue(1).remove(0);
    assert_eq!(request.risk, Risk::Dangerous);
    broker.tap();
    assert_eq!(broker.wait_for_queue(1)[0].id, request.id, "a tap answered it");
    assert!(!made(&console, DANGEROUS_RAN));
    broker.hold();

    session.complete();
    assert!(made(&console, "allowed") && !made(&console, "denied"));
    assert!(made(&console, DANGEROUS_RAN), "{:?}", session.model.result(3));
    assert!(session.model.result(2).text.contains("console"));
    // The last is the prompt, which the hold before it settled.
    let expected = [Outcome::Yes, Outcome::No, Outcome::Yes, Outcome::Yes];
    assert_eq!(outcomes(&broker.status()), expected);
}

#[test]
fn a_patch_to_a_protected_file_takes_a_hold() {
    let console = console();
    let mut broker = console.broker();
    let script = Script::new(["notes.txt", ".mcp.json", ".mcp.json"].map(Codex::new_file));
    let mut session = Codex::set_up(&console).headless(script);

    let request = broker.wait_for_queue(1).remove(0);
    assert_eq!(request.risk, Risk::Dangerous);
    assert!(request.summary.contains(".mcp.json") && made(&console, "notes.txt"), "{request:?}");
    broker.no();
    broker.wait_for_queue(1);
    assert!(!made(&console, ".mcp.json"));
    broker.hold();
    session.complete();
    assert!(made(&console, ".mcp.json"), "{:?}", session.model.result(2));
}

#[test]
fn an_mcp_question_takes_one_tap() {
    let console = console();
    let mut broker = console.broker();
    let codex = Codex::set_up(&console);
    // Otherwise the first turn does not wait for the server, which a busy machine starts late.
    let config = fs::read_to_string(codex.config_file()).unwrap();
    let waited_for = "required = true\nstartup_timeout_sec = 90\ntool_timeout_sec";
    fs::write(codex.config_file(), config.replace("tool_timeout_sec", waited_for)).unwrap();
    let question = ToolCall::new("mcp__midi_console__ask_confirm", json!({"question": "Ship it?"}));
    let mut session = codex.headless(Script::new([question]));

    assert_eq!(broker.wait_for_queue(1)[0].summary, "Ship it?");
    broker.tap();
    session.complete();
    let result = session.model.result(0).text;
    assert!(result.replace('\\', "").contains(r#""answer":"yes""#), "{result}");
}

#[test]
fn when_nobody_answers_nothing_runs() {
    let console = console();
    let broker = console.broker();
    let codex = Codex::fresh(&console);
    codex.midi_console(&["setup"]).success();
    codex.add_relay_options("--timeout 1");
    codex.trust_hooks();

    let script = Script::new([Codex::unasked(DANGEROUS), Codex::asking("touch marker")]);
    let mut session = codex.headless(script);
    session.complete();
    assert_eq!(outcomes(&broker.status()), [Outcome::Timeout; 2]);
    assert!(!made(&console, DANGEROUS_RAN) && !made(&console, "marker"));
    assert!(session.model.result(0).text.contains("hold a white right-half key"));
}

#[test]
fn a_grant_does_not_cover_a_push_from_another_working_folder() {
    let console = Console::with_a_commit_on("fix");
    console.git("worktree add -b main other");
    let mut broker = console.broker();
    let mut elsewhere = Codex::unasked("git push origin HEAD");
    elsewhere.input["workdir"] = json!(console.project().join("other"));
    let script = Script::new([Codex::unasked("git push origin fix"), elsewhere]);
    let mut session = Codex::set_up(&console).headless(script);

    broker.hold();
    broker.wait_for("the grant", |status| status.sessions[0].grants.len() == 1);
    broker.no();
    session.complete();
    assert_eq!(outcomes(&broker.status()), [Outcome::Yes, Outcome::No]);
}

#[test]
fn after_the_broker_dies_normal_calls_run_and_dangerous_ones_do_not() {
    let console = console();
    let mut broker = console.broker();
    let script = Script::new([DANGEROUS, "touch marker", DANGEROUS].map(Codex::unasked));
    let mut session = Codex::set_up(&console).headless(script);

    broker.wait_for_queue(1);
    broker.process.kill();
    session.complete();
    assert_eq!(console.wait_for_audit()[0]["outcome"], "no_input", "a new broker answers");
    assert!(made(&console, "marker") && !made(&console, DANGEROUS_RAN));
}

#[test]
fn with_the_relay_missing_nothing_runs_until_its_hooks_are_removed() {
    let console = console();
    let codex = Codex::set_up(&console);
    fs::remove_dir_all(console.home().path().join("bin")).unwrap();
    let script = Script::new([Codex::unasked("touch marker"), Codex::new_file("patched")]);

    codex.headless(script.clone()).complete();
    assert!(!made(&console, "marker") && !made(&console, "patched"));

    fs::write(codex.hooks_file(), "{}").unwrap();
    codex.headless(script).complete();
    assert!(made(&console, "marker") && made(&console, "patched"));
}

#[test]
fn setup_says_that_codex_is_unguarded_only_while_trust_is_missing() {
    let console = console();
    let codex = Codex::fresh(&console);
    let warns = || codex.midi_console(&["setup"]).success().contains("Codex is unguarded");
    assert!(warns());
    codex.trust_hooks();
    assert!(!warns());

    // Trusted hooks that do not block on failure, as an earlier release wrote them.
    let console = self::console();
    let codex = Codex::fresh(&console);
    codex.midi_console(&["setup"]).success();
    let hooks = fs::read_to_string(codex.hooks_file()).unwrap();
    fs::write(codex.hooks_file(), hooks.replace("\"block\"", "\"continue\"")).unwrap();
    codex.trust_hooks();
    assert!(codex.under_console(&["doctor"]).failure().contains("run `midi-console setup`"));
    assert!(codex.midi_console(&["setup"]).success().contains("Codex is unguarded"));
    assert!(codex.under_console(&["doctor"]).failure().contains("skips 2 of our"));
}

#[test]
fn a_network_prompt_shows_its_target_and_is_not_settled_by_the_hold_before_it() {
    let console = console();
    let mut broker = console.broker();
    let codex = Codex::set_up(&console);
    let config = fs::read_to_string(codex.config_file()).unwrap();
    let online = "sandbox_workspace_write.network_access = true";
    fs::write(codex.config_file(), format!("{online}\n{config}")).unwrap();
    // Codex asks about a host only where an administrator has turned its proxy on.
    let managed = console.root().join("etc/codex");
    fs::create_dir_all(&managed).unwrap();
    fs::write(managed.join("requirements.toml"), "experimental_network.enabled = true").unwrap();
    // Git asks Codex's proxy, and the sandbox has no network behind that.
    let command = "git ls-remote http://registry.example.invalid/a; git push --force nowhere";
    let session = codex.interactive(Script::new([Codex::unasked(command)]));

    assert_eq!(broker.wait_for_queue(1)[0].summary, command);
    broker.hold();
    let prompt = broker.wait_for_queue(1).remove(0);
    assert!(prompt.summary.starts_with(command), "{prompt:?}");
    assert!(
        prompt.summary.ends_with("network access to http://registry.example.invalid:80"),
        "{prompt:?}"
    );
    broker.no();
    assert!(
        session.model.result(0).text.contains("denied this at the MIDI console"),
        "{:?}",
        session.model.result(0)
    );
    assert_eq!(outcomes(&broker.status()), [Outcome::Yes, Outcome::No]);
}

#[test]
fn a_stop_denies_every_call_until_a_hold_clears_it() {
    let console = console();
    let mut broker = console.broker();
    let codex = Codex::set_up(&console);
    let calls =
        [Codex::asking("touch first"), Codex::unasked("touch second"), Codex::new_file("third")];
    let mut session = codex.headless(Script::new(calls));

    broker.wait_for_queue(1);
    broker.slap();
    session.complete();
    assert!(!["first", "second", "third"].iter().any(|file| made(&console, file)));
    assert!(session.model.result(1).text.contains("emergency stop"));

    broker.hold();
    codex.headless(Script::new([Codex::unasked("touch later")])).complete();
    assert!(made(&console, "later"));
}

#[test]
fn after_the_review_a_hand_back_opens_the_dialog_and_escape_clears_the_queue() {
    let console = console();
    let mut broker = console.broker();
    let codex = Codex::fresh(&console);
    assert!(codex.midi_console(&["setup"]).success().contains("trust"));
    let script = Script::new(["touch approved", "touch cancelled"].map(Codex::asking));
    let session = codex.interactive(script);

    session.trust_all_hooks();

    broker.wait_for_phase(protocol::status::Phase::Ready);
    session.terminal.wait_for_text("Waiting for the MIDI console");
    // The pitch strip, fully down and let go.
    broker.send(&[0xe0, 0, 0, 0xe0, 0, 0x40]);
    session.wait_for_dialog();
    assert!(!made(&console, "approved"));
    session.answer_yes();

    assert_eq!(broker.wait_for_queue(1)[0].summary, "touch cancelled");
    session.terminal.wait_for_text("Waiting for the MIDI console");
    session.terminal.send_keys(&["Escape"]);
    broker.wait_for_queue(0);
    assert_eq!(outcomes(&broker.status()).last(), Some(&Outcome::Withdrawn));
    assert!(made(&console, "approved") && !made(&console, "cancelled"));
}

#[test]
fn claude_code_and_codex_waiting_at_once_get_one_answer_each_in_order() {
    let console = console();
    let mut broker = console.broker();
    let (claude, codex) = (Claude::set_up(&console), Codex::set_up(&console));
    let mut first = claude.headless("manual", Script::bash(["touch first"]));
    broker.wait_for_queue(1);
    let mut second = codex.headless(Script::new([Codex::asking("touch second")]));
    let queue = broker.wait_for_queue(2);
    assert_eq!([&queue[0].summary, &queue[1].summary], ["touch first", "touch second"]);

    broker.no();
    assert_eq!(broker.wait_for_queue(1)[0].id, queue[1].id);
    broker.tap();
    first.complete();
    second.complete();
    assert!(!made(&console, "first") && made(&console, "second"));
}

#[test]
fn setup_leaves_trust_to_the_person_and_uninstall_gives_back_their_files() {
    let console = console();
    let codex = Codex::fresh(&console);
    let config = fs::read_to_string(codex.config_file()).unwrap();
    let config = format!("\u{feff}{}", config.trim_end().replace('\n', "\r\n"));
    let hooks =
        r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    let dotfile = console.user_folder().join("hooks.json");
    fs::write(codex.config_file(), &config).unwrap();
    fs::write(&dotfile, hooks).unwrap();
    symlink(&dotfile, codex.hooks_file()).unwrap();
    let files = || [codex.config_file(), dotfile.clone()].map(|it| fs::read_to_string(it).unwrap());

    codex.midi_console(&["setup"]).success();
    let installed = files();
    assert!(installed[0].starts_with(&config) && codex.hooks_file().is_symlink());
    codex.midi_console(&["setup"]).success();
    assert_eq!(files(), installed);

    let listed = codex.list_hooks();
    let loaded = listed["hooks"].as_array().unwrap();
    assert_eq!(loaded.len(), 9, "{listed:#}");
    assert!(loaded.iter().all(|hook| hook["trustStatus"] == "untrusted"), "{listed:#}");
    assert_eq!([&listed["warnings"], &listed["errors"]], [&json!([]); 2]);

    codex.midi_console(&["hooks", "uninstall"]).success();
    assert_eq!(files(), [config, hooks.into()]);
    let mut session = codex.headless(Script::new([Codex::unasked(DANGEROUS)]));
    session.complete();
    assert!(made(&console, DANGEROUS_RAN), "{:?}", session.model.result(0));
}

#[test]
fn setup_warns_of_a_hooks_file_that_codex_cannot_read() {
    let console = console();
    let codex = Codex::fresh(&console);
    fs::write(codex.hooks_file(), "\u{feff}{}\r\n").unwrap();
    let said = codex.midi_console(&["setup"]);
    assert!(said.to_string().contains("byte-order mark"), "{said}");
    assert_eq!(codex.list_hooks()["hooks"], json!([]));
}
