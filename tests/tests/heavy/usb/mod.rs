//! A USB keyboard through a real kernel, as an ordinary user. The tests take turns in one guest.

mod desks;

use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use end_to_end::keys::{YES, note_off, note_on};
use end_to_end::rigs::usb::{Job, Machine, Product, User};
use end_to_end::{ClaudeCall, Finished, Keys, Reply, Watch, wait_for, wait_until};
use protocol::status::{Input, Phase};
use protocol::{Outcome, Status};

const KEYBOARD_PORT: &str = "MicroLab mk3:0";
const LOOK_ALIKE: [&str; 2] = ["/rig/guest-agent", Product::MICROLAB.name];

/// One test's turn: a new console home, and no keyboard plugged in.
struct Desk {
    machine: MutexGuard<'static, Machine>,
    person: User,
    home: String,
}

impl Desk {
    fn new() -> Self {
        static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(|| Machine::boot().into());
        let machine = MACHINE.lock().unwrap_or_else(PoisonError::into_inner);
        let person = machine.person.clone();
        let home = person.run(&["mktemp", "-d"]).success().trim().to_owned();
        let desk = Self { machine, person, home };
        desk.unplug();
        desk
    }

    /// Plugs the keyboard in, and waits until the person may open it.
    fn plug(&self) {
        self.machine.keyboard.plug(Product::MICROLAB);
        wait_until("the keyboard's device and port", || {
            self.has_card() && self.person.run(&["aplaymidi", "-l"]).stdout.contains("MicroLab")
        });
    }

    fn unplug(&self) {
        self.machine.keyboard.unplug();
        self.machine.second.unplug();
        wait_until("the kernel to drop the devices", || {
            self.person.run(&["cat", "/proc/asound/cards"]).stdout.contains("no soundcards")
        });
    }

    fn has_card(&self) -> bool {
        self.person.run(&["test", "-w", "/dev/snd/midiC0D0"]).status.success()
    }

    fn broker(&self, options: &[&str]) -> Job {
        let broker =
            self.person.start(&[&["keyboard-broker", "--home", &self.home], options].concat(), "");
        self.status();
        broker
    }

    fn broker_with_keyboard(&self) -> Job {
        self.plug();
        let broker = self.broker(&[]);
        self.wait_for_input();
        broker
    }

    #[track_caller]
    fn wait_for_input(&self) -> Input {
        self.wait_for("an input", |status| status.input.is_some()).input.unwrap()
    }

    #[track_caller]
    fn wait_for_problem(&self, words: &[&str]) -> Status {
        self.wait_for(&format!("a problem with the words {words:?}"), |status| {
            status.problems.iter().any(|problem| words.iter().all(|word| problem.contains(word)))
        })
    }

    fn console(&self, command: &str) -> String {
        self.person.run(&["midi-console", "--home", &self.home, command]).success()
    }

    /// Raises Claude Code's prompt for a command, through the relay.
    fn prompt(&self, command: &str) -> Job {
        let payload = ClaudeCall::bash(Path::new("/home/person"), command).permission_request();
        self.person.start(&["hook-relay", "claude", "--home", &self.home], payload.to_string())
    }

    /// Plays a tap on a yes key to a port, with `aplaymidi`.
    fn play_to(&self, port: &str) -> Finished {
        let track = [&[0][..], &note_on(YES), &[1], &note_off(YES), b"\0\xff\x2f\0"].concat();
        let head = b"MThd\0\0\0\x06\0\0\0\x01\0\x60MTrk\0\0\0";
        let file = [head.as_slice(), &[track.len() as u8], &track].concat();
        self.person.start(&["aplaymidi", "--delay=0", "--port", port, "-"], file).finish()
    }

    /// Starts the look-alike, and gives its port's address.
    fn look_alike(&self) -> (Job, String) {
        let job = self.person.start(&LOOK_ALIKE, "");
        job.wait_for_text("tap");
        let address = job.progress().stdout.split_whitespace().nth(1).unwrap().to_owned();
        (job, address)
    }

    #[track_caller]
    fn assert_a_tap_allows(&mut self) {
        let hook = self.prompt("touch marker");
        self.tap();
        assert_eq!(decision(hook).as_deref(), Some("allow"));
    }
}

impl Watch for Desk {
    fn try_status(&self) -> Result<Status, String> {
        self.person.status(&self.home)
    }
}

impl Keys for Desk {
    fn send(&mut self, midi: &[u8]) {
        self.machine.keyboard.play(midi);
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- the guest's console ---\n{}", self.machine.log());
        }
    }
}

#[track_caller]
fn decision(hook: Job) -> Option<String> {
    Reply::parse(&hook.finish().success()).decision().map(Into::into)
}

#[track_caller]
fn wait_for_two_more_taps(look_alike: &Job) {
    let taps = || look_alike.progress().stdout.matches("tap").count();
    let before = taps();
    wait_until("the look-alike to tap twice", || taps() >= before + 2);
}

#[test]
fn the_wizard_borrows_the_keyboard_and_pins_its_usb_id() {
    let mut desk = Desk::new();
    let _broker = desk.broker_with_keyboard();
    let out = format!("{}/mine.json", desk.home);
    let command =
        ["midi-console", "--home", &desk.home, "learn", "--wizard", "--use", "--out", &out];
    let wizard = desk.person.start(&command, "");
    for (step, note) in (1..).zip([36, 96, YES, YES, YES, YES, YES]) {
        wizard.wait_for_text(&format!("{step}/7"));
        desk.press(note);
    }
    wizard.finish().success();
    assert!(desk.person.run(&["cat", &out]).success().contains("vid_1c75&pid_020c"));
    desk.wait_for("the new profile", |status| {
        status.input.as_ref().is_some_and(|input| input.verified && input.range == Some((36, 96)))
    });
    desk.assert_a_tap_allows();
}

#[test]
fn doctor_starts_a_broker_and_waits_for_it_to_verify_the_keyboard() {
    let desk = Desk::new();
    desk.plug();
    let report = desk.person.run(&["midi-console", "--home", &desk.home, "doctor"]).stdout;
    desk.console("quit");
    assert!(report.contains("(verified USB), as Arturia MicroLab mk3"), "{report}");
}

#[test]
fn a_usb_key_press_reaches_the_relay() {
    let mut desk = Desk::new();
    let _broker = desk.broker_with_keyboard();
    let input = desk.wait_for_input();
    assert!(input.verified && input.name.contains("MicroLab"), "{input:?}");
    assert_eq!(input.profile, "Arturia MicroLab mk3");
    let ports = desk.console("ports");
    assert!(ports.contains("1c75:020c") && ports.contains("/dev/snd/midiC0D0"), "{ports}");

    desk.assert_a_tap_allows();
    let hook = desk.prompt("git push");
    desk.hold();
    assert_eq!(decision(hook).as_deref(), Some("allow"));
    let hook = desk.prompt("touch other");
    desk.wait_for_queue(1);
    desk.slap();
    assert_eq!(decision(hook).as_deref(), Some("deny"));
    desk.console("audit");
}

#[test]
fn the_same_user_cannot_play_to_the_keyboard_or_listen_to_it() {
    let mut desk = Desk::new();
    let _broker = desk.broker_with_keyboard();
    let (player, player_port) = desk.look_alike();
    let hook = desk.prompt("touch marker");
    let request = desk.wait_for_phase(Phase::Ready).queue.remove(0);

    // The keyboard echoes, so a note that reached it would come back as a key press.
    desk.play_to(KEYBOARD_PORT).failure();
    let listing = desk.person.run(&["aplaymidi", "-l"]).success();
    let ports: Vec<_> = listing.lines().skip(1).collect();
    assert!(ports.len() == 1 && ports[0].contains("MicroLab"), "the broker has a port: {ports:?}");
    let address = ports[0].split_whitespace().next().unwrap();
    desk.person.run(&["aconnect", &player_port, address]).failure();
    desk.person.run(&["aseqdump", "--port", address]).failure();
    desk.person.run(&["amidi", "--port", "hw:0,0", "--dump"]).failure();
    desk.person.run(&["aconnect", "--removeall"]).success();
    wait_for_two_more_taps(&player);

    assert_eq!(desk.machine.keyboard.received(), b"");
    assert_eq!(desk.status().queue.first().map(|waiting| waiting.id), Some(request.id));
    desk.no();
    assert_eq!(decision(hook).as_deref(), Some("deny"));
}

#[test]
fn a_look_alike_port_is_refused_and_named() {
    let mut desk = Desk::new();
    let (_look_alike, _) = desk.look_alike();
    let _broker = desk.broker(&[]);

    assert_eq!(desk.wait_for_problem(&[Product::MICROLAB.name, "virtual"]).input, None);
    let ports = desk.console("ports");
    let line = ports.lines().find(|line| line.contains(Product::MICROLAB.name));
    assert!(line.is_some_and(|line| line.contains("virtual")), "{ports}");
    assert_eq!(decision(desk.prompt("touch marker")), None);

    desk.plug();
    assert!(desk.wait_for_input().verified);
    desk.assert_a_tap_allows();
}

#[test]
fn any_port_takes_a_look_alike_and_warns() {
    let desk = Desk::new();
    let (_look_alike, _) = desk.look_alike();
    let broker = desk.broker(&["--any-port"]);

    assert!(!desk.wait_for_input().verified);
    broker.wait_for_text("identity");
    assert_eq!(decision(desk.prompt("touch marker")).as_deref(), Some("allow"));
}

#[test]
fn unplugging_during_a_hold_approves_nothing_and_a_replug_works() {
    let mut desk = Desk::new();
    let _broker = desk.broker_with_keyboard();
    let hook = desk.prompt("git push");
    desk.wait_for_phase(Phase::Ready);
    desk.down(YES);
    desk.wait_for_phase(Phase::Release);

    desk.unplug();
    assert_eq!(decision(hook), None);
    let status = desk.wait_for("the input to go", |status| status.input.is_none());
    assert_eq!(status.recent[0].answer.outcome, Outcome::NoInput);

    desk.plug();
    assert_eq!(desk.wait_for_input().keys_down, b"");
    desk.assert_a_tap_allows();
}

#[test]
fn setting_the_clock_moves_neither_a_hold_nor_a_timeout() {
    let mut desk = Desk::new();
    let _broker = desk.broker_with_keyboard();
    let hook = desk.prompt("git push");
    let set_clock = |desk: &Desk, seconds: u64| {
        desk.person.run(&["sh", "-c", &format!("echo {seconds} >/set-clock")]).success();
        wait_until("the clock to change", || {
            let now: u64 = desk.person.run(&["date", "+%s"]).success().trim().parse().unwrap();
            now.abs_diff(seconds) < 1000
        });
    };
    desk.wait_for_phase(Phase::Ready);
    desk.down(YES);
    desk.wait_for_phase(Phase::Holding);
    for seconds in [2_000_000_000, 1_000_000_000] {
        set_clock(&desk, seconds);
        let status = desk.status();
        assert!(status.gesture.unwrap().held_ms <= 5000);
        assert!((1..110_000).contains(&status.queue[0].time_left_ms));
    }
    desk.send(&[0xB0, 123, 0]);
    desk.hold();
    assert_eq!(decision(hook).as_deref(), Some("allow"));
}

#[test]
fn a_busy_port_names_its_holder_and_is_taken_once_free() {
    let through_the_sequencer = ["aseqdump", "--port", KEYBOARD_PORT].as_slice();
    for program in [through_the_sequencer, &["amidi", "--port", "hw:0,0", "--dump"]] {
        let mut desk = Desk::new();
        desk.plug();
        let holder = desk.person.start(program, "");
        wait_for("the other program to open the keyboard", || {
            let state = desk.person.run(&["cat", "/proc/asound/card0/midi0"]).success();
            state.contains("Owner PID").then_some(()).ok_or(state)
        });

        let _broker = desk.broker(&[]);
        assert_eq!(desk.wait_for_problem(&["MicroLab", program[0]]).input, None);
        drop(holder);
        desk.wait_for_input();
        desk.assert_a_tap_allows();
    }
}

#[test]
fn pause_frees_the_port_and_resume_takes_it_back() {
    let mut desk = Desk::new();
    let _broker = desk.broker_with_keyboard();

    desk.console("pause");
    desk.wait_for("the port to be free", |status| status.paused && status.input.is_none());
    desk.play_to(KEYBOARD_PORT).success();
    wait_until("the notes to reach the keyboard", || {
        desk.machine.keyboard.received() == [note_on(YES), note_off(YES)].concat()
    });
    assert_eq!(decision(desk.prompt("touch marker")), None);

    desk.console("resume");
    desk.wait_for_input();
    desk.play_to(KEYBOARD_PORT).failure();
    desk.tap_c();
    desk.assert_a_tap_allows();
}

#[test]
fn another_user_is_refused_even_when_the_socket_is_open_to_all() {
    let desk = Desk::new();
    let _broker = desk.broker(&[]);
    let other = &desk.machine.other;
    let socket = format!("{}/broker.sock", desk.home);
    let assert_refused = || {
        let error = other.status(&desk.home).unwrap_err();
        assert!(error.contains("another user"), "{error}");
    };
    assert_refused();
    desk.person.run(&["chmod", "a+rwx", &desk.home, &socket]).success();
    assert_refused();

    // With `--socket` the client does not check the server, so this is the broker's own check.
    let stop = ["midi-console", "--socket", &socket, "stop"];
    let error = other.run(&stop).failure();
    assert!(error.contains("hung up") && !desk.status().estop, "{error}");
    desk.person.run(&stop).success();
    assert!(desk.status().estop);
}
