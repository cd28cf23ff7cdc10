//! Budgets, and tiers that the policy cannot ease.

use protocol::device::bridge::{FromBridge, ToBridge};
use protocol::device::{Budget, Report, Tier};
use protocol::{RequestId, ServerMessage};

use super::fake_bridge::{BRIDGE, car};
use super::script::Run;
use crate::machine::{Effect, Event};

timelines! {
    a_read_that_restarts_the_board_needs_no_keys_and_is_refused_during_a_stop: "
        project unplug do:LISTEN finish => done | listen()
        project stop do:LISTEN => rejected/estop stopped | ESTOP
        project stop do:STATUS finish => done stopped | ESTOP status()"

    a_halt_cancels_a_flash: "
        project do:FLASH approve halt => running confirmed | flash() CANCEL
        project do:FLASH disk:slow approve halt disk:good => rejected/denied confirmed
        project do:FLASH approve finish halt => done confirmed | flash()"

    one_hold_allows_its_calls_and_only_another_allows_more: "
        project do:FLASH +300 tap:E4 => waiting
        project do:FLASH approve do:FLASH do:FLASH finish do:FLASH => done done done waiting | flash()x3
        project do:FLASH approve do:FLASH do:FLASH finish do:FLASH approve do:FLASH => done done done running running | flash()x5
        project do:FLASH approve finish project do:FLASH => done running | flash()x2
        project do:FLASH approve finish project:moved do:FLASH => done waiting | flash()
        project do:FLASH approve finish project:other do:FLASH => done waiting | flash()"

    a_hold_that_does_not_count_grants_nothing: "
        project do:FLASH disk:full approve disk:good do:FLASH => rejected/failed waiting
        project do:FLASH disk:slow approve leave:1 disk:good do:FLASH => rejected/offline waiting"

    only_a_call_of_which_nothing_ran_is_given_back: "
        project do:FLASH approve refuse do:FLASH do:FLASH do:FLASH do:FLASH => rejected/busy running running running waiting | flash()x4
        project do:FLASH approve fail do:FLASH do:FLASH do:FLASH => error/unknown running running waiting | flash()x3"

    two_calls_cannot_share_the_last: "
        project do:FLASH approve do:FLASH finish disk:slow do:FLASH do:FLASH disk:good => done done running rejected/busy | flash()x3"

    a_button_takes_a_tap_each_time: "
        project:button do:FLASH approve finish do:FLASH => done waiting | flash()
        project:button policy:free do:FLASH approve finish do:FLASH => done waiting | flash()
        project:button do:FLASH approve finish do:FLASH +930 tap:E4 => done running | flash()x2"

    the_policy_can_only_make_them_stricter: "
        project policy:free do:FLASH do:ERASE +300 tap:E4 => waiting waiting
        project do:FLASH approve finish policy:hold do:FLASH +930 tap:E4 => done waiting | flash()
        project do:FLASH approve finish policy:deny do:FLASH => done rejected/denied | flash()"

    a_stop_refuses_the_next_and_lets_this_one_finish: "
        project do:FLASH approve stop do:FLASH finish => done rejected/estop stopped | flash() ESTOP"
}

#[test]
fn what_is_left_is_in_the_question_and_the_state() {
    let summary = |script| Run::of(script).machine.status().queue[0].summary.clone();
    assert_eq!(summary("project do:FLASH"), "car: flash, and allow 2 more");
    assert_eq!(summary("project:button do:FLASH approve do:FLASH"), "car: flash (2 left)");
    assert_eq!(Run::of("project do:FLASH approve finish").last_report().state["flash_budget"], 2);
}

#[test]
fn the_command_to_run_by_hand_is_given_only_when_nobody_can_be_asked() {
    assert!(Run::of("project unplug do:ERASE").last_report().message.ends_with("can run: wipe -a"));
    assert!(!Run::of("project do:ERASE +300 down:C#3").last_report().message.contains("wipe"));
}

#[test]
fn no_bridge_can_have_a_budget_for_motion_or_a_large_one() {
    for (action, calls) in [(0, 2), (2, 0), (2, 11)] {
        let (mut run, mut device) = (Run::of(""), car());
        device.actions[action].budget = Some(Budget::new(calls, Tier::Free));
        run.register(device, None);
        assert!(run.bridge.refusals[0].contains("a budget is for"));
    }
}

#[test]
fn progress_is_passed_on_as_text_and_of_a_burst_only_the_last() {
    let mut run = Run::of("project do:FLASH approve");
    for (pause, words) in [("+0", "1\x1b"), ("+50", "2"), ("+49", "3")] {
        run.step(pause);
        let report = Report::running().with_message(words);
        run.send(Event::Bridge(BRIDGE, FromBridge::Report { job: RequestId(1), report }));
    }
    run.step("+1");
    let told = run.effects.iter().filter_map(|(_, effect)| match effect {
        Effect::Tell(_, ServerMessage::Report(report)) => Some(report.message.as_str()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(told), ["", &protocol::text::line("1\x1b", 99), "3"]);
}

#[test]
fn its_bridge_is_told_where_calls_for_a_new_registration_begin() {
    let is_it = |effect: &Effect| {
        matches!(effect, Effect::Tell(_, ServerMessage::Bridge(ToBridge::Registered { .. })))
    };
    assert!(Run::of("project").effects.iter().any(|(_, effect)| is_it(effect)));
}
