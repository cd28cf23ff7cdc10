//! Tests that a board keeps the line protocol's safety rules by itself.

mod probe;
mod rules;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use anyhow::{anyhow, bail, ensure};

use self::probe::Probe;
use self::rules::Rule;
use super::{Board, Wire};
use crate::kinds::check_limits::CheckLimits;
use crate::os;

/// Why a rule did not pass.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Miss {
    Fail(String),
    Skip(String),
}

/// What was seen, if the rule passed.
type Verdict = Result<String, Miss>;

/// Prints a verdict for each rule, and fails if any does.
pub async fn run(board: &impl Board, limits: CheckLimits) -> anyhow::Result<()> {
    let told_to_end = os::told_to_end()?;
    let wire = board.open().await.map_err(|problem| anyhow!(problem))?;
    let mut probe = Probe::new(wire, limits);
    let mut failures = 0;
    let print = |name: &str, verdict: Verdict| {
        failures += usize::from(matches!(verdict, Err(Miss::Fail(_))));
        let (word, detail) = match verdict {
            Ok(seen) => ("pass", seen),
            Err(Miss::Fail(why)) => ("fail", why),
            Err(Miss::Skip(why)) => ("skip", why),
        };
        // A closed pipe must not end the check while the board is moving.
        let _ = writeln!(io::stdout(), "{word}  {name:<16}  {detail}");
    };
    tokio::select! {
        () = examine(&mut probe, print) => {}
        () = told_to_end => {
            let _ = probe.stop("STOP").await;
            bail!("interrupted; the board was told to stop");
        }
    }
    ensure!(
        failures == 0,
        "the board failed {failures} of the rules; do not trust it until that is fixed"
    );
    Ok(())
}

async fn examine(probe: &mut Probe<impl Wire>, mut tell: impl FnMut(&str, Verdict)) {
    let board = rules::handshake(probe).await;
    tell(
        "handshake",
        board.as_ref().map(|board| format!("it runs {}", board.fw)).map_err(Miss::clone),
    );
    for rule in Rule::ALL {
        let Ok(board) = &board else {
            tell(rule.name(), Err(Miss::Skip("there was no handshake".into())));
            continue;
        };
        let verdict = rule.test(probe, board).await;
        // Whatever a broken board has been left doing.
        if verdict.is_err() && probe.has_asked_for_motion() {
            let _ = probe.stop("STOP").await;
        }
        tell(rule.name(), verdict);
    }
}
