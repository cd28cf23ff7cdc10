use std::io;
use std::path::Path;

use interprocess::local_socket::tokio as socket;
use interprocess::local_socket::traits::tokio::Listener as _;

use super::Error;
use super::{address, address_of, checked, native};
use crate::{Endpoint, Home};

/// One end of a connection.
pub type AsyncStream = socket::Stream;

/// A bare connection to the broker, for a program that only passes bytes on.
pub async fn connect_async(endpoint: &Endpoint) -> Result<AsyncStream, Error> {
    let address = address_of(endpoint);
    checked(endpoint, &address, native::connect_async(&address).await)
}

/// The process at the other end, as the OS reports it. One in another container has none.
pub fn client_pid(stream: &AsyncStream) -> Option<u32> {
    native::client_pid(stream)
}

/// A server's end, which only its own user gets through.
#[derive(Debug)]
pub struct Listener(socket::Listener);

impl Listener {
    /// Listens for `home`, replacing a stale socket. The caller must be its only broker.
    pub fn bind(home: &Home) -> io::Result<Self> {
        native::listen(&address(home)).map(Self)
    }

    /// Listens on a socket or pipe that a person named. Only a stale socket is replaced.
    pub fn bind_at(address: &Path) -> io::Result<Self> {
        native::check_free(address)?;
        native::listen(address).map(Self)
    }

    /// The next client. Those of other users are hung up on.
    pub async fn accept(&self) -> io::Result<AsyncStream> {
        loop {
            let stream = self.0.accept().await?;
            if native::admits(&stream) {
                return Ok(stream);
            }
        }
    }
}
