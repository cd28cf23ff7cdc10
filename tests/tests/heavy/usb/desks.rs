//! Desks with more on them than one keyboard: a Launchpad, and an audio interface.

use super::*;

const YES_PAD: u8 = 18;
const INTERFACE: Product =
    Product { name: "Scarlett 4i4", usb_id: [0x1235, 0x8212], ports: 1, echoes: false };
const UNKNOWN: Product =
    Product { name: "Keys 49", usb_id: [0x1234, 0x0049], ports: 1, echoes: false };
const LIVE_MODE: [u8; 9] = [0xF0, 0x00, 0x20, 0x29, 0x02, 0x0D, 0x0E, 0x00, 0xF7];

impl Desk {
    fn prompt_in(&self, session: &str, command: &str) -> Job {
        let mut call = ClaudeCall::bash(Path::new("/home/person"), command);
        call.session = session.into();
        self.person.start(
            &["hook-relay", "claude", "--home", &self.home],
            call.permission_request().to_string(),
        )
    }

    /// Waits for the last message to each pad, as its status byte, its note and its colour.
    #[track_caller]
    fn wait_for_lights(&self, lights: &[[u8; 3]]) {
        wait_for(&format!("the lights {lights:02x?}"), || {
            let received = self.machine.keyboard.received();
            let last =
                |note| received.chunks(3).rfind(|light| light[0] >> 4 == 9 && light[1] == note);
            let is_so = lights.iter().all(|light| last(light[1]) == Some(light));
            is_so.then_some(()).ok_or_else(|| format!("{received:02x?}"))
        });
    }

    fn wait_until_given_back(&self) {
        self.wait_for_lights(&[[0x90, 81, 0]]);
        wait_until("live mode", || self.machine.keyboard.received().ends_with(&LIVE_MODE));
    }
}

#[test]
fn a_launchpad_follows_three_sessions_and_a_pad_picks_one_for_a_hold() {
    let mut desk = Desk::new();
    desk.machine.keyboard.plug(Product::LAUNCHPAD);
    let _broker = desk.broker(&[]);
    let input = desk.wait_for_input();
    assert!(input.verified && input.pads_only && input.profile.contains("Launchpad"), "{input:?}");
    let mut hooks = Vec::from_iter(["touch a", "touch b", "git push -f"].iter().zip(1..).map(
        |(command, count)| {
            let hook = desk.prompt_in(&format!("session {count}"), command);
            desk.wait_for_queue(count);
            hook
        },
    ));
    desk.wait_for_lights(&[[0x92, 81, 9], [0x90, 82, 9], [0x90, 83, 5], [0x90, YES_PAD, 21]]);

    desk.press(83);
    desk.wait_for_lights(&[[0x90, 81, 9], [0x92, 83, 5]]);
    desk.play(YES_PAD);
    assert_eq!(decision(hooks.remove(2)).as_deref(), Some("allow"));
    desk.wait_for_lights(&[[0x92, 81, 9], [0x90, 83, 45]]);

    desk.console("pause");
    desk.wait_until_given_back();
    desk.console("resume");
    desk.wait_for_lights(&[[0x90, YES_PAD, 21]]);
    desk.slap();
    desk.wait_for_lights(&[[0x90, 81, 5], [0x90, 58, 5]]);
    desk.console("quit");
    desk.wait_until_given_back();
}

#[test]
fn a_launchpad_that_echoes_goes_dark_and_approves_nothing_beside_a_keyboard_that_does() {
    let mut desk = Desk::new();
    desk.machine.keyboard.plug(Product { echoes: true, ..Product::LAUNCHPAD });
    desk.machine.second.plug(Product::MICROLAB);
    let _broker = desk.broker(&[]);
    desk.wait_for_problem(&["Launchpad", "sends back"]);
    desk.wait_until_given_back();
    desk.wait_for("both inputs", |status| status.inputs.len() == 2);

    let hook = desk.prompt("touch marker");
    desk.wait_for_phase(Phase::Ready);
    desk.down(YES_PAD);
    desk.wait_for_phase(Phase::KeysDown);
    desk.up(YES_PAD);
    desk.wait_for_phase(Phase::Ready);
    desk.machine.second.play(&note_on(YES));
    desk.wait_for_phase(Phase::Release);
    desk.machine.second.play(&note_off(YES));
    assert_eq!(decision(hook).as_deref(), Some("allow"));
}

#[test]
fn beside_an_audio_interface_the_doubt_is_named_until_a_key_press_settles_it() {
    let mut desk = Desk::new();
    desk.machine.second.plug(INTERFACE);
    wait_until("the interface", || desk.has_card());
    desk.machine.keyboard.plug(UNKNOWN);
    let _broker = desk.broker(&[]);
    desk.wait_for_problem(&["which is the keyboard", INTERFACE.name, UNKNOWN.name]);
    desk.wait_for("both inputs", |status| status.inputs.len() == 2);

    let doctor = desk.person.start(&["midi-console", "--home", &desk.home, "doctor"], "");
    doctor.wait_for_text("Press one key");
    desk.press(YES);
    let report = doctor.finish().stdout;
    assert!(
        report.contains("Keys 49 is your keyboard") && !report.contains("which is"),
        "{report}"
    );
    let status = desk.wait_for("one input", |status| status.inputs.len() == 1 && !status.paused);
    assert_eq!((&*status.inputs[0].name, status.problems.len()), (UNKNOWN.name, 0));
    desk.assert_a_tap_allows();

    desk.machine.keyboard.unplug();
    assert_eq!(desk.wait_for_problem(&["not plugged in", INTERFACE.name]).input, None);
}
