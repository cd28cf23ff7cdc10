//! The process that holds a Buddy's link, and the private pipe to it.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::link::Report;
use crate::os;

/// Time for it to hang up, without which Bluetooth stays connected.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

/// Ends when dropped.
pub(super) struct LinkProcess {
    process: Child,
    pipe: Option<Box<dyn Write>>,
}

impl LinkProcess {
    /// `hear` gets each of its reports, of which the last is a failure.
    pub fn start(
        link: &str,
        pinned: Option<&str>,
        hear: impl Fn(Report) + Send + 'static,
    ) -> io::Result<Self> {
        let ((its_input, pipe), (reports, its_output)) = (os::private_pipe()?, os::private_pipe()?);
        let mut command = os::own_program()?;
        command.arg(format!("--buddy-link={link}"));
        command.args(pinned.map(|pinned| format!("--buddy-pinned={pinned}")));
        // Whoever set this could stand in for BlueZ.
        command.env_remove("DBUS_SYSTEM_BUS_ADDRESS");
        let process =
            command.stdin(its_input).stdout(its_output).stderr(Stdio::inherit()).spawn()?;
        thread::spawn(move || {
            let lines = BufReader::new(reports).lines().map_while(Result::ok);
            lines.map_while(|line| serde_json::from_str(&line).ok()).for_each(&hear);
            hear(Report::Failed("the process for the Buddy's link ended; starting another".into()));
        });
        Ok(Self { process, pipe: Some(Box::new(pipe)) })
    }

    /// This cannot block: the pipe holds far more than the one message that may be under way.
    pub fn send(&mut self, lines: &str) {
        if let Some(pipe) = &mut self.pipe {
            // If it has gone, its reports say so.
            let _ = pipe.write_all(format!("{}\n", serde_json::Value::from(lines)).as_bytes());
        }
    }
}

impl Drop for LinkProcess {
    fn drop(&mut self) {
        self.pipe = None;
        let deadline = Instant::now() + GRACE;
        while matches!(self.process.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
