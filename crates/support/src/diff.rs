//! Compares two texts line by line.
//!
//! `similar` is generic, so each crate that called it would compile its algorithms again.

use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Compact, Replace, myers};
pub use similar::{ChangeTag, DiffOp, DiffTag, DiffableStr, group_diff_ops};

/// After this the diff is still right, though it may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

/// The steps that lead from the lines of `old` to those of `new`.
pub fn lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut steps = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + PATIENCE);
    let Ok(()) = myers::diff_deadline(&mut steps, old, 0..old.len(), new, 0..new.len(), deadline);
    steps.into_inner().into_inner().into_ops()
}
