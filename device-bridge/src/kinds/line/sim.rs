//! The simulated car: the firmware's own core, behind the same host as a real board.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use firmware::{SPEED_PER_PWM, Simulator, TRACK};
use protocol::device::{Action, Description, Field, Values};
use serde_json::json;
use support::home::private_file;
use tokio::time::{Instant, sleep};

use super::{Board, Wire};
use crate::config::Config;

const STEP_WHILE_MOVING: Duration = Duration::from_millis(10);
/// Longer than the gap between a host's heartbeats, so that a car at rest wakes nobody.
const STEP_AT_REST: Duration = Duration::from_millis(350);

#[derive(Debug)]
pub struct Sim {
    address: String,
    recording: Option<PathBuf>,
}

impl Sim {
    pub fn new(config: &Config) -> Self {
        Self { address: config.spec.address(), recording: config.recording.clone() }
    }
}

impl Board for Sim {
    type Wire = Car;

    fn description(&self) -> Description {
        let field = |(name, unit, meaning): (&str, &str, &str)| {
            Field::default().with_name(name).with_unit(unit).with_description(meaning)
        };
        let pose = [
            ("x", "m", "How far ahead of its starting place the car is."),
            ("y", "m", "How far to the left of its starting place the car is."),
            ("heading", "deg", "Where it faces: 0 along +x, and counter-clockwise up to 180."),
        ];
        let speed = SPEED_PER_PWM * 180.0;
        let geometry = format!(
            "A wheel's speed goes with its power: {speed:.2} m/s at 180. The wheels are {TRACK} m apart."
        );
        Description::default()
            .with_actions([Action::default().with_name(Action::DRIVE).with_description(geometry)])
            .with_kind("sim")
            .with_address(&self.address)
            .with_fields(pose.map(field))
    }

    async fn open(&self) -> Result<Car, String> {
        let open = |path| private_file().create(true).append(true).open(path);
        let recording = self.recording.as_ref().map(open).transpose();
        let recording =
            recording.map_err(|error| format!("cannot write its recording: {error}"))?;
        Ok(Car { recording, ..Car::new() })
    }
}

#[derive(Debug)]
pub struct Car {
    simulator: Simulator,
    powered_up: Instant,
    recording: Option<File>,
}

impl Car {
    pub fn new() -> Self {
        Self { simulator: Simulator::new(), powered_up: Instant::now(), recording: None }
    }

    /// Notes a line, and how the car was when it came. A servo turns back only on a line, so the
    /// notes hold each of its extremes.
    fn record(&mut self, line: &[u8]) -> io::Result<()> {
        let Some(recording) = &mut self.recording else { return Ok(()) };
        let pose = self.simulator.pose();
        let note = json!({
            "line": String::from_utf8_lossy(line).trim_end(),
            "x": pose.x,
            "y": pose.y,
            "heading": pose.heading.to_degrees(),
            "servos": self.simulator.servos(),
            "led": self.simulator.led(),
            "moving": self.simulator.is_moving(),
        });
        recording.write_all(format!("{note}\n").as_bytes())
    }
}

impl Wire for Car {
    async fn read(&mut self) -> io::Result<Vec<u8>> {
        loop {
            self.simulator.advance(self.powered_up.elapsed());
            let output = self.simulator.take_output();
            if !output.is_empty() {
                return Ok(output);
            }
            sleep(if self.simulator.is_moving() { STEP_WHILE_MOVING } else { STEP_AT_REST }).await;
        }
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.simulator.advance(self.powered_up.elapsed());
        self.record(bytes)?;
        self.simulator.receive(bytes);
        Ok(())
    }

    fn add_to_state(&self, state: &mut Values) {
        // Adding zero turns -0 into 0.
        let rounded = |value: f64, steps: f64| ((value * steps).round() / steps + 0.0).into();
        let pose = self.simulator.pose();
        state.insert("x".into(), rounded(pose.x, 1000.0));
        state.insert("y".into(), rounded(pose.y, 1000.0));
        state.insert("heading".into(), rounded(pose.heading.to_degrees(), 10.0));
    }
}
