//! The real bridge and broker, in front of a rosbridge server of our own.

#[cfg(unix)]
mod forwarded;

use std::fs;

use end_to_end::keys::YES;
use end_to_end::orders::{result, send};
use end_to_end::rosbridge::{Controller, Rosbridge, Velocity};
use end_to_end::{Broker, Console, Keys, Program, Running, Watch, wait_for};
use protocol::device::{JobStatus, Reason};
use protocol::status::{Confirmation, Device};
use support::home::HomeFiles;

const REST: Velocity = (0.0, 0.0);
const WARNING: &str = "cannot halt itself";

/// A console on which the robot moves with no question.
fn lenient() -> Console {
    let console = Console::new();
    console.home().create().unwrap();
    let policy = r#"{"version": 1, "devices": {"robot": {"tier": "free"}}}"#;
    fs::write(console.home().policy_file(), policy).unwrap();
    console
}

fn bridge(console: &Console, arguments: &[&str]) -> Running {
    Running::start(console.command(Program::Bridge).args(arguments), "")
}

#[track_caller]
fn device(broker: &Broker, what: &str, so: impl Fn(&Device) -> bool) -> Device {
    broker.wait_for(what, |status| matches!(&status.devices[..], [it] if so(it))).devices.remove(0)
}

#[track_caller]
fn online(broker: &Broker) -> Device {
    device(broker, "the robot to be online", |it| it.online && !it.state.is_empty())
}

#[track_caller]
fn offline(broker: &Broker, cause: &str) {
    device(broker, cause, |it| it.problem.as_ref().is_some_and(|it| it.contains(cause)));
}

#[track_caller]
fn wait_for_velocity(server: &Rosbridge, wanted: Velocity) {
    wait_for(&format!("the velocity {wanted:?}"), || {
        let graph = server.graph();
        (graph.velocity == wanted).then_some(()).ok_or_else(|| format!("{graph:?}"))
    });
}

#[test]
fn an_approved_drive_is_confirmed_from_odometry_and_ends_in_zeros() {
    let (console, server) = (Console::new(), Rosbridge::start());
    let mut broker = console.broker();
    let _bridge = bridge(&console, &[&server.spec("tb3-jazzy")]);
    online(&broker);
    assert_eq!(result(send(&console, "MOVE 0.3 0 500")).reason, Some(Reason::Invalid));

    let call = send(&console, "MOVE 0.2 0.5 800");
    let question = broker.wait_for_queue(1).remove(0).summary;
    assert!(question.contains("speed=0.2 m/s") && question.contains(WARNING), "{question}");
    assert_eq!(server.graph().commands, []);
    broker.hold();
    let report = result(call);
    assert_eq!((report.status, report.confirmed), (JobStatus::Done, Some(true)), "{report:?}");
    for field in ["x", "y", "heading"] {
        assert!(report.state[field].as_f64().unwrap() > 0.0, "{report:?}");
    }
    assert!(report.state["pose_age_ms"].is_u64());
    let graph = server.graph();
    assert!(graph.commands[0] == (0.2, 0.5) && graph.commands.ends_with(&[REST; 5]), "{graph:?}");
    assert!(graph.complaints.is_empty(), "{graph:?}");
}

#[test]
fn a_wrong_type_is_named_by_rosapi_and_shows_in_odometry_without_it() {
    let (console, server) = (lenient(), Rosbridge::start());
    let broker = console.broker();
    let _bridge = bridge(&console, &[&server.spec("tb3-humble")]);
    offline(&broker, "takes geometry_msgs/msg/TwistStamped");
    assert_eq!(result(send(&console, "DRIVE 90 90 200")).reason, Some(Reason::Offline));

    server.set_reachable(false);
    offline(&broker, "cannot reach");
    server.graph().has_rosapi = false;
    server.set_reachable(true);
    online(&broker);
    let report = result(send(&console, "DRIVE 90 90 200"));
    assert!(
        report.confirmed == Some(false) && report.message.contains("did not move"),
        "{report:?}"
    );
    assert!(server.graph().commands.is_empty());
}

#[test]
fn a_robot_that_does_not_stop_is_never_shown_as_stopped() {
    let (console, server) = (lenient(), Rosbridge::start());
    server.graph().is_stamped = false;
    let mut broker = console.broker();
    let _bridge = bridge(&console, &[&server.spec("tb3-humble")]);
    online(&broker);
    let call = send(&console, "DRIVE 180 180 5000");
    wait_for_velocity(&server, (0.22, 0.0));
    server.graph().obeys = false;
    broker.slap();
    assert_eq!(result(call).status, JobStatus::Error);
    device(&broker, "an unconfirmed stop", |it| it.stop == Some(Confirmation::Unconfirmed));
    server.graph().obeys = true;
    device(&broker, "a confirmed stop", |it| it.stop == Some(Confirmation::Confirmed));
    assert_eq!(server.graph().velocity, REST);
}

#[test]
fn after_a_lost_link_the_robot_runs_on_until_it_can_be_sent_zeros() {
    let (console, server) = (lenient(), Rosbridge::start());
    let broker = console.broker();
    let _bridge = bridge(&console, &[&server.spec("tb3-jazzy")]);
    online(&broker);
    let call = send(&console, "DRIVE 180 180 5000");
    wait_for_velocity(&server, (0.22, 0.0));
    server.set_reachable(false);
    assert_eq!(result(call).reason, Some(Reason::Unknown));
    offline(&broker, "cannot reach");
    assert_eq!(server.graph().velocity, (0.22, 0.0));

    server.graph().commands.clear();
    server.set_reachable(true);
    device(&broker, "rest", |it| it.online && it.state.get("speed").is_some_and(|it| *it == 0.0));
    let graph = server.graph();
    assert!(graph.commands.iter().all(|it| *it == REST), "{graph:?}");
}

#[test]
fn a_base_on_another_clock_than_the_server_still_times_out_when_the_link_is_cut() {
    let case = include_str!("../../../fixtures/devices/ros-robot-on-another-clock.json");
    let case: serde_json::Value = serde_json::from_str(case).unwrap();
    let clock = |name: &str| case[name].as_f64().unwrap();
    let clock_lag = clock("rosbridge_clock_s") - clock("controller_clock_s");
    let (console, server) = (lenient(), Rosbridge::start());
    server.graph().controller = Some(Controller { clock_lag, timeout: 0.5 });
    let broker = console.broker();
    let _bridge = bridge(&console, &[&server.spec(case["robot"].as_str().unwrap())]);
    online(&broker);
    let call = send(&console, "MOVE 0.1 0 5000");
    wait_for_velocity(&server, (0.1, 0.0));
    server.set_reachable(false);
    assert_eq!(result(call).reason, Some(Reason::Unknown));
    wait_for_velocity(&server, REST);
    assert_eq!(server.graph().commands.last(), Some(&(0.1, 0.0)));
}

#[test]
fn teleop_drives_a_robot_from_the_persons_own_file() {
    let (console, server) = (Console::new(), Rosbridge::start());
    let mut broker = console.broker();
    let slow = include_str!("../../../../profiles/robots/tb3-jazzy.json").replace("0.22", "0.05");
    fs::write(console.home().path().join("slow.json"), slow).unwrap();
    let mut command = console.command(Program::Console);
    let _teleop =
        Running::start(command.args(["teleop", "--device", &server.spec("slow.json")]), "");
    broker.hold();
    broker.wait_for("teleop", |it| !it.grants.is_empty());
    broker.down(YES);
    device(&broker, "motion", |it| {
        it.state.get("speed").is_some_and(|it| it.as_f64() > Some(0.02))
    });
    broker.up(YES);
    wait_for_velocity(&server, REST);
    assert!(server.graph().commands.iter().all(|(speed, _)| *speed <= 0.05));
}

#[test]
fn a_token_in_the_address_is_shown_nowhere() {
    let (console, server) = (Console::new(), Rosbridge::start());
    let broker = console.broker();
    let spec = server.spec("tb3-jazzy").replace('#', "/?token=letmein#");
    // The server speaks no TLS, so the device's problem names the address.
    let mut command = console.command(Program::Mcp);
    let _session =
        Running::start_with_pipe(command.args(["--device", &spec.replace("ws:", "wss:")]));
    let is_named =
        |device: &Device| device.problem.as_ref().is_some_and(|why| why.contains("token=***"));
    broker.wait_for("the problem", |status| status.devices.iter().any(is_named));

    let mut shown = console.run(&["status", "--json"]).success();
    for file in fs::read_dir(console.home().path().join("bridges")).unwrap() {
        let path = file.unwrap().path();
        shown += &format!("{path:?} {}", fs::read_to_string(&path).unwrap_or_default());
    }
    assert!(!shown.contains("letmein"), "{shown}");
}

#[test]
fn a_missing_robot_ends_the_bridge_with_the_choices() {
    let (console, server) = (Console::new(), Rosbridge::start());
    for (robot, cause) in [("", "names no robot"), ("tb3", "there is no robot \"tb3\"")] {
        let said = bridge(&console, &[&server.spec(robot)]).finish().failure();
        assert!(said.contains(cause) && said.contains("tb3-jazzy"), "{said}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_secure_server_is_used_only_when_its_authority_is_trusted() {
    let console = lenient();
    let certificates = end_to_end::certificates::Certificates::make_in(console.root());
    let (server, broker) = (Rosbridge::start_with_tls(&certificates), console.broker());
    let spec = server.spec("tb3-jazzy");
    let mut wary = bridge(&console, &[&spec]);
    offline(&broker, "--ca-file");
    wary.kill();

    let _bridge = bridge(&console, &[&spec, "--ca-file", certificates.authority.to_str().unwrap()]);
    online(&broker);
    assert_eq!(result(send(&console, "DRIVE 90 90 500")).confirmed, Some(true));
}

#[test]
fn a_bridge_in_the_background_finds_a_robots_file_in_the_folder_that_it_was_named_in() {
    let (console, server) = (Console::new(), Rosbridge::start());
    let robot = include_str!("../../../../profiles/robots/tb3-jazzy.json");
    fs::write(console.project().join("rover.json"), robot).unwrap();
    let broker = console.broker();
    let mut session = console.command(Program::Mcp);
    let _session = Running::start_with_pipe(session.args(["--device", &server.spec("rover.json")]));
    online(&broker);
}
