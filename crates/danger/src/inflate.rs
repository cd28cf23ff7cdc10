//! Reads compressed data, as git's objects and gzip files hold it.

use std::io::{self, BufRead, ErrorKind, Read};

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush};

pub struct Inflated<R> {
    source: R,
    state: Box<InflateState>,
}

impl<R: BufRead> Inflated<R> {
    pub fn zlib(source: R) -> Self {
        Self { source, state: InflateState::new_boxed(DataFormat::Zlib) }
    }
}

impl<R: BufRead> Read for Inflated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let step = inflate(&mut self.state, self.source.fill_buf()?, buffer, MZFlush::None);
            self.source.consume(step.bytes_consumed);
            if step.bytes_written > 0 {
                return Ok(step.bytes_written);
            }
            step.status.map_err(|_| ErrorKind::InvalidData)?;
            if step.bytes_consumed == 0 {
                return Ok(0);
            }
        }
    }
}
