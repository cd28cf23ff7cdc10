//! A whole run on the simulator, on every platform.

use end_to_end::{ChatReply, ChatServer, Console, Keys, Program, Running, Watch};
use protocol::Risk;
use serde_json::json;

use super::{PLAN, TASK, drive, finish, list, only_run, plan, results, steps, text};

#[test]
fn a_plan_takes_a_tap_each_action_its_own_yes_and_the_model_sees_where_the_car_ends_up() {
    let console = Console::new();
    let mut broker = console.broker();
    let led = ChatReply::call("led", json!({ "index": 0, "r": 255, "g": 0, "b": 0 }));
    let model = ChatServer::play([plan(), drive(60, 500), led, finish()]);
    let mut command = console.command(Program::Console);
    command.args(["brain", "--task", TASK, "--device", "sim", "--base-url", &model.base_url()]);
    let mut brain = Running::start(&mut command, "");

    let asked = broker.wait_for("the plan", |status| status.front.is_some()).front.unwrap();
    assert_eq!((asked.tool.as_str(), asked.risk()), ("plan", Risk::Normal));
    assert!(asked.detail.contains(PLAN), "{asked:#?}");
    assert_eq!(model.requests().len(), 1, "the model waits for the person");
    broker.tap();
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
    broker.hold();
    broker.tap();
    brain.finish().success();

    let requests = model.requests();
    let [first, second, _, last] = &requests[..] else { panic!("{requests:#?}") };
    assert!(first.body["messages"].to_string().contains(TASK));
    assert_eq!(first.body.get("tools"), None);
    assert_eq!(first.body.get("chat_template_kwargs"), None);
    assert_eq!(first.headers.get("authorization"), None);
    let tools = list(&second.body["tools"]).iter().map(|tool| text(&tool["function"]["name"]));
    assert_eq!(Vec::from_iter(tools), ["drive", "servo", "led", "stop", "get_state", "finish"]);
    let results = results(&last.body);
    assert_eq!([&results[0]["status"], &results[1]["status"]], ["done"; 2]);
    assert_eq!(results[0]["state"]["x"], 0.05, "the state is from after the drive");
    assert_eq!(results[1]["state"]["led0"], json!([255, 0, 0]));

    let run = only_run(&console);
    assert_eq!([&run["status"], &run["task"], &run["device"]], ["done", TASK, "sim"]);
    assert_eq!(run["resumable"], false);
    assert_eq!(steps(&run)[..3], ["plan approved", "drive observed", "led observed"]);
}
