use midi_console_danger::Action;
use serde_json::{Value, json};

use super::Project;

fn tool(name: &str, input: &Value) -> &'static str {
    Project::with(&[]).kind(Action::Tool { server: "other", name, input })
}

#[test]
fn a_tool_is_taken_at_its_name() {
    let risky = "delete_file deleteUser S3DeleteObject repo-delete slack_send_message create_payment \
        create_payment_intent deploy_site trigger_deploy find_and_delete post_message delete_logs send_draft";
    let normal = "list_deployments get_payment search_deleted deploy_status create_issue browser_drag_and_drop \
        create_draft_email get_send_quota API-post-search remove_label create_payment_link";
    for (names, kind) in [(risky, "risky-tool"), (normal, "normal")] {
        names
            .split_whitespace()
            .for_each(|name| assert_eq!(tool(name, &json!({})), kind, "{name}"));
    }
}

#[test]
fn a_tool_is_judged_by_what_it_carries() {
    for (name, input, kind) in [
        ("run", json!({"command": "git push"}), "git-push"),
        ("run", json!({"command": ["bash", "-lc", "rm -rf src"]}), "delete-recursive"),
        ("run", json!({"steps": [{"cmd": "git", "args": ["push"]}]}), "git-push"),
        ("query", json!({"sql": "DROP TABLE users"}), "database"),
        ("write_file", json!({"filePath": "~/.bashrc"}), "persistence"),
        ("read_file", json!({"path": ".env"}), "secrets"),
        ("read_file", json!({"path": "~/.bashrc"}), "normal"),
        ("search_issues", json!({"query": "DROP TABLE users"}), "normal"),
        ("create_issue", json!({"title": "rm -rf /", "body": "git push"}), "normal"),
    ] {
        assert_eq!(tool(name, &input), kind, "{name} {input}");
    }
}

#[test]
fn patches_searches_and_argument_lists_share_the_rules() {
    let project = Project::with(&[]);
    for (action, kind) in [
        (Action::Read(".env"), "secrets"),
        (Action::Read(".claude/settings.json"), "normal"),
        (Action::Search { pattern: "", path: ".", glob: "*.{rs,pem}" }, "secrets"),
        (Action::Search { pattern: "", path: ".", glob: "**/*.json" }, "normal"),
        (
            Action::Patch("*** Begin Patch\n*** Update File: a\n*** Move to: .mcp.json\n"),
            "agent-config",
        ),
        (Action::Patch("--- a/a.md\n+++ b/a.md\n@@ -1 +1 @@\n+.mcp.json\n"), "normal"),
        (Action::Shell("git apply <<E\n--- /dev/null\n+++ b/.mcp.json\nE"), "agent-config"),
        (Action::Shell("patch -p1 <<E\n+++ b/.git/hooks/a\t2020\nE"), "persistence"),
        (Action::Arguments(&[json!("bash"), json!("-lc"), json!("git push")]), "git-push"),
        (Action::Arguments(&[json!("echo"), json!("a; git push")]), "normal"),
        (Action::Arguments(&[json!(1)]), "unreadable"),
    ] {
        assert_eq!(project.kind(action), kind, "{action:?}");
    }
}
