//! A class-compliant USB-MIDI keyboard, played to QEMU over the usbredir protocol.
//!
//! It sits behind an emulated PCI controller, so the broker's identity check needs no test switch.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

const TO_KEYBOARD: u8 = 0x01;
const FROM_KEYBOARD: u8 = 0x81;
const PACKET_SIZE: u8 = 64;

// usbredir's packet types and statuses.
const HELLO: u32 = 0;
const CONNECT: u32 = 1;
const DISCONNECT: u32 = 2;
const INTERFACES: u32 = 4;
const ENDPOINTS: u32 = 5;
const SET_CONFIGURATION: u32 = 6;
const GET_CONFIGURATION: u32 = 7;
const CONFIGURATION: u32 = 8;
const SET_ALTERNATE: u32 = 9;
const GET_ALTERNATE: u32 = 10;
const ALTERNATE: u32 = 11;
const CANCEL: u32 = 21;
const CONTROL: u32 = 100;
const BULK: u32 = 101;
const SUCCESS: u8 = 0;
const CANCELLED: u8 = 1;
const STALL: u8 = 4;

/// What a device says it is, and how it behaves.
#[derive(Debug, Clone, Copy)]
pub struct Product {
    /// ALSA names the port after it.
    pub name: &'static str,
    pub usb_id: [u16; 2],
    /// It plays on the last of them.
    pub ports: u8,
    /// It sends back what it is sent, as with a cable from its MIDI OUT to its MIDI IN.
    pub echoes: bool,
}

impl Product {
    pub const MICROLAB: Self =
        Self { name: "MicroLab mk3", usb_id: [0x1c75, 0x020c], ports: 1, echoes: true };
    pub const LAUNCHPAD: Self =
        Self { name: "Launchpad Mini MK3", usb_id: [0x1235, 0x0113], ports: 2, echoes: false };

    fn id_bytes(self) -> Vec<u8> {
        self.usb_id.map(u16::to_le_bytes).concat()
    }
}

/// One socket of the guest, and whatever is plugged into it.
#[derive(Debug, Clone)]
pub struct UsbKeyboard(Arc<Mutex<Device>>);

impl UsbKeyboard {
    pub(super) fn attach(mut qemu: UnixStream) -> io::Result<Self> {
        greet(&mut qemu)?;
        let device = Device {
            qemu: qemu.try_clone()?,
            product: Product::MICROLAB,
            plugged: false,
            reads: VecDeque::new(),
            unsent: Vec::new(),
            received: Vec::new(),
        };
        let keyboard = Self(Arc::new(Mutex::new(device)));
        let served = keyboard.clone();
        thread::spawn(move || {
            while let Ok((kind, id, body)) = read_packet(&mut qemu) {
                served.device().handle(kind, id, &body);
            }
        });
        Ok(keyboard)
    }

    pub fn plug(&self, product: Product) {
        let mut device = self.device();
        (device.product, device.plugged) = (product, true);
        device.received.clear();
        device.describe();
        let (full_speed, no_class, version) = ([1], [0; 3], [0, 1]);
        device.send(CONNECT, 0, &[&full_speed, &no_class, &product.id_bytes(), &version]);
    }

    pub fn unplug(&self) {
        let mut device = self.device();
        if !std::mem::replace(&mut device.plugged, false) {
            return;
        }
        device.reads.clear();
        device.unsent.clear();
        device.send(DISCONNECT, 0, &[]);
    }

    /// Plays three-byte MIDI messages. They wait in the keyboard until a program reads it.
    pub fn play(&self, midi: &[u8]) {
        let mut device = self.device();
        for message in midi.chunks_exact(3) {
            let cable = device.product.ports - 1;
            device.unsent.push(cable << 4 | message[0] >> 4);
            device.unsent.extend(message);
        }
        device.deliver();
    }

    /// The MIDI that programs have sent to its last port since it was plugged in.
    pub fn received(&self) -> Vec<u8> {
        let device = self.device();
        let events =
            device.received.chunks(4).filter(|event| event[0] >> 4 == device.product.ports - 1);
        events.flat_map(|event| &event[1..]).copied().collect()
    }

    fn device(&self) -> MutexGuard<'_, Device> {
        self.0.lock().unwrap()
    }
}

#[derive(Debug)]
struct Device {
    qemu: UnixStream,
    product: Product,
    plugged: bool,
    /// The ids of the kernel's reads, which wait until there is something to return.
    reads: VecDeque<u64>,
    /// Four-byte USB-MIDI events, in each direction.
    unsent: Vec<u8>,
    received: Vec<u8>,
}

impl Device {
    fn handle(&mut self, kind: u32, id: u64, body: &[u8]) {
        match kind {
            _ if !self.plugged => {}
            SET_CONFIGURATION => {
                self.describe();
                self.send(CONFIGURATION, id, &[&[SUCCESS, body[0]]]);
            }
            GET_CONFIGURATION => self.send(CONFIGURATION, id, &[&[SUCCESS, 1]]),
            SET_ALTERNATE | GET_ALTERNATE => self.send(ALTERNATE, id, &[&[SUCCESS, body[0], 0]]),
            CONTROL => self.control(id, body),
            CANCEL if self.reads.contains(&id) => {
                self.reads.retain(|&read| read != id);
                self.bulk(id, FROM_KEYBOARD, CANCELLED, 0, &[]);
            }
            BULK if body[0] == FROM_KEYBOARD => self.reads.push_back(id),
            BULK => {
                let events = &body[10..];
                self.received.extend(events);
                self.unsent.extend(events.iter().filter(|_| self.product.echoes));
                self.bulk(id, TO_KEYBOARD, SUCCESS, events.len(), &[]);
            }
            _ => {}
        }
        self.deliver();
    }

    fn deliver(&mut self) {
        while !self.unsent.is_empty()
            && let Some(id) = self.reads.pop_front()
        {
            let length = self.unsent.len().min(PACKET_SIZE.into());
            let events: Vec<u8> = self.unsent.drain(..length).collect();
            self.bulk(id, FROM_KEYBOARD, SUCCESS, length, &events);
        }
    }

    fn control(&mut self, id: u64, body: &[u8]) {
        let [endpoint, request, kind, _, index, descriptor_type, _, _, low, high, ..] = *body
        else {
            panic!("a short control packet: {body:?}");
        };
        let answer = match (kind & 0x80 != 0, request) {
            (false, _) => Some(Vec::new()),
            (true, 0) => Some(vec![0, 0]),
            (true, 6) => descriptor(self.product, descriptor_type, index),
            (true, _) => None,
        };
        let status = if answer.is_some() { SUCCESS } else { STALL };
        let mut data = answer.unwrap_or_default();
        data.truncate(u16::from_le_bytes([low, high]).into());
        let length = (data.len() as u16).to_le_bytes();
        self.send(CONTROL, id, &[&[endpoint, request, kind, status], &body[4..8], &length, &data]);
    }

    fn bulk(&mut self, id: u64, endpoint: u8, status: u8, length: usize, data: &[u8]) {
        let (length, stream_and_high_length) = ((length as u16).to_le_bytes(), [0; 6]);
        self.send(BULK, id, &[&[endpoint, status], &length, &stream_and_high_length, data]);
    }

    /// Tells QEMU the interfaces and endpoints, as tables of 32 entries for each field.
    fn describe(&mut self) {
        let table = |first: u8, second: u8| [[first, second].as_slice(), &[0; 30]].concat();
        let (numbers, classes, subclasses) = (table(0, 1), table(1, 1), table(1, 3));
        self.send(INTERFACES, 0, &[&[2, 0, 0, 0], &numbers, &classes, &subclasses, &[0; 32]]);

        // Sixteen OUT endpoints, then sixteen IN: control, bulk and fourteen that do not exist.
        let types = [[0, 2].as_slice(), &[255; 14]].concat().repeat(2);
        let interfaces = table(0, 1)[..16].repeat(2);
        self.send(ENDPOINTS, 0, &[&types, &[0; 32], &interfaces, &[PACKET_SIZE, 0].repeat(32)]);
    }

    fn send(&mut self, kind: u32, id: u64, parts: &[&[u8]]) {
        let body = parts.concat();
        let head = [kind, body.len() as u32].map(u32::to_le_bytes);
        // When QEMU has gone, the test fails at its next question to the guest.
        let _ = self.qemu.write_all(&[head.as_flattened(), &id.to_le_bytes(), &body].concat());
    }
}

/// The hellos have 32-bit ids; all later packets have 64.
fn greet(qemu: &mut UnixStream) -> io::Result<()> {
    // Device version, packet sizes, 64-bit ids and 32-bit bulk lengths, which xHCI requires.
    const CAPABILITIES: u32 = 1 << 1 | 1 << 4 | 1 << 5 | 1 << 6;
    let head = [HELLO, 68, 0].map(u32::to_le_bytes);
    qemu.write_all(&[head.as_flattened(), &[0; 64], &CAPABILITIES.to_le_bytes()].concat())?;
    let [_kind, length, _id] = [read_u32(qemu)?, read_u32(qemu)?, read_u32(qemu)?];
    qemu.read_exact(&mut vec![0; length as usize])
}

fn read_packet(qemu: &mut UnixStream) -> io::Result<(u32, u64, Vec<u8>)> {
    let (kind, length) = (read_u32(qemu)?, read_u32(qemu)?);
    let (mut id, mut body) = ([0; 8], vec![0; length as usize]);
    qemu.read_exact(&mut id)?;
    qemu.read_exact(&mut body)?;
    Ok((kind, u64::from_le_bytes(id), body))
}

fn read_u32(qemu: &mut UnixStream) -> io::Result<u32> {
    let mut bytes = [0; 4];
    qemu.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

fn descriptor(product: Product, kind: u8, index: u8) -> Option<Vec<u8>> {
    let text = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let body = match (kind, index) {
        // USB 1.1, strings 1 and 2 for maker and product, one configuration.
        (1, _) => [&[0x10, 1, 0, 0, 0, PACKET_SIZE][..], &product.id_bytes(), &[0, 1, 1, 2, 0, 1]]
            .concat(),
        (2, _) => return Some(configuration(product.ports)),
        (3, 0) => 0x0409_u16.to_le_bytes().into(),
        (3, 1) => text("Maker"),
        (3, 2) => text(product.name),
        _ => return None,
    };
    Some(record(kind, &body))
}

/// Cables in each direction, as in appendix B of the USB-MIDI 1.0 class definition.
fn configuration(cables: u8) -> Vec<u8> {
    let [interface, endpoint, class_interface, class_endpoint] = [4, 5, 0x24, 0x25];
    // For each cable: an embedded and an external IN jack, and the two OUT jacks that they feed.
    let jacks = (0..cables).map(|cable| 4 * cable).flat_map(|at| {
        [
            record(class_interface, &[2, 1, at + 1, 0]),
            record(class_interface, &[2, 2, at + 2, 0]),
            record(class_interface, &[3, 1, at + 3, 1, at + 2, 1, 0]),
            record(class_interface, &[3, 2, at + 4, 1, at + 1, 1, 0]),
        ]
    });
    let endpoints =
        [(TO_KEYBOARD, 1), (FROM_KEYBOARD, 3)].into_iter().flat_map(|(address, jack)| {
            let embedded = [1, cables].into_iter().chain((0..cables).map(|cable| 4 * cable + jack));
            [
                record(endpoint, &[address, 2, PACKET_SIZE, 0, 0, 0, 0]),
                record(class_endpoint, &Vec::from_iter(embedded)),
            ]
        });
    let streaming = Vec::from_iter(jacks.chain(endpoints).flatten());
    let interfaces = [
        record(interface, &[0, 0, 0, 1, 1, 0, 0]), // Audio control.
        record(class_interface, &[1, 0, 1, 9, 0, 1, 1]),
        record(interface, &[1, 0, 2, 1, 3, 0, 0]), // MIDI streaming.
        record(class_interface, &[1, 0, 1, 7 + streaming.len() as u8, 0]),
        streaming,
    ]
    .concat();
    [record(2, &[9 + interfaces.len() as u8, 0, 2, 1, 0, 0x80, 50]), interfaces].concat()
}

fn record(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[2 + body.len() as u8, kind], body].concat()
}
