//! One test for each rule of the gestures. See `script` for the notation.

use protocol::status::Phase;
use protocol::{MAX_WAITING, Origin, Outcome, Request, ServerMessage, wire};

use super::script::Run;
use crate::machine::Effect;

timelines! {
    a_tap_counts_on_release: "
        ask +300 down:E4 +100 => waiting
        ask +300 down:E4 +100 up:E4 +70 => yes
        ask +300 tap:C4 => yes
        ask +300 down:E4 +5000 up:E4 +70 => yes
        ask +300 down:E4 +5001 up:E4 +70 => waiting
        ask +300 down:E4 +50 up:F4 +70 => waiting
        ask +300 up:E4 +70 => waiting"

    a_black_key_is_no_at_once: "
        ask +300 down:A#3 => no
        ask +300 down:F#4 => no
        ask +300 down:C#8 => no
        ask:danger +300 down:C#3 => no
        ask:danger +300 down:E4 +1600 down:C#3 up:E4 +70 => no
        ask +299 down:C#3 => waiting"

    a_white_key_left_of_the_split_does_nothing: "
        ask +300 tap:B3 => waiting
        ask +300 tap:C1 => waiting
        ask:danger +300 hold:B3 => waiting
        ask:value +300 cc:1=64 tap:B3 => waiting
        stop +1000 hold:B3 => stopped
        ask +300 tap:B3 tap:C4 => yes"

    a_yes_needs_a_real_press: "
        ask +300 down:E4 up:E4 +500 => waiting
        ask +300 down:E4 +29 up:E4 +500 => waiting
        ask +300 down:E4 +30 up:E4 +70 => yes
        ask:choice +300 down:C4 +15 up:C4 +500 => waiting
        ask +300 pedal:127 pedal:0 +500 => waiting
        ask +300 pedal:127 +59 pedal:0 +500 => waiting
        ask +300 pedal:127 +60 pedal:0 +70 => yes
        plug:screen ask +300 down:E4 up:E4 +70 => yes"

    a_press_in_the_quiet_after_a_release_voids_the_yes: "
        ask +300 down:E4 +50 up:E4 +69 => waiting
        ask +300 down:E4 +15 up:E4 +5 slap => estop stopped
        ask +300 down:E4 +15 up:E4 +50 slap => estop stopped
        ask +300 down:E4 +50 up:E4 +69 slap => estop stopped
        ask +300 down:E4 +50 up:E4 +60 down:F4 +20 down:G4 +20 down:A4 => estop stopped
        ask +300 down:E4 +50 up:E4 +70 slap => yes stopped
        ask +300 pedal:127 +100 pedal:0 +50 slap => estop stopped
        ask:danger +300 down:E4 +1500 up:E4 +50 slap => estop stopped
        stop +1000 down:E4 +1500 up:E4 +50 slap => stopped
        ask +300 down:E4 +50 up:E4 +50 stop +500 => estop stopped
        ask +300 down:E4 +50 up:E4 +50 down:F#4 +500 => no
        ask +300 down:E4 +50 up:E4 +50 tap:F4 +500 => waiting
        ask +300 down:E4 +50 up:E4 ~500 +0 slap => estop stopped
        ask +300 down:E4 +50 up:E4 ~500 +0 +70 => yes
        ask ask +300 down:E4 +50 up:E4 leave:1 +2000 => withdrawn waiting
        screen ask +300 down:E4 +50 up:E4 unplug +500 => waiting
        ask +300 down:E4 +50 up:E4 cancel +70 => yes"

    the_pedal_only_taps: "
        ask +300 pedal:127 +1500 pedal:0 +70 => yes
        ask +300 pedal:127 +1501 pedal:0 +70 => waiting
        ask +300 pedal:127 => waiting
        ask +300 pedal:127 +100 pedal:0 +70 => yes
        ask +300 pedal:20 pedal:70 +100 pedal:60 pedal:66 +70 => waiting
        ask +300 pedal:20 pedal:70 +100 pedal:60 pedal:10 +70 => yes
        ask +300 pedal:127 tap:E4 pedal:0 +70 => waiting
        ask +300 down:E4 pedal:127 +100 pedal:0 up:E4 +70 => waiting
        ask +300 pedal:127 +100 cancel pedal:0 +70 => waiting
        pedal:127 ask +300 pedal:0 +70 => waiting
        pedal:127 ask +300 tap:E4 => yes
        plug:reversed ask +300 pedal:0 +100 pedal:127 +70 => yes
        ask:danger +300 pedal:127 +1600 pedal:0 +70 => waiting
        ask:choice +300 pedal:127 +100 pedal:0 +70 => waiting
        stop +1000 pedal:127 +1600 pedal:0 +70 => stopped"

    danger_needs_a_hold: "
        ask:danger +300 tap:E4 => waiting
        ask:danger +300 down:E4 +1499 up:E4 +70 => waiting
        ask:danger +300 down:E4 +1500 up:E4 +70 => yes
        ask:danger +300 down:E4 +3000 => waiting
        ask:danger +300 down:E4 +5001 up:E4 +70 => waiting
        ask:danger +300 down:E4 +1000 up:E4 down:E4 +1000 up:E4 +70 => waiting
        ask:danger +300 tap:E4 hold:E4 => yes"

    a_slam_is_no_yes: "
        ask +300 tap:E4@124 => waiting
        ask +300 tap:E4@123 => yes
        ask:choice +300 tap:C4@127 => waiting
        ask:value +300 cc:1=0 tap:E4@127 => waiting
        plug:fixed ask +300 tap:E4@127 => yes
        ask:danger +300 down:E4@124 => no
        ask:danger +300 hold:E4@123 => yes
        plug:fixed ask:danger +300 hold:E4@127 => yes
        stop +1000 hold:E4@127 => stopped"

    white_keys_choose: "
        ask:choice +300 down:C4 => waiting
        ask:choice +300 tap:C3 => 1
        ask:choice +300 tap:E4 => 3
        ask:choice +300 tap:D6 => 2
        ask:choice +300 tap:F4 => waiting
        ask:choice +300 down:F#4 => no
        ask:choice +300 down:C4,D4 +50 up:C4,D4 +70 => waiting"

    a_control_sets_a_number_and_a_tap_confirms_it: "
        ask:value +300 tap:E4 => waiting
        ask:value +300 cc:1=127 => waiting
        ask:value +300 cc:1=127 tap:E4 => 30
        ask:value +300 cc:1=127 cc:70=32 pedal:127 +100 pedal:0 +70 => 15
        ask:value +300 cc:1=0 cc:33=99 cc:66=127 tap:E4 => 10
        ask:value +300 bend:0 bend:8192 tap:E4 => 10
        ask:value +300 cc:1=64 down:C#3 => no
        cc:1=64 ask:value +300 tap:E4 => waiting
        ask:value ask:value +300 cc:1=127 tap:E4 +930 tap:E4 => 30 waiting
        ask:value ask +300 cc:1=127 tap:E4 +930 cc:1=9 tap:E4 => 30 yes"

    any_one_key_answers_a_wait_for_a_note: "
        ask:note +300 down:C#3@17 => waiting
        ask:note +300 tap:C#3@17 => C#3@17
        ask:note +300 pedal:127 +100 pedal:0 +70 => waiting
        ask:note +300 slap => estop stopped"

    a_borrowed_keyboard_comes_back_when_its_borrower_leaves: "
        borrow:9 slap ask => paused
        borrow:9 leave:9 ask +300 tap:E4 => yes
        borrow:9 borrow:8 leave:9 ask => paused
        pause borrow:9 leave:9 ask => paused
        borrow:9 resume ask => waiting"

    the_pitch_strip_hands_back: "
        ask +300 bend:0 => handed_back
        ask:danger +300 bend:2000 bend:16383 => waiting
        ask +299 bend:0 +100 bend:0 => waiting
        ask ask +300 bend:0 +400 bend:300 bend:0 => handed_back waiting
        ask ask +300 bend:0 +400 bend:8192 bend:0 => handed_back handed_back
        stop +1000 bend:0 => stopped"

    nothing_else_may_be_down: "
        ask +300 down:E4,G4 +50 up:E4,G4 +70 => waiting
        ask +300 down:E4 tap:G4 up:E4 +70 => waiting
        down:C#3 ask +300 tap:E4 => waiting
        screen screendown:C5 ask +300 tap:E4 => waiting
        screen ask +300 down:E4 +50 screendown:E4 up:E4 +70 => waiting"

    only_its_own_note_off_releases_a_key: "
        ask:danger +300 down:E4 +1600 cancel up:E4 +70 => waiting
        ask:danger +300 down:E4 +1600 down:E4 up:E4 +70 => waiting
        ask +300 down:E4 +50 up:padE4 +70 => waiting
        screen ask:danger +300 down:E4 +1600 unplug plug up:E4 +70 => waiting
        ask:danger +300 down:E4 +1600 plug:colours up:E4 +70 => waiting"

    an_input_that_stops_sensing_has_its_keys_cancelled: "
        ask:danger +300 sense down:E4 +1600 up:E4 +70 => waiting
        ask:danger +300 sense down:E4 +800 sense +800 up:E4 +70 => yes
        ask +300 sense down:E4 +1000 up:E4 tap:E4 => yes"

    a_request_arms_after_reaching_the_front: "
        ask +299 tap:E4 => waiting
        down:E4 ask +400 up:E4 +70 => waiting
        ask ask +300 tap:E4 => yes waiting
        ask ask +300 down:C#3 up:C#3 +299 tap:E4 => no waiting
        ask ask +300 down:C#3 up:C#3 +300 tap:E4 => no yes
        ask ask +300 down:C#3 +400 up:C#3 tap:E4 => no yes
        ask +300 down:E4 ask:danger +50 up:E4 +70 => yes waiting"

    a_vanished_request_delays_the_next: "
        ask ask +300 leave:1 +1499 tap:E4 => withdrawn waiting
        ask ask +300 leave:1 +1500 tap:E4 => withdrawn yes
        ask ask +300 deny:1 +1499 tap:E4 => no waiting
        ask ask +300 back:1 +1499 tap:E4 => handed_back waiting
        ask:2s ask +3499 tap:E4 => timeout waiting
        ask +300 leave:1 ask +1499 tap:E4 => withdrawn waiting
        ask ask +300 down:E4 leave:1 +2000 up:E4 +70 => withdrawn waiting
        ask ask +300 leave:2 tap:E4 => yes withdrawn"

    a_melody_approves_nothing_until_it_has_ended: "
        tap:E4 ask +300 tap:G4 => yes
        tap:E4 tap:F4 ask +300 tap:G4 => yes
        tap:E4 tap:F4 tap:G4 ask +2129 tap:A4 => waiting
        tap:E4 tap:F4 tap:G4 ask +2130 tap:A4 => yes
        tune:2200/50/E4,F4 tap:G4 ask +300 tap:A4 => waiting
        tune:2300/50/E4,F4 tap:G4 ask +300 tap:A4 => yes
        tune:2100/1800/E4,F4,G4 ask:danger tune:2100/1800/A4,G4,F4,E4 => waiting
        tune:3000/2500/E4,F4,G4 ask:danger tune:3000/2500/A4,G4 => waiting
        tune:600/300/C3,D3,E3 ask tune:2000/100/A4,B3,G4 pedal:127 +100 pedal:0 +70 => waiting
        tap:E4 tap:F4 tap:G4 ask down:A4 +3000 up:A4 tap:B4 => waiting
        tap:E4 tap:F4 tap:G4 ask +300 bend:0 => waiting
        ask:danger +300 tap:E4 tap:E4 tap:E4 hold:E4 => waiting
        ask:danger +300 tune:2500/1000/E4,F4,G4 hold:E4 => waiting"

    a_tune_that_begins_with_requests_waiting_approves_at_most_one: "
        ask ask ask +300 tune:600/300/E4,F4,G4,A4,G4,F4,E4,D4 => yes waiting waiting
        ask ask ask +300 tune:999/50/E4,F4,G4,A4,G4,F4,E4,D4 => yes waiting waiting
        ask ask ask +300 tune:600/550/E4,F4,G4,A4,G4,F4,E4,D4 => waiting waiting waiting
        ask ask ask ask +300 tune:900/100/E4,F#4,G#4,A4,B4 => yes no no waiting
        ask ask:danger +300 tap:E4 +900 hold:G4 => yes waiting
        ask ask +300 tap:E4 +500 pedal:127 +100 pedal:0 +500 pedal:127 +100 pedal:0 +70 => yes waiting"

    answers_at_a_persons_pace_are_never_slowed: "
        ask ask ask ask ask +300 tune:1500/50/E4,E4,E4,E4,E4 => yes yes yes yes yes
        ask ask ask ask ask +300 tune:1500/500/E4,F#4,F#4,F#4,E4 => yes no no no yes
        ask ask ask +300 tune:1500/100/B3,E4,B3,E4,B3,E4 => yes yes yes
        ask ask +300 tap:E4 +929 tap:E4 => yes waiting
        ask ask +300 tap:E4 +930 tap:E4 => yes yes
        pedal:127 ask ask +300 tune:1500/50/E4,E4 => yes yes"

    a_no_counts_amid_music: "
        tap:E4 tap:F4 tap:G4 ask +300 down:F#4 => no
        tap:E4 tap:F4 tap:G4 ask:choice +300 down:F#4 => no
        ask ask ask +300 tap:E4 +300 tap:F#4 +300 tap:F#4 => yes no no"

    three_keys_stop_everything: "
        down:C3,D3 => clear
        slap => stopped
        ask ask:danger +300 down:E4,F4,G4 up:E4,F4,G4 +70 => estop estop stopped
        ask ask +300 slap => estop estop stopped
        ask ask +300 down:C#3,D3,E3 => no estop stopped
        ask down:C3,D3,E3 => estop stopped
        slap ask => estop stopped
        down:C1,C7,D7 => stopped
        screen screendown:C3 down:D3,E3 => stopped
        pause down:C3,D3,E3 resume down:C3 => stopped
        pedal:127 down:C3,D3 => clear
        stopkeys:4 slap => clear
        stopkeys:4 down:C3,D3,E3,F3 => stopped
        ask:danger +300 down:E4 +1600 stop up:E4 +70 => estop stopped
        pause stop ask => estop stopped
        unplug stop ask => estop stopped"

    only_a_hold_clears_a_stop: "
        slap +1000 hold:E4 => clear
        slap +1000 hold:E4 ask +300 tap:E4 => yes
        down:C3,D3,E3,F3,G3 up:C3,D3,E3,F3,G3 +1000 hold:E4 => clear
        slap +999 hold:E4 => stopped
        slap +900 tap:C#3 +900 hold:E4 => stopped
        down:C3,D3,E4 up:C3,D3 +3000 up:E4 +70 => stopped
        slap +1000 tap:E4 => stopped
        slap +1000 hold:C#3 => stopped
        slap +1000 down:E4 +1600 stop up:E4 +70 => stopped
        slap +1000 down:E4 +1600 down:F4,G4 up:E4,F4,G4 +70 => stopped
        down:C3,D3,E3 unplug plug +1000 hold:E4 => clear
        stop pause +1000 hold:E4 resume => stopped
        stop +100000 resume unplug plug => stopped"

    a_note_beyond_the_range_means_what_its_colour_says: "
        ask +300 tap:D5 => yes
        tap:D5 ask +300 tap:E4 => yes
        tap:B2 ask +300 pedal:127 +100 pedal:0 +70 => yes"

    after_a_pause_a_yes_needs_a_c_first: "
        pause resume ask +300 tap:E4 => waiting
        pause unplug resume plug ask +300 tap:E4 => waiting
        pause resume plug:colours ask +300 tap:E4 => waiting
        pause resume ask +300 pedal:127 +100 pedal:0 +70 => waiting
        pause resume ask:choice +300 tap:D4 => waiting
        pause resume stop +1000 hold:E4 => stopped
        pause resume ask +300 tap:C4 => waiting
        pause resume ask:danger +300 hold:C5 => waiting
        pause resume ask:choice +300 tap:C4 => waiting
        pause resume ask +300 tap:C4 tap:C4 => yes
        pause resume tap:C2 ask +300 tap:E4 => yes
        pause tap:C4 resume ask +300 tap:E4 => waiting
        pause resume down:B3,C4 up:B3,C4 +3000 ask +300 tap:E4 => waiting
        pause resume ask +300 down:F#4 => no
        pause resume slap => stopped
        pause resume plug:screen ask +300 tap:E4 => yes
        pause resume plug:screen tap:C4 plug ask +300 tap:E4 => waiting
        resume ask +300 tap:E4 => yes"

    colours_work_in_any_octave: "
        plug:colours ask +300 tap:C2 => yes
        plug:colours ask +300 down:F#6 => no
        plug:colours ask:danger +300 hold:D3 => yes"

    pads_answer_nothing_unless_the_profile_says_so: "
        ask +300 tap:padE4 tap:padC3 down:padC3,padD3,padE3 => waiting
        ask +300 tap:padC1 tap:E4 => yes
        plug:pads ask +300 tap:padE4 => yes"

    nobody_answers: "
        ask +109999 => waiting
        ask +110000 => timeout
        ask ask:2s +2000 => waiting timeout
        ask:2s +1900 down:E4 +100 up:E4 +70 => timeout
        unplug ask => no_input
        ask:danger +300 down:E4 +1600 unplug => no_input
        ask pause ask => paused paused
        pause slap resume tap:C4 ask +300 tap:E4 => yes
        ask ask quit => handed_back handed_back"

    a_yes_waits_for_the_disk_and_a_no_does_not: "
        disk:slow ask +300 tap:E4 => waiting
        disk:slow ask +300 tap:E4 disk:good => yes
        disk:full ask +300 tap:E4 => not_recorded
        disk:full ask:choice +300 tap:C4 => not_recorded
        disk:slow ask +300 tap:E4 stop disk:good => estop stopped
        disk:slow ask +300 tap:E4 deny:1 disk:good => no
        disk:slow ask +300 tap:E4 +5000 disk:good => timeout
        disk:slow ask ask +300 down:C#3 stop => no estop stopped
        stop disk:full +1000 hold:E4 => stopped
        stop disk:slow +1000 hold:E4 => stopped
        stop disk:slow +1000 hold:E4 stop disk:good => stopped
        stop disk:full +1000 hold:E4 disk:good +1000 hold:E4 => clear"

    time_that_the_broker_did_not_see_approves_nothing: "
        ask:danger +300 down:E4 +100 ~900 +0 ~900 up:E4 +70 => waiting
        ask:danger +300 down:E4 +100 ~2000 up:E4 +70 => waiting
        ask:danger +300 down:E4 +1600 ~2000 up:E4 +70 => waiting
        ask:danger +300 down:E4 +100 ~60000 up:E4 +70 => handed_back
        ask ~2000 tap:E4 => waiting
        ask ~2000 +0 +1500 tap:E4 => yes
        ask +300 ~60000 tap:E4 => handed_back
        stop +1000 down:E4 +100 ~2000 up:E4 +70 => stopped
        ~60000 ask +300 tap:E4 => yes"

    one_call_needs_one_gesture: "
        before:a/push +300 hold:E4 prompt:push => yes yes
        before:a/push +300 hold:E4 prompt:push prompt:push => yes yes waiting
        before:a/push +300 hold:E4 +5001 prompt:push => yes waiting
        before:a/push +300 hold:E4 end:a prompt:push => yes waiting
        before:a/push +300 hold:E4 start:b/push prompt:push prompt:push => yes waiting waiting
        before:a/push +300 hold:E4 stop +1000 hold:E4 prompt:push => yes waiting
        before:a/push +300 hold:E4 disk:full prompt:push => yes not_recorded
        before:a/push +300 hold:E4 prompt:other => yes waiting
        before:a/push +300 hold:E4 prompt:push! => yes waiting
        before:a/push +300 bend:0 prompt:push => handed_back handed_back
        before:a/push +110000 prompt:push => timeout timeout
        before:a/push before:b/push +300 bend:0 +300 hold:E4 prompt:push => handed_back yes waiting
        before:a/ls=push +300 tap:E4 prompt:push => yes waiting"

    a_prompt_leaves_when_its_call_ends: "
        start:a/ls prompt:ls end:a => withdrawn
        start:a/ls prompt:ls end:b => waiting
        start:a/ls start:b/id prompt:ls prompt:id end:b => waiting withdrawn
        prompt:ls ask end => withdrawn waiting"
}

#[test]
fn the_status_says_when_to_press_and_when_to_let_go() {
    let mut run = Run::of("ask:danger");
    let steps = [
        ("+0", Phase::Arming),
        ("down:E4", Phase::KeysDown),
        ("+300", Phase::KeysDown),
        ("up:E4", Phase::Ready),
        ("down:E4", Phase::Holding),
        ("+1500", Phase::Release),
    ];
    for (step, phase) in steps {
        run.step(step);
        assert_eq!(run.machine.status().gesture.unwrap().phase, phase, "after {step}");
    }
    assert!(
        Run::of("ask:danger +300 down:E4@127").machine.status().notice.unwrap().contains("slam")
    );
    assert!(
        Run::of("ask +300 tap:B3").machine.status().notice.unwrap().contains("Black keys say no")
    );
    assert!(Run::of("pause resume").machine.status().input.unwrap().needs_c);
    assert_eq!(Run::of("ask stop").machine.status().queue, []);
}

#[test]
fn each_moment_has_its_cue() {
    for (script, expected) in [
        ("ask +300 tap:E4", "0:Request 420:Yes"),
        ("ask ask +300 down:C#3", "0:Request 300:No 300:Request"),
        (
            "ask:danger +300 down:E4 +7 sense +990 sense +603 up:E4 +70",
            "0:Request 700:Tick 1100:Tick 1500:Tick 1800:Chime 1970:Yes",
        ),
        ("ask:2s +2000", "0:Request 2000:Timeout"),
        ("disk:full ask +300 tap:E4", "0:Request 420:No"),
        ("ask down:C3,D3,E3,F3 ask", "0:Request 0:Stop"),
        ("unplug ask refused", "0:No"),
    ] {
        let effects = Run::of(script).effects.into_iter();
        let cues = effects.filter_map(|(at, effect)| match effect {
            Effect::Cue(cue) => {
                Some(format!("{}:{}", at.as_millis(), format!("{cue:?}").split(' ').next()?))
            }
            _ => None,
        });
        assert_eq!(cues.collect::<Vec<_>>().join(" "), expected, "{script}");
    }
}

#[test]
fn clients_see_the_live_number_the_controls_and_the_latest_events() {
    let run = Run::of("ask:value cc:1=127 sense +40 down:E4@9 +2");
    let status = run.machine.status();
    assert_eq!(status.gesture.unwrap().value, Some(30.0));
    let controls = status.input.unwrap().controls;
    assert_eq!((controls["mod_wheel"], controls["sustain"]), (Some(127), None));
    let events = run.machine.events_after(run.now, 1);
    assert_eq!(
        events
            .iter()
            .map(|event| (event.seq, event.age_ms, event.number, event.value))
            .collect::<Vec<_>>(),
        [(2, 2, 64, 9)]
    );
}

#[test]
fn an_idle_machine_needs_no_wake_up() {
    assert_eq!(Run::of("ask +300 tap:E4 slap +2000").machine.next_deadline(), None);
}

#[test]
fn a_full_queue_refuses_at_once_and_its_status_still_fits_in_a_message() {
    let mut run = Run::of("");
    let long = "\"".repeat(Request::MAX_TEXT);
    let origin = Origin::default()
        .with_agent(&long)
        .with_session(&long)
        .with_subagent(&long)
        .with_machine(&long)
        .with_project(&long);
    let request = Request::new("", &long).with_detail(&long).with_origin(origin).displayable();
    for number in 0..MAX_WAITING + 30 {
        let mut request = request.clone();
        request.origin.session.replace_range(..3, &format!("{number:03}"));
        run.ask(request);
    }
    assert_eq!(run.answers[MAX_WAITING - 1], None);
    assert_eq!(run.answers[MAX_WAITING].as_ref().unwrap().outcome, Outcome::Busy);
    assert!(wire::encode(&ServerMessage::Status(run.machine.status().into())).is_ok());
}
