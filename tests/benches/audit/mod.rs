//! A home with years of audit entries.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use end_to_end::{Console, Keys, Program, Watch};
use protocol::text::sha256_hex;
use serde_json::json;
use support::home::HomeFiles;

use crate::{median_ms, memory_mb, output, start, time};

const FEW: u64 = 10_000;
const MANY: u64 = 1_000_000;
const FILE_BYTES: usize = 64 * 1024 * 1024;
const STARTS: usize = 20;

pub fn measure() {
    let (empty, small, large) = (Console::new(), Console::new(), Console::new());
    fill(&small, FEW);
    let files = fill(&large, MANY);

    let starts = (0..STARTS).map(|_| (time_to_answer(&large), time_to_answer(&empty)));
    let (mut times, mut floors): (Vec<_>, Vec<_>) = starts.unzip();
    let (median, floor) = (median_ms(&mut times), median_ms(&mut floors));
    println!(
        "| broker's start with a million audit entries, median of {STARTS} | {median:.1} ms ({:.2}x) | with none: {floor:.1} ms | 100 ms |",
        median / floor
    );

    let (floor, _) = time(|| output(start(large.scrubbed("sha256sum").args(&files), "")));
    let (taken, memory) = time(|| peak_of_verifying(&large, MANY));
    let megabytes =
        files.iter().map(|file| fs::metadata(file).unwrap().len()).sum::<u64>() / 1_000_000;
    println!(
        "| `audit` on those {megabytes} MB in {} files | {taken:.1?} ({:.1}x) | `sha256sum`: {floor:.1?} | |",
        files.len(),
        taken.div_duration_f64(floor)
    );
    let floor = peak_of_verifying(&small, FEW);
    println!("| its peak memory | {memory:.1} MB | with {FEW} entries: {floor:.1} MB | flat |");
}

/// Repeats one real entry, chained and rotated as docs/reference/audit.md describes. Gives the files.
fn fill(console: &Console, entries: u64) -> Vec<PathBuf> {
    let mut broker = console.broker();
    let hook = console.relay(&console.call("cargo test --workspace").permission_request());
    broker.tap();
    hook.reply();
    drop(broker);

    let (home, newest) = (console.home().path(), console.home().audit_file());
    let real = fs::read_to_string(&newest).unwrap();
    let fields = &real[real.find(r#""time":"#).unwrap()..real.find(r#""prev":"#).unwrap()];
    let begin = || (BufWriter::new(File::create(&newest).unwrap()), 0);
    let ((mut file, mut length), mut files, mut hash) = (begin(), Vec::new(), "0".repeat(64));
    for seq in 1..=entries {
        let line = format!(r#"{{"v":1,"seq":{seq},{fields}"prev":"{hash}""#);
        hash = sha256_hex(line.as_bytes());
        let line = format!("{line},\"hash\":\"{hash}\"}}\n");
        file.write_all(line.as_bytes()).unwrap();
        length += line.len();
        if length >= FILE_BYTES {
            let older = home.join(format!("audit.{seq:010}.jsonl"));
            file.into_inner().unwrap().sync_all().unwrap();
            fs::rename(&newest, &older).unwrap();
            files.push(older);
            (file, length) = begin();
        }
    }
    file.into_inner().unwrap().sync_all().unwrap();
    let head = json!({"v": 1, "seq": entries, "hash": hash});
    fs::write(home.join("audit.head"), head.to_string()).unwrap();
    files.push(newest);
    files
}

fn time_to_answer(console: &Console) -> Duration {
    let mut command = console.command(Program::Broker);
    command.args(["--midi-raw", "-"]).stdin(Stdio::piped()).stderr(Stdio::null());
    let (taken, mut broker) = time(|| {
        let mut broker = command.spawn().unwrap();
        while console.try_status().is_err() {
            assert_eq!(broker.try_wait().unwrap(), None);
            thread::sleep(Duration::from_micros(100));
        }
        broker
    });
    broker.kill().and_then(|()| broker.wait()).unwrap();
    taken
}

fn peak_of_verifying(console: &Console, entries: u64) -> f64 {
    let audit = start(console.command(Program::Console).arg("audit"), "");
    let mut peak = 0.0;
    while let Some(so_far) = memory_mb(audit.id(), "VmHWM:") {
        peak = so_far;
        thread::sleep(Duration::from_millis(2));
    }
    assert!(output(audit).contains(&format!("intact: {entries} entries")));
    peak
}
