//! What the programs of midi-agent-console share, apart from the socket. It is internal, and may
//! change in any release.
//!
//! | job | modules |
//! |---|---|
//! | the person's files | [`home`], [`settings`], [`off`], [`text_file`], [`diff`] |
//! | starting programs, and keeping them single | [`launch`], [`environment`], [`run_record`], [`file_lock`], [`log`], `daemon` |
//! | naming a device, and getting a bridge for it | [`bridges`], [`port_lock`] |
//! | waiting for an order's result, or for a status | [`wait`] |
//! | stopping | [`latch`], [`marker`], [`halting`], [`process`], [`frozen`] |
//! | keeping secrets out of what is shown | [`mask`] |
//! | man pages and completions | `usage` |

pub mod bridges;
#[cfg(feature = "tokio")]
pub mod daemon;
pub mod diff;
pub mod environment;
pub mod file_lock;
pub mod frozen;
pub mod halting;
pub mod home;
pub mod latch;
pub mod launch;
pub mod log;
pub mod marker;
pub mod mask;
pub mod off;
mod os;
pub mod port_lock;
pub mod process;
pub mod run_record;
pub mod settings;
pub mod text_file;
#[cfg(feature = "clap")]
pub mod usage;
pub mod wait;
