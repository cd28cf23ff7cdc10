//! What real servers need and do, and the key that they are given.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use end_to_end::{ChatReply, ChatServer};
use serde_json::json;

use super::desk::Desk;
use super::{drive, finish, only_run, plan};

/// It looks like no known kind of token, so no masking by pattern can hide it.
const KEY: &str = "marmalade-on-toast";

#[test]
fn the_options_reach_the_server_in_every_request() {
    let mut desk = Desk::new();
    fs::write(desk.console.project().join("key"), format!("{KEY}\n")).unwrap();
    let options = ["--model", "tiny", "--no-thinking", "--api-key-file", "key"];
    let brain = desk.begin(&options, [finish()]);

    let requests = desk.end(brain, "done").model.requests();
    assert_eq!(requests.len(), 2);
    for request in requests {
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!(request.body["model"], "tiny");
        assert_eq!(request.body["chat_template_kwargs"], json!({ "enable_thinking": false }));
    }
}

#[test]
fn no_thinking_finds_the_key_that_a_strict_server_takes() {
    for (key, value) in [
        ("chat_template_kwargs", json!({ "enable_thinking": false })),
        ("reasoning_effort", json!("none")),
        ("thinking", json!({ "type": "disabled" })),
    ] {
        let mut desk = Desk::new();
        let model = ChatServer::start(move |request| {
            let is_known = |name: &String| ["model", "messages", "tools", key].contains(&&**name);
            match request.as_object().unwrap().keys().all(is_known) {
                true if request["tools"].is_null() => plan(),
                true if request[key] == value => finish(),
                _ => ChatReply::status(400, &[], "unknown parameter"),
            }
        });
        let brain = desk.approve_plan(desk.start(&model, &["--no-thinking"]), model);
        desk.end(brain, "done");
    }
}

#[test]
fn the_models_message_goes_back_unchanged() {
    let function = json!({ "name": "get_state", "arguments": "{ }" });
    let call = json!({ "id": "c1", "type": "function", "extra_content": { "signature": "abc" }, "function": function });
    let message = json!({ "role": "assistant", "content": null, "reasoning": "look first", "tool_calls": [call] });
    let mut desk = Desk::new();
    let brain = desk.begin(&[], [ChatReply::message(message.clone()), finish()]);
    assert_eq!(desk.end(brain, "done").model.wait_for_request(2)["messages"][4], message);
}

#[test]
fn a_busy_or_failing_server_is_asked_again_no_sooner_than_it_says() {
    let mut desk = Desk::new();
    let busy = ChatReply::status(429, &[("retry-after", "2")], "slow down");
    let mut replies = [busy, plan(), ChatReply::status(503, &[], "loading"), finish()].into_iter();
    let (arrival, arrivals) = std::sync::mpsc::channel();
    let model = ChatServer::start(move |_| {
        arrival.send(Instant::now()).unwrap();
        replies.next().unwrap()
    });
    let brain = desk.approve_plan(desk.start(&model, &[]), model);

    let requests = desk.end(brain, "done").model.requests();
    assert_eq!([&requests[0].body, &requests[2].body], [&requests[1].body, &requests[3].body]);
    let arrivals = Vec::from_iter(arrivals.try_iter());
    assert!(arrivals[1] - arrivals[0] >= Duration::from_secs(2), "{arrivals:?}");
}

#[test]
fn a_refusal_is_shown_and_not_tried_again() {
    let desk = Desk::new();
    let refusal = json!({ "error": { "message": "no such model: huge" } }).to_string();
    let model = ChatServer::play([ChatReply::status(404, &[], &refusal), plan()]);
    let output = desk.start(&model, &[]).finish().failure();
    assert!(output.contains("404") && output.contains("no such model: huge"), "{output}");
    assert_eq!(model.requests().len(), 1);
    assert_eq!(only_run(&desk.console)["status"], "failed");
}

#[test]
fn a_server_that_drops_the_tools_gets_advice() {
    let mut desk = Desk::new();
    let brain = desk.begin(&[], vec![ChatReply::text("Certainly! I am driving."); 2]);
    let output = desk.end(brain, "failed").output;
    assert!(output.contains("--jinja") && output.contains("template"), "{output}");
}

#[test]
fn the_key_is_written_nowhere_even_when_the_server_echoes_it() {
    let mut desk = Desk::new();
    let key_file = desk.console.project().join("key");
    fs::write(&key_file, KEY).unwrap();
    let model = ChatServer::play([
        ChatReply::text(&format!("1. Drive, with the key {KEY}.")),
        ChatReply::call(KEY, json!({ KEY: KEY })),
        drive(50, 100),
        ChatReply::status(500, &[], &format!("a crash near {KEY}")),
        ChatReply::status(401, &[], &format!("Incorrect API key provided: {KEY}")),
    ]);
    let options = ["--api-key-file", "key", "--trace", "spans.jsonl"];
    let brain = desk.approve_plan(desk.start(&model, &options), model);
    desk.approve("drive");

    let output = desk.end(brain, "failed").output;
    assert!(output.contains("Incorrect API key provided"), "{output}");
    for output in [output, desk.broker.process.stdout(), desk.broker.process.stderr()] {
        assert!(!output.contains(KEY), "{output}");
    }
    let holds_key =
        |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(KEY);
    let holders = files(desk.console.root()).into_iter().filter(holds_key);
    assert_eq!(Vec::from_iter(holders), [key_file]);
}

/// The ordinary files below `folder`.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let below = entries.flat_map(|entry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => files(&entry.path()),
        kind if kind.is_file() => vec![entry.path()],
        _ => Vec::new(),
    });
    below.collect()
}
