//! From the chord to the last of 50 processes frozen, among 1,000 others, beside `kill -STOP`.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use end_to_end::freezing::StandIn;
use end_to_end::keys::{SLAP, note_off, note_on};
use end_to_end::{Console, Keys, Watch, wait_for, wait_until};

use super::stop::{CALM, median_and_p99};

const COMMANDS: usize = 50;
const OTHERS: usize = 1000;
const ROUNDS: usize = 15;

pub fn measure() {
    assert!(std::env::var_os("IN_PID_NAMESPACE").is_some(), "freezing needs a PID namespace");
    let console = Console::new();
    let mut broker = console.broker();
    let mut agent = StandIn::start(&console, "claude");
    // After the agent, so that each could be a stray of its session, and has to be read.
    let mut others =
        Vec::from_iter((0..OTHERS).map(|_| Command::new("sleep").arg("1h").spawn().unwrap()));
    agent.shell(&format!("for _ in {{2..{COMMANDS}}}; do sleep 1h & echo $!; done >draft; echo $$ >>draft; mv draft pids; wait"));
    let pids = wait_for("the commands", || fs::read_to_string(console.project().join("pids")));
    let pids = Vec::from_iter(pids.lines());

    let (mut times, mut floor) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let kill = |signal| {
            assert!(Command::new("kill").arg(signal).args(&pids).status().unwrap().success())
        };
        floor.push(until_frozen(&pids, || kill("-STOP")));
        kill("-CONT");
        broker.send([note_on(SLAP[0]), note_on(SLAP[1])].as_flattened());
        times.push(until_frozen(&pids, || broker.down(SLAP[2])));
        broker.send(SLAP.map(note_off).as_flattened());
        broker.wait_for("the list", |status| status.frozen_count == COMMANDS);
        broker.hold();
    }
    others.iter_mut().for_each(|other| drop((other.kill(), other.wait())));
    let ((median, slowest), (floor, _)) = (median_and_p99(&mut times), median_and_p99(&mut floor));
    println!(
        "| the chord to the last of {COMMANDS} processes frozen, among {OTHERS} others: median and slowest of {ROUNDS} | {median:.1} ms ({:.1}x) and {slowest:.1} ms | `kill -STOP`: {floor:.1} ms | 20 ms |",
        median / floor
    );
}

fn until_frozen(pids: &[&str], freeze: impl FnOnce()) -> Duration {
    let is_frozen =
        |pid: &&str| fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ");
    wait_until("every process to run", || !pids.iter().any(is_frozen));
    thread::sleep(CALM);
    let start = Instant::now();
    freeze();
    for pid in pids {
        while !is_frozen(pid) {
            thread::sleep(Duration::from_micros(100));
        }
    }
    start.elapsed()
}
