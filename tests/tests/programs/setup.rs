//! `setup`, `hooks` and the commands that control the broker.

use std::fs;
use std::path::{Path, PathBuf};

use end_to_end::{Console, Finished, Hook, Keys, Program, Watch};
use protocol::{Outcome, Request};
use serde_json::Value;
use support::home::HomeFiles;
use support::latch;

const THEIRS: &str = r#"{
    "model": "opus",
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
        ],
        "SessionEnd": []
    },
    "env": {"NAME": "caf\u00e9 小鳄鱼"}
}"#;

fn settings_file(console: &Console) -> PathBuf {
    console.claude_folder().join("settings.json")
}

fn with_settings(bytes: impl AsRef<[u8]>) -> (Console, PathBuf) {
    let console = Console::with_home("my console");
    let file = settings_file(&console);
    fs::create_dir(console.claude_folder()).unwrap();
    fs::write(&file, bytes).unwrap();
    (console, file)
}

fn json(file: &Path) -> Value {
    serde_json::from_str(&support::text_file::read(file).unwrap()).unwrap()
}

fn files_in(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn setup_installs_a_hook_that_works_and_starts_nothing() {
    let (console, file) = with_settings(THEIRS);
    let said = console.run(&["setup"]).success();
    assert!(said.contains("Keyboard:") && said.contains("Next:"), "{said}");
    assert!(console.home().settings_file().exists() && console.try_status().is_err());

    let settings = json(&file);
    assert_eq!(
        Vec::from_iter(settings.as_object().unwrap().keys()),
        ["model", "hooks", "env", "permissions"]
    );
    assert_eq!(settings["hooks"].as_object().unwrap().len(), 13);
    assert_eq!(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"], "lint");

    let hook = &settings["hooks"]["PermissionRequest"][0]["hooks"][0];
    assert!(hook["timeout"].as_u64().unwrap() > Request::DEFAULT_TIMEOUT.as_secs());
    let relay = Path::new(hook["command"].as_str().unwrap());
    assert!(!relay.with_file_name(".fingerprint").exists(), "{relay:?} is in a build folder");

    let mut broker = console.broker();
    let mut command = console.configured(hook);
    let hook = Hook::start(&mut command, console.call("touch a").permission_request().to_string());
    broker.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));
}

#[test]
fn the_last_words_are_that_codex_is_unguarded_until_its_hooks_are_trusted() {
    let console = Console::new();
    fs::create_dir(console.user_folder().join(".codex")).unwrap();
    for command in [&["setup"][..], &["hooks", "install"]] {
        let said = console.run(command).success();
        let last = said.lines().last().unwrap();
        assert!(last.starts_with("Codex is unguarded until you trust"), "{said}");
        assert!(!said.contains("Start a new Codex session"), "{said}");
    }
}

#[test]
fn a_second_run_changes_nothing() {
    let (console, file) = with_settings(THEIRS);
    console.run(&["setup"]).success();
    console.write_settings("# mine\n");
    let state = || (fs::read(&file).unwrap(), files_in(&console.claude_folder()));
    let before = state();
    let said = console.run(&["setup"]).success();
    assert!(said.contains("up to date") && !said.contains("Copied"), "{said}");
    assert_eq!(state(), before);
    assert_eq!(fs::read_to_string(console.home().settings_file()).unwrap(), "# mine\n");
}

#[test]
fn a_dry_run_shows_the_change_and_writes_nothing() {
    let (console, file) = with_settings(THEIRS);
    let said = console.run(&["setup", "--dry-run"]).success();
    assert!(
        said.lines().any(|line| line.starts_with('+') && line.contains("hook-relay")),
        "{said}"
    );
    assert_eq!(fs::read_to_string(file).unwrap(), THEIRS);
    assert!(files_in(&console.claude_folder()) == 1 && !console.home().path().exists());
}

#[test]
fn a_dry_run_shows_nothing_of_other_servers() {
    let theirs = serde_json::json!({"mcpServers": {"theirs": {"args": ["letmein"]}}});
    for text in [format!("{theirs}"), format!("{theirs:#}")] {
        let (console, _) = with_settings(THEIRS);
        fs::write(console.claude_folder().join(".claude.json"), text).unwrap();
        let said = console.run(&["setup", "--dry-run"]).success();
        assert!(said.contains("mcp-stdio") && !said.contains("letmein"), "{said}");
    }
}

#[test]
fn uninstall_gives_back_the_bytes_however_the_file_was_saved() {
    let notepad = format!("\u{feff}{}", THEIRS.replace('\n', "\r\n"));
    let utf16 = notepad.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [THEIRS, &notepad, r#"{"a":1,"hooks":{}}"#, "{}", "{}\n", ""];
    let (console, file) = with_settings("");
    for original in texts.map(Vec::from).into_iter().chain([utf16]) {
        fs::write(&file, &original).unwrap();
        let said = console.run(&["hooks", "install"]).success();
        let backup = said.lines().find_map(|line| line.strip_prefix("  Backup: ")).unwrap();
        assert_eq!(fs::read(backup).unwrap(), original);
        assert!(json(&file)["hooks"]["SessionStart"].is_array());
        assert!(fs::read(&file).unwrap().starts_with(&original[..original.len().min(1)]));
        let text = support::text_file::read(&file).unwrap();
        assert!(!text.contains('\r') || !text.replace("\r\n", "").contains('\n'), "{text:?}");

        console.run(&["hooks", "uninstall"]).success();
        assert_eq!(fs::read(&file).unwrap(), original);
    }
}

#[test]
fn uninstall_keeps_later_edits() {
    let (console, file) = with_settings("{\n  \"model\": \"opus\"\n}\n");
    console.run(&["hooks", "install", "claude"]).success();
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("opus", "haiku")).unwrap();
    console.run(&["hooks", "uninstall", "claude"]).success();
    assert_eq!(fs::read_to_string(&file).unwrap(), "{\n  \"model\": \"haiku\"\n}\n");
}

#[test]
fn an_agent_that_is_named_gets_a_file_which_uninstall_removes() {
    let console = Console::new();
    let mut install = console.command(Program::Console);
    let unnamed = Finished::run(install.env("PATH", console.bin()).args(["hooks", "install"]));
    assert!(unnamed.failure().contains("hooks install claude"));
    console.run(&["hooks", "install", "claude"]).success();
    assert!(json(&settings_file(&console))["hooks"].is_object());
    let said = console.run(&["hooks", "uninstall"]).success();
    assert!(!settings_file(&console).exists());
    assert!(said.lines().all(|it| it.contains("Claude Code") || it.contains("Backup")), "{said}");
    let again = console.run(&["hooks", "uninstall"]).success();
    assert_eq!(again.trim_end(), "Nothing of ours is installed for any agent.");
}

#[test]
fn a_broken_file_is_left_alone_with_its_line_named() {
    let broken = "{\n  \"model\": \"opus\"\n  \"env\": {}\n}\n";
    let (console, file) = with_settings(broken);
    for command in [&["setup"][..], &["hooks", "uninstall"]] {
        let said = console.run(command).failure();
        assert!(said.contains("settings.json was left alone") && said.contains("line 3"), "{said}");
    }
    assert_eq!(fs::read_to_string(file).unwrap(), broken);
    assert_eq!(files_in(&console.claude_folder()), 1);
}

#[test]
fn hooks_that_are_switched_off_get_a_warning() {
    let (console, _) = with_settings(r#"{"disableAllHooks": true}"#);
    assert!(console.run(&["hooks", "install"]).stderr.contains("disableAllHooks"));
}

#[cfg(unix)]
#[test]
fn a_link_and_the_mode_of_its_file_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (console, link) = with_settings(THEIRS);
    let real = console.user_folder().join("dotfile.json");
    fs::rename(&link, &real).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("../dotfile.json", &link).unwrap();
    console.run(&["hooks", "install"]).success();
    assert!(link.is_symlink() && json(&real)["hooks"]["SessionStart"].is_array());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn stop_needs_no_broker_and_status_says_that_it_is_latched() {
    let console = Console::new();
    assert!(console.run(&["status", "--json"]).failure().contains("no broker is running"));
    console.run(&["stop"]).success();
    assert!(console.run(&["status", "--json"]).failure().contains("latched on disk"));
    assert_eq!(console.relay(&console.call("ls").pre_tool_use()).reply().decision(), Some("deny"));
}

#[cfg(unix)]
#[test]
fn stop_and_quit_work_on_a_frozen_broker() {
    use rustix::process::{Pid, Signal, kill_process};

    let console = Console::new();
    let mut broker = console.broker();
    kill_process(Pid::from_raw(broker.process.pid() as i32).unwrap(), Signal::STOP).unwrap();
    assert!(console.run(&["stop"]).success().contains("latched on disk"));
    assert!(console.run(&["quit"]).success().contains("still latched"));
    assert!(!broker.process.is_running() && latch::is_set(console.home()));
}

#[test]
fn quit_hands_requests_back_and_restart_keeps_the_options() {
    let console = Console::new();
    let broker = console.broker_with(&["--profile", "nanokey2"]);
    let asked = console.ask(Request::new("test", "Go?"));
    console.wait_for_queue(1);
    assert!(console.run(&["status"]).success().contains("Go?"));

    console.run(&["restart", "--profile", "no-such.json"]).failure();
    assert_eq!(console.status().queue.len(), 1, "a mistake must not cost the running broker");

    console.run(&["restart"]).success();
    assert_eq!(asked.answer().outcome, Outcome::HandedBack);
    let restarted = console.status().broker;
    assert_ne!(restarted.pid, broker.process.pid());
    assert_eq!(restarted.options, ["--profile", "nanokey2"]);

    console.run(&["quit"]).success();
    assert!(console.try_status().is_err());
    assert!(console.run(&["quit"]).success().contains("No broker"));
}

#[test]
fn a_forwarded_broker_is_never_ended_or_stood_in_for() {
    let (there, here) = (Console::new(), Console::new());
    let socket = protocol::transport::address(there.home());
    let run = |command| here.run(&["--socket", socket.to_str().unwrap(), command]);
    assert!(run("stop").failure().contains("NOT stopped") && !latch::is_set(here.home()));
    assert!(run("setup").success().contains("Keyboard: the one behind"));

    let mut broker = there.broker();
    assert!(run("quit").failure().contains("its own machine"));
    assert!(run("restart").failure().contains("its own machine"));
    run("stop").success();
    assert!(there.status().estop);

    broker.process.kill();
    let call = here.call("ls").pre_tool_use().to_string();
    assert!(here.relay_with(&["--socket", socket.to_str().unwrap()], call).reply().ends_turn());
    assert!(!latch::is_set(here.home()) && there.try_status().is_err());
}

#[test]
fn audit_lists_a_decision_and_names_a_changed_line() {
    let console = Console::new();
    let mut broker = console.broker();
    let asked = console.ask(Request::new("test", "echo one\necho two"));
    broker.tap();
    assert!(asked.answer().is_yes());
    let listed = console.run(&["audit", "list"]).success();
    assert!(listed.contains("tap, unverified") && listed.contains(r"one\necho two"), "{listed}");
    assert!(console.run(&["audit"]).success().contains("intact"));

    let log = console.home().audit_file();
    fs::write(&log, fs::read_to_string(&log).unwrap().replace("two", "six")).unwrap();
    assert!(console.run(&["audit"]).failure().contains("line 1 was changed"));
}

#[test]
fn setup_warns_of_a_stop_that_was_left_latched() {
    let console = Console::new();
    assert!(!console.run(&["setup"]).stderr.contains("emergency stop"));
    console.run(&["stop"]).success();
    assert!(console.run(&["setup"]).stderr.contains("emergency stop is latched"));
}
