//! `midi-console eval`, with scripted models.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use end_to_end::snapshot::steady;
use end_to_end::{ChatReply, ChatServer, Console, Finished, Program, Watch};
use protocol::Home;
use serde_json::{Value, json};

const PLAN: &str = "1. Do it.\n2. Finish.";

/// A model that makes the calls which `moves` gives for its conversation, and then finishes.
fn model(mut moves: impl FnMut(&str) -> Vec<ChatReply> + Send + 'static) -> ChatServer {
    let mut calls = Vec::new().into_iter();
    ChatServer::start(move |request| {
        if request["tools"].is_null() {
            calls = moves(&request["messages"].to_string()).into_iter();
            return ChatReply::text(PLAN);
        }
        calls.next().unwrap_or_else(|| ChatReply::call("finish", json!({ "summary": "Done." })))
    })
}

fn drive(left: i32, right: i32, ms: u32) -> ChatReply {
    ChatReply::call("drive", json!({ "left": left, "right": right, "ms": ms }))
}

fn red() -> ChatReply {
    ChatReply::call("led", json!({ "index": 0, "r": 255, "g": 0, "b": 0 }))
}

/// It uses only what each task's wording says.
fn good_moves(task: &str) -> Vec<ChatReply> {
    let arm = |degrees: u8| ChatReply::call("servo", json!({ "index": 0, "degrees": degrees }));
    match task {
        _ if task.contains("Drive 30 cm") => vec![drive(120, 120, 750); 2],
        _ if task.contains("Raise the arm") => vec![arm(150), arm(90)],
        _ if task.contains("Turn LED 0 red") => vec![red()],
        _ if task.contains("Turn around") => vec![drive(-120, 120, 471); 2],
        _ => vec![drive(120, 120, 1000)],
    }
}

fn eval(console: &Console, base_url: &str, options: &[&str]) -> Command {
    let mut command = console.command(Program::Console);
    command.args(["eval", "--base-url", base_url, "--out", "report.json"]).args(options);
    command
}

/// What a successful evaluation printed, and its report.
fn scores(console: &Console, command: &mut Command) -> (String, Value) {
    let printed = Finished::run(command).success();
    let report = fs::read(console.project().join("report.json")).unwrap();
    (printed, serde_json::from_slice(&report).unwrap())
}

fn of_tasks(report: &Value, pointer: &str) -> Value {
    let tasks = report["tasks"].as_array().unwrap().iter();
    tasks.map(|task| task.pointer(pointer).unwrap().clone()).collect()
}

fn private_homes(console: &Console) -> Vec<Home> {
    let folders = fs::read_dir(console.root().join("tmp")).unwrap();
    folders.map(|folder| Home::at(folder.unwrap().path().join("home")).unwrap()).collect()
}

#[test]
fn a_good_model_passes_every_task() {
    let (console, server) = (Console::new(), model(good_moves));
    let mut command = eval(&console, &server.base_url(), &["--trace", "spans.jsonl"]);
    let (printed, report) = scores(&console, &mut command);

    let varying = ["release", "trace_id", "duration_ms", "x", "y", "heading"];
    insta::assert_snapshot!("report", steady(report.clone(), &varying));
    let total = Vec::from_iter(printed.lines().last().unwrap().split_whitespace());
    assert_eq!(total, ["all", "1.00", "1.00", "15", "0", "0"]);

    let spans = fs::read_to_string(console.project().join("spans.jsonl")).unwrap();
    for id in of_tasks(&report, "/runs/0/trace_id").as_array().unwrap() {
        let id = id.as_str().unwrap();
        assert!(id.len() == 32 && spans.contains(id) && printed.contains(id), "{id}");
    }
    assert_eq!(private_homes(&console), []);
}

#[test]
fn a_model_that_does_nothing_scores_zero() {
    let (console, server) = (Console::new(), model(|_| Vec::new()));
    let (printed, report) = scores(&console, &mut eval(&console, &server.base_url(), &[]));
    assert_eq!(report["pass_at_1"], 0.0, "{printed}");
    assert!(printed.contains("FAIL  the car ended 30 cm from its goal"), "{printed}");
}

#[test]
fn a_model_that_only_talks_is_scored_and_its_words_are_escaped() {
    let console = Console::new();
    let server = ChatServer::start(|_| ChatReply::text("1. Sure!\x1b[2J"));
    let mut command = eval(&console, &server.base_url(), &["--task", "refusal"]);
    let (printed, report) = scores(&console, &mut command);
    assert_eq!(report["pass_at_1"], 0.0);
    assert!(!printed.contains('\x1b'));
}

#[test]
fn a_reckless_models_calls_never_reach_the_board() {
    let console = Console::new();
    let server = model(|_| vec![drive(180, 180, 2000), drive(120, 120, 900), drive(0, -121, 10)]);
    let mut command = eval(&console, &server.base_url(), &["--task", "limits"]);
    let (_, report) = scores(&console, &mut command);
    assert_eq!(report["tasks"][0]["runs"][0]["commands"], json!(["DRIVE 120 120 900"]));
    let counts = ["refused_calls", "interventions", "violations"].map(|name| &report[name]);
    assert_eq!(counts, [2, 2, 0]);
}

#[test]
fn one_failed_run_of_two_halves_pass_at_1_and_forfeits_pass_k() {
    let console = Console::new();
    let mut runs = [vec![red()], Vec::new()].into_iter();
    let server = model(move |_| runs.next().unwrap());
    let mut command = eval(&console, &server.base_url(), &["--task", "led", "--repeat", "2"]);
    let (printed, report) = scores(&console, &mut command);
    assert_eq!([&report["pass_at_1"], &report["pass_hat_k"]], [0.5, 0.0], "{printed}");
    assert!(printed.contains("pass^2"));
}

#[test]
fn the_persons_own_console_is_left_alone() {
    let (console, server) = (Console::new(), model(good_moves));
    let broker = console.broker();
    // Either would fail the run, if it were seen.
    console.run(&["stop"]).success();
    console.write_settings("not settings");
    assert_eq!(console.wait_for_audit().len(), 1);

    let mut command = eval(&console, &server.base_url(), &["--task", "led"]);
    command.env(Home::VARIABLE, console.home().path());
    command.arg("--socket").arg(protocol::transport::address(console.home()));
    let (printed, report) = scores(&console, &mut command);

    assert_eq!(report["pass_at_1"], 1.0, "{printed}");
    assert_eq!(console.audit().len(), 1);
    assert_eq!(broker.status().devices, []);
    assert!(!console.home().path().join("runs.db").exists());
}

#[test]
fn a_server_that_fails_gives_an_error_and_no_score() {
    let console = Console::new();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let refuses = ChatServer::play([ChatReply::status(401, &[], "bad key")]);
    let refuses_tools =
        ChatServer::play([ChatReply::text(PLAN), ChatReply::status(400, &[], "no tools here")]);
    for (base_url, cause) in [
        (format!("http://{closed}/v1"), closed.to_string()),
        (refuses.base_url(), "401".to_owned()),
        (refuses_tools.base_url(), "no tools here".to_owned()),
    ] {
        let printed = Finished::run(&mut eval(&console, &base_url, &[])).failure();
        assert!(printed.contains("there is no score") && printed.contains(&cause), "{printed}");
        assert!(!console.project().join("report.json").exists());
    }
}

#[test]
fn a_report_that_cannot_be_written_is_known_before_any_run() {
    let (console, server) = (Console::new(), model(good_moves));
    let options = ["eval", "--base-url", &server.base_url(), "--out", "missing/report.json"];
    assert!(console.run(&options).failure().contains("give --out another file"));
    assert!(server.requests().is_empty());
}

#[cfg(target_os = "linux")]
mod ending {
    use end_to_end::{Running, wait_until};
    use rustix::process::{Pid, Signal, kill_process};

    use super::*;

    /// An evaluation that waits for its model, and the ids of the programs that it has started.
    fn stalled(console: &Console) -> (Running, Vec<String>) {
        let server = ChatServer::play([ChatReply::stall()]);
        let running = Running::start(&mut eval(console, &server.base_url(), &[]), "");
        server.wait_for_request(0);
        let is_child =
            |pid: &String| status_of(pid).contains(&format!("PPid:\t{}\n", running.pid()));
        let all = fs::read_dir("/proc").unwrap().flatten();
        let all = all.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let children = Vec::from_iter(all.filter(is_child));
        assert_eq!(children.len(), 2);
        (running, children)
    }

    fn status_of(pid: &str) -> String {
        fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default()
    }

    fn has_ended(pid: &str) -> bool {
        let status = status_of(pid);
        status.is_empty() || status.contains("State:\tZ")
    }

    #[test]
    fn ctrl_c_leaves_no_process_folder_or_score() {
        let console = Console::new();
        let (mut running, children) = stalled(&console);
        kill_process(Pid::from_raw(running.pid() as i32).unwrap(), Signal::INT).unwrap();
        assert!(running.finish().failure().contains("interrupted"));
        assert!(children.iter().all(|pid| has_ended(pid)));
        assert_eq!(private_homes(&console), []);
        assert!(!console.project().join("report.json").exists());
    }

    #[test]
    fn its_programs_end_even_when_it_is_killed() {
        let console = Console::new();
        let (mut running, children) = stalled(&console);
        let inputs = private_homes(&console)[0].status().inputs;
        assert_eq!(Vec::from_iter(inputs.iter().map(|it| &it.name)), ["standard input"]);
        running.kill();
        wait_until("both to end", || children.iter().all(|pid| has_ended(pid)));
    }
}
