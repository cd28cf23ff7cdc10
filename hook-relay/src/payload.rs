//! Reads what an agent sends on standard input.

use std::io::{self, IsTerminal, Read};

const MAX_BYTES: u64 = 64 * 1024 * 1024;
/// Enough for most payloads to arrive in one read.
const USUAL_BYTES: usize = 16 * 1024;

/// Standard input, or as much as could be read of it and what went wrong.
pub fn read() -> (Vec<u8>, Option<String>) {
    let mut input = io::stdin().lock();
    if input.is_terminal() {
        return (Vec::new(), Some("an agent's hook must supply the payload".into()));
    }
    let mut payload = Vec::with_capacity(USUAL_BYTES);
    let fault = match input.by_ref().take(MAX_BYTES + 1).read_to_end(&mut payload) {
        Ok(length) if length as u64 <= MAX_BYTES => None,
        Ok(_) => {
            // An agent whose write breaks may count the hook as failed, and run the tool.
            let _ = io::copy(&mut input.take(8 * MAX_BYTES), &mut io::sink());
            Some("the payload is over 64 MiB".into())
        }
        Err(error) => Some(error.to_string()),
    };
    (support::text_file::to_utf8(&payload).into_owned(), fault)
}
