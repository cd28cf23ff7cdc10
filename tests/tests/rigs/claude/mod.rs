//! The real Claude Code, with the hooks that `midi-console setup` installs.
//!
//! A denied call does not make the agent fail, so each test looks at what the command did.

mod headless;
mod in_a_terminal;

use std::fs;
use std::io::ErrorKind;

use end_to_end::rigs::agent::{Claude, Script, ToolCall};
use end_to_end::{Console, Finished, Keys, Program, Watch, wait_until};
use protocol::{Outcome, Risk, Status};
use serde_json::json;

const PUSH: &str = "git push origin main";

fn made(console: &Console, file: &str) -> bool {
    console.project().join(file).exists()
}

fn outcomes(status: &Status) -> Vec<Outcome> {
    status.recent.iter().rev().map(|decision| decision.answer.outcome).collect()
}

fn pushed(console: &Console) -> bool {
    console.git("ls-remote origin").contains("refs/heads/main")
}

#[test]
fn the_agent_runs_as_this_user_in_a_network_of_its_own() {
    let console = Console::new();
    let claude = Claude::set_up(&console);
    claude.edit_settings(|settings| settings["permissions"] = json!({ "allow": ["Bash"] }));
    let script = "readlink /proc/self/ns/net >namespace; id -u >user";
    fs::write(console.project().join("look.sh"), script).unwrap();

    claude.headless("manual", Script::bash(["sh look.sh"])).complete();
    let seen = |file| fs::read_to_string(console.project().join(file)).unwrap();
    let ours = fs::read_link("/proc/self/ns/net").unwrap();
    assert!(seen("namespace").starts_with("net:"));
    assert_ne!(seen("namespace").trim(), ours.to_string_lossy());
    assert_eq!(seen("user"), Finished::run(console.scrubbed("id").arg("-u")).success());
}
