//! The thread that writes one controller's lights, so that no key waits for its port.

use std::io::Write;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use crate::engine::{Engine, LightJob};
use crate::machine::{Event, InputId};

const END_OF_SYSEX: u8 = 0xF7;

/// It writes nothing before `from`, and ends when the engine closes these lights.
pub(super) fn start(
    engine: &Arc<Engine>,
    input: InputId,
    mut output: Box<dyn Write + Send>,
    from: Instant,
) {
    let (sender, jobs) = mpsc::channel();
    engine.open_lights(input, sender);
    let engine = Arc::clone(engine);
    thread::spawn(move || {
        thread::sleep(from.saturating_duration_since(Instant::now()));
        for job in jobs {
            let bytes = match job {
                LightJob::Write(bytes) => bytes,
                LightJob::Close(_done) => return drop(output),
            };
            let mut messages = bytes.chunk_by(|_, &next| next < 0x80 || next == END_OF_SYSEX);
            // A port that has gone is noticed by its reader.
            let _ = messages.try_for_each(|message| output.write_all(message));
            engine.handle(Event::LightsWritten(input));
        }
    });
}
