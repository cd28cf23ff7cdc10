//! The broker, which owns the keyboard. This library is internal: it may change at any time.
//!
//! `machine` decides everything, with no I/O. `engine` shares it between the threads that feed it
//! (`inputs`, `server`) and those that carry out what it decides (`storage`, `sound`, `notify`).

mod engine;
mod inputs;
mod machine;
mod midi_message;
mod options;
pub mod os;
mod outputs;
mod run;
mod server;
mod store;

pub use inputs::midi;
pub use options::{Cli, Options};
pub use outputs::sound::try_sound;
pub use run::run;
pub use store::audit;
