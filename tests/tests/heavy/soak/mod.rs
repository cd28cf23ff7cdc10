//! A soak under faults: 50 sessions and 8 devices, with random gestures and random failures.
//!
//! `script` makes things happen in a `world`, which writes a `history` of what can be seen from
//! outside. `check` judges that history, `traces` what is left on disk, and `usage` the programs'
//! memory and files.

mod agents;
mod calls;
mod check;
mod devices;
mod doctored;
mod faults;
mod history;
mod host;
mod log;
mod person;
mod script;
mod sessions;
mod signals;
mod steps;
mod traces;
mod usage;
mod world;

use std::env;
use std::time::Duration;

const SEED: &str = "MIDI_CONSOLE_SOAK_SEED";
const SECONDS: &str = "MIDI_CONSOLE_SOAK_SECONDS";

#[test]
fn every_yes_has_its_gesture_and_its_line_whatever_fails() {
    let (seed, seconds) = (setting(SEED, 1), setting(SECONDS, 15));
    if host::is_in_namespaces() {
        script::run(seed, Duration::from_secs(seconds));
    } else {
        let status = host::run_this_test_in_namespaces();
        assert!(status.success(), "the soak failed, with {SEED}={seed} {SECONDS}={seconds}");
    }
}

fn setting(name: &str, usual: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} takes a number"));
    env::var(name).map_or(usual, parse)
}
