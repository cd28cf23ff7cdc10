//! What models say, usable and not.

use end_to_end::{ChatReply, ChatServer, Watch};
use serde_json::{Value, json};

use super::desk::Desk;
use super::{drive, finish, list, results, steps};

fn get_state() -> ChatReply {
    ChatReply::call("get_state", json!({}))
}

#[test]
fn a_call_beyond_the_limits_is_neither_asked_about_nor_run_and_the_model_may_mend_it() {
    let mut desk = Desk::new();
    // The board itself would take both of the first two.
    let replies = [drive(121, 100), get_state(), drive(50, 1001), drive(-120, 100), finish()];
    let brain = desk.begin(&[], replies);
    desk.approve("drive");

    let ended = desk.end(brain, "done");
    assert_eq!(desk.asked(), ["plan", "drive"]);
    assert_eq!(desk.drives(), ["DRIVE -120 -120 100"]);
    assert_eq!(steps(&ended.run).iter().filter(|it| *it == "drive refused").count(), 2);
    let results = results(&ended.model.wait_for_request(5));
    for (result, limit) in [(&results[0], "120"), (&results[2], "1000")] {
        assert_eq!(result["status"], "rejected");
        assert!(result.to_string().contains(limit), "{result}");
    }
}

#[test]
fn two_unusable_replies_in_a_row_end_the_run_and_two_apart_do_not() {
    let mut desk = Desk::new();
    let unknown = || ChatReply::call("send_line", json!({ "line": "DRIVE 200 200 2000" }));
    let broken = ChatReply::calls([("drive", r#"{"left": 50, "right""#.into())]);
    let prose = ChatReply::text("I shall now drive.");
    let brain = desk.begin(&[], [prose, get_state(), unknown(), broken, finish()]);

    let ended = desk.end(brain, "failed");
    assert_eq!(ended.model.requests().len(), 5);
    assert_eq!(desk.asked(), ["plan"]);
    assert_eq!(desk.drives(), [""; 0]);
}

#[test]
fn of_several_calls_only_the_first_is_run_and_none_is_left_unanswered() {
    let mut desk = Desk::new();
    let speed = |speed| ("drive", json!({ "left": speed, "right": speed, "ms": 100 }));
    // Their arguments are objects, as Ollama's can be.
    let brain = desk.begin(&[], [ChatReply::calls([speed(50), speed(60)]), finish()]);
    desk.approve("drive");

    let ended = desk.end(brain, "done");
    assert_eq!(desk.drives(), ["DRIVE 50 50 100"]);
    // Strict servers refuse a history in which a call has no result, or arguments are no string.
    let request = ended.model.wait_for_request(2);
    let messages = list(&request["messages"]);
    let calls: Vec<&Value> =
        messages.iter().filter_map(|it| it["tool_calls"].as_array()).flatten().collect();
    let answered: Vec<&Value> = messages.iter().filter_map(|it| it.get("tool_call_id")).collect();
    assert_eq!(Vec::from_iter(calls.iter().map(|call| &call["id"])), answered);
    assert!(calls[0]["function"]["arguments"].is_string(), "{request:#}");
}

#[test]
fn the_person_reads_the_plan_without_the_models_reasoning() {
    let desk = Desk::new();
    let model = ChatServer::play([ChatReply::message(json!({
        "role": "assistant",
        "reasoning_content": "Musing, apart.",
        "content": "<think>Musing, inline.</think>\n1. Wave.",
    }))]);
    let _brain = desk.start(&model, &[]);
    desk.wait_for_question("plan");
    let question = format!("{:?}", desk.broker.status().front);
    assert!(question.contains("1. Wave.") && !question.contains("Musing"), "{question}");
}

#[test]
fn the_state_is_read_once_a_servo_has_arrived_and_a_stop_needs_no_yes() {
    let mut desk = Desk::new();
    let servo = ChatReply::call("servo", json!({ "index": 0, "degrees": 150 }));
    let brain = desk.begin(&[], [servo, ChatReply::call("stop", json!({})), finish()]);
    desk.approve("servo");

    let ended = desk.end(brain, "done");
    let results = results(&ended.model.wait_for_request(3));
    assert_eq!(results[0]["state"]["servo0"], 150, "{results:#?}");
    assert_eq!(results[1]["status"], "done");
    assert_eq!(desk.asked(), ["plan", "servo"]);
}

#[test]
fn a_plan_that_the_server_cut_off_is_marked() {
    let desk = Desk::new();
    let choice = json!({ "message": { "content": "1. Wave, and th" }, "finish_reason": "length" });
    let body = json!({ "choices": [choice] }).to_string();
    let _brain = desk.start(&ChatServer::play([ChatReply::status(200, &[], &body)]), &[]);
    desk.wait_for_question("plan");
    let detail = desk.broker.status().front.unwrap().detail;
    assert!(detail.ends_with("and th\n[The server cut the plan off here.]"), "{detail}");
}
