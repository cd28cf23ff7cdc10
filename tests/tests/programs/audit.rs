//! The audit log and the stop latch, as the real programs keep them.

use std::fs;

use end_to_end::mcp::{self, Mcp};
use end_to_end::{ClaudeCall, Console, Keys, Program, Watch, wait_until};
use protocol::{Outcome, Request, text};
use serde_json::json;
use support::home::HomeFiles;
use support::latch;

fn wait_for_entries(console: &Console, count: usize) {
    wait_until("the log to be written", || {
        let head = fs::read_to_string(console.home().path().join("audit.head"));
        head.is_ok_and(|head| head.contains(&format!("\"seq\":{count},")))
    });
}

#[test]
fn a_yes_is_in_the_log_by_the_time_the_agent_hears_it() {
    let console = Console::new();
    let mut broker = console.broker();
    let call = console.call("GITHUB_TOKEN=hunter2hunter2 git push");
    let hook = console.relay(&call.pre_tool_use());
    broker.hold();
    assert_eq!(hook.reply().decision(), Some("allow"));

    let entry = &console.audit()[0];
    let expected = json!({
        "v": 1, "seq": 1, "event": "request", "outcome": "yes", "gesture": "hold", "risk": "dangerous",
        "input": {"name": "standard input", "verified": false}, "agent": "claude", "session": call.session,
        "summary": "GITHUB_TOKEN=*** git push",
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&entry[field], value, "{field}");
    }
    assert_eq!(entry["input_sha256"], text::sha256_hex(b"GITHUB_TOKEN=*** git push"));
    assert!(!entry.to_string().contains("hunter2"));
}

#[test]
fn only_the_screen_gets_a_secret() {
    let console = Console::new();
    let mut broker = console.broker();
    // Long, so that it is masked on a thread of its own.
    let command = format!("git push https://dana:letmein@a/b; rm -r letters #{}", "x".repeat(3000));
    let call = console.call(&command);
    let _first = console.relay(&call.pre_tool_use());
    broker.no();
    let _second = console.relay(&console.call(&command).pre_tool_use());
    let status = broker.wait_for("the second", |status| status.front.is_some());
    let front = status.front.unwrap();
    assert_eq!(front.summary, command);

    let mut mcp = Mcp::start(&mut console.command(Program::Mcp), mcp::OLD, json!({}));
    for shown in [
        console.run(&["status"]).success(),
        console.run(&["status", "--json"]).success(),
        mcp.call("console_status", json!({})).to_string(),
        console.wait_for_audit()[0].to_string(),
    ] {
        assert!(shown.contains("dana:***@a/b"), "{shown}");
        assert!(!shown.contains("letmein") && !shown.contains(&front.input_sha256), "{shown}");
    }
}

#[test]
fn twin_calls_with_no_ids_are_listed_apart_and_give_no_secret_away() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut call = console.call("git push https://dana:letmein@a/b").pre_tool_use();
    call.as_object_mut().unwrap().remove("tool_use_id");
    let refused = console.relay(&call);
    let front = broker.wait_for("the first", |status| status.front.is_some()).front.unwrap();
    broker.no();
    refused.reply();
    let approved = console.relay(&call);
    broker.hold();
    approved.reply();

    assert!(!json!(console.audit()).to_string().contains(&front.input_sha256));
    let listed = console.run(&["audit", "list"]).success();
    assert_eq!(listed.matches("dana:***").count(), 2, "{listed}");
}

#[test]
fn what_an_mcp_tool_writes_is_shown_but_not_logged() {
    let console = Console::new();
    let mut broker = console.broker();
    let input = json!({"path": "notes.txt", "content": "dear diary"});
    let call = ClaudeCall::new(&console.project(), "mcp__files__write_file", input);
    let _hook = console.relay(&call.permission_request());
    let front = broker.wait_for("the call", |status| status.front.is_some()).front.unwrap();
    assert!(front.summary.contains("dear diary"));
    broker.tap();
    let entry = console.wait_for_audit()[0].to_string();
    assert!(entry.contains("notes.txt") && !entry.contains("dear diary"), "{entry}");
}

#[test]
fn audit_lists_verifies_and_names_a_changed_line() {
    let console = Console::new();
    let mut broker = console.broker();
    let asked = console.ask(Request::new("test", "make install"));
    broker.no();
    asked.answer();
    broker.slap();
    broker.hold();
    let events: Vec<_> = console.audit().iter().map(|entry| entry["event"].clone()).collect();
    assert_eq!(events, ["request", "stop", "reset"]);
    assert!(console.run(&["audit", "list"]).success().contains("make install"));
    console.run(&["audit"]).success();

    let file = console.home().audit_file();
    let log = fs::read_to_string(&file).unwrap();
    fs::write(&file, log.replace("chord", "strip")).unwrap();
    assert!(console.run(&["audit"]).failure().contains("line 2"));
    fs::remove_file(&file).unwrap();
    assert!(console.run(&["audit"]).failure().contains("3 entries"));
}

#[test]
fn a_torn_line_is_reported_and_the_log_goes_on() {
    let console = Console::new();
    let mut broker = console.broker();
    broker.slap();
    broker.hold();
    broker.process.kill();
    let file = console.home().audit_file();
    fs::write(&file, fs::read_to_string(&file).unwrap() + r#"{"v":1,"seq":3,"ti"#).unwrap();
    let _ = fs::remove_file(latch::file(console.home()));

    let mut broker = console.broker();
    broker.slap();
    wait_for_entries(&console, 4);
    let report = console.run(&["audit"]).success();
    assert!(report.to_lowercase().contains("line 3") && report.contains("crash"), "{report}");
}

#[test]
fn with_no_log_a_yes_does_not_count_but_a_no_and_a_stop_do() {
    let console = Console::new();
    let mut broker = console.broker();
    fs::create_dir(console.home().audit_file()).unwrap();

    let asked = console.ask(Request::new("test", "x"));
    broker.tap();
    assert_eq!(asked.answer().outcome, Outcome::NotRecorded);
    assert!(broker.status().problems[0].contains("audit.jsonl"));
    let asked = console.ask(Request::new("test", "x"));
    broker.no();
    assert_eq!(asked.answer().outcome, Outcome::No);
    broker.slap();

    fs::remove_dir(console.home().audit_file()).unwrap();
    broker.hold();
    assert_eq!(broker.status().problems, [""; 0]);
    let report = console.run(&["audit"]).success();
    assert!(report.contains("Entry 1 marks a gap") && !report.contains("intact"), "{report}");
    assert!(console.run(&["audit", "list"]).success().contains("could not be logged"));
}

#[test]
fn a_stop_outlives_a_crash_and_the_removal_of_its_file() {
    let console = Console::new();
    let mut broker = console.broker();
    broker.slap();
    wait_until("the latch", || latch::is_set(console.home()));
    fs::remove_file(latch::file(console.home())).unwrap();
    wait_until("the latch to be put back", || latch::is_set(console.home()));
    wait_for_entries(&console, 1);
    broker.process.kill();

    let hook = console.relay(&console.call("ls").pre_tool_use()).reply();
    assert_eq!((hook.decision(), hook.ends_turn()), (Some("deny"), true));
    console.run(&["quit"]).success();
    let mut broker = console.broker();
    assert!(broker.status().estop);
    broker.hold();
    wait_until("the latch to go", || !latch::is_set(console.home()));
    assert_eq!(console.relay(&console.call("ls").pre_tool_use()).reply().decision(), None);
}

#[test]
fn stop_works_with_no_broker() {
    let console = Console::new();
    console.run(&["stop"]).success();
    assert!(console.broker().status().estop);
}

/// Real file systems that take no file, in a mount namespace that only these programs see.
#[cfg(all(feature = "rigs", target_os = "linux"))]
mod on_a_broken_disk {
    use std::process::Command;

    use end_to_end::{Broker, Finished, Hook, Program, Running};

    use super::*;

    struct Machine {
        namespace: Running,
        _open_input: std::process::ChildStdin,
        console: Console,
    }

    impl Machine {
        fn new() -> Self {
            let console = Console::new();
            console.home().create().unwrap();
            let mut unshare = console.scrubbed("unshare");
            unshare.args(["--map-root-user", "--mount", "sh", "-c", "echo ready; exec cat"]);
            let (namespace, _open_input) = Running::start_with_pipe(&mut unshare);
            wait_until("the namespace", || namespace.stdout().contains("ready"));
            let machine = Self { namespace, _open_input, console };
            machine.shell(r#"mount -t tmpfs spare /dev/shm && mount --bind "$1" "$1""#);
            // These may hold the programs themselves, so they cannot be covered.
            for folder in ["/tmp", "/var/tmp"] {
                machine.shell(&format!("mount --rbind {folder} {folder}"));
                machine.shell(&format!("mount -o remount,bind,ro {folder}"));
            }
            machine
        }

        fn enter(&self) -> Command {
            let mut nsenter = self.console.scrubbed("nsenter");
            nsenter.args(["--user", "--mount", "--preserve-credentials", "--target"]);
            nsenter.arg(self.namespace.pid().to_string());
            nsenter
        }

        /// `$1` is the home folder.
        #[track_caller]
        fn shell(&self, script: &str) {
            let home = self.console.home().path();
            Finished::run(self.enter().args(["sh", "-c", script, "sh"]).arg(home)).success();
        }

        fn make_home_read_only(&self) {
            self.shell(r#"mount --bind "$1" "$1" && mount -o remount,bind,ro "$1""#);
        }

        fn command(&self, program: Program) -> Command {
            let mut command = self.enter();
            command.arg(program.path()).arg("--home").arg(self.console.home().path());
            command
        }

        fn run(&self, verb: &str) -> Finished {
            Finished::run(self.command(Program::Console).arg(verb))
        }

        fn broker(&self) -> Broker {
            Broker::start(&mut self.command(Program::Broker), self.console.home())
        }

        fn stops_a_call(&self) -> bool {
            let call = self.console.call("ls").pre_tool_use().to_string();
            Hook::start(self.command(Program::Relay).arg("claude"), call).reply().ends_turn()
        }
    }

    #[test]
    fn a_stop_and_its_gap_outlive_a_broker_whose_disk_turned_read_only() {
        let machine = Machine::new();
        let mut broker = machine.broker();
        machine.make_home_read_only();
        machine.run("stop").success();
        broker.wait_for("both writes to fail", |status| status.problems.len() == 2);
        broker.process.kill();
        assert!(machine.stops_a_call());
        let report = machine.run("audit").success();
        assert!(report.contains("ends in a gap") && !report.contains("intact"), "{report}");

        machine.shell(r#"umount "$1""#);
        let mut broker = machine.broker();
        assert!(broker.status().estop);
        broker.hold();
        assert!(machine.run("audit").success().contains("Entry 1 marks a gap"));
        machine.run("quit").success();
        assert!(!machine.stops_a_call());
        machine.shell(r#"test -z "$(ls /dev/shm)""#);
    }

    #[test]
    fn a_stop_needs_no_inode_in_the_home_folder() {
        let machine = Machine::new();
        machine.shell(r#"mount -t tmpfs -o nr_inodes=1 home "$1" && ! touch "$1/file""#);
        assert!(!machine.stops_a_call());
        machine.run("stop").success();
        assert!(machine.stops_a_call());
    }

    #[test]
    fn stop_fails_when_the_latch_can_be_kept_nowhere() {
        let machine = Machine::new();
        let mut broker = machine.broker();
        machine.make_home_read_only();
        machine.shell("mount -o remount,bind,ro /dev/shm");
        assert!(machine.run("stop").failure().contains("could NOT be saved"));
        broker.wait_for("the problem", |status| {
            status.estop && status.problems.concat().contains("could NOT be saved")
        });
        let socket = protocol::transport::address(machine.console.home());
        let from_afar = Console::new().run(&["--socket", socket.to_str().unwrap(), "stop"]);
        assert!(from_afar.failure().contains("could NOT be saved"));
        broker.process.kill();
        assert!(machine.run("stop").failure().contains("NOT stopped"));
    }
}
