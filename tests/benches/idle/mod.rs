//! What a broker costs while nothing happens.

use std::thread;
use std::time::Duration;

use end_to_end::{Console, Program, Running, Watch};

use crate::{cpu_time, resident_mb, time};

pub const IDLE: Duration = Duration::from_secs(30);

pub fn measure() {
    let (searching, listening) = (Console::new(), Console::new());
    let without_keys = Running::start(&mut searching.command(Program::Broker), "");
    let with_keys = listening.broker();
    let lit = Console::new();
    let lights = lit.root().join("lights");
    let with_lights = lit.broker_with(&[
        "--profile",
        "launchpad_mini_mk3",
        "--midi-raw-out",
        lights.to_str().unwrap(),
    ]);
    lit.relay(&lit.call("ls").pre_tool_use()).reply();
    assert!(searching.status().input.is_none(), "unplug the keyboard for this measurement");

    let brokers = [
        ("no keyboard", without_keys.pid()),
        ("a raw input", with_keys.process.pid()),
        ("lit pads", with_lights.process.pid()),
    ];
    let before = brokers.map(|(_, pid)| cpu_time(pid));
    let (elapsed, ()) = time(|| thread::sleep(IDLE));
    for ((case, pid), before) in brokers.into_iter().zip(before) {
        let percent = 100.0 * (cpu_time(pid) - before).as_secs_f64() / elapsed.as_secs_f64();
        println!("| idle broker with {case}: memory | {:.1} MB | | 15 MB |", resident_mb(pid));
        println!("| idle broker with {case}: CPU over {IDLE:?} | {percent:.4}% | | 0.1% |");
    }
}
