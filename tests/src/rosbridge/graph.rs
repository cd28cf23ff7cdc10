//! What is behind the server: a TurtleBot3, which keeps its last speed, or ros2_control's
//! differential drive; and rosapi.

use std::time::Instant;

use serde_json::{Value, json};

const COMMANDS: &str = "/cmd_vel";
const FEEDBACK: &str = "/odom";

/// A speed and a turn rate.
pub type Velocity = (f64, f64);

/// A base that stops when its last command's stamp is too old by its own clock.
#[derive(Debug, Clone, Copy)]
pub struct Controller {
    /// How far the server's clock is ahead of the controller's, in seconds.
    pub clock_lag: f64,
    pub timeout: f64,
}

#[derive(Debug)]
pub struct Graph {
    /// None for a TurtleBot3.
    pub controller: Option<Controller>,
    /// It takes TwistStamped, as on Jazzy.
    pub is_stamped: bool,
    pub has_rosapi: bool,
    /// Without it the wheels stay as they are, whatever is commanded.
    pub obeys: bool,
    pub velocity: Velocity,
    /// Each command that has reached the base.
    pub commands: Vec<Velocity>,
    /// What the real server would only have logged.
    pub complaints: Vec<String>,
    pose: (f64, f64, f64),
    posed_at: Instant,
    /// When the last command came, and whether the server put its own time on it.
    last_command: (Instant, bool),
}

/// What the server knows of one client.
#[derive(Debug, Default)]
pub(super) struct Client {
    advertised: Option<String>,
    pub is_subscribed: bool,
}

impl Graph {
    pub(super) fn new() -> Self {
        Self {
            controller: None,
            is_stamped: true,
            has_rosapi: true,
            obeys: true,
            velocity: (0.0, 0.0),
            commands: Vec::new(),
            complaints: Vec::new(),
            pose: (0.0, 0.0, 0.0),
            posed_at: Instant::now(),
            last_command: (Instant::now(), false),
        }
    }

    /// Only a service call is ever answered.
    pub(super) fn handle(&mut self, client: &mut Client, text: &str) -> Option<Value> {
        let frame: Value = serde_json::from_str(text).unwrap_or_default();
        let kind = frame["type"].as_str().map(|name| name.replace("/msg/", "/"));
        let topic = frame["topic"].as_str().and_then(|topic| topic.strip_prefix(self.namespace()));
        match (frame["op"].as_str(), topic, kind.as_deref()) {
            (Some("call_service"), ..) => return Some(self.answer(&frame)),
            (Some("subscribe"), Some(FEEDBACK), None | Some("nav_msgs/Odometry")) => {
                client.is_subscribed = true;
            }
            (Some("unsubscribe"), Some(FEEDBACK), _) => client.is_subscribed = false,
            (Some("advertise"), Some(COMMANDS), Some(_)) if frame["latch"] != true => {
                client.advertised = kind;
            }
            (Some("publish"), Some(COMMANDS), _) => match self.command(client, &frame["msg"]) {
                Some(velocity) => self.obey(velocity, frame["msg"].get("header").is_some()),
                None => self.complaints.push(text.into()),
            },
            _ => self.complaints.push(text.into()),
        }
        None
    }

    fn namespace(&self) -> &'static str {
        self.controller.map_or("", |_| "/diff_drive_controller")
    }

    fn command_type(&self) -> &'static str {
        if self.is_stamped { "geometry_msgs/msg/TwistStamped" } else { "geometry_msgs/msg/Twist" }
    }

    /// None for a wrong type or an unknown field, and for a stamp from the client's clock.
    fn command(&self, client: &Client, message: &Value) -> Option<Velocity> {
        let has_only = |value: &Value, fields: &[&str]| {
            value.as_object().is_some_and(|it| it.keys().all(|key| fields.contains(&key.as_str())))
        };
        let is_wrapped = has_only(message, &["header", "twist"])
            && message.get("header").is_none_or(|header| *header == json!({}));
        let twist = if self.is_stamped { is_wrapped.then(|| &message["twist"])? } else { message };
        let part = |vector: &str, axis: &str| match twist.get(vector) {
            Some(it) if !has_only(it, &["x", "y", "z"]) => None,
            it => it.and_then(|it| it.get(axis)).map_or(Some(0.0), Value::as_f64),
        };
        let fits = client.advertised == Some(self.command_type().replace("/msg/", "/"))
            && has_only(twist, &["linear", "angular"]);
        part("linear", "x").zip(part("angular", "z")).filter(|_| fits)
    }

    /// The server stamps an empty header. With none, the stamp is zero, and a controller takes that
    /// as its own present time.
    fn obey(&mut self, velocity: Velocity, has_header: bool) {
        self.roll();
        self.last_command = (Instant::now(), has_header);
        self.commands.push(velocity);
        if self.obeys {
            self.velocity = velocity;
        }
    }

    fn answer(&self, call: &Value) -> Value {
        let is_known = call["args"] == json!({"topic": format!("{}{COMMANDS}", self.namespace())});
        let values = match call["service"].as_str().filter(|_| self.has_rosapi) {
            Some("/rosapi/topic_type") => {
                json!({"type": if is_known { self.command_type() } else { "" }})
            }
            Some("/rosapi/subscribers") => {
                json!({"subscribers": Vec::from_iter(is_known.then_some("/turtlebot3_node"))})
            }
            _ => json!("no such service"),
        };
        json!({
            "op": "service_response", "id": call["id"], "service": call["service"],
            "result": values.is_object(), "values": values,
        })
    }

    /// Brings the base up to the present.
    pub(super) fn roll(&mut self) {
        let seconds = std::mem::replace(&mut self.posed_at, Instant::now()).elapsed().as_secs_f64();
        let ((x, y, yaw), (speed, turn_rate)) = (self.pose, self.velocity);
        let distance = speed * seconds;
        self.pose = (x + distance * yaw.cos(), y + distance * yaw.sin(), yaw + turn_rate * seconds);
        if let Some(Controller { clock_lag, timeout }) = self.controller {
            let (came, has_servers_time) = self.last_command;
            let age = came.elapsed().as_secs_f64() - if has_servers_time { clock_lag } else { 0.0 };
            if age > timeout {
                self.velocity = (0.0, 0.0);
            }
        }
    }

    pub(super) fn odometry(&mut self) -> Value {
        self.roll();
        let ((x, y, yaw), (speed, turn_rate)) = (self.pose, self.velocity);
        let (z, w) = (yaw / 2.0).sin_cos();
        let pose = json!({
            "position": {"x": x, "y": y, "z": 0.0},
            "orientation": {"x": 0.0, "y": 0.0, "z": z, "w": w},
        });
        let twist = json!({
            "linear": {"x": speed, "y": 0.0, "z": 0.0},
            "angular": {"x": 0.0, "y": 0.0, "z": turn_rate},
        });
        let message = json!({"pose": {"pose": pose}, "twist": {"twist": twist}});
        json!({"op": "publish", "topic": format!("{}{FEEDBACK}", self.namespace()), "msg": message})
    }
}
