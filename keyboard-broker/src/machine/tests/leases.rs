//! Leases, go-aheads and receipts. A holder's outcome is its lease's state, then its order's.

use protocol::ServerMessage;

use super::script::Run;
use crate::machine::Effect;

timelines! {
    one_client_holds_a_device_until_it_leaves_or_stops_renewing: "
        car lease lease => lease#1 no_lease/busy
        car lease leave:1 lease => lease#1 lease#2
        car lease +9999 lease => lease#1 no_lease/busy
        car lease +10000 lease => no_lease/timeout lease#2
        car lease +9000 renew +9000 lease => lease#1 no_lease/busy
        car lease +10000 renew => no_lease/busy"

    a_device_that_cannot_be_had_is_not_leased: "
        lease => no_lease/invalid
        offline lease => no_lease/offline
        car stop lease => no_lease/estop stopped | ESTOP
        car unplug lease => no_lease/no_input | STOP
        car do:DRIVE_9_9_9 lease => waiting no_lease/busy
        car do:DRIVE_9_9_9 approve lease => running no_lease/busy | drive(9,9,9)
        car bind:mod_wheel/SERVO_0_{v} approve lease => running no_lease/busy"

    others_may_only_read_and_stop: "
        car lease do:DRIVE_9_9_9 => lease#1 rejected/busy
        car lease policy:free do:LED_0_1_1_1 => lease#1 rejected/busy
        car lease teleop => lease#1 rejected/busy
        car lease forged:DRIVE_9_9_9 => lease#1 rejected/busy
        car lease do:STATE finish => lease#1 done | state()
        car lease halt => no_lease/stop confirmed | STOP
        car lease stop => no_lease/estop stopped | ESTOP
        car lease ownhalt lease => confirmed no_lease/busy | STOP"

    a_yes_waits_for_one_go_ahead_from_its_holder: "
        car lease leased:DRIVE_9_9_9 approve => approved
        car lease leased:DRIVE_9_9_9 approve +1999 go finish => done | drive(9,9,9)
        car lease leased:DRIVE_9_9_9 approve go go finish go => done | drive(9,9,9)
        car lease leased:DRIVE_9_9_9 approve +2000 go => rejected/timeout
        car lease leased:DRIVE_9_9_9 approve forgedgo => approved waiting"

    a_go_ahead_is_not_a_yes: "
        car lease leased:DRIVE_9_9_9 go => lease#1
        car lease leased:DRIVE_9_9_9 go approve => approved
        car lease leased:DRIVE_9_9_9 disk:slow approve go disk:good => approved
        car lease leased:DRIVE_9_9_9 disk:full approve go => lease#1,rejected/failed
        car lease leased:DRIVE_9_9_9 +300 down:C#3 go => lease#1,rejected/denied"

    whatever_comes_before_the_go_ahead_voids_the_yes: "
        car lease leased:DRIVE_9_9_9 approve stop go => no_lease/estop,rejected/estop stopped | ESTOP
        car lease leased:LED_0_1_1_1 approve halt go => no_lease/stop,rejected/offline confirmed | STOP
        car lease leased:DRIVE_9_9_9 approve leave:1 go => rejected/offline
        car lease leased:DRIVE_9_9_9 approve unplug go => rejected/no_input | STOP
        car lease leased:DRIVE_9_9_9 approve policy:deny go => rejected/denied
        car lease leased:DRIVE_9_9_9 approve car go => no_lease/offline,rejected/offline"

    a_free_action_is_still_asked_about: "
        car policy:free lease leased:DRIVE_9_9_9 go => lease#1
        car policy:free lease leased:DRIVE_9_9_9 +300 tap:E4 go => running | drive(9,9,9)
        car lease leased:DRIVE_9_9_9 +300 tap:E4 go => lease#1
        car policy:deny lease leased:DRIVE_9_9_9 => lease#1,rejected/denied"

    one_that_has_lost_its_lease_sends_nothing: "
        car lease +10000 leased:DRIVE_9_9_9 => no_lease/timeout,rejected/busy
        car lease leased:DRIVE_9_9_9 +10000 +1200 approve go => no_lease/timeout,rejected/offline
        car lease +8000 leased:DRIVE_9_9_9 approve go +200 => no_lease/timeout,interrupted/stop | drive(9,9,9) STOP"
}

#[test]
fn only_a_holder_gets_receipts_and_that_of_a_yes_comes_first() {
    let told = |script: &str| {
        let effects = Run::of(script).effects.into_iter();
        Vec::from_iter(effects.filter_map(|(_, effect)| match effect {
            Effect::Tell(_, ServerMessage::Receipt(receipt)) => {
                Some(receipt.hash.map_or("lost", |_| "hash"))
            }
            Effect::Tell(_, ServerMessage::Approved { .. }) => Some("approved"),
            _ => None,
        }))
    };
    assert_eq!(told("car lease leased:DRIVE_9_9_9 approve"), ["hash", "approved"]);
    assert_eq!(told("car lease leased:DRIVE_9_9_9 stop"), ["hash"]);
    assert_eq!(told("car lease leased:DRIVE_9_9_9 disk:full deny:1"), ["lost"]);
    assert_eq!(told("car do:DRIVE_9_9_9 approve"), [""; 0]);
}
