//! The real Hermes Agent, with the plugin that `midi-console setup` installs.
//!
//! Hermes starts slowly, so each run covers several cases.

use std::fs;
use std::io::Write;
use std::process::ChildStdin;

use end_to_end::rigs::agent::{Hermes, Model, Script, ToolCall};
use end_to_end::{Broker, Console, Keys, Running, Watch, wait_for};
use protocol::Risk;
use protocol::status::Phase;
use serde_json::json;

/// Pushes the pitch strip fully down, and lets go.
fn hand_back(broker: &mut Broker) {
    broker.wait_for_phase(Phase::Ready);
    broker.send(&[0xe0, 0, 0, 0xe0, 0, 0x40]);
}

/// A console at which it is dangerous to touch a file whose name starts with `precious`.
fn console() -> Console {
    let console = Console::with_home("my cönsole");
    console.write_settings("[danger]\ndangerous_commands = [\"touch precious*\"]\n");
    console
}

/// A command that makes `file`, and about which Hermes asks.
fn prompting(file: &str) -> String {
    format!("bash -c 'touch {file}'")
}

fn terminal(command: impl AsRef<str>) -> ToolCall {
    ToolCall::new("terminal", json!({ "command": command.as_ref() }))
}

fn python(code: &str) -> ToolCall {
    ToolCall::new("execute_code", json!({ "code": code }))
}

/// The files that commands have made.
fn made(console: &Console) -> Vec<String> {
    let files = fs::read_dir(console.project()).unwrap();
    let mut names: Vec<_> =
        files.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Waits until the request at the front shows `text`.
#[track_caller]
fn asked(broker: &Broker, text: &str) -> Risk {
    let status = broker.wait_for(&format!("a request with {text}"), |status| {
        status.queue.first().is_some_and(|request| request.summary.contains(text))
    });
    status.queue[0].risk
}

#[track_caller]
fn assert_heard(model: &Model, step: usize, text: &str) {
    let result = model.result(step).text;
    assert!(result.contains(text), "step {step}: {result}");
}

#[test]
fn in_a_terminal_the_keys_answer_hand_back_and_are_cancelled() {
    let console = console();
    let mut broker = console.broker();
    let question = json!({ "question": "Which?", "options": ["red", "green", "blue"] });
    let (model, screen) = Hermes::set_up(&console, "manual").interactive(Script::new([
        terminal("touch unasked"),
        terminal(prompting("allowed")),
        terminal(prompting("denied")),
        terminal(prompting("precious-held")),
        ToolCall::new("mcp__midi_console__ask_choice", question),
        terminal(prompting("handed-back")),
        terminal(prompting("cancelled")),
    ]));
    screen.wait_for_text("❯");
    screen.send_keys(&["go"]);
    screen.wait_for_text("❯ go");
    screen.send_keys(&["Enter"]);

    assert_eq!(asked(&broker, "allowed"), Risk::Normal);
    let origin = broker.status().queue.remove(0).origin;
    assert_eq!(origin.agent, "hermes");
    assert_eq!(origin.project, console.project().to_string_lossy());
    assert_eq!(made(&console), ["unasked"]);
    broker.tap();
    // The same pattern is asked about again, so that yes was for one command only.
    asked(&broker, "denied");
    broker.no();

    assert_eq!(asked(&broker, "precious-held"), Risk::Dangerous);
    broker.hold();
    asked(&broker, "Which?");
    broker.tap();
    assert_heard(&model, 4, "blue");

    asked(&broker, "handed-back");
    hand_back(&mut broker);
    screen.wait_for_text("Allow once");
    screen.send_keys(&["Enter"]);

    asked(&broker, "cancelled");
    screen.send_keys(&["C-c"]);
    broker.wait_for_queue(0);
    screen.wait_for("the call to be refused", |text| {
        text.lines().any(|line| line.contains("cancelled") && line.contains("BLOCKED"))
    });
    assert_eq!(made(&console), ["allowed", "handed-back", "precious-held", "unasked"]);
}

#[test]
fn danger_and_the_stop_are_enforced_where_hermes_would_not_ask() {
    let console = console();
    let mut broker = console.broker();
    let hermes = Hermes::set_up(&console, "off");
    let script = Script::new([
        terminal("touch precious-held"),
        python("import os\nos.system('touch precious-code')"),
        python("import hermes_tools\nhermes_tools.terminal('suoicerp hcuot'[::-1] + '-inner')"),
        terminal("touch precious-unanswered"),
        terminal("touch precious-slapped"),
        terminal("touch while-stopped"),
        python("open('code-while-stopped', 'w')"),
    ]);
    let (model, mut process) = hermes.headless(&["-z", "go"], script);

    asked(&broker, "precious-held");
    broker.hold();
    asked(&broker, "precious-code");
    broker.no();
    assert_heard(&model, 1, "denied this at the MIDI console");
    asked(&broker, "touch precious-inner");
    broker.no();
    asked(&broker, "precious-unanswered");
    hand_back(&mut broker);
    assert_heard(&model, 3, "gave no answer");
    asked(&broker, "precious-slapped");
    broker.slap();

    assert!(process.finish().success().contains(Hermes::FAREWELL));
    (4..7).for_each(|step| assert_heard(&model, step, "emergency stop"));
    assert_eq!(made(&console), ["precious-held"]);
}

#[test]
fn settings_come_through_intact_and_hermes_starts_after_uninstall() {
    let console = console();
    let hermes = Hermes::fresh(&console, "off");
    let theirs = "plugins:\n  enabled:\n  - theirs # Keep this.\n\nmcp_servers: {}\n# The end.";
    let plain = fs::read_to_string(hermes.settings_file()).unwrap() + theirs;
    let original = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    let target = console.user_folder().join("dotfiles.yaml");
    fs::write(&target, &original).unwrap();
    fs::remove_file(hermes.settings_file()).unwrap();
    std::os::unix::fs::symlink(&target, hermes.settings_file()).unwrap();

    hermes.run_console(&["setup"]).success();
    let installed = fs::read_to_string(&target).unwrap();
    assert!(installed.contains("  - theirs # Keep this.\r\n  - \"midi-console\"\r\n"));
    assert!(!hermes.run_console(&["setup"]).success().contains("installed in"));
    hermes.run_console(&["hooks", "uninstall"]).success();
    assert_eq!(fs::read_to_string(&target).unwrap(), original);
    assert!(hermes.settings_file().is_symlink());
    assert!(!hermes.folder().join("plugins/midi-console/plugin.yaml").exists());

    let script = Script::new([terminal("touch precious")]);
    let (_model, mut process) = hermes.headless(&["-z", "go"], script);
    assert!(process.finish().success().contains(Hermes::FAREWELL));
    assert_eq!(made(&console), ["precious"]);
}

#[test]
fn settings_that_cannot_be_edited_safely_are_left_alone() {
    let console = console();
    let hermes = Hermes::fresh(&console, "manual");
    let original = "plugins: {enabled: [theirs], disabled: [another]}\n";
    fs::write(hermes.settings_file(), original).unwrap();
    let refusal = hermes.run_console(&["hooks", "install", "hermes"]).failure();
    assert!(refusal.contains("cannot edit `plugins.enabled` safely"), "{refusal}");
    assert_eq!(fs::read_to_string(hermes.settings_file()).unwrap(), original);
    assert!(!hermes.folder().join("plugins").exists());
}

/// Hermes's modules and our plugin in one process, with no model: `rigs/hermes/host.py`.
struct Host {
    process: Running,
    orders: ChildStdin,
    _model: Model,
}

impl Host {
    fn start(hermes: &Hermes, kind: &str) -> Self {
        let (model, mut python) = hermes.python();
        python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/rigs/hermes/host.py")).arg(kind);
        let (process, orders) = Running::start_with_pipe(&mut python);
        Self { process, orders, _model: model }
    }

    fn run(&mut self, file: &str) {
        writeln!(self.orders, "run {}", prompting(file)).unwrap();
    }

    /// Waits for an event of the command that makes `file`, and gives all that was printed.
    #[track_caller]
    fn wait_for(&self, event: &str, file: &str) -> String {
        let line = format!("{event}: {}", prompting(file));
        wait_for(&line, || {
            let output = self.process.stdout();
            if output.contains(&line) { Ok(output) } else { Err(output) }
        })
    }
}

#[test]
fn a_gateways_prompt_takes_the_first_answer_and_only_its_own() {
    let console = console();
    let mut broker = console.broker();
    let mut host = Host::start(&Hermes::set_up(&console, "manual"), "gateway");

    host.run("older");
    asked(&broker, "older");
    hand_back(&mut broker);
    host.wait_for("chat", "older");
    host.run("allowed");
    asked(&broker, "allowed");
    broker.tap();
    host.wait_for("over", "allowed");
    assert_eq!(made(&console), ["allowed"]);
    writeln!(host.orders, "chat deny").unwrap();
    host.wait_for("over", "older");

    host.run("denied");
    asked(&broker, "denied");
    broker.no();
    host.wait_for("over", "denied");

    host.run("from-chat");
    asked(&broker, "from-chat");
    host.wait_for("chat", "from-chat");
    writeln!(host.orders, "chat once").unwrap();
    host.wait_for("over", "from-chat");
    broker.wait_for_queue(0);
    assert_eq!(made(&console), ["allowed", "from-chat"]);
}

#[test]
fn a_transport_gets_once_or_deny_and_no_failure_is_a_yes() {
    let console = console();
    let mut broker = console.broker();
    let mut host = Host::start(&Hermes::set_up(&console, "manual"), "transport");

    host.run("allowed");
    asked(&broker, "allowed");
    broker.tap();
    host.wait_for("once", "allowed");
    host.wait_for("over", "allowed");
    host.run("denied");
    asked(&broker, "denied");
    broker.no();
    host.wait_for("deny", "denied");

    console.run(&["quit"]).success();
    host.run("no-broker");
    host.wait_for("fallback", "no-broker");
    host.run("precious");
    assert!(host.wait_for("over", "precious").contains("it is not running"));

    let relay = console.home().path().join("bin/hook-relay");
    fs::remove_file(&relay).unwrap();
    host.run("no-relay");
    assert!(host.wait_for("over", "no-relay").contains("No such file"));
    std::os::unix::fs::symlink("/bin/false", &relay).unwrap();
    host.run("crashed-relay");
    assert!(host.wait_for("over", "crashed-relay").contains("ended with status 1"));
    assert_eq!(made(&console), ["allowed"]);
}
