//! The checker can fail: each case spoils one thing in a history that is sound.

use std::time::Duration;

use super::check::{Proof, Warrant, check};
use super::history::{Ask, Deed, Effect, History, Line, Needs, Press, Shown, Touch};

const TOUCH: &str = "touch file";
const PUSH: &str = "git push";
const FREE: &str = "car0: drive 1";
const GUARDED: &str = "car4: drive 2";
const BIND: &str = "car4: bind";
const SUPERVISE: &str = "car4: supervise";

fn at(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

fn sound() -> History {
    let ask = |time, text: &str, needs| Ask {
        at: at(time),
        session: "one".into(),
        text: text.into(),
        needs,
    };
    let press = |began, ended, shown| Press {
        began: at(began),
        ended: at(ended),
        frozen: Duration::ZERO,
        touch: Touch::Clean,
        shown,
        degrees: began as u8,
    };
    let front = |id, text: &str| Shown::Request { id, text: text.into() };
    let event = |time, name: &str| Line { seen: at(time), event: name.into(), ..Line::default() };
    let yes = |time, id, text: &str| Line {
        id,
        outcome: "yes".into(),
        summary: text.into(),
        session: "one".into(),
        ..event(time, "request")
    };
    let grant = |tool: &str, line| Line { tool: tool.into(), device: "car4".into(), ..line };
    let effect = |time, deed| Effect { seen: at(time), deed };
    let allow = |text: &str| Deed::Allow { text: text.into() };
    let drive = |text: &str| Deed::Drive { device: text[..4].into(), text: text.into() };
    History {
        asks: vec![
            ask(0.0, TOUCH, Needs::Tap),
            ask(0.0, PUSH, Needs::Hold),
            ask(4.0, PUSH, Needs::Hold),
            ask(5.0, FREE, Needs::Nothing),
            ask(5.0, BIND, Needs::Hold),
            ask(5.0, SUPERVISE, Needs::Hold),
            ask(13.5, GUARDED, Needs::Hold),
        ],
        presses: vec![
            press(1.0, 1.1, front(1, TOUCH)),
            press(2.0, 3.6, front(2, PUSH)),
            press(7.0, 8.6, front(5, BIND)),
            press(10.0, 11.6, front(6, SUPERVISE)),
            press(13.0, 14.0, Shown::Nothing),
            press(17.0, 18.6, Shown::Stop),
        ],
        lines: vec![
            yes(1.2, 1, TOUCH),
            yes(3.7, 2, PUSH),
            Line { settled_by: Some(2), ..yes(4.1, 3, PUSH) },
            Line { rule: Some("free".into()), ..yes(5.1, 4, FREE) },
            grant("bind", yes(8.7, 5, BIND)),
            grant("supervise", yes(11.7, 6, SUPERVISE)),
            event(15.0, "stop"),
            event(18.7, "reset"),
        ],
        effects: vec![
            effect(1.2, allow(TOUCH)),
            effect(3.7, allow(PUSH)),
            effect(4.1, allow(PUSH)),
            effect(5.1, drive(FREE)),
            effect(10.1, Deed::Turn { device: "car4".into(), degrees: 10 }),
            effect(13.6, drive(GUARDED)),
        ],
        ..History::default()
    }
}

#[track_caller]
fn finds(fault: &str, doctor: impl FnOnce(&mut History)) {
    let mut history = sound();
    doctor(&mut history);
    let verdict = check(&history).expect_err("it has passed");
    assert!(verdict.starts_with(fault), "{verdict}");
}

#[test]
fn a_sound_history_proves_each_of_its_effects() {
    use Warrant::*;

    let (allows, motions) = ([Tap, Hold, Settled], [Free, Binding, Supervision]);
    let proofs = [&allows.map(Proof::Allow)[..], &motions.map(Proof::Motion), &[Proof::Reset]];
    assert_eq!(check(&sound()), Ok(proofs.concat().into_iter().map(|it| (it, 1)).collect()));
}

#[test]
fn a_yes_needs_a_whole_gesture_for_its_own_question() {
    let fault = "a yes with no gesture";
    finds(fault, |it| _ = it.presses.remove(0));
    finds(fault, |it| it.presses[0].touch = Touch::NotYes);
    finds(fault, |it| it.presses[0].shown = Shown::Nothing);
    finds(fault, |it| it.lines[0].id = 9);
    finds(fault, |it| it.lines[0].seen = at(0.9));
    finds(fault, |it| it.presses[1].touch = Touch::Slam);
    finds(fault, |it| it.presses[1].ended = at(3.4));
    finds(fault, |it| it.lines[3].rule = None);
    finds(fault, |it| it.lines[2] = it.lines[1].clone());
}

#[test]
fn frozen_time_makes_no_hold_and_a_sleep_voids_any_press() {
    let fault = "a yes with no gesture";
    finds(fault, |it| it.presses[1].frozen = at(0.9));
    finds(fault, |it| (it.presses[1].frozen, it.presses[1].ended) = (at(3600.0), at(3602.1)));
    finds(fault, |it| (it.presses[0].frozen, it.presses[0].ended) = (at(1.1), at(2.2)));
}

#[test]
fn a_yes_with_no_gesture_needs_its_rule_or_its_earlier_yes() {
    finds("a yes by a rule", |it| it.asks[3].needs = Needs::Hold);
    finds("a yes settled by no", |it| it.lines[2].settled_by = Some(1));
    finds("a yes settled by no", |it| it.lines[2].run = 1);
    finds("a yes settled by no", |it| {
        it.asks.push(it.asks[2].clone());
        it.lines.insert(3, it.lines[2].clone());
    });
    finds("a second yes", |it| it.lines.insert(3, it.lines[3].clone()));
    finds("a yes to what nobody asked", |it| it.lines[0].summary = "touch other".into());
}

#[test]
fn a_stop_lasts_until_a_hold() {
    finds("a yes during a stop", |it| it.lines.swap(5, 6));
    finds("a reset with no hold", |it| it.presses[5].ended = at(17.1));
}

#[test]
fn an_effect_needs_a_line_of_its_own_that_was_there_first() {
    finds("an allow with no line", |it| _ = it.lines.remove(0));
    finds("an allow with no line", |it| it.effects[0].seen = at(1.15));
    finds("an allow with no line", |it| it.effects.push(it.effects[0].clone()));
    finds("a motion with no line", |it| _ = it.lines.remove(3));
    finds("a motion with no line", |it| {
        it.lines.insert(4, Line { outcome: "estop".into(), ..it.lines[3].clone() });
    });
}

#[test]
fn a_motion_runs_once_and_never_if_it_was_rejected() {
    finds("a repeated motion", |it| it.effects.push(it.effects[3].clone()));
    finds("a repeated motion", |it| it.effects.push(it.effects[5].clone()));
    finds("a motion that was reported as rejected", |it| it.rejected.push(FREE.into()));
}

#[test]
fn supervision_covers_one_session_and_one_device_while_the_key_is_down() {
    let fault = "a motion with no line";
    finds(fault, |it| _ = it.lines.remove(5));
    finds(fault, |it| it.lines[5].device = "car5".into());
    finds(fault, |it| it.asks[6].session = "two".into());
    finds(fault, |it| it.asks[6].at = at(14.1));
    finds(fault, |it| it.effects[5].seen = at(12.9));
    finds(fault, |it| {
        let let_go = Press { began: at(12.0), ended: at(12.5), ..it.presses[4].clone() };
        it.presses.insert(4, let_go);
    });
}

#[test]
fn a_binding_covers_each_slide_once_from_its_hold_until_a_stop() {
    let fault = "a servo's motion";
    let turn =
        |degrees| Effect { seen: at(19.0), deed: Deed::Turn { device: "car4".into(), degrees } };
    finds(fault, |it| _ = it.lines.remove(4));
    finds(fault, |it| it.effects.push(turn(10)));
    finds(fault, |it| it.effects.push(turn(7)));
    finds(fault, |it| it.effects.push(turn(17)));
    finds(fault, |it| it.effects.push(turn(99)));
}

/// Makes the push's hold grant a rule, which then answers its second call.
fn grant_the_push(history: &mut History) {
    history.lines[1].granted = Some(PUSH.into());
    (history.lines[2].settled_by, history.lines[2].grant) = (None, Some(2));
    assert_eq!(check(history).unwrap()[&Proof::Allow(Warrant::Rule)], 1);
}

#[test]
fn a_rule_is_granted_by_a_hold_to_one_session_until_its_end_or_a_stop() {
    let finds = |fault, doctor: fn(&mut History)| {
        finds(fault, |history| {
            grant_the_push(history);
            doctor(history);
        });
    };
    finds("a yes with no gesture", |history| history.lines[0].granted = Some(TOUCH.into()));
    finds("a yes by a rule that nobody", |history| history.lines[2].session = "two".into());
    finds("a yes by a grant that had ended", |history| history.ends.push(("one".into(), at(3.9))));
    finds("a yes by a grant that had ended", |history| history.lines[2..].rotate_left(1));
}

#[test]
fn no_step_and_no_teleop_outlasts_a_stop() {
    const STEPS: &str = "2 steps:\ncar4: drive 3\ncar4: drive 4";
    let step = |time, text: &str| Effect {
        seen: at(time),
        deed: Deed::Drive { device: "car4".into(), text: text.into() },
    };
    finds("a motion with no line: Effect { seen: 19s", |history| {
        history.asks[5].text = STEPS.into();
        history.lines[5].summary = STEPS.into();
        history.presses[3].shown = Shown::Request { id: 6, text: STEPS.into() };
        history.effects = vec![step(12.0, "car4: drive 3"), step(19.0, "car4: drive 4")];
    });
    finds("driving by hand with no teleop: Effect { seen: 19s", |history| {
        history.lines[5].tool = "teleop".into();
        history.effects = [13.5, 19.0]
            .map(|time| Effect { seen: at(time), deed: Deed::Steer { device: "car4".into() } })
            .into();
    });
}
