//! `device-bridge check` as a program. Its own tests put it to a broken board for each rule.

use std::ffi::OsStr;

use end_to_end::{Console, Finished, Program};

pub fn check(console: &Console, spec: impl AsRef<OsStr>, options: &[&str]) -> Finished {
    Finished::run(console.command(Program::Bridge).arg("check").arg(spec).args(options))
}

/// The first word of each line.
pub fn verdicts(output: &str) -> String {
    Vec::from_iter(output.lines().filter_map(|line| line.split(' ').next())).join(" ")
}

#[test]
fn the_simulator_passes_and_drives_only_when_allowed() {
    let console = Console::new();
    let still = check(&console, "sim", &[]).success();
    assert_eq!(verdicts(&still), "pass pass pass pass skip pass pass pass", "{still}");
    assert_eq!(verdicts(&check(&console, "sim", &["--move"]).success()), ["pass"; 8].join(" "));
}

#[test]
fn a_bad_spec_or_a_missing_port_fails_with_the_fix() {
    let console = Console::new();
    assert!(check(&console, "simm", &[]).failure().contains("give sim"));
    assert!(check(&console, "COM199", &[]).failure().contains("plug the board in"));
}

#[cfg(target_os = "linux")]
mod on_a_pty {
    use end_to_end::PtyBoard;

    use super::*;
    use crate::bridge::{online, start_bridge};

    fn board(console: &Console) -> PtyBoard {
        let board = PtyBoard::at(console.root().join("ttyCAR"));
        board.plug();
        board
    }

    #[test]
    fn a_board_that_breaks_a_rule_fails_the_command() {
        let console = Console::new();
        let board = board(&console);
        board.spoil(|_, reply| reply.replace("ERR RANGE", "OK"));
        assert!(check(&console, board.port(), &[]).failure().contains("fail  range refusal"));
    }

    #[test]
    fn it_sends_no_reset_and_no_motion_while_the_console_is_stopped() {
        let console = Console::new();
        let board = board(&console);
        support::latch::set(console.home()).unwrap();
        let said = check(&console, board.port(), &["--move"]).success();
        assert!(said.contains("emergency stop is latched"), "{said}");
        assert!(["RESET", "DRIVE", "SERVO"].iter().all(|verb| board.requests(verb).is_empty()));
    }

    #[test]
    fn it_leaves_a_board_alone_that_has_a_bridge() {
        let console = Console::new();
        let (broker, board) = (console.broker(), board(&console));
        let _bridge = start_bridge(&console, board.port());
        online(&broker);
        assert!(check(&console, board.port(), &[]).failure().contains("already running"));
    }
}
