//! The reply to `STATE`.

use std::collections::BTreeMap;

use protocol::device::Values;

use super::capabilities::Capabilities;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Run,
    Safe,
    Estop,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct State {
    pub mode: Mode,
    pub left: i32,
    pub right: i32,
    pub ms_left: i32,
    /// The present angle of each, and its target.
    pub servos: Vec<[i32; 2]>,
    pub leds: Vec<[i32; 3]>,
}

impl State {
    /// None unless `payload` has every part of the `board`.
    pub fn parse(payload: &str, board: &Capabilities) -> Option<Self> {
        let words = payload.strip_prefix("STATE ")?.split(' ');
        let parts: BTreeMap<_, _> = words.filter_map(|word| word.split_once('=')).collect();
        let part = |name: String| parts.get(name.as_str()).copied();
        let mode = match *parts.get("st")? {
            "RUN" => Mode::Run,
            "SAFE" => Mode::Safe,
            "ESTOP" => Mode::Estop,
            _ => return None,
        };
        let [left, right, ms_left] =
            board.drive.map_or(Some([0; 3]), |_| numbers(parts.get("drv")?))?;
        let servos = board.servos.iter().map(|servo| numbers(part(format!("s{}", servo.i))?));
        let leds = board.leds.iter().map(|led| numbers(part(format!("led{}", led.i))?));
        let (servos, leds) = (servos.collect::<Option<_>>()?, leds.collect::<Option<_>>()?);
        Some(Self { mode, left, right, ms_left, servos, leds })
    }

    pub fn is_driving(&self) -> bool {
        (self.left, self.right, self.ms_left) != (0, 0, 0)
    }

    pub fn is_moving(&self) -> bool {
        self.is_driving() || self.servos.iter().any(|[angle, target]| angle != target)
    }

    /// The fields that [`offer`](super::offer) lists.
    pub fn values(&self, board: &Capabilities) -> Values {
        let mode = match self.mode {
            Mode::Run => "run",
            Mode::Safe => "safe",
            Mode::Estop => "estop",
        };
        let mut values = Values::from_iter([("mode".into(), mode.into())]);
        if board.drive.is_some() {
            let drive = [("left", self.left), ("right", self.right), ("ms_left", self.ms_left)];
            values.extend(drive.map(|(name, value)| (name.into(), value.into())));
        }
        for (index, &[angle, target]) in self.servos.iter().enumerate() {
            values.insert(format!("servo{index}"), angle.into());
            values.insert(format!("servo{index}_target"), target.into());
        }
        for (index, &colour) in self.leds.iter().enumerate() {
            values.insert(format!("led{index}"), colour.into());
        }
        values
    }
}

fn numbers<const N: usize>(text: &str) -> Option<[i32; N]> {
    let numbers: Option<Vec<i32>> =
        text.split([',', '>']).map(|number| number.parse().ok()).collect();
    numbers?.try_into().ok()
}
