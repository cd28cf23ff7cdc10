//! Serial ports: which there are, who has one, and what a board prints on it.

mod log;

use serialport::SerialPortType;
pub use support::port_lock::PortLock;

pub use self::log::{Crash, Listening, Log, listen};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    pub name: String,
    /// None unless it is on USB.
    pub vendor_id: Option<u16>,
    /// As the device gives it.
    pub product: String,
}

/// The ports that the system knows of. None is opened, since that can reset a board.
pub fn list() -> Vec<Found> {
    let ports = serialport::available_ports().unwrap_or_default().into_iter();
    // macOS lists each port twice, and opening its `tty.` name waits for a carrier.
    let ports = ports.filter(|port| !port.port_name.starts_with("/dev/tty."));
    let found = |port: serialport::SerialPortInfo| {
        let (vendor_id, product) = match port.port_type {
            SerialPortType::UsbPort(usb) => (Some(usb.vid), usb.product.unwrap_or_default()),
            _ => (None, String::new()),
        };
        Found { name: port.port_name, vendor_id, product }
    };
    ports.map(found).collect()
}
