//! Relays an agent's hooks to the broker. This library is internal and makes no promises.
//!
//! A dialect turns a payload into an event, one decision path turns the event into a reply, and
//! the dialect puts the reply in the agent's words.

mod allocator;
mod decide;
mod dialect;
mod event;
mod failsafe;
mod link;
mod options;
mod own_tools;
mod payload;
mod questions;

use std::io::{self, Write};

pub use allocator::Allocator;
use decide::Relay;
pub use dialect::{codex_runs_hook_for, snake_case};
use event::Event;
use options::Options;
pub use options::USAGE;

/// The plugin through which DSH runs the relay.
pub const DSH_PLUGIN: &str = include_str!("../plugins/dsh.mjs");

/// The plugin by which Hermes runs the relay.
pub const HERMES_PLUGIN: &str = include_str!("../plugins/hermes.py");

/// Handles one hook call. Some agents run the tool when a hook fails, so this always replies.
pub fn run() {
    let options = Options::parse(std::env::args_os().skip(1));
    if let Some(text) = options.information {
        let _ = writeln!(io::stdout(), "{text}");
        return;
    }
    let relay = Relay::new(&options);
    failsafe::arm(relay.clone());

    if let Some(mistake) = &options.mistake {
        let _ = writeln!(io::stderr(), "hook-relay: {mistake}\n\n{USAGE}");
    }
    let (payload, fault) = payload::read();
    if options.plugin_event.is_some_and(|event| options.dialect.is_set_up_for(&event)) {
        return;
    }
    let event = match options.mistake.or(fault) {
        None => dialect::read(options.dialect, &payload),
        Some(cause) => dialect::read_damaged(options.dialect, &payload, cause),
    };
    drop(payload);
    let Some(moment) = event.moment() else {
        failsafe::expect(None);
        if let Some(warning) = relay.notify(event) {
            let _ = writeln!(io::stderr(), "hook-relay: {warning}");
            failsafe::finish(options.dialect.warning(&warning));
        }
        return;
    };
    failsafe::expect(Some(moment));
    let (reply, call) = match &event {
        Event::Call(call) => (relay.decide(call), Some(&**call)),
        Event::Unreadable { cause, .. } => (relay.unreadable(cause), None),
        _ => return,
    };
    failsafe::finish(options.dialect.write(moment, &reply, call));
}
