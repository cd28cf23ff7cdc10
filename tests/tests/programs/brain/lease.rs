//! One brain to a device.

use end_to_end::{ChatServer, Watch, orders};
use protocol::device::{JobStatus, Reason};
use rustix::process::Signal;

use super::desk::{Desk, send};
use super::{drive, finish, only_run, plan, runs, text};

#[test]
fn others_can_only_read_the_device_until_the_run_ends() {
    let mut desk = Desk::new();
    let mut first = desk.begin(&[], [drive(50, 100), finish()]);
    desk.wait_for_question("drive");
    let run = only_run(&desk.console);
    assert_eq!((text(&run["status"]), run["resumable"].as_bool()), ("running", Some(false)));
    let fence = desk.broker.status().leases[0].fence;

    let model = ChatServer::play([plan()]);
    let refusal = desk.start(&model, &[]).finish().failure();
    assert!(refusal.contains(text(&run["id"])), "it names the holder: {refusal}");
    assert!(model.requests().is_empty());
    let order = |line| orders::result(orders::send(&desk.console, line));
    assert_eq!(order("DRIVE 60 60 100").reason, Some(Reason::Busy));
    assert_eq!(order("STATE").status, JobStatus::Done);

    // The refused brain has not halted the device, which would have ended this run.
    desk.approve("drive");
    first.process.finish().success();
    assert_eq!(runs(&desk.console, &[text(&run["id"])])["status"], "done");
    assert_eq!(desk.drives(), ["DRIVE 50 50 100"]);

    let _next = desk.start(&model, &[]);
    desk.wait_for_question("plan");
    assert!(desk.broker.status().leases[0].fence > fence);
}

#[test]
fn a_frozen_brain_loses_its_lease_and_sends_nothing_when_it_wakes() {
    let mut desk = Desk::new();
    let mut brain = desk.begin(&[], [drive(50, 100), drive(60, 100), finish()]);
    desk.wait_for_question("drive");
    send(brain.process.pid(), Signal::STOP);
    desk.broker.wait_for("the lease to run out", |it| it.leases.is_empty() && it.queue.is_empty());

    send(brain.process.pid(), Signal::CONT);
    let output = brain.process.finish().failure();
    assert!(output.contains("lease"), "{output}");
    assert_eq!(brain.model.requests().len(), 2);
    assert_eq!(desk.drives(), [""; 0]);
}
