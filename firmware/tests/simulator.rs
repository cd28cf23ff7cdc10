//! The simulated car: what it says of itself, and how it moves.

use std::f64::consts::PI;
use std::time::Duration;

use midi_console_firmware::{Pose, Simulator};
use serde_json::{Value, json};

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Where these drives of half a second each take the car.
fn after(drives: &[(i16, i16)]) -> Pose {
    let mut car = Simulator::new();
    for (count, (left, right)) in (1..).zip(drives) {
        car.receive(format!("1 DRIVE {left} {right} 500\n").as_bytes());
        car.advance(ms(count * 700));
    }
    car.pose()
}

#[track_caller]
fn assert_near(pose: Pose, x: f64, y: f64, heading: f64) {
    let errors = [pose.x - x, pose.y - y, pose.heading - heading];
    assert!(errors.iter().all(|error| error.abs() < 1e-9), "{pose:?} is not {x}, {y}, {heading}");
}

#[test]
fn it_announces_and_describes_itself() {
    let mut car = Simulator::new();
    assert_eq!(car.take_output(), b"! BOOT proto=2 fw=midi-console-car-1\n");

    car.receive(b"7 DESC");
    car.receive(b"RIBE\n");
    let reply = car.take_output();
    let description: Value = serde_json::from_slice(reply.strip_prefix(b"7 OK ").unwrap()).unwrap();
    let servo =
        |i| json!({"i": i, "min": 10, "max": 170, "safe": 90, "max_dps": 180, "unit": "deg"});
    let expected = json!({
        "proto": 2, "fw": "midi-console-car-1",
        "hb_timeout_ms": 1000, "max_line": 63, "max_rate_hz": 100,
        "servos": [servo(0), servo(1)],
        "leds": [{"i": 0, "min": 0, "max": 255}],
        "drive": {"min": -180, "max": 180, "max_ms": 2000, "unit": "pwm"},
        "user_only": ["RESET"],
    });
    assert_eq!(description, expected);
}

// PWM 120 is 0.2 m/s, so each wheel below rolls 0.1 m.
#[test]
fn it_drives_straight_spins_and_turns() {
    assert_near(after(&[(120, 120)]), 0.1, 0.0, 0.0);
    assert_near(after(&[(-120, -120)]), -0.1, 0.0, 0.0);

    let spin: f64 = 0.2 / 0.12;
    assert_near(after(&[(-120, 120)]), 0.0, 0.0, spin);
    assert_near(after(&[(-120, 120), (120, 120)]), 0.1 * spin.cos(), 0.1 * spin.sin(), spin);
    assert_near(after(&[(-120, 120); 2]), 0.0, 0.0, 2.0 * spin - 2.0 * PI);

    let pivot: f64 = 0.1 / 0.12;
    assert_near(after(&[(120, 0)]), 0.06 * pivot.sin(), -0.06 * (1.0 - pivot.cos()), -pivot);
}

#[test]
fn the_size_of_a_step_changes_nothing() {
    let run = |times: &mut dyn Iterator<Item = Duration>| {
        let mut car = Simulator::new();
        car.receive(b"1 SERVO 0 170\n2 DRIVE 100 180 2000\n");
        times.for_each(|time| car.advance(time));
        car.receive(b"3 STATE\n");
        (car.pose(), String::from_utf8(car.take_output()).unwrap())
    };
    let fine = run(&mut (0..10_000).map(|step| Duration::from_micros(step * 333)));
    assert!(fine.1.contains("! WDT\n3 OK STATE st=SAFE s0=90>90"), "{}", fine.1);

    for end in [ms(5000), ms(1 << 32), ms((1 << 32) + 5), Duration::MAX] {
        assert_eq!(run(&mut [end].into_iter()), fine, "{end:?}");
    }
    assert_eq!(run(&mut [ms(500), ms(100), ms(5000)].into_iter()), fine);
}

#[test]
fn it_is_moving_while_a_wheel_or_a_servo_turns() {
    for (request, lasts_ms) in [("1 DRIVE 0 9 300\n", 300), ("1 SERVO 1 135\n", 250)] {
        let mut car = Simulator::new();
        assert!(!car.is_moving());
        car.receive(request.as_bytes());
        car.advance(ms(lasts_ms - 1));
        assert!(car.is_moving(), "{request}");
        car.advance(ms(lasts_ms));
        assert!(!car.is_moving(), "{request}");
    }
}
