//! Six boards and two robots, each with its bridge. Motions are seen at the device's own end.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use end_to_end::rosbridge::{Rosbridge, Velocity};
use end_to_end::{Program, PtyBoard, Running};
use serde_json::{Map, json};
use support::home::HomeFiles;

use super::history::{Deed, Needs};
use super::host::Host;

/// Each device, and what the policy asks for its motions.
pub const DEVICES: [(&str, Needs); 8] = [
    ("car0", Needs::Nothing),
    ("car1", Needs::Nothing),
    ("car2", Needs::Nothing),
    ("car3", Needs::Tap),
    ("car4", Needs::Hold),
    ("car5", Needs::Hold),
    ("robot0", Needs::Nothing),
    ("robot1", Needs::Tap),
];

/// A robot is told only its velocity, so every motion of one has the same length.
pub const ROBOT_MS: u64 = 200;
const REST: Velocity = (0.0, 0.0);

pub fn is_robot(id: &str) -> bool {
    id.starts_with("robot")
}

pub fn drive_text(id: &str, [left, right, ms]: [u64; 3]) -> String {
    format!("{id}: drive left={left} pwm, right={right} pwm, ms={ms}")
}

pub fn move_text(id: &str, (speed, turn_rate): Velocity) -> String {
    format!("{id}: move speed={speed} m/s, turn_rate={turn_rate} rad/s, ms={ROBOT_MS}")
}

pub fn write_policy(host: &Host) {
    let tiers = DEVICES.map(|(id, needs)| {
        let tier = match needs {
            Needs::Nothing => "free",
            Needs::Tap => "tap",
            Needs::Hold => "hold",
        };
        (id.to_owned(), json!({ "tier": tier }))
    });
    let policy = json!({"version": 1, "devices": Map::from_iter(tiers)});
    fs::write(host.console.home().policy_file(), policy.to_string()).unwrap();
}

pub struct Device {
    pub id: &'static str,
    pub bridge: Running,
    body: Body,
}

enum Body {
    Board { board: PtyBoard, obeyed: mpsc::Receiver<String>, is_mute: Arc<AtomicBool> },
    Robot { server: Rosbridge, velocity: Velocity },
}

impl Device {
    pub fn start(host: &Host, id: &'static str) -> Self {
        let body = match is_robot(id) {
            true => Body::Robot { server: Rosbridge::start(), velocity: REST },
            false => Body::board(PtyBoard::at(host.console.root().join(id))),
        };
        Self { id, bridge: body.start_bridge(host, id), body }
    }

    /// Starts another bridge, as a program that names the device would.
    pub fn revive(&mut self, host: &Host) {
        // Unlike a real port, a pty stays locked by a program that was killed.
        if let Body::Board { board, .. } = &self.body
            && board.port().is_symlink()
        {
            board.unplug();
            board.plug();
        }
        self.bridge = self.body.start_bridge(host, self.id);
    }

    pub fn set_linked(&self, is_linked: bool) {
        match &self.body {
            Body::Board { board, .. } if is_linked => board.plug(),
            Body::Board { board, .. } => board.unplug(),
            Body::Robot { server, .. } => server.set_reachable(is_linked),
        }
    }

    /// A mute board obeys and does not say so, which tempts a host to send the motion again.
    pub fn set_mute(&self, mute: bool) {
        if let Body::Board { is_mute, .. } = &self.body {
            is_mute.store(mute, SeqCst);
        }
    }

    /// Its motions since the last look.
    pub fn motions(&mut self) -> Vec<Deed> {
        let id = self.id;
        match &mut self.body {
            Body::Board { obeyed, .. } => {
                obeyed.try_iter().filter_map(|request| board_motion(id, &request)).collect()
            }
            // A motion is one velocity, sent again and again until the next.
            Body::Robot { server, velocity } => std::mem::take(&mut server.graph().commands)
                .into_iter()
                .filter(|&new| std::mem::replace(velocity, new) != new && new != REST)
                .map(|new| Deed::Drive { device: id.into(), text: move_text(id, new) })
                .collect(),
        }
    }
}

impl Body {
    fn board(board: PtyBoard) -> Self {
        let ((tell, obeyed), is_mute) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let mute = Arc::clone(&is_mute);
        board.spoil(move |request, reply| {
            if reply.lines().any(|line| line.ends_with(" OK")) {
                let _ = tell.send(request.to_owned());
            }
            if mute.load(SeqCst) && request.starts_with("DRIVE") { String::new() } else { reply }
        });
        board.plug();
        Self::Board { board, obeyed, is_mute }
    }

    fn start_bridge(&self, host: &Host, id: &str) -> Running {
        let mut bridge = host.command(Program::Bridge);
        match self {
            Self::Board { board, .. } => bridge.arg(board.port()),
            Self::Robot { server, .. } => bridge.arg(server.spec("tb3-jazzy")),
        };
        Running::start(bridge.args(["--name", id]), "")
    }
}

fn board_motion(id: &str, request: &str) -> Option<Deed> {
    let device = id.to_owned();
    match request.split(' ').collect::<Vec<_>>()[..] {
        ["DRIVE", _, _, "300"] => Some(Deed::Steer { device }),
        ["DRIVE", left, right, ms] => {
            let text = drive_text(id, [left, right, ms].map(|it| it.parse().unwrap()));
            Some(Deed::Drive { device, text })
        }
        ["SERVO", _, degrees] => Some(Deed::Turn { device, degrees: degrees.parse().unwrap() }),
        _ => None,
    }
}
