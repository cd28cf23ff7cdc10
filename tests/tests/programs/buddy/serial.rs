//! On a pty.

use std::fs;

use end_to_end::buddy::Buddy;
use end_to_end::{Console, Keys, Watch, wait_until};
use protocol::{Danger, Outcome, Request};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use support::home::HomeFiles;
use support::port_lock::PortLock;

use super::{NAME, broker_for_buddy, plugged_in, port, wait_for_buddy, wait_for_problem};

#[test]
fn alone_it_answers_is_logged_and_clears_a_stop() {
    let console = Console::new();
    let buddy = plugged_in(&console);
    let _broker = broker_for_buddy(&console);
    assert!(console.run(&["status"]).success().contains("Claude-1A2B (serial, unverified)"));

    let command = format!("echo é{}; touch last", "x".repeat(2000));
    let hook = console.relay(&console.call(&command).permission_request());
    let prompt = buddy.wait_for_prompt(&console, "Bash");
    assert_eq!(prompt.hint, r"echo \u{e9}xxxxxxxxxxxxxxx[..]; touch last");
    buddy.press_a();
    assert_eq!(hook.reply().decision(), Some("allow"));
    let entry = console.audit().remove(0);
    assert_eq!(entry["gesture"], "button_a");
    assert_eq!(entry["input"], json!({"name": NAME, "verified": false}));
    wait_until("the decision to be shown", || buddy.entries().concat().starts_with("yes: echo"));

    let choice = Request::new("test", "Which?").with_options(["a", "b"].map(String::from));
    let answer = console.ask(choice).answer();
    assert!(answer.outcome == Outcome::NoInput && answer.note.contains("needs keys"), "{answer:?}");

    console.run(&["stop"]).success();
    assert!(console.run(&["status"]).success().contains("press A on the Buddy twice"));
    for step in ["1/2 STOP", "2/2 STOP"] {
        buddy.wait_for_prompt(&console, step);
        assert!(console.status().estop);
        buddy.press_a();
    }
    console.wait_for("the stop to clear", |status| !status.estop);
    assert!(console.run(&["audit", "list"]).success().contains("Buddy twice, unverified"));
}

#[test]
fn a_lost_link_hands_back_and_its_late_answer_is_not_for_the_next_request() {
    let console = Console::new();
    let buddy = plugged_in(&console);
    let _broker = broker_for_buddy(&console);
    let first = console.ask(Request::new("test", "first"));
    let old = buddy.wait_for_prompt(&console, "first");
    buddy.unplug(&port(&console));
    assert_eq!(first.answer().outcome, Outcome::NoInput);
    wait_for_problem(&console, "plug it in");

    buddy.plug(&port(&console));
    wait_for_buddy(&console);
    let second = console.ask(Request::new("test", "second"));
    buddy.wait_for_prompt(&console, "second");
    buddy.answer_late(&old);
    buddy.press_b();
    assert_eq!(second.answer().outcome, Outcome::No);
}

#[test]
fn its_port_is_left_alone_during_a_flash_and_is_not_lent_for_one() {
    let console = Console::new();
    let buddy = plugged_in(&console);
    let port = port(&console).display().to_string();
    let flash = || PortLock::take_over(console.home(), &port, "a flasher");
    let flashing = flash().unwrap();
    let _broker = console.broker_with(&["--buddy", &port]);
    assert_eq!(wait_for_problem(&console, "in use by a flasher").buddy, None);
    assert_eq!(buddy.heartbeats(), 0);

    drop(flashing);
    wait_for_buddy(&console);
    assert!(flash().unwrap_err().to_string().contains("in use by the broker, for the Buddy"));
}

#[test]
fn another_buddy_is_refused_until_the_pin_is_deleted() {
    let console = Console::new();
    let first = plugged_in(&console);
    let _broker = broker_for_buddy(&console);
    first.unplug(&port(&console));
    let other = Buddy::new("Claude-FFFF", false);
    other.plug(&port(&console));
    assert_eq!(wait_for_problem(&console, "not the one that was pinned").buddy, None);
    assert_eq!(other.heartbeats(), 0);

    fs::write(console.home().buddy_file(), "{").unwrap();
    assert_eq!(wait_for_problem(&console, "no Buddy is used").buddy, None);
    fs::remove_file(console.home().buddy_file()).unwrap();
    assert_eq!(wait_for_buddy(&console).name, "Claude-FFFF");
}

#[test]
fn beside_keys_it_follows_the_settings_and_the_first_answer_clears_it() {
    let console = Console::new();
    let buddy = plugged_in(&console);
    let mut broker = console.broker();
    let mut blocks = include_str!("../../../../docs/everyday/buddy.md").split("```");
    let example = blocks.find_map(|block| block.strip_prefix("toml")).unwrap();
    let settings = example.replace("\"ble\"", &format!("'{}'", port(&console).display()));
    console.write_settings(&settings);
    wait_for_buddy(&console);

    let asked = console.ask(Request::new("test", "by key"));
    buddy.wait_for_prompt(&console, "by key");
    broker.no();
    assert_eq!(asked.answer().outcome, Outcome::No);
    wait_until("the prompt to go", || buddy.prompt().is_none());

    let asked = console.ask(Request::new("test", "wipe").with_danger(Danger::default()));
    buddy.wait_for_prompt(&console, "KEYS: test");
    console.write_settings(&settings.replace("= false", "= true"));
    for step in ["1/2", "2/2"] {
        buddy.wait_for_prompt(&console, step);
        buddy.press_a();
    }
    assert!(asked.answer().is_yes());

    console.write_settings("version = 1");
    console.wait_for("the Buddy to go", |status| status.buddy.is_none());
}

#[test]
fn a_stuck_link_delays_no_key_and_is_replaced() {
    let console = Console::new();
    let buddy = plugged_in(&console);
    let mut broker = console.broker_with(&["--buddy", port(&console).to_str().unwrap()]);
    wait_for_buddy(&console);
    let stuck = child_of(broker.process.pid());
    kill_process(stuck, Signal::STOP).unwrap();

    let asked = console.ask(Request::new("test", "by key"));
    broker.tap();
    assert!(asked.answer().is_yes());
    assert_eq!(wait_for_problem(&console, "does not answer").buddy, None);
    // A pty stays exclusive after its holder is killed, which a real port does not.
    buddy.plug(&port(&console));
    wait_for_buddy(&console);
    let fresh = child_of(broker.process.pid());
    assert_ne!(fresh, stuck);

    broker.process.kill();
    wait_until("the link to end with its broker", || {
        stat(&fresh.as_raw_nonzero().to_string()).is_none_or(|fields| fields[0] == "Z")
    });
}

/// The fields after the program's name: its state, its parent, and so on.
fn stat(pid: &str) -> Option<Vec<String>> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').map(String::from).collect())
}

fn child_of(parent: u32) -> Pid {
    let names =
        fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().into_string().ok());
    let mut children = names.filter(|pid| stat(pid).is_some_and(|it| it[1] == parent.to_string()));
    Pid::from_raw(children.next().expect("a child").parse().unwrap()).unwrap()
}
