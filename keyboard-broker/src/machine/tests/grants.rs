//! Bindings, teleop and supervised motion. See `script` and `fake_bridge` for the notation.

use super::script::Run;
use crate::machine::Effect;

timelines! {
    a_binding_takes_one_hold_and_spans_the_servos_own_range: "
        car bind:mod_wheel/SERVO_0_{v} cc:1=64 +300 tap:E4 cc:1=0 => waiting
        car bind:mod_wheel/SERVO_0_{v} cc:1=64 approve +500 => running
        car bind:mod_wheel/SERVO_0_{v} approve cc:1=0 +40 cc:1=127 => running | servo(0,10) servo(0,170)
        car bind:mod_strip/SERVO_1_{v} approve cc:1=0 +40 cc:1=127 => running | servo(1,60) servo(1,120)
        car bind:mod_wheel/SERVO_0_{v}/100/50 approve cc:1=127 cc:2=0 +99 => running | servo(0,50)
        car bind:mod_wheel/LED_0_{v}_{v}_0 approve cc:1=127 leave:1 => done | led(0,255,255,0)
        car policy:free bind:mod_wheel/SERVO_0_{v} cc:1=0 => waiting"

    a_bad_binding_is_refused_before_anyone_is_asked: "
        car bind:sustain/SERVO_0_{v} => rejected/invalid
        car bind:elbow/SERVO_0_{v} => rejected/invalid
        car bind:mod_wheel/SERVO_0_90 => rejected/invalid
        car bind:mod_wheel/SERVO_0_1{v} => rejected/invalid
        car bind:mod_wheel/SERVO_1_{v}/59 => rejected/invalid
        car bind:mod_wheel/SERVO_0_{v}/10/170.4 => rejected/invalid
        car bind:mod_wheel/RESET => rejected/denied
        car policy:servo=deny bind:mod_wheel/SERVO_0_{v} => rejected/denied"

    a_binding_sends_only_the_newest_value: "
        car bind:mod_wheel/SERVO_0_{v} approve cc:1=0 cc:1=50 cc:1=127 +39 => running | servo(0,10)
        car bind:mod_wheel/SERVO_0_{v} approve cc:1=0 cc:1=50 cc:1=127 +999 => running | servo(0,10) servo(0,170)"

    a_bound_strip_does_one_thing_at_a_time: "
        car bind:pitchbend/SERVO_0_{v} approve ask +300 bend:0 +40 bend:8192 => running waiting | servo(0,10) servo(0,90)
        car bind:mod_wheel/DRIVE_{v}_{v}_9 approve ask:value +300 cc:1=120 leave:2 +1499 cc:1=127 +1 cc:1=0 => running withdrawn | drive(-180,-180,9)
        car bind:pitchbend/DRIVE_{v}_{v}_9 approve bend:16383 ask:value +100 bend:8192 => running waiting | drive(180,180,9) STOP
        car bind:mod_wheel/DRIVE_{v}_{v}_9 approve teleop approve cc:1=127 => interrupted/manual running
        car bind:mod_wheel/SERVO_0_{v} approve teleop approve cc:1=127 => running running | servo(0,170)
        car bind:mod_wheel/SERVO_0_{v} approve ask:value +930 cc:1=127 tap:E4 => running 30
        car bind:mod_wheel/SERVO_0_{v} approve bind:mod_wheel/SERVO_1_{v} approve cc:1=0 => done running | servo(1,60)"

    a_binding_ends_with_a_stop_its_client_or_its_device: "
        car bind:mod_wheel/SERVO_0_{v} approve stop +1000 hold:E4 cc:1=0 => interrupted/estop | ESTOP RESET
        car bind:mod_wheel/SERVO_0_{v} approve halt cc:1=0 => interrupted/stop confirmed | STOP
        car bind:mod_wheel/SERVO_0_{v} approve cc:1=0 cc:1=9 leave:1 +99 => done | servo(0,10) STOP
        car bind:mod_wheel/SERVO_0_{v} approve car cc:1=0 => error/offline
        car bind:mod_wheel/SERVO_0_{v} approve policy:deny cc:1=0 => interrupted/denied
        car bind:mod_wheel/SERVO_0_{v} approve pause resume cc:1=0 => interrupted/no_input | STOP"

    teleop_ramps_up_and_stops_at_once: "
        car teleop +300 tap:E4 down:E4 +100 => waiting
        car teleop approve down:E4@1 +200 => running | drive(40,40,300) drive(80,80,300) drive(90,90,300)x3
        car teleop approve down:E4@127 +200 => running | drive(40,40,300) drive(80,80,300) drive(120,120,300) drive(160,160,300) drive(180,180,300)
        car teleop approve down:F#4@1 +60 up:F#4 +999 => running | drive(-40,-40,300) drive(-80,-80,300) STOP
        car teleop approve down:E4@1 +60 up:E4 down:F#4@1 +40 => running | drive(40,40,300) drive(80,80,300) STOP drive(-40,-40,300)
        car teleop approve down:E4 up:E4 +10 down:E4 +39 => running | drive(40,40,300) STOP
        car teleop approve down:C3 +500 => running
        car teleop approve down:C6 => running | drive(40,40,300)"

    a_second_key_halts_in_any_octave: "
        car teleop approve down:E4 down:C3 +500 => running | drive(40,40,300) STOP
        car teleop approve down:E5 down:C4 +500 => running | drive(40,40,300) STOP
        car teleop approve down:E4 down:F#4 +500 => running | drive(40,40,300) STOP
        car teleop approve down:E5 down:C4 up:E5 +500 => running | drive(40,40,300) STOP
        car teleop approve down:E5 tap:C4 +500 tap:C4 => running | drive(40,40,300) STOP
        car teleop approve down:E4,G4 up:E4,G4 +50 down:E4 => running | drive(40,40,300) STOP drive(40,40,300)"

    the_pitch_strip_steers: "
        car teleop approve bend:0 down:E4@1 +100 => running | drive(0,40,300) drive(0,80,300) drive(0,90,300)
        car teleop approve bend:12288 down:E4@1 +100 => running | drive(40,40,300) drive(80,45,300) drive(90,45,300)"

    a_lost_note_off_cannot_run_the_car_away: "
        car teleop approve down:E4@1 +20000 => running | drive(40,40,300) drive(80,80,300) drive(90,90,300)x298 STOP
        car teleop approve down:E4 cancel +500 => running | drive(40,40,300) STOP
        car teleop approve down:E4 down:E4 +500 => running | drive(40,40,300) STOP
        car teleop approve sense down:E4@1 +5000 => interrupted/no_input | drive(40,40,300) drive(80,80,300) drive(90,90,300)x18 STOP
        car teleop approve down:E4 ~1500 +500 => interrupted/timeout | drive(40,40,300) STOP"

    teleop_ends: "
        car teleop approve +59999 => running
        car teleop approve +60000 => done | STOP
        car teleop approve +50000 tap:C3 +50000 => running
        car teleop approve down:E4 leave:1 +500 => done | drive(40,40,300) STOP
        car teleop approve down:E4 unplug => interrupted/no_input | drive(40,40,300) STOP
        car teleop approve down:E4 car +500 => error/offline | drive(40,40,300) STOPx2
        car teleop approve down:E4,G4,A4 +500 => interrupted/estop stopped | drive(40,40,300) STOP ESTOP
        car policy:drive=deny teleop => rejected/denied"

    keys_that_drive_answer_nothing: "
        car teleop ask approve ask => running busy busy
        car teleop approve teleop do:LED_0_1_1_1 do:STATE => running rejected/busy rejected/busy running | state()
        car policy:free teleop approve do:DRIVE_9_9_9 => running rejected/busy
        car policy:free teleop do:DRIVE_9_9_9 approve => running interrupted/manual | drive(9,9,9) STOP
        car teleop approve down:E4 leave:1 ask:danger +3000 up:E4 +100 hold:E4 => done waiting | drive(40,40,300) STOP
        car supervise:1 approve down:E4 +1000 ask:danger +2000 up:E4 +50 hold:E4 => done waiting | STOP
        car supervise:1 approve pedal:127 +1000 ask +2000 pedal:0 +50 pedal:127 +100 pedal:0 +70 => done waiting | STOP
        car teleop ask disk:slow approve +2000 tap:E4 disk:good => running busy
        car teleop approve leave:1 ask +1499 tap:E4 => done waiting | STOP
        car teleop approve leave:1 ask +1500 tap:E4 => done yes | STOP"

    supervision_takes_a_hold_and_then_a_fresh_press: "
        car supervise:10 approve mine:DRIVE_9_9_9 => waiting rejected/busy
        car supervise:10 approve +4999 down:E4 mine:DRIVE_9_9_9 => running running | drive(9,9,9)
        car supervise:10 approve pedal:127 mine:DRIVE_9_9_9 finish mine:SERVO_0_90 => running done running | drive(9,9,9) servo(0,90)
        car supervise:10 approve +5000 down:E4 mine:DRIVE_9_9_9 => rejected/timeout waiting | STOP
        car pedal:127 supervise:10 approve +100 pedal:127 => waiting
        car supervise:10 approve down:F#4 => rejected/denied | STOP
        car supervise:10 approve down:C3 mine:DRIVE_9_9_9 => waiting rejected/busy
        car supervise:10 approve down:E4@127 => rejected/denied | STOP
        car supervise:61 => rejected/invalid
        car supervise:0 => rejected/invalid
        car supervise:-1 => rejected/invalid"

    supervision_covers_only_that_clients_checked_motions: "
        car supervise:10 approve down:E4 do:DRIVE_9_9_9 => running rejected/busy
        car supervise:10 approve down:E4 mine:DRIVE_999_9_9 => running rejected/invalid
        car supervise:10 approve down:E4 mine:teleop mine:LED_0_1_1_1 => running rejected/invalid running | led(0,1,1,1)
        car supervise:10 approve down:E4 do:LED_0_1_1_1 => running rejected/busy
        car supervise:10 approve down:E4 supervise:60 ask => running rejected/busy busy
        car policy:drive=deny supervise:10 approve down:E4 mine:DRIVE_9_9_9 => running rejected/denied
        car policy:deny supervise:10 => rejected/denied"

    letting_go_or_a_slam_halts_and_ends_supervision: "
        car supervise:10 approve down:E4 mine:DRIVE_9_9_9 up:E4 => interrupted/stop interrupted/stop | drive(9,9,9) STOP
        car supervise:10 approve down:E4 up:E4 down:E4 mine:DRIVE_9_9_9 => interrupted/stop waiting | STOP
        car supervise:10 approve pedal:127 down:G4@127 => interrupted/denied | STOP
        car supervise:10 approve down:E4 tap:G4 tap:C3 => running
        car supervise:10 approve down:E4 cancel => interrupted/stop | STOP
        car supervise:10 approve down:E4 +9999 => running
        car supervise:10 approve down:E4 +10000 => done | STOP
        car supervise:1 approve down:E4 +900 ~100 mine:DRIVE_9_9_9 => done waiting | STOP
        car supervise:10 approve down:E4 ~1500 mine:DRIVE_9_9_9 => interrupted/timeout waiting | STOP
        car supervise:10 approve down:E4,F4,G4 => interrupted/estop stopped | ESTOP"
}

#[test]
fn a_grant_is_one_entry_in_the_log() {
    for script in [
        "car teleop approve down:E4 +999 up:E4 leave:1",
        "car bind:mod_wheel/SERVO_0_{v} approve cc:1=0 +99 cc:1=9 leave:1",
        "car supervise:9 approve down:E4 mine:DRIVE_9_9_9 finish mine:DRIVE_9_9_9 up:E4",
    ] {
        let run = Run::of(script);
        assert!(run.bridge.commands.len() > 2, "{script}");
        assert_eq!(
            run.effects.iter().filter(|effect| matches!(effect.1, Effect::Record(..))).count(),
            1
        );
    }
}

#[test]
fn a_bindings_question_has_the_whole_range() {
    let question = Run::of("car bind:mod_wheel/SERVO_1_{v}").machine.status().front.unwrap();
    assert_eq!(question.summary, "car: bind mod_wheel to servo index=1, degrees=60 to 120");
}
