//! A lost file is either asked about or can be brought back. Each call is really run, and undone.

#[cfg(unix)]
mod calls;
#[cfg(target_os = "linux")]
mod crashes;
#[cfg(unix)]
mod store;
mod tree;

use std::fs;

use end_to_end::{ClaudeCall, Console, Keys, Watch};
use serde_json::{Value, json};

use self::tree::Tree;

fn write(console: &Console, name: &str, content: impl AsRef<[u8]>) {
    let path = console.project().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn losses(console: &Console) -> Vec<Value> {
    serde_json::from_str(&console.run(&["undo", "list", "--json"]).success()).unwrap()
}

/// Takes `call` through the relay with no broker, does its `work`, and gives the relay's decision.
fn carry_out(console: &Console, call: &ClaudeCall, work: impl FnOnce()) -> Option<String> {
    let decision = console.relay(&call.pre_tool_use()).reply().decision().map(str::to_owned);
    work();
    console.relay(&call.post_tool_use()).reply();
    decision
}

#[test]
fn a_write_over_a_file_is_undone_and_so_is_the_undo() {
    let console = Console::new();
    write(&console, "Zoë's 笔记/.env", "PASSWORD=long and precious");
    let (before, path) = (Tree::of(&console), console.project().join("Zoë's 笔记").join(".env"));
    let input = json!({"file_path": path, "content": "short"});
    let call = ClaudeCall::new(&console.project(), "Write", input);
    assert_eq!(carry_out(&console, &call, || fs::write(&path, "short").unwrap()), None);
    let (after, listed) = (Tree::of(&console), losses(&console));
    assert_eq!(
        (&listed[0]["agent"], listed[0]["files"].as_array().unwrap().len()),
        (&json!("claude"), 1)
    );

    assert!(console.run(&["undo"]).failure().contains("--yes"));
    after.assert_is_in(&console, "an undo that was not confirmed");
    console.run(&["undo", "--yes"]).success();
    before.assert_is_in(&console, "the undo");
    console.run(&["undo", losses(&console)[0]["id"].as_str().unwrap(), "--yes"]).success();
    after.assert_is_in(&console, "the undo of the undo");

    console.run(&["undo", "forget", "--all"]).success();
    assert!(console.run(&["undo", "--yes"]).failure().contains("nothing was lost"));
}

#[test]
fn a_folder_is_saved_after_the_yes_and_comes_back_whole() {
    let console = Console::new();
    let mut broker = console.broker();
    (0..40).for_each(|number| write(&console, &format!("notes/{}/{number}", number % 3), [number]));
    fs::create_dir(console.project().join("notes/empty")).unwrap();
    let input = json!({"command": "Remove-Item -Recurse notes"});
    let hook =
        console.relay(&ClaudeCall::new(&console.project(), "PowerShell", input).pre_tool_use());
    let front = broker.wait_for("the question", |status| status.front.is_some()).front.unwrap();
    assert!(front.danger.unwrap().undo.starts_with("can be undone"));
    write(&console, "notes/written while the person thought", "it is saved too");
    let before = Tree::of(&console);
    broker.hold();
    assert_eq!(hook.reply().decision(), Some("allow"));

    fs::remove_dir_all(console.project().join("notes")).unwrap();
    console.run(&["undo", "--yes"]).success();
    before.assert_is_in(&console, "the undo");
    assert_eq!(losses(&console), [Value::Null; 0]);
}
