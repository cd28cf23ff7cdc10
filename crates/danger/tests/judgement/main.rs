//! The danger judgement, tested through its one entry point. Most cases are lines in `../cases/`.

mod agent_files;
mod cases;
mod file_tools;
mod inline;
mod on_disk;
mod posix;
mod windows_shells;

use std::path::Path;

use midi_console_danger::{Action, Place, Verdict, judge};

/// The verdict in a project that is not on the disk. It lies under a folder called `build`, which
/// must not make its files disposable.
fn verdict(action: Action<'_>) -> Option<Verdict> {
    judge(action, &Place::new(Path::new("/home/user/build/project"), None))
}

/// The kind of the worst danger, as the cases spell it.
fn name(verdict: Option<Verdict>) -> &'static str {
    verdict.map_or("normal", |verdict| verdict.worst().kind.name())
}

#[track_caller]
fn assert_none(faults: impl Iterator<Item = String>) {
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// A seeded source of numbers below a bound. Set `FUZZ_SEED` for other numbers.
fn dice() -> impl FnMut(usize) -> usize {
    let mut seed =
        std::env::var("FUZZ_SEED").map_or(0x2545_f491_4f6c_dd1d_u64, |seed| seed.parse().unwrap());
    move |bound| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % bound
    }
}

/// How many random inputs a test tries. Set `FUZZ_ROUNDS` for a longer run.
fn fuzz_rounds() -> usize {
    std::env::var("FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap())
}
