//! macOS: ports come from CoreMIDI, and what they claim to be is checked against IOKit.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::sync::{LazyLock, mpsc};
use std::thread;
use std::time::Duration;

use core_foundation::base::TCFType;
use core_foundation::runloop::CFRunLoop;
use core_foundation::string::CFString;
use coremidi::{
    Client, Destination, Destinations, Notification, Object, OutputPort, PacketBuffer, Source,
    Sources,
};
use coremidi_sys::{
    MIDIEndpointGetEntity, MIDIEntityGetDestination, MIDIEntityGetDevice, MIDIGetNumberOfSources,
    MIDIGetSource,
};
use coremidi_sys::{MIDIObjectGetIntegerProperty, MIDIObjectGetStringProperty, MIDIObjectRef};
use coremidi_sys::{kMIDIPropertyDriverOwner, kMIDIPropertyUniqueID};
use nusb::MaybeFuture;
use profiles::UsbId;

use super::identity::{Claim, UsbDevice, confirm};
use super::{Connection, OpenError, Output, Port, Receiver};

pub(super) use list_ports as list_shared_ports;

const RUN_LOOP_RETRY: Duration = Duration::from_millis(250);

/// CoreMIDI never frees a client, so this is the only one. It updates its lists only for a client
/// with a callback, on the run loop of the thread that made that client.
static CLIENT: LazyLock<Result<Client, i32>> = LazyLock::new(|| {
    let (sender, made) = mpsc::channel();
    thread::spawn(move || {
        let _ = sender.send(Client::new_with_notifications("midi-console", |_: &Notification| {}));
        loop {
            // It returns at once while the loop has nothing to wait for.
            CFRunLoop::run_current();
            thread::sleep(RUN_LOOP_RETRY);
        }
    });
    made.recv().expect("the thread sends before it does anything else")
});

pub(super) fn list_ports() -> Vec<Port> {
    LazyLock::force(&CLIENT);
    let claims: Vec<Claim> = source_references().filter_map(claim).collect();
    let devices = if claims.is_empty() { Vec::new() } else { usb_devices() };
    let identified = |port: Port| match confirm(&port.path, &claims, &devices) {
        Some(device) => {
            Port { usb: Some(device.id), instance: device.registry_entry.to_string(), ..port }
        }
        None => port,
    };
    Sources.into_iter().filter_map(|source| describe(&source)).map(identified).collect()
}

pub(crate) fn list_outputs() -> Result<Vec<Port>, OpenError> {
    client()?;
    Ok(Destinations.into_iter().filter_map(|destination| describe(&destination)).collect())
}

pub(super) fn open(
    port: &Port,
    _lit: &[u8],
    mut receiver: impl Receiver,
) -> Result<Connection, OpenError> {
    let source =
        port.path.parse().ok().and_then(Source::from_unique_id).ok_or_else(OpenError::gone)?;
    let input = client()?.input_port("keys", move |packets| {
        packets.iter().for_each(|packet| receiver.bytes(packet.data()));
    });
    let input = input.map_err(failure)?;
    input.connect_source(&source).map_err(failure)?;
    Ok(Connection { _keep_open: Box::new(input) })
}

pub(crate) fn open_output(port: &Port) -> Result<Output, OpenError> {
    open_destination(port.path.parse().ok())
}

/// The output that goes with an input: CoreMIDI puts the two in one entity.
pub(super) fn open_beside(port: &Port) -> Result<Output, OpenError> {
    let is_port =
        |source: &MIDIObjectRef| unique_id(*source).is_some_and(|id| id.to_string() == port.path);
    let (source, mut entity) = (source_references().find(is_port).ok_or_else(OpenError::gone)?, 0);
    // SAFETY: the first call writes one reference, and both fail cleanly for one that is not valid.
    let destination = unsafe {
        MIDIEndpointGetEntity(source, &mut entity);
        MIDIEntityGetDestination(entity, 0)
    };
    open_destination(unique_id(destination))
}

fn open_destination(id: Option<u32>) -> Result<Output, OpenError> {
    let is_wanted = |destination: &Destination| id.is_some() && destination.unique_id() == id;
    let destination = Destinations.into_iter().find(is_wanted).ok_or_else(OpenError::gone)?;
    Ok(Box::new(Sender { port: client()?.output_port("out").map_err(failure)?, destination }))
}

struct Sender {
    port: OutputPort,
    destination: Destination,
}

impl Write for Sender {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        let sent = self.port.send(&self.destination, &PacketBuffer::new(0, message));
        sent.map(|()| message.len()).map_err(|status| io::Error::other(failure(status)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn client() -> Result<&'static Client, OpenError> {
    CLIENT.as_ref().map_err(|&status| failure(status))
}

fn failure(status: i32) -> OpenError {
    OpenError::Other(format!("CoreMIDI error {status}"))
}

fn describe(endpoint: &Object) -> Option<Port> {
    Some(Port::new(&endpoint.display_name()?, endpoint.unique_id()?.to_string(), None))
}

fn source_references() -> impl Iterator<Item = MIDIObjectRef> {
    // SAFETY: these take no pointers, and an index that has gone stale gives 0.
    unsafe { (0..MIDIGetNumberOfSources()).map(|index| MIDIGetSource(index)) }
}

fn unique_id(object: MIDIObjectRef) -> Option<u32> {
    // SAFETY: it is CoreMIDI's own constant, which lives as long as the process.
    number(object, &unsafe { CFString::wrap_under_get_rule(kMIDIPropertyUniqueID) })
}

/// What a source says of its USB device. A program's virtual source has no entity, and so no claim.
fn claim(source: MIDIObjectRef) -> Option<Claim> {
    let (mut entity, mut device) = (0, 0);
    // SAFETY: each call writes one reference, and fails cleanly for one that is not valid.
    let found = unsafe {
        MIDIEndpointGetEntity(source, &mut entity) == 0
            && MIDIEntityGetDevice(entity, &mut device) == 0
    };
    if !found || device == 0 {
        return None;
    }
    // SAFETY: it is CoreMIDI's own constant, which lives as long as the process.
    let driver_owner = unsafe { CFString::wrap_under_get_rule(kMIDIPropertyDriverOwner) };
    Some(Claim {
        port: unique_id(source)?.to_string(),
        device,
        driver: text(device, &driver_owner)?,
        location: number(device, &"USBLocationID".into())?,
        vendor_product: number(device, &"USBVendorProduct".into()),
    })
}

fn number(object: MIDIObjectRef, key: &CFString) -> Option<u32> {
    let mut value = 0;
    // SAFETY: the key and the value outlive the call.
    let status =
        unsafe { MIDIObjectGetIntegerProperty(object, key.as_concrete_TypeRef(), &mut value) };
    (status == 0).then_some(value.cast_unsigned())
}

fn text(object: MIDIObjectRef, key: &CFString) -> Option<String> {
    let mut value = std::ptr::null();
    // SAFETY: the key and the value outlive the call. On success the string is ours to release.
    unsafe {
        let status = MIDIObjectGetStringProperty(object, key.as_concrete_TypeRef(), &mut value);
        (status == 0 && !value.is_null())
            .then(|| CFString::wrap_under_create_rule(value).to_string())
    }
}

/// From the kernel's registry, which programs cannot write to.
fn usb_devices() -> Vec<UsbDevice> {
    let describe = |device: nusb::DeviceInfo| UsbDevice {
        id: UsbId { vendor: device.vendor_id(), product: device.product_id() },
        location: device.location_id(),
        registry_entry: device.registry_entry_id(),
    };
    nusb::list_devices().wait().into_iter().flatten().map(describe).collect()
}
