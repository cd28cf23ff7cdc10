//! Discovered devices: adoption, their stop actions, and homes with many. See `fake_bridge`.

use protocol::device::{DeviceRequest, MAX_DEVICES, MAX_LISTED, Order, Search};
use protocol::status::Confirmation;

use super::fake_bridge::appliance;
use super::script::Run;
use crate::machine::Event;
use crate::store::audit::Source;

timelines! {
    a_new_device_is_read_only_until_a_hold_adopts_it: r#"
        light do:SET_ON => rejected/denied
        light policy:free do:SET_ON => rejected/denied
        light adopt +300 tap:E4 do:SET_ON => waiting rejected/denied
        light policy:free adopt => waiting
        light adopt disk:full approve disk:good do:SET_ON => rejected/failed rejected/denied
        light adopt approve do:SET_ON +930 tap:E4 => done running | set("ON")
        light adopted adopt => done
        light policy:deny adopt => rejected/denied
        heater policy:deny adopt => waiting
        car adopt => done"#

    an_adoption_is_tied_to_what_was_shown: "
        light:a adopted gone light:a do:SET_ON => waiting
        light:a adopted light:b do:SET_ON => rejected/denied
        light:a adopted heater:a do:SET_ON => rejected/denied
        light:a adopt light:b +1200 approve do:SET_ON => rejected/offline rejected/denied
        light:a adopted do:SET_ON light:b +1500 tap:E4 => rejected/offline
        light adopted do:SET_ON disowned +1500 tap:E4 => rejected/denied"

    an_emergency_stop_acts_only_on_adopted_appliances: r#"
        heater stop => stopped
        cover stop => stopped
        heater adopted stop => stopped | off
        cover adopted stop => stopped | stop
        light adopted stop do:SET_OFF => rejected/estop stopped
        light adopted policy:estop=off stop => stopped | off
        light policy:estop=off stop => stopped
        heater adopted policy:estop=keep stop => stopped
        cover adopted policy:estop=keep do:SET_ON approve stop => interrupted/estop stopped | set("ON") stop
        heater adopted gone stop heater => stopped | off
        light adopted stop policy:estop=off => stopped | off
        heater adopted stop +1000 hold:E4 => clear | off"#

    a_renamed_device_keeps_its_adoption_and_its_rules: r#"
        heater adopted withdraw hall:heater stop => stopped | off
        heater adopted withdraw hall:heater adopt => done
        heater adopted withdraw hall:cover stop => stopped
        light adopted policy:estop=off withdraw hall:light stop => stopped | off
        light adopted policy:deny withdraw hall:light do:SET_ON => rejected/denied
        light adopted policy:free withdraw hall:light do:SET_ON => running | set("ON")"#

    a_new_name_makes_no_rule_easier: "
        heater adopted hallpolicy:free withdraw hall:heater do:SET_ON => waiting
        heater adopted hallpolicy:estop=keep withdraw hall:heater stop => stopped | off
        light adopted hallpolicy:deny withdraw hall:light do:SET_ON => rejected/denied
        light adopted hallpolicy:estop=off withdraw hall:light stop => stopped | off"

    one_adoption_serves_one_device: "
        cover adopted hall:cover stop => stopped | stop
        cover adopted withdraw hall:cover cover stop => stopped | stop"

    nothing_else_switches_an_appliance_off: r#"
        heater adopted unplug plug pause resume halt ~9000 quit => confirmed
        cover adopted unplug plug pause resume ~1500 quit => clear
        cover adopted do:SET_ON approve unplug => interrupted/no_input | set("ON") stop
        cover adopted do:SET_ON approve disowned => interrupted/stop | set("ON") stop
        cover adopted disowned => clear
        cover adopted halt => confirmed | stop
        cover halt => confirmed"#
}

#[test]
fn a_newcomer_with_a_renamed_devices_old_id_cannot_take_its_adoption_away() {
    let mut run = Run::of("heater adopted withdraw hall:heater heater:other");
    let (client, request) = (run.new_client(), DeviceRequest::new(Order::Adopt));
    let request = request.with_device("appliance".to_owned()).into();
    run.send(Event::Order(client, request, Source::client("test")));
    assert!(run.last_report().message.starts_with("hall was adopted as appliance."));
}

#[test]
fn the_questions_have_the_id_and_type_and_adoption_shows_the_wiring() {
    let mut run = Run::of("");
    run.register(appliance("light", "door/set\u{1b}").with_label("Harmless lamp"), None);
    run.step("adopt");
    let question = run.machine.status().front.unwrap();
    assert_eq!(question.summary, r#""Harmless lamp" appliance (light): adopt it"#);
    assert_eq!(question.detail, "On mqtt://home:\ncommands go to door/set\\u{1b}");

    ["approve", "do:SET_OFF"].into_iter().for_each(|step| run.step(step));
    assert_eq!(
        run.machine.status().front.unwrap().summary,
        r#""Harmless lamp" appliance (light): set state="OFF""#
    );
}

#[test]
fn in_a_large_home_the_status_leads_with_an_unconfirmed_stop_and_a_search_finds_the_rest() {
    let mut run = Run::of("heater adopted");
    for index in 1..=MAX_DEVICES {
        let label = if index % 100 == 0 { "Küche Decke" } else { "Flur" };
        run.register(
            appliance("light", "t").with_id(format!("a{index:05}")).with_label(label),
            None,
        );
    }
    assert!(matches!(&run.bridge.refusals[..], [only] if only.contains("remove some")));
    ["deaf", "stop", "+2000"].into_iter().for_each(|step| run.step(step));
    let status = run.machine.status();
    assert_eq!((status.devices.len(), status.device_count), (MAX_LISTED, MAX_DEVICES));
    assert_eq!(
        (&*status.devices[0].id, status.devices[0].stop),
        ("appliance", Some(Confirmation::Unconfirmed))
    );

    let search = Search::default().with_filter("KÜCHE light").with_skip(1_usize).with_limit(2);
    let page = run.machine.search(&search);
    assert_eq!(Vec::from_iter(page.devices.iter().map(|device| &device.id)), ["a00200", "a00300"]);
    assert_eq!(page.total, 199);
}
