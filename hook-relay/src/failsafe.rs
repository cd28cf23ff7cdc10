//! Makes sure that the agent gets a reply, since some take a crashed or silent hook for consent.
//!
//! A panic, a lack of memory and a stall all end in [`give_up`], which replies as for a call that
//! cannot be read.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{panic, process, thread};

use agents::Dialect;
use agents::hook::{Moment, Reply};
use serde_json::Value;

use crate::decide::Relay;

/// The wait for a key ends at the relay's deadline. This leaves time to hear that from the broker.
const GRACE: Duration = Duration::from_secs(3);
/// How long the last look for a stop may take. It reads the disk, which may be what has stalled.
const LAST_LOOK: Duration = Duration::from_secs(2);
/// The exit status that blocks a call when no reply can be written.
const BLOCK: i32 = 2;

static RELAY: OnceLock<Relay> = OnceLock::new();
static EXPECTED: OnceLock<(&dyn Dialect, Option<Moment>)> = OnceLock::new();
static IS_GIVING_UP: AtomicBool = AtomicBool::new(false);

/// From now on the agent gets a reply, whatever goes wrong.
pub fn arm(relay: Relay) {
    let end = relay.deadline + GRACE;
    RELAY.get_or_init(|| relay);
    panic::set_hook(Box::new(|panic| {
        let _ = writeln!(io::stderr(), "hook-relay: {panic}");
        give_up("the relay failed; please report this");
    }));
    // A signal would not do, because a thread that waits for a dead disk handles none.
    let watchdog = thread::Builder::new().spawn(move || {
        thread::sleep(end.saturating_duration_since(Instant::now()));
        give_up("it ran out of time; a disk may have stalled");
    });
    if watchdog.is_err() {
        give_up("the system is out of threads or memory");
    }
}

/// Says which reply the agent waits for, if any. Until then, it is taken to be about to run a tool.
pub fn expect(dialect: &'static dyn Dialect, moment: Option<Moment>) {
    let _ = EXPECTED.set((dialect, moment));
}

/// Prints the reply, if there is one, and exits. Only the first thread to get here is heard.
pub fn finish(reply: Option<Value>) -> ! {
    let mut output = io::stdout().lock();
    if let Some(json) = reply {
        // If the agent has gone, nobody is left to tell.
        let _ = serde_json::to_writer(&mut output, &json);
        let _ = output.write_all(b"\n");
    }
    process::exit(0)
}

/// Replies that the call cannot be checked, because of `cause`.
pub fn give_up(cause: &'static str) -> ! {
    let moment = EXPECTED.get().map_or(Some(Moment::BeforeCall), |(_, moment)| *moment);
    let Some(moment) = moment else { process::exit(0) };
    let Some(relay) = RELAY.get().filter(|_| !IS_GIVING_UP.swap(true, Ordering::Relaxed)) else {
        let _ = writeln!(io::stderr(), "hook-relay: {cause}");
        process::exit(BLOCK);
    };
    let (sender, receiver) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || sender.send(relay.unreadable(cause)));
    // The agent's own prompt must not get the call while a stop may be latched.
    let reply = receiver.recv_timeout(LAST_LOOK).unwrap_or_else(|_| {
        Reply::Deny(format!("The MIDI console cannot check this call ({cause}). Tell the person."))
    });
    let dialect = EXPECTED.get().map_or(relay.dialect, |(dialect, _)| *dialect);
    finish(dialect.write(moment, &reply, None))
}

#[cfg(test)]
mod tests {
    use std::env;

    use super::*;
    use crate::options::Options;

    #[test]
    fn a_panic_asks_and_exits_with_success() {
        const CHILD: &str = "PANIC_WITH_HOME";
        if let Some(home) = env::var_os(CHILD) {
            arm(Relay::new(&Options::parse(["claude".into(), "--home".into(), home])));
            panic!("on purpose");
        }
        let home = tempfile::tempdir().unwrap();
        let mut child = process::Command::new(env::current_exe().unwrap());
        let output = child.arg("a_panic_asks").env(CHILD, home.path()).output().unwrap();
        assert!(output.status.success());
        assert!(String::from_utf8_lossy(&output.stdout).contains(r#""permissionDecision":"ask""#));
    }
}
