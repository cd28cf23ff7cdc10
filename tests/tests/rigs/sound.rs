//! What the real broker sends to ALSA.

use std::time::Duration;

use end_to_end::speaker::{RATE, Speaker};
use end_to_end::{Broker, Console, Keys, Watch, wait_until};
use protocol::{Danger, Outcome, Request};

const C_MAJOR: [u8; 3] = [60, 64, 67];
const YES: [u8; 2] = [72, 76];

fn request() -> Request {
    Request::new("test", "Go?")
}

fn approve_one(console: &Console, broker: &mut Broker) {
    let asked = console.ask(request());
    broker.tap();
    assert_eq!(asked.answer().outcome, Outcome::Yes);
}

fn wait_for_complaint(broker: &Broker) {
    wait_until("a line about sound", || broker.process.stderr().contains("no sound"));
}

#[test]
fn each_cue_has_its_intervals() {
    let console = Console::new();
    let speaker = Speaker::new(&console);
    let mut broker = speaker.broker(&console, &[]);

    let _asked = console.ask(request());
    let first = speaker.next_sound();
    assert_eq!(first.melody(), C_MAJOR);
    assert!(first.silence_before > RATE / 10, "a lead-in of {}", first.silence_before);
    broker.tap();
    assert_eq!(speaker.next_sound().melody(), YES);

    let _asked = console.ask(Request::new("another", "Go?"));
    assert_eq!(speaker.next_sound().melody(), [67, 71, 74]);
    broker.no();
    assert_eq!(speaker.next_sound().melody(), [64, 63]);

    let _asked = console.ask(request().with_timeout(Duration::from_secs(3)));
    assert_eq!(speaker.next_sound().melody(), C_MAJOR);
    assert_eq!(speaker.next_sound().notes(), [55]);

    let mut refused = console.call("ls").pre_tool_use();
    refused["hook_event_name"] = "PermissionDenied".into();
    console.relay(&refused).reply();
    assert_eq!(speaker.next_sound().melody(), [64, 63]);

    broker.slap();
    assert_eq!(speaker.next_sound().notes(), [52, 53, 54]);
}

#[test]
fn a_dangerous_request_warns_and_a_hold_ticks_then_chimes() {
    let console = Console::new();
    let speaker = Speaker::new(&console);
    let mut broker = speaker.broker(&console, &[]);
    let _asked = console.ask(request().with_danger(Danger::default()));
    let warning = speaker.next_sound().notes();
    assert!(warning.contains(&60) && warning.contains(&66), "{warning:?}");

    broker.wait_for_phase(protocol::status::Phase::Ready);
    broker.down(end_to_end::keys::YES);
    for _ in 0..3 {
        assert_eq!(speaker.next_sound().notes(), [81]);
    }
    assert_eq!(speaker.next_sound().notes(), [84, 91]);
    broker.up(end_to_end::keys::YES);
    assert_eq!(speaker.next_sound().melody(), YES);
}

#[test]
fn edits_set_the_volume_and_when_an_idle_stream_closes() {
    let console = Console::new();
    console.write_settings("[sound]\nvolume = 100\nidle_seconds = 86400\n");
    let speaker = Speaker::new(&console);
    let mut broker = speaker.broker(&console, &[]);
    let _asked = console.ask(request());
    let loud = speaker.next_sound().peak();
    broker.tap();
    speaker.next_sound();

    console.write_settings("[sound]\nvolume = 50\nidle_seconds = 2\n");
    speaker.wait_until_closed();
    let _asked = console.ask(request());
    let soft = speaker.next_sound();
    assert!((loud / soft.peak() - 4.0).abs() < 0.05, "{loud} and {}", soft.peak());
    assert!(soft.silence_before > RATE / 10);
}

#[test]
fn a_missing_or_failing_device_costs_one_line_and_is_tried_again() {
    for spoil in [Speaker::unplug, Speaker::make_faulty] {
        let console = Console::new();
        console.write_settings("[notifications]\nenabled = false\n");
        let speaker = Speaker::new(&console);
        spoil(&speaker);
        let mut broker = speaker.broker(&console, &[]);
        wait_until("the broker's greeting", || broker.process.stderr().contains("listening"));
        let before = broker.process.stderr().lines().count();
        approve_one(&console, &mut broker);
        wait_for_complaint(&broker);
        approve_one(&console, &mut broker);

        speaker.plug_in();
        // The last stream may not yet have been found broken.
        wait_until("a request to be heard", || {
            approve_one(&console, &mut broker);
            !speaker.has_heard_nothing()
        });
        let log = broker.process.stderr();
        assert_eq!(log.lines().count(), before + 1, "{log}");
    }
}

#[test]
fn quiet_opens_no_device() {
    let console = Console::new();
    let speaker = Speaker::new(&console);
    let mut broker = speaker.broker(&console, &["--quiet"]);
    approve_one(&console, &mut broker);
    assert!(broker.status().broker.options.contains(&"--quiet".to_owned()));
    assert!(speaker.has_heard_nothing());
}

#[test]
fn midi_feedback_with_no_port_says_so_and_leaves_the_speaker_alone() {
    let console = Console::new();
    let speaker = Speaker::new(&console);
    let mut broker = speaker.broker(&console, &["--feedback", "midi"]);
    approve_one(&console, &mut broker);
    wait_for_complaint(&broker);
    assert!(broker.process.stderr().contains("MIDI output") && speaker.has_heard_nothing());
}
