//! The child process that holds one link to a Buddy, so that a stuck driver delays nothing.
//!
//! It decides nothing. Each line of its input is a JSON string to be written to the Buddy, each
//! line of its output is a [`Report`], and it ends with its input or with the link.

mod bluetooth;
mod serial;

use std::convert::Infallible;
use std::io::{self, Write};
use std::thread;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use support::settings::Buddy;
use tokio::sync::{mpsc, oneshot};

use crate::machine::{LinkInfo, Transport};
use crate::os;

/// Far more than any line that it has reason to send.
const MAX_LINE: usize = 4096;

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Opened(LinkInfo),
    Line(String),
    Delivered,
    /// With the fix.
    Failed(String),
}

pub fn transport(link: &str) -> Transport {
    if link == Buddy::BLUETOOTH { Transport::Bluetooth } else { Transport::Serial }
}

pub fn run(link: &str, pinned: Option<&str>) -> Result<()> {
    os::keep_private();
    let (sender, outgoing) = mpsc::unbounded_channel();
    let (alive, input_ended) = oneshot::channel::<()>();
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        for message in lines.map_while(|line| serde_json::from_str(&line).ok()) {
            let _ = sender.send(message);
        }
        drop(alive);
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let mut connected = None;
        let serving = async {
            match transport(link) {
                Transport::Serial => serial::serve(link, Outgoing(outgoing)).await,
                Transport::Bluetooth => {
                    bluetooth::serve(pinned, Outgoing(outgoing), &mut connected).await
                }
            }
        };
        tokio::select! {
            Err(error) = serving => report(&Report::Failed(format!("{error:#}"))),
            _ = input_ended => {}
        }
        bluetooth::hang_up(connected).await;
    });
    Ok(())
}

fn report(report: &Report) {
    if let Ok(line) = serde_json::to_string(report) {
        // If the broker has gone, the input ends too.
        let _ = writeln!(io::stdout(), "{line}");
    }
}

/// What the broker wants written.
struct Outgoing(mpsc::UnboundedReceiver<String>);

impl Outgoing {
    /// Says that the link is open, and writes until that fails.
    async fn deliver(
        mut self,
        info: LinkInfo,
        mut write: impl AsyncFnMut(&[u8]) -> Result<()>,
    ) -> Result<Infallible> {
        let now = jiff::Timestamp::now();
        let offset = jiff::tz::TimeZone::system().to_offset(now);
        let time = [now.as_second(), offset.seconds().into()];
        // The first line break ends whatever an earlier link left half sent.
        write(format!("\n{}\n", serde_json::json!({ "time": time })).as_bytes()).await?;
        report(&Report::Opened(info));
        while let Some(message) = self.0.recv().await {
            write(message.as_bytes()).await?;
            report(&Report::Delivered);
        }
        std::future::pending().await
    }
}

/// Puts the Buddy's lines together. One that is too long is dropped whole.
#[derive(Default)]
struct Lines(Vec<u8>);

impl Lines {
    fn push(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        for &byte in bytes {
            if matches!(byte, b'\n' | b'\r') {
                let line = std::mem::take(&mut self.0);
                if (1..=MAX_LINE).contains(&line.len()) {
                    // The firmware cuts a long name in mid-character.
                    lines.push(String::from_utf8_lossy(&line).into_owned());
                }
            } else if self.0.len() <= MAX_LINE {
                self.0.push(byte);
            }
        }
        lines
    }

    fn pass_on(&mut self, bytes: &[u8]) {
        self.push(bytes).into_iter().for_each(|line| report(&Report::Line(line)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_joined_and_no_part_of_a_long_one_is_passed_on() {
        let mut lines = Lines::default();
        assert_eq!(lines.push(b"a\r\nb"), ["a"]);
        assert_eq!(lines.push(b"c\n"), ["bc"]);
        assert!(lines.push(&[b'x'; 3 * MAX_LINE]).is_empty());
        assert_eq!(lines.push(b"{}\nd\n"), ["d"]);
    }
}
