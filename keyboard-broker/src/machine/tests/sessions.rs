//! What each session is doing, and which request is at the front. See `script` for the notation.

use protocol::session::{Dialog, DialogState, Turn};
use protocol::status::SessionState::{Idle, Waiting, Working};
use protocol::{Call, CallsEnded, Danger, Origin, Request, Stage};

use super::script::Run;
use crate::machine::{ClientId, Cue, Effect, Event};
use crate::store::audit;

/// The client that `dialog:STATE` comes from, and that `dismiss` ends.
const WATCHER: ClientId = ClientId(99);

impl Run {
    pub fn session_step(&mut self, verb: &str, argument: &str) -> bool {
        let origin = Origin::default().with_session("s");
        match verb {
            "turn" | "done" => {
                let turn = Turn::default().with_origin(origin).with_line(argument);
                self.send(Event::Turn(turn.with_is_over(verb == "done").into()));
            }
            "interrupt" => self.send(Event::Idle(origin.into())),
            "dialog" => {
                let state: DialogState = serde_json::from_value(argument.into()).unwrap();
                let call = Call::default().with_origin(origin).with_input_sha256("ls");
                let dialog = Dialog::default().with_call(call).with_summary("ls").with_state(state);
                self.send(Event::Dialog(WATCHER, dialog.into()));
            }
            "dismiss" => self.send(Event::ClientLeft(WATCHER)),
            "ran" => {
                let ended = CallsEnded::default().with_session("s").with_ids([argument.into()]);
                self.send(Event::CallsEnded(ended.with_ran(true)));
            }
            "beside" if argument == "push" => {
                let request =
                    Request::new("", "push").with_origin(origin).with_input_sha256("push");
                let request = request.with_danger(Danger::default()).with_stage(Stage::Prompt);
                self.ask(request.with_beside_dialog(true));
            }
            _ => return false,
        }
        true
    }
}

timelines! {
    the_wait_counts_from_the_front_within_the_timeout: "
        ask ask:front2s +5000 => waiting waiting
        ask ask:front2s +5000 deny:1 +1999 => no waiting
        ask ask:front2s +5000 deny:1 +2000 => no timeout
        ask ask:front2s +8000 deny:1 +1000 => no timeout
        ask:front2s ask +1500 next +5000 next +1999 => waiting waiting"

    a_timeout_before_the_call_leaves_the_keys_working_beside_its_dialog: "
        before:a/push +110000 beside:push +1500 approve => timeout yes
        before:a/push back:1 beside:push => handed_back handed_back
        before:a/push +110000 prompt:push => timeout timeout"

    the_strip_and_a_client_bring_the_next_request_to_the_front: "
        ask ask bend:16383 bend:8192 +300 tap:E4 => waiting yes
        ask ask bend:16383 bend:16300 bend:16383 +300 tap:E4 => waiting yes
        ask ask bend:16383 bend:8192 bend:16383 +300 tap:E4 => yes waiting
        ask ask +300 down:E4 +50 bend:16383 up:E4 +500 => waiting waiting
        ask ask +300 down:E4 +50 up:E4 +20 next +500 => waiting waiting
        ask ask +300 down:E4 +50 next next up:E4 +500 => waiting waiting
        ask ask next +1499 tap:E4 => waiting waiting
        ask ask next +1500 tap:E4 => waiting yes
        ask +300 next tap:E4 => yes"
}

#[test]
fn a_session_waits_in_its_terminal_until_the_call_or_the_turn_ends() {
    for (script, state, is_in_terminal, ending) in [
        ("", Waiting, false, None),
        ("+2000", Waiting, true, None),
        ("back:1 +7200000", Waiting, true, None),
        ("+300 tap:E4 ran:a", Working, false, None),
        ("+2000 ran:other", Waiting, true, None),
        ("+2000 start:b/id", Working, false, None),
        ("+2000 ran:a", Working, false, Some(Some(true))),
        ("+2000 interrupt", Idle, false, Some(None)),
        ("+2000 dialog:watched dismiss", Idle, false, Some(Some(false))),
        ("+2000 dialog:watched dialog:open dismiss", Waiting, true, None),
        ("+2000 dialog:watched dialog:answered dismiss", Working, false, None),
        ("dialog:answered leave:1", Working, false, None),
        ("dialog:answered leave:1 ran:a", Working, false, Some(Some(true))),
        ("ran:a", Working, false, Some(Some(true))),
        ("leave:1", Idle, false, Some(Some(false))),
    ] {
        let run = Run::of(&format!("turn start:a/ls prompt:ls {script}"));
        let session = &run.machine.status().sessions[0];
        let endings = run.effects.iter().filter_map(|(_, effect)| match effect {
            Effect::Record(audit::Event::Ended { ran, .. }, _) => Some(*ran),
            _ => None,
        });
        let seen = (session.state, session.in_terminal.is_some(), Vec::from_iter(endings));
        assert_eq!(seen, (state, is_in_terminal, Vec::from_iter(ending)), "{script}");
    }
}

#[test]
fn a_long_turn_and_a_question_are_announced_once() {
    for (script, count) in [
        ("turn +10000 done done", 1),
        ("turn +9999 done", 0),
        ("off turn dialog:open +10000 done", 0),
        ("start:a/ls +10000 done", 1),
        ("turn +10000 interrupt done", 0),
        ("turn +10000 turn done", 0),
        ("turn dialog:watched dialog:open", 1),
        ("turn prompt:ls +2000 dialog:open", 0),
    ] {
        let run = Run::of(script);
        let is_cue = |(_, effect): &&_| matches!(effect, Effect::Cue(Cue::Attention { .. }));
        assert_eq!(run.effects.iter().filter(is_cue).count() as u64, count, "{script}");
        assert_eq!(run.machine.status().sessions[0].announcement, count, "{script}");
    }
}

#[test]
fn a_session_is_named_after_its_first_prompt_and_keeps_its_last_line() {
    let session = |script| Run::of(script).machine.status().sessions.remove(0);
    let finished = session("done turn:first done turn:second done:bye");
    assert_eq!((&*finished.title, &*finished.last_message), ("first", "bye"));
    assert_eq!(session("turn done:bye turn").last_message, "");
}
