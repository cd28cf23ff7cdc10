//! Timelines. The faults are `blind` (no odometry), `deaf` (nothing reaches the server), `stuck`
//! (the base ignores commands), `rosapi` (it never answers), `plain` (the topic is not stamped) and
//! `alone` (nothing listens). `!` starts one and `-` ends it. A `?` marks `confirmed: false`.

mod script;

use self::script::{check, check_from_start};

#[test]
fn a_motion_is_published_at_20_hz_and_ends_in_zeros() {
    check("+5000 => |");
    check("drive:180,180,200 +3000 => 0.22,0*4 0,0*5 | running done");
    check("drive:-180,180,100 +3000 => 0,2.75*2 0,0*5 | running done");
    check("move:-0.1,0.5,1000 +3000 => -0.1,0.5*20 0,0*5 | running done");
    check("drive:0,0,100 +3000 => 0,0*7 | running done");
}

#[test]
fn a_call_that_cannot_run_sends_nothing() {
    check("move:0.23,0,100 drive:181,0,100 +500 => | rejected:invalid rejected:invalid");
    check("drive:1,1,5001 drive:1,1,0 +500 => | rejected:invalid rejected:invalid");
    check("move:0.1,0,100 move:0.2,0,100 +900 => 0.1,0*2 0,0*5 | running rejected:busy done");
    check("cut move:0.1,0,100 open +900 => | offline:cut rejected:offline online");
}

#[test]
fn odometry_decides_the_result() {
    check("!stuck move:0.1,0,100 +900 => 0.1,0*2 0,0*5 | running done?");
    check("move:0.1,0,100 !stuck +1600 => 0.1,0*2 0,0*31 | running error:failed?");
    check("move:0.1,0,100 !deaf +1600 => 0.1,0*2 0,0*31 | running error:unknown");
}

#[test]
fn a_stop_sends_zero_at_once_and_is_confirmed_only_by_newer_odometry() {
    check("move:0.1,0,900 +10 stop => 0.1,0*1 0,0*1 | running");
    check("move:0.1,0,900 +50 stop +900 => 0.1,0*2 0,0*5 | running interrupted:stop stopped");
    check("move:0.1,0,900&stop +900 => 0,0*5 | running interrupted:stop? stopped");
    check("!deaf stop +1600 => 0,0*5 | unconfirmed");
    check("!blind stop +1600 -blind +500 => 0,0*5 | offline:no unconfirmed online stopped");
    check("stop move:0.1,0,100 stream:90,90,300 +900 => 0,0*5 | rejected:busy stopped");
}

#[test]
fn only_an_emergency_stop_keeps_overriding_another_controller() {
    check("rolling +3000 cut open +3000 => | offline:cut online");
    check("rolling !stuck stop +3000 => 0,0*5 | unconfirmed");
    check("rolling !stuck estop +3000 -stuck +900 => 0,0*66 | unconfirmed stopped");
}

#[test]
fn an_emergency_stop_latches_until_it_is_reset() {
    check("estop +900 move:0.1,0,100 stream:90,90,300 +900 => 0,0*5 | stopped rejected:estop");
    check("estop +900 cut open +900 forget move:0.1,0,100 => | rejected:estop");
    check("estop +900 reset forget move:0.1,0,100 +900 => 0.1,0*2 0,0*5 | running done");
}

#[test]
fn a_lost_link_resumes_nothing_and_owes_zeros() {
    check("move:0.1,0,5000 cut +500 => 0.1,0*1 | running error:unknown offline:cut");
    check("move:0.1,0,5000 cut +500 forget open +5000 => 0,0*5 | online");
    check("move:0.1,0,5000 cut forget stop +500 open +900 => 0,0*5 | unconfirmed online stopped");
    check("move:0.1,0,5000 !blind +1200 => 0.1,0*20 0,0*5 | running error:unknown offline:no");
    check("move:0.1,0,5000 cut !rosapi forget open => 0,0*1 |");
}

#[test]
fn a_stream_lasts_as_long_as_its_newest_command() {
    check("stream:90,90,50 +20 stream:90,90,50 +900 => 0.11,0*2 0,0*5 |");
    check("stream:90,90,300 +50 stream:180,180,300 +900 => 0.11,0*2 0.22,0*6 0,0*5 |");
    check(
        "move:0.1,0,900 stream:90,90,50 +900 => 0.1,0*1 0.11,0*1 0,0*5 | running interrupted:manual",
    );
}

#[test]
fn rosapi_is_believed_where_it_answers() {
    check_from_start("!plain open +3000 => | offline:/cmd_vel");
    check_from_start("!alone open +3000 -alone +1100 => | offline:nothing online");
    check_from_start("!rosapi open +1900 => |");
    check_from_start("!rosapi open +2100 => | online");
    check_from_start("!blind open +2100 => | offline:no");
}
