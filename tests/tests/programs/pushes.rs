//! The grant that the hold for a plain push gives, through the real relay and broker.

use end_to_end::{Broker, ClaudeCall, Console, Keys, Watch};
use protocol::Risk;
use serde_json::json;

/// A console whose session has been granted plain pushes of `fix`.
fn granted() -> (Console, Broker) {
    let console = Console::with_a_commit_on("fix");
    let mut broker = console.broker();
    let hook = console.relay(&console.call("git push -u origin fix").pre_tool_use());
    broker.wait_for_queue(1);
    let rule = broker.status().front.unwrap().rule.unwrap();
    assert!(rule.covers.starts_with("plain pushes of fix to origin (../remote.git) from "));
    broker.hold();
    assert_eq!(hook.reply().decision(), Some("allow"));
    (console, broker)
}

#[track_caller]
fn expect_a_hold(console: &Console, broker: &mut Broker, call: &ClaudeCall) {
    let hook = console.relay(&call.pre_tool_use());
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
    broker.no();
    assert_eq!(hook.reply().decision(), Some("deny"));
}

#[test]
fn a_bare_push_is_allowed_and_anything_more_is_left_to_the_agent() {
    let (console, mut broker) = granted();
    let push = console.call("git push 2>&1");
    for payload in [push.pre_tool_use(), push.permission_request()] {
        assert_eq!(console.relay(&payload).reply().decision(), Some("allow"));
    }
    let input = json!({"command": "git push", "dangerouslyDisableSandbox": true});
    let unsandboxed = ClaudeCall::new(&console.project(), "Bash", input);
    for call in [console.call("npm test && git commit -am more && git push"), unsandboxed] {
        assert_eq!(console.relay(&call.pre_tool_use()).reply().decision(), None);
        let prompt = console.relay(&call.permission_request());
        assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Normal);
        broker.tap();
        assert_eq!(prompt.reply().decision(), Some("allow"));
    }

    assert!(console.run(&["status"]).success().contains("#1 claude: plain pushes of fix"));
    let log = console.run(&["audit", "list"]).success();
    assert!(log.contains("[grant 1: plain pushes of fix") && log.lines().count() == 4, "{log}");
    assert_eq!(console.audit()[1]["grant"], 1);
}

#[test]
fn a_grant_is_bound_to_its_session_branch_and_url() {
    let (console, mut broker) = granted();
    let stranger = ClaudeCall { session: "another".into(), ..console.call("git push") };
    expect_a_hold(&console, &mut broker, &stranger);
    expect_a_hold(&console, &mut broker, &console.call("git push --force"));
    console.git("switch -c other");
    expect_a_hold(&console, &mut broker, &console.call("git push"));
    console.git("remote set-url --push origin ../elsewhere");
    expect_a_hold(&console, &mut broker, &console.call("git push origin fix"));
}

#[test]
fn a_grant_ends_with_its_session_or_the_setting() {
    let (console, mut broker) = granted();
    console.relay(&console.call("").event("SessionEnd")).reply();
    expect_a_hold(&console, &mut broker, &console.call("git push"));

    let (console, mut broker) = granted();
    console.write_settings("[grants]\npushes = false");
    broker.wait_for("the grant to end", |status| status.sessions[0].grants.is_empty());
    expect_a_hold(&console, &mut broker, &console.call("git push"));
}
