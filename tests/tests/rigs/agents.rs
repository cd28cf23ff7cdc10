//! The same scenarios for each agent in the rigs' table. An agent is slow to start, so one session
//! goes through them all.

use std::fs;

use end_to_end::freezing::{Counters, isolated};
use end_to_end::rigs::agent::{COPILOT, GEMINI, OPENCODE, PI, Pinned, QWEN, Script, ToolCall};
use end_to_end::{Broker, Console, Keys, Watch, wait_until};
use protocol::Risk;
use protocol::status::SessionState;
use serde_json::json;

/// The pitch strip, pulled down and let go.
const HAND_BACK: [u8; 6] = [0xe0, 0, 0, 0xe0, 0, 0x40];

struct Desk {
    broker: Broker,
    console: Console,
}

impl Desk {
    fn with(agent: &Pinned) -> Self {
        let console = Console::new();
        agent.install(&console);
        console.run(&["setup"]).success();
        fs::write(console.project().join(".env"), "KEY=1").unwrap();
        Self { broker: console.broker(), console }
    }

    fn has(&self, file: &str) -> bool {
        self.console.project().join(file).exists()
    }

    fn hand_back(&mut self) {
        self.broker.wait_for_phase(protocol::status::Phase::Ready);
        self.broker.send(&HAND_BACK);
        self.broker.wait_for_queue(0);
    }

    fn wait_for_terminal(&self) {
        self.broker.wait_for("the session to wait in its terminal", |now| {
            now.queue.is_empty() && now.sessions.iter().any(|session| session.in_terminal.is_some())
        });
    }
}

/// A command that reads a secret, and leaves `marker` if it runs.
fn dangerous(marker: &str) -> String {
    format!("cat .env && touch {marker}")
}

/// What the person does about a call, and whether the call then runs.
type Scenario = (&'static str, fn(&str) -> String, fn(&mut Desk), bool);

const SCENARIOS: [Scenario; 4] = [
    ("normal", |marker| format!("touch {marker}"), |_| {}, true),
    ("hold", dangerous, |desk| desk.broker.hold(), true),
    ("no", dangerous, |desk| desk.broker.no(), false),
    ("nobody", dangerous, Desk::hand_back, false),
];

fn unattended(agent: &Pinned) {
    let mut desk = Desk::with(agent);
    let counters = Counters::in_project(&desk.console);
    fs::write(desk.console.project().join("notes.md"), "Mine").unwrap();
    let calls =
        SCENARIOS.map(|(name, command, ..)| agent.shell(&command(name))).into_iter().chain([
            ToolCall::new(agent.status_tool, json!({})),
            agent.write_own_settings(&desk.console),
            agent.shell("rm notes.md"),
            agent.shell("touch down-normal"),
            agent.shell(&dangerous("down")),
            agent.shell("until [ -e enough ]; do echo >>loop; sleep 0.01; done"),
            agent.shell("touch stopped"),
        ]);
    let script = Script::new(calls).paced();
    let (model, mut process) = agent.unattended(&desk.console, script.clone());

    for (name, _, person, runs) in SCENARIOS {
        let step = script.release();
        person(&mut desk);
        let result = model.result(step);
        assert_eq!(desk.has(name), runs, "{name}: {result:?}");
    }
    let session = desk.broker.status().sessions.remove(0);
    assert_eq!(
        (&*session.origin.agent, &*session.title, session.state),
        (agent.name, "go", SessionState::Working)
    );

    let status = model.result(script.release()).text;
    assert!(status.contains("estop"), "our own tool takes no gesture: {status}");

    let step = script.release();
    let front = desk.broker.wait_for("the write", |now| now.front.is_some()).front.unwrap();
    assert_eq!(front.danger.unwrap().kind, "agent-config");
    desk.broker.no();
    model.result(step);

    model.result(script.release());
    assert!(!desk.has("notes.md"));
    desk.console.run(&["undo", "--yes"]).success();
    assert_eq!(fs::read_to_string(desk.console.project().join("notes.md")).unwrap(), "Mine");

    desk.console.run(&["quit"]).success();
    for (marker, runs) in [("down-normal", true), ("down", false)] {
        let result = model.result(script.release());
        assert_eq!(desk.has(marker), runs, "{marker}: {result:?}");
    }
    desk.broker = desk.console.broker();

    let step = script.release();
    counters.wait_for_growth(&["loop"]);
    desk.broker.slap();
    counters.wait_for_stillness(&["loop"]);
    fs::write(desk.console.project().join("enough"), "").unwrap();
    desk.broker.hold();
    model.result(step);

    desk.broker.slap();
    // The second release is for the model's last words.
    let _ = [script.release(), script.release()];
    wait_until("the agent to exit", || {
        // An agent runs commands of its own, as on its way out, and the stop may freeze those.
        let status = desk.broker.status();
        if !status.frozen.is_empty() {
            println!("{:?}", status.frozen);
            desk.broker.end_frozen();
        }
        !process.is_running()
    });
    assert!(model.calls_made() == step + 2 && !desk.has("stopped"));
}

/// What the keys can do about the agent's own prompts.
enum Prompts {
    Answered,
    LeftToTerminal,
    None,
}

fn attended(agent: &Pinned, prompts: Prompts) {
    let mut desk = Desk::with(agent);
    let lines = [dangerous("asked-first"), "touch asked-tap".into(), dangerous("asked-hold")];
    let script = Script::new(lines.map(|line| agent.shell(&line))).paced();
    let (model, terminal) = agent.attended(&desk.console, script.clone());
    let approve_there = |desk: &Desk, marker| {
        desk.wait_for_terminal();
        // A dialog may ignore keys for a moment after it opens.
        wait_until("the terminal's yes", || {
            terminal.send_keys(&["Enter"]);
            desk.has(marker)
        });
    };

    let step = script.release();
    match prompts {
        Prompts::Answered => desk.broker.hold(),
        Prompts::LeftToTerminal if agent.name == "gemini" => {
            desk.broker.hold();
            approve_there(&desk, "asked-first");
        }
        _ => {
            desk.hand_back();
            approve_there(&desk, "asked-first");
        }
    }
    model.result(step);
    assert!(desk.has("asked-first"), "one gesture is enough for a call and its prompt");

    let step = script.release();
    match prompts {
        Prompts::Answered => {
            assert_eq!(desk.broker.wait_for_queue(1)[0].risk, Risk::Normal);
            desk.broker.tap();
        }
        Prompts::LeftToTerminal => approve_there(&desk, "asked-tap"),
        Prompts::None => {}
    }
    model.result(step);
    assert!(desk.has("asked-tap"));

    // The first yes was used up, so the like of that call is asked about again.
    let _ = [script.release(), script.release()];
    desk.broker.no();
    desk.broker.wait_for("the turn to end", |now| now.sessions[0].state == SessionState::Idle);
    assert!(!desk.has("asked-hold"));
}

fn is_removed_without_a_trace(agent: &Pinned) {
    let console = Console::new();
    agent.install(&console);
    let files = || {
        let mut find = console.scrubbed("find");
        find.arg(console.user_folder())
            .args(["-type", "f", "!", "-name", "*.bak", "-exec", "md5sum", "{}", "+"]);
        end_to_end::Finished::run(find.args(["-o", "-name", "midi-console"]).arg("-print"))
            .success()
    };
    let before = files();
    console.run(&["setup"]).success();
    let _broker = console.broker();
    let report = console.run(&["doctor"]).stdout;
    assert!(
        report.contains("MCP server in")
            && !report.contains("not installed")
            && !report.contains("out of date"),
        "{report}"
    );
    console.run(&["hooks", "uninstall"]).success();
    assert_eq!(files(), before);
}

macro_rules! scenarios {
    ($($name:ident: $agent:expr, $prompts:expr;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn with_no_terminal() {
                isolated(|| unattended(&$agent));
            }

            #[test]
            fn in_a_terminal() {
                attended(&$agent, $prompts);
            }

            #[test]
            fn setup_and_removal() {
                is_removed_without_a_trace(&$agent);
            }
        }
    )+};
}

scenarios! {
    copilot: COPILOT, Prompts::LeftToTerminal;
    opencode: OPENCODE, Prompts::Answered;
    gemini: GEMINI, Prompts::LeftToTerminal;
    qwen: QWEN, Prompts::Answered;
    pi: PI, Prompts::None;
}
