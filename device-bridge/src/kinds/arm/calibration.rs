//! LeRobot's calibration files. One counts only while the servos hold the very same numbers, so
//! another arm's file, or an old one, never sets the limits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;
use support::text_file;

use super::JOINTS;

pub const STEPS_PER_DEGREE: f64 = 4095.0 / 360.0;
/// In degrees. A range is recorded by pushing the joint against its end stops.
const MARGIN: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Calibration(pub [Joint; 6]);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Joint {
    pub homing_offset: i32,
    pub range_min: i32,
    pub range_max: i32,
}

impl Calibration {
    pub fn read(file: &Path) -> Result<Self> {
        let content = text_file::read(file).with_context(|| {
            format!(
                "cannot read {}; give --calibration the file that lerobot-calibrate wrote",
                file.display()
            )
        })?;
        let parse = || {
            let joints: HashMap<String, Joint> = serde_json::from_str(&content)?;
            let in_order: Vec<_> =
                JOINTS.iter().filter_map(|name| joints.get(*name).copied()).collect();
            in_order
                .try_into()
                .ok()
                .map(Self)
                .with_context(|| format!("it needs {}", JOINTS.join(", ")))
        };
        parse().with_context(|| {
            format!("{} is no SO-101 calibration; run lerobot-calibrate", file.display())
        })
    }

    /// Those of all the robots that LeRobot has calibrated for this user.
    pub fn all_of_lerobot() -> Vec<Self> {
        let below =
            |variable, rest| env::var_os(variable).map(|folder| PathBuf::from(folder).join(rest));
        let folder = below("HF_LEROBOT_CALIBRATION", "")
            .or_else(|| below("HF_LEROBOT_HOME", "calibration"))
            .or_else(|| below("HF_HOME", "lerobot/calibration"))
            .or_else(|| Some(env::home_dir()?.join(".cache/huggingface/lerobot/calibration")));
        let entries = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
        };
        let files =
            folder.into_iter().flat_map(|folder| entries(folder.join("robots"))).flat_map(entries);
        files.filter_map(|file| Self::read(&file).ok()).collect()
    }
}

impl Joint {
    /// As in LeRobot, 0 degrees is the middle of its range.
    pub fn degrees(self, position: i32) -> f64 {
        (f64::from(position) - self.middle()) / STEPS_PER_DEGREE
    }

    pub fn position(self, degrees: f64) -> f64 {
        (self.middle() + degrees * STEPS_PER_DEGREE).round()
    }

    /// How many whole degrees it may go to either side.
    pub fn reach(self) -> f64 {
        (self.degrees(self.range_max) - MARGIN).floor()
    }

    fn middle(self) -> f64 {
        f64::from(self.range_min).midpoint(self.range_max.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_file_is_not_called_a_bad_calibration() {
        let said = Calibration::read(Path::new("nope.json")).unwrap_err().to_string();
        assert!(said.starts_with("cannot read nope.json; give --calibration"), "{said}");
    }
}
