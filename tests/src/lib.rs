//! Runs the real programs in throw-away folders. Every helper panics with what it saw.
//!
//! ```no_run
//! use end_to_end::{Console, Keys};
//!
//! let console = Console::new();
//! let mut broker = console.broker();
//! let hook = console.relay(&console.call("touch marker").permission_request());
//! broker.tap();
//! assert_eq!(hook.reply().decision(), Some("allow"));
//! ```

#[cfg(target_os = "linux")]
mod board;
mod broker;
#[cfg(target_os = "linux")]
pub mod buddy;
#[cfg(target_os = "linux")]
pub mod certificates;
mod chat_server;
mod console;
pub mod freezing;
mod http;
pub mod keys;
pub mod mcp;
pub mod orders;
pub mod process;
mod programs;
#[cfg(target_os = "linux")]
pub mod pty;
mod relay;
#[cfg(all(feature = "rigs", target_os = "linux"))]
pub mod rigs;
pub mod rosbridge;
pub mod snapshot;
#[cfg(target_os = "linux")]
pub mod speaker;
#[cfg(unix)]
mod tmux;
mod wait;

#[cfg(target_os = "linux")]
pub use board::PtyBoard;
pub use broker::Broker;
pub use chat_server::{ChatReply, ChatServer};
pub use console::{Asked, Console};
pub use http::HttpRequest;
pub use keys::{Keys, Watch};
pub use process::{Finished, Running};
pub use programs::Program;
pub use relay::{ClaudeCall, Hook, Reply};
#[cfg(unix)]
pub use tmux::Tmux;
pub use wait::{PATIENCE, wait_for, wait_until};

/// Has rustdoc compile the manual's samples of this library.
#[cfg(all(doctest, feature = "rigs", target_os = "linux"))]
#[doc = include_str!("../../docs/contributing/testing.md")]
#[doc = include_str!("../../docs/contributing/rigs.md")]
struct Manual;
