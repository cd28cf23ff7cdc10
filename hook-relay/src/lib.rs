//! The program that an agent's hooks run, once for each event. This library is internal.
//!
//! [`run`] is the whole of a call:
//!
//! 1. `options` reads the command line, and `failsafe` makes sure of a reply from then on.
//! 2. `payload` reads standard input, which the agent's dialect, in the `agents` crate, turns into
//!    an event.
//! 3. `decide` judges a tool call and asks the broker, through `link`. It is the same for every agent.
//!    `request` and `change` word the question. Before the call may run, `rescue` saves the files
//!    that it would destroy. Other events go to `session`, and news of hardware comes from `devices`.
//! 4. The dialect puts the reply in the agent's words.
//!
//! **No failure lets a call past.** And since an agent waits for the relay before every tool call,
//! it has no async runtime and no clap, and reaches agents only through `agents::DIALECTS`.

mod action;
mod allocator;
mod change;
mod decide;
mod devices;
mod failsafe;
mod link;
mod options;
mod payload;
mod questions;
mod request;
mod rescue;
mod session;

use std::io::{self, Write};

use agents::hook::{self, Event};

pub use allocator::Allocator;
use decide::Relay;
use options::Options;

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
        let _ = writeln!(io::stderr(), "hook-relay: {mistake}\n\n{}", agents::relay::help());
    }
    // Read even if it will not be used: an agent whose write breaks counts the hook as failed.
    let (payload, fault) = payload::read();
    if options.plugin_event.is_some_and(|event| options.dialect.is_set_up_for(&event)) {
        return;
    }
    let (dialect, event) = match (fault, hook::read(options.dialect, &payload), options.mistake) {
        // Cursor drops the arguments of a hook that it imports, which is no mistake of the person's.
        (None, heard, mistake) if mistake.is_none() || heard.0.name() != options.dialect.name() => {
            heard
        }
        (fault, _, mistake) => {
            hook::read_damaged(options.dialect, &payload, mistake.or(fault).unwrap_or_default())
        }
    };
    let relay = relay.speaking(dialect);
    // It can be many megabytes, and the wait for a key is long.
    drop(payload);
    let Some(moment) = event.moment() else {
        failsafe::expect(dialect, None);
        match event {
            Event::Turn(turn) if options.wake => relay.wake_on_news(turn.origin.session),
            Event::SessionStarted(turn) => {
                let (warning, devices) = (relay.start_session(turn), relay.devices_in_words());
                warning
                    .iter()
                    .for_each(|warning| _ = writeln!(io::stderr(), "hook-relay: {warning}"));
                failsafe::finish(dialect.at_start(warning.as_deref(), devices.as_deref()));
            }
            event => relay.notify(event),
        }
        return;
    };
    failsafe::expect(dialect, Some(moment));
    let (reply, call) = match &event {
        Event::Call(call) => (relay.decide(call), Some(&**call)),
        Event::Unreadable { cause, .. } => (relay.unreadable(cause), None),
        _ => return,
    };
    failsafe::finish(dialect.write(moment, &reply, call));
}
