//! A Buddy, alone and beside keys. See `script` and `fake_buddy` for the notation.

use protocol::{Danger, Origin, Request};
use serde_json::json;

use super::script::Run;
use crate::machine::{BuddyCommand, Effect, LinkRefusal, Transport};
use crate::store::audit::{self, Gesture};

timelines! {
    a_is_yes_and_b_is_no: "
        buddy ask +900 A => yes
        buddy ask +300 B => no
        unplug buddy:ble ask ask +900 A +900 A => yes yes
        buddy ask disk:full +900 A => not_recorded
        buddy ask +60000 A => yes"

    a_press_that_may_have_begun_before_arming_never_counts: "
        buddy ask +899 A => waiting
        buddy ask +299 B => waiting
        buddy ask +100 A +899 A => waiting
        buddy ask +100 A +900 A => yes
        buddy ask +500 A +500 A +500 A +500 A => waiting
        buddy ask ask +900 A +200 A => yes waiting
        buddy slow ask +2000 fast +899 A => waiting
        buddy slow ask +2000 fast +900 A => yes
        buddy ask ~2000 A => waiting
        buddy ask ask +900 leave:1 +2099 A => withdrawn waiting
        buddy ask ask +900 leave:1 +2100 A => withdrawn yes
        buddy ask +900 leave:1 ask +100 A +900 A => withdrawn waiting"

    a_late_repeated_or_unknown_id_answers_nothing: "
        buddy ask:2s ask +5000 late => timeout waiting
        buddy ask ask +900 A +3000 again => yes waiting
        buddy ask +100 A +3000 again => waiting
        buddy ask +900 guess guess:1 => waiting
        buddy ask +900 guess:1 A => yes
        buddy ask +900 lost buddy +3000 late => waiting
        unplug buddy ask:danger +900 A +3000 again => waiting
        buddy slow ask ask fast +900 slow deny:1 +3000 A => no waiting"

    the_first_answer_wins: "
        buddy ask ask +900 tap:C#3 late +900 A => no waiting
        buddy ask ask +900 tap:E4 +2100 A => yes yes
        buddy ask ask +900 down:E4 B +50 up:E4 +70 => no waiting
        buddy ask ask +900 A +1499 tap:E4 => yes waiting
        buddy ask ask +900 A +1500 tap:E4 => yes yes"

    a_dangerous_request_takes_two_presses: "
        unplug buddy ask:danger +900 A => waiting
        unplug buddy ask:danger +900 A +2099 A => waiting
        unplug buddy ask:danger +900 A +2100 A => yes
        unplug buddy ask:danger +900 A +1000 A +1000 A +1000 A +1000 A => waiting
        unplug buddy ask:danger +900 A +1000 A +2100 A => yes
        unplug buddy ask:danger +900 A +1500 B => no
        unplug buddy ask:danger +900 A +9999 A => yes
        unplug buddy ask:danger +900 A +13000 A => waiting
        unplug buddy ask:danger +900 A ~2500 A +2100 A => waiting
        unplug buddy ask:danger ask:danger +900 A leave:1 +3000 A => withdrawn waiting"

    beside_keys_two_presses_need_the_setting: "
        buddy ask:danger +900 A +3000 A +3000 A => waiting
        buddy ask:danger +900 A +300 B => no
        buddy beside ask:danger +900 A +2100 A => yes
        buddy beside ask:danger +900 A beside:off +3000 A => waiting
        buddy beside ask:danger +900 A lost buddy +3000 A => waiting
        unplug buddy ask:danger +900 A plug +3000 A => waiting
        buddy ask:danger +900 A unplug +3000 A => waiting"

    what_it_cannot_answer_does_not_wait_for_it: "
        unplug buddy ask:choice ask:value ask:note => no_input no_input no_input
        buddy ask:choice ask ask:value unplug +3000 A => no_input yes no_input
        buddy ask:choice +900 A +900 A => waiting
        buddy ask:choice +300 B => no"

    it_is_no_stop_button_and_never_approves_motion_or_a_grant: "
        unplug buddy car do:DRIVE_9_9_9 => rejected/no_input
        unplug buddy car policy:free do:DRIVE_9_9_9 teleop => rejected/no_input rejected/no_input
        buddy car do:DRIVE_9_9_9 approve unplug => interrupted/no_input | drive(9,9,9) STOP
        buddy beside car do:DRIVE_9_9_9 +900 A +3000 A +3000 A => waiting
        buddy car policy:drive=tap do:DRIVE_9_9_9 +900 A +3000 A => waiting
        buddy beside car supervise:5 +900 A +3000 A => waiting
        buddy beside car bind:mod_wheel/LED_0_{v}_0_0 +900 A +3000 A => waiting
        unplug buddy car do:LED_0_1_1_1 +900 A => running | led(0,1,1,1)
        unplug buddy car policy:led=hold do:LED_0_1_1_1 +900 A +2100 A => running | led(0,1,1,1)"

    two_presses_clear_a_stop_where_they_stand_for_a_hold: "
        unplug buddy ask +900 stop late => estop stopped
        unplug buddy stop +1600 A => stopped
        unplug buddy stop +1600 A +2100 A => clear
        unplug buddy stop +1599 A +2100 A => stopped
        unplug buddy stop +1600 A stop +3000 A => stopped
        unplug buddy stop +1600 A +1500 B +3000 A => stopped
        unplug buddy stop +1600 A disk:full +2100 A => stopped
        unplug buddy stop pause +3000 A +3000 A => stopped
        buddy stop +3000 A +3000 A => stopped
        buddy beside stop +1600 A +2100 A => clear"

    a_lost_link_is_no_input: "
        unplug buddy ask lost => no_input
        buddy ask +900 lost A tap:E4 => yes
        buddy ask +900 lost A => waiting
        unplug buddy ask mute +9999 => waiting
        unplug buddy ask mute +10000 A => no_input
        unplug buddy ask slow +10000 => no_input
        unplug buddy lost buddy ask +900 A => yes
        buddy ask +900 pause late => paused"

    only_the_pinned_buddy_on_an_encrypted_link_is_an_input: "
        unplug buddy:plain ask => no_input
        unplug buddy:unpaired ask => no_input
        unplug buddy:ble ask plain +3000 A => no_input
        unplug buddy:other ask => no_input
        unplug buddy:other pinned ask => no_input
        unplug buddy:unpinned ask pinned ask +900 A => no_input yes"
}

#[test]
fn a_stranger_is_shown_nothing_and_is_not_pinned() {
    for (kind, why) in [
        ("plain", LinkRefusal::NotEncrypted),
        ("unpaired", LinkRefusal::NotEncrypted),
        ("other", LinkRefusal::NotThePinnedOne("theirs".into())),
    ] {
        let buddy = Run::of(&format!("ask buddy:{kind} +5000")).buddy;
        assert!(buddy.heartbeats.is_empty());
        assert_eq!(buddy.orders[1..], [BuddyCommand::Close(why)]);
    }
    let orders = Run::of("buddy:new").buddy.orders;
    let pin = BuddyCommand::Pin(Transport::Serial, "ours".into());
    assert_eq!(orders[1..3], [pin, BuddyCommand::Welcome]);
}

#[test]
fn the_display_follows_a_dangerous_request() {
    let mut run = Run::of("unplug buddy start:a/ls");
    let danger = Danger::default().with_reason("It rewrites history.");
    let origin = Origin::default().with_session("other");
    run.ask(
        Request::new("", "git push -f").with_origin(origin).with_tool("Bash").with_danger(danger),
    );
    let mut shown_after = |steps: &str| {
        steps.split(' ').for_each(|step| run.step(step));
        let heartbeat = run.buddy.heartbeats.last().unwrap().clone();
        let status = serde_json::to_string(&run.machine.status()).unwrap();
        assert!(run.buddy.prompts.iter().all(|(id, _)| !status.contains(id)), "ids stay private");
        (json!([heartbeat["prompt"]["tool"], heartbeat["prompt"]["hint"]]), heartbeat)
    };
    let (prompt, heartbeat) = shown_after("+900");
    assert_eq!(prompt, json!(["1/2 Bash", "git push -f"]));
    assert_eq!(["total", "running", "waiting"].map(|key| &heartbeat[key]), [2, 1, 1]);
    assert_eq!(shown_after("A").0, json!(["2/2 Bash", "It rewrites history."]));
    let (prompt, heartbeat) = shown_after("+2100 A");
    assert_eq!(
        (prompt, &heartbeat["entries"]),
        (json!([null, null]), &json!(["yes: git push -f"]))
    );
    assert_eq!(shown_after("plug ask:choice").0, json!(["KEYS: test", "question"]));

    let gestures = run.effects.iter().filter_map(|(_, effect)| match effect {
        Effect::Record(audit::Event::Request(record), _) => record.source.gesture,
        _ => None,
    });
    assert_eq!(Vec::from_iter(gestures), [Gesture::ButtonATwice]);
}

#[test]
fn the_worst_text_fits_the_firmware_and_heartbeats_keep_coming() {
    for text in ["\"", "\\", "界"].map(|text| text.repeat(500)) {
        let mut run = Run::of("buddy");
        for _ in 0..9 {
            run.ask(Request::new(&text, &text));
        }
        (1..9).for_each(|id| run.step(&format!("deny:{id}")));
        let before = run.buddy.heartbeats.len();
        run.step("+30000");
        assert_eq!(run.buddy.heartbeats.len() - before, 10);
        assert!(run.buddy.prompt.unwrap()["hint"].as_str().unwrap().contains("[..]"));
    }
}

#[test]
fn an_unchanged_heartbeat_has_no_entries_so_that_the_screen_can_go_dark() {
    let run = Run::of("buddy ask +300 tap:E4 +10000");
    let mut lines = run.effects.iter().filter_map(|(_, effect)| match effect {
        crate::machine::Effect::Buddy(crate::machine::BuddyCommand::Send(lines)) => Some(lines),
        _ => None,
    });
    let last = lines.next_back().unwrap();
    assert!(last.contains("total") && !last.contains("entries"), "{last}");
    assert!(lines.any(|line| line.contains("yes: question")));
}
