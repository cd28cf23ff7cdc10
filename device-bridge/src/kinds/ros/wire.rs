//! The messages that rosbridge takes and gives, and their JSON.

use profiles::{CommandType, FeedbackType, Robot};
use serde_json::{Value, json};

use super::velocity::Velocity;

const TOPIC_TYPE: &str = "/rosapi/topic_type";
const SUBSCRIBERS: &str = "/rosapi/subscribers";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outgoing {
    Subscribe,
    Unsubscribe,
    AskType,
    AskListeners,
    Advertise,
    Publish(Velocity),
    /// A WebSocket ping. Its pong shows that the server has all that was sent before it.
    Ping(u64),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Incoming {
    Odometry(Odometry),
    /// The command topic's type: empty if there is no such topic, and None without rosapi.
    Type(Option<String>),
    /// How many nodes listen for commands. None without rosapi.
    Listeners(Option<usize>),
    Pong(u64),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Odometry {
    pub x: f64,
    pub y: f64,
    /// In radians.
    pub heading: f64,
    pub velocity: Velocity,
}

pub enum Frame {
    Text(String),
    Ping([u8; 8]),
}

pub fn encode(robot: &Robot, message: Outgoing) -> Frame {
    let topic = &robot.command_topic;
    let ask = |service| json!({"op": "call_service", "id": service, "service": service, "args": {"topic": topic}});
    let json = match message {
        Outgoing::Ping(number) => return Frame::Ping(number.to_be_bytes()),
        Outgoing::AskType => ask(TOPIC_TYPE),
        Outgoing::AskListeners => ask(SUBSCRIBERS),
        Outgoing::Subscribe => {
            let mut subscribe = json!({
                "op": "subscribe", "id": "feedback", "topic": robot.feedback_topic,
                "throttle_rate": 40, "queue_length": 1,
            });
            // The turtle's pose is in another package in later releases, so the server looks it up.
            if robot.feedback_type == FeedbackType::Odometry {
                subscribe["type"] = "nav_msgs/msg/Odometry".into();
            }
            subscribe
        }
        Outgoing::Unsubscribe => {
            json!({"op": "unsubscribe", "id": "feedback", "topic": robot.feedback_topic})
        }
        Outgoing::Advertise => {
            let name = robot.command_type.name();
            json!({"op": "advertise", "id": "commands", "topic": topic, "type": name, "latch": false})
        }
        Outgoing::Publish(Velocity { speed, turn_rate }) => {
            let twist = json!({"linear": {"x": speed}, "angular": {"z": turn_rate}});
            let message = match robot.command_type {
                CommandType::Twist => twist,
                // With no header the stamp is zero, which a controller replaces with its own time.
                // Even an empty header would get the server's time, and a controller whose clock is
                // behind that would never find the command old enough to time out.
                CommandType::TwistStamped => json!({"twist": twist}),
            };
            json!({"op": "publish", "topic": topic, "msg": message})
        }
    };
    Frame::Text(json.to_string())
}

pub fn decode_pong(payload: &[u8]) -> Option<Incoming> {
    Some(Incoming::Pong(u64::from_be_bytes(payload.try_into().ok()?)))
}

/// None for anything that is not ours, or is not whole.
pub fn decode(robot: &Robot, text: &str) -> Option<Incoming> {
    let frame: Value = serde_json::from_str(text).ok()?;
    // On a failure, `values` is a text.
    let values = &frame["values"];
    match (frame["op"].as_str()?, frame["id"].as_str()) {
        ("publish", _) if frame["topic"] == robot.feedback_topic => {
            odometry(robot.feedback_type, &frame["msg"]).map(Incoming::Odometry)
        }
        ("service_response", Some(TOPIC_TYPE)) => {
            Some(Incoming::Type(values["type"].as_str().map(String::from)))
        }
        ("service_response", Some(SUBSCRIBERS)) => {
            Some(Incoming::Listeners(values["subscribers"].as_array().map(Vec::len)))
        }
        _ => None,
    }
}

/// A NaN arrives as null, and must not pass for a speed of zero.
fn odometry(kind: FeedbackType, message: &Value) -> Option<Odometry> {
    let number = |path: &str| message.pointer(path)?.as_f64();
    let velocity =
        |speed, turn_rate| Some(Velocity { speed: number(speed)?, turn_rate: number(turn_rate)? });
    Some(match kind {
        FeedbackType::TurtlePose => Odometry {
            x: number("/x")?,
            y: number("/y")?,
            heading: number("/theta")?,
            velocity: velocity("/linear_velocity", "/angular_velocity")?,
        },
        FeedbackType::Odometry => Odometry {
            x: number("/pose/pose/position/x")?,
            y: number("/pose/pose/position/y")?,
            heading: 2.0
                * number("/pose/pose/orientation/z")?.atan2(number("/pose/pose/orientation/w")?),
            velocity: velocity("/twist/twist/linear/x", "/twist/twist/angular/z")?,
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_pose_on_the_robots_own_topic_is_odometry() {
        let robot = Robot::load("turtlesim", &[]).unwrap();
        let pose = r#"{"op": "publish", "topic": "/turtle1/pose", "msg":
            {"x": 1, "y": 2.5, "theta": 3, "linear_velocity": 0.5, "angular_velocity": 0}}"#;
        let velocity = Velocity { speed: 0.5, turn_rate: 0.0 };
        let odometry = Odometry { x: 1.0, y: 2.5, heading: 3.0, velocity };
        assert_eq!(decode(&robot, pose), Some(Incoming::Odometry(odometry)));
        for (right, wrong) in [("0.5", "null"), ("turtle1", "turtle2"), ("linear_", ""), ("}}", "")]
        {
            assert_eq!(decode(&robot, &pose.replace(right, wrong)), None, "{wrong}");
        }
    }
}
