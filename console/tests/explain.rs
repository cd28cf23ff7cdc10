//! `midi-console explain`, run as a person would.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

#[test]
fn it_judges_in_the_current_folder_with_the_persons_rules() {
    let (home, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(home.path().join("config.toml"), "[danger]\ndangerous_commands = ['ls']").unwrap();
    fs::write(project.path().join("notes.txt"), "a").unwrap();
    let explain = |words: &[&str]| -> Value {
        let mut console = Command::new(env!("CARGO_BIN_EXE_midi-console"));
        console.arg("--home").arg(home.path()).arg("explain").args(words);
        serde_json::from_slice(&console.current_dir(&project).output().unwrap().stdout).unwrap()
    };
    let danger = json!({
        "kind": "delete-indirect",
        "reason": "It deletes all that fits *.txt.",
        "part": "rm *.txt",
        "loss": "1 file",
    });
    let mut expected = danger.clone();
    expected["risk"] = json!("dangerous");
    expected["dangers"] = json!([danger]);
    assert_eq!(explain(&["cat a && rm *.txt", "--json"]), expected);
    let part = &explain(&["--json", "rm -r a\u{9b}\u{202e}\x1b"])["part"];
    assert_eq!(part, r"rm -r a\u{9b}\u{202e}\u{1b}");
    fs::write(project.path().join("ship.sh"), "sudo ls; git push https://me:hunter22@host/a")
        .unwrap();
    let shipped = explain(&["--json", "sh ship.sh"]).to_string();
    assert!(shipped.contains("https://me:***@host") && !shipped.contains("hunter22"), "{shipped}");
    assert_eq!(explain(&["--json", "ls", "-l"])["kind"], "custom");
    assert_eq!(explain(&["--json", "git", "commit", "-m", "a; git push"])["risk"], "normal");
    assert_eq!(explain(&["--json", "--powershell", "ri -Recurse a"])["kind"], "delete-recursive");
}
