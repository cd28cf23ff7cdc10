//! A program under examination, which can neither hang `doctor` nor be left behind by it.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

const POLL: Duration = Duration::from_millis(10);

pub struct Child {
    process: process::Child,
    lines: Receiver<String>,
    deadline: Instant,
}

impl Child {
    /// Starts `command`, which gets `patience` for all that it has to say.
    pub fn start(command: &mut Command, patience: Duration) -> io::Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Self { process, lines, deadline: Instant::now() + patience })
    }

    pub fn send(&mut self, message: &Value) -> io::Result<()> {
        let input = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{message}\n").as_bytes())
    }

    /// The next line, or `None` at the end of the output. It calls `meanwhile` as it waits.
    pub fn line(&mut self, mut meanwhile: impl FnMut()) -> io::Result<Option<String>> {
        while Instant::now() < self.deadline {
            match self.lines.recv_timeout(POLL) {
                Ok(line) => return Ok(Some(line)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => meanwhile(),
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    /// Ends the input, and gives the rest of the output.
    pub fn finish(mut self, mut meanwhile: impl FnMut()) -> io::Result<Vec<String>> {
        self.process.stdin = None;
        std::iter::from_fn(|| self.line(&mut meanwhile).transpose()).collect()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_says_nothing_is_given_up_on() {
        let mut child = Child::start(&mut Command::new("cat"), POLL).unwrap();
        assert_eq!(child.line(|| ()).unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
