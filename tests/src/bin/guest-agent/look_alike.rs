use std::error::Error;
use std::ffi::CString;
use std::thread;
use std::time::Duration;

use alsa::seq::{EvNote, Event, EventType, PortCap, PortType, Seq};
use end_to_end::keys::{VELOCITY, YES};

/// Slow enough that the broker does not take the taps for music.
const TAP_INTERVAL: Duration = Duration::from_millis(2300);
const TAP_LENGTH: Duration = Duration::from_millis(200);

/// Offers a port named as ALSA names a USB keyboard's, and prints a line for each tap on it.
pub fn play(name: &str) -> Result<(), Box<dyn Error>> {
    let sequencer = Seq::open(None, None, false)?;
    sequencer.set_client_name(&CString::new(name)?)?;
    let port = sequencer.create_simple_port(
        &CString::new(format!("{name} MIDI 1"))?,
        PortCap::READ | PortCap::SUBS_READ,
        PortType::MIDI_GENERIC | PortType::HARDWARE,
    )?;
    println!("port {}:{port}", sequencer.client_id()?);

    loop {
        for kind in [EventType::Noteon, EventType::Noteoff] {
            let note = EvNote { note: YES, velocity: VELOCITY, ..EvNote::default() };
            let mut event = Event::new(kind, &note);
            event.set_source(port);
            event.set_subs();
            event.set_direct();
            sequencer.event_output_direct(&mut event)?;
            thread::sleep(TAP_LENGTH);
        }
        println!("tap");
        thread::sleep(TAP_INTERVAL);
    }
}
