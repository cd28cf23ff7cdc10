//! Ports of the ALSA sequencer, by way of midir: virtual inputs, and synthesizers for cues.

use std::io::{self, Write};

use midir::{Ignore, MidiInput, MidiOutput, MidiOutputConnection, MidiOutputPort};

use crate::inputs::midi::{CUE_CLIENT, Connection, OpenError, Output, Port, Receiver};

const CLIENT_NAME: &str = "midi-console";

pub(super) fn open(port: &Port, receiver: impl Receiver) -> Result<Connection, OpenError> {
    let mut input = MidiInput::new(CLIENT_NAME).map_err(OpenError::other)?;
    input.ignore(Ignore::SysexAndTime);
    let found = input.find_port_by_id(&port.path).ok_or_else(OpenError::gone)?;
    let deliver = |_, bytes: &[u8], receiver: &mut _| Receiver::bytes(receiver, bytes);
    let connection = input.connect(&found, "keys", deliver, receiver).map_err(OpenError::other)?;
    Ok(Connection { _keep_open: Box::new(connection) })
}

pub(crate) fn list_outputs() -> Result<Vec<Port>, OpenError> {
    let output = MidiOutput::new(CUE_CLIENT).map_err(OpenError::other)?;
    let describe =
        |port: &MidiOutputPort| Some(Port::new(&output.port_name(port).ok()?, port.id(), None));
    Ok(output.ports().iter().filter_map(describe).collect())
}

pub(crate) fn open_output(port: &Port) -> Result<Output, OpenError> {
    let output = MidiOutput::new(CUE_CLIENT).map_err(OpenError::other)?;
    let found = output.find_port_by_id(&port.path).ok_or_else(OpenError::gone)?;
    Ok(Box::new(Sender(output.connect(&found, "cues").map_err(OpenError::other)?)))
}

struct Sender(MidiOutputConnection);

impl Write for Sender {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        self.0.send(message).map(|()| message.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
