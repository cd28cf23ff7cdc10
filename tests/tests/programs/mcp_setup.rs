//! How `setup` and `hooks` register the MCP server.

use std::fs;
use std::path::Path;

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::{Console, Finished, Program};
use serde_json::{Value, json};

#[test]
fn a_large_file_gets_a_server_that_works_and_then_gets_its_bytes_back() {
    let console = Console::with_home("my console");
    let file = console.claude_folder().join(".claude.json");
    let history = vec![json!({"display": "an earlier prompt ".repeat(10)}); 15_000];
    let theirs = format!("{:#}", json!({"numStartups": 3, "projects": {"/p": history}}));
    fs::create_dir(console.claude_folder()).unwrap();
    fs::write(&file, &theirs).unwrap();

    let shown = console.run(&["setup", "--dry-run"]).success();
    assert!(shown.contains("mcpServers") && shown.len() < 20_000, "{shown}");
    console.run(&["setup"]).success();
    let installed = fs::read_to_string(&file).unwrap();
    assert!(installed.starts_with(theirs.strip_suffix("\n}").unwrap()));

    let server =
        serde_json::from_str::<Value>(&installed).unwrap()["mcpServers"]["midi-console"].take();
    let program = Path::new(server["command"].as_str().unwrap());
    assert!(!program.with_file_name(".fingerprint").exists(), "{program:?} is in a build folder");
    let _broker = console.broker();
    let mut command = console.configured(&server);
    let status = Mcp::start(&mut command, NEW, json!({})).call("console_status", json!({}));
    assert!(status["input"].is_string(), "{status}");

    // The agent rewrites this file all the time.
    let restarted = |text: &str| text.replacen("\"numStartups\": 3", "\"numStartups\": 4", 1);
    fs::write(&file, restarted(&installed)).unwrap();
    console.run(&["hooks", "uninstall"]).success();
    assert!(fs::read_to_string(&file).unwrap() == restarted(&theirs));
}

#[test]
fn by_default_the_file_is_in_the_users_folder() {
    let console = Console::new();
    let run = |args: &[&str]| {
        Finished::run(console.command(Program::Console).env_remove("CLAUDE_CONFIG_DIR").args(args))
    };
    let file = console.user_folder().join(".claude.json");
    run(&["hooks", "install", "claude"]).success();
    assert!(fs::read_to_string(&file).unwrap().contains("mcp-stdio"));
    run(&["hooks", "uninstall"]).success();
    assert!(!file.exists());
}

#[test]
fn a_broken_file_is_left_alone_and_so_are_the_others() {
    let console = Console::new();
    let file = console.claude_folder().join(".claude.json");
    fs::create_dir(console.claude_folder()).unwrap();
    fs::write(&file, "{\n\"a\": [1,\n").unwrap();
    let said = console.run(&["setup"]).failure();
    assert!(said.contains(".claude.json was left alone") && said.contains("line 3"), "{said}");
    assert_eq!(fs::read_to_string(file).unwrap(), "{\n\"a\": [1,\n");
    assert_eq!(fs::read_dir(console.claude_folder()).unwrap().count(), 1);
}
