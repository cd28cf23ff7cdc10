//! macOS: only an app bundle may post a notification, so `osascript` does it for us.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::Notice;

/// The texts are its arguments, and never part of it.
const SCRIPT: &str = "on run argv
display notification (item 2 of argv) with title (item 1 of argv)
end run";

#[derive(Default)]
pub struct Desktop {}

impl Desktop {
    pub fn show(&mut self, notice: &Notice) -> Result<()> {
        let output = Command::new("/usr/bin/osascript")
            .args(["-e", SCRIPT, "--", &notice.title, &notice.body])
            .stdin(Stdio::null())
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    }

    /// `osascript` cannot.
    pub fn withdraw(&mut self) {}
}
