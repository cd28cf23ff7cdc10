//! The spans, and how they, the journal and the audit log lead to each other.

use std::fs;

use end_to_end::{ChatServer, Keys, Running};
use serde_json::Value;

use super::desk::Desk;
use super::{TASK, drive, finish, list, only_run, text};

const TRACE: [&str; 2] = ["--trace", "spans.jsonl"];
const ERROR: u8 = 2;

/// The spans that have ended so far.
struct Spans(Vec<Value>);

impl Spans {
    fn read(desk: &Desk) -> Self {
        let lines = fs::read_to_string(desk.console.project().join(TRACE[1])).unwrap();
        let span = |line| {
            let export: Value = serde_json::from_str(line).unwrap();
            export["resourceSpans"][0]["scopeSpans"][0]["spans"][0].clone()
        };
        Self(lines.lines().map(span).collect())
    }

    /// The names from the root down to `span`, as far as they have ended.
    fn path(&self, span: &Value) -> String {
        match self.0.iter().find(|parent| parent["spanId"] == span["parentSpanId"]) {
            Some(parent) => format!("{} > {}", self.path(parent), text(&span["name"])),
            None => text(&span["name"]).into(),
        }
    }

    fn paths(&self) -> Vec<String> {
        self.0.iter().map(|span| self.path(span)).collect()
    }

    #[track_caller]
    fn at(&self, end_of_path: &str) -> &Value {
        let span = self.0.iter().find(|span| self.path(span).ends_with(end_of_path));
        span.unwrap_or_else(|| panic!("no {end_of_path} in {:#?}", self.paths()))
    }
}

/// Each line of the manual's tree names a span, and then attributes of it.
fn assert_as_in_the_manual(spans: &Spans) {
    let mut blocks = include_str!("../../../../docs/hardware/brain.md").split("```");
    let tree = blocks.find_map(|block| block.strip_prefix("text spans\n")).unwrap();
    for line in tree.lines().map(|line| line.trim_start_matches(['├', '└', '│', '─', ' ']))
    {
        let (name, attributes) = line.split_once("  ").unwrap_or((line, ""));
        let span = spans.at(name.trim_end_matches(" MODEL"));
        for key in attributes.split([' ', ',', ';']).filter(|word| word.contains('.')) {
            attribute(span, key);
        }
    }
}

/// An attribute's value, whatever its type.
#[track_caller]
fn attribute<'a>(span: &'a Value, key: &str) -> &'a Value {
    let found = list(&span["attributes"]).iter().find(|it| it["key"] == key);
    let typed = &found.unwrap_or_else(|| panic!("no {key} in {span:#}"))["value"];
    typed.as_object().unwrap().values().next().unwrap()
}

#[test]
fn the_audit_log_the_journal_and_the_spans_each_lead_to_the_other_two() {
    let mut desk = Desk::new();
    let brain = desk.begin(&TRACE, [drive(50, 100), finish()]);
    desk.wait_for_question("drive");
    let early = Spans::read(&desk).paths();
    assert!(early.contains(&"plan brain > hitl.approval".into()), "written late: {early:#?}");
    desk.broker.tap();
    let run = desk.end(brain, "done").run;

    let spans = Spans::read(&desk);
    let root = spans.at("invoke_agent brain");
    assert_eq!(attribute(root, "gen_ai.conversation.id"), &run["id"]);
    spans.at("invoke_agent brain > chat");
    spans.at("invoke_agent brain > execute_tool drive > device.command drive");
    spans.at("invoke_agent brain > execute_tool drive > device.observe");
    assert_as_in_the_manual(&spans);

    let audit = desk.console.audit();
    let shown = desk.console.run(&["runs", text(&run["id"])]).success();
    for (step, parent) in list(&run["steps"]).iter().zip(["plan brain", "execute_tool drive"]) {
        let approval = spans.at(&format!("invoke_agent brain > {parent} > hitl.approval"));
        let entry = audit.iter().find(|entry| entry["hash"] == step["audit"]).unwrap();
        assert_eq!([&entry["tool"], &entry["session"]], [&step["tool"], &run["id"]]);
        assert_eq!([&entry["trace_id"], &step["trace_id"]], [&approval["traceId"]; 2]);
        assert_eq!(attribute(approval, "mac.audit.hash"), &entry["hash"]);
        assert_eq!(attribute(approval, "mac.approval.decision"), "approved");
        // No request arms sooner.
        let latency = attribute(approval, "mac.approval.latency_ms");
        assert!(text(latency).parse::<u64>().unwrap() >= 300, "{latency}");
        assert!(shown.contains(&text(&entry["hash"])[..12]), "{shown}");
    }
}

#[test]
fn a_stop_marks_the_approval_and_leaves_no_command() {
    let mut desk = Desk::new();
    let mut brain = desk.begin(&TRACE, [drive(50, 100), finish()]);
    desk.wait_for_question("drive");
    desk.broker.slap();
    brain.process.finish().failure();
    assert_eq!(only_run(&desk.console)["status"], "stopped");

    let spans = Spans::read(&desk);
    let approval = spans.at("execute_tool drive > hitl.approval");
    assert_eq!(approval["events"][0]["name"], "mac.estop");
    assert_eq!(approval["status"]["code"], ERROR);
    assert_eq!(spans.at("invoke_agent brain")["status"]["code"], ERROR);
    assert!(!spans.paths().concat().contains("device.command"), "{:#?}", spans.paths());
    assert_eq!(desk.drives(), [""; 0]);
}

#[test]
fn only_a_valid_traceparent_becomes_the_parent() {
    let (trace, parent) = ("4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7");
    let root_under = |traceparent: String| {
        let desk = Desk::new();
        let mut command = desk.command(&ChatServer::play([]));
        command.args(["--task", TASK]).args(TRACE).env("TRACEPARENT", traceparent);
        Running::start(&mut command, "").finish().failure();
        Spans::read(&desk).at("invoke_agent brain").clone()
    };

    let child = root_under(format!("00-{trace}-{parent}-01"));
    assert_eq!([&child["traceId"], &child["parentSpanId"]], [trace, parent]);
    let root = root_under(format!("00-{trace}-0000000000000000-01"));
    assert_ne!(root["traceId"], trace);
    assert_eq!(root["parentSpanId"].as_str().unwrap_or_default(), "");
}

#[cfg(feature = "conda-forge")]
#[test]
fn otel_tui_shows_the_tree() {
    let mut desk = Desk::new();
    let brain = desk.begin(&TRACE, [drive(50, 100), finish()]);
    desk.approve("drive");
    desk.end(brain, "done");

    let viewer = end_to_end::rigs::otel_tui::OtelTui::open(&desk.console, TRACE[1]);
    let screen = viewer.timeline(Spans::read(&desk).0.len());
    let column =
        |name| screen.lines().find_map(|line| Some(line[..line.find(name)?].chars().count()));
    let [root, plan, tool, command] =
        ["invoke_agent brain", "plan brain", "execute_tool drive", "device.command"]
            .map(|name| column(name).unwrap_or_else(|| panic!("no {name} in\n{screen}")));
    assert!(root < plan && plan == tool && tool < command, "{screen}");
}
