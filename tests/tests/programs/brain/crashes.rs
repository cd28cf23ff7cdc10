//! `kill -9` at each point of a step, and the resume after it.

use end_to_end::{ChatServer, Keys, Running, Watch, wait_until};
use rustix::process::Signal;

use super::desk::{Brain, Desk};
use super::traps::{Forwarder, Journal};
use super::{TASK, drive, finish, only_run, plan, runs, steps, text};

const FIRST: &str = "DRIVE 85 85 1000";

/// A run whose first drive waits for its yes.
fn before_the_yes(desk: &mut Desk, options: &[&str]) -> (Brain, Journal) {
    let brain = desk.begin(options, [drive(85, 1000), finish()]);
    desk.wait_for_question("drive");
    (brain, Journal::of(&desk.console))
}

/// Checks what a crash left, and that a resume moves the car only after a new yes.
#[track_caller]
fn resume(desk: &mut Desk, status: &str, state: &str, drives: &[&str]) -> String {
    desk.broker.wait_for("the lease to be freed", |status| status.leases.is_empty());
    let run = only_run(&desk.console);
    let id = text(&run["id"]);
    assert_eq!((text(&run["status"]), run["resumable"].as_bool()), (status, Some(true)));
    let crashed = ["plan approved".to_owned(), format!("drive {state}")];
    assert_eq!(steps(&run), crashed);

    let stops = desk.board.requests("STOP").len();
    let model = ChatServer::play([plan(), drive(40, 100), finish()]);
    let mut brain = Running::start(desk.command(&model).args(["--resume", id]), "");
    let told = model.wait_for_request(0)["messages"].to_string();
    assert!(desk.board.requests("STOP").len() > stops, "a resume first stops the car");
    assert!(told.contains(TASK), "{told}");
    assert_eq!(told.contains("unknown"), state == "unknown", "{told}");

    desk.approve("plan");
    desk.wait_for_question("drive");
    assert_eq!(desk.drives(), drives);
    desk.broker.tap();
    brain.finish().success();
    assert_eq!(desk.drives(), [drives, &["DRIVE 40 40 100"]].concat());
    assert_eq!(steps(&runs(&desk.console, &[id]))[..2], crashed);
    told
}

#[test]
fn a_yes_that_was_not_sent_is_void() {
    let mut desk = Desk::new();
    let (mut brain, journal) = before_the_yes(&mut desk, &[]);
    journal.hang_before("sent");
    desk.broker.tap();
    journal.wait_for("approved");
    brain.process.kill();
    journal.mend();
    resume(&mut desk, "crashed", "void", &[]);
}

#[test]
fn sent_is_on_disk_before_the_command_leaves_and_is_never_made_good() {
    let mut desk = Desk::new();
    let forwarder = Forwarder::start(&desk.console);
    let (mut brain, journal) = before_the_yes(&mut desk, &forwarder.options());
    desk.broker.tap();
    forwarder.wait_for_go();
    brain.process.kill();
    assert_eq!(journal.stored(), "sent");
    resume(&mut desk, "crashed", "unknown", &[]);
}

#[test]
fn a_drive_under_way_is_halted_and_not_repeated() {
    let mut desk = Desk::new();
    let (mut brain, journal) = before_the_yes(&mut desk, &[]);
    let stops = desk.board.requests("STOP").len();
    desk.on_drive(brain.process.pid(), Signal::KILL);
    desk.broker.tap();
    brain.process.finish().failure();
    wait_until("the broker to halt the car", || desk.board.requests("STOP").len() > stops);
    assert_eq!(journal.stored(), "sent");
    resume(&mut desk, "crashed", "unknown", &[FIRST]);
}

#[test]
fn a_drive_that_was_answered_but_not_observed_is_not_repeated() {
    let mut desk = Desk::new();
    let (mut brain, journal) = before_the_yes(&mut desk, &[]);
    journal.hang_before("observed");
    desk.broker.tap();
    journal.wait_for("replied");
    brain.process.kill();
    journal.mend();
    resume(&mut desk, "crashed", "unknown", &[FIRST]);
}

fn restart_broker(desk: &mut Desk) {
    desk.broker.process.kill();
    desk.broker = desk.console.broker();
    desk.wait_for_car();
}

#[test]
fn a_broker_that_dies_after_the_yes_leaves_nothing_for_the_next_to_send() {
    let mut desk = Desk::new();
    let forwarder = Forwarder::start(&desk.console);
    let (mut brain, _) = before_the_yes(&mut desk, &forwarder.options());
    desk.broker.tap();
    forwarder.wait_for_go();
    desk.broker.process.kill();
    brain.process.finish().failure();
    restart_broker(&mut desk);
    resume(&mut desk, "failed", "unknown", &[]);
}

#[test]
fn a_broker_that_dies_in_mid_drive_leaves_an_unknown_outcome() {
    let mut desk = Desk::new();
    let (mut brain, _) = before_the_yes(&mut desk, &[]);
    desk.on_drive(desk.broker.process.pid(), Signal::KILL);
    // Not `tap`, which would wait for the dead broker to show that it took it.
    desk.broker.play(end_to_end::keys::YES);
    let output = brain.process.finish().failure();
    assert!(output.contains("unknown"), "{output}");
    restart_broker(&mut desk);
    resume(&mut desk, "failed", "unknown", &[FIRST]);
}
