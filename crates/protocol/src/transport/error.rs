//! The error of every client.

use std::io;
use std::path::{Path, PathBuf};

use super::native::is_hang_up;
use crate::Refusal;

/// Why talking to the broker failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Nothing listens at this address.
    #[error("no broker is running at {}; start one with `midi-console`", .0.display())]
    NoBroker(PathBuf),
    /// The server at this address belongs to someone else.
    #[error("{} is served by another user; use a --home of your own", .0.display())]
    OtherUser(PathBuf),
    /// The broker hung up.
    #[error("the broker hung up; see `midi-console status`")]
    Closed,
    /// The broker is there but says nothing.
    #[error("the broker does not answer; try `midi-console restart`")]
    TimedOut,
    /// The broker said why it would not do this.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The broker's reply makes no sense to this release.
    #[error("the broker's reply was not understood; run `midi-console restart` after an upgrade")]
    Unexpected,
    /// The OS reported an error.
    #[error("cannot talk to the broker: {0}")]
    Io(io::Error),
}

impl Error {
    pub(crate) fn connecting(address: &Path, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
                Self::NoBroker(address.to_owned())
            }
            io::ErrorKind::PermissionDenied => Self::OtherUser(address.to_owned()),
            _ => error.into(),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Self::Closed,
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => Self::TimedOut,
            _ if is_hang_up(&error) => Self::Closed,
            _ => Self::Io(error),
        }
    }
}
