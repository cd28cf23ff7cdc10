//! The design's table of hooks, row by row, through the real relay and broker.

use std::fs;

use end_to_end::{Broker, ClaudeCall, Console, Hook, Keys, Program, Watch};
use protocol::Risk;
use serde_json::json;

#[test]
fn a_normal_call_passes_and_its_prompt_takes_a_tap() {
    let console = Console::new();
    let mut broker = console.broker();
    let call = console.call("touch marker");
    assert_eq!(console.relay(&call.pre_tool_use()).reply().decision(), None);
    let hook = console.relay(&call.permission_request());
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Normal);
    broker.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));
}

#[test]
fn a_hold_settles_no_prompt_that_has_gained_a_danger() {
    let console = Console::new();
    let mut broker = console.broker();
    let (script, call) = (console.project().join("go.sh"), console.call("sh go.sh"));
    fs::write(&script, "git push --force origin main\n").unwrap();
    let hook = console.relay(&call.pre_tool_use());
    broker.hold();
    assert_eq!(hook.reply().decision(), Some("allow"));

    fs::write(&script, "git push --force origin main\nnpm publish\n").unwrap();
    let prompt = console.relay(&call.permission_request());
    broker.no();
    assert_eq!(prompt.reply().decision(), Some("deny"));
}

#[test]
fn one_hold_settles_a_dangerous_call_and_its_prompt_once() {
    let console = Console::new();
    let mut broker = console.broker();
    let call = console.call("git push");
    let hook = console.relay(&call.pre_tool_use());
    broker.tap();
    assert_eq!(broker.status().queue.len(), 1);
    broker.hold();
    assert_eq!(hook.reply().decision(), Some("allow"));
    assert_eq!(console.relay(&call.permission_request()).reply().decision(), Some("allow"));

    let again = console.relay(&call.permission_request());
    broker.no();
    assert_eq!(again.reply().decision(), Some("deny"));
}

#[test]
fn when_nobody_answers_the_agent_asks_for_itself() {
    let console = Console::new();
    let nobody_answers = |options: &[&str], situation| {
        let reply =
            |payload: serde_json::Value| console.relay_with(options, payload.to_string()).reply();
        assert_eq!(
            reply(console.call("git push").pre_tool_use()).decision(),
            Some("ask"),
            "{situation}"
        );
        assert_eq!(reply(console.call("ls").permission_request()).decision(), None, "{situation}");
    };
    nobody_answers(&[], "no broker");
    let mut broker = console.broker();
    nobody_answers(&["--timeout", "1"], "timeout");
    console.run(&["pause"]).success();
    nobody_answers(&[], "paused");
    console.run(&["resume"]).success();
    broker.unplug();
    broker.wait_for("the keys to go", |status| status.input.is_none());
    nobody_answers(&[], "no input");
}

#[test]
fn a_broker_that_quits_or_crashes_in_mid_hold_approves_nothing() {
    for crash in [true, false] {
        let console = Console::new();
        let mut broker = console.broker();
        let hook = console.relay(&console.call("git push").pre_tool_use());
        broker.wait_for_phase(protocol::status::Phase::Ready);
        broker.down(end_to_end::keys::YES);
        broker.wait_for_phase(protocol::status::Phase::Release);
        if crash {
            broker.process.kill();
        } else {
            console.run(&["quit"]).success();
            assert_eq!(console.audit()[0]["outcome"], "handed_back");
        }
        assert_eq!(hook.reply().decision(), Some("ask"));
    }
}

#[test]
fn a_stop_denies_every_call_even_when_paused_except_our_own_way_out() {
    let console = Console::new();
    let mut broker = console.broker();
    let waiting = console.relay(&console.call("git push").pre_tool_use());
    broker.wait_for_queue(1);
    broker.slap();
    console.run(&["pause"]).success();
    let later =
        [console.call("ls").pre_tool_use(), console.call("ls").permission_request(), json!("junk")];
    for hook in later.iter().map(|payload| console.relay(payload)).chain([waiting]) {
        let reply = hook.reply();
        assert_eq!((reply.decision(), reply.ends_turn()), (Some("deny"), true));
    }
    let status =
        ClaudeCall::new(&console.project(), "mcp__midi-console__console_status", json!({}));
    let mut status = status.pre_tool_use();
    status["mcp_server"] = json!({"name": "midi-console", "source": "user"});
    assert_eq!(console.relay(&status).reply().decision(), None);
}

#[test]
fn a_prompt_answered_in_the_terminal_leaves_the_queue() {
    let console = Console::new();
    let broker = console.broker();
    let call = console.call("touch marker");
    console.relay(&call.pre_tool_use()).reply();
    let prompt = console.relay(&call.permission_request());
    broker.wait_for_queue(1);
    console.relay(&call.post_tool_use()).reply();
    assert_eq!(prompt.reply().decision(), None);
    assert_eq!(broker.status().queue, []);
}

#[test]
fn without_force_ask_a_dangerous_call_waits_only_at_its_prompt() {
    let console = Console::new();
    console.write_settings("[agents.claude]\nforce_ask = false\n");
    let broker = console.broker();
    let call = console.call("git push");
    assert_eq!(console.relay(&call.pre_tool_use()).reply().decision(), None);
    let _prompt = console.relay(&call.permission_request());
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
}

#[test]
fn a_huge_input_arrives_as_a_marked_excerpt() {
    let console = Console::new();
    let mut broker = console.broker();
    let input = json!({"file_path": "big.txt", "content": "line\n".repeat(1 << 19)});
    let hook =
        console.relay(&ClaudeCall::new(&console.project(), "Write", input).permission_request());
    broker.wait_for_queue(1);
    assert!(broker.status().front.unwrap().detail.contains("bytes left out"));
    broker.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));
}

#[test]
fn a_session_start_leaves_a_broker_running_and_lets_go_of_its_output() {
    let console = Console::new();
    let start = console.call("ls").event("SessionStart");
    console.relay(&start).reply();
    let first = console.try_status().expect("the hook has waited for the broker").broker.pid;
    console.relay(&start).reply();
    assert_eq!(console.status().broker.pid, first);
    console.run(&["quit"]).success();
    assert!(console.try_status().is_err());
}

#[test]
fn the_next_hook_calls_start_a_broker_that_died_as_it_was() {
    let console = Console::new();
    let mut command = console.command(Program::Broker);
    command.args(["--profile", "nanokey2", "--quiet"]).env("TZ", "Asia/Tokyo");
    let mut broker = Broker::start(&mut command, console.home());
    broker.process.kill();

    let hooks = [(); 4].map(|()| {
        let mut relay = console.command(Program::Relay);
        relay.arg("claude").env("TZ", "Agent/Zone").env("PULSE_SERVER", "the agent's");
        Hook::start(&mut relay, console.call("git push").pre_tool_use().to_string())
    });
    for hook in hooks {
        let reply = hook.reply();
        assert!(reply.reason().contains("no keyboard"), "a broker has answered: {reply:?}");
    }
    assert_eq!(console.try_status().unwrap().broker.options, ["--profile", "nanokey2", "--quiet"]);
    // The new broker has written down the environment that it got.
    let record = fs::read_to_string(console.home().path().join("broker.json")).unwrap();
    assert!(record.contains("Asia/Tokyo") && !record.to_lowercase().contains("agent"), "{record}");
}

#[test]
fn no_hook_call_starts_a_broker_that_the_person_quit() {
    for had_died in [false, true] {
        let console = Console::new();
        let mut broker = console.broker();
        if had_died {
            broker.process.kill();
        }
        console.run(&["quit"]).success();
        let call = console.call("ls");
        for payload in [call.pre_tool_use(), call.post_tool_use(), call.event("Stop")] {
            assert_eq!(console.relay(&payload).reply().decision(), None);
        }
        assert!(console.try_status().is_err());
    }
}

#[test]
fn a_new_session_and_restart_keep_the_options_of_a_broker_that_died() {
    for by_session in [true, false] {
        let console = Console::new();
        console.broker_with(&["--profile", "nanokey2"]).process.kill();
        if by_session {
            console.relay(&console.call("ls").event("SessionStart")).reply();
        } else {
            console.run(&["restart"]).success();
        }
        assert_eq!(console.try_status().unwrap().broker.options, ["--profile", "nanokey2"]);
    }
}

#[cfg(unix)]
#[test]
fn quit_and_restart_find_a_broker_whose_socket_was_deleted() {
    for verb in ["quit", "restart"] {
        let console = Console::new();
        let mut broker = console.broker_with(&["--profile", "nanokey2"]);
        fs::remove_file(protocol::transport::address(console.home())).unwrap();
        console.relay(&console.call("ls").pre_tool_use()).reply();
        let log = support::home::HomeFiles::log_file(console.home());
        assert!(!log.exists(), "no second broker was tried");

        console.run(&[verb]).success();
        broker.process.finish().success();
        let options = console.try_status().ok().map(|status| status.broker.options.join(" "));
        assert_eq!(options.as_deref(), (verb == "restart").then_some("--profile nanokey2"));
    }
}
