//! Reads what a board prints, for a bounded time and to a bounded size.

use std::io::{ErrorKind, Read};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use profiles::Board;
use protocol::text;
use serde::Serialize;
use support::mask;

use crate::Watch;

pub const MAX_BYTES: usize = 16 * 1024;
const MAX_CRASHES: usize = 8;
const GLANCE: Duration = Duration::from_millis(50);
const RESET_PULSE: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Default)]
pub struct Listening {
    pub baud: u32,
    pub time: Duration,
    /// Ends it early, with the line that holds this.
    pub until: Option<String>,
    /// Restarts the board first, where its adapter is wired for that.
    pub reset: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Log {
    pub log: String,
    /// `time`, `size`, `until`, `cancelled` or `unplugged`.
    pub ended_by: &'static str,
    pub crashes: Vec<Crash>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Crash {
    /// In the log, from 1.
    pub line: usize,
    pub marker: String,
    pub text: String,
}

/// The caller must hold the port's lock.
pub fn listen(port: &str, board: &Board, how: &Listening, watch: &dyn Watch) -> Result<Log> {
    let mut wire = serialport::new(port, how.baud).timeout(GLANCE).open().with_context(|| {
        let port = text::line(port, 300);
        format!("cannot open {port}; check that it is plugged in, and close any serial monitor")
    })?;
    // What waits there is from before. Some ports have no such lines, which is no fault.
    let _ = wire.clear(serialport::ClearBuffer::Input);
    super::announce_host(&mut *wire);
    // The lines cannot reset an RP2040, and it is silent while DTR is down.
    let can_reset = !matches!(board.chip, Some(profiles::Chip::Rp));
    if how.reset && can_reset && wire.write_data_terminal_ready(false).is_ok() {
        let _ = wire.write_request_to_send(true);
        thread::sleep(RESET_PULSE);
        let _ = wire.write_request_to_send(false);
    }
    Ok(read(&mut wire, &board.crash_markers, how, watch))
}

fn read(wire: &mut dyn Read, markers: &[String], how: &Listening, watch: &dyn Watch) -> Log {
    let (deadline, mut bytes) = (Instant::now() + how.time, Vec::new());
    let ended_by = loop {
        let mut buffer = [0; 1024];
        match wire.read(&mut buffer) {
            Ok(length @ 1..) => bytes.extend(&buffer[..length]),
            Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => {}
            _ => break "unplugged",
        }
        let so_far = String::from_utf8_lossy(&bytes);
        let after = how.until.as_ref().and_then(|until| so_far.split_once(until));
        match after {
            Some((_, rest)) if rest.contains('\n') => break "until",
            _ if bytes.len() >= MAX_BYTES => break "size",
            _ if watch.is_called_off() => break "cancelled",
            _ if Instant::now() >= deadline => break "time",
            _ => {}
        }
    };
    bytes.truncate(MAX_BYTES);
    let log = mask::secrets(&String::from_utf8_lossy(&bytes).replace("\r\n", "\n"));
    let crashes = log.lines().zip(1..).filter_map(|(words, line)| {
        let marker = markers.iter().find(|marker| words.contains(*marker))?.clone();
        Some(Crash { line, marker, text: text::line(words, 300) })
    });
    Log { crashes: crashes.take(MAX_CRASHES).collect(), log, ended_by }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    struct Patient;

    impl Watch for Patient {
        fn progress(&self, _: &str) {}

        fn is_called_off(&self) -> bool {
            false
        }
    }

    fn heard(mut wire: impl Read, until: Option<&str>) -> Log {
        let (time, until) = (Duration::from_secs(3600), until.map(String::from));
        let how = Listening { time, until, ..Listening::default() };
        read(&mut wire, &["Guru Meditation".into()], &how, &Patient)
    }

    #[test]
    fn a_crash_is_pointed_out_even_if_it_comes_in_pieces() {
        let log = heard(b"boot\xff\r\nGuru Medi".chain(&b"tation Error\r\n"[..]), None);
        assert_eq!(
            (&*log.log, log.ended_by),
            ("boot\u{fffd}\nGuru Meditation Error\n", "unplugged")
        );
        assert_eq!((log.crashes[0].line, &*log.crashes[0].text), (2, "Guru Meditation Error"));
    }

    #[test]
    fn a_flood_ends_at_the_size_limit_and_an_awaited_word_with_its_line() {
        let flood = heard(io::repeat(b'x'), None);
        assert_eq!((flood.log.len(), flood.ended_by), (MAX_BYTES, "size"));
        let awaited = heard(b"ready".chain(&b" 7\n"[..]).chain(io::repeat(b'x')), Some("ready"));
        assert_eq!((&*awaited.log, awaited.ended_by), ("ready 7\n", "until"));
    }

    #[test]
    fn a_secret_is_masked_and_a_backtrace_is_not() {
        let trace = "Backtrace: 0x400d1a2b:0x3ffb1f60 0x400e5c7d:0x3ffb1f80\n";
        let log = heard(format!("password=hunter2\n{trace}").as_bytes(), None);
        assert_eq!(log.log, format!("password=***\n{trace}"));
    }
}
