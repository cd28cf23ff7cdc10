//! What Codex, DSH and Hermes are told. Each runs the tool on a reply that it does not understand.

use super::*;

const OUTCOMES: [&str; 4] = ["yes", "no", "estop", "timeout"];

fn plugin(event: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": event, "session_id": "s", "cwd": "/srv/shop", "tool_name": tool, "tool_input": input})
}

/// A dangerous call before it runs and an ordinary prompt, as each agent sends them.
fn calls(agent: &str) -> [Value; 2] {
    let command = |text| json!({"command": text});
    match agent {
        "claude" => [push(BEFORE), payload(PROMPT)],
        "codex" => [push("codex.pre-tool-use.bash"), payload("codex.permission-request.bash")],
        "dsh" => [
            plugin("tools/pre-execute", "bash", command("git push")),
            plugin("approval/request", "bash", command("ls")),
        ],
        _ => [push("hermes.pre-tool-call"), plugin("approval_request", "terminal", command("ls"))],
    }
}

fn decision(reply: &Value) -> &str {
    reply["decision"].as_str().unwrap_or_else(|| effect(reply))
}

#[test]
fn each_outcome_is_put_in_the_agents_own_words() {
    for (agent, before, prompt) in [
        ("codex", "nothing deny deny deny", "allow deny deny nothing"),
        ("dsh", "allow deny deny ask", "allow deny deny nothing"),
        ("hermes", "allow block block block", "allow block block nothing"),
    ] {
        for (call, expected) in calls(agent).into_iter().zip([before, prompt]) {
            let replies = OUTCOMES.map(|outcome| Rig::of(agent).exchange(&call, answer(outcome)).1);
            assert_eq!(replies.each_ref().map(decision).join(" "), expected, "{agent}");
        }
    }
}

#[test]
fn codex_gets_no_extra_field_and_always_a_reason() {
    let [before, prompt] =
        calls("codex").map(|call| Rig::of("codex").exchange(call, answer("estop")).1);
    let reason = &before["hookSpecificOutput"]["permissionDecisionReason"];
    assert!(reason.as_str().unwrap().contains("emergency stop"));
    let output = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason});
    assert_eq!(before, json!({"hookSpecificOutput": output}));
    let output = json!({"hookEventName": "PermissionRequest", "decision": {"behavior": "deny", "message": reason}});
    assert_eq!(prompt, json!({"hookSpecificOutput": output}));
}

#[test]
fn codexs_ordinary_prompts_go_back_to_the_terminal_sooner() {
    let [dangerous, ordinary] = calls("codex")
        .map(|call| Rig::of("codex").exchange(call, answer("no")).0["wait_ms"].as_u64());
    assert_eq!(ordinary, Some(25_000));
    assert!(dangerous > ordinary);
}

#[test]
fn a_codex_call_and_its_prompt_are_matched_and_a_patch_is_judged_by_its_files() {
    let rig = Rig::of("codex");
    for tool in ["bash", "apply-patch"] {
        let started = rig.exchange(payload(&format!("codex.pre-tool-use.{tool}")), done(false)).0;
        let asked =
            rig.exchange(payload(&format!("codex.permission-request.{tool}")), answer("no")).0;
        assert_eq!(started["input_sha256"], asked["input_sha256"], "{tool}");
    }
    let patch = payload("codex.pre-tool-use.apply-patch")
        .to_string()
        .replace("hello.txt", ".codex/hooks.json");
    let asked = rig.exchange(patch, answer("no")).0;
    assert_eq!(asked["danger"]["kind"], "agent-config");
    assert_eq!(asked["summary"], "apply_patch Add File: .codex/hooks.json");
}

#[test]
fn another_agents_dangerous_call_takes_a_hold_and_is_otherwise_denied() {
    let cursor = |event: &str, more: Value| {
        let mut call = json!({"hook_event_name": event, "conversation_id": "c", "cursor_version": "2", "cwd": "", "workspace_roots": ["/srv/shop"]});
        call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        call
    };
    let mut qwen = push("foreign.qwen");
    qwen["hook_event_name"] = "PreToolUse".into();
    for (sender, call) in [
        ("codex", push("foreign.codex")),
        ("other", push("foreign.dsh")),
        ("other", push("foreign.gemini")),
        ("other", push("foreign.qwen")),
        ("other", qwen),
        ("droid", push("foreign.droid")),
        (
            "cursor",
            cursor(
                "preToolUse",
                json!({"tool_name": "Shell", "tool_input": {"command": "git push"}}),
            ),
        ),
        (
            "cursor",
            cursor("preToolUse", json!({"tool_name": "Read", "tool_input": {"file_path": ".env"}})),
        ),
        (
            "cursor",
            cursor(
                "preToolUse",
                json!({"tool_name": "Delete", "tool_input": {"file_path": ".mcp.json"}}),
            ),
        ),
        ("cursor", cursor("beforeShellExecution", json!({"command": "git push"}))),
    ] {
        let (asked, held) = Rig::new(&[]).exchange(&call, answer("yes"));
        assert_eq!((&asked["origin"]["agent"], &held), (&json!(sender), &json!({})), "{call}");
        assert!(
            asked["danger"].is_object() && asked["timeout_ms"].as_u64() <= Some(50_000),
            "{asked}"
        );
        for reply in [Rig::new(&[]).exchange(&call, answer("timeout")).1, Rig::new(&[]).run(&call)]
        {
            assert_eq!(effect(&reply), "deny", "{call}");
            let for_others =
                ["permission", "permissionDecision"].map(|field| reply[field] == "deny");
            assert_eq!(for_others, [sender != "codex"; 2]);
        }
    }
    assert_eq!(Rig::new(&[]).run(payload("foreign.droid")), json!({}));
}

#[test]
fn hermess_code_and_a_commands_own_folder_are_judged() {
    for (tool, input, kind) in [
        (
            "execute_code",
            json!({"code": "import shutil\nshutil.rmtree('data')"}),
            "delete-interpreter",
        ),
        (
            "terminal",
            json!({"command": "echo {} > settings.json", "workdir": ".claude"}),
            "agent-config",
        ),
        (
            "write_file",
            json!({"path": r"C:\Users\a\AppData\Local\hermes\config.yaml"}),
            "agent-config",
        ),
        ("read_file", json!({"path": ".env"}), "secrets"),
        ("process", json!({"action": "submit", "data": "cat .env"}), "secrets"),
        ("patch", json!({"mode": "patch", "patch": "***Add  File:.mcp.json"}), "agent-config"),
        (
            "patch",
            json!({"mode": "patch", "patch": "*** Move File: a -> .mcp.json"}),
            "agent-config",
        ),
    ] {
        let asked =
            Rig::of("hermes").exchange(plugin("pre_tool_call", tool, input), answer("no")).0;
        assert_eq!(asked["danger"]["kind"], kind);
    }
}

#[test]
fn a_codex_network_prompt_shows_its_target_and_is_not_the_call_itself() {
    let rig = Rig::of("codex");
    let before = rig.exchange(push("codex.pre-tool-use.bash"), answer("yes")).0;
    let mut prompt = push("codex.permission-request.bash");
    prompt["tool_input"]["description"] = "network-access https://example.org:443".into();
    let asked = rig.exchange(prompt, answer("no")).0;
    assert_eq!(asked["summary"], "git push  # asks for network access to https://example.org:443");
    assert_ne!(asked["input_sha256"], before["input_sha256"]);
}

#[test]
fn codex_is_refused_a_command_in_an_unknown_event() {
    let mut call = push("codex.pre-tool-use.bash");
    call["hook_event_name"] = "PreSomethingNew".into();
    let reply = Rig::of("codex").run(call);
    assert_eq!(effect(&reply), "deny");
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PreSomethingNew");
}

#[test]
fn a_server_that_a_codex_project_configures_is_not_ours() {
    let (rig, project) = (Rig::of("codex"), tempfile::tempdir().unwrap());
    let calls = ["pre-tool-use", "permission-request"].map(|event| {
        let mut call = payload(&format!("codex.{event}.bash"));
        call["tool_name"] = "mcp__midi_console__console_status".into();
        call["cwd"] = json!(project.path().join("src"));
        call
    });
    fs::create_dir(project.path().join(".codex")).unwrap();
    for (server, expected) in [
        ("docs", ["nothing", "allow"]),
        ("midi-console", ["deny", "nothing"]),
        ("'midi.console'", ["deny", "nothing"]),
    ] {
        let config = format!("[mcp_servers.{server}]\ncommand = 'theirs'\n");
        fs::write(project.path().join(".codex/config.toml"), config).unwrap();
        let replies = calls.each_ref().map(|call| rig.run(call));
        assert_eq!(replies.each_ref().map(effect), expected, "{server}");
    }
}
