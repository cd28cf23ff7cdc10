//! What must hold after any sequence of commands and faults.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use protocol::device::JobStatus;

use super::script::Rig;

/// `N` becomes a number that no other word of the script has.
const WORDS: &[&str] = &[
    "drive:N,0,400",
    "drive:N,0,2000",
    "servo:0,N",
    "servo:1,N",
    "led:0,N,0,0",
    "~drive:N,0,300",
    "ping",
    "cancel",
    "stop",
    "estop",
    "reset",
    "deaf",
    "mute",
    "late",
    "heal",
    "heal",
    "rate:2",
    "unplug",
    "plug",
    "plug",
    "reboot",
    "freeze:1200",
    "+1",
    "+15",
    "+15",
    "+300",
    "+1800",
];

proptest! {
    #[test]
    fn no_fault_repeats_a_motion_delays_a_stop_or_loses_a_result(
        words in prop::collection::vec(select(WORDS), 1..40),
    ) {
        let mut rig = Rig::online("");
        let (mut is_plugged, mut may_reset) = (true, false);
        for (index, word) in words.into_iter().enumerate() {
            let before = rig.lines().count();
            rig.run(&word.replace('N', &(index + 10).to_string()));
            is_plugged = word == "plug" || (is_plugged && word != "unplug");
            may_reset = word == "reset" || (may_reset && word != "estop");

            let sent = Vec::from_iter(rig.lines().skip(before).map(|(_, line)| line));
            prop_assert!(may_reset || !sent.contains(&"RESET"));
            if word.ends_with("stop") && is_plugged {
                prop_assert!(sent[0] == "ESTOP" || (sent[0] == "STOP" && word == "stop"));
            }
        }
        rig.run("plug heal +9000");

        let mut commands = BTreeSet::new();
        for (_, line) in rig.lines().filter(|(_, line)| line.contains(' ')) {
            prop_assert!(commands.insert(line), "{line} was sent twice");
        }
        let results = rig.reports().filter(|(_, report)| report.status != JobStatus::Running);
        let mut ended = Vec::from_iter(results.map(|(job, _)| job));
        ended.sort_unstable();
        prop_assert_eq!(ended, Vec::from_iter(1..=rig.calls));
        prop_assert!(!rig.board_is_moving());
    }
}
