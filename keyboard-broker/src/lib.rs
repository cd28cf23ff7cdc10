//! The broker: the one process that owns the keyboard, and so the only one that can say yes.
//! This library is internal. It exists so that the console can share the broker's options, its MIDI
//! ports and its audit log, and it may change at any time.
//!
//! ```text
//! inputs ─┐  events            effects  ┌─▶ outputs
//!         ├─────────▶ engine ───────────┤
//! server ─┘          (machine)          └─▶ server
//! ```
//!
//! # Code map
//!
//! Start at `machine`. A module imports only those above it in this list.
//!
//! | module | job |
//! |---|---|
//! | `options`, `os` | The command line, and the few calls that differ between systems. |
//! | `midi_message` | Turns MIDI bytes into messages. |
//! | `store` | The files: the audit log, the device policy, adoptions and budgets. |
//! | `processes` | Finds the processes that agents have started. |
//! | `machine` | Decides everything, with no I/O and no clock. |
//! | `engine` | Holds the machine behind a lock, gives it the time, and hands out its effects. |
//! | `inputs` | Reads the keyboard, a raw MIDI stream, a Buddy and the settings. |
//! | `outputs` | Writes to the disk, freezes processes, plays sounds and shows notifications. |
//! | `server` | Serves the socket. |
//! | `run` | Starts all of these, and ends them in order. |
//!
//! **Only `inputs` makes the events that can become a yes.** Nothing in `server` builds an
//! `Event::Midi` or an `Event::Buddy`.

mod engine;
mod inputs;
mod machine;
mod midi_message;
mod options;
pub mod os;
mod outputs;
mod processes;
mod run;
mod server;
mod store;

pub use inputs::midi;
pub use options::{Cli, Options};
pub use outputs::freezer::frozen_in;
pub use outputs::notify::try_notification;
pub use outputs::sound::try_sound;
pub use run::run;
pub use store::adoptions::Adoptions;
pub use store::audit;
