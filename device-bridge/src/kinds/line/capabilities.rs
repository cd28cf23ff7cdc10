//! What a board says of itself in `HELLO` and `DESCRIBE`, none of which is taken on trust.

use std::ops::RangeInclusive;
use std::time::Duration;

use protocol::text;
use serde::{Deserialize, Serialize};

const VERSION: &str = "2";
/// A request's numbers have up to six digits.
const LARGEST: i32 = 999_999;
/// Of servos, and of LEDs.
const MOST_PARTS: usize = 16;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Capabilities {
    #[serde(default)]
    pub fw: String,
    pub hb_timeout_ms: u32,
    pub max_line: u32,
    pub max_rate_hz: u32,
    #[serde(default)]
    pub servos: Vec<Servo>,
    #[serde(default)]
    pub leds: Vec<Led>,
    pub drive: Option<Drive>,
    /// Verbs that no agent may send.
    #[serde(default, skip_serializing)]
    pub user_only: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Servo {
    pub i: usize,
    pub min: i32,
    pub max: i32,
    pub safe: i32,
    pub max_dps: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Led {
    pub i: usize,
    pub min: i32,
    pub max: i32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Drive {
    pub min: i32,
    pub max: i32,
    pub max_ms: i32,
}

/// Checks the reply to `HELLO`.
pub fn check_hello(payload: &str) -> Result<(), String> {
    match payload.split(' ').find_map(|word| word.strip_prefix("proto=")) {
        Some(VERSION) => Ok(()),
        other => Err(format!(
            "the board speaks line protocol {}, not {VERSION}; flash this project's firmware",
            text::line(other.unwrap_or("of no known version"), 60)
        )),
    }
}

impl Capabilities {
    /// Reads the reply to `DESCRIBE`.
    pub fn parse(payload: &str) -> Result<Self, String> {
        let parsed = serde_json::from_str::<Self>(payload).map_err(|error| error.to_string());
        parsed.and_then(Self::checked).map_err(|fault| {
            let fault = text::line(&fault, 200);
            format!("the board's DESCRIBE cannot be used: {fault}; correct its firmware")
        })
    }

    pub fn watchdog(&self) -> Duration {
        Duration::from_millis(self.hb_timeout_ms.into())
    }

    fn checked(mut self) -> Result<Self, String> {
        self.fw = text::line(&self.fw, 100);
        within("hb_timeout_ms", self.hb_timeout_ms, 300..=60_000)?;
        within("max_line", self.max_line, 40..=4096)?;
        within("max_rate_hz", self.max_rate_hz, 10..=100_000)?;
        within("the number of servos", self.servos.len(), 0..=MOST_PARTS)?;
        within("the number of LEDs", self.leds.len(), 0..=MOST_PARTS)?;
        self.servos.sort_by_key(|servo| servo.i);
        self.leds.sort_by_key(|led| led.i);
        for (index, servo) in self.servos.iter().enumerate() {
            numbered("servos", index, servo.i)?;
            within("a servo's min", servo.min, -3600..=3600)?;
            within("a servo's max", servo.max, servo.min..=3600)?;
            within("a servo's safe", servo.safe, servo.min..=servo.max)?;
            within("a servo's max_dps", servo.max_dps, 1.0..=100_000.0)?;
        }
        for (index, led) in self.leds.iter().enumerate() {
            numbered("LEDs", index, led.i)?;
            within("an LED's min", led.min, 0..=LARGEST)?;
            within("an LED's max", led.max, led.min..=LARGEST)?;
        }
        if let Some(drive) = self.drive {
            within("the drive's min", drive.min, -LARGEST..=0)?;
            within("the drive's max", drive.max, 1..=LARGEST)?;
            within("the drive's max_ms", drive.max_ms, 1..=60_000)?;
        }
        Ok(self)
    }
}

impl Servo {
    /// How long it takes from one end to the other.
    pub fn full_sweep(&self) -> Duration {
        Duration::from_secs_f64(f64::from(self.max - self.min) / self.max_dps)
    }
}

fn within<T>(what: &str, value: T, range: RangeInclusive<T>) -> Result<(), String>
where
    T: PartialOrd + std::fmt::Display,
{
    let fault = || format!("{what} is {value}, not {} to {}", range.start(), range.end());
    range.contains(&value).then_some(()).ok_or_else(fault)
}

fn numbered(parts: &str, place: usize, number: usize) -> Result<(), String> {
    (place == number)
        .then_some(())
        .ok_or_else(|| format!("its {parts} are not numbered 0, 1, 2..."))
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const EXAMPLE: &str = r#"{"proto":2,"fw":"example-1","hb_timeout_ms":1000,"max_line":63,
        "max_rate_hz":100,"servos":[{"i":1,"min":45,"max":135,"safe":90,"max_dps":90},
        {"i":0,"min":10,"max":170,"safe":90,"max_dps":180,"unit":"deg"}],
        "leds":[{"i":0,"min":0,"max":255}],"drive":{"min":-180,"max":180,"max_ms":2000},
        "user_only":["RESET"]}"#;

    #[test]
    fn numbers_that_make_no_sense_are_refused_by_name() {
        for (right, wrong, named) in [
            (r#""max_rate_hz":100"#, r#""max_rate_hz":0"#, "max_rate_hz is 0"),
            (r#""hb_timeout_ms":1000,"#, "", "hb_timeout_ms"),
            (r#""max_dps":90"#, r#""max_dps":0"#, "max_dps"),
            (r#""max":135"#, r#""max":44"#, "servo's max is 44"),
            (r#""i":1"#, r#""i":0"#, "not numbered"),
            (r#""min":-180"#, r#""min":50"#, "drive's min"),
            (r#""max":180"#, r#""max":1000000"#, "drive's max"),
            (r#""max_ms":2000"#, r#""max_ms":"\u001b[2J""#, "invalid type"),
        ] {
            let said = Capabilities::parse(&EXAMPLE.replace(right, wrong)).unwrap_err();
            assert!(said.contains(named) && !said.contains('\x1b'), "{said}");
        }
    }

    #[test]
    fn a_firmwares_name_stays_text() {
        let board = Capabilities::parse(&EXAMPLE.replace("example-1", r"a\u001b[2J")).unwrap();
        assert!(board.fw.starts_with('a') && !board.fw.contains('\x1b'));
    }
}
