//! Printing for commands. Unlike `println!`, it survives a reader that leaves early, as `head` does.

use std::io::{self, Write};
use std::path::Path;

use protocol::text;
use serde_json::Value;

const MAX_MESSAGE: usize = 8 * 1024;

/// Prints a line.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), $($argument)*);
    }};
}
pub(crate) use say;

/// Prints `value` as one line of JSON, in which nothing acts on a terminal.
pub fn json(value: &Value) {
    say!("{}", text::json(&value.to_string()));
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "warning: {}", text::block(message, MAX_MESSAGE));
}

pub fn fail(error: &anyhow::Error) {
    let message = text::block(&format!("{error:#}"), MAX_MESSAGE);
    let _ = writeln!(io::stderr(), "midi-console: {message}");
}

/// Outside text, made safe for one line of a terminal.
pub fn plain(outside: &str) -> String {
    text::line(outside, MAX_MESSAGE)
}

pub fn path(path: &Path) -> String {
    plain(&path.to_string_lossy())
}
