//! What years of use do to a home: logs that grow, files that get damaged, and upgrades.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use end_to_end::{Broker, Console, Finished, Keys, Program, Running, Watch, orders, wait_until};
use protocol::device::JobStatus;
use protocol::{Outcome, Request};
use support::home::HomeFiles;
use support::latch;

const MIB: usize = 1024 * 1024;

/// What a power cut, a bad sector and an interrupted copy leave of a file.
const DAMAGE: [&[u8]; 3] = [&[0; 4096], &[0xc3; 4096], br#"{"version": 1, "#];

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).collect()
}

/// A home with an audit log of one entry, whose file `name` is damaged.
fn damaged(name: &str, damage: &[u8]) -> Console {
    let console = Console::new();
    let mut broker = console.broker();
    approve(&console, &mut broker);
    broker.process.kill();
    fs::write(console.home().path().join(name), damage).unwrap();
    console
}

#[track_caller]
fn approve(console: &Console, broker: &mut Broker) {
    let asked = console.ask(Request::new("test", "x"));
    broker.tap();
    assert_eq!(asked.answer().outcome, Outcome::Yes);
}

#[track_caller]
fn assert_nothing_lost(console: &Console, name: &str, damage: &[u8]) {
    assert_eq!(fs::read(console.home().path().join(name)).unwrap(), damage);
    assert!(console.run(&["audit"]).success().contains("is intact"));
    assert_eq!(console.audit()[0]["outcome"], "yes");
}

#[test]
fn the_logs_of_a_running_broker_and_bridge_stay_short() {
    let console = Console::new();
    console.write_settings("[[devices]]\nspec = 'sim'");
    console.run(&["restart"]).success();
    console.wait_for("the simulator", |status| status.devices.iter().any(|it| it.online));
    let mut logs = files_in(&console.home().path().join("bridges"));
    logs.retain(|path| path.extension().is_some_and(|it| it == "log"));
    logs.push(console.home().log_file());
    assert_eq!(logs.len(), 2);

    for log in &logs {
        File::options().append(true).open(log).unwrap().write_all(&vec![b'\n'; 3 * MIB]).unwrap();
    }
    let length = |path: &Path| fs::metadata(path).map_or(0, |it| it.len() as usize);
    for log in &logs {
        wait_until("the log to be trimmed", || {
            length(log) <= MIB && length(&log.with_extension("old.log")) >= MIB
        });
        assert!(length(&log.with_extension("old.log")) < 3 * MIB);
    }
}

#[test]
fn damaged_settings_are_named_and_neither_approve_nor_hinder_a_stop() {
    for damage in DAMAGE {
        let console = damaged("config.toml", damage);
        let refusal = Finished::run(&mut console.command(Program::Broker)).failure();
        assert!(refusal.contains("config.toml"), "{refusal}");
        assert!(console.run(&["restart"]).failure().contains("config.toml"));
        let decision = |command| {
            let reply = console.relay(&console.call(command).pre_tool_use()).reply();
            reply.decision().map(str::to_owned)
        };
        assert_eq!(decision("git push --force").unwrap(), "ask");

        console.run(&["stop"]).success();
        assert_eq!(decision("ls").unwrap(), "deny");
        assert_nothing_lost(&console, "config.toml", damage);
        fs::remove_file(console.home().settings_file()).unwrap();
        assert!(console.broker().status().estop);
    }
}

/// What the relay makes of a call that only the person's own rule makes dangerous.
fn own_rule_holds(console: &Console) -> bool {
    let decide = |command| {
        let call = console.call(command).pre_tool_use().to_string();
        console.relay_with(&["--timeout", "0.1"], call).reply().decision().is_some()
    };
    assert!(!decide("ls"), "ordinary calls go on");
    decide("kubectl get pods -n prod")
}

const OWN_SETTINGS: &str =
    "[keyboard]\nstop_keys = 4\n[danger]\ndangerous_commands = ['kubectl *prod*']\n";

/// The ways in which a file loses its content while nobody has deleted it.
fn losses() -> Vec<fn(&Path)> {
    vec![
        |file| fs::write(file, "").unwrap(),
        |file| fs::write(file, "\u{feff}\r\n").unwrap(),
        |file| fs::write(file, DAMAGE[0]).unwrap(),
        #[cfg(unix)]
        |file| {
            let link = file.with_extension("link");
            std::os::unix::fs::symlink("/nowhere/dotfiles", &link).unwrap();
            fs::rename(link, file).unwrap();
        },
    ]
}

#[test]
fn lost_settings_are_a_broken_edit_and_deleted_ones_are_the_defaults() {
    for lose in losses() {
        let console = Console::new();
        console.write_settings(OWN_SETTINGS);
        let broker = console.broker();
        lose(&console.home().settings_file());
        let status = broker.wait_for("the problem", |status| !status.problems.is_empty());
        assert_eq!(status.broker.stop_keys, 4);
        assert!(console.run(&["status"]).success().contains("config.toml"));
        assert!(own_rule_holds(&console));

        fs::remove_file(console.home().settings_file()).unwrap();
        broker.wait_for("the defaults", |status| {
            status.problems.is_empty() && status.broker.stop_keys == 3
        });
        assert!(!own_rule_holds(&console));
        console.write_settings("");
        assert!(!own_rule_holds(&console));
    }
}

#[test]
fn a_relay_with_no_broker_keeps_the_rules_of_lost_settings() {
    for lose in losses() {
        let console = Console::new();
        console.write_settings(OWN_SETTINGS);
        assert!(own_rule_holds(&console));
        lose(&console.home().settings_file());
        assert!(own_rule_holds(&console));
        assert!(console.run(&["status"]).failure().contains("config.toml"));
        assert!(console.run(&["restart"]).failure().contains("config.toml"));
    }
}

#[test]
fn a_lost_policy_still_denies_and_a_deleted_one_does_not() {
    for lose in losses() {
        let console = Console::new();
        console.write_settings("[[devices]]\nspec = 'sim'");
        let policy = console.home().policy_file();
        fs::write(&policy, r#"{"devices": {"sim": {"tier": "deny"}}}"#).unwrap();
        let mut broker = console.broker();
        broker.wait_for("the simulator", |status| status.devices.iter().any(|sim| sim.online));
        lose(&policy);
        broker.wait_for("the problem", |status| status.problems.concat().contains("iot_policy"));
        let refused = orders::result(orders::send(&console, "LED 0 1 1 1"));
        assert_eq!(refused.status, JobStatus::Rejected);

        fs::remove_file(&policy).unwrap();
        broker.wait_for("the deletion", |status| status.problems.is_empty());
        let led = orders::send(&console, "LED 0 1 1 1");
        broker.tap();
        assert_eq!(orders::result(led).status, JobStatus::Done);
    }
}

#[test]
fn a_damaged_file_about_devices_is_named_and_agents_can_still_be_answered() {
    for (name, damage) in
        ["iot_policy.json", "adopted.json", "budgets.json"].into_iter().zip(DAMAGE)
    {
        let console = damaged(name, damage);
        let mut broker = console.broker();
        broker.wait_for(name, |status| status.problems.iter().any(|it| it.contains(name)));
        approve(&console, &mut broker);
        assert_nothing_lost(&console, name, damage);
    }
}

#[test]
fn with_a_damaged_policy_nothing_moves() {
    let console = damaged("iot_policy.json", DAMAGE[0]);
    console.write_settings("[[devices]]\nspec = 'sim'");
    let broker = console.broker();
    broker.wait_for("the simulator", |status| status.devices.iter().any(|it| it.online));
    let report = orders::result(orders::send(&console, "DRIVE 50 50 100"));
    assert_eq!(report.status, JobStatus::Rejected);
    assert!(report.message.contains("iot_policy.json"), "{report:?}");
}

#[test]
fn a_damaged_journal_is_named_and_can_be_moved_aside() {
    for damage in DAMAGE {
        let console = damaged("runs.db", damage);
        let refusal = console.run(&["runs"]).failure();
        assert!(refusal.contains("runs.db") && refusal.contains("move it aside"), "{refusal}");
        assert_nothing_lost(&console, "runs.db", damage);
        fs::remove_file(console.home().path().join("runs.db")).unwrap();
        assert!(console.run(&["runs"]).success().contains("No runs yet"));
    }
}

#[test]
fn a_damaged_latch_is_still_a_stop_and_a_hold_clears_it() {
    for damage in [DAMAGE[0], b""] {
        let console = damaged("estop.json", damage);
        console.run(&["quit"]).success();
        let reply = console.relay(&console.call("ls").pre_tool_use()).reply();
        assert_eq!(reply.decision(), Some("deny"));
        let mut broker = console.broker();
        assert!(broker.status().estop);
        broker.hold();
        wait_until("the latch to go", || !latch::is_set(console.home()));
    }
}

#[test]
fn a_damaged_audit_log_is_reported_and_written_on() {
    for (name, damage) in [("audit.jsonl", DAMAGE[0]), ("audit.head", DAMAGE[1])] {
        let console = damaged(name, damage);
        assert!(console.run(&["audit"]).failure().contains("does not verify"));
        approve(&console, &mut console.broker());
        assert!(console.run(&["audit", "list"]).success().contains("test: x"));
        assert!(console.run(&["audit"]).failure().contains("does not verify"), "{name}");
    }
}

/// Its run is in `json.rs`. Its adopted lamp needs an MQTT server, and is in `real_home.rs`.
#[test]
fn the_home_of_release_0_1_0_opens_whole() {
    let console = Console::stored_by("0.1.0");
    let stored = |name| fs::read(console.home().path().join(name)).unwrap();
    let untouched = ["config.toml", "mine.json", "iot_policy.json", "adopted.json"];
    let (before, old_log) = (untouched.map(stored), stored("audit.jsonl"));

    assert!(console.run(&["audit"]).success().contains("is intact: 7 entries"));
    let listed = console.run(&["audit", "list"]).success();
    let rows = [
        ["yes", "tap", "claude in project s1: npm test"],
        ["no", "no key", ": npm install left-pad"],
        ["yes", "hold", ": git push"],
        ["yes", "hold", "k_che (light): adopt it"],
        ["yes", "tap", ": Plan for sim: go forward"],
        ["yes", "hold", "drive left=90 pwm, right=90 pwm, ms=200"],
        ["STOP", "slap", "emergency stop"],
    ];
    assert_eq!(listed.lines().count(), rows.len());
    for (line, row) in listed.lines().zip(rows) {
        assert!(row.iter().all(|cell| line.contains(cell)), "{line}");
    }

    let decide = |command| console.relay(&console.call(command).pre_tool_use()).reply();
    assert!(decide("ls").ends_turn());
    let mut broker = console.broker();
    let status = broker.status();
    assert!(status.estop && status.problems.is_empty(), "{status:?}");
    let keys = status.input.unwrap();
    assert_eq!((&*keys.profile, keys.split_note), ("My keyboard", Some(60)));
    assert_eq!((keys.range, status.broker.stop_keys), (Some((48, 72)), 3));
    assert!(keys.controls.keys().eq(["mod_strip", "pedal", "pitch_strip"]));
    broker.hold();

    assert!(own_rule_holds(&console));
    assert_eq!(decide("rm -rf scratch").decision(), None);
    let settings = support::settings::Settings::load(console.home()).unwrap();
    assert_eq!(settings.danger.normal_paths, ["scratch"]);
    assert!(!settings.agent("codex").force_ask && settings.agent("claude").force_ask);

    let _sim = Running::start(console.command(Program::Bridge).arg("sim"), "");
    broker.wait_for("the simulator", |status| status.devices.iter().any(|sim| sim.online));
    assert_eq!(orders::result(orders::send(&console, "LED 0 1 2 3")).status, JobStatus::Done);
    assert_eq!(console.audit().pop().unwrap()["rule"], "free");

    assert!(console.run(&["audit"]).success().contains("is intact"));
    assert!(stored("audit.jsonl").starts_with(&old_log));
    assert_eq!(untouched.map(stored), before);
}
