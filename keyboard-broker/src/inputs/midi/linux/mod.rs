//! Linux: a keyboard is read from its raw node, never through the sequencer.
//!
//! Any program can write to a sequencer port, and midir takes that for a key press. A raw node
//! has no such port, and only one reader.

mod procfs;
mod raw_node;
mod sysfs;

use std::fs;
use std::path::Path;

use super::{Connection, OpenError, Port, Receiver, shared};

pub(super) fn list_ports() -> Vec<Port> {
    let mut ports = raw_nodes();
    ports.extend(sequencer_ports().filter(|source| !source.is_card).map(|source| source.port));
    ports
}

pub(super) fn list_shared_ports() -> Vec<Port> {
    // A replugged keyboard gets its old address back, but the old connection stays dead.
    let instance: String = raw_nodes().into_iter().map(|node| node.instance).collect();
    sequencer_ports().map(|source| Port { instance: instance.clone(), ..source.port }).collect()
}

pub(super) fn open(port: &Port, receiver: impl Receiver) -> Result<Connection, OpenError> {
    match raw_node::Node::at(&port.path) {
        Some(node) => raw_node::open(node, || describe(node).as_ref() == Some(port), receiver),
        None => shared::open(port, receiver),
    }
}

fn raw_nodes() -> Vec<Port> {
    let entries = fs::read_dir("/sys/class/sound").into_iter().flatten().flatten();
    let mut nodes: Vec<_> =
        entries.filter_map(|entry| raw_node::Node::named(entry.file_name().to_str()?)).collect();
    nodes.sort();
    nodes.into_iter().filter_map(describe).collect()
}

/// None for a node that only takes output.
fn describe(node: raw_node::Node) -> Option<Port> {
    let state = node.state();
    if state.as_deref().is_some_and(|state| !procfs::has_input(state)) {
        return None;
    }
    let device =
        sysfs::usb_device(&Path::new("/sys/class/sound").join(format!("card{}/device", node.card)));
    let name = state.as_deref().and_then(|state| state.lines().next());
    let name = name.or(device.as_ref().map(|device| device.product.as_str())).unwrap_or_default();
    let port = Port::new(name, node.path(), device.as_ref().map(|device| device.id));
    Some(Port { instance: device.map(|device| device.instance).unwrap_or_default(), ..port })
}

fn sequencer_ports() -> impl Iterator<Item = procfs::Source> {
    // Not through libasound, which costs too much to ask every second and prints to stderr.
    let clients = fs::read("/proc/asound/seq/clients").unwrap_or_default();
    procfs::sources(&String::from_utf8_lossy(&clients)).into_iter()
}
