//! Sources, pictures, health and position.

use base64::prelude::{BASE64_STANDARD, Engine};
use protocol::device::{Health, Item, JobStatus, Picture, Trust};
use serde_json::json;

use super::script::{World, check};

fn item(world: &World) -> Item {
    serde_json::from_value(world.report.data["items"][0].clone()).unwrap()
}

#[test]
fn a_source_runs_only_while_it_is_read() {
    check("nerve => >close2:4001 >configure:cam=0,film=0,lidar=0,motor=0,pose=1");
    check("read:motor +100 ~motor{heat:1} +9800 => >configure:motor=20 1:running 1:done");
    check("read:motor +100 ~motor{heat:1} forget +10500 => >configure:motor=0");
    check("read:pose +10500 => >configure:pose=5 1:running 1:done >configure:pose=1");
    check("read:film read:nothing => >configure:film=25 1:running 2:rejected:invalid");
}

#[test]
fn a_read_waits_for_data_that_is_new_enough() {
    check("read:motor +9 ~motor{heat:1} forget read:motor => 2:done");
    check("read:motor +9 ~motor{heat:1} forget fresh:motor +9 ~motor{heat:2} => 2:running 2:done");
    check("read:motor +9 ~motor{heat:1} +3000 forget read:motor +1999 => 2:running");
    check("read:motor forget leave:1 +3000 => 1:interrupted:stop");
    check("read:motor forget cut => >jog:0.0 1:error:offline rail:offline");
    assert_eq!(item(&World::after("read:motor +2000")).age_ms, None);
    assert_eq!(item(&World::after("~motor{heat:1} +3000 read:motor +2000")).age_ms, Some(5000));
    assert_eq!(item(&World::after("read:motor +9 ~motor{heat:1,lag:1.5005}")).age_ms, Some(1500));
}

#[test]
fn data_becomes_short_text() {
    let text = |steps: &str| item(&World::after(steps)).text;
    let merged = text("~motor{heat:70.5,load:1} read:motor +9 ~motor{load:2,heat:hot,new:3}");
    assert_eq!(merged, "heat 70.5 °C (bad: 65 or more), load 2");
    let scan = format!(
        "read:lidar +9 ~lidar{{angle_min:-90,angle_inc:2,ranges:[null,0.5{}]}}",
        ",4".repeat(88)
    );
    let expected =
        "angle_min -90 deg, angle_inc 2 deg, rays 90, nearest 0.5 m, nearest_angle -88 deg";
    assert_eq!(text(&scan), format!("{expected} (long lists left out)"));
}

#[test]
fn a_picture_is_whole_although_newer_ones_come() {
    let jpeg = |seed: u8, size| {
        Vec::from_iter(
            [0xff, 0xd8, 0xff].into_iter().chain((0..size).map(|index: usize| index as u8 ^ seed)),
        )
    };
    let mut world = World::after("read:cam +9");
    world.binary = jpeg(1, 100_000);
    let picture = item(world.play("~cam{w:2,h:1}")).picture.unwrap();
    let part = |world: &mut World, part: u32| {
        let read = world.run(Picture::READ, json!({"id": picture.id, "part": part}));
        world.order([read]);
        let is_done = world.report.status == JobStatus::Done;
        is_done.then(|| world.report.data["base64"].as_str().unwrap().to_owned())
    };
    world.binary = jpeg(2, Picture::MAX_BYTES);
    let too_large = item(world.play("~cam{w:2,h:1} read:cam"));
    assert!(too_large.picture.is_none() && too_large.text.contains("over 3 MiB"));

    let text = String::from_iter((0..picture.parts).map(|index| part(&mut world, index).unwrap()));
    assert_eq!(BASE64_STANDARD.decode(text).unwrap(), jpeg(1, 100_000));
    assert_eq!((picture.mime.as_str(), part(&mut world, picture.parts)), ("image/jpeg", None));
    assert_eq!(part(world.play("+11000"), 0), None);
}

#[test]
fn state_holds_only_what_is_declared_and_valid() {
    let world = World::after(
        "<state{values:{glow:1,charge:9,faults:[],new:1}} <state{values:{charge:full,problem:null}} +100",
    );
    assert_eq!(json!(world.state), json!({"glow": 1, "faults": [], "problem": null}));
}

#[test]
fn health_is_the_worst_of_its_reasons() {
    for (steps, health, reason) in [
        ("<state{values:{charge:21}} +100", Health::Ok, ""),
        ("<state{values:{charge:20}} +100", Health::Attention, "charge 20 % (warn: 20 or less)"),
        ("<state{values:{charge:5,problem:wet}} +100", Health::Bad, "charge 5 %"),
        ("<state{values:{faults:[jam]}} +100", Health::Attention, "jam"),
        ("~motor{heat:65} +100", Health::Bad, "heat 65 °C"),
        ("+3600", Health::Attention, "pose is late"),
        ("+10600", Health::Bad, "pose has been silent"),
        ("numb +2600", Health::Bad, "Nerve"),
        ("cut", Health::Bad, "not connected"),
    ] {
        let vitals = World::after(steps).vitals;
        let first = vitals.reasons.first().cloned().unwrap_or_default();
        assert!(vitals.health == health && first.contains(reason), "{steps}: {vitals:?}");
    }
}

#[test]
fn a_position_is_trusted_only_while_it_is_new_and_sure() {
    let at = |x: u8, rest: &str| format!("~pose{{map:lab,x:{x},y:1,yaw:0,{rest}}} +100");
    let sure = at(1, "ok:true");
    for (steps, trust, zone) in [
        (String::new(), Trust::Lost, ""),
        (sure.clone(), Trust::Trusted, "Desk"),
        (format!("{sure} +2900 {}", at(4, "ok:true")), Trust::Trusted, "Room"),
        (format!("{sure} {}", at(4, "ok:true")), Trust::Uncertain, "Room"),
        (at(9, "ok:false"), Trust::Uncertain, ""),
        (at(1, "ok:true,cov:[0,0,0,0,0.3,0,0,0,0]"), Trust::Uncertain, "Desk"),
        (at(1, "ok:true,lag:4"), Trust::Uncertain, "Desk"),
        (format!("{sure} +3500"), Trust::Uncertain, "Desk"),
        (format!("{sure} +10500"), Trust::Lost, "Desk"),
        (format!("{sure} cut"), Trust::Lost, "Desk"),
    ] {
        let position = World::after(&steps).vitals.position.unwrap();
        assert_eq!((position.trust, position.zone.as_str()), (trust, zone), "{steps}");
    }
}
