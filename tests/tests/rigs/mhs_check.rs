//! `device-bridge check mhs:SOCKET`, against the example's devices and against broken ones.
//! A check mostly waits, so each test runs its checks side by side.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use end_to_end::rigs::mhs::{self, Example};
use end_to_end::snapshot::steady;
use end_to_end::{Console, Finished, Keys, Program, Running, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// The faults of `broken_rovers.py`. Each is named after the id that must fail.
const FAULTS: &str = "MSG-1 MSG-2 MSG-3 MSG-6 CONN-2 CONN-3 CONN-4 CONN-5 CONN-6 CONN-6.id CONN-7 \
    CONN-8 CONN-9 REG-1 REG-2 REG-3 REG-4 TOOL-1 TOOL-2 TOOL-2.default CALL-2 CALL-3 CALL-4 CALL-5 \
    CTL-1 CTL-2 CTL-3 CTL-3.ignored CTL-4 CTL-4.moving STATE-1 STATE-2 STATE-2.type STATE-3 STATE-4 \
    RES-1 SAFE-1 SAFE-2 SAFE-2.late SAFE-3 SAFE-7 MAN-1 MAN-2 MAN-3 MAN-3.hold MAN-4 7.3";

fn id_of(fault: &str) -> &str {
    fault.trim_end_matches(|it: char| it.is_ascii_lowercase()).trim_end_matches('.')
}

struct Check {
    socket: PathBuf,
    process: Running,
}

impl Check {
    fn start(console: &Console, name: &str, options: &[&str]) -> Self {
        let socket = console.root().join(name);
        let mut bridge = console.command(Program::Bridge);
        bridge.arg("check").arg(format!("mhs:{}", socket.display())).args(options);
        let process = Running::start(&mut bridge, "");
        wait_until("the checker to listen", || process.stderr().contains("waiting for"));
        Self { socket, process }
    }

    fn moving(console: &Console, name: &str, device: &str) -> Self {
        Self::start(console, name, &["--json", "--move", "--device", device])
    }

    fn finish(&mut self) -> Report {
        let ended = self.process.finish();
        let json = serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended}"));
        Report { json, ended }
    }
}

struct Report {
    json: Value,
    ended: Finished,
}

impl Report {
    fn rows(&self) -> &[Value] {
        self.json["results"].as_array().unwrap()
    }

    fn ids(&self, status: &str) -> BTreeSet<&str> {
        let rows = self.rows().iter().filter(|row| row["status"] == status);
        rows.map(|row| row["id"].as_str().unwrap()).collect()
    }

    fn evidence(&self, id: &str) -> &str {
        self.rows().iter().find(|row| row["id"] == id).unwrap()["evidence"].as_str().unwrap()
    }

    #[track_caller]
    fn has(&self, status: &str, ids: &str) {
        for id in ids.split_whitespace() {
            assert!(self.ids(status).contains(id), "{id} is not {status}: {}", self.evidence(id));
        }
    }

    #[track_caller]
    fn succeeded(self) -> Self {
        let failures =
            Vec::from_iter(self.ids("fail").into_iter().map(|id| (id, self.evidence(id))));
        assert!(self.ended.status.success(), "{failures:?}\n{}", self.ended.stderr);
        self
    }
}

fn broken_rovers<'a>(console: &Console, checks: impl IntoIterator<Item = &'a Check>) -> Example {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("rigs/mhs/broken_rovers.py");
    Example::run(mhs::python(console).arg(script).args(checks.into_iter().map(|it| &it.socket)))
}

/// The last thing that `device` was asked to do.
fn last_request(example: &Example, device: &str) -> String {
    let requests = ["call", "set", "manual", "stop"].map(|it| format!("{device}: {it}"));
    let is_request = |line: &String| requests.iter().any(|it| line.starts_with(it));
    example.lines().into_iter().rfind(is_request).unwrap_or_default()
}

#[track_caller]
fn assert_untouched(example: &Example, device: &str) {
    for request in ["call", "manual", r#"set {"volume"#, r#"set {"brightness"#] {
        assert_eq!(example.count(&format!("{device}: {request}")), 0, "{:#?}", example.lines());
    }
    assert_eq!(last_request(example, device), format!("{device}: stop"));
}

#[test]
fn a_rover_that_breaks_a_requirement_fails_it() {
    let console = Console::new();
    let start = |fault| (fault, Check::moving(&console, fault, "rover"));
    let mut checks = Vec::from_iter(FAULTS.split_whitespace().map(start));
    let (_, mut stubborn) = start("stubborn");
    let rovers = broken_rovers(&console, checks.iter().map(|(_, it)| it).chain([&stubborn]));

    let mut missed = Vec::new();
    for (fault, check) in &mut checks {
        let report = check.finish();
        if report.ended.status.code() != Some(1) || !report.ids("fail").contains(id_of(fault)) {
            missed.push(format!("{fault}: {}", report.evidence(id_of(fault))));
        }
        if *fault == "STATE-2.type" {
            assert!(!report.evidence("STATE-2").contains('\x1b'));
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
    // A device that does not answer a stop at rest is never set in motion.
    assert_eq!(rovers.count("rover: [CTL-2] call") + rovers.count("rover: [CTL-4] call"), 0);
    assert!(rovers.count("rover: [CTL-4.moving] call") > 0);
    stubborn.finish().succeeded().has("warn", "CTL-1");
}

#[test]
fn all_four_samples_pass_and_each_pass_has_a_broken_rover() {
    let console = Console::new();
    let runs = ["rover", "lamp", "room", "arm"].map(|device| {
        let check = Check::moving(&console, device, device);
        (device, Example::start(&console, &check.socket, &[device]), check)
    });
    let reports = runs.map(|(device, mut example, mut check)| {
        let report = check.finish().succeeded();
        example.expect(&format!("{device}: gave up: replaced"));
        assert_eq!(last_request(&example, device), format!("{device}: stop"));
        if device == "lamp" {
            example.expect(r#"lamp: set {"brightness": 50}"#);
        }
        assert_eq!(report.json["device"], device);
        assert_eq!(BTreeSet::from_iter(report.rows().iter().map(|it| it["id"].as_str())).len(), 81);
        report.has("skip", "MSG-7 CALL-1 SAFE-6 CTL-5 STR-1 PER-1 MAP-1 VID-1");
        assert_eq!(report.ids("warn"), BTreeSet::new());
        report
    });

    // A rover that comes back under another id fails CONN-6.
    let tested = BTreeSet::from_iter(FAULTS.split_whitespace().map(id_of).chain(["ID-1"]));
    let passed = BTreeSet::from_iter(reports.iter().flat_map(|report| report.ids("pass")));
    assert_eq!(passed, tested);

    let [rover, lamp, room, arm] = reports;
    insta::assert_snapshot!("rover", steady(rover.json, &["evidence"]));
    lamp.has("pass", "TOOL-2 CALL-3 CTL-1 STATE-2 STATE-3");
    room.has("pass", "TOOL-2 CALL-5 REG-4");
    // It has no odometry, so only a person can see it halt.
    arm.has("pass", "CTL-1 CTL-3 CONN-7");
    arm.has("manual", "SAFE-1 SAFE-2 SAFE-7");
}

#[test]
fn nothing_is_moved_or_changed_without_consent_or_during_a_stop() {
    let (free, stopped) = (Console::new(), Console::new());
    support::latch::set(stopped.home()).unwrap();
    let runs = ["rover", "lamp"].map(|device| {
        let unasked = Check::start(&free, device, &["--json"]);
        [(unasked, "pass --move"), (Check::moving(&stopped, device, device), "stop is latched")]
            .map(|(check, why)| {
                (device, Example::start(&free, &check.socket, &[device]), check, why)
            })
    });
    // All four dial this one, which prints text.
    let mut one = Check::start(&free, "all", &["--device", "room"]);
    let all = Example::start(&free, &one.socket, &[]);

    for (device, example, mut check, why) in runs.into_iter().flatten() {
        let report = check.finish().succeeded();
        report.has("pass", "CTL-2 CTL-4 CONN-5 CONN-6 STATE-1");
        report.has("skip", "TOOL-2 CTL-1 SAFE-2 MAN-4 CONN-8");
        assert!(report.evidence("TOOL-2").contains(why), "{}", report.evidence("TOOL-2"));
        assert_untouched(&example, device);
    }
    let text = one.process.finish().success();
    assert!(text.contains("\npass    TOOL-2 ") && text.contains("\nskip    VID-1 "), "{text}");
    assert!(all.count("room: call measure") > 0);
    assert!(
        all.lines().iter().skip(1).all(|line| line.starts_with("room: ")),
        "{:#?}",
        all.lines()
    );
}

#[test]
fn the_consoles_stop_ends_what_the_check_has_started() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut check = Check::moving(&console, "hub", "rover");
    let mut example = Example::start(&console, &check.socket, &["rover"]);
    // The fifth such call is the one that is left to run.
    for _ in 0..5 {
        example.expect(r#"rover: call drive {"metres": 1.0}"#);
    }
    broker.slap();
    let report = check.finish().succeeded();
    assert!(report.evidence("MAN-4").contains("stop is latched"), "{}", report.evidence("MAN-4"));
    assert_eq!(example.count("rover: drive done") + example.count("rover: manual"), 0);
    assert_eq!(last_request(&example, "rover"), "rover: stop");
}

#[test]
fn when_interrupted_it_stops_the_device_and_fails() {
    let console = Console::new();
    let mut check = Check::moving(&console, "hub", "lamp");
    let mut example = Example::start(&console, &check.socket, &["lamp"]);
    example.expect(r#"lamp: call blink {"seconds": 30.0}"#);
    let pid = Pid::from_raw(check.process.pid().try_into().unwrap()).unwrap();
    kill_process(pid, Signal::INT).unwrap();

    let report = check.finish();
    assert_eq!(report.json["unfinished"], "interrupted");
    assert!(report.ended.failure().contains("the check is incomplete"));
    example.expect("lamp: offline");
    let lines = example.lines();
    assert_eq!(lines[lines.len() - 2], "lamp: stop", "{lines:#?}");
}

#[test]
fn wrong_use_fails_with_the_fix() {
    let console = Console::new();
    let spec = format!("mhs:{}", console.root().join("hub").display());
    let refusal = |options: &[&str]| {
        Finished::run(console.command(Program::Bridge).arg("check").args(options)).failure()
    };
    assert!(refusal(&[&spec, "--move"]).contains("--device ID"));
    assert!(refusal(&[&spec, "--wait", "0"]).contains("start it with this socket"));
    assert!(refusal(&["sim", "--json"]).contains("are for mhs:SOCKET"));
    let _first = Check::start(&console, "hub", &[]);
    assert!(refusal(&[&spec]).contains("already running"));
}
