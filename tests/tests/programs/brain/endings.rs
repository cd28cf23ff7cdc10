//! What ends a run. `Desk::end` checks that each ending halts the board.

use end_to_end::{ChatReply, ChatServer, Keys, Watch};
use protocol::ClientMessage;
use rustix::process::Signal;
use serde_json::json;

use super::desk::{Desk, send};
use super::{drive, finish, only_run, plan, steps};

#[test]
fn a_no_to_the_plan_ends_the_run_before_the_model_sees_a_tool() {
    let mut desk = Desk::new();
    let model = ChatServer::play([plan(), drive(50, 100)]);
    let mut brain = desk.start(&model, &[]);
    desk.broker.no();
    brain.finish().failure();

    let run = only_run(&desk.console);
    assert_eq!(run["status"], "denied");
    assert_eq!(steps(&run), ["plan denied"]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_free_action_is_still_asked_about_and_the_first_no_is_the_last_word() {
    let mut desk = Desk::new();
    let brain = desk.begin(&[], [drive(50, 100), drive(49, 100), finish()]);
    desk.wait_for_question("drive");
    desk.broker.no();

    let ended = desk.end(brain, "denied");
    assert_eq!(steps(&ended.run), ["plan approved", "drive denied"]);
    assert_eq!(ended.model.requests().len(), 2, "the model cannot ask again in other words");
    assert_eq!(desk.drives(), [""; 0]);
}

#[test]
fn a_slap_ends_the_run_while_the_model_is_thinking() {
    let mut desk = Desk::new();
    let mut brain = desk.begin(&[], [ChatReply::stall()]);
    brain.model.wait_for_request(1);
    desk.broker.slap();
    brain.process.finish().failure();
    assert_eq!(only_run(&desk.console)["status"], "stopped");
    desk.board.wait_for_request("ESTOP");
}

#[test]
fn another_clients_halt_ends_the_run_and_withdraws_its_question() {
    let mut desk = Desk::new();
    let brain = desk.begin(&[], [drive(50, 100), finish()]);
    desk.wait_for_question("drive");
    desk.console.client().call(&ClientMessage::Halt { device: None }).unwrap();
    desk.end(brain, "stopped");
    desk.broker.wait_for_queue(0);
    assert_eq!(desk.drives(), [""; 0]);
}

#[test]
fn ctrl_c_halts_a_drive() {
    let mut desk = Desk::new();
    let brain = desk.begin(&[], [drive(120, 1000), finish()]);
    desk.on_drive(brain.process.pid(), Signal::INT);
    desk.approve("drive");
    let ended = desk.end(brain, "interrupted");
    assert_eq!(ended.model.requests().len(), 2);
    assert_eq!(desk.drives(), ["DRIVE 120 120 1000"]);
}

#[test]
fn ctrl_c_does_not_wait_for_the_model() {
    let mut desk = Desk::new();
    let brain = desk.begin(&[], [ChatReply::stall()]);
    brain.model.wait_for_request(1);
    send(brain.process.pid(), Signal::INT);
    desk.end(brain, "interrupted");
}

#[test]
fn an_action_beyond_the_budget_is_not_asked_about() {
    let mut desk = Desk::new();
    let brain = desk.begin(&["--max-actions", "1"], [drive(50, 100), drive(60, 100), finish()]);
    desk.approve("drive");
    let ended = desk.end(brain, "budget");
    assert!(ended.output.contains("--max-actions"), "{}", ended.output);
    assert_eq!(desk.asked(), ["plan", "drive"]);
    assert_eq!(desk.drives(), ["DRIVE 50 50 100"]);
}

#[test]
fn a_model_that_only_looks_gets_twelve_calls() {
    let mut desk = Desk::new();
    let brain = desk.begin(&[], vec![ChatReply::call("get_state", json!({})); 20]);
    let ended = desk.end(brain, "budget");
    assert!(ended.output.contains("--max-model-calls"), "{}", ended.output);
    assert_eq!(ended.model.requests().len(), 12);
    assert_eq!(desk.asked(), ["plan"]);
}

#[test]
fn a_stall_ends_with_the_time_budget() {
    let mut desk = Desk::new();
    let brain = desk.begin(&["--max-seconds", "3"], [ChatReply::stall()]);
    let ended = desk.end(brain, "budget");
    assert!(ended.output.contains("--max-seconds"), "{}", ended.output);
}
