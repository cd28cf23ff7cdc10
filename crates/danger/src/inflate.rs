//! Reads compressed data, as git's objects and gzip files hold it.

use std::io::{self, BufRead, ErrorKind, Read};

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush};

const MAX_GZIP_NAME: u64 = 64 * 1024;

pub struct Inflated<R> {
    source: R,
    state: Box<InflateState>,
}

impl<R: BufRead> Inflated<R> {
    pub fn zlib(source: R) -> Self {
        Self { source, state: InflateState::new_boxed(DataFormat::Zlib) }
    }

    pub fn gzip(mut source: R) -> io::Result<Self> {
        let mut header = [0; 10];
        source.read_exact(&mut header)?;
        // Flags say whether extra data, a name, a comment and a checksum follow.
        let has = |flag: u8| header[3] & flag != 0;
        let mut pair = [0; 2];
        if has(4) {
            source.read_exact(&mut pair)?;
            source.read_exact(&mut vec![0; u16::from_le_bytes(pair).into()])?;
        }
        for _ in [8, 16].into_iter().filter(|flag| has(*flag)) {
            source.by_ref().take(MAX_GZIP_NAME).skip_until(0)?;
        }
        if has(2) {
            source.read_exact(&mut pair)?;
        }
        Ok(Self { source, state: InflateState::new_boxed(DataFormat::Raw) })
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
