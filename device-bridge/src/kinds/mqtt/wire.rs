//! One open connection to the server.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::decoder::{Decoder, Incoming, Malformed};
use super::packet::Version;

/// So little at a time that a stop never waits long behind it.
const READ_BYTES: usize = 16 * 1024;

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

pub struct Wire {
    stream: Box<dyn Stream>,
    decoder: Decoder,
    unsent: Vec<u8>,
    scratch: Box<[u8]>,
}

impl Wire {
    pub fn new(stream: Box<dyn Stream>, version: Version) -> Self {
        let scratch = vec![0; READ_BYTES].into();
        Self { stream, decoder: Decoder::new(version), unsent: Vec::new(), scratch }
    }

    /// Writes what the socket takes now, and never waits. The rest leaves during
    /// [`Self::exchange`].
    pub async fn send(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        self.unsent.extend(bytes);
        poll_fn(|context| {
            let _ = self.poll_write(context)?;
            Poll::Ready(Ok(()))
        })
        .await
    }

    /// Writes what it can until some bytes come, and gives the packets that they complete, which
    /// may be none. Safe to cancel.
    pub async fn exchange(&mut self) -> io::Result<Vec<Incoming>> {
        poll_fn(|context| {
            let _ = self.poll_write(context)?;
            self.poll_read(context)
        })
        .await
    }

    fn poll_write(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.unsent))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => drop(self.unsent.drain(..written)),
            }
        }
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<io::Result<Vec<Incoming>>> {
        let mut read = ReadBuf::new(&mut self.scratch);
        ready!(Pin::new(&mut self.stream).poll_read(context, &mut read))?;
        if read.filled().is_empty() {
            return Poll::Ready(Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it hung up")));
        }
        self.decoder.feed(read.filled());
        let packets: Result<_, _> =
            std::iter::from_fn(|| self.decoder.next().transpose()).collect();
        Poll::Ready(packets.map_err(|Malformed| io::Error::other("what it sent is not MQTT")))
    }
}
