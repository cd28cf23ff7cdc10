use serde_json::json;

use super::script::{Rig, Seen};
use crate::kinds::line::host::Event;

/// Each line is `script => trace`, from a board that is online.
#[track_caller]
fn expect(cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.lines().filter(|line| !line.trim().is_empty()) {
        let (script, expected) = case.split_once("=>").unwrap();
        let trace = Rig::online(script).trace();
        wrong.extend((trace != expected.trim()).then(|| format!("{case}\n  but got {trace}")));
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_call_is_done_when_its_effect_is_over() {
    expect(
        "
        drive:100,-100,500 +499 => DRIVE 100 -100 500, #1 running
        drive:100,-100,500 +515 => DRIVE 100 -100 500, #1 running, #1 done
        drive:9,9,2000 +2020 => DRIVE 9 9 2000, #1 running, #1 done
        servo:1,135 +240 => SERVO 1 135, #1 running
        servo:1,135 +310 => SERVO 1 135, #1 running, #1 done
        servo:0,90 +20 => SERVO 0 90, #1 running, #1 done
        led:0,1,2,3 +20 => LED 0 1 2 3, #1 running, #1 done
        ping => PING, #1 done
    ",
    );
}

#[test]
fn the_limits_are_checked_again() {
    expect("
        drive:181,0,1 drive:0,0,2001 drive:0,0,0 => #1 rejected invalid, #2 rejected invalid, #3 rejected invalid
        servo:0,171 servo:2,90 servo:0,90.5 => #1 rejected invalid, #2 rejected invalid, #3 rejected invalid
        servo:0 servo:0,\"9\" RESET => #1 rejected invalid, #2 rejected invalid, #3 rejected invalid
        servo:1.0,100.0 => SERVO 1 100, #1 running
        ~drive:181,0,300 +100 =>
    ");
}

#[test]
fn calls_for_one_part_collide() {
    expect("
        drive:1,1,500 drive:2,2,500 => DRIVE 1 1 500, #1 running, #2 rejected busy
        ping servo:0,10 servo:0,20 => PING, #1 done, #3 rejected busy
        servo:0,10 servo:1,10 +50 => SERVO 0 10, #1 running, SERVO 1 10, #2 running
        drive:1,1,500 ~drive:2,2,300 +60 => DRIVE 1 1 500, #1 running, DRIVE 2 2 300, #1 interrupted manual
        servo:0,10 ~servo:1,10 +60 => SERVO 0 10, #1 running, SERVO 1 10
        ~servo:0,11 ~servo:0,12 ~servo:0,13 +100 => SERVO 0 11, SERVO 0 13
        ping led:0,1,1,1 cancel +100 => PING, #1 done, #2 rejected stop
    ");
}

#[test]
fn a_stop_goes_first_and_takes_what_was_queued_with_it() {
    expect("
        drive:1,1,500 stop +20 => DRIVE 1 1 500, #1 running, STOP, confirmed 1, #1 interrupted stop
        servo:0,10 estop +20 => SERVO 0 10, #1 running, ESTOP, confirmed 1, #1 interrupted estop
        ping drive:1,1,500 ~servo:0,10 stop +999 => PING, #1 done, STOP, #2 rejected stop, confirmed 1
        ping led:0,1,1,1 stop +50 => PING, #1 done, STOP, confirmed 1, LED 0 1 1 1, #2 running, #2 done
        ping led:0,1,1,1 estop +50 => PING, #1 done, ESTOP, #2 rejected estop, confirmed 1
        late stop drive:1,1,9 +20 => STOP
        late stop drive:1,1,9 +20 heal => STOP, DRIVE 1 1 9, confirmed 1, #1 running
    ");
}

#[test]
fn a_stop_is_repeated_until_the_board_acknowledges_it() {
    expect("
        rate:3 estop +89 => ESTOP*
        rate:3 estop +90 => ESTOP*, confirmed 1
        late stop +100 heal => STOP*, confirmed 1
        deaf estop stop +10 heal +30 => ESTOP*, confirmed 2
        deaf stop estop answers:1,OK => STOP, ESTOP
        deaf stop estop answers:0,OK => STOP, ESTOP, confirmed 2
        deaf estop +1499 => ESTOP*
        deaf estop +1500 heal +250 => ESTOP*, unconfirmed 1, ESTOP, confirmed 1
        drive:1,1,2000 mute stop +1500 => DRIVE 1 1 2000, #1 running, STOP*, unconfirmed 1, #1 error unknown
        unplug estop +5000 plug => offline, unconfirmed 1, ESTOP, confirmed 1, online
    ");
}

#[test]
fn only_the_person_clears_the_latch() {
    expect("
        estop +20 drive:1,1,9 ~drive:1,1,9 +50 ping +20 => ESTOP, confirmed 1, #1 rejected estop, PING, #2 done
        estop reset drive:1,1,900 +50 => ESTOP, confirmed 1, RESET, DRIVE 1 1 900, #1 running
        estop +50 rate:1 reset +200 => ESTOP, confirmed 1, RESET*
        estop +50 ping reset estop +999 => ESTOP, confirmed 1, PING, #1 done, ESTOP, confirmed 2
        estop +50 ping reset freeze:2000 +999 => ESTOP, confirmed 1, PING, #1 done
        unplug estop reset plug +999 => offline, unconfirmed 1, STOP, confirmed 1, online
        unplug hears:1,ESTOP plug +5000 led:0,1,1,1 => offline, online, #1 rejected estop
        hears:999,ESTOP drive:1,1,9 => DRIVE 1 1 9, #1 rejected estop
        drive:1,1,500 hears:999,ESTOP +60 => DRIVE 1 1 500, #1 running, #1 interrupted estop
    ");
}

#[test]
fn a_motion_is_never_sent_twice_or_late() {
    expect(
        "
        mute drive:1,1,2000 heal +1699 => DRIVE 1 1 2000
        mute drive:1,1,2000 heal +5000 => DRIVE 1 1 2000, STOP, #1 error unknown
        deaf servo:0,10 heal +5000 => SERVO 0 10, STOP, #1 error unknown
        mute drive:1,1,500 heal stop +20 => DRIVE 1 1 500, STOP, confirmed 1, #1 error unknown
        late drive:1,1,100 +900 heal +50 => DRIVE 1 1 100, #1 running, #1 done
        rate:1 drive:1,1,100 +999 => DRIVE 1 1 100, #1 rejected busy
        ping drive:1,1,9 ~servo:0,10 freeze:700 +999 => PING, #1 done, #2 rejected busy
    ",
    );
}

#[test]
fn a_drives_end_is_taken_from_the_right_line() {
    expect(
        "
        late says:!,DRIVE_DONE drive:1,1,500 heal +400 => DRIVE 1 1 500, #1 running
        drive:1,1,100 +90 mute +20 heal +60 => DRIVE 1 1 100, #1 running, #1 done
        drive:1,1,2000 deaf +1100 heal +60 => DRIVE 1 1 2000, #1 running, #1 interrupted offline
        drive:1,1,2000 +20 freeze:1100 +60 => DRIVE 1 1 2000, #1 running, #1 interrupted offline
    ",
    );
}

#[test]
fn a_board_that_was_lost_registers_again_at_rest() {
    expect("
        +9000 reboot => offline, online
        drive:1,1,500 +20 reboot => DRIVE 1 1 500, #1 running, STOP, #1 error unknown, offline, online
        drive:1,1,2000 unplug ping plug => DRIVE 1 1 2000, #1 running, #1 error unknown, offline, #2 rejected offline, STOP, online
        ping drive:1,1,9 unplug plug +999 => PING, #1 done, #2 rejected offline, offline, online
        unplug hears:1,DRIVE,9,9,2000 plug => offline, STOP, online
        says:!,LINK,lost => offline, online
        mute +2400 heal +250 => offline, online
    ");
}

#[test]
fn a_slow_boot_is_waited_for_and_a_wrong_board_is_explained() {
    for (script, problem) in [
        ("plug deaf reboot +2000 says:noise heal +250", None),
        ("plug deaf reboot +4000", Some("the baud rate")),
        ("plug deaf reboot answers:0,OK,HELLO,proto=1", Some("protocol 1")),
    ] {
        let mut rig = Rig::new();
        rig.run(script);
        let last = rig.seen.iter().rev().find_map(|(_, seen)| match seen {
            Seen::Event(Event::Online(_)) => Some(None),
            Seen::Event(Event::Offline(problem)) => Some(Some(problem)),
            _ => None,
        });
        let said = last.unwrap();
        assert_eq!(said.is_some(), problem.is_some(), "{script}: {said:?}");
        assert!(said.zip(problem).is_none_or(|(said, problem)| said.contains(problem)), "{said:?}");
    }
}

#[test]
fn the_state_comes_often_while_moving_and_ahead_of_a_result() {
    let at_rest = Rig::online("+10000");
    assert_eq!((at_rest.states().count(), at_rest.lines().count()), (10, 43));
    assert!((19..=22).contains(&Rig::online("drive:1,1,2000 +1000").states().count()));

    let rig = Rig::online("led:0,1,2,3 +20");
    let [.., (_, Seen::Event(Event::State(state))), (_, Seen::Event(Event::Report(..)))] =
        &rig.seen[..]
    else {
        panic!("{:?}", rig.seen);
    };
    assert_eq!(state["led0"], json!([1, 2, 3]));
}

#[test]
fn a_read_gives_what_the_board_said() {
    let rig = Rig::online("state ping describe +50");
    let data = Vec::from_iter(rig.reports().map(|(_, report)| &report.data));
    assert_eq!(data[0]["servo1"], 90);
    assert_eq!(data[1]["reply"], "PONG");
    assert_eq!(data[2]["drive"]["max_ms"], 2000);
}

#[test]
fn a_flood_of_commands_stays_under_the_rate_and_starves_nothing() {
    let rig = Rig::online(&"~servo:0,10 +1 ~servo:0,170 +1 ".repeat(1000));
    let count = |verb| rig.lines().filter(|(_, line)| line.starts_with(verb)).count();
    assert!(count("") <= 160 && count("SERVO") > 100 && count("HB") >= 6 && count("STATE") > 25);
}
