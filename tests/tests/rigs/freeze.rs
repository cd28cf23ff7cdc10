//! A slap while each real agent runs a loop.

use std::fs;

use end_to_end::freezing::{Counters, copy_program, isolated};
use end_to_end::rigs::agent::{Claude, Codex, Dsh, Hermes, Model, Script, ToolCall};
use end_to_end::{Broker, Console, Keys, Program, Tmux, Watch};
use serde_json::json;

/// It also leaves a child outside the agent's tree. Its last words are in no command line.
const LOOP: &str = "(setsid sh -c 'until [ -e enough ]; do echo >>stray; sleep 0.01; done' &) >/dev/null 2>&1; \
    until [ -e enough ]; do echo >>loop; sleep 0.01; done; echo ended-$((6 * 7))";
const ENDLESS: &str = "while :; do echo >>endless; sleep 0.01; done";
const RESULT: &str = "ended-42";

struct Desk {
    counters: Counters,
    broker: Broker,
    console: Console,
}

impl Desk {
    fn new() -> Self {
        let console = Console::new();
        Self { broker: console.broker(), counters: Counters::in_project(&console), console }
    }

    /// The script's first call is [`LOOP`], and its second [`ENDLESS`].
    fn resume_one_loop_and_end_the_next(&mut self, model: &Model, terminal: Option<&Tmux>) {
        self.slap_during(&["loop", "stray"]);
        if let Some(terminal) = terminal {
            terminal.send_bytes("still typing");
            terminal.wait_for_text("still typing");
        }
        self.broker.hold();
        self.counters.wait_for_growth(&["loop", "stray"]);
        fs::write(self.console.project().join("enough"), "").unwrap();
        let result = model.result(0).text;
        assert!(result.contains(RESULT), "{result}");

        self.slap_during(&["endless"]);
        self.broker.end_frozen();
        // The agent learns that its command is over.
        model.result(1);
    }

    /// Approves whatever the agent asks on the way.
    fn slap_during(&mut self, files: &[&str]) {
        let has_started = || self.console.project().join(files[0]).exists();
        while !self
            .broker
            .wait_for("the loop", |now| has_started() || !now.queue.is_empty())
            .queue
            .is_empty()
        {
            self.broker.play(end_to_end::keys::YES);
            self.broker.wait_for_queue(0);
        }
        self.counters.wait_for_growth(files);
        self.broker.slap();
        self.counters.wait_for_stillness(files);
        let status = self.broker.status();
        assert!(!status.frozen.is_empty() && status.not_frozen.is_empty(), "{status:#?}");
    }
}

fn script(call: impl Fn(&str) -> ToolCall) -> Script {
    Script::new([LOOP, ENDLESS].map(call))
}

#[test]
fn claude_code_which_keeps_its_other_mcp_server() {
    isolated(|| {
        let mut desk = Desk::new();
        let (claude, server) = (Claude::set_up(&desk.console), desk.console.bin().join("other"));
        copy_program(&Program::Mcp.path(), &server);
        let [server, home] =
            [&*server, desk.console.home().path()].map(|path| path.to_str().unwrap());
        claude.run(&["mcp", "add", "-s", "user", "other", "--", server, "--home", home]).success();
        let bash = |line| ToolCall::new("Bash", json!({"command": line}));
        let status = ToolCall::new("mcp__other__console_status", json!({}));
        let session = claude.interactive(
            "manual",
            Script::new([bash(LOOP), bash(ENDLESS), status.clone(), status]),
        );
        desk.resume_one_loop_and_end_the_next(&session.model, Some(&session.terminal));

        // The stop denies the next call and ends the turn.
        desk.broker.wait_for("only the server", |now| {
            !now.frozen.is_empty() && now.frozen.iter().all(|frozen| frozen.command.contains("MCP"))
        });
        desk.broker.hold();
        session.terminal.send_keys(&["Enter"]);
        desk.broker.tap();
        assert!(session.model.result(3).text.contains("estop"));
    });
}

#[test]
fn codex() {
    isolated(|| {
        let mut desk = Desk::new();
        let session = Codex::set_up(&desk.console).interactive(script(Codex::unasked));
        desk.resume_one_loop_and_end_the_next(&session.model, Some(&session.terminal));
    });
}

#[test]
fn dsh() {
    isolated(|| {
        let mut desk = Desk::new();
        let bash =
            |line: &str| ToolCall::new("bash", json!({"command": line, "description": "Loop"}));
        let session = Dsh::set_up(&desk.console).headless("danger-full-access", script(bash));
        desk.resume_one_loop_and_end_the_next(&session.model, None);
    });
}

#[test]
fn hermes() {
    isolated(|| {
        let mut desk = Desk::new();
        let shell = |line: &str| ToolCall::new("terminal", json!({"command": line}));
        let (model, terminal) = Hermes::set_up(&desk.console, "off").interactive(script(shell));
        terminal.wait_for_text("❯");
        terminal.send_keys(&["go"]);
        terminal.wait_for_text("❯ go");
        terminal.send_keys(&["Enter"]);
        desk.resume_one_loop_and_end_the_next(&model, Some(&terminal));
    });
}
