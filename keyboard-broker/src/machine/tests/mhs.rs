//! Devices of the MHS kind: fitted arguments, control of a running call, and manual axes.

use protocol::device::bridge::FromBridge;
use protocol::device::{Action, Description, Health, Order, Source, Tier, Vitals};
use serde_json::json;

use super::fake_bridge::{BRIDGE, car};
use super::script::Run;
use crate::machine::{ClientId, Event};

timelines! {
    what_is_sent_is_what_was_clamped: "
        rover do:GO_950 approve finish => done | go(600)
        rover do:GO_mm=-5 approve finish => done | go(0)
        rover do:GO_far=5 => rejected/invalid"

    anyone_may_pause_or_cancel: "
        rover do:GO_9 approve pausejob => running/paused done | go(9) pause
        rover do:GO_9 approve canceljob => interrupted/stop done | go(9) cancel
        rover do:BEEP_9 +300 tap:E4 pausejob => running rejected/invalid | beep(9)
        rover do:GO_9 approve finish canceljob => done rejected/invalid | go(9)
        car do:DRIVE_9_9_9 approve canceljob => interrupted/stop done | drive(9,9,9) STOP
        car do:LED_0_1_1_1 +300 tap:E4 canceljob => running done | led(0,1,1,1) CANCEL"

    resuming_takes_what_the_call_took: "
        rover do:GO_9 approve pausejob resumejob +930 tap:E4 => running/paused done waiting | go(9) pause
        rover do:GO_9 approve pausejob resumejob approve => running done done | go(9) pause resume
        rover do:GO_9 approve resumejob => running rejected/invalid | go(9)
        rover do:GO_9 approve pausejob policy:deny resumejob => running/paused done rejected/denied | go(9) pause
        rover do:GO_9 approve pausejob resumejob disk:full approve => running/paused done rejected/failed | go(9) pause"

    a_paused_call_that_ends_cannot_be_resumed: "
        rover do:GO_9 approve pausejob resumejob halt approve => interrupted/stop done rejected/offline confirmed | go(9) pause STOP
        rover do:GO_9 approve pausejob resumejob canceljob approve => interrupted/stop done rejected/offline done | go(9) pause cancel
        rover do:GO_9 approve pausejob leave:1 resumejob => error/unknown done rejected/invalid | go(9) pause STOP"

    a_pause_stops_the_clock_but_not_for_ever: "
        rover do:GO_9 approve pausejob +601999 => running/paused done | go(9) pause
        rover do:GO_9 approve pausejob +602000 => error/unknown done | go(9) pause STOP
        rover do:GO_9 approve pausejob +9000 resumejob approve +4999 => running done done | go(9) pause resume
        rover do:GO_9 approve pausejob +9000 resumejob approve +5000 => error/unknown done done | go(9) pause resume STOP"

    no_client_can_work_the_axes: "
        rover policy:free do:MANUAL_forward=1 => rejected/invalid
        rover bind:mod_wheel/MANUAL_forward=1_turn={v} => rejected/invalid
        rover bind:mod_wheel/GO_{v} => rejected/invalid"

    keys_and_the_pitch_strip_drive_the_axes_at_their_rate_with_zeros_on_release: "
        rover teleop approve +500 => running
        rover teleop approve down:E4@127 +250 up:E4 +500 => running | manual(0,0,2)x3 manual(0,0,0)
        rover teleop approve down:F#4@1 up:F#4 => running | manual(0,0,-1) manual(0,0,0)
        rover teleop approve bend:0 +100 bend:8192 +500 => running | manual(0,90,0)x2 manual(0,0,0)
        rover teleop approve bend:0 +20000 => running | manual(0,90,0)x150 manual(0,0,0)
        rover teleop approve bend:0 down:C3 +500 => running | manual(0,90,0) manual(0,0,0)
        rover teleop approve down:E4@127 stop +500 => interrupted/estop stopped | manual(0,0,2) ESTOP
        rover teleop approve down:E4@127 leave:1 +500 => done | manual(0,0,2) STOP"

    an_axis_comes_to_rest_when_its_strips_release_might_not_be_heard: "
        rover screen teleop approve bend:0 unplug +500 => running | manual(0,90,0) manual(0,0,0)
        rover screen teleop approve sense bend:0 +2000 => running | manual(0,90,0)x10 manual(0,0,0)
        rover bind:pitchbend/MANUAL_turn={v} approve bend:0 cancel +500 => running | manual(0,-90,0) manual(0,0,0)
        rover screen bind:pitchbend/MANUAL_turn={v} approve bend:0 unplug +500 => running | manual(0,-90,0) manual(0,0,0)
        rover bind:pitchbend/MANUAL_turn={v} approve van teleop:van approve => interrupted/manual running"

    letting_go_of_a_pitch_strip_sets_no_wheel_going: "
        car bind:pitchbend/DRIVE_{v}_{v}_99/0/180 => rejected/invalid
        car bind:pitchbend/DRIVE_{v}_{v}_99/90/-90 => waiting
        car bind:mod_wheel/DRIVE_{v}_{v}_99/0/180 => waiting"

    a_strip_binds_to_an_axis_or_a_setting: "
        rover bind:mod_wheel/SET_glow={v} approve cc:1=127 +500 => running | set(7)
        rover bind:mod_wheel/MANUAL_up={v} approve cc:1=127 +2000 => running | manual(8,0,0)x5 manual(0,0,0)
        rover bind:mod_wheel/MANUAL_up={v} approve cc:1=64 +500 => running
        rover bind:mod_wheel/MANUAL_up={v} approve teleop approve down:E4@127 cc:1=0 +100 => running running | manual(0,0,2) manual(-8,0,2)"
}

#[test]
fn the_question_has_the_clamped_value_and_the_result_the_note() {
    let summary = |script| Run::of(script).machine.status().queue[0].summary.clone();
    assert_eq!(summary("rover do:GO_950"), "car: go mm=600");
    assert_eq!(
        summary("rover do:GO_950 approve pausejob resumejob"),
        "car: resume job 1, go mm=600"
    );
    assert!(summary("rover teleop").ends_with("keys (keys: forward; pitch strip: turn)"));
    let run = Run::of("rover do:GO_950 approve finish");
    assert_eq!(run.last_report().notes, ["mm was limited to 600, from 950"]);
}

#[test]
fn status_has_a_devices_jobs_and_while_it_is_online_its_vitals() {
    let mut run = Run::of("rover do:GO_9 approve pausejob");
    let vitals =
        Vitals::default().with_health(Health::Attention).with_reasons(vec!["\x1b".into(); 9]);
    run.send(Event::Bridge(
        BRIDGE,
        FromBridge::Vitals { device: "car".into(), vitals: vitals.into() },
    ));
    let device = run.machine.status().devices.remove(0);
    assert_eq!(
        Vec::from_iter(device.jobs.iter().map(|job| (&*job.action, job.paused))),
        [("go", true)]
    );
    let reasons = device.vitals.unwrap().reasons;
    assert!(!reasons[0].contains('\x1b') && reasons[5] == "and 4 more", "{reasons:?}");
    run.step("gone");
    assert_eq!(run.machine.status().devices[0].vitals, None);
}

fn with_camera(wiring: &str) -> Description {
    let properties = json!({"sources": {"type": "array", "items": {"type": "string"}}});
    let read = (Action::default().with_name(Source::READ).with_tier(Tier::Read))
        .with_schema(json!({"type": "object", "properties": properties}));
    let sources =
        ["image", "video", "values"].map(|kind| Source::default().with_id(kind).with_kind(kind));
    car().with_actions([read]).with_sources(sources).with_wiring(wiring.to_owned())
}

#[test]
fn a_picture_needs_an_adoption_that_names_the_camera_and_a_record_and_no_stop() {
    for (adopted_as, steps, source, expected) in [
        ("new", "disowned", "image", "rejected/denied"),
        ("new", "disowned", "video", "rejected/denied"),
        ("old", "+1", "image", "rejected/denied"),
        ("new", "stop", "image", "rejected/estop"),
        ("new", "disk:full", "image", "rejected/failed"),
        ("new", "unplug", "image", "running"),
        ("new", "disowned stop disk:full", "values", "running"),
    ] {
        let mut run = Run::of("");
        run.register(with_camera(adopted_as), None);
        run.step("adopted");
        run.register(with_camera("new").with_first_wiring("old".to_owned()), None);
        steps.split(' ').for_each(|step| run.step(step));
        let args = json!({"sources": ["values", source]}).as_object().unwrap().clone();
        run.order(Order::Call { action: Source::READ.into(), args }, "");
        let client = ClientId(run.answers.len() as u64 - 1);
        assert_eq!(run.bridge.outcome(client).unwrap(), expected, "{adopted_as} {steps} {source}");
    }
}
