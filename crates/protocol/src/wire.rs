//! One JSON object a line.

use std::io::{self, BufRead};

use serde::Serialize;

/// The most bytes in a message, its newline included.
pub const MAX_MESSAGE: usize = 1024 * 1024;

/// `message` as a line.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    if line.len() > MAX_MESSAGE {
        return Err(too_long());
    }
    Ok(line)
}

/// Gathers one line at a time. A read that times out or is cancelled loses nothing.
#[derive(Debug, Default)]
pub struct LineBuffer(Vec<u8>);

impl LineBuffer {
    /// The next line, or `None` once the peer has hung up.
    pub fn read(&mut self, source: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
        io::Read::take(source, self.room()).read_until(b'\n', &mut self.0)?;
        self.finish()
    }

    /// As [`LineBuffer::read`].
    #[cfg(feature = "tokio")]
    pub async fn read_async(
        &mut self,
        source: &mut (impl tokio::io::AsyncBufRead + Unpin),
    ) -> io::Result<Option<Vec<u8>>> {
        use tokio::io::{AsyncBufReadExt, AsyncReadExt};
        source.take(self.room()).read_until(b'\n', &mut self.0).await?;
        self.finish()
    }

    fn room(&self) -> u64 {
        (MAX_MESSAGE - self.0.len()) as u64
    }

    fn finish(&mut self) -> io::Result<Option<Vec<u8>>> {
        let line = std::mem::take(&mut self.0);
        match line.last() {
            Some(b'\n') => Ok(Some(line)),
            _ if line.len() == MAX_MESSAGE => Err(too_long()),
            _ => Ok(None),
        }
    }
}

fn too_long() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "a message is over 1 MiB; send an excerpt and a hash",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_cut_off_by_a_hang_up_is_not_a_message() {
        let (mut lines, mut source) = (LineBuffer::default(), &b"{}\n{\"outcome\":\"yes\"}"[..]);
        assert_eq!(lines.read(&mut source).unwrap().unwrap(), b"{}\n");
        assert_eq!(lines.read(&mut source).unwrap(), None);
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut source = io::BufReader::new(io::repeat(b'x'));
        assert!(LineBuffer::default().read(&mut source).unwrap_err().to_string().contains("1 MiB"));
    }
}
