//! The local socket: a Unix socket in the home folder, or a named pipe on Windows.

#[cfg(feature = "tokio")]
mod asynchronous;
mod error;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;
#[cfg(windows)]
pub mod windows_user;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::local_socket::Stream;
use interprocess::local_socket::traits::StreamCommon;

use crate::{Endpoint, Home};

#[cfg(feature = "tokio")]
pub use asynchronous::{AsyncStream, Listener, client_pid, connect_async};
pub use error::Error;
pub(crate) use native::TimedStream;

/// A broker whose backlog is full must not hold up a client for ever.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// The socket's path, or the pipe's name, for the broker of `home`.
pub fn address(home: &Home) -> PathBuf {
    native::address(home)
}

/// The process id of the broker of `home`, as the OS reports it.
pub fn broker_pid(home: &Home) -> Result<u32, Error> {
    Ok(native::peer_pid(&connect(&Endpoint::Local(home.clone()))?)?)
}

pub(crate) fn connect(endpoint: &Endpoint) -> Result<Stream, Error> {
    let address = address_of(endpoint);
    checked(endpoint, &address, native::connect(&address))
}

fn address_of(endpoint: &Endpoint) -> PathBuf {
    match endpoint {
        Endpoint::Local(home) => address(home),
        Endpoint::Forwarded(path) => path.clone(),
    }
}

/// A new connection, before anything is sent on it, if its server can be trusted.
fn checked<S: StreamCommon>(
    endpoint: &Endpoint,
    address: &Path,
    stream: io::Result<S>,
) -> Result<S, Error> {
    let stream = stream.map_err(|error| Error::connecting(address, error))?;
    match endpoint {
        Endpoint::Local(_) if !native::is_same_user(stream.peer_creds()?)? => {
            Err(Error::OtherUser(address.to_owned()))
        }
        _ => Ok(stream),
    }
}

/// Pipes share one namespace and are short, so a home's pipe is named by a hash of its path.
#[cfg(any(windows, test))]
fn pipe_name(home: &Path) -> PathBuf {
    let hash = crate::text::sha256_hex(home.to_string_lossy().to_lowercase().as_bytes());
    format!(r"\\.\pipe\midi-console-{}", &hash[..32]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_home_has_one_short_pipe_name_in_any_letter_case() {
        let name = |home: &str| pipe_name(Path::new(home)).into_os_string().into_string().unwrap();
        assert_eq!(name(r"C:\Users\Zoë Ng\console"), name(r"c:\USERS\ZOË NG\Console"));
        assert_ne!(name(r"C:\a"), name(r"C:\b"));
        let long = name(&"名".repeat(500));
        assert!(long.is_ascii() && long.len() < 256 && long.starts_with(r"\\.\pipe\"));
    }
}
