//! Session rules, `off`, and what the log says the day after.

use end_to_end::{ClaudeCall, Console, Keys, Watch, wait_until};
use protocol::Risk;
use serde_json::{Value, json};

/// The prompt for a shell call with these arguments, in one session.
fn prompt(console: &Console, input: Value) -> Value {
    let mut payload = ClaudeCall::new(&console.project(), "Bash", input).permission_request();
    payload["session_id"] = "one".into();
    payload
}

fn json_of(console: &Console, arguments: &[&str]) -> Value {
    serde_json::from_str(&console.run(&[arguments, &["--json"]].concat()).success()).unwrap()
}

#[test]
fn a_rule_covers_only_calls_like_the_one_that_was_held_for() {
    let console = Console::new();
    let mut broker = console.broker();
    let test = prompt(&console, json!({"command": "npm test"}));
    let hook = console.relay(&test);
    broker.hold_to_grant();
    assert_eq!(hook.reply().decision(), Some("allow"));
    let alike = prompt(&console, json!({"command": "npm test -- cart", "timeout": 9000}));
    assert_eq!(console.relay(&alike).reply().decision(), Some("allow"));

    let with = |field: &str, value: Value| {
        let mut changed = test.clone();
        changed[field] = value;
        changed
    };
    for other in [
        prompt(&console, json!({"command": "npm test && touch x"})),
        prompt(&console, json!({"command": "npm test > x"})),
        prompt(&console, json!({"command": "A=1 npm test"})),
        prompt(&console, json!({"command": "npm test", "dangerouslyDisableSandbox": true})),
        with("session_id", "two".into()),
        with("cwd", json!(console.root())),
    ] {
        let hook = console.relay(&other);
        broker.no();
        assert_eq!(hook.reply().decision(), Some("deny"), "{other}");
    }

    let id = broker.status().sessions[0].grants[0].id.to_string();
    console.run(&["revoke", &id]).success();
    assert!(console.run(&["revoke", &id]).failure().contains("no grant"));
    let _hook = console.relay(&test);
    broker.wait_for_queue(1);
}

#[test]
fn off_leaves_calls_to_the_agent_but_guards_the_console_itself() {
    let console = Console::new();
    let mut broker = console.broker();
    assert!(console.run(&["off", "--for", "soon"]).failure().contains("such as 30m"));
    assert!(console.run(&["off"]).success().contains("Off until"));
    assert!(console.run(&["status"]).success().contains("Off until"));
    let push = console.call("git push --force");
    assert_eq!(console.relay(&push.pre_tool_use()).reply().decision(), None);
    assert_eq!(console.relay(&push.permission_request()).reply().decision(), None);

    let longer = console.relay(&console.call("midi-console off --for 9d").pre_tool_use());
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
    broker.no();
    assert_eq!(longer.reply().decision(), Some("deny"));

    console.run(&["on"]).success();
    let _hook = console.relay(&push.pre_tool_use());
    broker.wait_for_queue(1);
}

#[test]
fn the_report_counts_each_call_once_and_names_the_rule_for_a_habit() {
    let console = Console::new();
    let mut broker = console.broker();
    for command in ["npm test", "npm test a", "npm test b", "make install"] {
        let hook = console.relay(&prompt(&console, json!({ "command": command })));
        if command.starts_with("npm") {
            broker.tap()
        } else {
            broker.no()
        }
        hook.reply();
    }
    let push = console.call("git push --force");
    let hook = console.relay(&push.pre_tool_use());
    broker.hold();
    hook.reply();
    console.relay(&push.permission_request()).reply();
    wait_until("the log", || console.audit().len() == 6);

    let report = json_of(&console, &["report"]);
    assert_eq!(json!([report["asked"], report["yes"], report["no"]]), json!([5, 4, 1]));
    assert_eq!(report["by_command"][0]["name"], "npm test …");
    assert_eq!(report["suggestions"].as_array().unwrap().len(), 1);
    assert!(console.run(&["report"]).success().contains(r#""Bash(npm test *)" under permissions"#));

    let count = |filter: &[&str]| {
        json_of(&console, &[&["audit", "list"], filter].concat()).as_array().unwrap().len()
    };
    let project = console.project().to_string_lossy().into_owned();
    assert_eq!([count(&["--since", "1h"]), count(&["--session", "one"])], [5, 4]);
    assert_eq!([count(&["--project", &project]), count(&["--project", "/other"])], [5, 0]);
}
