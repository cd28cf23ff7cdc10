//! MIDI ports: listing them, telling real from virtual, and reading one.
//!
//! Any program can make a virtual port and press its keys, so only a port that the OS traces to a
//! USB device may answer. `native` asks the OS (with `identity` on macOS and Windows), `choice` picks
//! the ports and their profiles, and `input` keeps them open and feeds the machine.

mod choice;
mod identity;
pub(super) mod input;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod native;

use std::io::Write;
use std::time::Duration;

use profiles::UsbId;

pub use crate::machine::Part;
pub use crate::midi_message::{Message, PEDAL_DOWN_FROM, PEDAL_UP_BELOW, Parser};
pub use choice::{Choice, Choices, Trouble, Wishes, choose};
pub(crate) use native::{list_outputs, open_output};

/// A keyboard may deliver, on opening, keys that were pressed while nobody was reading.
pub const DEAF_AFTER_OPENING: Duration = Duration::from_millis(200);
/// What the broker calls itself when it sends cues.
const CUE_CLIENT: &str = "midi-console cues";

/// A MIDI input that the OS offers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Port {
    /// Escaped for showing. Any program can give a port any name, so it proves nothing.
    pub name: String,
    /// What the OS calls it: a device node, an interface path or an id.
    pub path: String,
    /// Present only if the OS says that this is a real USB device.
    pub usb: Option<UsbId>,
    /// Which of that device's ports it is, from 0.
    pub index: u8,
    /// Why it cannot be trusted or read, with the fix, if it is neither plainly real nor virtual.
    flaw: Option<&'static str>,
    /// Differs after a replug, where the OS tells, even if all the rest is the same.
    instance: String,
}

impl Port {
    fn new(name: &str, path: impl Into<String>, usb: Option<UsbId>) -> Self {
        Self {
            name: protocol::text::line(name.trim(), 200),
            path: path.into(),
            usb,
            index: 0,
            flaw: None,
            instance: String::new(),
        }
    }

    fn is_on_same_device(&self, other: &Self) -> bool {
        self.usb.is_some() && (self.usb, &self.instance) == (other.usb, &other.instance)
    }
}

/// Each system lists a device's ports in their order.
fn numbered(mut ports: Vec<Port>) -> Vec<Port> {
    for at in 0..ports.len() {
        let earlier = ports[..at].iter().filter(|earlier| earlier.is_on_same_device(&ports[at]));
        ports[at].index = earlier.count() as u8;
    }
    ports
}

/// Every MIDI input, real or virtual.
pub fn list_ports() -> Vec<Port> {
    let mut ports = numbered(native::list_ports());
    // ALSA offers the port that sends our cues as an input.
    ports.retain(|port| !port.name.starts_with(CUE_CLIENT));
    ports
}

/// The ports to choose from when identity does not matter.
pub fn list_shared_ports() -> Vec<Port> {
    let mut ports = numbered(native::list_shared_ports());
    ports.retain(|port| !port.name.starts_with(CUE_CLIENT));
    ports
}

/// Takes what an open port delivers, on a thread that is not the opener's.
pub trait Receiver: Send + 'static {
    fn bytes(&mut self, bytes: &[u8]);
    /// The port is gone. Where the OS does not say so, it only drops out of the list.
    fn lost(&mut self);
}

/// An open port. Dropping it frees the port.
pub struct Connection {
    _keep_open: Box<dyn std::any::Any>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it is in use by {}. Close that program or turn the port off in it", .0.as_deref().unwrap_or("another program"))]
    Busy(Option<String>),
    #[error("{0}")]
    Other(String),
}

impl OpenError {
    fn other(cause: impl ToString) -> Self {
        Self::Other(cause.to_string())
    }

    fn gone() -> Self {
        Self::other("it has gone")
    }
}

/// An open output. Each write must be one whole message.
pub type Output = Box<dyn Write + Send>;

pub fn open(port: &Port, receiver: impl Receiver) -> Result<Connection, OpenError> {
    native::open(port, &[], receiver)
}
