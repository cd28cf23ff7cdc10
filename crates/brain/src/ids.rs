//! Random names for runs, traces and spans.

/// So many random bytes, in hex.
pub fn random<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("every system that we run on has random numbers");
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
