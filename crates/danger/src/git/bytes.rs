//! Takes git's binary files apart. Each step gives nothing if the bytes run out.

pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(count)?;
        self.0 = rest;
        Some(taken)
    }

    pub fn until(&mut self, end: u8) -> Option<&'a [u8]> {
        let taken = self.take(self.0.iter().position(|&byte| byte == end)? + 1)?;
        Some(&taken[..taken.len() - 1])
    }

    pub fn number(&mut self, bytes: usize) -> Option<u32> {
        Some(self.take(bytes)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    pub fn varint(&mut self) -> Option<usize> {
        let mut value = 0_usize;
        loop {
            let byte = self.number(1)? as usize;
            value = value.checked_mul(128)? | byte & 127;
            if byte < 128 {
                return Some(value);
            }
            value = value.checked_add(1)?;
        }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn unhex(text: &[u8]) -> Option<Vec<u8>> {
    text.chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}
