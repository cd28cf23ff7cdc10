//! Linux: a keyboard is read from its raw node, never through the sequencer.
//!
//! Any program can write to a sequencer port, and midir takes that for a key press. A raw node
//! has no such port, and only one reader.

mod procfs;
mod raw_node;
mod sequencer;
mod sysfs;

use std::fs;
use std::path::Path;

use super::{Connection, OpenError, Output, Port, Receiver};
use raw_node::Node;
pub(crate) use sequencer::{list_outputs, open_output};

const ONLY_MIDI_2: &str = "Linux offers it only as MIDI 2.0, which cannot be read here. Put \
    `options snd-usb-audio midi2_enable=0` in a file in /etc/modprobe.d, and restart";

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

/// `lit` are the device's ports whose outputs are for [`open_beside`].
pub(super) fn open(
    port: &Port,
    lit: &[u8],
    receiver: impl Receiver,
) -> Result<Connection, OpenError> {
    let Some((node, stream)) = Node::at(&port.path) else { return sequencer::open(port, receiver) };
    let is_same_device = || describe(node).iter().any(|now| now.instance == port.instance);
    raw_node::open(node, stream, lit, is_same_device, receiver)
}

/// The output that goes with an input.
pub(super) fn open_beside(port: &Port) -> Result<Output, OpenError> {
    let (node, stream) = Node::at(&port.path).ok_or_else(OpenError::gone)?;
    Ok(Box::new(node.open_output(stream)?))
}

fn raw_nodes() -> Vec<Port> {
    let entries = fs::read_dir("/sys/class/sound").into_iter().flatten().flatten();
    let names = Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    let named =
        |prefix| names.iter().filter_map(move |name| Node::named(name.strip_prefix(prefix)?));
    let mut nodes = Vec::from_iter(named("midi"));
    nodes.sort();
    let unreadable = named("ump").filter(|ump| nodes.iter().all(|node| node.card != ump.card));
    let unreadable = Vec::from_iter(unreadable.filter_map(|ump| {
        let device = usb_device(ump)?;
        Some(Port {
            flaw: Some(ONLY_MIDI_2),
            ..Port::new(&device.product, format!("card {}", ump.card), Some(device.id))
        })
    }));
    nodes.into_iter().flat_map(describe).chain(unreadable).collect()
}

/// One port for each of the node's inputs. ALSA names only the node.
fn describe(node: Node) -> Vec<Port> {
    let (state, device) = (node.state(), usb_device(node));
    let name = state.as_deref().and_then(|state| state.lines().next());
    let name = name.or(device.as_ref().map(|device| device.product.as_str())).unwrap_or_default();
    let port = |stream: u8| {
        let name =
            if stream == 0 { name.to_owned() } else { format!("{name} port {}", stream + 1) };
        let instance = device.as_ref().map(|device| device.instance.clone()).unwrap_or_default();
        Port {
            instance,
            ..Port::new(&name, node.address(stream), device.as_ref().map(|device| device.id))
        }
    };
    (0..state.as_deref().map_or(1, procfs::inputs)).map(port).collect()
}

fn usb_device(node: Node) -> Option<sysfs::UsbDevice> {
    sysfs::usb_device(&Path::new("/sys/class/sound").join(format!("card{}/device", node.card)))
}

fn sequencer_ports() -> impl Iterator<Item = procfs::Source> {
    // Not through libasound, which costs too much to ask every second and prints to stderr.
    let clients = fs::read("/proc/asound/seq/clients").unwrap_or_default();
    procfs::sources(&String::from_utf8_lossy(&clients)).into_iter()
}
