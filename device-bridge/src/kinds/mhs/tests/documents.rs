//! Who is admitted, and as what.

use protocol::device::{Description, Tier};
use serde_json::{Value, json};

use super::rail;
use super::script::World;
use crate::kinds::mhs::{offer, validation};

fn changed(pointer: &str, value: Value) -> Value {
    let (mut document, (parent, key)) = (rail(), pointer.rsplit_once('/').unwrap());
    document.pointer_mut(parent).unwrap()[key] = value;
    document
}

fn described(document: &Value) -> Description {
    offer::describe(&validation::parse(document).unwrap(), "rail", "mhs:test").unwrap()
}

const MM: &str = "/tools/0/inputSchema/properties/mm";

#[test]
fn a_bad_start_gets_the_standards_error_and_close_code() {
    for (method, params, expected) in [
        ("mhs/ping", rail(), [">error:-32600", ">close1:4002"]),
        ("mhs/register", changed("/protocol", json!("mhs/v2")), [">error:-32001", ">close1:4003"]),
        ("mhs/register", json!([]), [">error:-32602", ">close1:4002"]),
        ("mhs/register", rail(), ["mhs:gone", "rail:online"]),
    ] {
        let mut world = World::new();
        world.dial(method, params);
        assert_eq!(world.trace, [&["mhs:offline"], &expected[..]].concat());
    }
}

#[test]
fn a_problem_names_its_place_and_leaves_the_live_device_alone() {
    for (pointer, value, problem) in [
        ("/device/id", json!("Rail\u{1b}"), r#"device.id: "Rail\u{1b}" must be"#),
        ("/tools/1/name", json!("slide"), "tools: slide is declared twice"),
        ("/tools/1/motion", json!("yes"), "tools[1].motion: invalid type"),
        ("/tools/1/uses", json!(["arm"]), "tools.heat: uses arm"),
        ("/tools/1/timeout", json!(0), "tools.heat: needs a timeout"),
        (&format!("{MM}/pattern"), json!("."), "inputSchema.mm: the keyword pattern"),
        (&format!("{MM}/minimum"), json!(601), "minimum is above maximum"),
        ("/localization", json!("fixed"), "placement: is needed"),
        ("/maps/0/places/0/at", json!([1, 1]), "maps.lab.room: must be a landmark"),
        ("/sources/0/kind", json!("world"), "sources.cam: only a hub"),
        ("/sources/0/of", json!("eye"), "sources.cam.of: must name"),
        ("/manual/axes", json!([]), "manual.axes: needs at least one"),
    ] {
        let mut world = World::after("");
        world.dial("mhs/register", changed(pointer, value));
        assert_eq!(world.trace, [">error:-32602", ">close3:4002"], "{pointer}");
        let said = &world.sent.last().unwrap()["error"]["data"]["problems"][0];
        assert!(said.as_str().unwrap().contains(problem), "{said}");
    }
}

#[test]
fn a_full_hub_forgets_a_device_that_has_gone_before_it_turns_one_away() {
    let mut world = World::new();
    let dial = |world: &mut World, number| {
        world.trace.clear();
        world.dial("mhs/register", changed("/device/id", json!(format!("d{number}"))));
    };
    (1..=64).for_each(|number| dial(&mut world, number));
    dial(world.play("cut"), 65);
    assert_eq!(world.trace, ["d64:gone", "d65:online"]);
    dial(&mut world, 66);
    assert_eq!(world.trace, [">close66:1013"]);
}

#[test]
fn each_tool_gets_its_tier_and_a_motion_is_never_a_read() {
    let rail = described(&changed("/tools/0/readOnly", json!(true)));
    let actions =
        rail.actions.iter().map(|action| (action.name.as_str(), action.tier, action.moves));
    let expected = [
        ("slide", Tier::Hold, true),
        ("heat", Tier::Tap, false),
        ("look", Tier::Read, false),
        ("set", Tier::Tap, false),
        ("manual", Tier::Hold, true),
        ("sources.read", Tier::Read, false),
        ("picture.read", Tier::Read, false),
    ];
    assert_eq!(Vec::from_iter(actions), expected);
    assert!(!rail.halts_by_itself);
    let mm = &rail.actions[0].schema.as_ref().unwrap()["properties"]["mm"];
    assert_eq!(*mm, json!({"type": "number", "minimum": 0, "maximum": 600}));
    assert_eq!((rail.places[1].x, rail.places[2].x), (1.0, 8.0));
}

#[test]
fn parameters_are_offered_only_if_they_hold_every_limit() {
    for (schema, count) in [
        (json!({"type": "integer", "minimum": 0, "maximum": 1}), 1),
        (json!({"type": "string", "enum": ["a"]}), 1),
        (json!({"type": "number", "minimum": 0}), 0),
        (json!({"type": "number", "minimum": 0, "maximum": 9, "enum": [1]}), 0),
        (json!({"type": "string", "maxLength": 3}), 0),
        (json!({"type": "string", "enum": ["a\nb"]}), 0),
        (json!({"type": "array"}), 0),
    ] {
        assert_eq!(
            described(&changed(MM, schema.clone())).actions[0].parameters.len(),
            count,
            "{schema}"
        );
    }
}

#[test]
fn a_tool_called_set_is_not_the_setting_of_fields() {
    let mut world = World::new();
    world.dial("mhs/register", changed("/tools/1/name", json!("set")));
    assert_eq!(
        world.play("forget run:set.tool set:{glow:1}").trace,
        [">call:set", ">set:{glow:1}"]
    );
}

#[test]
fn a_tool_called_stop_does_not_hide_the_halt() {
    let rail = described(&changed("/tools/1/name", json!("stop")));
    assert!(rail.action("stop").is_none() && rail.action("stop.tool").is_some());
}

#[test]
fn the_wiring_changes_with_what_can_be_sent_and_not_with_wording() {
    let wiring = described(&rail()).wiring;
    let expected = "heat: tap\nlook: read\nmanual: hold, moves\n  (halts after 0.3 s unheard)\n  \
        jog: strafe from -0.1 to 0.1 m/s\nset: tap\n  glow: integer from 0 to 7\n\
        slide: hold, moves\n  mm: number from 0 to 600, required";
    assert_eq!(described(&rail()).first_wiring.as_deref(), Some(expected));
    let expected = format!("{expected}\ncam: takes pictures unasked\nfilm: takes pictures unasked");
    assert_eq!(wiring.as_ref(), Some(&expected));
    assert!(
        include_str!("../../../../../docs/hardware/mhs.md").contains(&format!("\n{expected}\n```"))
    );
    let reversed = Value::from_iter(rail()["tools"].as_array().unwrap().iter().rev().cloned());
    for (pointer, value, is_cosmetic) in [
        ("/tools", reversed, true),
        ("/tools/0/description", json!("Slides."), true),
        ("/device/firmware", json!("2"), true),
        (&format!("{MM}/maximum"), json!(600.0), true),
        (&format!("{MM}/description"), json!("Far."), true),
        (&format!("{MM}/maximum"), json!(601), false),
        (&format!("{MM}/default"), json!(1), false),
        ("/tools/0/motion", json!(false), false),
        ("/tools/1/readOnly", json!(true), false),
        ("/state/charge/writable", json!(true), false),
        ("/state/glow/unit", json!("W"), false),
        ("/manual/axes/0/max", json!(1), false),
        ("/manual/deadman_s", json!(9), false),
    ] {
        assert_eq!(described(&changed(pointer, value)).wiring == wiring, is_cosmetic, "{pointer}");
    }
}

#[test]
fn a_wiring_that_is_too_long_to_show_still_covers_every_limit() {
    let wiring = |last: &str| {
        let choices =
            Vec::from_iter((0..3000).map(|number| format!("song{number}")).chain([last.into()]));
        described(&changed(MM, json!({"type": "string", "enum": choices}))).wiring.unwrap()
    };
    assert!(wiring("a").len() < 1024 && wiring("a") != wiring("b"));
}
