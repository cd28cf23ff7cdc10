//! After an upgrade, each program meets the broker that still runs: it works, or says what to do.

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::{Broker, Console, Keys, Program, Running, Tmux, Watch, wait_until};
use protocol::{RELEASE, transport};
use serde_json::json;
use support::home::HomeFiles;

const FIX: &str = "midi-console restart";
const PUSH: &str = "git push --force";
/// Those that can answer no question: they speak another protocol, or know no message.
const TOO_OLD: [&str; 3] = ["refusing", "careless", "hello"];

/// A console that `older-broker` serves, and the keys of the real broker behind that.
struct Upgraded {
    older: Running,
    keys: Broker,
    console: Console,
    _behind: Console,
}

impl Upgraded {
    fn from(how: &str) -> Self {
        let (console, behind) = (Console::new(), Console::new());
        let keys = behind.broker();
        console.home().create().unwrap();
        let mut command = console.scrubbed(env!("CARGO_BIN_EXE_older-broker"));
        command.args([console.home(), behind.home()].map(transport::address)).arg(how);
        let older = Running::start(&mut command, "");
        wait_until("the older broker", || transport::broker_pid(console.home()).is_ok());
        Self { older, keys, console, _behind: behind }
    }

    fn start(&self, program: Program, args: &[&str]) -> Running {
        Running::start(self.console.command(program).args(args), "")
    }

    fn mcp(&self) -> Mcp {
        Mcp::start(&mut self.console.command(Program::Mcp), NEW, json!({}))
    }
}

#[track_caller]
fn assert_says_fix(said: impl ToString, how: &str) {
    let said = said.to_string();
    assert!(said.contains(FIX), "with a broker that is {how:?}: {said}");
}

#[test]
fn with_an_older_release_everything_works_and_status_and_doctor_point_it_out() {
    let mut it = Upgraded::from("all");
    let hook = it.console.relay(&it.console.call(PUSH).pre_tool_use());
    it.keys.hold();
    assert_eq!(hook.reply().decision(), Some("allow"));

    let mut mcp = it.mcp();
    let question = mcp.begin("ask_confirm", json!({"question": "Ship it?"}));
    it.keys.tap();
    assert_eq!(mcp.structured(question)["answer"], "yes");

    let _bridge = it.start(Program::Bridge, &["sim"]);
    it.keys.wait_for("the car", |status| status.devices.iter().any(|car| car.online));

    let doctor = it.console.run(&["doctor"]).failure();
    for said in [it.console.run(&["status"]).success(), doctor] {
        let mut lines = said.lines();
        assert!(lines.any(|it| it.contains("release 0.0.1") && it.contains(FIX)), "{said}");
    }
}

#[test]
fn with_a_broker_that_knows_fewer_messages_the_keys_still_answer_and_stop() {
    let mut it = Upgraded::from("hello,ask,status,subscribe,stop");
    let screen = Tmux::start(&it.console.command(Program::Console), 100, 30);
    let call = it.console.call("touch marker");
    let refused = it.console.relay(&call.pre_tool_use()).reply();
    assert_eq!(refused.decision(), Some("deny"));
    assert_says_fix(refused.reason(), "ignorant of calls");
    let hook = it.console.relay(&call.permission_request());
    screen.wait_for_text("touch marker");
    it.keys.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));

    it.console.run(&["stop"]).success();
    assert!(it.keys.status().estop);
    assert_eq!(it.console.relay(&call.pre_tool_use()).reply().decision(), Some("deny"));
}

#[test]
fn the_relay_allows_nothing_and_says_what_to_do() {
    for how in TOO_OLD {
        let Upgraded { console, .. } = &Upgraded::from(how);
        let call = console.call(PUSH);
        assert_says_fix(
            &console.relay(&call.event("SessionStart")).reply().0["systemMessage"],
            how,
        );
        let reply = console.relay(&call.pre_tool_use()).reply();
        assert_eq!(reply.decision(), Some("ask"));
        assert_says_fix(reply.reason(), how);
        assert_eq!(console.relay(&call.permission_request()).reply().decision(), None);
    }
}

#[test]
fn the_mcp_server_gives_no_yes_and_says_what_to_do() {
    for how in TOO_OLD {
        let it = Upgraded::from(how);
        let mut mcp = it.mcp();
        for (tool, arguments) in [
            ("ask_confirm", json!({"question": "Ship it?"})),
            ("call_device", json!({"device": "car", "tool": "drive"})),
            ("console_status", json!({})),
            ("list_devices", json!({})),
        ] {
            let id = mcp.begin(tool, arguments);
            let result = mcp.result(id);
            let outcome = &result["structuredContent"];
            assert!(outcome["answer"] != "yes" && outcome["status"] != "done", "{result}");
            assert_says_fix(result, how);
        }
    }
}

#[test]
fn a_bridge_the_commands_and_the_screen_say_what_to_do() {
    for how in TOO_OLD {
        let it = Upgraded::from(how);
        let bridge = it.start(Program::Bridge, &["sim"]);
        wait_until("the bridge to say what to do", || bridge.stderr().contains(FIX));
        for command in ["status", "pause", "resume", "doctor", "teleop"] {
            assert_says_fix(it.console.run(&[command]).failure(), how);
        }
        Tmux::start(&it.console.command(Program::Console), 200, 30).wait_for_text(FIX);
    }
}

#[test]
fn a_stop_still_latches_and_restart_brings_this_release() {
    for how in TOO_OLD {
        let mut it = Upgraded::from(how);
        it.console.run(&["stop"]).success();
        let reply = it.console.relay(&it.console.call("ls").pre_tool_use()).reply();
        assert_eq!(reply.decision(), Some("deny"));

        let mut restart = it.start(Program::Console, &["restart"]);
        it.older.finish();
        restart.finish().success();
        let status = it.console.status();
        assert!(status.estop && status.broker.release == RELEASE, "{status:?}");
    }
}
