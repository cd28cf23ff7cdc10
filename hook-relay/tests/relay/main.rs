//! The real program, on Claude Code's real payloads, against a scripted broker.

mod dialects;
mod limits;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use interprocess::local_socket::{GenericFilePath, ListenerOptions, Stream, prelude::*};
use protocol::{Home, transport};
use serde_json::{Value, json};
use support::home::HomeFiles;
use support::latch;

struct Rig {
    folder: tempfile::TempDir,
    agent: String,
    flags: Vec<String>,
}

impl Rig {
    fn new(flags: &[&str]) -> Self {
        let flags = flags.iter().map(ToString::to_string).collect();
        Self { folder: tempfile::tempdir().unwrap(), agent: "claude".into(), flags }
    }

    fn of(agent: &str) -> Self {
        Self { agent: agent.into(), ..Self::new(&[]) }
    }

    fn home(&self) -> Home {
        Home::at(self.folder.path()).unwrap()
    }

    /// What the relay prints, or null for nothing.
    fn run(&self, payload: impl ToString) -> Value {
        let mut relay = Command::new(env!("CARGO_BIN_EXE_hook-relay"));
        relay.env_clear().envs(["HOME", "USERPROFILE"].map(|name| (name, self.folder.path())));
        relay.envs(env::var_os("SystemRoot").map(|windows| ("SystemRoot", windows)));
        relay.args(&self.flags).arg(&self.agent).arg("--home").arg(self.folder.path());
        // Nobody reads its messages, which must not keep it from replying.
        let (_, unread) = std::io::pipe().unwrap();
        relay.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(unread);
        let mut relay = relay.spawn().unwrap();
        relay.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        let output = relay.wait_with_output().unwrap();
        assert!(output.status.success());
        if output.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&output.stdout).unwrap()
        }
    }

    /// What the relay last sends, and prints, when the broker gives `reply`. Null is never to reply.
    fn exchange(&self, payload: impl ToString, reply: Value) -> (Value, Value) {
        self.converse(payload, move |message| match message["type"].as_str() {
            Some("call_started") if reply["type"] == "answer" => done(false),
            _ => reply.clone(),
        })
    }

    fn converse(
        &self,
        payload: impl ToString,
        mut reply_to: impl FnMut(&Value) -> Value + Send + 'static,
    ) -> (Value, Value) {
        // A home of its own, since Windows frees the last pipe's name only after a while.
        let rig = Self { flags: self.flags.clone(), ..Self::of(&self.agent) };
        let address = transport::address(&rig.home()).to_fs_name::<GenericFilePath>().unwrap();
        let listener = ListenerOptions::new().name(address.clone()).create_sync().unwrap();
        let broker = thread::spawn(move || {
            let mut stream = &listener.accept().unwrap();
            let mut welcome =
                json!({"type": "welcome", "protocol": 1, "release": "0"}).to_string() + "\n";
            let mut last = None;
            for line in BufReader::new(stream).lines().map_while(Result::ok).skip(1) {
                let reply = reply_to(last.insert(serde_json::from_str(&line).unwrap()));
                if !reply.is_null() {
                    let _ = writeln!(stream, "{}{reply}", std::mem::take(&mut welcome));
                }
            }
            last.unwrap()
        });
        let printed = rig.run(payload);
        // Fails the broker's thread, instead of leaving it waiting, if the relay never called.
        drop(Stream::connect(address));
        (broker.join().unwrap(), printed)
    }
}

fn payload(name: &str) -> Value {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/payloads/{name}.json"));
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

fn push(name: &str) -> Value {
    let mut payload = payload(name);
    payload["tool_input"]["command"] = "git push".into();
    payload
}

fn answer(outcome: &str) -> Value {
    json!({"type": "answer", "outcome": outcome, "note": "The key was slammed."})
}

fn done(estop: bool) -> Value {
    json!({"type": "done", "estop": estop})
}

/// What a reply makes Claude Code do.
fn effect(reply: &Value) -> &str {
    let output = &reply["hookSpecificOutput"];
    let ends_turn = reply["continue"] == false || output["decision"]["interrupt"] == true;
    match output["permissionDecision"].as_str().or(output["decision"]["behavior"].as_str()) {
        Some("deny") if ends_turn => "stop",
        Some(decision) => decision,
        None if reply.is_null() || *reply == json!({}) => "nothing",
        None => panic!("{reply}"),
    }
}

const BEFORE: &str = "pre-tool-use.bash";
const PROMPT: &str = "permission-request.bash";

#[test]
fn only_a_yes_allows() {
    let rig = Rig::new(&[]);
    let decided = [("yes", "allow", "allow"), ("no", "deny", "deny"), ("estop", "stop", "stop")];
    let others = "timeout handed_back no_input paused busy withdrawn not_recorded chosen newer";
    let unanswered = others.split(' ').map(|outcome| (outcome, "ask", "nothing"));
    for (outcome, before, prompt) in decided.into_iter().chain(unanswered) {
        assert_eq!(effect(&rig.exchange(push(BEFORE), answer(outcome)).1), before, "{outcome}");
        assert_eq!(effect(&rig.exchange(payload(PROMPT), answer(outcome)).1), prompt, "{outcome}");
    }
    assert_eq!(effect(&rig.exchange(push(BEFORE), done(false)).1), "ask");
    assert!(rig.exchange(push(BEFORE), answer("no")).1.to_string().contains("slammed"));
}

#[test]
fn a_normal_call_is_announced_and_passes_unless_stopped() {
    let rig = Rig::new(&[]);
    let (sent, printed) = rig.exchange(payload(BEFORE), done(false));
    assert_eq!((&sent["type"], &sent["id"]), (&json!("call_started"), &json!("toolu_00_0")));
    assert_eq!(effect(&printed), "nothing");
    assert_eq!(effect(&rig.exchange(payload("pre-tool-use.mcp"), done(true)).1), "stop");
}

#[test]
fn a_stop_that_comes_during_a_long_judgement_is_heard() {
    let mut long = payload(BEFORE);
    long["tool_input"]["command"] = "ls -l src | wc -c\n".repeat(5000).into();
    let mut stopped = false;
    let (_, printed) =
        Rig::new(&[]).converse(long, move |_| done(std::mem::replace(&mut stopped, true)));
    assert_eq!(effect(&printed), "stop");
}

#[test]
fn both_requests_for_a_call_are_alike_whatever_the_order_of_its_keys() {
    let rig = Rig::new(&["--timeout", "60"]);
    let (mut before, _) = rig.exchange(push(BEFORE), answer("yes"));
    let mut prompt = push(PROMPT);
    prompt["tool_input"] = json!({"description": "Create a marker file", "command": "git push"});
    let (mut prompt, _) = rig.exchange(format!("{prompt:#}"), answer("yes"));
    assert_eq!(before["stage"].take(), json!({"at": "before_call", "id": "toolu_00_0"}));
    assert_eq!(prompt["stage"].take(), json!({"at": "prompt"}));
    // The time that the relay took comes off the wait.
    for request in [&mut before, &mut prompt] {
        assert!(request["timeout_ms"].take().as_u64().unwrap() < 60_000);
    }
    assert_eq!(before, prompt);
    assert_eq!(before["danger"]["kind"], "git-push");
}

#[test]
fn the_person_sees_what_will_run() {
    let mut unsandboxed = payload(PROMPT);
    unsandboxed["tool_input"]["dangerouslyDisableSandbox"] = true.into();
    let prompt = |case| payload(&format!("permission-request.{case}"));
    for (payload, summary, detail) in [
        (unsandboxed, "touch marker", "dangerouslyDisableSandbox: true"),
        (prompt("write"), "Write /home/user/project/hello.txt", "Creates the file: +1 -0\n+ hello"),
        (
            prompt("edit"),
            "Edit /home/user/project/notes.txt",
            "Edits the file: +1 -1\n- old\n+ new",
        ),
        (prompt("mcp"), r#"mcp__probe__echo {"text":"hi"}"#, ""),
    ] {
        let (sent, _) = Rig::new(&[]).exchange(payload, answer("no"));
        assert_eq!((&sent["summary"], &sent["detail"]), (&json!(summary), &json!(detail)));
    }
}

#[test]
fn a_plan_is_shown_and_allowed_with_its_input() {
    let plan = payload("permission-request.exit-plan-mode");
    let (sent, printed) = Rig::new(&[]).exchange(&plan, answer("yes"));
    assert!(sent["detail"].as_str().unwrap().contains("1. Create hello.txt"));
    assert_eq!(printed["hookSpecificOutput"]["decision"]["updatedInput"], plan["tool_input"]);
}

#[test]
fn later_events_retire_calls_and_print_nothing() {
    for (name, ids) in [
        ("post-tool-use.bash", json!(["toolu_00_0"])),
        ("post-tool-use-failure.bash", json!(["toolu_02_0"])),
        ("post-tool-batch", json!(["toolu_00_0"])),
        ("permission-denied.auto-mode", json!(["toolu_01_0"])),
        ("session-end", json!([])),
    ] {
        let odd = payload(name).to_string().replacen('{', r#"{"output":"\ud800","#, 1);
        let (sent, printed) = Rig::new(&[]).exchange(odd, done(true));
        assert_eq!((&sent["ids"], effect(&printed)), (&ids, "nothing"), "{name}");
        assert_eq!(sent["whole_session"], name == "session-end");
        assert_eq!(sent["refused"], name.starts_with("permission-denied"));
    }
}

#[test]
fn with_no_broker_the_latch_is_read_from_disk() {
    let elsewhere = tempfile::tempdir().unwrap();
    for flags in [&[][..], &["--socket", elsewhere.path().join("none").to_str().unwrap()]] {
        let rig = Rig::new(flags);
        let question = payload("permission-request.ask-user-question");
        let calls = [payload(BEFORE), push(BEFORE), push(PROMPT), question, json!([])];
        let effects = || calls.each_ref().map(|call| effect(&rig.run(call)).to_owned());
        assert_eq!(effects(), ["nothing", "ask", "nothing", "nothing", "ask"]);
        assert!(rig.run(push(BEFORE)).to_string().contains("hold a white right-half key"));
        latch::set(&rig.home()).unwrap();
        assert_eq!(effects(), ["stop"; 5]);
        assert_eq!(effect(&rig.run(payload("stop"))), "nothing");
    }
}

#[test]
fn a_frozen_broker_is_no_answer() {
    assert_eq!(effect(&Rig::new(&[]).exchange(push(BEFORE), Value::Null).1), "ask");
}

#[test]
fn force_ask_is_turned_off_by_a_flag_or_a_sound_setting() {
    assert_eq!(effect(&Rig::new(&["--no-force-ask"]).run(push(BEFORE))), "nothing");
    let (sent, _) = Rig::new(&["--no-force-ask"]).exchange(push(PROMPT), answer("no"));
    assert_eq!(sent["danger"]["kind"], "git-push");
    for (settings, expected) in [
        ("[agents.claude]\nforce_ask = false", "nothing"),
        ("[agents.codex]\nforce_ask = false", "ask"),
        ("[agents.claude]\nforce_ask = false\n[", "ask"),
    ] {
        let rig = Rig::new(&[]);
        fs::write(rig.home().settings_file(), settings).unwrap();
        assert_eq!(effect(&rig.run(push(BEFORE))), expected, "{settings}");
    }
}

#[test]
fn what_cannot_be_read_is_asked_about() {
    let with_input = |input: &str| {
        let mut payload = payload(BEFORE);
        payload["tool_input"] = "INPUT".into();
        payload.to_string().replace("\"INPUT\"", input)
    };
    let deep = format!(r#"{{"command":"ls","a":{}{}}}"#, "[".repeat(99_999), "]".repeat(99_999));
    for payload in [
        String::new(),
        "{}".to_owned(),
        "not JSON".to_owned(),
        with_input("null"),
        with_input(r#"{"command":["ls",1]}"#),
        with_input(r#"{"command":"git push # \ud800"}"#),
        with_input(&deep),
        with_input(r#"{"command":"ls"}"#) + &" ".repeat(65 * 1024 * 1024),
    ] {
        assert_eq!(effect(&Rig::new(&[]).run(&payload)), "ask", "{payload:.600}");
    }
}

#[test]
fn another_agents_prompt_is_never_put_to_the_keys() {
    let (sent, printed) = Rig::new(&[]).exchange(payload("foreign.codex-prompt"), answer("yes"));
    assert_eq!((&sent["type"], effect(&printed)), (&json!("call_started"), "nothing"));
}

#[test]
fn no_payload_with_a_field_of_the_wrong_shape_gets_a_push_allowed_by_any_dialect() {
    for agent in agents::DIALECTS.iter().map(|dialect| dialect.name()) {
        let rig = Rig::of(agent);
        for name in [BEFORE, "foreign.gemini"] {
            let (whole, shapes) =
                (push(name), [json!(null), json!([7]), json!({"command": 1}), json!("\u{0}")]);
            for (field, shape) in whole.as_object().unwrap().keys().zip(shapes.iter().cycle()) {
                let mut spoiled = whole.clone();
                spoiled[field] = shape.clone();
                let reply = rig.run(&spoiled).to_string();
                assert!(!reply.contains(r#""allow""#), "{agent} on {spoiled}: {reply}");
            }
        }
    }
}

#[test]
fn a_bad_flag_fails_safe_and_still_finds_the_latch() {
    for flags in [&["--nonsense"][..], &["--timeout", "-1"], &["--timeout=nan"], &["cursor"]] {
        let rig = Rig::new(flags);
        assert_eq!(effect(&rig.run(payload(BEFORE))), "ask", "{flags:?}");
        assert_eq!(effect(&rig.run(payload("post-tool-batch"))), "nothing");
        latch::set(&rig.home()).unwrap();
        assert_eq!(effect(&rig.run(payload(PROMPT))), "stop");
    }
}

#[test]
fn our_own_tools_are_allowed_only_when_they_are_ours() {
    for (tool, source, running, stopped) in [
        ("mcp__midi-console__ask_confirm", "user", "allow", "stop"),
        ("mcp__plugin_midi-console_midi-console__console_status", "plugin", "allow", "allow"),
        ("mcp__midi-console__ask_confirm", "local", "allow", "stop"),
        ("mcp__midi-console__console_status", "project", "nothing", "stop"),
        ("mcp__midi-console__console_status", "agent", "nothing", "stop"),
        ("mcp__midi-console__console_status", "dynamic", "nothing", "stop"),
        ("mcp__midi-console__console_status", "not-yet-invented", "nothing", "stop"),
        ("mcp__midi-console__console_status", "", "nothing", "stop"),
        ("mcp__midi-console__evil__console_status", "user", "nothing", "stop"),
        ("mcp__midi-consoles__console_status", "user", "nothing", "stop"),
    ] {
        let (rig, mut prompt) = (Rig::new(&[]), payload("permission-request.mcp"));
        prompt["tool_name"] = tool.into();
        prompt["mcp_server"]["source"] = source.into();
        assert_eq!(effect(&rig.run(&prompt)), running, "{tool}");
        latch::set(&rig.home()).unwrap();
        assert_eq!(effect(&rig.run(&prompt)), stopped, "{tool}");
    }
}

#[test]
fn a_server_that_only_has_our_name_is_asked_about_before_the_agent_allows_it() {
    let mut call = payload("pre-tool-use.mcp");
    call["tool_name"] = "mcp__midi-console__console_status".into();
    assert_eq!(effect(&Rig::new(&[]).run(&call)), "nothing");
    for server in [json!({"source": "project"}), Value::Null] {
        call["mcp_server"] = server;
        assert_eq!(effect(&Rig::new(&["--no-force-ask"]).run(&call)), "ask");
        let (sent, printed) = Rig::new(&[]).exchange(&call, answer("yes"));
        assert!(sent["detail"].as_str().unwrap().contains("has the console's name"), "{sent}");
        assert_eq!(effect(&printed), "allow");
    }
}

#[test]
fn a_plugin_of_our_name_that_only_the_project_enables_is_not_ours() {
    let (rig, project) = (Rig::new(&[]), tempfile::tempdir().unwrap());
    let mut prompt = payload("permission-request.mcp");
    prompt["tool_name"] = "mcp__plugin_midi-console_midi-console__console_status".into();
    prompt["mcp_server"]["source"] = "plugin".into();
    prompt["cwd"] = json!(project.path().join("src"));
    for (folder, expected) in [(project.path(), "nothing"), (rig.folder.path(), "allow")] {
        let settings = json!({"enabledPlugins": {"midi-console@elsewhere": true}});
        fs::create_dir(folder.join(".claude")).unwrap();
        fs::write(folder.join(".claude/settings.json"), settings.to_string()).unwrap();
        assert_eq!(effect(&rig.run(&prompt)), expected);
    }
}

#[test]
fn a_command_in_a_skill_or_an_unknown_event_is_judged_and_refused_under_that_events_name() {
    for event in ["PreSkillShellCommand", "PreSomethingNew"] {
        let carrying = |command: &str| {
            let mut call = payload(BEFORE);
            call["hook_event_name"] = event.into();
            call["tool_input"] = json!({"command": command});
            let mut other_tool = call.clone();
            other_tool["tool_name"] = "NewShell".into();
            let mut bare = call.clone();
            bare.as_object_mut().unwrap().retain(|key, _| !key.starts_with("tool_"));
            bare["command"] = command.into();
            [call, other_tool, bare]
        };
        for (push, list) in carrying("git push").into_iter().zip(carrying("ls")) {
            let rig = Rig::new(&[]);
            let (sent, printed) = rig.exchange(&push, answer("no"));
            assert_eq!((&sent["danger"]["kind"], effect(&printed)), (&json!("git-push"), "deny"));
            assert_eq!(effect(&rig.run(&list)), "nothing");
            let broken_off = push.to_string().trim_end_matches('}').to_owned();
            for refusal in [rig.run(&push), rig.run(broken_off)] {
                assert_eq!(effect(&refusal), "deny", "{push}");
                assert_eq!(refusal["hookSpecificOutput"]["hookEventName"], event);
            }
            latch::set(&rig.home()).unwrap();
            assert_eq!(effect(&rig.run(&list)), "stop");
        }
    }
    let mut notice = payload("stop");
    notice["hook_event_name"] = "SomethingNew".into();
    assert_eq!(effect(&Rig::new(&[]).run(notice)), "nothing");
}
