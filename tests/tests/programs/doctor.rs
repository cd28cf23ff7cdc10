//! `midi-console doctor`, on set-ups that work and set-ups that are broken.

use std::fs;
use std::process::Command;

use end_to_end::{Console, Finished, Program, Running, Watch};
use protocol::{Outcome, Request};
use serde_json::{Value, json};
use support::home::HomeFiles;

/// With an empty `PATH`, so that none of this machine's own agents is found.
fn command(console: &Console, args: &[&str]) -> Command {
    let mut command = console.command(Program::Console);
    command.env("PATH", console.bin()).args(args);
    command
}

fn doctor(console: &Console) -> Finished {
    Finished::run(&mut command(console, &["doctor"]))
}

fn set_up() -> Console {
    let console = Console::with_home("Zoë's console");
    console.run(&["hooks", "install", "claude"]).success();
    console
}

#[track_caller]
fn assert_line(report: &str, mark: &str, words: &[&str]) {
    let fits = |line: &str| line.starts_with(mark) && words.iter().all(|it| line.contains(it));
    assert!(report.lines().any(fits), "no {mark} line with {words:?} in:\n{report}");
}

#[test]
fn a_working_console_passes_with_no_key_and_other_requests_keep_waiting() {
    let console = set_up();
    console.write_settings("[sound]\nfeedback = \"midi\"\nmidi_port = \"no such synthesizer\"\n");
    let broker = console.broker();
    let _other = console.ask(Request::new("script", "Go on?"));
    let waiting = broker.wait_for_queue(1)[0].id;

    let mut with_sound = command(&console, &["doctor"]);
    let report = Finished::run(with_sound.env_remove(support::environment::NO_DESKTOP)).success();
    assert_line(&report, "warn", &["Sound", "silent"]);
    assert_line(&report, "warn", &["Keyboard", "unverified"]);
    assert_line(&report, "ok", &["Claude Code", "hooks in"]);
    assert_line(&report, "ok", &["Round trip", "denied"]);

    assert_eq!(broker.wait_for_queue(1)[0].id, waiting);
    let status = broker.status();
    assert_eq!(status.recent[0].answer.outcome, Outcome::No);
    assert!(status.sessions.iter().all(|it| !it.origin.session.starts_with("doctor")));
}

#[test]
fn each_fault_at_the_desk_fails_with_its_fix() {
    let console = set_up();
    console.write_settings("[keyboard]\nstop_keys = \"many\"\n");
    assert_line(&doctor(&console).failure(), "FAIL", &["Settings", "line 2"]);

    console.write_settings("version = 1");
    let report = doctor(&console).failure();
    assert_line(&report, "ok", &["Broker", "started just now"]);
    assert_line(&report, "FAIL", &["Keyboard", "plug one in"]);
    assert_line(&report, "ok", &["Round trip", "unanswered"]);

    console.run(&["quit"]).success();
    fs::remove_file(console.home().audit_file()).unwrap();
    fs::create_dir(console.home().audit_file()).unwrap();
    let _broker = console.broker();
    console.run(&["pause"]).success();
    console.run(&["stop"]).success();
    let report = Finished::run(&mut command(&console, &["doctor", "--live"])).failure();
    assert_line(&report, "FAIL", &["Keyboard", "midi-console resume"]);
    assert_line(&report, "FAIL", &["Stop", "hold a yes key"]);
    assert_line(&report, "FAIL", &["Audit log", "no yes will count"]);
    assert_line(&report, "warn", &["Live", "not tried"]);
}

#[test]
fn settings_for_a_misspelt_agent_fail() {
    let console = set_up();
    console.write_settings("[agents.claude-code]\nforce_ask = false\n");
    assert_line(&doctor(&console).failure(), "FAIL", &["[agents.claude-code]", "write claude,"]);
}

#[test]
fn hooks_that_would_guard_nothing_fail_with_their_fix() {
    let console = set_up();
    let _broker = console.broker();
    let file = console.claude_folder().join("settings.json");
    let good = fs::read_to_string(&file).unwrap();
    for (text, words) in [
        ("{}".to_owned(), ["not installed", "hooks install claude"]),
        ("{,}".to_owned(), ["line 1", "correct the file"]),
        (good.replace("86400", "5"), ["out of date", "midi-console setup"]),
        (good.replace("onFailure", "unknown"), ["out of date", "midi-console setup"]),
        (good.replace("PreSkillShellCommand", "Other"), ["out of date", "midi-console setup"]),
        (good.replacen('{', "{\"disableAllHooks\": true,", 1), ["disableAllHooks", "remove it"]),
    ] {
        fs::write(&file, &text).unwrap();
        assert_line(&doctor(&console).failure(), "FAIL", &words);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn a_project_that_switches_hooks_off_is_named_from_any_folder() {
    let console = set_up();
    let _broker = console.broker();
    let folder = console.project().join(".claude");
    let (shared, local) = (folder.join("settings.json"), folder.join("settings.local.json"));
    let below = console.project().join("src");
    for made in [&folder, &below, &console.project().join(".git")] {
        fs::create_dir(made).unwrap();
    }
    let doctor_in = |folder| Finished::run(command(&console, &["doctor"]).current_dir(folder));
    let set = |file, is_off: bool| fs::write(file, json!({"disableAllHooks": is_off}).to_string());

    set(&shared, true).unwrap();
    let words = ["disableAllHooks", shared.to_str().unwrap()];
    assert_line(&doctor(&console).failure(), "FAIL", &words);
    assert_line(&doctor_in(below).failure(), "FAIL", &words);
    assert!(console.run(&["setup"]).stderr.contains(words[1]));

    let state_file = console.claude_folder().join(".claude.json");
    let mut state: Value = serde_json::from_slice(&fs::read(&state_file).unwrap()).unwrap();
    state["projects"] = json!({console.project().to_str().unwrap(): {}});
    fs::write(state_file, state.to_string()).unwrap();
    assert_line(&doctor_in(console.user_folder()).failure(), "FAIL", &words);

    set(&local, false).unwrap();
    doctor(&console).success();
    set(&local, true).unwrap();
    assert_line(&doctor(&console).failure(), "FAIL", &[local.to_str().unwrap()]);
}

#[test]
fn agents_with_plugins_are_checked_like_any_other() {
    for (agent, title) in [("dsh", "DSH"), ("hermes", "Hermes")] {
        let console = Console::new();
        let _broker = console.broker();
        console.run(&["hooks", "install", agent]).success();
        assert_line(&doctor(&console).success(), "ok", &[title, "MCP server"]);
        fs::remove_dir_all(console.user_folder().join(format!(".{agent}"))).unwrap();
        // Any executable file of that name stands for the agent, since `doctor` does not run it.
        fs::copy(Program::Relay.path(), console.bin().join(agent)).unwrap();
        assert_line(&doctor(&console).failure(), "FAIL", &[title, "not installed"]);
    }
}

#[test]
fn a_relay_that_is_old_mute_or_gone_is_named() {
    let console = Console::new();
    let _broker = console.broker();
    let installed = |program: Program| console.bin().join(program.name());
    for program in Program::ALL {
        // Not `fs::copy`: a file that this process had open as another test forked cannot be run.
        Finished::run(console.scrubbed("cp").arg(program.path()).arg(installed(program))).success();
    }
    let run = |args: &[&str]| {
        let mut command = console.scrubbed(installed(Program::Console));
        command.env("PATH", console.bin()).arg("--home").arg(console.home().path());
        Finished::run(command.args(args))
    };
    run(&["hooks", "install", "claude"]).success();
    run(&["doctor"]).success();

    let relay = installed(Program::Relay);
    let old = "#!/bin/sh\n[ \"$1\" = --version ] && echo hook-relay 0.0.0 || read -r _\n";
    Running::start(console.scrubbed("tee").arg(&relay), old).finish().success();
    let report = run(&["doctor"]).failure();
    assert_line(&report, "FAIL", &["hook-relay is release 0.0.0", "setup"]);
    assert_line(&report, "FAIL", &["Round trip", "did not reach the broker"]);

    fs::remove_file(&relay).unwrap();
    assert_line(&run(&["doctor"]).failure(), "FAIL", &["cannot find hook-relay"]);
    assert_line(&doctor(&console).failure(), "FAIL", &["bin/hook-relay does not exist"]);
}

#[cfg(all(feature = "rigs", target_os = "linux"))]
mod real_agents {
    use end_to_end::Keys;
    use end_to_end::rigs::agent::{Claude, Codex, Script};

    use super::*;

    const ECHO: &str = "echo midi-console-doctor";

    #[test]
    fn live_passes_only_when_a_tap_lets_the_command_run() {
        let console = Console::new();
        let mut broker = console.broker();
        let claude = Claude::set_up(&console);
        for approves in [true, false] {
            let mut doctor = claude.under_console(&["doctor", "--live"], Script::bash([ECHO]));
            broker.wait_for("the echo", |it| it.queue.iter().any(|it| it.summary == ECHO));
            if approves {
                broker.tap();
                assert_line(&doctor.finish().success(), "ok", &["Live", "the command ran"]);
            } else {
                broker.no();
                assert_line(&doctor.finish().failure(), "FAIL", &["Live", "tap a yes key"]);
            }
        }
        let report = claude.under_console(&["doctor", "--live"], Script::default()).finish();
        assert_line(&report.failure(), "FAIL", &["Live", "no request came"]);
    }

    #[test]
    fn each_setting_that_makes_claude_code_skip_our_hooks_fails_with_its_file() {
        let managed = "etc/claude-code/managed-settings.json";
        for (file, key, value) in [
            ("project/.claude/settings.json", "disableAllHooks", json!(true)),
            (managed, "allowManagedHooksOnly", json!(true)),
            (managed, "strictPluginOnlyCustomization", json!(["hooks"])),
            ("etc/claude-code/managed-settings.d/10-hooks.json", "disableAllHooks", json!(true)),
        ] {
            let console = Console::new();
            let _broker = console.broker();
            let claude = Claude::set_up(&console);
            console.run(&["stop"]).success();
            write(&console, file, &json!({key: value}).to_string());

            claude.headless("acceptEdits", Script::bash(["touch unguarded"])).complete();
            assert!(console.project().join("unguarded").exists(), "{key} in {file}");
            let report = claude.under_console(&["doctor"], Script::default()).finish().failure();
            assert_line(&report, "FAIL", &[file, key]);
        }
    }

    #[test]
    fn each_setting_that_makes_codex_skip_our_hooks_fails_with_its_file() {
        for (file, text) in [
            ("project/.codex/config.toml", "features.hooks = false"),
            ("etc/codex/requirements.toml", "allow_managed_hooks_only = true"),
            ("etc/codex/managed_config.toml", "features.hooks = false"),
        ] {
            let console = Console::new();
            let _broker = console.broker();
            let codex = Codex::set_up(&console);
            console.run(&["stop"]).success();
            write(&console, file, text);

            codex.headless(Script::new([Codex::unasked("touch unguarded")])).complete();
            assert!(console.project().join("unguarded").exists(), "{file}");
            assert_line(&codex.under_console(&["doctor"]).failure(), "FAIL", &[file, "hooks"]);
        }
    }

    fn write(console: &Console, file: &str, text: &str) {
        let file = console.root().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    #[test]
    fn codex_is_asked_about_trust_and_its_settings_are_the_fallback() {
        let console = Console::new();
        let _broker = console.broker();
        let codex = Codex::fresh(&console);
        let without_codex =
            || Finished::run(command(&console, &["doctor"]).env("CODEX_HOME", codex.folder()));
        codex.midi_console(&["hooks", "install", "codex"]).success();
        assert_line(&without_codex().failure(), "FAIL", &["Codex", "records no trust"]);
        assert_line(&codex.under_console(&["doctor"]).failure(), "FAIL", &["Codex", "untrusted"]);

        codex.trust_hooks();
        assert_line(&codex.under_console(&["doctor"]).success(), "ok", &["trusts our hooks"]);
        assert_line(&without_codex().success(), "warn", &["Codex", "records trust"]);

        let config = fs::read_to_string(codex.config_file()).unwrap();
        fs::write(codex.config_file(), config.replacen("sha256:", "sha256:0", 1)).unwrap();
        assert_line(&codex.under_console(&["doctor"]).failure(), "FAIL", &["skips 1 of our"]);
        assert_line(&without_codex().failure(), "FAIL", &["Codex", "records no trust"]);
    }
}
