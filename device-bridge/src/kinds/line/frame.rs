//! The lines that a board sends.

use std::mem;

/// Room for the longest `DESCRIBE`. A longer line is noise.
const LONGEST_LINE: usize = 8192;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Frame {
    Reply { id: u16, reply: Reply },
    Boot,
    Watchdog,
    DriveDone,
    LinkLost,
}

/// What follows `OK`, or what follows `ERR`. Either is printable ASCII.
pub type Reply = Result<String, String>;

/// The code at the start of an error.
pub fn code(error: &str) -> &str {
    first_word(error).0
}

/// Finds the frames in a board's output, however that is split, and skips all else.
#[derive(Debug, Default)]
pub struct Reader {
    line: Vec<u8>,
}

impl Reader {
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Frame> {
        let mut frames = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' => frames.extend(parse(&mem::take(&mut self.line))),
                b'\r' => {}
                // The zero spoils the rest of the line, unless that ends in a boot.
                _ if self.line.len() == LONGEST_LINE => self.line = vec![0, byte],
                _ => self.line.push(byte),
            }
        }
        frames
    }
}

fn parse(line: &[u8]) -> Option<Frame> {
    let text = String::from_utf8_lossy(line);
    // A reset cuts a line short, and the bootloader's noise has no line break after it.
    if text.contains("! BOOT") {
        return Some(Frame::Boot);
    }
    if !line.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        return None;
    }
    let (head, rest) = first_word(&text);
    let reply = match (head, first_word(rest)) {
        ("!", ("WDT", _)) => return Some(Frame::Watchdog),
        ("!", ("DRIVE_DONE", _)) => return Some(Frame::DriveDone),
        ("!", ("LINK", "lost")) => return Some(Frame::LinkLost),
        (_, ("OK", payload)) => Ok(payload.to_owned()),
        (_, ("ERR", error)) => Err(error.to_owned()),
        _ => return None,
    };
    Some(Frame::Reply { id: head.parse().ok()?, reply })
}

fn first_word(text: &str) -> (&str, &str) {
    text.trim().split_once(' ').unwrap_or((text.trim(), ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_found_among_noise_however_they_are_split() {
        let overlong = format!("{}5 OK\n", " ".repeat(LONGEST_LINE));
        let output = [
            b"rst:0x1 (POWERON)\r\n\xff\x00\xfe! BOOT proto=2 fw=x\r\n7 OK PONG\r\n",
            overlong.as_bytes(),
            b"8 OK \x1b[2J\n99999 OK\n! DONGLE mac=1\n\n0 ERR BAD_ID why\n! WDT\n9 OK",
        ];
        let expected = [
            Frame::Boot,
            Frame::Reply { id: 7, reply: Ok("PONG".into()) },
            Frame::Reply { id: 0, reply: Err("BAD_ID why".into()) },
            Frame::Watchdog,
        ];
        for size in [1, 2, 7, 100_000] {
            let (mut reader, output) = (Reader::default(), output.concat());
            assert_eq!(
                Vec::from_iter(output.chunks(size).flat_map(|chunk| reader.read(chunk))),
                expected
            );
        }
    }
}
