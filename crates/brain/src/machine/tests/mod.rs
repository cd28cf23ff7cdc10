//! The loop in virtual time. Each case is a script of what happens, and what the loop then does.

mod random;
mod script;

use script::Playback;

macro_rules! timelines {
    ($($name:ident: $cases:literal)*) => {$(
        #[test]
        fn $name() {
            for case in $cases.trim().lines() {
                let (script, expected) = case.split_once("=>").unwrap();
                assert_eq!(Playback::of(script).trace.join(" "), expected.trim(), "{case}");
            }
        }
    )*};
}

timelines! {
    a_step_is_asked_about_committed_sent_and_observed: "
        start plan yes => model plan? model
        working drive yes => drive? commit
        working drive yes committed done state finish halted => drive? commit go read model halt done
        working get_state state => read model
        working stop halted state => halt read model
        working stop unconfirmed halted => halt halt failed"

    nothing_goes_unless_sent_is_on_disk_and_the_run_is_alive: "
        working drive committed => drive?
        working drive yes fault halted => drive? commit halt failed
        working drive yes ctrl-c committed halted => drive? commit halt interrupted
        working drive ctrl-c yes committed halted => drive? halt interrupted
        working drive yes expired committed halted => drive? commit halt timeout
        working drive yes committed committed => drive? commit go"

    the_first_no_stop_or_timeout_ends_it: "
        start plan no halted => model plan? halt denied
        start plan timeout halted => model plan? halt timeout
        start plan estop halted => model plan? halt stopped
        working drive no halted drive => drive? halt denied
        working drive timeout halted => drive? halt timeout
        working drive estop halted => drive? halt stopped
        working estop drive halted => halt stopped
        working drive yes committed lost => drive? commit go halt failed"

    an_ending_waits_for_the_device_but_not_for_ever: "
        working finish +3999 => halt
        working finish +4000 => halt done
        working drive yes committed ctrl-c halted => drive? commit go halt
        working drive yes committed ctrl-c halted done => drive? commit go halt interrupted
        working drive disk:hung no halted +1999 => drive? halt
        working drive disk:hung no halted +2000 => drive? halt denied"

    a_run_that_never_had_the_device_does_not_halt_it: "
        busy => failed
        ctrl-c => interrupted"

    a_call_outside_the_limits_is_not_asked_about: "
        working fast fast fast drive => model model model drive?
        working drive invalid drive => drive? model drive?"

    two_unusable_replies_in_a_row_end_it: "
        working prose broken halted => model halt failed
        working unknown prose halted => model halt failed
        working prose get_state state prose => model read model model
        start drive drive halted => model model halt failed"

    waits_for_the_person_cost_no_time: "
        working +119999 =>
        working +120000 halted => halt budget
        working +100000 drive +100000 yes committed +19999 => drive? commit go
        working +100000 drive +100000 yes committed +20000 halted done => drive? commit go halt budget"

    a_passing_failure_is_tried_again_while_there_is_time: "
        working 503 +499 =>
        working 503 +500 503 +999 => model
        working 429:7 +6999 =>
        working 429:7 +7000 => model
        working 429:120 halted => halt failed
        working 429:18446744073709551615 halted => halt failed
        working 401 halted => halt failed
        working 503 +500 503 +1000 503 +2000 503 +4000 503 +8000 503 => model model model model model halt"

    a_lease_that_is_not_renewed_ends_it: "
        working broker:frozen +9999 =>
        working broker:frozen +14000 => halt failed"

    a_resume_halts_and_reads_before_it_plans: "
        resume leased => halt
        resume leased halted state plan => halt read model plan?
        resume leased unconfirmed halted => halt halt failed"
}

#[test]
fn the_budgets_are_six_actions_and_twelve_model_calls() {
    let count = |script: String, word| {
        Playback::of(&script).trace.iter().filter(|step| *step == word).count()
    };
    assert_eq!(count(format!("working {}", "drive yes committed done state ".repeat(9)), "go"), 6);
    assert_eq!(count(format!("start plan yes {}", "fast ".repeat(20)), "model"), 12);
}
