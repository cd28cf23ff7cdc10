//! The relay, which an agent waits for at every tool call.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use end_to_end::keys::YES;
use end_to_end::{Console, Keys, Program, Reply, Watch};
use protocol::gestures::QUIET;
use protocol::status::Phase;

use crate::{median_ms, output, start, time};

const WARM_UP_CALLS: usize = 50;
const CALLS: usize = 1000;
const APPROVALS: usize = 40;
const ORDINARY_COMMANDS: [&str; 5] = [
    "cargo test --workspace 2>&1 | tail -n 20",
    "git status --short && git diff --stat",
    "grep -rn 'fn main' src | head",
    "mkdir -p out && sed -n 1,40p README.md > out/top.md",
    "python3 -m pytest tests/test_api.py -x -q",
];
const LONG_RUNS: usize = 9;

pub fn measure() {
    normal_call();
    #[cfg(target_os = "linux")]
    beside_a_peer();
    long_commands();
    release_to_exit();
}

fn normal_call() {
    let console = Console::new();
    let _broker = console.broker();
    // An absolute path, as the relay has: a search of PATH would make the floor slower.
    let mut cat = console.scrubbed(if cfg!(unix) { "/bin/cat" } else { "cat" });
    let (relay, cat) = alternate(&console, CALLS, &mut cat, str::to_owned);
    println!(
        "| relay on a normal call, median of {CALLS} | {relay:.2} ms ({:.2}x) | `cat`: {cat:.2} ms | 1.2x |",
        relay / cat
    );
}

/// Its own rounds, since starting Node would push `cat` and the relay out of the caches.
#[cfg(target_os = "linux")]
fn beside_a_peer() {
    const CALLS: usize = 200;
    let console = Console::new();
    let _broker = console.broker();
    let path = |name| std::env::var_os(name).expect("tests/bench installs cc-safety-net");
    let mut peer = console.scrubbed(path("MIDI_CONSOLE_RIG_NODE"));
    peer.arg(path("MIDI_CONSOLE_RIG_SAFETY_NET")).args(["hook", "--coding-cli"]);
    // Or its silence below might mean that it reads nothing.
    let reset = console.call("git reset --hard").pre_tool_use().to_string();
    assert_eq!(Reply::parse(&output(start(&mut peer, &reset))).decision(), Some("deny"));

    let (relay, peer) = alternate(&console, CALLS, &mut peer, |_| String::new());
    println!(
        "| relay beside a peer, median of {CALLS} | {relay:.2} ms (1/{:.0}) | `cc-safety-net`: {peer:.1} ms | |",
        peer / relay
    );
}

/// The median times of the relay and of `other`, which take turns on the same payloads.
fn alternate(
    console: &Console,
    calls: usize,
    other: &mut Command,
    its_reply: fn(&str) -> String,
) -> (f64, f64) {
    let mut relay = relay(console);
    let rounds = ORDINARY_COMMANDS.iter().cycle().take(WARM_UP_CALLS + calls).map(|command| {
        let payload = console.call(command).pre_tool_use().to_string();
        let (relay_time, reply) = time(|| output(start(&mut relay, &payload)));
        let (other_time, other_reply) = time(|| output(start(other, &payload)));
        assert_eq!((reply, other_reply), (String::new(), its_reply(&payload)));
        (relay_time, other_time)
    });
    let (mut ours, mut theirs): (Vec<_>, Vec<_>) = rounds.unzip();
    (median_ms(&mut ours[WARM_UP_CALLS..]), median_ms(&mut theirs[WARM_UP_CALLS..]))
}

/// Time should grow in step with length. With no broker, a danger gets `ask` at once.
fn long_commands() {
    let console = Console::new();
    let mut relay = relay(&console);
    let shapes = [
        ("a heredoc", "cat > notes.md <<'END'\n", "some text to keep\n", "END"),
        ("a list of commands", "", "ls -l src/module && echo 'one more' | wc -c\n", ""),
    ];
    for (shape, start, unit, end) in shapes {
        let figures = [10, 100, 1000].map(|kib| {
            let command = format!("{start}{}{end}", unit.repeat(kib * 1024 / unit.len()));
            let payload = console.call(&command).pre_tool_use().to_string();
            let run = |_| time(|| output(crate::start(&mut relay, &payload)));
            let (mut times, replies): (Vec<_>, Vec<_>) = (0..LONG_RUNS).map(run).unzip();
            let gave_up = if replies[0].is_empty() { "" } else { " (a hold)" };
            format!("{:.1}{gave_up}", median_ms(&mut times))
        });
        println!(
            "| relay on {shape} of 10, 100 and 1,000 KiB | {} ms | | in step |",
            figures.join(", ")
        );
    }
}

fn release_to_exit() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut relay = relay(&console);
    let mut floor_file = File::create(console.home().path().join("floor")).unwrap();

    let (mut times, mut floor_times) = (Vec::new(), Vec::new());
    for _ in 0..APPROVALS {
        let hook =
            start(&mut relay, &console.call("touch marker").permission_request().to_string());
        broker.wait_for_phase(Phase::Ready);
        broker.down(YES);
        broker.wait_for_phase(Phase::Release);
        let (taken, reply) = time(|| {
            broker.up(YES);
            output(hook)
        });
        assert_eq!(Reply::parse(&reply).decision(), Some("allow"));
        times.push(taken.saturating_sub(QUIET));

        let entry = console.audit().last().unwrap().to_string();
        let write = || floor_file.write_all(entry.as_bytes()).and_then(|()| floor_file.sync_all());
        let (taken, written) = time(write);
        written.unwrap();
        floor_times.push(taken);
    }
    let (median, floor) = (median_ms(&mut times), median_ms(&mut floor_times));
    let worst = times.iter().max().unwrap().as_secs_f64() * 1e3;
    println!(
        "| key release to the relay's exit, less the {QUIET:?} of quiet, median of {APPROVALS} | {median:.2} ms (worst {worst:.2}) | write and fsync: {floor:.2} ms | 15 ms |"
    );
}

fn relay(console: &Console) -> Command {
    let mut relay = console.scrubbed(Program::Relay.path());
    relay.arg("claude").arg("--home").arg(console.home().path());
    relay
}
