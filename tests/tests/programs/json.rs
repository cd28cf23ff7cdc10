//! Snapshots of the JSON that other people's programs read.

use end_to_end::mcp::{Mcp, NEW, OLD};
use end_to_end::snapshot::steady;
use end_to_end::{ClaudeCall, Console, Keys, Program, Running, Watch};
use insta::assert_snapshot;
use protocol::status::Phase;
use serde_json::{Value, json};

#[track_caller]
fn printed(console: &Console, args: &[&str]) -> Value {
    serde_json::from_str(&console.run(args).success()).unwrap()
}

#[test]
fn status_and_the_audit_log() {
    let console = Console::new();
    let mut broker = console.broker();
    let _bridge = Running::start(console.command(Program::Bridge).arg("sim"), "");
    broker.wait_for("the car", |status| status.devices.iter().any(|car| !car.state.is_empty()));
    let approved = console.relay(&console.call("touch marker").permission_request());
    broker.tap();
    approved.reply();
    let push = ClaudeCall { id: "toolu_push".into(), ..console.call("git push --force") };
    let _waiting = console.relay(&push.pre_tool_use());
    broker.wait_for_phase(Phase::Ready);

    let varying = ["pid", "release", "project", "timeout_ms", "time_left_ms"];
    assert_snapshot!("status", steady(printed(&console, &["status", "--json"]), &varying));
    assert_snapshot!(
        "audit",
        steady(console.audit().into(), &["time", "project", "hash", "waited_ms"])
    );
}

#[test]
fn explain() {
    let console = Console::new();
    let explained = ["ls", "sudo ls && git push --force"]
        .map(|command| (command.to_owned(), printed(&console, &["explain", "--json", command])));
    assert_snapshot!(steady(Value::from_iter(explained), &[]));
}

#[test]
fn runs_that_release_0_1_0_stored() {
    let console = Console::stored_by("0.1.0");
    assert_snapshot!("runs", steady(printed(&console, &["runs", "--json"]), &[]));
    assert_snapshot!("run", steady(printed(&console, &["runs", "0d9468943e", "--json"]), &[]));
}

#[test]
fn mcp_greetings_and_tools() {
    let console = Console::new();
    let _broker = console.broker();
    let [old, mut new] = [OLD, NEW]
        .map(|version| Mcp::start(&mut console.command(Program::Mcp), version, json!({})));
    let greetings = json!({ "initialize": old.greeting, "server/discover": new.greeting });
    assert_snapshot!("mcp_greetings", steady(greetings, &["version"]));
    let id = new.request("tools/list", json!({}));
    assert_snapshot!("mcp_tools", steady(new.result(id), &[]));
}
