//! Whatever comes, in whatever order, the promises hold.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Playback;

const PHRASES: &[&str] = &[
    "drive",
    "fast",
    "prose",
    "get_state",
    "stop",
    "yes",
    "committed",
    "done",
    "halted",
    "invalid",
    "503",
    "+700",
    "+30000",
    "drive yes",
    "drive yes committed",
    "drive yes committed done state",
];
const ENDINGS: &[&str] = &["estop", "ctrl-c", "fault", "lost", "expired"];

fn phrases() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PHRASES), 0..30)
        .prop_map(|phrases| phrases.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn each_go_has_its_own_question_and_commit_and_none_follows_an_ending(
        before in phrases(),
        ending in prop::sample::select(ENDINGS),
        after in phrases(),
    ) {
        let ended = Playback::of(&format!("working {before} {ending}")).trace;
        let trace = Playback::of(&format!("working {before} {ending} {after} +4000")).trace;
        for (place, _) in trace.iter().enumerate().filter(|(_, word)| *word == "go") {
            prop_assert_eq!(&trace[place - 2..place], ["drive?", "commit"]);
        }
        prop_assert!(trace.iter().filter(|word| *word == "go").count() <= 6);
        // All that may follow is the run's status, and the halt comes just before that.
        prop_assert!(trace.len() <= ended.len() + 1, "{trace:?}");
        prop_assert_eq!(&trace[trace.len() - 2], "halt");
    }
}
