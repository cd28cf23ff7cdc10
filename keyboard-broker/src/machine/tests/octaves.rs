//! Octave buttons move every note and send nothing, so no shift may turn a no into a yes.

use profiles::{Layout, Profile};
use proptest::prelude::*;
use protocol::Outcome;

use super::promises::for_all;
use super::script::Run;
use crate::machine::{Event, InputId, InputInfo, Part};
use crate::midi_message::Message;

/// The built-in profiles, and any that a person could write.
fn profiles() -> impl Strategy<Value = Profile> {
    let layouts = prop::sample::select(&[Layout::Halves, Layout::Colours][..]);
    let own = (1..=127u8, prop::option::of((1..=60u8, 0..=60u8)), layouts, any::<bool>());
    let own = own.prop_map(|(split_note, reach, layout, fixed_velocity)| Profile {
        range: reach.map(|(down, up)| (split_note.saturating_sub(down), 127.min(split_note + up))),
        split_note,
        layout,
        fixed_velocity,
        ..Profile::generic()
    });
    prop_oneof![
        prop::sample::select(Vec::from_iter(Profile::built_in().filter(Profile::has_keys))),
        own
    ]
}

/// How a request of this kind ends when `note` is held for long enough to approve anything.
fn outcome(profile: &Profile, kind: &str, note: u8) -> Option<Outcome> {
    let mut run = Run::of("");
    let (name, profile) = ("keys".into(), profile.clone());
    let info = InputInfo {
        name,
        verified: true,
        on_screen: false,
        profile,
        part: Part::Keys,
        has_lights: false,
    };
    run.send(Event::Connected(InputId::Port(0), info.into()));
    run.steps(&format!("ask:{kind} +300 cc:1=64 cc:70=64"));
    run.midi(Message::NoteOn { channel: 0, note, velocity: 80 });
    run.step("+1500");
    run.midi(Message::NoteOff { channel: 0, note });
    run.step("+70");
    run.answers[0].as_ref().map(|answer| answer.outcome)
}

#[test]
fn no_key_that_denies_can_approve_in_any_octave() {
    for_all(40, profiles(), |profile| {
        for kind in ["", "danger", "choice", "value"] {
            let (mut denying_keys, mut approving_keys) = (0, 0);
            for key in 0..12 {
                let shifts = (key..=127).step_by(12).map(|note| outcome(profile, kind, note));
                let shifts = Vec::from_iter(shifts.flatten());
                let denies = shifts.contains(&Outcome::No);
                let approves = shifts.contains(&Outcome::Yes) || shifts.contains(&Outcome::Chosen);
                assert!(!(denies && approves), "key {key} of the octave, asked {kind:?}");
                denying_keys += usize::from(denies);
                approving_keys += usize::from(approves);
            }
            assert!(denying_keys == 5 && approving_keys > 0, "asked {kind:?}");
        }
    });
}
