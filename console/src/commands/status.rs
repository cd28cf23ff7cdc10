//! `status`: the broker's state, as a table or as JSON.

use anyhow::{Result, anyhow};
use protocol::client::Error;
use protocol::device::Lease;
use protocol::status::{Confirmation, Device, Grant};
use protocol::{RELEASE, Risk, Status};
use support::settings::Settings;
use support::{frozen, mask};

use crate::broker::Console;
use crate::output::{self, plain, say};
use crate::words;

/// A home has thousands. The broker lists those that matter first.
const DEVICES_SHOWN: usize = 25;

pub fn run(console: &Console, json: bool) -> Result<()> {
    let mut status = console.status().map_err(|error| with_what_the_disk_says(console, &error))?;
    // The broker masks the lists. It gives the front request whole, for the screen.
    status.front = status.front.as_ref().map(mask::request);
    if json {
        output::json(&serde_json::to_value(&status)?);
    } else {
        for (label, value) in rows(&status) {
            say!("{label:<9} {}", plain(&value));
        }
    }
    Ok(())
}

fn with_what_the_disk_says(console: &Console, error: &Error) -> anyhow::Error {
    let mut message = error.to_string();
    if console.is_latched_on_disk() {
        message += ". The emergency stop is latched on disk, so every call is denied";
    }
    if let Some(frozen) = console.frozen_in_words() {
        message += &format!(". {}", frozen.trim_end_matches('.'));
    }
    match Settings::load(&console.home) {
        Ok(_) => anyhow!(message),
        Err(mistake) => anyhow!("{message}. The settings are broken: {mistake}"),
    }
}

fn rows(status: &Status) -> Vec<(&'static str, String)> {
    let mut broker = format!("release {}, process {}", status.broker.release, status.broker.pid);
    if status.broker.release != RELEASE {
        broker += &format!("; this is {RELEASE}, so after an upgrade run `midi-console restart`");
    }
    let stop = match status.estop {
        true if status.inputs.is_empty() && status.buddy.is_some() => {
            "LATCHED; press A on the Buddy twice to clear it"
        }
        true => "LATCHED; hold a yes key to clear it",
        false => "clear",
    };
    let mut rows = vec![("Broker", broker), ("Stop", stop.to_owned())];
    rows.extend(frozen::by_session(status).into_iter().map(|line| ("Frozen", line)));
    rows.extend(frozen::ways_out(status.frozen_count).map(|line| ("", line)));
    rows.extend(frozen::left_running(status).into_iter().map(|line| ("Goes on", line)));
    rows.extend(status.off_until.map(|until| ("Off", words::off(until))));
    if status.paused {
        rows.push(("Keyboard", "paused; `midi-console resume` takes it back".to_owned()));
    } else if status.inputs.is_empty() {
        rows.push(("Keyboard", "none; plug one in, or run `midi-console`".to_owned()));
    }
    rows.extend(status.inputs.iter().map(|input| {
        let step = if input.needs_c { "; it takes no yes until you tap any C" } else { "" };
        ("Keyboard", words::input(input) + step)
    }));
    rows.extend(status.buddy.iter().map(|buddy| ("Buddy", words::buddy(buddy))));
    if status.queue.is_empty()
        && status.sessions.iter().all(|session| session.in_terminal.is_none())
    {
        rows.push(("Waiting", "nothing".to_owned()));
    }
    rows.extend(status.queue.iter().map(|waiting| {
        let gesture = if waiting.risk == Risk::Dangerous { "hold" } else { "tap" };
        let (id, agent, seconds) = (waiting.id, &waiting.origin.agent, waiting.time_left_ms / 1000);
        ("Waiting", format!("#{id} {agent} ({gesture}, {seconds} s left): {}", waiting.summary))
    }));
    rows.extend(status.sessions.iter().map(|session| {
        let (state, agent) = (words::session_state(status, session), &session.origin.agent);
        let last = session.in_terminal.as_ref().unwrap_or(&session.last_message);
        let mark = if last.is_empty() { "" } else { " · " };
        ("Session", format!("{state}, {agent} {}{mark}{last}", session.name()))
    }));
    let is_worrying =
        |device: &Device| device.stop.is_some_and(|stop| stop != Confirmation::Confirmed);
    let shown =
        status.devices.iter().filter(|device| is_worrying(device)).count().max(DEVICES_SHOWN);
    rows.extend(status.devices.iter().take(shown).flat_map(device_rows));
    if status.device_count > shown {
        rows.push(("Device", format!("and {} more", status.device_count - shown)));
    }
    let rules = status.sessions.iter().flat_map(|session| &session.grants);
    rows.extend(status.grants.iter().chain(rules).map(|given| ("Grant", grant(given))));
    rows.extend(status.leases.iter().map(|Lease { device, origin, .. }| {
        ("Lease", format!("{device} is held by {} {}", origin.agent, origin.session))
    }));
    rows.extend(status.watches.iter().map(|watch| {
        ("Watch", format!("#{} {}: {}", watch.id, watch.origin.agent, watch.summary))
    }));
    rows.extend(support::halting::left_off(status).map(|off| ("Off", off)));
    rows.extend(status.problems.iter().map(|problem| ("Problem", problem.clone())));
    rows
}

fn device_rows(listed: &Device) -> Vec<(&'static str, String)> {
    let mut rows = vec![("Device", words::device(listed))];
    if let Some(known) = &listed.vitals {
        rows.push(("", words::health(known)));
        rows.extend(known.position.iter().map(|position| ("", words::place(position))));
    }
    rows.extend(listed.jobs.iter().map(|job| ("", format!("job {}", words::job(job)))));
    rows
}

fn grant(Grant { id, origin, summary, time_left_ms, .. }: &Grant) -> String {
    let left = time_left_ms.map(|ms| format!(" ({} s left)", ms / 1000)).unwrap_or_default();
    format!("#{id} {}{left}: {summary}", origin.agent)
}
