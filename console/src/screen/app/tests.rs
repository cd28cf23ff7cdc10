//! Each case is a line of input and the effects that it must have, in virtual time.

use crossterm::event::{
    Event, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use protocol::status::{Gesture, GrantKind, Wants};
use ratatui::layout::Rect;

use super::*;
use crate::screen::keys::{CANCEL, YES_NOTE};
use crate::screen::view::Theme;
use crate::screen::view::tests::{asking, granted, keyed, lost, push, render};

const KEYSTROKE: Duration = Duration::from_millis(100);

struct Rig {
    app: App,
    now: Instant,
    trace: Vec<String>,
}

impl Rig {
    /// A screen with keys of its own, showing request 1.
    fn new(reports_release: bool) -> Self {
        let mut rig =
            Self { app: App::new(reports_release, true), now: Instant::now(), trace: Vec::new() };
        rig.app.set_has_keys(true);
        rig.show(asking(push(), 1));
        rig
    }

    fn show(&mut self, status: Status) {
        self.send(Message::Status(status.into()));
        self.draw((80, 24));
    }

    fn draw(&mut self, size: (u16, u16)) {
        let (_, drawn) = render(&self.app, Theme::Plain, size, self.now);
        self.app.shown(drawn, self.now);
    }

    fn send(&mut self, message: Message) {
        for effect in self.app.update(message, self.now) {
            match effect {
                Effect::Midi(bytes) if bytes == ACTIVE_SENSING => {}
                Effect::Midi(bytes) => self.trace.extend(bytes.chunks(3).map(midi_name)),
                other => self.trace.push(format!("{other:?}").replace("RequestId", "")),
            }
        }
    }

    fn input(&mut self, event: Event, in_burst: bool) {
        let is_stop = crate::screen::input::is_stop(&event);
        self.send(Message::Input(Input { event, at: self.now, in_burst }));
        self.trace.extend(is_stop.then(|| "Stop".into()));
    }

    fn mouse(&mut self, kind: MouseEventKind, control: Control) {
        let mut places = Rect::new(0, 0, 80, 24).positions();
        let at = places.find(|&at| self.app.drawn.control_at(at) == Some(control)).unwrap();
        let event = MouseEvent { kind, column: at.x, row: at.y, modifiers: KeyModifiers::NONE };
        self.input(Event::Mouse(event), false);
    }

    /// `y` presses a key, `y^` releases it, `y*` repeats it, and `[text]` is an unmarked paste.
    fn run(mut self, script: &str) -> String {
        for step in script.split(' ') {
            self.now += KEYSTROKE;
            let (left, yes) = (MouseButton::Left, Control::Note(YES_NOTE));
            match step {
                "wait" => self.now += LONGEST_PRESS,
                "second" => self.now += Duration::from_secs(1),
                "rush" => self.now -= 2 * KEYSTROKE,
                "blur" => self.input(Event::FocusLost, false),
                "paste" => self.input(Event::Paste("y\r".into()), false),
                "next" => self.show(asking(push(), 2)),
                "next-undrawn" => self.send(Message::Status(asking(push(), 2).into())),
                "shrink" => self.draw((20, 5)),
                "down" => self.mouse(MouseEventKind::Down(left), yes),
                "up" => self.mouse(MouseEventKind::Up(left), yes),
                "up-elsewhere" => self.mouse(MouseEventKind::Up(left), Control::Note(72)),
                "strip" => self.mouse(MouseEventKind::Down(left), Control::Pitch(0)),
                _ if step.starts_with('[') => {
                    for letter in step.trim_matches(['[', ']']).chars() {
                        self.input(key(&letter.to_string()), true);
                    }
                }
                _ => self.input(key(step), false),
            }
            self.send(Message::Tick);
        }
        self.trace.join(" ")
    }
}

fn key(step: &str) -> Event {
    let mut letters = step.chars();
    let code = match letters.next().unwrap() {
        '⏎' => KeyCode::Enter,
        '⇥' => KeyCode::Tab,
        '⎋' => KeyCode::Esc,
        '↑' => KeyCode::Up,
        '←' => KeyCode::Left,
        '→' => KeyCode::Right,
        '↓' => KeyCode::Down,
        '␣' => KeyCode::Char(' '),
        letter => KeyCode::Char(letter),
    };
    let kind = match letters.next() {
        Some('^') => KeyEventKind::Release,
        Some('*') => KeyEventKind::Repeat,
        _ => KeyEventKind::Press,
    };
    Event::Key(KeyEvent::new_with_kind(code, KeyModifiers::NONE, kind))
}

fn midi_name(message: &[u8]) -> String {
    match message {
        _ if message == CANCEL => "cancel".into(),
        [0x90, note, _] => format!("on:{note}"),
        [0x80, note, _] => format!("off:{note}"),
        [0xb0, 64, value] => format!("pedal:{value}"),
        [0xe0, 0, value] => format!("bend:{value}"),
        other => format!("{other:?}"),
    }
}

#[track_caller]
fn check(reports_release: bool, cases: &[(&str, &str)]) {
    for (script, trace) in cases {
        assert_eq!(Rig::new(reports_release).run(script), *trace, "{script}");
    }
}

#[test]
fn one_key_presses_and_another_lets_go() {
    check(
        false,
        &[
            ("y ⏎", "on:67 off:67"),
            ("Y ↓ ⏎", "on:67 off:67"),
            ("p ⏎", "pedal:127 pedal:0"),
            ("y y y y", "on:67"),
            ("⏎ ⏎ ⏎", ""),
            ("y ⎋ ⏎", "on:67 cancel"),
            ("y e s ⏎", "on:67 cancel Sample(Normal)"),
            ("y wait ⏎", "on:67 cancel"),
        ],
    );
}

#[test]
fn pasted_text_completes_nothing() {
    check(
        false,
        &[
            ("paste ⏎", ""),
            ("[y⏎] ⏎", ""),
            ("y paste ⏎", "on:67 cancel"),
            ("y [⏎ls]", "on:67 cancel"),
            ("y rush ⏎", "on:67 cancel"),
        ],
    );
}

#[test]
fn a_real_release_lets_go_and_a_repeat_does_not_press_again() {
    check(
        true,
        &[
            ("y y* y* y^", "on:67 off:67"),
            ("y^", ""),
            ("y next y* y^", "on:67 cancel"),
            ("y next y y^ y y^", "on:67 cancel on:67 off:67"),
            ("n n* n*", "Deny((1))"),
            ("␣ blur ␣", "Stop Stop"),
        ],
    );
}

#[test]
fn a_made_up_release_answers_nothing_and_enter_lets_go_instead() {
    check(
        true,
        &[
            ("y rush y^", "on:67"),
            ("y rush y^ y y^ y y^", "on:67"),
            ("y rush y^ ⏎", "on:67 off:67"),
        ],
    );
}

#[test]
fn the_mouse_presses_and_releases() {
    check(
        false,
        &[
            ("down up", "on:67 off:67"),
            ("down up-elsewhere", "on:67 cancel"),
            ("down ⏎ up", "on:67 cancel"),
            ("y up", "on:67"),
            ("strip up", "bend:0 bend:64"),
        ],
    );
}

#[test]
fn an_interruption_cancels_and_never_releases() {
    check(
        false,
        &[
            ("y blur ⏎", "on:67 cancel"),
            ("p blur ⏎", "pedal:127 cancel"),
            ("down blur up", "on:67 cancel"),
            ("y q", "on:67 cancel Quit"),
            ("y ␣ ⏎", "on:67 cancel Stop"),
            ("y ! ⏎", "on:67 cancel on:48 on:49 on:50 cancel"),
        ],
    );
}

#[test]
fn keys_act_only_on_what_was_on_screen() {
    check(
        false,
        &[
            ("n h", "Deny((1)) HandBack((1))"),
            ("next-undrawn n y", "Deny((1))"),
            ("next n", "Deny((2))"),
            ("y next ⏎", "on:67 cancel"),
            ("shrink y ⏎ n ␣", "Stop"),
            ("y shrink ⏎", "on:67 cancel"),
        ],
    );
}

#[test]
fn a_choice_is_made_by_number_and_never_by_y() {
    let mut rig = Rig::new(false);
    rig.show(asking(push(), 1).with_gesture(Gesture::default().with_wants(Wants::Choice)));
    assert_eq!(rig.run("y ⏎ 8 0 2 ⏎"), "on:62 off:62");
}

#[test]
fn a_viewer_can_stop_deny_and_hand_back_but_not_approve() {
    let mut rig = Rig::new(false);
    rig.app.set_has_keys(false);
    assert_eq!(rig.run("y ⏎ down up n h ␣ !"), "Deny((1)) HandBack((1)) Stop Stop");
}

#[test]
fn only_a_broker_that_comes_back_without_keys_is_replaced() {
    let keyless = Status::default();
    for (returns_as, trace) in [
        (Some(keyless.clone()), "SupplyKeys"),
        (Some(keyless.with_paused(true)), ""),
        (Some(keyed()), ""),
        (None, ""),
    ] {
        let mut rig = Rig::new(false);
        rig.app.set_has_keys(false);
        rig.send(Message::Lost(Outage { cause: String::new(), latched: false }));
        returns_as.into_iter().for_each(|status| rig.show(status));
        assert_eq!(rig.run("wait wait"), trace);
    }
}

#[test]
fn plus_and_minus_move_the_strip_by_a_numbers_step() {
    assert_eq!(Rig::new(false).run("+ -"), "");
    let mut rig = Rig::new(false);
    rig.show(asking(
        protocol::Request::new("", "").with_scale(protocol::Scale::new(0.0, 4.0, 1.0)),
        2,
    ));
    assert_eq!(rig.run("- + +* -"), "[176, 1, 0] [176, 1, 32] [176, 1, 64] [176, 1, 32]");
}

#[track_caller]
fn check_under(kind: GrantKind, reports_release: bool, cases: &[(&str, &str)]) {
    for (script, trace) in cases {
        let mut rig = Rig::new(reports_release);
        rig.show(granted(kind));
        assert_eq!(rig.run(script), *trace, "{script}");
    }
}

#[test]
fn arrows_drive_for_as_long_as_they_repeat() {
    check_under(
        GrantKind::Teleop,
        false,
        &[
            ("↑ ↑ ↑ ↑ ↑ ↑ ↑ ↑ ↑ ↑", "on:67"),
            ("↑ second", "on:67 cancel"),
            ("↑ ← ← ← ← ← ← ← ← ↑", "on:67 bend:32 bend:64"),
            ("↑ → second", "on:67 bend:96 cancel bend:64"),
            ("→ second", "bend:96 bend:64"),
            ("↑ ↓ ⏎", "on:67 cancel on:66 off:66"),
            ("↑ ← blur", "on:67 bend:32 cancel bend:64"),
            ("↑ x", "on:67 cancel Halt"),
            ("↑ ␣", "on:67 cancel Stop"),
        ],
    );
}

#[test]
fn arrows_follow_real_releases() {
    check_under(
        GrantKind::Teleop,
        true,
        &[
            ("↑ ← ←^ wait ↑^", "on:67 bend:32 bend:64 off:67"),
            ("↑ ↓ ↑^ ↓^", "on:67 cancel on:66 off:66"),
            ("↑ rush ↑^ ↑ ↑^ second", "on:67 cancel"),
        ],
    );
}

#[test]
fn a_key_that_drove_never_answers_the_request_that_follows() {
    for reports_release in [false, true] {
        let cases =
            [("↑ ← next ↑* ↑^ ⏎", "on:67 bend:32 cancel bend:64"), ("y next y^ ⏎", "on:67 cancel")];
        check_under(GrantKind::Teleop, reports_release, &cases);
    }
}

#[test]
fn the_enabling_key_stays_down_from_the_wait_into_the_supervision() {
    let mut rig = Rig::new(false);
    rig.show(granted(GrantKind::AwaitingKey));
    rig.now += KEYSTROKE;
    rig.input(key("y"), false);
    rig.show(granted(GrantKind::Supervision));
    assert_eq!(rig.run("wait wait ↑ ⏎"), "on:67 off:67");
}

#[test]
fn plus_and_minus_move_a_bound_strip() {
    check_under(GrantKind::Binding, false, &[("+ + -", "[176, 1, 7] [176, 1, 14] [176, 1, 7]")]);
}

#[test]
fn a_loss_is_restored_or_forgotten_only_after_enter() {
    let cases = [
        ("u r ⏎", r#"Remedy(Restore, "new")"#),
        ("u ↓ ↓ f ⏎", r#"Remedy(Forget, "old")"#),
        ("u f ↓ ⏎", ""),
        ("u f ⎋ ⎋ ⏎", ""),
        ("[uf] ⏎", ""),
        ("u f next ⏎", ""),
        ("next u f ⏎", ""),
        ("? u f ⏎", ""),
    ];
    for (script, trace) in cases {
        let mut rig = Rig::new(false);
        rig.show(keyed());
        rig.send(Message::Losses(vec![lost("new"), lost("old")]));
        rig.trace.clear();
        assert_eq!(rig.run(script).replace("cancel", "").trim(), trace, "{script}");
    }
}

#[test]
fn a_reason_takes_every_key_and_stays_with_its_request() {
    let refusal = |reason: &str, end_turn| {
        format!("Refuse(Refusal {{ id: (1), reason: {reason:?}, end_turn: {end_turn} }})")
    };
    check(
        false,
        &[
            ("r n y q ⏎", &refusal("nyq", false)),
            ("r n next h ⏎", &refusal("nh", false)),
            ("r paste ⏎", &refusal("y ", false)),
            ("r n ⎋ ⏎", ""),
            ("r ⇥ ⏎", &refusal("", true)),
            ("? y ⏎", ""),
        ],
    );
}
