//! Runs one program to its end, its timeout or a cancel.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, Result, bail, ensure};
use protocol::text;
use regex_lite::Regex;
use support::mask;
use tempfile::NamedTempFile;

use crate::os;

const POLL: Duration = Duration::from_millis(20);
/// A program that prints more is in a loop, and would fill the disk.
const MAX_OUTPUT_MIB: u64 = 64;
const MAX_LINE_BYTES: usize = 2000;
const SHOWN_LINE_BYTES: usize = 240;
const TAIL_BYTES: usize = 3000;

static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*[A-Za-z]").unwrap());

/// Whoever waits for a run.
pub trait Watch {
    /// A line that the program printed, short and safe to show.
    fn progress(&self, line: &str);
    /// Asked often during a compile, which ends once it is true.
    fn is_called_off(&self) -> bool;
}

#[derive(Debug)]
pub struct Finished {
    pub succeeded: bool,
    /// The end of its output, safe to show.
    pub tail: String,
}

pub struct Run<'a> {
    pub name: &'a str,
    pub timeout: Duration,
    pub may_be_called_off: bool,
    pub watch: &'a dyn Watch,
}

impl Run<'_> {
    /// Runs `command`, and gives `read` each line of its output.
    pub fn finish(&self, mut command: Command, mut read: impl FnMut(&str)) -> Result<Finished> {
        let name = self.name;
        let mut output = Output::attach(&mut command).context("cannot make a temporary file")?;
        os::own_group(&mut command);
        let child = command.stdin(Stdio::null()).spawn();
        let mut group = Group(child.with_context(|| format!("cannot start {name}; reinstall it"))?);

        let started = Instant::now();
        let mut tail = Tail::default();
        loop {
            let status = group.0.try_wait()?;
            let is_endless = output.file.metadata()?.len() > MAX_OUTPUT_MIB << 20;
            ensure!(
                !is_endless,
                "{name} printed over {MAX_OUTPUT_MIB} MiB; run it yourself to see why"
            );
            let is_drained = output.read_some(status.is_some(), |line| {
                read(line);
                // A compiler quotes any file that the code includes, such as a `.env`.
                let line = mask::secrets(line).replace('\t', "    ");
                let line = text::line(&line, SHOWN_LINE_BYTES);
                self.watch.progress(&line);
                tail.push(line);
            })?;
            if let Some(status) = status.filter(|_| is_drained) {
                return Ok(Finished { succeeded: status.success(), tail: tail.text() });
            }
            ensure!(
                !(self.may_be_called_off && self.watch.is_called_off()),
                "{name} was cancelled"
            );
            if started.elapsed() > self.timeout {
                bail!(
                    "{name} did not finish in {} s, and was ended; if it was downloading, run it \
                     once yourself, or else check the board and its cable. It printed:\n{}",
                    self.timeout.as_secs(),
                    tail.text()
                );
            }
            if is_drained {
                thread::sleep(POLL);
            }
        }
    }
}

/// Ends a program that is still running, and all that it started, however the run is left.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            os::end_group(&self.0);
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}

/// A file, because a pipe would kill its writer, halfway through a flash, if we died.
struct Output {
    file: File,
    line: Vec<u8>,
}

impl Output {
    fn attach(command: &mut Command) -> io::Result<Self> {
        // Its name goes when this returns, so nothing is left behind.
        let named = NamedTempFile::new()?;
        let writer = File::options().append(true).open(named.path())?;
        command.stdout(writer.try_clone()?).stderr(writer);
        Ok(Self { file: named.reopen()?, line: Vec::new() })
    }

    /// Reads a bounded amount, so that a flood delays no cancel. True if nothing was left.
    fn read_some(&mut self, has_ended: bool, mut each: impl FnMut(&str)) -> io::Result<bool> {
        let mut bytes = Vec::new();
        let is_drained = (&self.file).take(1 << 16).read_to_end(&mut bytes)? == 0;
        if is_drained && has_ended {
            bytes.push(b'\n');
        }
        for byte in bytes {
            // Progress bars redraw themselves after a carriage return.
            if byte == b'\n' || byte == b'\r' {
                let line = mem::take(&mut self.line);
                let line = String::from_utf8_lossy(&line);
                match COLOUR.replace_all(&line, "").trim_end() {
                    "" => {}
                    line => each(line),
                }
            } else if self.line.len() < MAX_LINE_BYTES {
                self.line.push(byte);
            } else if self.line.len() == MAX_LINE_BYTES {
                self.line.extend("[…]".bytes());
            }
        }
        Ok(is_drained)
    }
}

#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    bytes: usize,
    left_out: usize,
}

impl Tail {
    fn push(&mut self, line: String) {
        self.bytes += weight(&line);
        self.lines.push_back(line);
        while self.bytes > TAIL_BYTES {
            self.bytes -= self.lines.pop_front().map_or(self.bytes, |line| weight(&line));
            self.left_out += 1;
        }
    }

    fn text(&self) -> String {
        let mark = (self.left_out > 0).then(|| format!("[…{} lines left out…]", self.left_out));
        Vec::from_iter(mark.iter().chain(&self.lines).map(String::as_str)).join("\n")
    }
}

/// The bytes that `value` takes as JSON.
pub fn weight(value: &impl serde::Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.len())
}

#[cfg(all(test, unix))]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Calls the run off as soon as it has printed a line.
    #[derive(Default)]
    struct Impatient(RefCell<Vec<String>>);

    impl Watch for Impatient {
        fn progress(&self, line: &str) {
            self.0.borrow_mut().push(line.into());
        }

        fn is_called_off(&self) -> bool {
            !self.0.borrow().is_empty()
        }
    }

    fn run(script: &str, seconds: u64, may_be_called_off: bool) -> (Result<Finished>, Vec<String>) {
        let (watch, mut command) = (Impatient::default(), Command::new("sh"));
        command.args(["-c", script]);
        let timeout = Duration::from_secs(seconds);
        let result =
            Run { name: "sh", timeout, may_be_called_off, watch: &watch }.finish(command, |_| {});
        (result, watch.0.take())
    }

    #[test]
    fn a_cancel_or_a_timeout_ends_the_grandchildren_too() {
        for (seconds, cancels, said) in
            [(90, true, "cancelled"), (2, false, "did not finish in 2 s")]
        {
            let (result, lines) = run("sleep 300 & echo $!; wait", seconds, cancels);
            assert!(result.unwrap_err().to_string().contains(said));
            let started = Instant::now();
            loop {
                let state = Command::new("ps").args(["-o", "stat=", "-p", &lines[0]]).output();
                if matches!(state.unwrap().stdout.trim_ascii().first(), None | Some(b'Z')) {
                    break;
                }
                assert!(started.elapsed().as_secs() < 60, "the grandchild lives on");
                thread::sleep(POLL);
            }
        }
    }

    #[test]
    fn both_streams_come_as_plain_lines_and_input_is_empty() {
        let script =
            r"printf '1%%\r2%%\n'; cat; printf '\033[31mred\033[0m\007\n' >&2; printf end; exit 3";
        let (result, lines) = run(script, 90, false);
        assert_eq!(lines, ["1%", "2%", r"red\u{7}", "end"]);
        assert!(!result.unwrap().succeeded);
    }

    #[test]
    fn endless_output_ends_the_run() {
        let error = run("exec cat /dev/zero", 90, false).0.unwrap_err().to_string();
        assert!(error.contains("printed over 64 MiB"), "{error}");
    }

    #[test]
    fn a_quoted_secret_is_masked_in_the_progress_and_the_tail() {
        let (result, lines) = run("echo '    1 | API_KEY=hunter2hunter2'", 90, false);
        assert_eq!([&lines[0], &result.unwrap().tail], ["    1 | API_KEY=***"; 2]);
    }
}
