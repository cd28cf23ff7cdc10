//! The real firmware on an emulated Uno, which restarts whenever its port is opened.

use std::time::Instant;

use end_to_end::rigs::uno::Uno;
use end_to_end::{Console, wait_for};
use protocol::device::{JobStatus, Reason};

use super::check::{check, verdicts};
use super::{Call, device, online, start_bridge};

#[test]
fn it_comes_back_from_a_reboot_and_a_replug_and_repeats_nothing() {
    let (console, uno) = (Console::new(), Uno::start());
    let mut broker = console.broker();
    let _bridge = start_bridge(&console, uno.port());
    online(&broker);

    let call = Call::approved(&console, &mut broker, "DRIVE 100 100 2000");
    // Or the state from before the drive would pass for the one after the reboot.
    device(&broker, "the car to move", |it| it.state.get("left") == Some(&100.into()));
    uno.reboot();
    assert_ne!(call.result().status, JobStatus::Done);
    device(&broker, "the car to be at rest", |it| {
        it.online && it.state.get("left") == Some(&0.into())
    });

    let call = Call::approved(&console, &mut broker, "DRIVE 110 110 2000");
    uno.wait_for_motor_changes(3);
    uno.unplug();
    assert_eq!(call.result().reason, Some(Reason::Unknown));
    uno.wait_for_motor_changes(4);
    uno.plug();
    online(&broker);

    let report = Call::approved(&console, &mut broker, "DRIVE 120 120 100").result();
    assert_eq!(report.status, JobStatus::Done, "{report:?}");
    let left = Vec::from_iter(uno.motor_changes().into_iter().map(|(_, left, _)| left));
    assert_eq!(left, [100, 0, 110, 0, 120, 0]);
}

/// The check's output. It times the board by the wall, so a run in which a busy machine held the
/// chip back proves nothing, and is made again.
#[track_caller]
fn check_at_full_speed(uno: &Uno, options: &[&str]) -> String {
    let console = Console::new();
    wait_for("a check in which the chip keeps time", || {
        let (chip, wall) = (uno.chip_time(), Instant::now());
        let finished = check(&console, uno.port(), options);
        let lag = wall.elapsed().saturating_sub(uno.chip_time() - chip);
        match finished.status.success() || lag.as_millis() < 300 {
            true => Ok(finished),
            false => Err(finished),
        }
    })
    .success()
}

#[test]
fn it_passes_the_check_and_moves_only_when_allowed() {
    let uno = Uno::start();
    let still = check_at_full_speed(&uno, &[]);
    assert_eq!(verdicts(&still), "pass pass pass pass skip pass pass pass", "{still}");
    assert_eq!(uno.motor_changes(), []);

    let moved = check_at_full_speed(&uno, &["--move"]);
    assert_eq!(verdicts(&moved), ["pass"; 8].join(" "), "{moved}");
    assert!(!uno.motor_changes().is_empty() && uno.motors() == (0, 0));
}
