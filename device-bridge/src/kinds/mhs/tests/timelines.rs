//! Calls, stops, links and hands.

use serde_json::json;

use super::script::{World, check};

#[test]
fn a_call_has_one_result() {
    check(
        "run:heat ok <result{call:@heat,status:done} <result{call:@heat,status:done} => >call:heat 1:running 1:done",
    );
    check("run:heat <call{accepted:false,reason:busy} +9000 => >call:heat 1:rejected:busy");
    check("run:heat <call{accepted:false,reason:x_new} => >call:heat 1:rejected:failed");
    check("run:heat ok forget <result{call:@heat,status:error,reason:stuck} => 1:error:failed");
    check(
        "run:slide ok forget <result{call:@slide,status:interrupted,reason:manual} => 1:interrupted:manual",
    );
    check(
        "run:nothing run:manual run:heat.tool => 1:rejected:invalid 2:rejected:invalid 3:rejected:invalid",
    );
}

#[test]
fn a_result_brings_its_notes_its_data_and_the_state_before_it() {
    let world = World::after(
        "run:heat ok <state{values:{glow:2}} <result{call:@heat,status:done,notes:[cut],data:{n:1},after:{x:2}}",
    );
    assert_eq!(
        json!([world.report.notes, world.report.data]),
        json!([["cut"], {"n": 1, "after": {"x": 2}}])
    );
    assert_eq!(world.state["glow"], 2);
}

#[test]
fn a_call_that_goes_unanswered_is_unknown_and_is_ended_but_never_repeated() {
    check("run:slide +1999 => >call:slide");
    check("run:slide +2000 => >call:slide >stop >jog:0.0 >cancel:slide 1:error:unknown");
    check("run:heat <call{code:-32601} => >call:heat >cancel:heat 1:error:unknown");
    check("run:heat ok forget +7999 =>");
    check(
        "run:heat ok forget +8000 <cancel{cancelled:false} +2000 => >cancel:heat 1:error:unknown >stop >jog:0.0",
    );
    check(
        "run:heat ok forget <result{call:@heat,status:fine} <result{call:@heat,status:done} => >cancel:heat 1:error:unknown",
    );
}

#[test]
fn progress_is_thinned_out_to_the_newest() {
    let world = World::after(
        "run:heat ok +200 forget <progress{call:@heat,done:1} +1 <progress{call:@heat,done:2} +1 <progress{call:@heat,done:3,total:9,text:warm} +100",
    );
    assert_eq!((world.trace.len(), world.report.message.as_str()), (2, "3 of 9: warm"));
}

#[test]
fn a_pause_stops_the_clock() {
    check("run:slide ok forget pause:1 <pause{paused:true} +60000 => >pause:slide 1:paused 2:done");
    check(
        "run:slide ok +7000 pause:1 <pause{paused:true} forget resume:1 <resume{resumed:true} +7999 => >resume:slide 1:running 3:done",
    );
    check(
        "run:slide ok <progress{call:@slide,state:paused} forget <progress{call:@slide,done:1} +200 => 1:paused",
    );
    check("run:slide ok forget pause:1 <pause{paused:false} => >pause:slide 2:rejected:invalid");
    check("run:heat ok forget pause:1 pause:7 => 2:rejected:invalid 3:rejected:invalid");
    check("run:slide ok pause:1 <pause{paused:true} halt forget resume:1 => 3:rejected:invalid");
}

#[test]
fn a_cancel_ends_one_call() {
    check(
        "run:heat ok forget cancel:1 <cancel{cancelled:true} <result{call:@heat,status:interrupted,reason:cancel} => >cancel:heat 2:done 1:interrupted:stop",
    );
    check(
        "run:heat ok forget leave:1 <cancel{cancelled:true} +2000 => >cancel:heat 1:interrupted:stop",
    );
    check(
        "run:heat ok cancel:1 forget +2000 => >close1:1011 >jog:0.0 1:error:unknown 2:error:unknown rail:offline",
    );
}

#[test]
fn a_stop_is_confirmed_only_by_the_device() {
    check("halt +1000 <stop{stopped:[]} => >stop >jog:0.0 confirmed");
    check("halt forget +2000 => unconfirmed >close1:1011 >jog:0.0 rail:offline");
    check("halt forget <stop{code:-32601} => >close1:1011 >jog:0.0 unconfirmed rail:offline");
    check("halt forget <stop{stopped:true} => >close1:1011 >jog:0.0 unconfirmed rail:offline");
    check("halt forget cut => >jog:0.0 unconfirmed rail:offline");
    check("cut forget estop => unconfirmed");
    check("halt estop forget <stop{stopped:[]} =>");
}

#[test]
fn a_stop_waits_for_every_motion_to_end() {
    check("run:slide ok halt forget <stop{stopped:[@slide]} => confirmed");
    check(
        "run:slide ok halt forget <result{call:@slide,status:interrupted,reason:stop} <stop{stopped:[]} => 1:interrupted:stop confirmed",
    );
    check(
        "run:slide ok halt forget <stop{stopped:[]} <cancel{cancelled:false} +1800 => >cancel:slide unconfirmed",
    );
    check(
        "run:slide halt <stop{stopped:[]} forget ok <stop{stopped:[@slide]} => 1:running >stop >jog:0.0 confirmed",
    );
}

#[test]
fn only_an_emergency_stop_cancels_the_other_calls() {
    check("run:heat ok forget halt <stop{stopped:[]} => >stop >jog:0.0 confirmed");
    check("run:heat ok forget estop <stop{stopped:[]} => >stop >jog:0.0 >cancel:heat");
    check(
        "run:heat ok estop <stop{stopped:[]} forget <result{call:@heat,status:interrupted,reason:cancel} => 1:interrupted:estop confirmed",
    );
    check(
        "run:heat ok estop <stop{stopped:[]} forget <cancel{cancelled:false} +1800 <result{call:@heat,status:done} => unconfirmed 1:done confirmed",
    );
    check("run:look ok estop forget <stop{stopped:[]} => confirmed");
    // One that was given up on may still be heating.
    check(
        "run:heat ok +8000 <cancel{cancelled:false} +2000 <stop{stopped:[]} forget estop <stop{stopped:[]} <cancel{cancelled:false} +1800 => >stop >jog:0.0 >cancel:heat unconfirmed",
    );
}

#[test]
fn a_stop_overtakes_what_waits_before_it() {
    check("run:slide&hand:0.1&run:heat&halt => 1:rejected:stop >call:heat >stop >jog:0.0");
    check("run:heat&set:{glow:1}&estop => 1:rejected:estop 2:rejected:estop >stop >jog:0.0");
    check("halt&run:slide => >stop >jog:0.0 >call:slide");
}

#[test]
fn nothing_carries_over_to_another_connection() {
    check(
        "run:heat ok set:{glow:1} forget cut run:heat => >jog:0.0 1:error:unknown 2:error:unknown rail:offline 3:rejected:offline",
    );
    check(
        "run:slide ok forget dial => >close1:4001 >jog:0.0 1:error:unknown rail:online >configure:cam=0,film=0,lidar=0,motor=0,pose=1",
    );
    check("glow:1 glow:2 dial forget <set{values:{glow:1}} +3000 =>");
    let mut world = World::after("run:heat ok");
    let old = world.sent.last().unwrap()["id"].clone();
    world.play("dial run:heat ok forget");
    world.hear(json!({"method": "mhs/result", "params": {"call": old, "status": "done"}}));
    assert!(world.trace.is_empty(), "{:?}", world.trace);
}

#[test]
fn a_setting_is_done_only_if_the_device_says_so() {
    check("set:{glow:1} <set{values:{glow:1}} => >set:{glow:1} 1:done");
    check("set:{glow:1} forget <set{values:{},refused:{glow:locked}} => 1:rejected:invalid");
    check("set:{glow:1,dim:2} forget <set{values:{glow:1},refused:{dim:locked}} => 1:error:failed");
    check("set:{glow:1} forget <set{values:{}} => 1:error:unknown");
    check("set:{glow:1} forget +2000 => 1:error:unknown");
    assert_eq!(World::after("set:{glow:9} <set{values:{glow:7}}").state["glow"], 7);
}

#[test]
fn a_binding_sends_only_its_newest_setting_and_calls_no_tool() {
    check(
        "glow:1 glow:2 glow:3 <set{values:{glow:1}} <set{values:{glow:3}} => >set:{glow:1} >set:{glow:3}",
    );
    check("glow:1 glow:2 estop forget <set{values:{glow:1}} =>");
    check("bound:1 +3000 =>");
}

#[test]
fn manual_input_is_forwarded_and_never_repeated() {
    check("hand:0.05 +5000 hand:-9 hand:0 => >jog:0.05 >jog:-0.1 >jog:0.0");
    check("hand:0.05 cut => >jog:0.05 >jog:0.0 rail:offline");
    check("hand:0.05 nerve forget hand:0.05 hand:0 hand:0.1 => >jog:0.0 >jog:0.1");
    check("numb hand:0.05 nerve forget hand:0.05 =>");
}

#[test]
fn open_calls_are_bounded_but_a_stop_still_goes() {
    let mut world = World::after(&"run:heat ".repeat(64));
    assert_eq!(world.play("forget run:heat halt").trace, ["65:rejected:busy", ">stop", ">jog:0.0"]);
}

#[test]
fn requests_get_the_standards_answers() {
    for (message, code) in [
        (json!({"id": "p", "method": "mhs/ping"}), json!(null)),
        (json!({"id": "p", "method": "mhs/register"}), json!(-32600)),
        (json!({"id": "p", "method": "mhs/call"}), json!(-32601)),
        (json!({"id": 7, "method": "mhs/ping"}), json!(-32600)),
    ] {
        let mut world = World::after("");
        world.sent.clear();
        world.hear(message);
        assert_eq!(Vec::from_iter(world.sent.iter().map(|reply| &reply["error"]["code"])), [&code]);
    }
}
