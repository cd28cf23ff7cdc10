//! Inputs and their settings, with the real broker.

use std::fs;

use end_to_end::keys::YES;
use end_to_end::{Console, Finished, Keys, Program, Watch};
use protocol::status::Phase;
use protocol::{Outcome, Request};

/// A white key that the generic profile has left of its split.
const E3: u8 = 52;

fn profile(split_note: u8) -> String {
    format!(r#"{{"name": "Mine", "port_match": "x", "usb_id": null, "split_note": {split_note}}}"#)
}

#[test]
fn edits_take_effect_and_a_broken_one_keeps_the_old_values() {
    let console = Console::new();
    let mut broker = console.broker();
    let file = console.home().path().join("mine.json");
    fs::write(&file, profile(100)).unwrap();
    console.write_settings("[keyboard]\nprofile = 'mine.json'\nstop_keys = 4\n");
    let split =
        |status: &protocol::Status| status.input.as_ref().and_then(|input| input.split_note);
    broker.wait_for("the settings", |status| {
        status.broker.stop_keys == 4 && split(status) == Some(100)
    });
    fs::write(&file, profile(E3)).unwrap();
    broker.wait_for("the edited profile", |status| split(status) == Some(E3));

    console.write_settings("[keyboard]\nstop_keys = many\n");
    let status = broker.wait_for("the complaint", |status| !status.problems.is_empty());
    assert!(status.problems[0].contains("config.toml, line 2"), "{:?}", status.problems);
    assert_eq!(status.broker.stop_keys, 4);
    let asked = console.ask(Request::new("test", "x"));
    broker.play(E3);
    assert_eq!(asked.answer().outcome, Outcome::Yes);
}

#[test]
fn after_a_pause_no_yes_is_taken_until_a_c_is_tapped() {
    let console = Console::new();
    let mut broker = console.broker();
    console.run(&["pause"]).success();
    assert!(console.run(&["resume"]).success().contains("tap any C"));
    let asked = console.ask(Request::new("test", "x"));
    broker.wait_for_phase(Phase::Ready);
    broker.down(YES);
    assert!(broker.wait_for_phase(Phase::KeysDown).notice.unwrap().contains("tap any C"));
    broker.up(YES);
    broker.tap_c();
    assert_eq!(broker.status().queue.len(), 1);
    broker.tap();
    assert_eq!(asked.answer().outcome, Outcome::Yes);
}

#[test]
fn a_broker_does_not_start_on_settings_that_it_cannot_read() {
    let console = Console::new();
    let start =
        |args: &[&str]| Finished::run(console.command(Program::Broker).args(args)).failure();
    assert!(start(&["--profile", "microlab"]).contains("microlab_mk3"));
    assert!(start(&["--midi-raw", "missing"]).contains("cannot read MIDI from"));
    console.write_settings("[keybord]\n");
    assert!(start(&[]).contains("config.toml, line 1"));
}

#[cfg(unix)]
mod unix {
    use end_to_end::Running;
    use end_to_end::keys::{note_off, note_on};
    use protocol::Danger;
    use rustix::process::{Pid, Signal, kill_process};

    use super::*;

    #[cfg(target_os = "linux")]
    #[test]
    fn a_serial_adapter_has_one_user_at_a_time() {
        use support::port_lock::PortLock;

        let console = Console::new();
        let (_adapter, port) = end_to_end::pty::open();
        let port = port.to_str().unwrap();
        let start =
            || Running::start(console.command(Program::Broker).args(["--midi-raw", port]), "");
        let flash = || PortLock::take_over(console.home(), port, "a flasher");
        let flashing = flash().unwrap();
        assert!(start().finish().failure().contains("in use by a flasher"));

        drop(flashing);
        let _broker = start();
        console.wait_for("the keys", |status| status.input.is_some());
        assert!(flash().unwrap_err().to_string().contains("in use by the broker"));
    }

    #[test]
    fn a_fifo_stays_open_between_writers_and_is_unverified() {
        let console = Console::new();
        let fifo = console.root().join("keys");
        Finished::run(console.scrubbed("mkfifo").arg(&fifo)).success();
        let _broker =
            Running::start(console.command(Program::Broker).arg("--midi-raw").arg(&fifo), "");
        assert!(!console.status().input.unwrap().verified);
        let asked = console.ask(Request::new("test", "x"));
        console.wait_for_phase(Phase::Ready);
        fs::write(&fifo, note_on(YES)).unwrap();
        console.wait_for_phase(Phase::Release);
        fs::write(&fifo, note_off(YES)).unwrap();
        assert_eq!(asked.answer().outcome, Outcome::Yes);
    }

    #[test]
    fn a_tap_across_a_freeze_is_no_hold_and_a_stop_made_meanwhile_counts() {
        let console = Console::new();
        let mut broker = console.broker();
        let pid = Pid::from_raw(broker.process.pid() as i32).unwrap();
        let asked = console.ask(Request::new("test", "x").with_danger(Danger::default()));
        broker.wait_for_phase(Phase::Ready);
        broker.down(YES);
        broker.wait_for_phase(Phase::Holding);
        kill_process(pid, Signal::STOP).unwrap();
        broker.up(YES);
        // The relay gives up on a frozen broker after longer than a hold takes.
        assert_eq!(
            console.relay(&console.call("git push").pre_tool_use()).reply().decision(),
            Some("ask")
        );
        kill_process(pid, Signal::CONT).unwrap();
        broker.wait_for("the key to come up", |status| {
            status.input.as_ref().unwrap().keys_down.is_empty()
        });

        kill_process(pid, Signal::STOP).unwrap();
        console.run(&["stop"]).success();
        assert_eq!(
            console.relay(&console.call("ls").pre_tool_use()).reply().decision(),
            Some("deny")
        );
        kill_process(pid, Signal::CONT).unwrap();
        assert!(!asked.answer().is_yes());
        broker.wait_for("the stop", |status| status.estop);
    }
}

#[test]
fn a_raw_input_has_pads_whose_lights_go_to_a_file() {
    let console = Console::new();
    let file = console.root().join("lights");
    let mut broker = console.broker_with(&[
        "--profile",
        "apc_mini_mk2",
        "--midi-raw-out",
        file.to_str().unwrap(),
    ]);
    let hook = console.relay(&console.call("git push -f").permission_request());
    let (first_pad, yes_pad) = (56, 7);
    end_to_end::wait_until("a red pad that pulses", || {
        std::fs::read(&file).unwrap().windows(3).any(|light| light == [0x9A, first_pad, 5])
    });
    broker.play(yes_pad);
    assert_eq!(hook.reply().decision(), Some("allow"));
}
