//! ROS 2 robots: their topics and their limits.

use std::path::Path;

use protocol::text;
use serde::Deserialize;

use crate::data_file::{self, Error, Mistake};

const FORMAT_VERSION: u32 = 1;

const BUILT_IN: [(&str, &str); 4] = [
    ("turtlesim", include_str!("../robots/turtlesim.json")),
    ("tb3-humble", include_str!("../robots/tb3-humble.json")),
    ("tb3-jazzy", include_str!("../robots/tb3-jazzy.json")),
    ("diff-drive", include_str!("../robots/diff-drive.json")),
];

/// How to drive one model of robot, and how to see what it does.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Robot {
    pub version: u32,
    pub name: String,
    pub command_topic: String,
    pub command_type: CommandType,
    pub feedback_topic: String,
    pub feedback_type: FeedbackType,
    /// In m/s.
    pub max_speed: f64,
    /// In rad/s.
    pub max_turn_rate: f64,
    /// In metres.
    pub wheel_separation: f64,
    /// How long it keeps to a command. With none, it keeps its last speed for ever.
    #[serde(default)]
    pub command_timeout_ms: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum CommandType {
    #[serde(rename = "geometry_msgs/msg/Twist", alias = "geometry_msgs/Twist")]
    Twist,
    #[serde(rename = "geometry_msgs/msg/TwistStamped", alias = "geometry_msgs/TwistStamped")]
    TwistStamped,
}

impl CommandType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Twist => "geometry_msgs/msg/Twist",
            Self::TwistStamped => "geometry_msgs/msg/TwistStamped",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum FeedbackType {
    #[serde(rename = "nav_msgs/msg/Odometry", alias = "nav_msgs/Odometry")]
    Odometry,
    #[serde(rename = "turtlesim/msg/Pose", alias = "turtlesim_msgs/msg/Pose")]
    TurtlePose,
}

impl Robot {
    /// A built-in robot by name, or else the file at that path from the first folder that has it.
    pub fn load(name_or_file: &str, folders: &[&Path]) -> Result<Self, Error> {
        let fix =
            format!("a robot's file, or one of {}", BUILT_IN.map(|(name, _)| name).join(", "));
        if name_or_file.is_empty() {
            let why = format!("the address names no robot; end it with # and {fix}");
            return Err(Error::NotFound(why));
        }
        if let Some((_, source)) = BUILT_IN.iter().find(|(name, _)| *name == name_or_file) {
            return Ok(Self::parse(source).expect("a test parses every built-in robot"));
        }
        let path =
            folders.iter().map(|folder| folder.join(name_or_file)).find(|path| path.exists());
        let path = path.ok_or_else(|| {
            let name = text::line(name_or_file, 300);
            Error::NotFound(format!("there is no robot \"{name}\"; after the # give {fix}"))
        })?;
        data_file::read(&path, Self::parse)
    }

    fn parse(source: &str) -> Result<Self, String> {
        let if_empty = "start from the example in docs/hardware/ros.md";
        data_file::parse(source, FORMAT_VERSION, if_empty, Self::mistake)
    }

    fn mistake(&self) -> Option<Mistake> {
        let is_within = |value: f64, most: f64| (0.01..=most).contains(&value);
        let topic = "give the topic's full name, such as /cmd_vel, as `ros2 topic list` shows it";
        let rules = [
            ("name", (1..=100).contains(&self.name.len()), "give a name of 1 to 100 bytes"),
            ("command_topic", is_topic(&self.command_topic), topic),
            ("feedback_topic", is_topic(&self.feedback_topic), topic),
            ("max_speed", is_within(self.max_speed, 10.0), "give 0.01 to 10, in m/s"),
            ("max_turn_rate", is_within(self.max_turn_rate, 20.0), "give 0.01 to 20, in rad/s"),
            ("wheel_separation", is_within(self.wheel_separation, 5.0), "give 0.01 to 5, in m"),
            // To ros2_control, 0 means that there is no timeout.
            (
                "command_timeout_ms",
                self.command_timeout_ms.is_none_or(|ms| ms >= 100),
                "give 100 or more, in ms, or null if the robot keeps its last speed",
            ),
        ];
        data_file::first_broken(rules)
    }
}

fn is_topic(name: &str) -> bool {
    let is_token = |token: &str| {
        token.starts_with(|first: char| !first.is_ascii_digit())
            && token.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    name.len() <= 247 && name.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_token))
}

#[cfg(test)]
mod tests {
    use super::*;

    const JAZZY: &str = include_str!("../robots/tb3-jazzy.json");

    fn load(bytes: impl AsRef<[u8]>) -> Result<Robot, Error> {
        let (empty, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        std::fs::write(folder.path().join("mine.json"), bytes).unwrap();
        Robot::load("mine.json", &[empty.path(), folder.path()])
    }

    #[test]
    fn every_built_in_robot_parses_and_no_turtlebot_claims_a_timeout() {
        let timeouts = BUILT_IN.map(|(name, _)| Robot::load(name, &[]).unwrap().command_timeout_ms);
        assert_eq!(timeouts, [Some(1000), None, None, Some(500)]);
    }

    #[test]
    fn the_manuals_example_parses() {
        let example =
            include_str!("../../docs/hardware/ros.md").split("```json robot").nth(1).unwrap();
        assert_eq!(load(example.split("```").next().unwrap()).unwrap().name, "Rover");
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let notepad = format!("\u{feff}{}", JAZZY.replace('\n', "\r\n"));
        let utf16: Vec<u8> = notepad.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [notepad.into_bytes(), utf16, JAZZY.replace("/msg/", "/").into_bytes()] {
            assert_eq!(load(bytes).unwrap(), Robot::load("tb3-jazzy", &[]).unwrap());
        }
    }

    #[test]
    fn a_mistake_names_the_file_and_the_fix() {
        for (right, wrong, fix) in [
            ("/cmd_vel", "cmd_vel", "line 4: give the topic's full name"),
            ("TwistStamped", "Accel", "geometry_msgs/msg/TwistStamped"),
            ("0.22", "220", "line 8: give 0.01 to 10, in m/s"),
            ("0.22", "\"0.22\"", "without quotes"),
            ("0.16", "0", "line 10: give 0.01 to 5"),
            ("null", "0", "or null if the robot keeps"),
            ("null", "null,", "remove the comma"),
            (": 1,", ": 2, \"arms\": 2,", "upgrade midi-console"),
        ] {
            let error = load(JAZZY.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains("mine.json") && error.contains(fix), "{error}");
        }
    }
}
