//! Boards on a pty, with the faults of real ones.

use std::fs::File;

use end_to_end::keys::YES;
use end_to_end::{Broker, Console, Keys, PtyBoard, Running, Watch};
use protocol::device::{JobStatus, Reason};
use protocol::status::{Confirmation, Phase};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};

use super::{Call, device, online, ping, start_bridge};

struct Desk {
    bridge: Running,
    broker: Broker,
    board: PtyBoard,
    console: Console,
}

impl Desk {
    /// The bridge starts once the board has been `prepared`.
    fn with<T>(prepared: impl FnOnce(&PtyBoard) -> T) -> (Self, T) {
        let console = Console::new();
        let (broker, board) = (console.broker(), PtyBoard::at(console.root().join("ttyCAR")));
        let kept = prepared(&board);
        (Self { bridge: start_bridge(&console, board.port()), broker, board, console }, kept)
    }

    fn online() -> Self {
        let (desk, ()) = Self::with(PtyBoard::plug);
        online(&desk.broker);
        desk
    }

    fn drive(&mut self) -> Call {
        let call = Call::approved(&self.console, &mut self.broker, "DRIVE 90 90 2000");
        self.board.wait_for_request("DRIVE");
        call
    }

    #[track_caller]
    fn wait_for_problem(&self, words: &str) {
        device(&self.broker, words, |it| it.problem.as_ref().is_some_and(|it| it.contains(words)));
    }

    fn signal_bridge(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.bridge.pid() as i32).unwrap(), signal).unwrap();
    }
}

#[test]
fn a_port_may_be_missing_at_first_and_be_pulled_in_mid_drive() {
    let (mut desk, ()) = Desk::with(|_| ());
    desk.wait_for_problem("plug the board in");
    desk.board.plug();
    let car = online(&desk.broker);
    assert_eq!([car.id, car.kind], ["ttyCAR", "serial"]);
    assert_eq!(desk.board.port().canonicalize().unwrap().to_str().unwrap(), car.address);

    let call = desk.drive();
    desk.board.unplug();
    assert_eq!(call.result().reason, Some(Reason::Unknown));
    desk.wait_for_problem("there is no port");
    desk.board.plug();
    assert_eq!(online(&desk.broker).state["left"], 0);
    ping(&desk.console);
    assert_eq!(desk.board.requests("DRIVE").len(), 1);
}

#[test]
fn a_busy_port_is_named_with_its_holder_and_taken_once_free() {
    let (desk, monitor) = Desk::with(|board| {
        board.plug();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let monitor = File::from(rustix::fs::open(board.port(), flags, Mode::empty()).unwrap());
        monitor.lock().unwrap();
        monitor
    });
    desk.wait_for_problem(&format!("(process {})", std::process::id()));
    drop(monitor);
    online(&desk.broker);
}

#[test]
fn a_motion_whose_reply_is_lost_is_unknown_and_halted_but_not_repeated() {
    let mut desk = Desk::online();
    desk.board.spoil(|request, reply| if request.starts_with("DRIVE") { "".into() } else { reply });
    let report = desk.drive().result();
    assert_eq!((report.status, report.reason), (JobStatus::Error, Some(Reason::Unknown)));
    desk.board.wait_for_request("STOP");
    ping(&desk.console);
    assert_eq!(desk.board.requests("DRIVE").len(), 1);
}

#[test]
fn an_older_noisy_board_gets_its_stop_until_it_takes_it() {
    let mut refusals = 0..3;
    let (mut desk, ()) = Desk::with(|board| {
        board.spoil(move |request, reply| match request == "ESTOP" && refusals.next().is_some() {
            true => reply.replace("OK", "ERR RATE"),
            false => format!("debug: \x1b[2J\u{ff}\r\n{}", reply.replace('\n', "\r\n")),
        });
        board.plug();
    });
    online(&desk.broker);
    desk.broker.slap();
    device(&desk.broker, "a confirmed stop", |it| it.stop == Some(Confirmation::Confirmed));
    assert!(desk.board.requests("ESTOP").len() > 3);
    assert!(!desk.bridge.stderr().contains('\x1b'));
}

#[test]
fn a_board_whose_limits_make_no_sense_stays_offline() {
    let (desk, ()) = Desk::with(|board| {
        board.spoil(|_, reply| reply.replace(r#""max_ms":2000"#, r#""max_ms":-1"#));
        board.plug();
    });
    desk.wait_for_problem("max_ms is -1");
}

#[test]
fn a_board_found_latched_waits_for_the_person() {
    let (mut desk, ()) = Desk::with(|board| {
        board.latch();
        board.plug();
    });
    assert_eq!(online(&desk.broker).state["mode"], "estop");
    let report = Call::approved(&desk.console, &mut desk.broker, "SERVO 0 100").result();
    assert_eq!(report.reason, Some(Reason::Estop));
    assert!(report.message.contains("midi-console stop"), "{report:?}");
    assert!(desk.board.requests("RESET").is_empty());

    desk.console.run(&["stop"]).success();
    desk.broker.hold();
    let report = Call::approved(&desk.console, &mut desk.broker, "SERVO 0 100").result();
    assert_eq!((report.status, &report.state["servo0"]), (JobStatus::Done, &100.into()));
}

#[test]
fn a_signal_halts_the_board_and_removes_the_device() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut desk = Desk::online();
        let _call = desk.drive();
        desk.signal_bridge(signal);
        desk.bridge.finish().success();
        desk.board.wait_for_request("STOP");
        desk.broker.wait_for("the device to be removed", |status| status.devices.is_empty());
    }
}

#[test]
fn a_lost_broker_halts_the_board() {
    let mut desk = Desk::online();
    let _call = desk.drive();
    desk.broker.process.kill();
    desk.board.wait_for_request("STOP");
}

#[test]
fn a_bridge_that_was_frozen_runs_nothing_that_waited_in_its_socket() {
    let mut desk = Desk::online();
    let call = Call::send(&desk.console, "DRIVE 90 90 500");
    desk.broker.wait_for_phase(Phase::Ready);
    desk.broker.down(YES);
    desk.broker.wait_for_phase(Phase::Release);
    desk.signal_bridge(Signal::STOP);
    desk.broker.up(YES);
    assert_ne!(call.result().status, JobStatus::Done);
    device(&desk.broker, "the broker to miss the bridge", |it| !it.online);

    desk.signal_bridge(Signal::CONT);
    online(&desk.broker);
    ping(&desk.console);
    assert_eq!(desk.board.requests("DRIVE"), [""; 0]);
}
