//! `ports`, and what `setup` says about the keyboard.

use keyboard_broker::midi::{self, Port};

use crate::output::{plain, say};

pub fn run() {
    let ports = midi::list_ports();
    if ports.is_empty() {
        say!("No MIDI ports. Plug in a keyboard, or run `midi-console` for on-screen keys.");
    }
    let width = ports.iter().map(|port| port.path.len()).max().unwrap_or_default();
    for port in &ports {
        let (kind, id) = match &port.usb {
            Some(id) => ("real USB", id.to_string()),
            None => ("virtual", "no id".to_owned()),
        };
        say!("{kind:<8}  {id:<9}  {:<width$}  {}", plain(&port.path), port.name);
    }
}

/// Which keyboards are plugged in, or what to do without one.
pub fn summary() -> String {
    let (real, virtual_ports): (Vec<_>, _) =
        midi::list_ports().into_iter().partition(|port| port.usb.is_some());
    let names =
        |ports: Vec<Port>| Vec::from_iter(ports.into_iter().map(|port| port.name)).join(", ");
    match (real.is_empty(), virtual_ports.is_empty()) {
        (false, _) => format!("{} (real USB).", names(real)),
        (true, true) => "none seen. Plug one in at any time, or use the on-screen keys.".to_owned(),
        (true, false) => format!(
            "none seen, only virtual ports ({}). Plug one in, or use the on-screen keys.",
            names(virtual_ports)
        ),
    }
}
