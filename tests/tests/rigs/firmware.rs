//! The real firmware on an emulated Uno, spoken to directly and judged by its pins in chip time.

use std::fs::File;
use std::io::{Read, Write};
use std::ops::RangeInclusive;
use std::time::Duration;

use end_to_end::rigs::uno::Uno;
use end_to_end::{wait_for, wait_until};
use rustix::fs::{Mode, OFlags, open};

const BOOT: &str = "! BOOT proto=2 fw=midi-console-car-1";

/// The host's end of the serial line.
struct Host {
    port: File,
    unread: String,
}

impl Host {
    fn connect(uno: &Uno) -> Self {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let port = open(uno.port(), flags, Mode::empty()).unwrap().into();
        let mut host = Self { port, unread: String::new() };
        host.expect(&[BOOT]);
        host
    }

    fn send(&mut self, lines: &str) {
        self.port.write_all(format!("{lines}\n").as_bytes()).unwrap();
    }

    #[track_caller]
    fn line(&mut self) -> String {
        wait_for("a line from the board", || {
            // It ends in an error as soon as there is no more to read.
            let _ = self.port.read_to_string(&mut self.unread);
            let (line, rest) = self.unread.split_once('\n').ok_or(self.unread.clone())?;
            let line = line.to_owned();
            self.unread = rest.to_owned();
            Ok::<_, String>(line)
        })
    }

    #[track_caller]
    fn expect(&mut self, lines: &[&str]) {
        for line in lines {
            assert_eq!(self.line(), *line);
        }
    }
}

fn connected() -> (Uno, Host) {
    let uno = Uno::start();
    let host = Host::connect(&uno);
    (uno, host)
}

#[track_caller]
fn assert_ms(time: Duration, range: RangeInclusive<u128>) {
    assert!(range.contains(&time.as_millis()), "{time:?} is not within {range:?} ms");
}

/// Waits for the motors to start at these speeds and stop again, and gives both times.
#[track_caller]
fn only_drive(uno: &Uno, speeds: (i16, i16)) -> (Duration, Duration) {
    match uno.wait_for_motor_changes(2)[..] {
        [(start, left, right), (end, 0, 0)] if (left, right) == speeds => (start, end),
        ref changes => panic!("expected one drive at {speeds:?}, got {changes:?}"),
    }
}

#[test]
fn it_powers_up_safe_and_describes_itself() {
    let (uno, mut host) = connected();
    host.send("1 DESCRIBE");
    let reply = host.line();
    let description: serde_json::Value =
        serde_json::from_str(reply.strip_prefix("1 OK ").unwrap()).unwrap();
    assert_eq!(description["drive"]["max"], 180);

    assert_eq!(uno.motor_changes(), []);
    assert_eq!([uno.servo_pulse(0), uno.servo_pulse(1)], [Some(1500); 2]);
    assert!(!uno.led_is_lit());
}

#[test]
fn a_drive_runs_for_its_time() {
    let (uno, mut host) = connected();
    host.send("65535 DRIVE 120 -180 400");
    host.expect(&["65535 OK", "! DRIVE_DONE"]);
    let (start, end) = only_drive(&uno, (120, -180));
    assert_ms(end - start, 397..=402);
}

#[test]
fn a_refused_drive_never_reaches_the_pins() {
    let (uno, mut host) = connected();
    // 65636 is 100 in the 16 bits of this chip's `int`.
    host.send("1 DRIVE 181 0 100\n2 DRIVE 65636 0 100\n3 DRIVE 100 100 2001\n65537 DRIVE 9 9 9");
    host.expect(&["1 ERR RANGE", "2 ERR RANGE", "3 ERR RANGE", "0 ERR BAD_ID"]);
    host.send(&format!("4 DRIVE 100 100 100{}", " ".repeat(60)));
    host.expect(&["4 ERR LINE_TOO_LONG"]);
    assert_eq!(uno.motor_changes(), []);
}

#[test]
fn a_servo_sweeps_at_its_top_speed() {
    let (uno, mut host) = connected();
    let earlier = uno.servo_changes(1).len();
    host.send("1 SERVO 1 135");
    host.expect(&["1 OK", "! WDT"]);

    let sweep = &uno.servo_changes(1)[earlier..];
    let (arrival, widest) = sweep.iter().max_by_key(|(_, width)| width).unwrap();
    assert_eq!(*widest, Some(2000));
    assert_ms(*arrival - sweep[0].0, 246..=252);
    assert_eq!(uno.servo_pulse(0), Some(1500));
}

#[test]
fn the_led_follows_its_command() {
    let (uno, mut host) = connected();
    for (colour, lit) in [("0 0 9", true), ("0 0 0", false)] {
        host.send(&format!("1 LED 0 {colour}"));
        host.expect(&["1 OK"]);
        assert_eq!(uno.led_is_lit(), lit);
    }
}

#[test]
fn silence_ends_in_the_safe_state_after_a_second() {
    let (uno, mut host) = connected();
    host.send("1 SERVO 0 170\n2 LED 0 1 1 1\n3 DRIVE -90 90 2000");
    host.expect(&["1 OK", "2 OK", "3 OK", "! WDT"]);
    let (start, end) = only_drive(&uno, (-90, 90));
    assert_ms(end - start, 997..=1002);
    assert!(!uno.led_is_lit());
    uno.wait_for_servo_pulse(0, Some(1500));
}

#[test]
fn an_emergency_stop_cuts_everything_and_latches() {
    let (uno, mut host) = connected();
    // One write, so that the chip's own line sets the pace. The pings let the drive start.
    host.send(
        "1 DRIVE 150 150 2000\n2 PING\n3 PING\n4 PING\n5 ESTOP\n6 DRIVE 99 99 99\n7 SERVO 0 20",
    );
    host.expect(&["1 OK", "2 OK PONG", "3 OK PONG", "4 OK PONG", "5 OK"]);
    host.expect(&["6 ERR ESTOP", "7 ERR ESTOP", "! WDT"]);
    let (start, end) = only_drive(&uno, (150, 150));
    assert_ms(end - start, 0..=10);
    assert_eq!([uno.servo_pulse(0), uno.servo_pulse(1)], [None; 2]);

    host.send("8 HB\n9 RESET\n10 DRIVE 60 70 50");
    host.expect(&["8 OK HB st=ESTOP", "9 OK", "10 OK", "! DRIVE_DONE"]);
    assert!(matches!(uno.motor_changes()[2..], [(_, 60, 70), (_, 0, 0)]));
}

#[test]
fn a_flood_garbles_nothing_and_a_stop_gets_through_it() {
    let (uno, mut host) = connected();
    let flood = "2 DESCRIBE\n3 STATE\n4 HB\n".repeat(60);
    host.send(&format!("1 DRIVE 150 150 2000\n{flood}5 STOP"));
    host.expect(&["1 OK"]);
    let replies: Vec<_> =
        std::iter::repeat_with(|| host.line()).take_while(|line| line != "5 OK").collect();

    let is_refusal = |line: &String| line.ends_with(" ERR RATE");
    let is_answer =
        |line: &String| ["2 OK {", "3 OK S", "4 OK H"].iter().any(|s| line.starts_with(s));
    assert!(replies.iter().any(is_refusal), "{replies:#?}");
    assert!(replies.iter().all(|line| is_refusal(line) || is_answer(line)), "{replies:#?}");
    // The flood itself takes 125 ms at this baud rate.
    let (start, end) = only_drive(&uno, (150, 150));
    assert_ms(end - start, 100..=200);
}

#[test]
fn a_line_that_spans_an_overrun_is_never_read_as_another() {
    let (_uno, mut host) = connected();
    // With long numbers to print, answering these takes the chip longer than receiving them.
    let flood = "1 STATE\n".repeat(100);
    host.send(&format!("1 LED 0 255 255 255\n1 DRIVE -100 -100 2000\n{flood}2 STOP"));
    let replies: Vec<_> =
        std::iter::repeat_with(|| host.line()).take_while(|line| line != "2 OK").collect();

    let errors = replies.iter().filter_map(|line| line.split_once(" ERR "));
    let codes: Vec<_> = errors.map(|(_, code)| code).filter(|&code| code != "RATE").collect();
    assert!(codes.iter().all(|code| ["BAD_ID", "BAD_CHAR"].contains(code)), "{replies:#?}");
}

#[test]
fn the_hardware_watchdog_ends_a_hung_loop_with_the_motors_off() {
    let (uno, mut host) = connected();
    // However late the hang comes, a drive that is renewed is still running then.
    let hung = wait_for("a hang during a drive", || {
        host.send("1 DRIVE 100 100 2000");
        while host.line() != "1 OK" {}
        let hung = uno.hang();
        while host.line() != BOOT {}
        let before = uno.motor_changes().into_iter().rfind(|(time, ..)| *time <= hung);
        matches!(before, Some((_, 100, 100))).then_some(hung).ok_or("the drive had ended")
    });
    assert_ms(uno.wait_for_motors(0, 0) - hung, 240..=270);

    host.send("2 HB");
    host.expect(&["2 OK HB st=SAFE"]);
}

#[test]
fn a_pulled_cable_stops_the_car_and_it_answers_again_when_plugged_in() {
    let (uno, mut host) = connected();
    host.send("1 DRIVE 100 100 2000");
    host.expect(&["1 OK"]);
    uno.unplug();
    assert!(!uno.port().exists());
    let (start, end) = only_drive(&uno, (100, 100));
    assert_ms(end - start, 997..=1002);

    uno.plug();
    let mut host = Host::connect(&uno);
    host.send("2 PING");
    host.expect(&["2 OK PONG"]);
}

#[test]
fn a_reboot_is_announced_and_starts_from_the_safe_state() {
    let (uno, mut host) = connected();
    host.send("1 LED 0 9 9 9");
    host.expect(&["1 OK"]);
    let earlier = uno.resets().len();
    uno.reboot();
    wait_until("the chip to restart", || uno.resets().len() > earlier);
    host.expect(&[BOOT]);
    host.send("2 STATE");
    host.expect(&["2 OK STATE st=SAFE s0=90>90 s1=90>90 led0=0,0,0 drv=0,0,0"]);
    assert!(!uno.led_is_lit());
}
