//! The simulated arm, with sequences, strips and supervision.

use end_to_end::keys::YES;
use end_to_end::mcp::{Mcp, NEW};
use end_to_end::{Console, Keys, Program, Watch};
use protocol::status::GrantKind;
use serde_json::json;

#[test]
fn a_wave_takes_one_hold_a_strip_turns_a_joint_and_supervision_never_covers_going_limp() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut mcp =
        Mcp::start(console.command(Program::Mcp).args(["--device", "arm:sim"]), NEW, json!({}));
    broker.wait_for("the arm", |status| status.devices.iter().any(|arm| arm.online));

    let wave = [10, -10, 0].map(|degrees| json!({"tool": "move", "args": {"wrist_flex": degrees}}));
    let call = mcp.begin("run_steps", json!({"steps": wave}));
    broker.hold();
    assert_eq!(mcp.structured(call)["status"], "done");

    let binding = json!({"control": "mod_strip", "template": "MOVE gripper={v}", "out_max": 20});
    let call = mcp.begin("bind_control", binding);
    broker.hold();
    assert_eq!(mcp.structured(call)["status"], "running");
    broker.send(&[0xb0, 1, 127]);
    broker.wait_for("the gripper", |status| status.devices[0].state["gripper"] == 20.0);
    mcp.call("unbind_control", json!({}));

    let call = mcp.begin("supervise_start", json!({"seconds": 60}));
    broker.hold();
    broker.wait_for("the key", |status| {
        status.grants.iter().any(|grant| grant.kind == GrantKind::AwaitingKey)
    });
    broker.down(YES);
    mcp.structured(call);
    assert_eq!(
        mcp.call("call_device", json!({"tool": "move", "args": {"elbow_flex": 5}}))["status"],
        "done"
    );
    let limp = mcp.begin("call_device", json!({"tool": "limp"}));
    assert_eq!(mcp.failure(limp)["reason"], "busy");
}
