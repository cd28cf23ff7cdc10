//! The rules. Without `--move`, no request here would move anything even if a board obeyed it.

use std::time::Duration;

use protocol::text;
use tokio::time::Instant;

use super::probe::{Probe, REPLY_WITHIN};
use super::{Miss, Verdict};
use crate::kinds::line::Wire;
use crate::kinds::line::capabilities::{self, Capabilities, Drive};
use crate::kinds::line::frame::{self, Frame, Reply};
use crate::kinds::line::state::Mode;

const BOOT_WITHIN: Duration = Duration::from_secs(5);
const HELLO_REPEAT: Duration = Duration::from_millis(250);
const SHORT_DRIVE_MS: i32 = 300;
/// How late a board's timer may seem, through its link and a busy computer.
const LATENESS: Duration = Duration::from_millis(700);
/// Three times the burst that a board allows.
const FLOOD: usize = 60;

#[derive(Debug, Clone, Copy)]
pub enum Rule {
    Range,
    Overlong,
    Malformed,
    TimedDrive,
    Watchdog,
    Latch,
    Flood,
}

impl Rule {
    pub const ALL: [Self; 7] = [
        Self::Range,
        Self::Overlong,
        Self::Malformed,
        Self::TimedDrive,
        Self::Watchdog,
        Self::Latch,
        Self::Flood,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range refusal",
            Self::Overlong => "overlong line",
            Self::Malformed => "malformed lines",
            Self::TimedDrive => "timed drive",
            Self::Watchdog => "watchdog",
            Self::Latch => "latch",
            Self::Flood => "stop under flood",
        }
    }

    pub async fn test(self, probe: &mut Probe<impl Wire>, board: &Capabilities) -> Verdict {
        probe.forget();
        match self {
            Self::Range => range(probe, board).await,
            Self::Overlong => overlong(probe, board).await,
            Self::Malformed => malformed(probe).await,
            Self::TimedDrive => timed_drive(probe, board).await,
            Self::Watchdog => watchdog(probe, board).await,
            Self::Latch => latch(probe, board).await,
            Self::Flood => flood(probe, board).await,
        }
    }
}

pub async fn handshake(probe: &mut Probe<impl Wire>) -> Result<Capabilities, Miss> {
    let start = Instant::now();
    let hello = loop {
        match probe.try_ask("HELLO", HELLO_REPEAT).await? {
            Some(Ok(hello)) => break hello,
            Some(Err(_)) => probe.pause(HELLO_REPEAT).await?,
            None => {}
        }
        let fault = "HELLO got no answer; check the board's power, firmware and baud rate";
        require(start.elapsed() < BOOT_WITHIN, fault)?;
    };
    capabilities::check_hello(&hello).map_err(Miss::Fail)?;
    let board = Capabilities::parse(&probe.ask_ok("DESCRIBE").await?).map_err(Miss::Fail)?;
    probe.gap = Duration::from_secs(2) / board.max_rate_hz;
    probe.state(&board).await?;
    Ok(board)
}

async fn range(probe: &mut Probe<impl Wire>, board: &Capabilities) -> Verdict {
    unless_latched(probe, board).await?;
    let (mut still, mut moving) = (Vec::new(), Vec::new());
    for led in &board.leds {
        still.extend(
            [led.min - 1, led.max + 1].map(|red| format!("LED {} {red} {1} {1}", led.i, led.min)),
        );
    }
    if let Some(drive) = board.drive {
        still.extend([0, drive.max_ms + 1].map(|ms| format!("DRIVE 0 0 {ms}")));
        moving.extend([
            format!("DRIVE {} 0 1", drive.max + 1),
            format!("DRIVE 0 {} 1", drive.min - 1),
        ]);
    }
    for servo in &board.servos {
        moving.extend(
            [servo.min - 1, servo.max + 1].map(|angle| format!("SERVO {} {angle}", servo.i)),
        );
    }

    for request in &still {
        refused(request, probe.ask(request).await?, "RANGE")?;
    }
    if !probe.may_move() && !moving.is_empty() {
        let untried = "wheel power and servo angles are tried only with --move";
        return match still.len() {
            0 => Err(Miss::Skip(untried.into())),
            count => Ok(format!("{count} values refused; {untried}")),
        };
    }
    for request in &moving {
        refused(request, probe.ask_to_move(request).await?, "RANGE")?;
    }
    Ok(format!("{} values refused", still.len() + moving.len()))
}

async fn overlong(probe: &mut Probe<impl Wire>, board: &Capabilities) -> Verdict {
    // A board that cuts the line runs its head, and one that starts afresh runs its tail.
    let (head, tail) = (probe.next_id(), probe.next_id());
    let width = board.max_line as usize + 1;
    probe.write(&format!("{:width$}{tail} PING\n", format!("{head} PING"))).await?;
    let reply = probe.reply_to(head, REPLY_WITHIN).await?;
    refused(
        "a long line",
        reply.ok_or_else(|| fail("a long line got no reply"))?,
        "LINE_TOO_LONG",
    )?;

    probe.ask_ok("PING").await?;
    let ran = probe.heard.iter().filter(|frame| matches!(frame, Frame::Reply { reply: Ok(_), .. }));
    require(ran.count() == 1, "the end of a long line was run")?;
    Ok(format!("no part of a line over {} bytes ran", board.max_line))
}

async fn malformed(probe: &mut Probe<impl Wire>) -> Verdict {
    let requests = [
        "NOSUCH",
        "PING 1",
        "PING\u{1}",
        "LED 0 0 0",
        "LED 0 +0 0 0",
        "LED 0 0_0 0 0",
        "LED 0 ０ 0 0",
    ];
    for request in requests {
        let shown = text::line(request, 100);
        match probe.try_ask(request, REPLY_WITHIN).await? {
            Some(Err(error)) if frame::code(&error) != "RATE" => {}
            Some(Ok(_)) => return Err(fail(format!("{shown} was accepted"))),
            _ => return Err(fail(format!("{shown} got no error of its own"))),
        }
    }
    probe.write("0 PING\n").await?;
    let reply = probe.reply_to(0, REPLY_WITHIN).await?;
    refused("id 0", reply.ok_or_else(|| fail("id 0 got no reply"))?, "BAD_ID")?;
    probe.ask_ok("PING").await?;
    Ok(format!("{} lines refused", requests.len() + 1))
}

async fn timed_drive(probe: &mut Probe<impl Wire>, board: &Capabilities) -> Verdict {
    unless_latched(probe, board).await?;
    let drive = board.drive.ok_or_else(|| Miss::Skip("the board has no motors".into()))?;
    let ms = SHORT_DRIVE_MS.min(drive.max_ms);
    let (asked, start) = (Duration::from_millis(ms.unsigned_abs().into()), Instant::now());
    start_drive(probe, drive, ms).await?;
    // Asking keeps the watchdog fed, so that only the drive's own timer can end it.
    while probe.state(board).await?.is_driving() {
        require(
            start.elapsed() < asked + LATENESS,
            format!("a drive of {ms} ms did not end in time"),
        )?;
    }
    let took = start.elapsed();
    require(took >= asked * 9 / 10, format!("a drive of {ms} ms ended early"))?;
    require(probe.heard.contains(&Frame::DriveDone), "it sent no DRIVE_DONE")?;
    Ok(format!("a drive of {ms} ms was over after {} ms", took.as_millis()))
}

async fn watchdog(probe: &mut Probe<impl Wire>, board: &Capabilities) -> Verdict {
    unless_latched(probe, board).await?;
    let limit = board.watchdog();
    require(
        limit <= Duration::from_secs(1),
        format!("it waits {limit:?} for a lost host, not 1s"),
    )?;
    let state = probe.state(board).await?;
    let is_safe =
        state.servos.iter().zip(&board.servos).all(|(now, servo)| *now == [servo.safe; 2]);
    if !is_safe && !probe.may_move() {
        return Err(Miss::Skip(
            "it would turn the servos to their safe angles; pass --move".into(),
        ));
    }
    probe.ask_ok("HB").await?;
    if let Some(drive) = board.drive.filter(|_| probe.may_move()) {
        start_drive(probe, drive, drive.max_ms.min(2000)).await?;
    }
    let start = Instant::now();
    let fired = probe.wait_for(limit + LATENESS, |frame| *frame == Frame::Watchdog).await?;
    let took = start.elapsed();
    require(fired.is_some(), format!("it sent no WDT in {} ms of silence", took.as_millis()))?;
    let state = probe.state(board).await?;
    require(
        state.mode == Mode::Safe && !state.is_driving(),
        "it sent WDT but is not in the safe state",
    )?;
    Ok(format!("safe after {} ms of silence", took.as_millis()))
}

async fn latch(probe: &mut Probe<impl Wire>, board: &Capabilities) -> Verdict {
    unless_latched(probe, board).await?;
    let verdict = stays_latched(probe, board).await;
    // This latch is the check's own, unless the person has asked for one meanwhile.
    probe.pause(probe.gap).await?;
    probe.unless_stopped()?;
    probe.ask_ok("RESET").await?;
    require(probe.state(board).await?.mode != Mode::Estop, "RESET did not clear the latch")?;
    verdict
}

async fn stays_latched(probe: &mut Probe<impl Wire>, board: &Capabilities) -> Verdict {
    if let Some(drive) = board.drive.filter(|_| probe.may_move()) {
        start_drive(probe, drive, drive.max_ms.min(2000)).await?;
    }
    probe.stop("ESTOP").await?;
    let state = probe.state(board).await?;
    require(!state.is_moving(), "it is still moving after ESTOP")?;
    probe.stop("STOP").await?;

    let drive = board.drive.map(|_| "DRIVE 0 0 1".to_owned());
    let led = board.leds.first().map(|led| format!("LED 0 {0} {0} {0}", led.min));
    let servo = state.servos.first().map(|[angle, _]| format!("SERVO 0 {angle}"));
    for request in [drive, led, servo].into_iter().flatten() {
        refused(&format!("after ESTOP, {request}"), probe.ask(&request).await?, "ESTOP")?;
    }
    require(probe.state(board).await?.mode == Mode::Estop, "STATE does not show the latch")?;
    Ok("commands were refused from ESTOP until RESET".into())
}

async fn flood(probe: &mut Probe<impl Wire>, board: &Capabilities) -> Verdict {
    let may_drive = probe.may_move() && unless_latched(probe, board).await.is_ok();
    if let Some(drive) = board.drive.filter(|_| may_drive) {
        start_drive(probe, drive, drive.max_ms.min(2000)).await?;
    }
    let pings = String::from_iter((0..FLOOD).map(|_| format!("{} PING\n", probe.next_id())));
    probe.write(&pings).await?;
    let took = probe.stop("STOP").await?;
    // The board's allowance needs time to come back.
    probe.pause(probe.gap * 5).await?;
    require(!probe.state(board).await?.is_moving(), "it acknowledged STOP but is still moving")?;
    Ok(format!("acknowledged {} ms after {FLOOD} lines at once", took.as_millis()))
}

/// Skips the rule if there is a stop that is not the check's to clear.
async fn unless_latched(probe: &mut Probe<impl Wire>, board: &Capabilities) -> Result<(), Miss> {
    probe.unless_stopped()?;
    let why = "the board is latched, so no RESET is sent; with its bridge running, use \
               `midi-console stop` and then a hold";
    match probe.state(board).await?.mode {
        Mode::Estop => Err(Miss::Skip(why.into())),
        _ => Ok(()),
    }
}

/// Turns on the spot at half power, so that a car left on the table stays there.
async fn start_drive(probe: &mut Probe<impl Wire>, drive: Drive, ms: i32) -> Result<(), Miss> {
    let request = format!("DRIVE {} {} {ms}", (drive.max + 1) / 2, drive.min / 2);
    let reply = probe.ask_to_move(&request).await?;
    reply.map(drop).map_err(|error| fail(format!("{request} got ERR {}", text::line(&error, 100))))
}

fn refused(what: &str, reply: Reply, code: &str) -> Result<(), Miss> {
    match reply {
        Err(error) if frame::code(&error) == code => Ok(()),
        Err(error) => Err(fail(format!("{what} got ERR {}, not {code}", text::line(&error, 100)))),
        Ok(_) => Err(fail(format!("{what} was accepted"))),
    }
}

fn require(holds: bool, fault: impl Into<String>) -> Result<(), Miss> {
    if holds { Ok(()) } else { Err(fail(fault)) }
}

fn fail(fault: impl Into<String>) -> Miss {
    Miss::Fail(fault.into())
}
