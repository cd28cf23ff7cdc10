//! Serial ports: which there are, who has one, and what a board prints on it.

mod log;

use std::path;

use anyhow::{Context, Result};
use protocol::text;
use serialport::SerialPortType;
use support::bridges::Port;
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

/// A path or a name like `COM5`, which no toolchain can take for an option or a host.
pub fn port_name(named: &str) -> Result<String> {
    let port = Port::in_spec(named).filter(|port| port.baud.is_none()).with_context(|| {
        let named = text::line(named, 200);
        format!("\"{named}\" is not a serial port; give --port, such as COM5 or /dev/ttyACM0")
    })?;
    let is_bare = !named.contains(path::is_separator);
    Ok(if is_bare { port.address() } else { port.path.to_string_lossy().into_owned() })
}

/// Raises DTR and RTS, as Linux and macOS do when a port is opened and Windows does not. A board
/// with native USB prints nothing until DTR is up. In this order they reset no ESP32.
pub fn announce_host(port: &mut dyn serialport::SerialPort) {
    // Some ports have no such lines, which is no fault.
    let _ = port.write_data_terminal_ready(true).and_then(|()| port.write_request_to_send(true));
}

/// The USB vendor of the port `name`, if it is plugged in and has one.
pub fn vendor_of(name: &str) -> Option<u16> {
    let address = |name: &str| Port::in_spec(name).map(|port| port.address());
    list().into_iter().find(|port| address(&port.name) == address(name))?.vendor_id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_port_passes_for_one() {
        assert_eq!(port_name("com5").unwrap(), "COM5");
        for other in ["", "-U", "usb", "net:host:23", "rfc2217://host/x", "/dev/ttyUSB0@9600"] {
            assert!(port_name(other).unwrap_err().to_string().contains("give --port"), "{other}");
        }
    }
}
