//! What saving files adds to a call.

use std::fs;
use std::time::Duration;

use end_to_end::{Console, Program};

use crate::{median_ms, output, start, time};

const CALLS: usize = 300;
const TREE_ROUNDS: usize = 3;

pub fn measure() {
    one_small_file();
    let [small, large] = [10_000, 100_000].map(many_files);
    println!("| ten times the files | {:.1} times as long | | about 10 |", large / small);
}

/// The time of the hook before the call. The one after it is not timed, and drops what was saved.
fn hook(console: &Console, command: &str) -> Duration {
    let (call, mut relay) = (console.call(command), console.command(Program::Relay));
    relay.arg("claude");
    let payload = call.pre_tool_use().to_string();
    let (taken, _) = time(|| output(start(&mut relay, &payload)));
    output(start(&mut relay, &call.post_tool_use().to_string()));
    taken
}

fn one_small_file() {
    let console = Console::new();
    let _broker = console.broker();
    fs::write(console.project().join("notes.md"), [b'a'; 2048]).unwrap();
    let rounds = (0..CALLS).map(|_| (hook(&console, "rm notes.md"), hook(&console, "wc notes.md")));
    let (mut saving, mut plain): (Vec<_>, Vec<_>) = rounds.unzip();
    let (saving, plain) = (median_ms(&mut saving), median_ms(&mut plain));
    println!(
        "| relay on a call that deletes one small file, median of {CALLS} | {saving:.2} ms (+{:.2}) | one that reads it: {plain:.2} ms | +3 ms |",
        saving - plain
    );
}

/// With no broker the relay saves at once, before it leaves the call to the agent's own prompt.
fn many_files(count: usize) -> f64 {
    let console = Console::new();
    for number in 0..count {
        let folder = console.project().join(format!("data/{}", number / 100));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(number.to_string()), "a").unwrap();
    }
    let rounds = (0..TREE_ROUNDS).map(|_| {
        let ours = hook(&console, "rm -rf data");
        console.run(&["undo", "forget", "--all"]).success();
        let (theirs, _) =
            time(|| output(start(console.scrubbed("/bin/cp").args(["-al", "data", "copy"]), "")));
        fs::remove_dir_all(console.project().join("copy")).unwrap();
        (ours, theirs)
    });
    let (mut ours, mut theirs): (Vec<_>, Vec<_>) = rounds.unzip();
    let (ours, theirs) = (median_ms(&mut ours), median_ms(&mut theirs));
    println!(
        "| relay on deleting {count} files, median of {TREE_ROUNDS} | {ours:.0} ms ({:.2}x) | `cp -al`: {theirs:.0} ms | 1.5x |",
        ours / theirs
    );
    ours
}
