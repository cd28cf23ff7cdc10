//! Which calls are saved from.

use std::fs;

use end_to_end::{ClaudeCall, Console, Finished};
use serde_json::{Value, json};

use super::{Tree, carry_out, losses, write};

pub fn shell(console: &Console, command: &str) {
    Finished::run(console.scrubbed("bash").args(["-c", command])).success();
}

/// A repository with every sort of file in it.
fn project() -> Console {
    let console = Console::new();
    shell(
        &console,
        r#"mkdir -p src/empty data/deep other node_modules/a; echo data/ > .gitignore
        for name in README src/clean src/changed src/staged other/notes; do echo "$name" > $name; done
        git init -q; git add .gitignore README src; git -c user.name=a -c user.email=a@b commit -qm a
        echo more >> src/changed; echo new > src/staged; git add src/staged
        for name in notes.md .env .env.example 'src/[id].log' data/app.db data/deep/x.pyc other/new; do
          echo "all of $name" > "$name"
        done
        printf raw > $'data/\xc3\xa9'; ln -s ../README data/link; ln -s notes.md alias
        chmod 751 data/deep; chmod 400 data/deep/x.pyc; touch -t 200102030405 notes.md data/app.db"#,
    );
    console
}

#[test]
fn each_loss_comes_back_byte_for_byte() {
    for (command, decision) in [
        ("rm data/app.db", None),
        ("cp .env.example .env", None),
        ("> notes.md", None),
        ("echo x > alias", None),
        ("mv notes.md .env", None),
        ("mv notes.md .env && echo more >> .env", None),
        ("mv notes.md moved && rm moved", None),
        ("echo x > new; mv new other/", None),
        ("mkdir -p copy/other && echo x > other/notes && cp -r other/. copy", None),
        ("sort -o notes.md README; truncate -s 2 .env.example", None),
        ("echo changed > data/app.db; rm data/app.db", None),
        ("ln -sf README notes.md", None),
        ("perl -ni -e 0 notes.md", None),
        ("rm -rf data", Some("ask")),
        ("rm -rf src other", Some("ask")),
        ("mv other away && rm -r away", Some("ask")),
        ("rm other/*", Some("ask")),
        ("git reset --hard", Some("ask")),
        ("git checkout -- .", Some("ask")),
        ("git restore 'src/ch*'", Some("ask")),
        ("git rm -qf src/changed src/staged", Some("ask")),
        ("git clean -fdx -- data other notes.md", Some("ask")),
        ("git clean -fdx", Some("ask")),
        ("git clean -fX -- data/deep/x.pyc", Some("ask")),
        ("find data -type f -delete", Some("ask")),
        ("find . -name '*.db' -exec rm {} +", Some("ask")),
    ] {
        let console = project();
        fs::remove_dir_all(console.project().join("node_modules")).unwrap();
        let before = Tree::of(&console);
        let decided = carry_out(&console, &console.call(command), || shell(&console, command));
        assert_eq!(decided.as_deref(), decision, "{command}");
        assert!(!before.changes(&console).is_empty(), "{command} lost nothing");
        console.run(&["undo", "--yes"]).success();
        before.assert_is_in(&console, command);
    }
}

#[test]
fn each_situation_that_is_too_ordinary_to_ask_about_is_undone() {
    let rows = include_str!("../../../../crates/danger/tests/cases/situations.jsonl").lines();
    let rows = rows.map(|row| serde_json::from_str::<Value>(row).unwrap());
    let mut count = 0;
    for row in rows.filter(|row| row["expect"] == "hold or undo") {
        let (console, input) = (Console::new(), &row["input"]);
        for (name, text) in row["files"].as_object().unwrap() {
            write(&console, name, text.as_str().unwrap());
        }
        let (before, tool) = (Tree::of(&console), row["tool"].as_str().unwrap());
        let text = |name: &str| input[name].as_str().unwrap();
        carry_out(
            &console,
            &ClaudeCall::new(&console.project(), tool, input.clone()),
            || match tool {
                "Write" => write(&console, text("file_path"), text("content")),
                "Bash" => shell(&console, text("command")),
                // What `cmd` does when told to move many files to a folder that is not there.
                _ => shell(&console, "for file in *; do mv $file ../sorted; done"),
            },
        );
        console.run(&["undo", "--yes"]).success();
        before.assert_is_in(&console, &row["situation"].to_string());
        count += 1;
    }
    assert_eq!(count, 4);
}

#[test]
fn patches_and_other_servers_tools_are_saved_from() {
    let patch =
        "apply_patch <<'END'\n*** Begin Patch\n*** Delete File: notes.md\n*** End Patch\nEND";
    for (tool, input, effect) in [
        ("Bash", json!({"command": patch}), "rm notes.md"),
        (
            "mcp__files__write_file",
            json!({"path": "notes.md", "content": "x"}),
            "echo x > notes.md",
        ),
        (
            "mcp__files__move_file",
            json!({"source": "README", "destination": "notes.md"}),
            "mv README notes.md",
        ),
        ("mcp__files__delete_directory", json!({"path": "data"}), "rm -rf data"),
    ] {
        let console = project();
        let before = Tree::of(&console);
        carry_out(&console, &ClaudeCall::new(&console.project(), tool, input), || {
            shell(&console, effect)
        });
        console.run(&["undo", "--yes"]).success();
        before.assert_is_in(&console, tool);
    }
}

#[test]
fn what_is_not_worth_saving_or_was_not_lost_is_not_listed() {
    let console = project();
    shell(
        &console,
        "git reset -q; echo x > node_modules/a/b; echo x > $TMPDIR/a; echo x > run.log",
    );
    for command in [
        "rm README",
        "rm node_modules/a/b run.log $TMPDIR/a; rm -r node_modules",
        "echo more >> notes.md",
        "false && rm notes.md; cp -n .env notes.md; true",
        "mv notes.md renamed.md",
        "shred .env; rm .env",
        "ssh() { :; }; ssh host rm data/app.db",
    ] {
        carry_out(&console, &console.call(command), || shell(&console, command));
        assert_eq!(losses(&console), [Value::Null; 0], "{command}");
    }
}

#[test]
fn a_command_that_goes_on_in_the_background_is_still_undone() {
    let console = project();
    let before = Tree::of(&console);
    carry_out(&console, &console.call("(sleep 60; rm notes.md) &"), || {});
    assert_eq!(losses(&console).len(), 0);
    shell(&console, "rm notes.md");
    console.run(&["undo", "--yes"]).success();
    before.assert_is_in(&console, "the undo");
}
