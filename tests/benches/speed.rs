//! The console's speed and weight, each beside a floor. `tests/bench` runs it on `./run`'s builds.

#[cfg(target_os = "linux")]
mod audit;
#[cfg(target_os = "linux")]
mod camera;
#[cfg(target_os = "linux")]
mod cues;
#[cfg(target_os = "linux")]
mod freeze;
#[cfg(all(feature = "rigs", target_os = "linux"))]
mod home;
#[cfg(target_os = "linux")]
mod idle;
mod mcp_start;
mod relay;
#[cfg(target_os = "linux")]
mod stop;
#[cfg(target_os = "linux")]
mod undo;

use std::fs;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// With arguments, only the parts that they name.
fn main() {
    let parts: &[(&str, fn())] = &[
        ("relay", relay::measure),
        #[cfg(target_os = "linux")]
        ("undo", undo::measure),
        ("mcp", mcp_start::measure),
        #[cfg(target_os = "linux")]
        ("idle", idle::measure),
        #[cfg(target_os = "linux")]
        ("audit", audit::measure),
        #[cfg(target_os = "linux")]
        ("cues", cues::measure),
        #[cfg(target_os = "linux")]
        ("stop", stop::measure),
        #[cfg(target_os = "linux")]
        ("freeze", freeze::measure),
        #[cfg(target_os = "linux")]
        ("mhs", camera::measure),
        #[cfg(all(feature = "rigs", target_os = "linux"))]
        ("mqtt", home::measure),
    ];
    let named = Vec::from_iter(std::env::args().skip(1).filter(|arg| !arg.starts_with('-')));
    let names = Vec::from_iter(parts.iter().map(|(name, _)| *name));
    assert!(named.iter().all(|name| names.contains(&name.as_str())), "name some of {names:?}");

    println!("| measure | figure | floor | target |\n|---|---|---|---|");
    for (name, measure) in parts {
        if named.is_empty() || named.iter().any(|wanted| wanted == name) {
            measure();
        }
    }
}

/// The harness's own helpers poll, which would blur the times.
fn start(command: &mut Command, payload: &str) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
    child
}

fn output(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn time<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

fn median_ms(times: &mut [Duration]) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// From the scheduler, in nanoseconds: the ticks in `/proc/PID/stat` are too coarse.
#[cfg(target_os = "linux")]
fn cpu_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let times = threads.map(|thread| {
        let figures = fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        Duration::from_nanos(figures.split(' ').next().unwrap().parse().unwrap())
    });
    times.sum()
}

fn resident_mb(pid: u32) -> f64 {
    memory_mb(pid, "VmRSS:").unwrap()
}

/// None once the process has ended.
fn memory_mb(pid: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(kib.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0 / 1e6)
}
