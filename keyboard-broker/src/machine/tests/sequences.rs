//! Several steps on one gesture. See `script` and `fake_bridge` for the notation.

use super::script::Run;

timelines! {
    a_sequence_takes_its_strictest_steps_gesture_and_runs_in_order: "
        car steps:LED_0_1_1_1/LED_0_2_2_2 +300 tap:E4 finish finish => done | led(0,1,1,1) led(0,2,2,2)
        car steps:LED_0_1_1_1/DRIVE_9_9_9 +300 tap:E4 => waiting
        car steps:DRIVE_9_9_9/LED_0_1_1_1 approve => running | drive(9,9,9)
        car steps:DRIVE_9_9_9/LED_0_1_1_1 approve finish finish => done | drive(9,9,9) led(0,1,1,1)"

    every_step_is_checked_before_anyone_is_asked: "
        car steps:DRIVE_9_9_9/DRIVE_999_9_9 => rejected/invalid
        car steps:DRIVE_9_9_9/RESET => rejected/invalid
        car policy:led=deny steps:DRIVE_9_9_9/LED_0_1_1_1 => rejected/denied
        lock adopted steps:SET_ON/SET_OFF => rejected/invalid
        project steps:FLASH/FLASH => rejected/invalid"

    whatever_cuts_a_sequence_ends_it_for_good: "
        car steps:DRIVE_9_9_9/DRIVE_8_8_8 approve halt finish => interrupted/stop confirmed | drive(9,9,9) STOP
        car steps:DRIVE_9_9_9/DRIVE_8_8_8 approve stop finish => interrupted/estop stopped | drive(9,9,9) ESTOP
        car steps:DRIVE_9_9_9/DRIVE_8_8_8 approve fail => error/unknown | drive(9,9,9) STOP
        car steps:DRIVE_9_9_9/DRIVE_8_8_8 approve unplug finish => interrupted/no_input | drive(9,9,9) STOP
        car steps:DRIVE_9_9_9/DRIVE_8_8_8 approve leave:1 finish => error/unknown | drive(9,9,9) STOP
        car steps:DRIVE_9_9_9/DRIVE_8_8_8 approve canceljob finish => interrupted/stop done | drive(9,9,9) STOP
        car steps:LED_0_1_1_1/DRIVE_8_8_8 approve halt finish => interrupted/stop confirmed | led(0,1,1,1) STOP
        car steps:LED_0_1_1_1/DRIVE_8_8_8 approve pause resume finish => interrupted/no_input | led(0,1,1,1) STOP
        car steps:LED_0_1_1_1/DRIVE_8_8_8 approve policy:drive=deny finish => interrupted/denied | led(0,1,1,1)
        car steps:LED_0_1_1_1/DRIVE_8_8_8 approve teleop approve finish => interrupted/manual running | led(0,1,1,1)
        car steps:LED_0_1_1_1/DRIVE_8_8_8 approve supervise:9 approve finish => interrupted/stop waiting | led(0,1,1,1)
        car steps:DRIVE_9_9_9/DRIVE_8_8_8 disk:slow approve halt disk:good => rejected/denied confirmed | STOP"
}

#[test]
fn the_question_shows_every_step_and_the_time_of_motion() {
    let square = ["DRIVE_90_90_1000/DRIVE_-90_90_600"; 4].join("/");
    let front = Run::of(&format!("car steps:{square}")).machine.status().front.unwrap();
    assert_eq!(
        front.summary,
        "8 steps, moving for 6.4 s, which are 4 times:\n\
         car: drive left=90 pwm, right=90 pwm, ms=1000\n\
         car: drive left=-90 pwm, right=90 pwm, ms=600"
    );
}
