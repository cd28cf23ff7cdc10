//! Reads a port through the OS's MIDI service, by way of midir.

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use midir::{Ignore, MidiInput, MidiInputConnection, MidiInputPort};

use super::{Connection, OpenError, Port, Receiver};

pub(super) const CLIENT_NAME: &str = "midi-console";
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

/// Every port, with no identity.
#[cfg(not(target_os = "linux"))]
pub(super) fn list() -> Vec<Port> {
    let Ok(input) = MidiInput::new(CLIENT_NAME) else { return Vec::new() };
    input.ports().iter().filter_map(|port| describe(&input, port)).collect()
}

fn describe(input: &MidiInput, port: &MidiInputPort) -> Option<Port> {
    Some(Port::new(&input.port_name(port).ok()?, port.id(), None))
}

pub(super) fn open(port: &Port, receiver: impl Receiver) -> Result<Connection, OpenError> {
    let mut input =
        MidiInput::new(CLIENT_NAME).map_err(|error| OpenError::Other(error.to_string()))?;
    input.ignore(Ignore::SysexAndTime);
    // On Windows all of a device's ports have one id, and only their names differ.
    let is_wanted = |candidate: &MidiInputPort| {
        candidate.id() == port.path
            && (!cfg!(windows)
                || describe(&input, candidate).is_some_and(|described| described.name == port.name))
    };
    let found = input
        .ports()
        .into_iter()
        .find(is_wanted)
        .ok_or_else(|| OpenError::Other("it has gone".into()))?;

    let receiver: Slot = Arc::new(Mutex::new(Some(Box::new(receiver))));
    let deliver = |_, bytes: &[u8], slot: &mut Slot| {
        if let Some(receiver) = slot.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
            receiver.bytes(bytes);
        }
    };
    match input.connect(&found, "keys", deliver, Arc::clone(&receiver)) {
        Ok(connection) => {
            Ok(Connection { _keep_open: Box::new(Open { connection: Some(connection), receiver }) })
        }
        // Windows does not say which program has it.
        Err(error) if error.to_string().contains("MMSYSERR_ALLOCATED") => {
            Err(OpenError::Busy(None))
        }
        Err(error) => Err(OpenError::Other(error.to_string())),
    }
}

type Slot = Arc<Mutex<Option<Box<dyn Receiver>>>>;

struct Open {
    connection: Option<MidiInputConnection<Slot>>,
    receiver: Slot,
}

impl Drop for Open {
    /// Some drivers never return from closing an unplugged port, so that is left to a thread.
    fn drop(&mut self) {
        self.receiver.lock().unwrap_or_else(PoisonError::into_inner).take();
        let (closing, closed) = mpsc::channel::<()>();
        let connection = self.connection.take();
        thread::spawn(move || drop((connection, closing)));
        let _ = closed.recv_timeout(CLOSE_TIMEOUT);
    }
}
