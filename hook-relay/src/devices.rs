//! Tells a session of its hardware. A model reads these texts, so they hold only ids and our own words.

use std::io::{self, Write};
use std::process;
use std::time::Instant;

use protocol::device::{Page, Search};
use protocol::{ClientMessage, ServerMessage};

use crate::decide::Relay;

const MOST_NAMED: usize = 12;
/// The exit status on which Claude Code wakes the model, and shows it what the hook printed.
const WAKE: i32 = 2;

impl Relay {
    /// A few lines for a session that starts while devices are connected.
    pub fn devices_in_words(&self) -> Option<String> {
        let search = ClientMessage::Devices(Search::default().with_limit(MOST_NAMED));
        let Page { devices, total, .. } = self.exchange(&search).ok()?.into_page().ok()?;
        let ids = Vec::from_iter(devices.iter().map(|device| device.id.as_str())).join(", ");
        let more = if total > MOST_NAMED {
            format!(", and {} more", total - MOST_NAMED)
        } else {
            String::new()
        };
        (total > 0).then(|| {
            format!(
                "Devices behind the MIDI console: {ids}{more}.\nUse its MCP tools for them: list_devices first, \
                 run_steps for several calls on one gesture, and watch_device to hear of a change."
            )
        })
    }

    /// Waits for the end of one of the session's jobs or watches. With none running, it returns at once.
    pub fn wake_on_news(&self, session: String) {
        let news = self.connect().and_then(|mut broker| {
            broker.send(&ClientMessage::AwaitNews { session })?;
            broker.receive(self.deadline.saturating_duration_since(Instant::now()))
        });
        if let Ok(ServerMessage::News { ended }) = news
            && !ended.is_empty()
        {
            ended.iter().for_each(|news| _ = writeln!(io::stderr(), "MIDI console: {news}"));
            process::exit(WAKE);
        }
    }
}
