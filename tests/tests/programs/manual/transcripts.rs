//! The manual's exchanges, played again against the real thing.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use end_to_end::{Console, Finished, Keys, PATIENCE, Program, Running, Watch};
use firmware::Simulator;
use protocol::{ClientMessage, Hello, transport};
use serde_json::Value;

/// Commands follow `$ `, and the other lines are what they print.
pub fn shell(console: &Console, text: &str) {
    for program in Program::ALL {
        symlink(program.path(), console.bin().join(program.name())).unwrap();
    }
    let mut played = String::new();
    for command in text.lines().filter_map(|line| line.strip_prefix("$ ")) {
        let printed = Finished::run(console.scrubbed("sh").args(["-c", command])).success();
        played += &format!("$ {command}\n{printed}");
    }
    assert_eq!(played, text);
}

/// `>` is sent and `<` is received, with a simulated `car`. The person approves each request.
pub fn socket(console: &Console, text: &str) {
    let mut broker = console.broker();
    let _car = Running::start(console.command(Program::Bridge).args(["sim", "--name", "car"]), "");
    broker.wait_for("the car", |status| status.devices.iter().any(|device| device.online));

    let mut stream = UnixStream::connect(transport::address(console.home())).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut replies = BufReader::new(stream.try_clone().unwrap()).lines();
    let mut receive = || serde_json::from_str::<Value>(&replies.next().unwrap().unwrap()).unwrap();
    if !text.contains(r#""hello""#) {
        let hello = ClientMessage::Hello(Hello::new("manual"));
        writeln!(stream, "{}", serde_json::to_string(&hello).unwrap()).unwrap();
        receive();
    }
    for line in text.lines() {
        match line.split_once(' ').unwrap() {
            (">", message) => {
                writeln!(stream, "{message}").unwrap();
                if let ClientMessage::Ask(_) | ClientMessage::Device(_) =
                    serde_json::from_str(message).unwrap()
                {
                    broker.tap();
                }
            }
            ("<", shown) => {
                let reply = receive();
                assert!(is_part(&serde_json::from_str(shown).unwrap(), &reply), "{reply}");
            }
            _ => panic!("{line} goes neither way"),
        }
    }
}

/// The manual may leave fields out.
fn is_part(shown: &Value, whole: &Value) -> bool {
    match shown {
        Value::Object(fields) => fields.iter().all(|(name, value)| is_part(value, &whole[name])),
        _ => shown == whole,
    }
}

/// The board's replies and events, among the requests that it is sent.
pub fn serial(text: &str) {
    let (mut car, mut played) = (Simulator::new(), Vec::new());
    let mut clock = (0..10_000).map(Duration::from_millis);
    for line in text.split_inclusive('\n') {
        let words = Vec::from_iter(line.split_whitespace());
        if matches!(words[..], ["!", ..] | [_, "OK" | "ERR", ..]) {
            played.extend(
                clock
                    .by_ref()
                    .find_map(|now| {
                        car.advance(now);
                        Some(car.take_output()).filter(|output| !output.is_empty())
                    })
                    .unwrap_or_default(),
            );
        } else {
            car.receive(line.as_bytes());
            played.extend(line.bytes());
        }
    }
    assert_eq!(String::from_utf8_lossy(&played), text);
}
