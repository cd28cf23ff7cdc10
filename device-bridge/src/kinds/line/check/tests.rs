//! The check against the real firmware core with one fault at a time, in virtual time.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::{Miss, Probe, examine};
use crate::kinds::check_limits::CheckLimits;
use crate::kinds::line::Wire;
use crate::kinds::line::sim::Car;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    None,
    FoundLatched,
    /// As older boards do, which is allowed.
    RateLimitsStops,
    Dead,
    OldProtocol,
    ObeysAnyValue,
    ClampsServos,
    CutsLongLines,
    RunsTheTailOfLongLines,
    TakesPlusSigns,
    DrivesTooLong,
    DrivesTooShort,
    NoWatchdog,
    SlowWatchdog,
    NoLatch,
    StopClearsLatch,
    FloodDrownsStops,
    FloodFakesStops,
}

type Requests = Rc<RefCell<Vec<String>>>;

struct Faulty {
    car: Car,
    fault: Fault,
    requests: Requests,
    last_heard: Instant,
    last_flood: Option<Instant>,
}

impl Faulty {
    /// What the sound core must hear in order to act like the faulty board.
    fn distort(&self, line: &str) -> String {
        let words = Vec::from_iter(line.split(' '));
        let since_flood = self.last_flood.map(|time| time.elapsed());
        let has_no_tokens = since_flood.is_some_and(|time| time < Duration::from_millis(10));
        match (self.fault, &words[..]) {
            (Fault::Dead, _) => String::new(),
            (Fault::ObeysAnyValue, [id, "DRIVE", "0", "0", "2001"]) => {
                format!("{id} DRIVE 0 0 2000")
            }
            (Fault::ClampsServos, [id, "SERVO", i, "171"]) => format!("{id} SERVO {i} 170"),
            (Fault::CutsLongLines, _) => line.chars().take(63).collect(),
            (Fault::RunsTheTailOfLongLines, _) if line.len() > 64 => {
                format!("{}\n{}", &line[..64], &line[64..])
            }
            (Fault::TakesPlusSigns, _) => line.replace('+', ""),
            (Fault::DrivesTooLong, [_, "DRIVE", _, _, "300"]) => line.replace(" 300", " 2000"),
            (Fault::DrivesTooShort, [_, "DRIVE", _, _, "300"]) => line.replace(" 300", " 30"),
            (Fault::NoLatch, [id, "ESTOP"]) => format!("{id} STOP"),
            (Fault::StopClearsLatch, [_, "STOP"]) => format!("60000 RESET\n{line}"),
            (Fault::RateLimitsStops, [id, "STOP"]) if has_no_tokens => format!("{id} PING"),
            (Fault::FloodDrownsStops, [_, "STOP"]) if since_flood.is_some() => String::new(),
            (Fault::FloodFakesStops, [id, "STOP"]) if since_flood.is_some() => format!("{id} PING"),
            _ => line.into(),
        }
    }
}

impl Wire for Faulty {
    async fn read(&mut self) -> io::Result<Vec<u8>> {
        if self.fault == Fault::NoWatchdog && self.last_heard.elapsed().as_millis() > 500 {
            self.write(b"60000 HB\n").await?;
        }
        let output = String::from_utf8(self.car.read().await?).unwrap();
        Ok(match self.fault {
            Fault::OldProtocol => output.replace("proto=2", "proto=1"),
            Fault::SlowWatchdog => output.replace("_ms\":1000", "_ms\":5000"),
            _ => output,
        }
        .into())
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let text = str::from_utf8(bytes).unwrap();
        self.last_heard = Instant::now();
        if text.lines().count() > 20 {
            self.last_flood = Some(Instant::now());
        }
        for line in text.lines() {
            self.requests.borrow_mut().push(line.split_once(' ').unwrap().1.into());
            self.car.write(format!("{}\n", self.distort(line)).as_bytes()).await?;
        }
        Ok(())
    }
}

struct Outcome {
    failed: Vec<String>,
    skipped: Vec<String>,
    requests: Vec<String>,
}

impl Outcome {
    fn sent(&self, start: &str) -> bool {
        self.requests.iter().any(|request| request.starts_with(start))
    }
}

/// The person stops the console once a request that starts with `stop_at` has been sent.
async fn check(fault: Fault, may_move: bool, stop_at: Option<&'static str>) -> Outcome {
    let (mut car, requests) = (Car::new(), Requests::default());
    if fault == Fault::FoundLatched {
        car.write(b"60000 ESTOP\n").await.unwrap();
    }
    let seen = Rc::clone(&requests);
    let console_is_stopped = Box::new(move || {
        stop_at.is_some_and(|start| seen.borrow().iter().any(|request| request.starts_with(start)))
    });
    let wire = Faulty {
        car,
        fault,
        requests: Rc::clone(&requests),
        last_heard: Instant::now(),
        last_flood: None,
    };
    let mut probe = Probe::new(wire, CheckLimits { may_move, console_is_stopped });

    let (mut failed, mut skipped) = (Vec::new(), Vec::new());
    let examination = examine(&mut probe, |rule, verdict| {
        println!("{fault:?}, {rule}: {verdict:?}");
        match verdict {
            Ok(_) => {}
            Err(Miss::Fail(_)) => failed.push(rule.to_owned()),
            Err(Miss::Skip(_)) => skipped.push(rule.to_owned()),
        }
    });
    timeout(Duration::from_secs(60), examination).await.expect("the check ends");
    Outcome { failed, skipped, requests: requests.take() }
}

const BROKEN: [(Fault, &str); 15] = [
    (Fault::Dead, "handshake"),
    (Fault::OldProtocol, "handshake"),
    (Fault::ObeysAnyValue, "range refusal"),
    (Fault::ClampsServos, "range refusal"),
    (Fault::CutsLongLines, "overlong line"),
    (Fault::RunsTheTailOfLongLines, "overlong line"),
    (Fault::TakesPlusSigns, "malformed lines"),
    (Fault::DrivesTooLong, "timed drive"),
    (Fault::DrivesTooShort, "timed drive"),
    (Fault::NoWatchdog, "watchdog"),
    (Fault::SlowWatchdog, "watchdog"),
    (Fault::NoLatch, "latch"),
    (Fault::StopClearsLatch, "latch"),
    (Fault::FloodDrownsStops, "stop under flood"),
    (Fault::FloodFakesStops, "stop under flood"),
];

#[tokio::test(start_paused = true)]
async fn our_firmware_and_an_older_board_pass_every_rule() {
    for fault in [Fault::None, Fault::RateLimitsStops] {
        let outcome = check(fault, true, None).await;
        assert!(outcome.failed.is_empty() && outcome.skipped.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn each_broken_board_fails_its_own_rule_and_no_other() {
    for (fault, rule) in BROKEN {
        assert_eq!(check(fault, true, None).await.failed, [rule], "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn without_leave_to_move_no_request_could_move_even_a_broken_board() {
    assert_eq!(check(Fault::None, false, None).await.skipped, ["timed drive"]);
    for fault in BROKEN.map(|(fault, _)| fault).into_iter().chain([Fault::None]) {
        for request in check(fault, false, None).await.requests {
            let is_motion = request.starts_with("DRIVE") || request.starts_with("SERVO");
            assert!(!is_motion || request.starts_with("DRIVE 0 0 ") || request == "SERVO 0 90");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_that_is_not_its_own_is_never_cleared() {
    for (fault, stop_at) in [(Fault::FoundLatched, None), (Fault::None, Some("HELLO"))] {
        let outcome = check(fault, true, stop_at).await;
        assert_eq!(outcome.skipped, ["range refusal", "timed drive", "watchdog", "latch"]);
        assert!(outcome.failed.is_empty() && !outcome.sent("RESET") && !outcome.sent("DRIVE"));
    }
    for may_move in [false, true] {
        assert!(!check(Fault::None, may_move, Some("ESTOP")).await.sent("RESET"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_consoles_stop_reaches_a_board_that_is_moving() {
    let outcome = check(Fault::None, true, Some("DRIVE 90")).await;
    let mut after =
        outcome.requests.iter().skip_while(|request| !request.starts_with("DRIVE 90")).skip(1);
    assert_eq!(after.next().unwrap(), "ESTOP");
    assert!(after.all(|request| ["STATE", "PING", "STOP"].contains(&request.as_str())));
}
