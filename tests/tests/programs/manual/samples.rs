//! Each fenced block goes to the part of the product that reads or prints its kind.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use end_to_end::{Console, Hook, Program, Reply, Watch, mcp};
use profiles::{Board, Profile, Robot};
use serde_json::{Value, json};
use support::home::HomeFiles;
use support::settings::{PROJECT_FILE, ProjectSettings, Settings};

use super::page::{Block, Page, repository};
use super::{commands, transcripts};

/// Kinds that need a rig or a crate's insides: how many blocks there are, and the test that reads
/// them from their page.
const TESTED_ELSEWHERE: [(&str, usize, &str); 9] = [
    ("sh pre-push", 1, "tests/tests/rigs/ask.rs"),
    ("rust no_run", 2, "tests/src/lib.rs"),
    ("text acl", 1, "tests/tests/rigs/mqtt/connecting.rs"),
    ("text mhs-report", 1, "device-bridge/src/kinds/mhs/check/report.rs"),
    ("text mhs-wiring", 1, "device-bridge/src/kinds/mhs/tests/documents.rs"),
    ("text mqtt-wiring", 1, "device-bridge/src/kinds/mqtt/discovery/tests/discovery.rs"),
    ("text screen", 4, "console/src/screen/view/tests.rs"),
    ("text spans", 1, "tests/tests/programs/brain/spans.rs"),
    ("text sshd_config", 1, "tests/tests/rigs/remote.rs"),
];

#[test]
fn each_sample_is_taken_by_the_product() {
    let mut count = 0;
    for page in Page::all() {
        for block in page.blocks() {
            eprintln!("{} in {}", block.kind, page.name());
            check(&page, &block);
            count += 1;
        }
    }
    assert!(count > 40, "only {count} samples were found");
}

#[test]
fn the_tests_elsewhere_know_of_each_sample_of_their_kind() {
    let pages = Page::all();
    for (kind, known, test) in TESTED_ELSEWHERE {
        let blocks = pages.iter().flat_map(Page::blocks).filter(|block| block.kind == kind);
        assert_eq!(blocks.count(), known, "have {test} read each `{kind}` block");
    }
}

#[test]
#[should_panic(expected = "no test reads")]
fn a_sample_of_an_unknown_kind_fails() {
    check(&Page::at("README.md"), &Block { kind: "json", text: "{}" });
}

fn check(page: &Page, &Block { kind, text }: &Block) {
    let console = Console::new();
    let home = console.home();
    match kind {
        "sh" => commands::script(&console, text),
        "console" => transcripts::shell(&console, text),
        "text socket" => transcripts::socket(&console, text),
        "text serial" => transcripts::serial(text),
        "toml" => {
            console.write_settings(text);
            let devices = Settings::load(home).unwrap().devices;
            devices.iter().for_each(|device| commands::parse_server(&device.spec));
        }
        "toml project" => {
            ProjectSettings::load(&save(&console, PROJECT_FILE, text)).unwrap();
        }
        "json profile" => {
            save(&console, "mine.json", text);
            Profile::load("mine.json", home.path()).unwrap();
        }
        "json robot" => {
            save(&console, "mine.json", text);
            Robot::load("mine.json", &[home.path()]).unwrap();
        }
        "json board" => {
            let id = parse(&console, text)["id"].as_str().unwrap().to_owned();
            save(&console, &format!("boards/{id}.json"), text);
            Board::load(&id, home).unwrap();
        }
        "json policy" => {
            save(&console, "iot_policy.json", text);
            assert_eq!(console.broker().status().problems, [""; 0]);
        }
        "json hooks" => hooks(&console, &parse(&console, text)),
        "json mcp-servers" => mcp_server(&console, &parse(&console, text)),
        "text diagram" => {}
        _ => {
            let test = TESTED_ELSEWHERE.iter().find(|(known, ..)| *known == kind);
            let source =
                test.map(|(.., file)| fs::read_to_string(repository().join(file)).unwrap());
            let is_read = source.is_some_and(|it| it.contains(&page.name()));
            assert!(is_read, "no test reads the `{kind}` block in {}; see samples.rs", page.name());
        }
    }
}

fn save(console: &Console, name: &str, text: &str) -> PathBuf {
    console.home().create().unwrap();
    let path = console.home().path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

/// The reader's own folder becomes the test's.
fn parse(console: &Console, text: &str) -> Value {
    serde_json::from_str(&text.replace("/home/me", console.user_folder().to_str().unwrap()))
        .unwrap()
}

/// The `command` and `args` of `entry`, which must name `program`.
fn configured(console: &Console, entry: &Value, program: Program) -> Command {
    assert!(entry["command"].as_str().unwrap().ends_with(program.name()), "{entry}");
    let mut command =
        console.configured(&json!({"command": program.path(), "args": entry["args"]}));
    command.arg("--home").arg(console.home().path());
    command
}

/// A hook written by hand runs, and differs from the one that `setup` writes only in its paths.
fn hooks(console: &Console, settings: &Value) {
    let first = |settings: &Value| settings["hooks"]["PreToolUse"][0]["hooks"][0].clone();
    let hook = first(settings);
    let call = console.call("git push").pre_tool_use().to_string();
    let ended = Hook::start(&mut configured(console, &hook, Program::Relay), call).process.finish();
    assert_eq!((Reply::parse(&ended.stdout).decision(), &*ended.stderr), (Some("ask"), ""));

    let planned = console.run(&["hooks", "install", "claude", "--dry-run"]).success();
    for field in ["type", "timeout"] {
        assert!(planned.contains(&format!("\"{field}\": {}", hook[field])), "{field}: {planned}");
    }
}

fn mcp_server(console: &Console, settings: &Value) {
    let _broker = console.broker();
    let mut command = configured(console, &settings["mcpServers"]["midi-console"], Program::Mcp);
    let status =
        mcp::Mcp::start(&mut command, mcp::OLD, json!({})).call("console_status", json!({}));
    assert_eq!(status["estop"], false);
}
