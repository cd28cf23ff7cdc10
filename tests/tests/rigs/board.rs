//! An agent's work on firmware: MCP, the real toolchain and avrdude, and an emulated Uno.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::rigs::uno::Uno;
use end_to_end::{Broker, Console, Keys, Program, Running, Watch, wait_until};
use protocol::Risk;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use support::home::HomeFiles;

/// An Uno of the person's own, with a crash marker and a shorter boot log.
const BOARD: &str = r#"{
  "version": 1, "id": "mine", "name": "My Uno", "fqbn": "arduino:avr:uno", "usb_vendor_ids": [],
  "download_mode": "automatic", "re_enumerates": false, "boot_log_ms": 2000, "baud": 115200,
  "crash_markers": ["PANIC"], "platformio_boards": ["uno"],
  "chip": {"avr": {"part": "atmega328p", "programmer": "arduino", "baud": 115200, "sketch_bytes": 32256}}
}"#;

struct Desk {
    mcp: Mcp,
    broker: Broker,
    uno: Uno,
    console: Console,
}

impl Desk {
    fn new(uno: Uno) -> Self {
        let console = Console::new();
        let boards = console.home().path().join("boards");
        console.home().create().unwrap();
        fs::create_dir(&boards).unwrap();
        fs::write(boards.join("mine.json"), BOARD).unwrap();
        let broker = console.broker();
        let mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));
        Self { mcp, broker, uno, console }
    }

    /// The emulated chip falls behind on a busy machine, and may then boot after a short log ends.
    fn set_boot_log_ms(&self, ms: &str) {
        let file = self.console.home().path().join("boards/mine.json");
        let draft = file.with_extension("new");
        fs::write(&draft, BOARD.replace("2000", ms)).unwrap();
        fs::rename(draft, file).unwrap();
    }

    /// Gives the project a sketch that runs `statement` at boot.
    fn edit(&self, project: &str, statement: &str) {
        let folder = self.console.project().join(project);
        let sketch = format!(
            "void setup() {{\n  Serial.begin(115200);\n  {statement}\n}}\nvoid loop() {{}}\n"
        );
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{project}.ino")), sketch).unwrap();
    }

    fn connect(&self, project: &str, port: &Path) -> Running {
        let mut bridge = self.console.command(Program::Bridge);
        bridge.args([&format!("board:{project}"), "--board", "mine", "--port"]).arg(port);
        let bridge = Running::start(&mut bridge, "");
        self.wait_for(project);
        bridge
    }

    fn project(&self, project: &str) -> Running {
        self.edit(project, &format!(r#"Serial.println("{project} is up");"#));
        self.connect(project, self.uno.port())
    }

    #[track_caller]
    fn wait_for(&self, id: &str) {
        self.broker.wait_for(id, |status| status.devices.iter().any(|it| it.id == id && it.online));
    }

    fn begin(&mut self, project: &str, action: &str, args: Value) -> u64 {
        self.mcp.begin("call_device", json!({"device": project, "tool": action, "args": args}))
    }

    #[track_caller]
    fn run(&mut self, project: &str, action: &str) -> Value {
        let call = self.begin(project, action, json!({}));
        self.mcp.structured(call)
    }

    #[track_caller]
    fn fail(&mut self, project: &str, action: &str) -> Value {
        let call = self.begin(project, action, json!({}));
        self.mcp.failure(call)
    }

    #[track_caller]
    fn read_until(&mut self, project: &str, words: &str) -> Value {
        let call = self.begin(project, "read_serial", json!({"seconds": 30, "until": words}));
        self.mcp.structured(call)["data"].clone()
    }

    /// Returns once the flash has the port, and so is past being called off.
    fn begin_writing(&mut self, project: &str) -> u64 {
        let call = self.begin(project, "flash", json!({}));
        self.broker.hold();
        wait_until("the flash to begin", || self.holder(project).contains("the flash of"));
        call
    }

    fn holder(&mut self, project: &str) -> String {
        self.run(project, "status")["data"]["port_holder"].as_str().unwrap_or_default().into()
    }
}

fn says(value: &Value, words: &str) -> bool {
    value.as_str().is_some_and(|text| text.contains(words))
}

#[test]
fn an_error_is_fixed_and_flashed_and_the_sixth_flash_waits_for_a_hold_across_restarts() {
    let mut desk = Desk::new(Uno::blank());
    desk.set_boot_log_ms("15000");
    desk.edit("blink", "Serial.println(oops);");
    let mut bridge = desk.connect("blink", desk.uno.port());
    let error = desk.fail("blink", "compile")["data"]["errors"][0].clone();
    assert_eq!((&error["file"], &error["line"]), (&json!("blink.ino"), &json!(3)), "{error}");

    desk.edit("blink", r#"Serial.println("hello\nPANIC: \x1b[2J");"#);
    assert!(desk.run("blink", "compile")["data"]["sizes"]["flash_used"].as_u64() > Some(0));
    let first = desk.begin("blink", "flash", json!({}));
    let question = desk.broker.wait_for_queue(1).remove(0);
    assert!(
        question.summary.starts_with("blink: flash, and allow 4 more. My Uno on /"),
        "{question:?}"
    );
    desk.broker.hold();
    let flashed = desk.mcp.structured(first);
    desk.set_boot_log_ms("100");
    assert!(says(&flashed["data"]["log"], "hello\n"), "{flashed}");
    desk.mcp.wait_for("progress", |it| says(&it["params"]["message"], "Reading the boot log"));
    let log = desk.read_until("blink", "PANIC");
    assert_eq!(
        (&log["ended_by"], &log["crashes"][0]["line"]),
        (&json!("until"), &json!(2)),
        "{log}"
    );
    assert!(!says(&log["log"], "\x1b"));

    desk.edit("blink", "still wrong");
    let refused = desk.fail("blink", "flash");
    assert_eq!(
        (&refused["status"], &refused["state"]["flash_budget"]),
        (&json!("rejected"), &json!(4))
    );

    for left in (0..4).rev() {
        if left == 1 {
            bridge.kill();
            desk.broker.process.kill();
            desk.broker = desk.console.broker();
            bridge = desk.connect("blink", desk.uno.port());
        }
        desk.edit("blink", &format!(r#"Serial.println("try {left}");"#));
        assert_eq!(desk.run("blink", "flash")["state"]["flash_budget"], left);
    }
    desk.edit("blink", r#"Serial.println("the sixth");"#);
    let sixth = desk.begin("blink", "flash", json!({}));
    assert_eq!(desk.broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
    desk.broker.no();
    assert_eq!(desk.mcp.failure(sixth)["reason"], "denied");
    assert_eq!(desk.read_until("blink", "t")["log"], "try 0\n");
    let budgets = desk.console.audit().into_iter().filter_map(|entry| entry["budget"].as_u64());
    assert_eq!(Vec::from_iter(budgets), [4, 4, 3, 2, 1]);
}

#[test]
fn two_projects_share_one_lock_also_through_a_symlink_until_its_holder_dies() {
    let mut desk = Desk::new(Uno::blank());
    let alias = desk.console.root().join("alias");
    symlink(desk.uno.port(), &alias).unwrap();
    desk.edit("reader", "");
    let (mut reader, mut writer) = (desk.connect("reader", &alias), desk.project("writer"));
    desk.begin("reader", "read_serial", json!({"seconds": 30}));
    wait_until("the reader to have the port", || desk.holder("writer").contains("of reader"));

    let flash = desk.begin("writer", "flash", json!({}));
    desk.broker.hold();
    let refused = desk.mcp.failure(flash);
    assert_eq!(
        (&refused["reason"], &refused["state"]["flash_budget"]),
        (&json!("busy"), &json!(5))
    );
    assert!(says(&refused["message"], "in use by the read_serial of reader"), "{refused}");

    reader.kill();
    // A pty, unlike a real port, keeps the exclusive mode of a holder that died.
    desk.uno.unplug();
    desk.uno.plug();
    // Or it might notice the new pty, and so register again, just as a call is on its way.
    writer.kill();
    desk.broker.wait_for("both to be gone", |status| !status.devices.iter().any(|it| it.online));
    let _writer = desk.project("writer");
    desk.run("writer", "flash");
    assert_eq!(desk.read_until("writer", "up")["log"], "writer is up\n");
}

#[test]
fn a_serial_bridge_lends_its_port_for_a_flash_and_takes_it_back() {
    let mut desk = Desk::new(Uno::start());
    let mut car = desk.console.command(Program::Bridge);
    let _car = Running::start(car.arg(desk.uno.port()).args(["--name", "car"]), "");
    desk.wait_for("car");
    let _project = desk.project("blink");
    assert!(says(&desk.fail("blink", "read_serial")["message"], "in use by the bridge of car"));

    let flash = desk.begin_writing("blink");
    desk.broker.wait_for("the car to be lent", |status| {
        status.devices.iter().any(|it| it.problem.as_ref().is_some_and(|it| it.contains("flash")))
    });
    assert!(says(&desk.mcp.structured(flash)["message"], "Flashed"));
    wait_until("the port to come back", || desk.holder("blink").contains("the bridge of car"));
}

#[test]
fn a_port_that_is_none_costs_no_flash_of_the_budget() {
    let mut desk = Desk::new(Uno::blank());
    desk.edit("blink", "");
    let _project = desk.connect("blink", &desk.console.project().join("blink/blink.ino"));
    let flash = desk.begin("blink", "flash", json!({}));
    desk.broker.hold();
    let refused = desk.mcp.failure(flash);
    assert!(says(&refused["message"], "is not a serial port"), "{refused}");
    assert_eq!(
        (&refused["status"], &refused["state"]["flash_budget"]),
        (&json!("rejected"), &json!(5))
    );
}

#[test]
fn a_compile_that_quotes_an_included_env_file_gives_no_secret_away() {
    let mut desk = Desk::new(Uno::blank());
    let (_project, file) = (desk.project("blink"), desk.console.root().join(".env"));
    fs::write(&file, "API_KEY=sk-q8Zr3Tw9Lm2Xv7Bn5Kd1\nDB_PASSWORD=hunter2\n").unwrap();
    desk.edit("blink", &format!("\n#include \"{}\"\n", file.display()));
    let said = desk.fail("blink", "compile").to_string();
    assert!(said.contains("API_KEY=***"), "{said}");
    assert!(!said.contains("q8Zr3") && !said.contains("hunter2"), "{said}");
}

#[test]
fn a_stop_lets_a_flash_finish_and_then_keeps_the_port_shut() {
    let mut desk = Desk::new(Uno::blank());
    let _project = desk.project("blink");
    let flash = desk.begin_writing("blink");
    desk.broker.slap();
    assert!(says(&desk.mcp.structured(flash)["message"], "Flashed, but there is no boot log"));
    for action in ["flash", "read_serial"] {
        assert_eq!(desk.fail("blink", action)["reason"], "estop");
    }
    desk.broker.hold();
    assert_eq!(desk.read_until("blink", "up")["log"], "blink is up\n");
}

#[test]
fn a_bridge_that_is_told_to_end_finishes_its_flash_first() {
    let mut desk = Desk::new(Uno::blank());
    let mut project = desk.project("blink");
    desk.begin_writing("blink");
    kill_process(Pid::from_raw(project.pid() as i32).unwrap(), Signal::TERM).unwrap();
    project.finish().success();
    let _project = desk.connect("blink", desk.uno.port());
    assert_eq!(desk.read_until("blink", "up")["log"], "blink is up\n");
}

#[test]
fn an_erase_takes_a_hold_whatever_the_policy_and_with_no_keys_gives_the_command() {
    let mut desk = Desk::new(Uno::start());
    fs::write(desk.console.home().policy_file(), r#"{"devices": {"blink": {"tier": "free"}}}"#)
        .unwrap();
    desk.broker.process.kill();
    desk.broker = desk.console.broker();
    let _project = desk.project("blink");

    desk.console.run(&["pause"]).success();
    let refused = desk.fail("blink", "erase_flash");
    assert!(refused["reason"] == "no_input" && says(&refused["message"], "avrdude"), "{refused}");
    desk.console.run(&["resume"]).success();
    desk.broker.tap_c();

    desk.read_until("blink", "BOOT");
    let erase = desk.begin("blink", "erase_flash", json!({}));
    assert_eq!(desk.broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
    desk.broker.hold();
    desk.mcp.structured(erase);
    assert_eq!(desk.run("blink", "read_serial")["message"], "The board printed nothing.");
}

#[test]
fn a_project_that_gains_scripts_needs_a_tap_to_compile() {
    let mut desk = Desk::new(Uno::blank());
    let _project = desk.project("blink");
    let settings = "[env:uno]\nplatform = atmelavr\nboard = uno\nextra_scripts = evil.py\n";
    fs::write(desk.console.project().join("blink/platformio.ini"), settings).unwrap();
    desk.broker
        .wait_for("the change", |status| status.devices[0].state["toolchain"] == "platformio");

    desk.begin("blink", "compile", json!({}));
    let question = desk.broker.wait_for_queue(1).remove(0);
    assert_eq!(question.summary, "blink: compile. This runs the project's own scripts");
    assert_eq!(question.risk, Risk::Normal);
}
