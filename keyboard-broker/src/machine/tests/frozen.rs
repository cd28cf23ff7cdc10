//! What the keys do to frozen processes. See `script` for the notation.

use super::script::Run;
use crate::machine::{Effect, Event, FreezeCommand, FreezeReport};

/// What the freezer is told after a slap that has frozen `count` processes, and then `script`.
fn after(count: usize, script: &str) -> String {
    let mut run = Run::of("slap");
    run.send(Event::Frozen(FreezeReport { count, ..FreezeReport::default() }));
    run.steps(script);
    let commands = run.effects.iter().filter_map(|(_, effect)| match effect {
        Effect::Freezer(FreezeCommand::Freeze(_)) => Some("freeze"),
        Effect::Freezer(FreezeCommand::Resume) => Some("resume"),
        Effect::Freezer(FreezeCommand::End) => Some("end"),
        _ => None,
    });
    Vec::from_iter(commands.chain(run.machine.is_stopped().then_some("stopped"))).join(" ")
}

#[test]
fn a_hold_resumes_and_only_a_fresh_hold_on_a_black_key_ends() {
    for (script, expected) in [
        ("+1000 hold:E4", "freeze resume"),
        ("+1000 hold:F#3", "freeze end stopped"),
        ("+1000 hold:F#4 +1000 hold:E4", "freeze end resume"),
        ("+1000 hold:F#4 hold:E4", "freeze end stopped"),
        ("+1000 disk:full hold:E4 +1000 hold:F#4", "freeze end stopped"),
        ("+900 hold:F#4", "freeze stopped"),
        ("+1000 tap:F#4", "freeze stopped"),
        ("+1000 hold:F#4@127", "freeze stopped"),
        ("+1000 hold:D3", "freeze stopped"),
        ("+1000 down:F#4 +6000 up:F#4 +100", "freeze stopped"),
        ("+1000 down:F#4,G#4,A#4 +20 up:G#4,A#4 +3000 up:F#4 +100", "freeze freeze stopped"),
        ("+1000 down:F#4 +1500 up:F#4 +20 slap +100", "freeze freeze stopped"),
        ("+1000 down:F#4 +1500 stop up:F#4 +100", "freeze freeze stopped"),
    ] {
        assert_eq!(after(2, script), expected, "{script}");
    }
    assert_eq!(after(0, "+1000 hold:F#4"), "freeze stopped");
}
